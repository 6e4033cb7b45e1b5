"""One expert's feedback page.

Nothing here may tell who the others are. So it takes no sentence, note or setting from the full
report, and not even the decision maker's name: any of them can hold an id or a group.
"""

from dataclasses import replace

import numpy as np

from cmcore.analyses.experts import SIGNIFICANCE
from cmcore.analyses.run import Results
from cmcore.display.tables import EXPERT, ITEM, Column, Findings, Part, Section, Table, plain_values
from cmcore.display.text import number
from cmcore.plot.items import MOST_UNNAMED
from cmcore.report import figures
from cmcore.report.document import Document
from cmcore.report.full import study_size
from cmcore.results.record import fingerprint
from cmcore.results.sheets import scores_table
from cmcore.study.study import level_label
from cmcore.version import __version__

_POOL = "Pooled"


def feedback_page(results: Results, title: str, expert: str, names: bool) -> Document:
    study = results.study
    own = study.expert_ids.index(expert)
    name = study.experts[own].name if names else ""
    record = f"Made by cmcore {__version__}, from inputs with the fingerprint {fingerprint(study)}."
    sections = [
        _scores(results, own),
        *_items(results, expert),
        Section("Your answers", [_answers(results, own), record]),
    ]
    heading = f"Feedback for expert {expert}" + (f" ({name})" if name else "")
    return Document(heading, f"{title}: {study_size(study)}.", sections)


def _scores(results: Results, own: int) -> Section:
    study, expert = results.study, results.study.expert_ids[own]
    if np.isnan(results.experts.calibration[own]):
        unscored = "You have no scores, since you answered no question with a known answer."
        return Section("Your scores", [Findings([unscored])])
    dm = next(iter(results.decision_makers.values()))
    table = scores_table(results)
    kept = [n for n, column in enumerate(table.columns) if column.key not in ("alpha", "sets_n")]
    rows = {expert: table.rows[own], f"{_POOL} answer": table.rows[len(study.experts)]}
    table = replace(
        table,
        columns=[EXPERT, *(table.columns[n] for n in kept[1:])],
        rows=[(who, *(row[n] for n in kept[1:])) for who, row in rows.items()],
        emphasis=[0],
    )
    parts: list[Part] = [
        Findings(_findings(results, own)),
        "Seeds are the questions with a known answer, the realization. Calibration is high when "
        "realizations fall between your quantiles as often as their levels say; the last columns "
        "count where they fell. Information is high when your ranges are narrow. Neither measures "
        "what you know, only how well you stated your uncertainty.",
        table,
        *figures.of_expert(study, expert, study.seed_ids, "own"),
        figures.of_scores(results, {_POOL: dm}, name_only=expert),
    ]
    return Section("Your scores", parts)


def _findings(results: Results, own: int) -> list[str]:
    scores = results.experts
    counts, levels = scores.bin_counts[own], scores.seed_levels
    calibration, information = scores.calibration[own], scores.information_seed[own]
    verdict = "are" if calibration >= SIGNIFICANCE else "are not"
    sentences = [
        f"Your answers {verdict} statistically accurate on the seeds: calibration "
        f"{number(calibration, 3)}, where {SIGNIFICANCE:g} or more counts as accurate.",
        f"Your information is {information:.3g}; "
        f"the panel's median is {np.nanmedian(scores.information_seed):.3g}.",
    ]
    if len(levels) > 1:
        expected = counts.sum() * (levels[-1] - levels[0])
        sentences.insert(
            1,
            f"{counts[1:-1].sum()} of {counts.sum()} realizations fell between your "
            f"{level_label(levels[0])} and {level_label(levels[-1])} quantiles, where about "
            f"{expected:.0f} should; {counts[0]} fell below and {counts[-1]} above.",
        )
    return sentences


def _items(results: Results, expert: str) -> list[Section]:
    study = results.study
    pool = {_POOL: next(iter(results.decision_makers.values()))}
    targets, seeds = figures.shown_items(study)
    sections = []
    for title, items, ids in [
        ("Seeds", seeds, study.seed_ids),
        ("Targets", targets, study.target_ids),
    ]:
        note = (
            "Your answer is on top, and the panel's pooled answer at the bottom. Between them are "
            "the other experts, sorted anew on each item from low to high."
        )
        if len(study.experts) > MOST_UNNAMED + 1:
            note += f" An even spread of at most {MOST_UNNAMED} of them is drawn."
        if len(items) < len(ids):
            note += f" Only the first {len(items)} of {len(ids):,} are drawn."
        drawings = [figures.of_item(study, item, pool, None, expert) for item in items]
        sections += [Section(title, [note, *drawings])] if items else []
    return sections


def _answers(results: Results, own: int) -> Table:
    study = results.study
    columns = [
        ITEM,
        Column("question", "Question", "text"),
        *(Column(text, text, "value") for text in map(level_label, study.levels)),
        Column("realization", "Realization", "value"),
        Column("unit", "Unit", "text"),
    ]
    rows = [
        (item.id, item.question, *values, item.realization, item.unit)
        for item, values in zip(study.items, plain_values(study.values[own]), strict=True)
    ]
    return Table("answers", "Quantiles", columns, rows)
