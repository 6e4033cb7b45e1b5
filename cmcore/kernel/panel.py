"""A checked study as the kernel wants it: blocks of items, with tables made once."""

from dataclasses import dataclass, replace

import numpy as np

from cmcore.kernel.lazy import lazy
from cmcore.kernel.search import KnotTable, is_delicate, items_per_table
from cmcore.study.answers import AnswerArrays, spread, tied_cells, widened
from cmcore.study.checks import checked_answers
from cmcore.study.study import Study

# Targets are cut into blocks of about this many answers, which bounds the kernel's arrays.
_ANSWERS_PER_BLOCK = 4096
# Knot tables are kept between batches while all of them together hold fewer numbers than this.
_KEPT_TABLE_SIZE = 2_000_000


@dataclass(frozen=True)
class ItemBlock:
    """Items that share their levels, and that somebody answered.

    Where an expert did not answer, `quantiles` repeats a respondent's, so that no NaN gets into a
    matrix product; `answered` takes the weight away. Per-item arrays are columns, to broadcast.
    """

    items: np.ndarray  # positions in the study
    columns: np.ndarray  # positions among the study's levels
    levels: tuple[float, ...]
    quantiles: np.ndarray  # levels × items × experts
    answered: np.ndarray  # items × experts
    realization: np.ndarray
    widening: np.ndarray  # overshoot, floor and ceiling
    keep_tables: bool

    @lazy
    def range(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.quantiles[0].min(axis=1), self.quantiles[-1].max(axis=1)
        return self._widened(low[:, None], high[:, None], self.realization)

    def range_of(
        self,
        spanning: np.ndarray,
        otherwise: tuple[np.ndarray, np.ndarray],
        with_realization: bool = True,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Items × cases: the ranges spanned by the experts flagged in (items ×) experts × cases."""
        spanning = spanning if self.complete else spanning & self.answered[:, :, None]
        low = np.where(spanning, self.quantiles[0, :, :, None], np.inf).min(axis=1)
        high = np.where(spanning, self.quantiles[-1, :, :, None], -np.inf).max(axis=1)
        lower, upper = self._widened(low, high, self.realization if with_realization else np.nan)
        spanned = (low <= high) & (lower < upper)
        return np.where(spanned, lower, otherwise[0]), np.where(spanned, upper, otherwise[1])

    @lazy
    def complete(self) -> bool:
        return bool(self.answered.all())

    @lazy
    def bins(self) -> np.ndarray:
        """Bins × items × experts: 1 where the realization fell. Bins are closed on the right."""
        fell_in = (self.realization > self.quantiles).sum(axis=0)
        return (fell_in == np.arange(len(self.levels) + 1)[:, None, None]) * self.answered * 1.0

    @lazy
    def delicate(self) -> np.ndarray:
        return is_delicate(self.quantiles, *self.range)

    @lazy
    def parts(self) -> list[tuple[np.ndarray, "ItemBlock"]]:
        """The block cut into items that can share a knot table; empty if all of them can."""
        step = items_per_table(len(self.levels), self.answered.shape[1])
        if step >= len(self.items) and np.count_nonzero(self.delicate) in (0, len(self.items)):
            return []
        kinds = np.flatnonzero(self.delicate), np.flatnonzero(~self.delicate)
        runs = [kind[start : start + step] for kind in kinds for start in range(0, len(kind), step)]
        return [(run, self._part(run)) for run in runs]

    @property
    def table(self) -> KnotTable:
        return self._kept_table if self.keep_tables else self._new_table()

    @lazy
    def _kept_table(self) -> KnotTable:
        return self._new_table()

    def _new_table(self) -> KnotTable:
        return KnotTable(self.quantiles, self.levels, self.range, self.delicate[0])

    def _widened(
        self, low: np.ndarray, high: np.ndarray, realization: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        low, high = np.fmin(low, realization), np.fmax(high, realization)
        return widened(low, high, *self.widening)

    def _part(self, run: np.ndarray) -> "ItemBlock":
        return replace(
            self,
            items=self.items[run],
            quantiles=self.quantiles[:, run],
            answered=self.answered[run],
            realization=self.realization[run],
            widening=self.widening[:, run],
        )


class Panel:
    """`study` holds the included experts and items only; `given` is the study as it was given."""

    def __init__(self, given: Study, answers: AnswerArrays, values: np.ndarray) -> None:
        self.given, self.answers, self.values = given, answers, values
        self.study, self.settings = answers.study, given.settings
        experts, items, levels = values.shape
        self._keep_tables = items * levels * experts**2 < _KEPT_TABLE_SIZE
        self._widening = np.array([answers.overshoot, answers.floor, answers.ceiling])[:, :, None]
        live = answers.answered.any(axis=0)
        self.seeds = self._block(np.flatnonzero(live & answers.is_seed))
        targets = np.flatnonzero(live & ~answers.is_seed)
        by_levels: dict[bytes, list[int]] = {}
        for target in targets.tolist():
            by_levels.setdefault(answers.asked[target].tobytes(), []).append(target)
        step = max(1, _ANSWERS_PER_BLOCK // experts)
        self.targets = [
            self._block(np.array(alike[start : start + step]))
            for alike in by_levels.values()
            for start in range(0, len(alike), step)
        ]

    @staticmethod
    def of(study: Study) -> "Panel":
        """Raises `StudyError` unless the study is fit to analyse."""
        return study.once(_checked_panel)

    @property
    def blocks(self) -> list[ItemBlock]:
        return [self.seeds, *self.targets]

    def _block(self, items: np.ndarray) -> ItemBlock:
        answers = self.answers
        # With no seeds the block is empty, and any levels will do.
        columns = np.logical_and.reduce(answers.asked[items[:1]]).nonzero()[0]
        answered = answers.answered.T[items]
        quantiles = self.values.T[columns[:, None], items]
        if not answered.all():
            stand_in = quantiles[:, np.arange(len(items)), answered.argmax(axis=1)]
            quantiles = np.where(answered, quantiles, stand_in[:, :, None])
        return ItemBlock(
            items,
            columns,
            tuple(self.study.levels[column] for column in columns.tolist()),
            quantiles,
            answered,
            answers.realization[items, None],
            self._widening[:, items],
            self._keep_tables,
        )


def _checked_panel(study: Study) -> Panel:
    answers = checked_answers(study)
    if study.settings.spread_ties:
        return Panel(study, answers, spread(answers, tied_cells(answers)))
    return Panel(study, answers, answers.values)
