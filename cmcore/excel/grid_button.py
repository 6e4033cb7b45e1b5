"""The Prepare grid button."""

from cmcore.excel.cells import last_filled_row
from cmcore.excel.click import Click
from cmcore.excel.live_book import LiveBook
from cmcore.excel.pages import bring_forward, lift_filter, write_rows
from cmcore.excel.run_buttons import problems_on_checks
from cmcore.formats.tabular.layout import find_layout
from cmcore.problems import Place, StudyError, errors_in, refusal
from cmcore.sheets.layout import SHEET_ROWS
from cmcore.study.inputs import ASSESSMENTS


def prepare_grid(press: Click) -> str:
    """Rows go below everything on the sheet, so nothing there moves or changes."""
    live = LiveBook(press.book)
    with problems_on_checks(live):
        reading = live.read()
        if (study := reading.study) is None:
            raise StudyError(errors_in(reading.problems))
    if not study.experts or not study.items:
        return "First list the experts on Experts, and the questions on Items."
    pairs = ((expert, item) for expert in study.expert_ids for item in study.item_ids)
    missing = [pair for pair in pairs if pair not in study.origins.answers]
    if not missing:
        return "Assessments already has a row for every expert and item."
    grid, place = live.grids[ASSESSMENTS.name], Place(sheet=ASSESSMENTS.name)
    layout = find_layout(grid)
    if layout is None or not {"expert", "item"} <= layout.fields.keys():
        raise refusal(
            "missing_header", "The sheet lacks the header Expert or Item.", "Add it.", place
        )
    sheet = live.sheets[ASSESSMENTS.name.lower()]
    last = last_filled_row(sheet)
    if last + len(missing) > SHEET_ROWS:
        found = f"{len(missing):,} more rows do not fit on the sheet."
        raise refusal("too_large", found, "Split the targets over several studies.", place)
    lift_filter(sheet)
    for field, ids in zip(("expert", "item"), zip(*missing, strict=True), strict=True):
        write_rows(sheet, [[id_] for id_ in ids], last + 1, layout.fields[field] + 1)
    bring_forward(sheet)
    return f"Rows added to Assessments: {len(missing):,}, from row {last + 1:,} on."
