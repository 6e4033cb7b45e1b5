"""How far the targets move, in their own units, when the decision maker is made otherwise."""

from collections.abc import Iterable

import numpy as np

from cmcore.analyses.outcomes import Outcome, decimals_for
from cmcore.display.naming import estimate, question_of
from cmcore.display.text import numbers, rounded_row
from cmcore.kernel.pooled import PooledBlock, PooledItems
from cmcore.study.answers import quietly

# As a share of an item's range. A smaller move is rounding.
_NO_MOVE = 1e-9


class Moves:
    """The targets of a decision maker, `before`, beside those of other cases, `after`.

    Both hold the `outline` of all targets. `size` is the largest shift of its three
    quantiles as a share of the target's range, and infinite where the answer is lost.
    """

    @quietly
    def __init__(self, original: PooledItems, after: np.ndarray) -> None:
        self._original, blocks = original, original.panel.targets
        self._positions = np.concatenate([block.items for block in blocks])
        self.targets = [original.panel.study.items[n] for n in self._positions]
        self.before, self.after = _outlines(original.blocks[1:]), after
        self.answered = ~np.isnan(self.before[0, :, 0])
        span = np.concatenate([block.range[1] - block.range[0] for block in blocks])
        shift = np.fmax.reduce(np.abs(after - self.before)) / span
        self.size = np.where(shift > _NO_MOVE, shift, 0)
        self.size[np.isnan(after[0]) & self.answered[:, None]] = np.inf
        self.has_medians = not np.isnan(self.before[1, self.answered]).any()
        # By case: the medians that leave the original range.
        self.outside = ((after[1] < self.before[0]) | (after[1] > self.before[2])).sum(axis=0)

    @property
    def is_upset(self) -> bool:
        """Whether in some case a median leaves its range, or an answer is lost."""
        return bool(self.outside.any() or np.isinf(self.size).any())

    @staticmethod
    def between(original: PooledItems, other: PooledItems) -> "Moves | None":
        """None for a study without targets."""
        return Moves(original, _outlines(other.blocks[1:])) if original.panel.targets else None

    def largest(self, case: int) -> list[int]:
        """The target that moves most in a case, and the first that loses its answer, if any."""
        lost = np.isinf(sizes := self.size[:, case])
        return [int(own.argmax()) for own in (np.where(lost, 0, sizes), lost) if own.any()]

    def in_words(self, target: int, case: int) -> tuple[str, str]:
        """The answer before and after, with enough digits to tell them apart. Empty if none."""
        item, position = self.targets[target], self._positions[target]
        both = self.before[:, target, 0], self.after[:, target, case]
        before, after = (self._original.in_units(position, v[~np.isnan(v)]).tolist() for v in both)
        for digits in range(3, 14):
            own, moved = (numbers(v, digits, item.shown_as_percent) for v in (before, after))
            if own != moved:
                break
        return estimate(own, item), estimate(moved, item) if moved else ""

    def question(self, target: int) -> str:
        """The findings give a share as it is scaled, so its numbers here differ from theirs."""
        item = self.targets[target]
        return f"“{question_of(item)}”" + ", before the shares are scaled," * bool(item.shares)


class QuantityMove:
    """A quantity by two decision makers. It has no intrinsic range, so `size` is the largest
    shift of its three quantiles as a share of the span of all six.
    """

    def __init__(self, before: Outcome, after: Outcome) -> None:
        self.before, levels = before, [before.outer[0], 0.5, before.outer[1]]
        own, moved = before.quantiles(levels), after.quantiles(levels)
        self.size = np.abs(moved - own).max() / (np.ptp([own, moved]) or 1)
        self.is_outside = not own[0] <= moved[1] <= own[2]
        # Rounded as the findings are.
        item, decimals = before.item, decimals_for([before, after], levels)
        texts = (rounded_row(v.tolist(), decimals, item.shown_as_percent) for v in (own, moved))
        self.in_words = [estimate(each, item) for each in texts]


def outline(pool: PooledBlock) -> np.ndarray:
    """The lowest, the 50% and the highest quantile × items × cases."""
    levels, quantiles = pool.block.levels, pool.quantiles
    median = quantiles[levels.index(0.5)] if 0.5 in levels else quantiles[0] * np.nan
    return np.array([quantiles[0], median, quantiles[-1]])


def _outlines(pools: Iterable[PooledBlock]) -> np.ndarray:
    return np.concatenate(list(map(outline, pools)), axis=1)
