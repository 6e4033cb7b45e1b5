"""One decision maker on the whole study, as arrays over all its items."""

from decimal import ROUND_FLOOR, Context

import numpy as np

from cmcore.kernel import accuracy
from cmcore.kernel.batch import Batch
from cmcore.kernel.bayes import BayesianPool
from cmcore.kernel.panel import ItemBlock, Panel
from cmcore.kernel.piecewise import Curve, mean_where, mixture
from cmcore.kernel.pooling import Pool, RangedBlock
from cmcore.kernel.weighting import Weighting, needs_seeds, rule_problem
from cmcore.problems import StudyError
from cmcore.study.answers import in_units, quietly

PooledBlock = Pool | BayesianPool


class SeedFit:
    """One decision maker on the seeds: the weights that it takes from them, and its scores there.

    `batch` is the whole panel as one case. The scores are NaN if nobody gets any weight.
    """

    seeds: PooledBlock

    @quietly
    def __init__(self, batch: Batch, weighting: Weighting) -> None:
        self.batch, self.weighting = batch, weighting
        if weighting.rule.weights == "bayes":
            self.weights, self.alpha = weighting.members[:, None] * 1.0, np.nan
            self.seeds = BayesianPool(batch.panel, batch.panel.seeds, weighting.members)
        else:
            self.seeds, alpha = batch.weigh(weighting)
            self.weights, self.alpha = self.seeds.weights, float(alpha[0])
        self.is_formed = bool(self.weights.any())
        if isinstance(self.seeds, Pool):
            self.calibration = float(batch.own_calibration(self.seeds)[0])
        else:
            self.calibration = float(batch.calibrate(*self._at_realizations)[0])
        self.information_seed = float(mean_where(self.seeds.information)[0])
        self.combined = self.calibration * self.information_seed

    def pool(self, targets: ItemBlock) -> PooledBlock:
        if isinstance(self.seeds, Pool):
            return self.seeds.on_targets(RangedBlock(targets))
        return BayesianPool(self.batch.panel, targets, self.weighting.members)

    @property
    def bin_counts(self) -> np.ndarray:
        return accuracy.bin_counts(*self._at_realizations, self.batch.panel.seeds.levels)[:, 0]

    @property
    @quietly
    def _at_realizations(self) -> tuple[np.ndarray, np.ndarray]:
        """The CDF there, and whether there is one."""
        return self.seeds.at_realization, ~np.isnan(self.seeds.information)


class PooledItems:
    """One decision maker on every item of a `Panel`, with its scores and its exact curves.

    A `Pool` is many decision makers on one block. This is one on all blocks: `blocks` has a pool
    of a single column for each, the seeds' first. Raises `StudyError` if nobody gets any weight.

    Each target is pooled by the fit of its own subpanel, which is in `by_subpanel`. The seeds,
    the scores, `weights` and `alpha` are those of `everyone`.
    """

    blocks: list[PooledBlock]

    @quietly
    def __init__(self, panel: Panel, weighting: Weighting) -> None:
        self.panel, self.weighting, self.rule = panel, weighting, weighting.rule
        self.batch = batch = Batch(panel)
        if needs_seeds(self.rule) and not len(panel.seeds.items):
            raise self._refusal(
                "too_few_seeds",
                "weights",
                f"{self.rule.weights} weights need seeds, and no answered item has a realization.",
                "Enter the realizations, or use equal or user weights.",
            )
        self.everyone = everyone = SeedFit(batch, weighting)
        self.weights, self.alpha = everyone.weights, everyone.alpha
        self.calibration, self.information_seed = everyone.calibration, everyone.information_seed
        self._require_weight()
        self.by_subpanel = {
            groups: SeedFit(batch, weighting.within(members)) if groups else everyone
            for groups, members in panel.subpanels.items()
        }
        self.blocks = [
            everyone.seeds,
            *(self.by_subpanel[block.subpanel].pool(block) for block in panel.targets),
        ]
        everything = np.concatenate([part.information for part in self.blocks])
        self.information_all = float(mean_where(everything)[0])

    @property
    def bin_counts(self) -> np.ndarray:
        return self.everyone.bin_counts

    @quietly
    def curve(self, part: PooledBlock, item: int) -> Curve | None:
        """The exact distribution on an item of a block."""
        block, quantiles = part.block, part.quantiles[:, item, 0]
        if np.isnan(quantiles).any():
            return None
        ends = part.pooled_on.lower[item, 0], part.pooled_on.upper[item, 0]
        if isinstance(part, BayesianPool):
            knots, p = part.posteriors[item]
        elif self.rule.pool == "quantiles":
            knots, p = np.array(ends), np.array([0.0, 1.0])
        else:
            shares = part.shares[item, :, 0]
            theirs = block.quantiles[:, item, shares > 0]
            knots, p = mixture(theirs, shares[shares > 0], *ends, block.levels)
        knots, p = _through(knots, p, quantiles, block.levels)
        position = block.items[item]
        is_log = bool(self.panel.answers.is_log[position])
        return Curve(self.in_units(position, knots), p, is_log)

    def in_units(self, position: int, values: np.ndarray) -> np.ndarray:
        """Back from logarithms. What an expert gave, or a bound, comes back as it was typed."""
        answers, item = self.panel.answers, self.panel.study.items[position]
        if not answers.is_log[position]:
            return values
        logs = np.append(
            answers.values[:, position], (answers.floor[position], answers.ceiling[position])
        )
        typed = np.append(self.panel.study.values[:, position], np.array(item.bounds, float))
        rising = logs.argsort()
        nearest = rising.take(logs.searchsorted(values, sorter=rising), mode="clip")
        return np.where(logs[nearest] == values, typed[nearest], in_units(values, True))

    def _require_weight(self) -> None:
        if self.weights.any():
            return
        if self.rule.weights == "erf":
            raise self._refusal(
                "no_scores",
                "weights",
                "none of its experts gave any probability to within 5% of a realization.",
                "Check their answers on the seeds, or use global or equal weights.",
            )
        highest = np.fmax.reduce(self.batch.calibration[self.weighting.members, 0])
        if isinstance(self.rule.alpha, str) or not highest > 0:
            measure = self.panel.settings.accuracy
            milder = "lower power" if measure == "chi2" else "use another measure"
            raise self._refusal(
                "no_scores",
                "weights",
                f"none of its experts has a score above 0 by {measure}.",
                f"Check their answers on the seeds, {milder}, or use equal weights.",
            )
        raise self._refusal(
            "alpha_too_high",
            "alpha",
            f"alpha is {self.rule.alpha:g}, above every calibration score; "
            f"the highest is {Context(6, ROUND_FLOOR).create_decimal(highest):g}.",
            "Lower alpha, or use optimal.",
        )

    def _refusal(self, code: str, option: str, found: str, remedy: str) -> StudyError:
        return StudyError([rule_problem(code, self.panel.study, self.rule, option, found, remedy)])


def _through(
    knots: np.ndarray, p: np.ndarray, quantiles: np.ndarray, levels: tuple[float, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The CDF with the quantiles as knots, reaching each level there and nowhere else.

    Where it is flat to the last digit, rounding would otherwise let `ppf` miss the quantile.
    """
    pinned = np.array([knots[0], *quantiles, knots[-1]])
    heights = np.array([0, *levels, 1.0])
    after = pinned.searchsorted(knots)
    free = pinned[after] != knots
    after = after[free]
    between = np.maximum(p[free], np.nextafter(heights, 1)[after - 1])
    np.minimum(between, np.nextafter(heights, 0)[after], out=between)
    knots = np.concatenate([pinned, knots[free]])
    order = np.argsort(knots, kind="stable")
    return knots[order], np.maximum.accumulate(np.concatenate([heights, between])[order])
