"""One expert's feedback page.

Nothing here may tell who the others are. So it takes no sentence, note or setting from the full
report: any of them can hold an id or a group. Nor may one other expert's answers be followed from
item to item. So the pool has equal weights, as performance often gives one expert all the weight,
and an item that only one other expert answered shows neither that answer nor the pool.
"""

from dataclasses import replace

import numpy as np

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.experts import SIGNIFICANCE
from cmcore.analyses.run import Results
from cmcore.display.tables import (
    EXPERT,
    ITEM,
    Column,
    Findings,
    Part,
    Section,
    Table,
    as_shown,
    plain_values,
)
from cmcore.display.text import number
from cmcore.kernel.panel import Panel
from cmcore.kernel.pooled import PooledItems
from cmcore.kernel.weighting import weighting_for
from cmcore.plot.items import MOST_UNNAMED
from cmcore.report import figures
from cmcore.report.document import Document
from cmcore.report.full import study_size
from cmcore.results.record import fingerprint
from cmcore.results.sheets import scores_table
from cmcore.study.answers import AnswerArrays
from cmcore.study.settings import Rule
from cmcore.study.study import Study, level_label
from cmcore.version import __version__

_POOL = "Pooled"
_FEWEST_OTHERS = 2


def feedback_page(results: Results, title: str, expert: str, names: bool) -> Document:
    study = results.study
    own = study.expert_ids.index(expert)
    name = study.experts[own].name if names else ""
    record = f"Made by cmcore {__version__}, from inputs with the fingerprint {fingerprint(study)}."
    shown, pool = _safe_to_show(results, own)
    sections = [
        _scores(results, shown, pool, own),
        *_items(shown, pool, expert),
        Section("Your answers", [_answers(results, own), record]),
    ]
    heading = f"Feedback for expert {expert}" + (f" ({name})" if name else "")
    return Document(heading, f"{title}: {study_size(study)}.", sections)


def _safe_to_show(results: Results, own: int) -> tuple[Study, dict[str, DecisionMaker]]:
    """The study without the answers that too few others gave, and the pool of what is left."""
    answered = results.panel.answers.answered
    is_crowded = np.delete(answered, own, axis=0).sum(axis=0) >= _FEWEST_OTHERS
    values = np.where(is_crowded[:, None], results.study.values, np.nan)
    pool = {}
    if is_crowded.any():
        # The study has passed these checks as a whole, and what is left of it need not.
        crowded = replace(results.study, values=values)
        panel = Panel(crowded, AnswerArrays(crowded), results.panel.values)
        equal = weighting_for(crowded, Rule(_POOL, "equal"))
        pool[_POOL] = DecisionMaker(PooledItems(panel, equal))
    values[own] = results.study.values[own]
    return replace(results.study, values=values), pool


def _scores(results: Results, shown: Study, pool: dict[str, DecisionMaker], own: int) -> Section:
    expert = shown.expert_ids[own]
    if np.isnan(results.experts.calibration[own]):
        unscored = "You have no scores, since you answered no question with a known answer."
        return Section("Your scores", [Findings([unscored])])
    has_company = (~np.isnan(results.experts.calibration)).sum() > _FEWEST_OTHERS
    pool = pool if has_company else {}
    table = scores_table(replace(results, decision_makers=pool))
    kept = [n for n, column in enumerate(table.columns) if column.key not in ("alpha", "sets_n")]
    rows = {expert: table.rows[own]} | {f"{name} answer": table.rows[-1] for name in pool}
    table = replace(
        table,
        columns=[EXPERT, *(table.columns[n] for n in kept[1:])],
        rows=[(who, *(row[n] for n in kept[1:])) for who, row in rows.items()],
        emphasis=[0],
    )
    parts: list[Part] = [
        Findings(_findings(results, own, has_company)),
        "Seeds are the questions with a known answer, the realization. Calibration is high when "
        "realizations fall between your quantiles as often as their levels say; the last columns "
        "count where they fell. Information is high when your ranges are narrow. Neither measures "
        "what you know, only how well you stated your uncertainty.",
        table,
        *figures.of_expert(shown, expert, shown.seed_ids, "own"),
        *([figures.of_scores(results, pool, name_only=expert)] if has_company else []),
    ]
    return Section("Your scores", parts)


def _findings(results: Results, own: int, has_company: bool) -> list[str]:
    scores = results.experts
    counts, levels = scores.bin_counts[own], scores.seed_levels
    calibration, information = scores.calibration[own], scores.information_seed[own]
    verdict = "are" if calibration >= SIGNIFICANCE else "are not"
    median = f"; the panel's median is {np.nanmedian(scores.information_seed):.3g}"
    sentences = [
        f"Your answers {verdict} statistically accurate on the seeds: calibration "
        f"{number(calibration, 3)}, where {SIGNIFICANCE:g} or more counts as accurate.",
        f"Your information is {information:.3g}{median if has_company else ''}.",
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


def _items(study: Study, pool: dict[str, DecisionMaker], expert: str) -> list[Section]:
    targets, seeds = figures.shown_items(study)
    sections = []
    for title, items, ids in [
        ("Seeds", seeds, study.seed_ids),
        ("Targets", targets, study.target_ids),
    ]:
        note = (
            "Your answer is on top, and all answers pooled with equal weights at the bottom. "
            "Between them are the other experts, sorted anew on each item from low to high. Where "
            "fewer than two others answered, only your own answer is drawn."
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
        (item.id, item.question, *as_shown(item, [*values, item.realization]), item.unit)
        for item, values in zip(study.items, plain_values(study.values[own]), strict=True)
    ]
    return Table("answers", "Quantiles", columns, rows)
