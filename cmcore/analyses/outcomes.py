"""What a decision maker says of a target or a quantity: exactly, or from random draws."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.kernel.piecewise import Curve, normal_grid
from cmcore.study.study import Item, Study

# The sampling error is that of these quantiles, as a share of their span.
JUDGED = np.array([0.05, 0.5, 0.95])
# The knots of a curve through draws: closer together in the tails.
_GRID = normal_grid(4, 321)
# Among at least so many draws, one that carries this share of the variance is extreme.
_MANY_DRAWS, _EXTREME_SHARE = 1_000, 0.1


@dataclass(frozen=True)
class Outcome:
    """`curve` is None, and the numbers are NaN, where the decision maker has no answer.

    `chances` are those of exceeding the item's thresholds. `outer` are the outer levels that the
    experts gave. `draws` is 0 if all is exact. `errors` are standard errors, by probability.
    """

    item: Item
    curve: Curve | None
    mean: float
    sd: float
    chances: Sequence[float]
    outer: tuple[float, float]
    draws: int = 0
    errors: dict[float, float] | None = None

    @property
    def id(self) -> str:
        return self.item.id

    def quantiles(self, p: Sequence[float] | np.ndarray) -> np.ndarray:
        return self.curve.ppf(p) if self.curve else np.full(len(p), np.nan)

    @cached_property
    def sampling_error(self) -> float:
        """The largest of 5%, 50% and 95%, as a share of their span."""
        if not self.errors:
            return math.nan
        largest = max(self.errors[p] for p in JUDGED.tolist())
        return largest and largest / (float(np.ptp(self.quantiles(JUDGED))) or largest)

    @property
    def is_unsettled(self) -> bool:
        """Whether its variance hangs on a few draws, as where a divisor can come near 0."""
        if not self.curve or self.draws < _MANY_DRAWS or not self.sd:
            return False
        furthest = max(self.mean - self.curve.x[0], self.curve.x[-1] - self.mean)
        return bool(furthest > self.sd * math.sqrt(_EXTREME_SHARE * self.draws))

    @cached_property
    def within_levels(self) -> tuple[float, float]:
        """Beyond these two values, the distribution comes from the overshoot."""
        low, high = self.quantiles(self.outer).tolist()
        return low, high

    @property
    def moments_from_tails(self) -> tuple[bool, bool]:
        """Whether the mean and the standard deviation would be much changed without the tails."""
        if not self.curve:
            return False, False
        low, high = self.within_levels
        if low == high:
            # As a loss above a high limit: all that varies lies in the tails.
            return self.sd > 0, self.sd > 0
        mean, sd = Curve(self.curve.x.clip(low, high), self.curve.p, self.curve.is_log).moments
        return abs(self.mean - mean) > 0.1 * (high - low), self.sd > 2 * sd


def shown_probabilities(study: Study) -> list[float]:
    """The levels, and the further `percentiles`."""
    further = (round(percent / 100, 14) for percent in study.settings.percentiles)
    return sorted({*study.levels, *further})


def decimals_for(outcomes: Iterable[Outcome], shown: Sequence[float] | np.ndarray) -> int:
    """Enough for three digits of the span, and for values of one sign not to look like 0."""
    steps = []
    for outcome in (outcome for outcome in outcomes if outcome.curve):
        low, high = outcome.within_levels
        steps.append((high - low or outcome.sd or abs(outcome.mean) or 100) / 100)
        values = outcome.quantiles([0.5, *shown]).tolist()
        if min(values) > 0 or max(values) < 0:
            least = min(map(abs, values))
            steps += [abs(values[0]) / 10, least / 10 if outcome.item.scale == "log" else least]
        elif low == high and outcome.mean:
            steps.append(abs(outcome.mean) / 10)
    return -math.floor(math.log10(max(min(steps, default=1), 1e-300)))


def no_outcome(item: Item) -> Outcome:
    return Outcome(item, None, math.nan, math.nan, [math.nan] * len(item.thresholds), (0, 1))


def exact_outcomes(dm: DecisionMaker) -> dict[str, Outcome]:
    """Of each target, as it was asked: a share is not yet scaled to add up."""
    outcomes, levels = {}, np.array(dm.study.levels)
    for item, asked in zip(dm.study.items, dm.pooled.panel.answers.asked, strict=True):
        if item.realization is not None:
            continue
        if curve := dm.curve(item.id):
            chances = (1 - curve.cdf(item.thresholds)).tolist() if item.thresholds else []
            own = levels[asked].tolist()
            outcomes[item.id] = Outcome(item, curve, *curve.moments, chances, (own[0], own[-1]))
        else:
            outcomes[item.id] = no_outcome(item)
    return outcomes


def sampled_outcome(
    item: Item, rising: np.ndarray, shown: Sequence[float], outer: tuple[float, float]
) -> Outcome:
    """From sorted draws. Its curve passes through each quantile that is `shown`."""
    count, wanted = len(rising), np.union1d(shown, JUDGED)

    def quantiles(p: np.ndarray) -> np.ndarray:
        return rising[np.ceil(p * count - 1e-6).astype(int).clip(1, count) - 1]

    knots = np.union1d(np.r_[0, _GRID.round(12), 1], wanted)
    # The share of draws below a true quantile is binomial, whatever the distribution.
    reach = 2 * np.sqrt(wanted * (1 - wanted) / count)
    errors = (quantiles(wanted + reach) - quantiles(wanted - reach)) / 4
    size = max(-rising[0], rising[-1]) or 1
    scaled = rising / size
    return Outcome(
        item,
        Curve(quantiles(knots), knots, is_log=False),
        float(size * scaled.mean()),
        float(size * scaled.std()),
        share_above(rising, item.thresholds).tolist(),
        outer,
        count,
        dict(zip(wanted.tolist(), errors.tolist(), strict=True)),
    )


def share_above(rising: np.ndarray, x: np.ndarray | Sequence[float]) -> np.ndarray:
    return (len(rising) - rising.searchsorted(x, side="right")) / len(rising)
