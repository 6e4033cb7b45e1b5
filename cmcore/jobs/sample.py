"""Joint draws of a study's targets and quantities, to a file for the user's own model."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import orjson

from cmcore.analyses.catalogue import NO_FURTHER_ANALYSES
from cmcore.analyses.run import analyse
from cmcore.analyses.simulation import Simulation
from cmcore.display.tables import Value
from cmcore.formats.delimited import write_rows
from cmcore.kernel.sweep import Progress
from cmcore.problems import Place, refusal
from cmcore.saving import check_destination, save
from cmcore.sheets import styles
from cmcore.sheets.freshness import SHEET_ROWS
from cmcore.sheets.page import Area, Page, Style
from cmcore.study.study import Study
from cmcore.words import counted, listed
from cmcore.xlsx.pages import add_page, new_workbook

SAMPLE_DRAWS = 10_000
MOST_VALUES = {".csv": 50_000_000, ".xlsx": 10_000_000}
_VALUES_AT_ONCE = 100_000


def write_sample(
    study: Study,
    output: Path,
    *,
    dm: str = "",
    force: bool = False,
    inputs: Iterable[Path] = (),
    progress: Progress | None = None,
) -> list[str]:
    """Of the named decision maker, or the first. Returns what the user should know of the draws."""
    inputs, suffix = list(inputs), output.suffix.lower()
    if suffix not in MOST_VALUES:
        found, remedy = "Draws go to a table.", "End its name with .csv or .xlsx."
        raise refusal("wrong_extension", found, remedy, Place(str(output)))
    check_destination(output, force=force, inputs=inputs, sealed=True)
    simulation = _simulation(study, dm, progress)
    size, ids = study.settings.draws or SAMPLE_DRAWS, simulation.ids
    most = min(MOST_VALUES[suffix] // len(ids), SHEET_ROWS - 1 if suffix == ".xlsx" else size)
    if size > most:
        found = (
            f"{size:,} draws of {counted(len(ids), 'column')} are too many for one {suffix} file."
        )
        raise refusal("too_large", found, f"Set draws to at most {most:,}.")
    draws, about = simulation.joint_draws(size), _about(simulation, size)
    write = _write_csv if suffix == ".csv" else partial(_write_workbook, about=about)
    writer = partial(write, simulation=simulation, draws=draws)
    save(output, writer, force=force, inputs=inputs, sealed=True)
    return about


def _simulation(study: Study, name: str, progress: Progress | None) -> Simulation:
    makers = analyse(study.with_settings(**NO_FURTHER_ANALYSES)).decision_makers
    if name and name not in makers:
        found = f"There is no decision maker {name!r}."
        raise refusal("unknown_decision_maker", found, f"Use one of: {', '.join(makers)}.")
    simulation = Simulation(makers[name or next(iter(makers))], progress)
    if not simulation.ids:
        found = "The study has no targets to draw: every item has a realization."
        raise refusal("nothing_to_draw", found, "Add a target.", Place(study.origins.file))
    return simulation


def _about(simulation: Simulation, size: int) -> list[str]:
    how = "each following one expert" if simulation.follows_experts else "from the pooled CDFs"
    lines = [
        f"{counted(size, 'draw')} of the decision maker {simulation.dm.rule.name}, {how}, "
        f"with the seed {simulation.settings.seed}. Use each row whole.",
        "Values beyond the experts' outer levels come from the overshoot, not from the experts.",
    ]
    if sets := simulation.derivation.share_sets:
        lines.append(f"The shares of {listed(map(repr, sets), 4)} are scaled to add up.")
    if lacking := [id_ for id_ in simulation.ids if not simulation.has_answer(id_)]:
        lines.append(f"The decision maker has no answer on {listed(lacking, 8)}: left empty.")
    return lines


def _rows(draws: np.ndarray) -> Iterator[list[Value]]:
    has_gaps = np.isnan(draws[0]).any()
    for row in draws:
        yield [v if v == v else None for v in row.tolist()] if has_gaps else row.tolist()


def _write_csv(path: Path, simulation: Simulation, draws: np.ndarray) -> None:
    write_rows(path, [simulation.ids])
    step = max(1, _VALUES_AT_ONCE // draws.shape[1])
    with path.open("ab") as file:
        for start in range(0, len(draws), step):
            # orjson finds a float's shortest exact digits ten times as fast as repr.
            rows = np.ascontiguousarray(draws[start : start + step])
            text = orjson.dumps(rows, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
            file.write(text.replace(b"],[", b"\r\n").replace(b"null", b"") + b"\r\n")


def _write_workbook(
    path: Path, simulation: Simulation, draws: np.ndarray, about: list[str]
) -> None:
    ids, header = simulation.ids, styles.HEADER._replace(align="right")
    widths: list[float] = [max(13, min(30, len(id_) + 3)) for id_ in ids]
    page = Page("Draws", [ids, *_rows(draws)], widths=widths, frozen=(1, 0), header_row=1)
    page.areas.append(Area(header, 1, width=len(ids)))
    key = Page("About", [[line] for line in about], widths=[20, 80, 14])
    key.add()
    key.add(["Column", "Question", "Unit"], styles.HEADER)
    for item in (simulation.derivation.items[id_] for id_ in ids):
        row = key.add([item.id, item.question, item.unit], Style(wrap=True, vertical="top"))
        key.heights[row] = styles.text_height(item.question, 80)
    with new_workbook(path) as book:
        add_page(book, page)
        add_page(book, key)
