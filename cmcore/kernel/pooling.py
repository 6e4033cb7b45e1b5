"""The experts' distributions on a block of items, and their weighted mixtures."""

from typing import NamedTuple

import numpy as np

from cmcore.kernel import lazy
from cmcore.kernel.panel import ItemBlock
from cmcore.kernel.piecewise import cdf, count_true, information, mean_where
from cmcore.kernel.screening import Screen
from cmcore.kernel.search import KNOTS_IN_ONE_STEP
from cmcore.study.answers import quietly
from cmcore.study.settings import Rule

# Below this many pools, a second search for those with their own range costs more than it saves.
_FEW_POOLS = 50
# In items × experts × pools.
_WORTH_SCREENING = 50_000


class RangedBlock:
    """An `ItemBlock` with intrinsic ranges, which turn its quantiles into distributions.

    The block's own ranges span all experts. A case that leaves some out has other `ends`, each
    items × cases. Without those, the axis of cases has length 1 in every array here.
    """

    def __init__(self, block: ItemBlock, ends: tuple[np.ndarray, np.ndarray] | None = None) -> None:
        self.block, self.has_own_ranges = block, ends is not None
        self.lower, self.upper = ends or block.range

    def cases(self, which: np.ndarray) -> "RangedBlock":
        """On the ranges of these cases, which may repeat."""
        if not self.has_own_ranges:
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

    @property
    def can_be_screened(self) -> bool:
        levels, _, experts = self.block.quantiles.shape
        return not self.has_own_ranges and levels * experts < KNOTS_IN_ONE_STEP

    def item_weight_factor(self, rule: Rule) -> np.ndarray:
        """Items × experts × cases: what multiplies an expert's weight on each item.

        That is their information under item weights, otherwise 1; and 0 without an answer.
        """
        return self.information if rule.weights == "item" else self.block.answered[:, :, None] * 1.0

    def uneven_factor(self, rule: Rule) -> np.ndarray | None:
        """The same, or None if it is 1 throughout."""
        is_even = rule.weights != "item" and self.block.complete
        return None if is_even else self.item_weight_factor(rule)

    @property
    def _distributions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, tuple[float, ...]]:
        block = self.block
        return block.quantiles[..., None], self.lower[:, None], self.upper[:, None], block.levels

    def _where_answered(self, values: np.ndarray) -> np.ndarray:
        if self.has_own_ranges:
            # An expert who is left out may lie outside the range, and has no weight anyway.
            values[~np.isfinite(values)] = 0
        if not self.block.complete:
            values *= self.block.answered[:, :, None]
        return values


class Solution(NamedTuple):
    """A `Pool`'s costly arrays, where they are known beforehand."""

    quantiles: np.ndarray
    information: np.ndarray
    calibration: np.ndarray  # on the seeds that it was fitted to
    of_targets: "Solution | None" = None  # where they were searched along with the seeds


class Pool:
    """Decision makers on one `RangedBlock`: one for each column of `weights`, experts × pools.

    A column may be a case of a `Batch`, or a candidate for alpha. The pool neither chooses the
    weights nor scores the result. NaN marks an item that no weighted expert answered.
    """

    def __init__(
        self, ranged: RangedBlock, rule: Rule, weights: np.ndarray, known: Solution | None = None
    ) -> None:
        self.ranged, self.block, self.rule, self.weights = ranged, ranged.block, rule, weights
        self.known = known

    def on_targets(self, ranged: RangedBlock) -> "Pool":
        """These decision makers of the seeds, on a block of targets."""
        return Pool(ranged, self.rule, self.weights, self.known and self.known.of_targets)

    @lazy
    def distinct(self) -> tuple["Pool", np.ndarray | slice]:
        """A pool with fewer columns that are alike, and the column there of each one here.

        Often one expert has all the weight, and then it does not matter how much that is.
        """
        experts, pools = self.weights.shape
        if self.ranged.has_own_ranges or self.known is not None or pools < _FEW_POOLS:
            return self, slice(None)
        is_alone = count_true(self.weights > 0) == 1
        kinds = np.where(is_alone, self.weights.argmax(axis=0), experts + np.arange(pools))
        _, firsts, alike = np.unique(kinds, return_index=True, return_inverse=True)
        return Pool(self.ranged, self.rule, self.weights.take(firsts, axis=1)), alike

    def information_between(self, used: np.ndarray) -> np.ndarray:
        """Below and above each pool's mean over the items that it `used`: 2 × pools.

        Both are the mean itself, unless screening is quicker.
        """
        if used.size * len(self.weights) > _WORTH_SCREENING and self.ranged.can_be_screened:
            return self._screen.information(self.weights, self._answered(used))
        return np.array([mean_where(self.information, used)] * 2)

    def information_without(self, dropped: np.ndarray, used: np.ndarray) -> np.ndarray:
        """The same for each pool less some tiny weights, experts × variants × pools."""
        return self._screen.information_without(self.weights, dropped, self._answered(used))

    @property
    def _screen(self) -> Screen:
        return self.block.screen(self.ranged.item_weight_factor(self.rule)[:, :, 0])

    def _answered(self, used: np.ndarray) -> np.ndarray:
        return used if self.block.complete else used & (self.block.answered @ self.weights > 0)

    @lazy
    @quietly
    def shares(self) -> np.ndarray:
        """Items × experts × pools: the weights, renormalised over those who answered."""
        weights = self.ranged.item_weight_factor(self.rule) * self.weights
        return weights / weights.sum(axis=1, keepdims=True)

    @lazy
    def pooled_on(self) -> RangedBlock:
        """The ranges that the mixture is formed on: `range_from` may narrow them."""
        if self.rule.range_from == "all":
            return self.ranged
        with_realization = self.rule.range_from == "weighted+realization"
        full_range = self.ranged.lower, self.ranged.upper
        return RangedBlock(
            self.block, self.block.range_of(self.shares > 0, full_range, with_realization)
        )

    @lazy
    def quantiles(self) -> np.ndarray:
        """Levels × items × pools."""
        if self.known is not None:
            return self.known.quantiles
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
        """Items × pools, on the panel's ranges whatever the decision maker was pooled on."""
        if self.known is not None:
            return self.known.information
        ranged = self.ranged
        return information(self.quantiles, ranged.lower, ranged.upper, self.block.levels)

    @lazy
    def at_realization(self) -> np.ndarray:
        """Items × pools: the exact CDF at the realization."""
        block, ranged = self.block, self.ranged
        if self.rule.pool == "quantiles":
            ends = ranged.lower, ranged.upper
            return cdf(block.realization, self.quantiles, *ends, block.levels)
        weights = self.weights[:, None]
        if (factor := ranged.uneven_factor(self.rule)) is None:
            return mix(self.pooled_on.at_realization, weights)[:, 0] / np.add.reduce(self.weights)
        return (mix(factor * self.pooled_on.at_realization, weights) / mix(factor, weights))[:, 0]

    def _mixture_quantiles(self, items: np.ndarray | slice, part: ItemBlock) -> np.ndarray:
        """The quantiles on `part`, which holds these `items` of the block."""
        ranged, weights = self.pooled_on, self.weights
        if not ranged.has_own_ranges:
            return self._search(ranged if part is self.block else RangedBlock(part), weights)
        lower, upper = ranged.lower[items], ranged.upper[items]
        if ranged is not self.ranged:
            # `range_from` narrowed the ranges, but item weights rest on the full ones.
            factor = self.ranged.item_weight_factor(self.rule)[items]
            return part.table.search(weights, factor, (lower, upper))
        moved = ((lower != part.range[0]) | (upper != part.range[1])).any(axis=0)
        if len(moved) < _FEW_POOLS or moved.mean() > 0.5:
            return self._search(RangedBlock(part, (lower, upper)), weights)
        # In a large panel, few cases change any one range. The others need no separate tails,
        # which makes their search a third of the work.
        quantiles = self._search(RangedBlock(part), weights)
        if moved.any():
            those = RangedBlock(part, (lower[:, moved], upper[:, moved]))
            quantiles[:, :, moved] = self._search(those, weights[:, moved])
        return quantiles

    def _search(self, ranged: RangedBlock, weights: np.ndarray) -> np.ndarray:
        ends = (ranged.lower, ranged.upper) if ranged.has_own_ranges else None
        return ranged.block.table.search(weights, ranged.uneven_factor(self.rule), ends)


def mix(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted sums over the experts: `np.einsum("iec,ekc->ikc", table, weights)`, but faster.

    `table` is items × experts × (cases or 1), and `weights` is experts × candidates × cases.
    """
    experts, candidates, cases = weights.shape
    if table.shape[2] == 1:
        mixed = table[:, :, 0] @ weights.reshape(experts, candidates * cases)
        return mixed.reshape(len(table), candidates, cases)
    if candidates == 1:
        return np.einsum("iec,ec->ic", table, weights[:, 0])[:, None]
    by_case = table.transpose(2, 0, 1).copy() @ weights.transpose(2, 0, 1).copy()
    return by_case.transpose(1, 2, 0).copy()
