"""The experts' feedback pages.

Nothing here may tell who the others are. So a page takes no sentence, note or setting from the full
report: any of them can hold an id or a group. Nor may one other expert's answers be followed from
item to item. So the pool has equal weights, as performance often gives one expert all the weight,
and an item that fewer than three answered shows neither the others' answers nor the pool.
"""

from dataclasses import replace
from itertools import compress

import numpy as np

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.experts import SIGNIFICANCE
from cmcore.analyses.run import Results
from cmcore.display.style import INK
from cmcore.display.tables import (
    EXPERT,
    ITEM,
    Column,
    Drawing,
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
from cmcore.plot.items import MOST_UNNAMED, Rows, close_view, unnamed_rows, whole_answers
from cmcore.report import figures
from cmcore.report.document import Document
from cmcore.results.record import fingerprint
from cmcore.results.sheets import scores_table
from cmcore.study.answers import AnswerArrays
from cmcore.study.panels import invited
from cmcore.study.settings import Rule
from cmcore.study.study import Item, Study, level_label
from cmcore.version import __version__
from cmcore.words import counted

_POOL, _YOU = "Pooled", "You"
_FEWEST_ANSWERS = 3


def items_in_feedback(study: Study, expert: str, seeds: bool = True) -> list[Item]:
    """The targets that an included expert was asked, and with `seeds` those too.

    Either part is left out if they have not begun it, as they may yet be asked for it.
    """
    own = study.expert_ids.index(expert)
    asked = [item for item in study.items if item.is_asked_of(study.experts[own])]
    answered = set(compress(study.item_ids, ~np.isnan(study.values[own]).all(axis=1)))
    parts = [[item for item in asked if item.realization is None]]
    parts += [[item for item in asked if item.realization is not None]] if seeds else []
    return [item for part in parts if any(item.id in answered for item in part) for item in part]


class FeedbackPages:
    """Makes any expert's page. What is the same on all of them is worked out once."""

    def __init__(self, results: Results, title: str, names: bool, seeds: bool = True) -> None:
        self.results, self.title, self.names, self.seeds = results, title, names, seeds
        study = results.study
        counts = results.panel.answers.answered & study.once(invited)
        # Experts × items: the answers that others may see.
        self._is_shown = counts & (counts.sum(axis=0) >= _FEWEST_ANSWERS)
        self._shown = replace(
            study, values=np.where(self._is_shown[:, :, None], study.values, np.nan)
        )
        self._pool: dict[str, DecisionMaker] = {}
        if self._is_shown.any():
            # The study has passed these checks as a whole, and what is left of it need not.
            panel = Panel(self._shown, AnswerArrays(self._shown), results.panel.values)
            equal = weighting_for(self._shown, Rule(_POOL, "equal"))
            self._pool[_POOL] = DecisionMaker(PooledItems(panel, equal))
        self._common: dict[str, tuple[Rows, tuple[float, float] | None]] = {}
        self._fingerprints = {
            True: fingerprint(study),
            False: fingerprint(study.without(items=study.seed_ids)),
        }

    def page(self, expert: str) -> Document:
        study = self.results.study
        own = study.expert_ids.index(expert)
        kept = {item.id for item in items_in_feedback(study, expert, self.seeds)}
        theirs = study.without(items=set(study.item_ids) - kept)
        has_seeds = bool(theirs.seed_ids)
        # Even a fingerprint of the realizations would let a guess at them be tested.
        inputs = "inputs" if has_seeds else "targets"
        record = f"Made by cmcore {__version__}, from {inputs} with the fingerprint "
        record += f"{self._fingerprints[has_seeds]}."
        sections = [
            *([self._scores(own, theirs.seed_ids)] if has_seeds else []),
            *self._items(theirs, own),
            Section("Your answers", [_answers(theirs, own), record]),
        ]
        name = study.experts[own].name if self.names else ""
        heading = f"Feedback for expert {expert}" + (f" ({name})" if name else "")
        sizes = {"expert": study.experts, "seed": theirs.seed_ids, "target": theirs.target_ids}
        size = ", ".join(counted(len(of), noun) for noun, of in sizes.items() if of)
        return Document(heading, f"{self.title}: {size}.", sections)

    def _scores(self, own: int, seeds: tuple[str, ...]) -> Section:
        results = self.results
        expert = results.study.expert_ids[own]
        if np.isnan(results.experts.calibration[own]):
            unscored = "You have no scores, since you answered no question with a known answer."
            return Section("Your scores", [Findings([unscored])])
        has_company = (~np.isnan(results.experts.calibration)).sum() >= _FEWEST_ANSWERS
        pool = self._pool if has_company else {}
        table = scores_table(replace(results, decision_makers=pool))
        hidden = ("alpha", "sets_n")
        kept = [n for n, column in enumerate(table.columns) if column.key not in hidden]
        rows = {expert: table.rows[own]} | {f"{name} answer": table.rows[-1] for name in pool}
        table = replace(
            table,
            columns=[EXPERT, *(table.columns[n] for n in kept[1:])],
            rows=[(who, *(row[n] for n in kept[1:])) for who, row in rows.items()],
            emphasis=[0],
        )
        values = self._shown.values.copy()
        values[own] = results.study.values[own]
        parts: list[Part] = [
            Findings(_findings(results, own, has_company)),
            "Seeds are the questions with a known answer, the realization. Calibration is high "
            "when realizations fall between your quantiles as often as their levels say; the last "
            "columns count where they fell. Information is high when your ranges are narrow. "
            "Neither measures what you know, only how well you stated your uncertainty.",
            table,
            *figures.of_expert(replace(self._shown, values=values), expert, seeds, "own"),
            *([figures.of_scores(results, pool, name_only=expert)] if has_company else []),
        ]
        return Section("Your scores", parts)

    def _items(self, theirs: Study, own: int) -> list[Section]:
        targets, seeds = figures.shown_items(theirs)
        sections = []
        for title, items, ids in [
            ("Seeds", seeds, theirs.seed_ids),
            ("Targets", targets, theirs.target_ids),
        ]:
            note = (
                "Your answer is on top, and all answers pooled with equal weights at the bottom. "
                "Between them are the answers of all who were asked, yours too, sorted anew on "
                "each item from low to high. Where fewer than three answered, only your own answer "
                "is drawn."
            )
            if len(theirs.experts) > MOST_UNNAMED:
                note += f" An even spread of at most {MOST_UNNAMED} answers is drawn."
            if len(items) < len(ids):
                note += f" Only the first {len(items)} of {len(ids):,} are drawn."
            drawings = [self._figure(item, own) for item in items]
            sections += [Section(title, [note, *drawings])] if items else []
        return sections

    def _figure(self, item: Item, own: int) -> Drawing:
        answers = self.results.panel.answers
        position = answers.study.item_ids.index(item.id)
        values, is_shown = whole_answers(answers, position), self._is_shown[:, position]
        rows, pool, view = [Rows([_YOU], values[[own]], INK)], {}, None
        if is_shown.any():
            if item.id not in self._common:
                shown = values[is_shown]
                self._common[item.id] = unnamed_rows(shown), close_view(item, shown)
            (everyone, view), pool = self._common[item.id], self._pool
            rows.append(everyone)
        return figures.of_item(answers, position, rows, pool, view=view, with_cdfs=False)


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


def _answers(study: Study, own: int) -> Table:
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
