"""The Mendel-Sheridan Bayesian combination."""

import numpy as np

from cmcore.kernel.panel import ItemBlock, Panel
from cmcore.kernel.piecewise import bin_probabilities, information
from cmcore.kernel.pooling import RangedBlock
from cmcore.study.answers import widened


class BayesianPool:
    """The posterior on a block, with the arrays of a `Pool` of one column.

    It is not a mixture of the experts, so `shares` is all NaN.
    """

    def __init__(self, panel: Panel, block: ItemBlock, members: np.ndarray) -> None:
        self.block = block
        self.posteriors: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        edges = np.full((len(block.levels) + 2, len(block.items), 1), np.nan)
        # The seeds that each item's respondents all answered.
        respondents = block.answered & members
        self.seeds_shared = (respondents @ ~panel.seeds.answered.T == 0).sum(axis=1)
        self.at_realization = np.full((len(block.items), 1), np.nan)
        for item in range(len(block.items)):
            if found := posterior(panel, block, item, members):
                knots, p = self.posteriors[item] = found
                edges[:, item, 0] = [knots[0], *np.interp(block.levels, p, knots), knots[-1]]
                self.at_realization[item] = np.interp(block.realization[item], knots, p)
        self.quantiles, self.pooled_on = edges[1:-1], RangedBlock(block, (edges[0], edges[-1]))
        self.information = information(self.quantiles, *block.range, block.levels)
        self.shares = np.full((*block.answered.shape, 1), np.nan)


def posterior(
    panel: Panel, block: ItemBlock, item: int, members: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """The knots and the CDF on an item of the block, or None if it cannot be formed.

    A piece between knots lies in one bin of each expert: its cell. With `a` the product of those
    bins' probabilities, `S` the seeds that fell in that cell and `n` all seeds, its mass is
    proportional to (1 + S) / (1/a + n). A seed is left out of its own fit.
    """
    seeds = panel.seeds
    experts = block.answered[item] & members
    if not experts.any() or block.levels != seeds.levels:
        return None
    quantiles = block.quantiles[:, item, experts]
    lower, upper = widened(quantiles.min(), quantiles.max(), *block.widening[:, item, 0])
    if lower == upper:
        return None
    knots = np.unique([lower, *quantiles.ravel(), upper])
    cells = (knots[:-1, None, None] >= quantiles).sum(axis=1)
    shared = seeds.answered[:, experts].all(axis=1) & (seeds.items != block.items[item])
    seen = seeds.bins[:, shared][:, :, experts].argmax(axis=0)
    # From piece to piece no expert's bin falls, so the sum of the bins rises. A seed's sum thus
    # finds the only piece whose cell can be the seed's.
    piece = np.searchsorted(cells.sum(axis=1), seen.sum(axis=1)).clip(max=len(cells) - 1)
    hits = np.bincount(piece[(cells[piece] == seen).all(axis=1)], minlength=len(cells))
    log_prior = np.log(bin_probabilities(block.levels))[cells].sum(axis=1)
    log_mass = np.log1p(hits) - np.logaddexp(-log_prior, np.log(shared.sum()))
    rising = np.cumsum([0, *np.exp(log_mass - log_mass.max())])
    return knots, rising / rising[-1]
