"""Experts' distributions on a block's ranges, and their pools under rows of weights."""

import numpy as np

from cmcore.kernel.lazy import lazy
from cmcore.kernel.panel import ItemBlock
from cmcore.kernel.piecewise import cdf, information
from cmcore.study.answers import quietly
from cmcore.study.settings import Rule

# For so few rows, a second search costs more than it saves.
_FEW_ROWS = 50


class RangedBlock:
    """A block on the ranges of each case. The last axis is the cases, or 1 if they all agree."""

    def __init__(self, block: ItemBlock, ends: tuple[np.ndarray, np.ndarray] | None = None) -> None:
        self.block, self.moved = block, ends is not None
        self.lower, self.upper = ends or block.range

    def cases(self, which: np.ndarray) -> "RangedBlock":
        if not self.moved:
            return self
        return RangedBlock(
            self.block, (self.lower.take(which, axis=1), self.upper.take(which, axis=1))
        )

    @lazy
    def information(self) -> np.ndarray:
        """Items × experts × cases; 0 where there is no answer."""
        return self._where_answered(information(*self._distributions))

    @lazy
    def at_realization(self) -> np.ndarray:
        """Items × experts × cases: each expert's CDF at the realization."""
        realization = self.block.realization[:, None]
        return self._where_answered(cdf(realization, *self._distributions))

    def say(self, rule: Rule) -> np.ndarray:
        """Items × experts × cases: what multiplies an expert's weight on each item."""
        return self.information if rule.weights == "item" else self.block.answered[:, :, None] * 1.0

    @property
    def _distributions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, tuple[float, ...]]:
        block = self.block
        return block.quantiles[..., None], self.lower[:, None], self.upper[:, None], block.levels

    def _where_answered(self, values: np.ndarray) -> np.ndarray:
        if self.moved:
            # An expert who is left out may lie outside the range, and has no weight anyway.
            values[~np.isfinite(values)] = 0
        if not self.block.complete:
            values *= self.block.answered[:, :, None]
        return values


class Pool:
    """One decision maker for each column of `weights`, experts × rows. NaN is no answer."""

    def __init__(self, ranged: RangedBlock, rule: Rule, weights: np.ndarray) -> None:
        self.ranged, self.block, self.rule, self.weights = ranged, ranged.block, rule, weights

    @lazy
    @quietly
    def shares(self) -> np.ndarray:
        """Items × experts × rows: the weights, renormalised over those who answered."""
        weights = self.ranged.say(self.rule) * self.weights
        return weights / weights.sum(axis=1, keepdims=True)

    @lazy
    def pooled_on(self) -> RangedBlock:
        if self.rule.range_from == "all":
            return self.ranged
        with_realization = self.rule.range_from == "weighted+realization"
        panels = self.ranged.lower, self.ranged.upper
        return RangedBlock(
            self.block, self.block.range_of(self.shares > 0, panels, with_realization)
        )

    @lazy
    def quantiles(self) -> np.ndarray:
        """Levels × items × rows."""
        block = self.block
        if self.rule.pool == "quantiles" or not len(block.items):
            return (block.quantiles.swapaxes(0, 1) @ self.shares).swapaxes(0, 1)
        if not block.parts:
            return self._mixture_quantiles(slice(None), block)
        quantiles = np.empty((*block.quantiles.shape[:2], self.weights.shape[1]))
        for items, part in block.parts:
            quantiles[:, items] = self._mixture_quantiles(items, part)
        return quantiles

    @lazy
    def information(self) -> np.ndarray:
        """Items × rows, on the panel's ranges whatever the decision maker was pooled on."""
        ranged = self.ranged
        return information(self.quantiles, ranged.lower, ranged.upper, self.block.levels)

    @lazy
    def at_realization(self) -> np.ndarray:
        """Items × rows: the exact CDF at the realization."""
        block, ranged = self.block, self.ranged
        if self.rule.pool == "quantiles":
            ends = ranged.lower, ranged.upper
            return cdf(block.realization, self.quantiles, *ends, block.levels)
        say, weights = ranged.say(self.rule), self.weights[:, None]
        return (mix(say * self.pooled_on.at_realization, weights) / mix(say, weights))[:, 0]

    def _mixture_quantiles(self, items: np.ndarray | slice, part: ItemBlock) -> np.ndarray:
        ranged, weights = self.pooled_on, self.weights
        if not ranged.moved:
            return self._search(ranged if part is self.block else RangedBlock(part), weights)
        lower, upper = ranged.lower[items], ranged.upper[items]
        if ranged is not self.ranged:
            return part.table.search(np.nan_to_num(self.shares[items]), (lower, upper))
        moved = ((lower != part.range[0]) | (upper != part.range[1])).any(axis=0)
        if len(moved) < _FEW_ROWS or moved.mean() > 0.5:
            return self._search(RangedBlock(part, (lower, upper)), weights)
        # In a large panel few cases move any one range, and the rest take a third of the work.
        quantiles = self._search(RangedBlock(part), weights)
        if moved.any():
            those = RangedBlock(part, (lower[:, moved], upper[:, moved]))
            quantiles[:, :, moved] = self._search(those, weights[:, moved])
        return quantiles

    def _search(self, ranged: RangedBlock, weights: np.ndarray) -> np.ndarray:
        same_on_every_item = self.rule.weights != "item" and ranged.block.complete
        weights = weights[None] if same_on_every_item else ranged.say(self.rule) * weights
        return ranged.block.table.search(
            weights, (ranged.lower, ranged.upper) if ranged.moved else None
        )


def mix(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Items × experts × (cases or 1) times experts × candidates × cases, summed over experts."""
    experts, candidates, cases = weights.shape
    if table.shape[2] == 1:
        mixed = table[:, :, 0] @ weights.reshape(experts, candidates * cases)
        return mixed.reshape(len(table), candidates, cases)
    if candidates == 1:
        return np.einsum("iec,ec->ic", table, weights[:, 0])[:, None]
    by_case = table.transpose(2, 0, 1).copy() @ weights.transpose(2, 0, 1).copy()
    return by_case.transpose(1, 2, 0).copy()
