"""A decision maker: its scores, weights and exact distributions."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cmcore.analyses.declaration import panel_and_weighting
from cmcore.analyses.experts import median_errors
from cmcore.display.tables import data_frame
from cmcore.kernel.batch import passes
from cmcore.kernel.draws import Marginal
from cmcore.kernel.piecewise import Curve, mean_where
from cmcore.kernel.pooled import PooledBlock, PooledItems
from cmcore.kernel.pooling import Pool
from cmcore.problems import refusal
from cmcore.study.answers import quietly
from cmcore.study.settings import (
    Accuracy,
    Alpha,
    Pooling,
    RangeFrom,
    UserWeights,
    Weights,
    require_count,
)
from cmcore.study.study import Study

if TYPE_CHECKING:
    import pandas as pd


class DecisionMaker:
    """Scores are floats, NaN where there is none. Arrays cover included items and experts."""

    def __init__(self, pooled: PooledItems) -> None:
        self.pooled, self.study, self.rule = pooled, pooled.panel.study, pooled.rule
        self.alpha, self.calibration = pooled.alpha, pooled.calibration
        self.information_all = pooled.information_all
        self.information_seed = pooled.information_seed
        self.combined = self.calibration * self.information_seed
        self._curves: dict[str, Curve | None] = {}

    def __repr__(self) -> str:
        return (
            f"<Decision maker, {self.rule.weights} weights: calibration {self.calibration:.4g}, "
            f"information on seeds {self.information_seed:.4g}>"
        )

    @property
    def quantiles(self) -> "pd.DataFrame":
        """Items × levels; NaN where a level was not asked, or no weighted expert answered."""
        return self._by_item(self.study.levels, self.quantile_array)

    @property
    def weights(self) -> "pd.DataFrame":
        """Items × experts; each row sums to 1."""
        return self._by_item(self.study.expert_ids, self.weight_array)

    @property
    def ranges(self) -> "pd.DataFrame":
        """The `lower` and `upper` end of the range that each item was pooled on."""
        return self._by_item(("lower", "upper"), self.range_array)

    @property
    def erf(self) -> "pd.Series":
        """For erf weights: by expert, the expected relative frequency before it is normalised."""
        return data_frame({"erf": self.erf_array}, self.study.expert_ids, "expert")["erf"]

    @property
    def mean(self) -> "pd.Series":
        """By item, exact; NaN where there is no answer."""
        return self._moment("mean")

    @property
    def sd(self) -> "pd.Series":
        """The standard deviation, as `mean`. It owes much to the tails, and so to the overshoot."""
        return self._moment("sd")

    def cdf(self, item: str, x: ArrayLike) -> Any:
        """The probability that the item is at most `x`, a number or an array."""
        return self._answer(item).cdf(x)[()]

    def ppf(self, item: str, p: ArrayLike) -> Any:
        """The item's quantile at the probability `p`, a number or an array."""
        p = np.asarray(p, dtype=float)
        if (outside := ~((p >= 0) & (p <= 1))).any():
            raise refusal(
                "bad_probability",
                f"The probability is {p[outside][0]:g}.",
                "Use a number from 0 to 1.",
            )
        return self._answer(item).ppf(p)[()]

    def sample(self, size: int, seed: int | None = None) -> "pd.DataFrame":
        """Draws × items, independent between items.

        Draws beyond the outer levels come from the overshoot, not from the experts.
        """
        require_count("size", size)
        draws = np.random.default_rng(seed).random((len(self.study.items), size))
        curves = {item: self.curve(item) for item in self.study.item_ids}
        return data_frame(
            {
                item: curve.ppf(p) if curve else p * np.nan
                for (item, curve), p in zip(curves.items(), draws, strict=True)
            }
        )

    def fit(self, item: str) -> "pd.DataFrame":
        """By family, best first: its largest `gap`, its `parameters`, and text for other programs.

        The families are those that the item's bounds allow. A gap above 0.05 is a poor fit.
        """
        from cmcore.analyses.fits import item_fits

        return item_fits(self, str(item), self._answer(item)).to_frame()

    def curve(self, item: str) -> Curve | None:
        """The whole distribution on an item, or None if the decision maker has no answer there."""
        item = str(item)
        if item not in self._curves:
            if item not in self._homes:
                raise refusal(
                    "unknown_item",
                    f"The study has no included item {item!r}.",
                    "Check the item's id.",
                )
            home = self._homes[item]
            self._curves[item] = home and self.pooled.curve(*home)
        return self._curves[item]

    @cached_property
    def quantile_array(self) -> np.ndarray:
        values = np.full(self.study.values.shape[1:], np.nan)
        for part in self.pooled.blocks:
            values[part.block.items[:, None], part.block.columns] = part.quantiles[:, :, 0].T
        return self._in_units(values)

    @cached_property
    def range_array(self) -> np.ndarray:
        ends = np.full((len(self.study.items), 2), np.nan)
        for part in self.pooled.blocks:
            both = np.hstack([part.pooled_on.lower, part.pooled_on.upper])
            ends[part.block.items] = np.where(np.isnan(part.information), np.nan, both)
        return self._in_units(ends)

    @cached_property
    def weight_array(self) -> np.ndarray:
        shares = np.full((len(self.study.items), len(self.study.experts)), np.nan)
        for part in self.pooled.blocks:
            shares[part.block.items] = part.shares[:, :, 0]
        return shares

    @cached_property
    @quietly
    def expert_weights(self) -> np.ndarray:
        """Each expert's weight before missing answers; for item weights, the mean over items."""
        if self.rule.weights in ("item", "bayes"):
            return mean_where(self.weight_array)
        weights = self.pooled.weights[:, 0]
        return weights / weights.sum()

    @cached_property
    @quietly
    def erf_array(self) -> np.ndarray:
        if self.rule.weights != "erf":
            found = f"erf does not apply to a decision maker with {self.rule.weights} weights."
            raise refusal("option_not_applicable", found, "Use erf weights.")
        return self.pooled.batch.erf[:, 0]

    @cached_property
    @quietly
    def weights_with_dm(self) -> np.ndarray:
        """Shares of the combined scores of the experts who pass alpha and, last, this one."""
        batch = self.pooled.batch
        counted = self.pooled.weighting.members
        if not np.isnan(self.alpha):
            counted = counted & passes(batch.calibration[:, 0], self.alpha)
        scores = np.fmax(counted * (batch.calibration * batch.information)[:, 0], 0)
        return np.append(scores, self.combined) / (scores.sum() + self.combined)

    @property
    def weight_with_dm(self) -> float:
        return float(self.weights_with_dm[-1])

    @cached_property
    @quietly
    def median_error(self) -> float:
        """The mean distance of its medians from the realizations, as a share of the range."""
        seeds = self.pooled.panel.seeds
        curves = [self.curve(self.study.items[position].id) for position in seeds.items]
        medians = np.array([curve.ppf(0.5) if curve else np.nan for curve in curves])
        working = np.where(self.pooled.panel.answers.is_log[seeds.items], np.log(medians), medians)
        return float(mean_where(median_errors(seeds, working[:, None]))[0])

    @cached_property
    @quietly
    def scores_by_alpha(self) -> dict[str, np.ndarray]:
        """For global and item weights: the scores at each alpha that admits other experts."""
        if self.rule.weights not in ("global", "item"):
            found = f"alpha does not apply to a decision maker with {self.rule.weights} weights."
            raise refusal("option_not_applicable", found, "Use global or item weights.")
        batch = self.pooled.batch
        alphas, candidates = batch.candidates(batch.merit(self.pooled.weighting))
        calibration, information = batch.score(
            Pool(batch.ranged, self.rule, candidates[:, ::-1, 0])
        )
        return {
            "alpha": alphas[::-1, 0],
            "calibration": calibration,
            "information_seed": information,
            "combined": calibration * information,
        }

    @cached_property
    def _homes(self) -> dict[str, tuple[PooledBlock, int] | None]:
        ids = self.study.item_ids
        homes: dict[str, tuple[PooledBlock, int] | None] = dict.fromkeys(ids)
        for part in self.pooled.blocks:
            homes.update({ids[item]: (part, n) for n, item in enumerate(part.block.items)})
        return homes

    def marginal(self, item: str) -> Marginal | Curve | None:
        """For drawing the item expert by expert. Its curve, where this is no mixture of them."""
        curve, home = self.curve(item), self._homes[item]
        return Marginal(*home, self._best_first, curve) if home and curve and self.mixes else curve

    @property
    def mixes(self) -> bool:
        return self.rule.weights != "bayes" and self.rule.pool == "distributions"

    @cached_property
    @quietly
    def _best_first(self) -> np.ndarray:
        batch = self.pooled.batch
        combined = np.nan_to_num((batch.calibration * batch.information)[:, 0], nan=-1)
        return np.argsort(-combined, kind="stable")

    def _moment(self, name: str) -> "pd.Series":
        values = [getattr(self.curve(item), name, np.nan) for item in self.study.item_ids]
        return self._by_item((name,), np.array([values]).T)[name]

    def _answer(self, item: str) -> Curve:
        if curve := self.curve(item):
            return curve
        found = f"The decision maker has no answer on item {item!r}."
        raise refusal(
            "no_answer_on_item",
            found,
            "None of its experts answered it: use another decision maker.",
        )

    def _in_units(self, values: np.ndarray) -> np.ndarray:
        for item in np.flatnonzero(self.pooled.panel.answers.is_log).tolist():
            values[item] = self.pooled.in_units(item, values[item])
        return values

    def _by_item(self, columns: tuple[Any, ...], values: np.ndarray) -> "pd.DataFrame":
        return data_frame(dict(zip(columns, values.T, strict=True)), self.study.item_ids, "item")


def decision_maker(
    study: Study,
    weights: Weights = "global",
    alpha: Alpha = "optimal",
    *,
    user_weights: UserWeights | None = None,
    range_from: RangeFrom = "all",
    pool: Pooling = "distributions",
    group: str = "",
    overshoot: float | None = None,
    power: float | None = None,
    accuracy: Accuracy | None = None,
    spread_ties: float | None = None,
    min_answered: float | None = None,
) -> DecisionMaker:
    """Pool the experts: on each item, F = Σ w F_expert / Σ w over those who answered it.

    Source: Cooke's classical model, as in the supplement to ANDURIL (2018).

    - `weights`: w is calibration × information on seeds (global), or × information on that item
      (item); 1 (equal); as given (user); 1 for the best expert alone (best); or the expected
      relative frequency (erf). bayes is the Mendel-Sheridan combination, which has no weights.
    - `alpha`: under global and item weights, w is 0 for a calibration below this. The optimal one
      gives the decision maker its highest combined score.
    - `user_weights`: by expert id, or one for each expert. None takes the study's own.
    - `range_from`: whose answers span the range that is pooled on.
    - `pool`: quantiles averages the quantiles instead of mixing the distributions.
    - `group`: use only the experts of this group.

    The other options are those of `score_experts`.

    >>> dm = cmcore.decision_maker(study, weights="equal")
    >>> dm.weights.loc["T1"].tolist()
    [0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125]
    >>> round(float(dm.cdf("T1", dm.quantiles.loc["T1", 0.5])), 9)
    0.5
    """
    return DecisionMaker(PooledItems(*panel_and_weighting(study, locals())))
