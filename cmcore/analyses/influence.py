"""How far the targets move, in their own units, when the decision maker is made otherwise."""

from collections.abc import Iterable

import numpy as np

from cmcore.display.naming import estimate, question_of
from cmcore.display.text import numbers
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
        texts = numbers([*before, *after], 3, item.shown_as_percent)
        own, moved = texts[: len(before)], texts[len(before) :]
        return estimate(own, item), estimate(moved, item) if moved else ""

    def question(self, target: int) -> str:
        """The findings give a share as it is scaled, so its numbers here differ from theirs."""
        item = self.targets[target]
        return f"“{question_of(item)}”" + ", before the shares are scaled," * bool(item.shares)


def outline(pool: PooledBlock) -> np.ndarray:
    """The lowest, the 50% and the highest quantile × items × cases."""
    levels, quantiles = pool.block.levels, pool.quantiles
    median = quantiles[levels.index(0.5)] if 0.5 in levels else quantiles[0] * np.nan
    return np.array([quantiles[0], median, quantiles[-1]])


def _outlines(pools: Iterable[PooledBlock]) -> np.ndarray:
    return np.concatenate(list(map(outline, pools)), axis=1)
