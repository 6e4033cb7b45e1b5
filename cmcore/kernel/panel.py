"""A checked study as arrays: blocks of items, with the tables that every case shares."""

from dataclasses import dataclass, replace

import numpy as np

from cmcore.kernel import lazy
from cmcore.kernel.erf import ERF_LEVELS, mass_near
from cmcore.kernel.piecewise import edges_of
from cmcore.kernel.screening import Screen
from cmcore.kernel.search import KnotTable, is_ill_conditioned, items_per_table
from cmcore.study.answers import AnswerArrays, in_units, spread, tied_cells, widened
from cmcore.study.checks import checked_answers
from cmcore.study.panels import Groups, groups_of, invited
from cmcore.study.study import Study

# Targets are cut into blocks of about this many answers, which bounds the kernel's arrays.
_ANSWERS_PER_BLOCK = 4096
# Knot tables are kept between batches while all of them together hold fewer numbers than this.
_KEPT_TABLE_SIZE = 8_000_000


@dataclass(frozen=True)
class ItemBlock:
    """The answers on some items of a `Panel`: items that share their levels, so fit one array.

    It holds what is the same in every case. A `RangedBlock` adds each case's ranges.

    Where an expert did not answer, `quantiles` repeats a respondent's, so that no NaN gets into a
    matrix product; `answered` then sets their weight to 0.
    """

    items: np.ndarray  # positions in the study
    columns: np.ndarray  # positions among the study's levels
    levels: tuple[float, ...]
    quantiles: np.ndarray  # levels × items × experts
    answered: np.ndarray  # items × experts
    realization: np.ndarray  # items × 1; NaN for a target
    widening: np.ndarray  # 3 × items × 1: the overshoot, the lower bound and the upper bound
    range: tuple[np.ndarray, np.ndarray]  # the intrinsic range over all experts; each items × 1
    keep_tables: bool  # whether there is the memory to keep knot tables between batches
    subpanel: Groups = ()  # whom its targets are pooled over; the seeds are pooled over everyone

    def range_of(
        self,
        spanning: np.ndarray,
        otherwise: tuple[np.ndarray, np.ndarray],
        with_realization: bool = True,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ends, each items × cases, of the intrinsic ranges over some of the experts.

        `spanning` flags those, as (items ×) experts × cases. Where they span nothing, the range
        is `otherwise`.
        """
        spanning = spanning if self.complete else spanning & self.answered[:, :, None]
        low = np.where(spanning, self.quantiles[0, :, :, None], np.inf).min(axis=1)
        high = np.where(spanning, self.quantiles[-1, :, :, None], -np.inf).max(axis=1)
        realization = self.realization if with_realization else np.nan
        lower, upper = _intrinsic_range(low, high, realization, self.widening)
        spanned = (low <= high) & (lower < upper)
        return np.where(spanned, lower, otherwise[0]), np.where(spanned, upper, otherwise[1])

    @lazy
    def complete(self) -> bool:
        """Whether every expert answered every item."""
        return bool(np.count_nonzero(self.answered) == self.answered.size)

    @lazy
    def bins(self) -> np.ndarray:
        """Bins × items × experts: 1 where the realization fell. Bins are closed on the right."""
        fell_in = (self.realization > self.quantiles).sum(axis=0)
        return (fell_in == np.arange(len(self.levels) + 1)[:, None, None]) * self.answered * 1.0

    @lazy
    def edges(self) -> np.ndarray:
        return edges_of(self.quantiles, *self.range)

    @lazy
    def ill_conditioned(self) -> np.ndarray:
        return is_ill_conditioned(self.edges)

    @lazy
    def parts(self) -> list[tuple[np.ndarray, "ItemBlock"]]:
        """Smaller blocks that each fit one knot table, with their positions in this one.

        Ill-conditioned items need another kind of table. Empty if the whole block fits one.
        """
        step = items_per_table(len(self.levels), self.answered.shape[1])
        all_alike = np.count_nonzero(self.ill_conditioned) in (0, len(self.items))
        if all_alike and step >= len(self.items):
            return []
        kinds = np.flatnonzero(self.ill_conditioned), np.flatnonzero(~self.ill_conditioned)
        runs = [kind[start : start + step] for kind in kinds for start in range(0, len(kind), step)]
        return [(run, self.part(run)) for run in runs]

    @property
    def table(self) -> KnotTable:
        return self._kept_table if self.keep_tables else self._new_table()

    def screen(self, factor: np.ndarray) -> Screen:
        """For weights that are multiplied by `factor`, items × experts."""
        if (key := factor.tobytes()) not in self._screens:
            self._screens[key] = Screen(self.edges, self.levels, factor)
        return self._screens[key]

    @lazy
    def _screens(self) -> dict[bytes, Screen]:
        return {}

    @lazy
    def _kept_table(self) -> KnotTable:
        return self._new_table()

    def _new_table(self) -> KnotTable:
        return KnotTable(self.edges, self.levels, self.ill_conditioned[0])

    def part(self, run: np.ndarray | slice) -> "ItemBlock":
        return ItemBlock(
            self.items[run],
            self.columns,
            self.levels,
            self.quantiles[:, run],
            self.answered[run],
            self.realization[run],
            self.widening[:, run],
            (self.range[0][run], self.range[1][run]),
            self.keep_tables,
            self.subpanel,
        )


def _intrinsic_range(
    low: np.ndarray, high: np.ndarray, realization: np.ndarray | float, widening: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return widened(np.fmin(low, realization), np.fmax(high, realization), *widening)


class Panel:
    """A whole checked study as arrays. It is made once, and knows no weights or scores.

    `seeds` is one `ItemBlock`, and `targets` a list of them; an item that nobody answered is in
    none. `given` is the study as it was given, and `study` its included experts and items.
    `values`, experts × items × levels, is in logarithms on log items and has its ties spread.
    `subpanels` flags the members of each subpanel that some block has; with no target, everyone.
    Where the seeds and the targets fit one block, that is `whole`, with the seeds first.
    """

    def __init__(self, given: Study, answers: AnswerArrays, values: np.ndarray) -> None:
        self.given, self.answers, self.values = given, answers, values
        self.study, self.settings = answers.study, given.settings
        experts, items, levels = values.shape
        self._keep_tables = items * levels * experts**2 < _KEPT_TABLE_SIZE
        self._widening = np.array([answers.overshoot, answers.floor, answers.ceiling])[:, :, None]
        has_answers = answers.answered.any(axis=0)
        (seeds,) = (has_answers & answers.is_seed).nonzero()
        (targets,) = (has_answers & ~answers.is_seed).nonzero()
        alike: dict[tuple[Groups, bytes], list[int]] = {}
        self.subpanels: dict[Groups, np.ndarray] = (
            {} if len(targets) else {(): np.ones(experts, bool)}
        )
        for target in targets.tolist():
            item = self.study.items[target]
            groups = groups_of(item) if item.panel else ()
            alike.setdefault((groups, answers.asked[target].tobytes()), []).append(target)
            if groups not in self.subpanels:
                self.subpanels[groups] = self.study.once(invited)[:, target]
        self.is_divided = any(self.subpanels)
        step = max(1, _ANSWERS_PER_BLOCK // experts)
        self.whole: ItemBlock | None = None
        like_seeds = [((), answers.asked[seed].tobytes()) for seed in seeds[:1]]
        if alike and list(alike) == like_seeds and len(seeds) + len(targets) <= step:
            self.whole = whole = self._block(np.concatenate([seeds, targets]))
            self.seeds = whole.part(slice(len(seeds)))
            self.targets = [whole.part(slice(len(seeds), None))]
        else:
            self.seeds = self._block(seeds)
            self.targets = [
                self._block(np.array(positions[start : start + step]), groups)
                for (groups, _), positions in alike.items()
                for start in range(0, len(positions), step)
            ]
        # Every subpanel searches the seeds anew.
        if self.is_divided and self.seeds.quantiles.size * experts < _KEPT_TABLE_SIZE:
            self.seeds = replace(self.seeds, keep_tables=True)

    @staticmethod
    def of(study: Study) -> "Panel":
        """Raises `StudyError` unless the study is fit to analyse."""
        return study.once(_checked_panel)

    @property
    def blocks(self) -> list[ItemBlock]:
        return [self.seeds, *self.targets]

    @lazy
    def erf_scores(self) -> np.ndarray:
        """Seeds × experts; 0 where there is no answer. The seeds must have the `ERF_LEVELS`."""
        seeds = self.seeds
        is_log = self.answers.is_log[seeds.items, None]
        quantiles = seeds.quantiles[[seeds.levels.index(level) for level in ERF_LEVELS]]
        scores = mass_near(in_units(quantiles, is_log), in_units(seeds.realization, is_log))
        return scores * seeds.answered

    def _block(self, items: np.ndarray, subpanel: Groups = ()) -> ItemBlock:
        answers = self.answers
        # With no seeds the block is empty, and any levels will do.
        (columns,) = np.logical_and.reduce(answers.asked[items[:1]]).nonzero()
        answered = answers.answered.T[items]
        quantiles = self.values.T[columns[:, None], items]
        if np.count_nonzero(answered) < answered.size:
            stand_in = quantiles[:, np.arange(len(items)), answered.argmax(axis=1)]
            quantiles = np.where(answered, quantiles, stand_in[:, :, None])
        realization, widening = answers.realization[items, None], self._widening.take(items, axis=1)
        low, high = np.minimum.reduce(quantiles[0], 1), np.maximum.reduce(quantiles[-1], 1)
        return ItemBlock(
            items,
            columns,
            tuple(self.study.levels[column] for column in columns.tolist()),
            quantiles,
            answered,
            realization,
            widening,
            _intrinsic_range(low[:, None], high[:, None], realization, widening),
            self._keep_tables,
            subpanel,
        )


def _checked_panel(study: Study) -> Panel:
    answers = checked_answers(study)
    if study.settings.spread_ties:
        return Panel(study, answers, spread(answers, tied_cells(answers)))
    return Panel(study, answers, answers.values)
