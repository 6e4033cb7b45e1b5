"""Who changed their answers from one round to the next, and whether the panel converged.

Only answers to targets that stood both before and after a round are compared. So an expert who
comes late, or mends an answer that could not be used, does not look like convergence. It rests on
medians and widths alone: unlike a distribution, those exist for an answer with a tie.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from cmcore.analyses.declaration import Analysis, Basis
from cmcore.display.tables import (
    EXPERT,
    ITEM,
    Column,
    Drawing,
    ResultSheet,
    Section,
    Table,
    Value,
    as_shown,
    plain_values,
)
from cmcore.kernel.piecewise import mean_where
from cmcore.problems import Problem
from cmcore.study.answers import AnswerArrays, in_units, quietly
from cmcore.study.checks import LARGEST_VALUE
from cmcore.study.panels import invited
from cmcore.study.slips import known_median
from cmcore.study.study import Study
from cmcore.words import counted, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHEET = "Rounds"
_NOTE = (
    "Each round beside the one before, on the targets that were answered again. Only answers that "
    "stood both before and after are compared, so a late expert changes nothing here. Spread is "
    "the mean distance between two experts' medians, and width that between an answer's outer "
    "quantiles, in logarithms on a log item. A ratio is after over before: below 1, it shrank. "
    "Move is the mean shift of an expert's median, as a share of the span of all answers. "
    "Experts who agree are not thereby right."
)
# A spread that changes by less than this factor is about the same.
_SAME_SPREAD = 1.05
_MOST_ROWS_DRAWN, _MOST_FIGURES = 30, 3

_ROUND = Column("round", "Round", "count")
_COMPARED = Column("compared", "Answers compared", "count")
_CHANGED = Column("changed", "Answers changed", "count")
_NEW = Column("new", "New, not compared", "count")
_SPREAD = Column("spread_ratio", "Spread ratio", "score")
_WIDTH = Column("width_ratio", "Width ratio", "score")
_BY_ROUND = (
    _ROUND,
    Column("verdict", "The panel", "text"),
    Column("targets", "Targets compared", "count"),
    Column("closer", "Came closer", "count"),
    Column("further", "Moved apart", "count"),
    Column("left_alone", "Targets left as they were", "count"),
    Column("spread_ratio", "Median spread ratio", "score"),
    _COMPARED,
    _CHANGED,
    _NEW,
    Column("faulty", "Faulty, not compared", "count"),
)
_BY_EXPERT = (
    _ROUND,
    EXPERT,
    _COMPARED,
    Column("answered_again", "Answered again", "count"),
    _CHANGED,
    Column("towards", "Towards the others", "count"),
    Column("move", "Move", "share"),
    _WIDTH,
    _NEW,
)
_BY_TARGET = (
    _ROUND,
    ITEM,
    _COMPARED,
    _CHANGED,
    _SPREAD,
    _WIDTH,
    Column("lowest_before", "Lowest median before", "value"),
    Column("highest_before", "Highest median before", "value"),
    Column("lowest_after", "Lowest median after", "value"),
    Column("highest_after", "Highest median after", "value"),
    Column("unit", "Unit", "text"),
)


@dataclass(frozen=True, kw_only=True)
class RoundsSettings:
    """There are none. The setting `round` holds for the whole study."""


class Round:
    """One round beside the one before. Arrays are experts × the `targets` answered in it.

    `medians` and `widths` have before and after on a first axis, and NaN where not `compared`.
    """

    @quietly
    def __init__(self, now: AnswerArrays, previous: int, number: int) -> None:
        study, self.number = now.study, number
        asked, again = study.once(invited), _answered_in(study, number)
        (chosen,) = np.nonzero((again & asked).any(axis=0) & ~now.is_seed & now.asked.any(axis=1))
        self.experts, self.targets = study.expert_ids, [study.items[n] for n in chosen]
        both = [AnswerArrays(study.as_of(round_)) for round_ in (previous, number)]
        given = np.array([answers.responded & asked for answers in both])[:, :, chosen]
        # A form says that an empty row lets the last answer stand, so these did not move.
        stood = both[0].responded & asked & ~now.is_seed
        self.left_alone = int(((stood.sum(axis=0) > 1) & ~(stood & again).any(axis=0)).sum())
        values = np.array([answers.values for answers in both])
        outlines = np.empty((3, *given.shape))
        for column, item in enumerate(chosen.tolist()):
            outlines[..., column] = _outline(values[:, :, item], now, item)
        self.compared = given[0] & ~np.isnan(outlines).any(axis=(0, 1))
        self.new, self.faulty = given[1] & ~given[0], given[0] & ~self.compared
        self.again = again[:, chosen] & self.compared
        # A target that only a late expert answered in this round was not asked again.
        self.compared &= self.again.any(axis=0)
        differs = ((values[0] != values[1]) & now.asked).any(axis=2)
        self.changed = differs[:, chosen] & self.compared
        lows, self.medians, highs = np.where(self.compared, outlines, np.nan)
        self.widths = highs - lows
        span = np.fmax.reduce(highs, (0, 1)) - np.fmin.reduce(lows, (0, 1))
        # By expert.
        self.move = mean_where((np.abs(self.medians[1] - self.medians[0]) / span).T)
        # Before and after × experts × targets: the mean distance to the others' medians.
        distances = np.empty(self.medians.shape)
        for column in range(len(chosen)):
            medians = self.medians[:, :, column]
            pairs = np.abs(medians[:, :, None] - medians[:, None])
            distances[..., column] = np.nansum(pairs, axis=2)
        distances /= np.where(self.compared, self.compared.sum(axis=0) - 1, np.nan)
        # By target; NaN with fewer than two experts.
        self.spread_ratio = _ratio(*map(mean_where, distances))
        others = (np.nansum(self.medians[0], axis=0) - self.medians[0]) / (
            self.compared.sum(axis=0) - 1
        )
        self.towards = np.less(*np.abs(self.medians - others)[::-1])
        ratios = self.spread_ratio[~np.isnan(self.spread_ratio)]
        self.judged, self.typical_ratio = len(ratios), float(known_median(ratios))
        self.closer = int((ratios < 1 / _SAME_SPREAD).sum())
        self.further = int((ratios > _SAME_SPREAD).sum())

    @property
    def verdict(self) -> str:
        if not self.judged:
            return "cannot be compared"
        if 2 * self.closer > self.judged + self.left_alone:
            return "converged"
        if 2 * self.further > self.judged + self.left_alone:
            return "diverged"
        return "converged only in part" if self.closer > self.further else "did not converge"

    def __repr__(self) -> str:
        return f"<{round_sentence(self)}>"


def _answered_in(study: Study, number: int) -> np.ndarray:
    """Experts × items, for a round after the first."""
    experts, items = (
        {id_: n for n, id_ in enumerate(ids)} for ids in (study.expert_ids, study.item_ids)
    )
    flags = np.zeros(study.values.shape[:2], dtype=bool)
    for (expert, item), replies in study.history.items():
        flags[experts[expert], items[item]] = any(
            r.round == number and r.is_answer for r in replies
        )
    return flags


def _outline(values: np.ndarray, now: AnswerArrays, item: int) -> np.ndarray:
    """The lowest quantile, the median and the highest of each answer; NaN for a faulty one.

    `values` has the levels last. Only the latest answers have been checked, so here are those
    checks again for the earlier ones: all levels, in order and within the bounds.
    """
    values, levels = values[..., now.asked[item]], np.array(now.study.levels)[now.asked[item]]
    inside = (values >= now.floor[item]) & (values <= now.ceiling[item])
    is_sound = (inside & (np.abs(values) < LARGEST_VALUE)).all(axis=-1)
    is_sound &= (np.diff(values) >= 0).all(axis=-1)
    medians = values @ [np.interp(0.5, levels, unit) for unit in np.eye(len(levels))]
    return np.where(is_sound, [values[..., 0], medians, values[..., -1]], np.nan)


@quietly
def _ratio(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return np.where(after == before, 1.0, after / before)


def _run(basis: Basis, settings: RoundsSettings) -> list[Round] | None:
    """The panel's study is already that of the setting `round`."""
    history = basis.panel.study.history.values()
    numbers = {1, *(reply.round for replies in history for reply in replies if reply.is_answer)}
    return [Round(basis.panel.answers, *pair) for pair in pairwise(sorted(numbers))] or None


def _check(basis: Basis, settings: RoundsSettings) -> Iterator[Problem]:
    study = basis.panel.study
    seeds = set(study.seed_ids)
    for (expert, item), replies in study.history.items():
        answers = [reply for reply in replies if reply.is_answer]
        if item in seeds and answers and answers[0].values != answers[-1].values:
            yield Problem(
                "seed_revised",
                study.origins.answer(expert, item, *study.levels),
                f"Expert {expert!r} changed their answer to the seed {item!r} in round "
                f"{answers[-1].round}, and is scored on the new one.",
                "If they had seen its realization or others' answers, delete the later row.",
                "note",
                subject=f"{expert!r} on {item!r}",
            )


def round_sentence(step: Round) -> str:
    if not step.compared.any():
        return f"Round {step.number} has no answer to a target to compare with an earlier one."
    moved, present = (int(flags.any(axis=1).sum()) for flags in (step.changed, step.compared))
    who = f"{moved} of {counted(present, 'expert')}" if moved else "no expert"
    furthest = np.flatnonzero(np.isclose(step.move, np.fmax.reduce(step.move)) & (step.move > 0))
    most = f", {step.experts[furthest[0]]} most" if moved > 1 and len(furthest) == 1 else ""
    sentences = [f"In round {step.number}, {who} changed an answer to a target{most}."]
    if moved and step.judged:
        sentences.append(f"The panel {step.verdict}: the experts' medians {_spread_words(step)}.")
        if (step.closer or step.further) and np.isfinite(step.typical_ratio):
            sentences.append(f"Their spread is typically {step.typical_ratio:.0%} of what it was.")
        if step.left_alone:
            others = counted(step.left_alone, "other target")
            sentences.append(f"The answers to {others} stand as they were.")
    aside = {"new answer": int(step.new.sum()), "faulty answer": int(step.faulty.sum())}
    if any(aside.values()):
        kinds = listed(counted(count, kind) for kind, count in aside.items() if count)
        sentences.append(f"This comparison leaves out {kinds}.")
    return " ".join(sentences)


def _headline(rounds: list[Round]) -> str:
    """Of the last round, and of the last that can be compared if that is another."""
    told = [step for step in rounds[:-1] if step.compared.any() and not rounds[-1].compared.any()]
    return " ".join(map(round_sentence, [*told[-1:], rounds[-1]]))


def _spread_words(step: Round) -> str:
    counts = {"came closer": step.closer, "moved apart": step.further}
    counts["stayed about as far apart"] = step.judged - step.closer - step.further
    (how, count), *others = ((how, count) for how, count in counts.items() if count)
    if not others:
        every = {1: "the one target", 2: "both targets"}.get(count, f"all {count:,} targets")
        return f"{how} on {every} answered again"
    first = f"{how} on {count:,} of the {step.judged:,} targets answered again"
    return listed([first, *(f"{how} on {count:,}" for how, count in others)])


def _round_row(step: Round) -> tuple[Value, ...]:
    counts = (int(f.sum()) for f in (step.compared, step.changed, step.new, step.faulty))
    targets = step.judged, step.closer, step.further, step.left_alone
    return step.number, step.verdict, *targets, *plain_values([step.typical_ratio]), *counts


def _expert_rows(step: Round) -> Iterator[tuple[Value, ...]]:
    for n in np.flatnonzero((step.compared | step.new | step.faulty).any(axis=1)):
        counts = (int(f[n].sum()) for f in (step.compared, step.again, step.changed, step.towards))
        figures = plain_values([step.move[n], float(known_median(_ratio(*step.widths[:, n])))])
        yield step.number, step.experts[n], *counts, *figures, int(step.new[n].sum())


@quietly
def _target_rows(step: Round) -> list[tuple[Value, ...]]:
    rows = []
    for n, item in enumerate(step.targets):
        counts = (int(flags[:, n].sum()) for flags in (step.compared, step.changed))
        width_ratio = _ratio(*mean_where(step.widths[:, :, n].T))
        ends = [end.reduce(own) for own in step.medians[:, :, n] for end in (np.fmin, np.fmax)]
        # To the digits that were typed, which a logarithm and its inverse do not keep.
        typed = [float(f"{end:.12g}") for end in in_units(np.array(ends), item.scale == "log")]
        ratios = plain_values([step.spread_ratio[n], width_ratio])
        shown = as_shown(item, plain_values(typed))
        rows.append((step.number, item.id, *counts, *ratios, *shown, item.unit or None))
    return rows


def rounds_tables(rounds: list[Round]) -> list[Table]:
    by_expert = [row for step in rounds for row in _expert_rows(step)]
    by_target = [row for step in rounds for row in _target_rows(step)]
    return [
        Table("rounds", "By round", _BY_ROUND, [*map(_round_row, rounds)]),
        Table("rounds_experts", "Who moved", _BY_EXPERT, by_expert),
        Table("rounds_targets", "By target", _BY_TARGET, by_target),
    ]


def _section(rounds: list[Round]) -> Section:
    summary, *details = rounds_tables(rounds)
    drawn = [step for step in rounds if step.compared.any()][-_MOST_FIGURES:]
    return Section(_SHEET, [_NOTE, summary, *map(_figure, drawn), *details])


def _figure(step: Round) -> Drawing:
    targets = np.flatnonzero(step.compared.any(axis=0))
    experts = np.flatnonzero(step.compared.any(axis=1))
    experts = experts[np.argsort(-step.move[experts], kind="stable")]
    caption = (
        f"Round {step.number}. Left: each line is one expert's median, from before to after. "
        "Right: how far each expert's medians moved."
    )
    if (rows := max(len(targets), len(experts))) > _MOST_ROWS_DRAWN:
        caption += f" Only the first {_MOST_ROWS_DRAWN} rows of each are drawn."
    targets, experts = targets[:_MOST_ROWS_DRAWN], experts[:_MOST_ROWS_DRAWN]
    height = 1.3 + max(0.24 * len(targets), 0.14 * min(rows, _MOST_ROWS_DRAWN))
    panels = [partial(_plot_medians, step, targets), partial(_plot_moves, step, experts)]
    return Drawing(f"round-{step.number}", caption, panels, height)


@quietly
def _plot_medians(step: Round, targets: np.ndarray, ax: "Axes") -> "Axes":
    from cmcore.display import style

    ax = style.prepared(ax, "The experts' medians")
    medians = step.medians[:, :, targets]
    low, high = (end.reduce(medians, (0, 1)) for end in (np.fmin, np.fmax))
    x = np.where(high > low, (medians - low) / (high - low), 0 * medians + 0.5).reshape(2, -1)
    y = np.tile(np.arange(len(targets)), len(step.experts)) + np.array([[-0.25], [0.25]])
    # One line with gaps: artists are the cost.
    ax.plot(*(np.vstack([v, v[0] * np.nan]).T.ravel() for v in (x, y)), color=style.FAINT, lw=0.7)
    (before,) = ax.plot(x[0], y[0], "o", color=style.GREY, ms=3.5, mfc="white", gid="before")
    (after,) = ax.plot(x[1], y[1], "o", color=style.BLUE, ms=3.5, gid="after")
    ax.set_xticks([0, 1], ["Lowest", "Highest"])
    ax.set_xlim(-0.04, 1.04)
    style.legend(ax, [(before, "Before"), (after, f"After round {step.number}")])
    return _with_rows(ax, [step.targets[n].id for n in targets])


def _plot_moves(step: Round, experts: np.ndarray, ax: "Axes") -> "Axes":
    from cmcore.display import style

    ax = style.prepared(ax, "Who moved")
    moves = np.nan_to_num(step.move[experts])
    ax.barh(np.arange(len(experts)), moves, height=0.6, color=style.BLUE)
    style.number_axis(ax, "x", percent=True)
    ax.set(xlim=(0, 1.05 * moves.max() or 1), xlabel="Mean shift, as a share of the answers' span")
    return _with_rows(ax, [step.experts[n] for n in experts])


def _with_rows(ax: "Axes", ids: list[str]) -> "Axes":
    from cmcore.display.text import LITERAL, label

    ax.set_yticks(range(len(ids)), [label(id_) for id_ in ids], **LITERAL)
    ax.set_ylim(len(ids) - 0.4, -0.6)
    return ax


ANALYSIS: Analysis[RoundsSettings, list[Round]] = Analysis(
    key="rounds",
    settings=RoundsSettings,
    switches=[],
    applies=lambda study: study.last_round > 1,
    check=_check,
    run=_run,
    sheet_names=[_SHEET],
    sheets=lambda rounds: [ResultSheet(_SHEET, _SHEET, _NOTE, rounds_tables(rounds))],
    sections=lambda rounds: [_section(rounds)],
    sentence=_headline,
)
