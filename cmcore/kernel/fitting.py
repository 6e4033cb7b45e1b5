"""Named distributions fitted to a decision maker's CDF. Import it only to fit: it loads SciPy.

Each family has `near`, which guesses a member from points of a CDF. It returns a function from
`FREE` numbers to a valid member, in which zeros give the guess and 1 is a large step. So the
search has no constraints, and is the same for values of 1e-12 and of 1e12.
"""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import optimize, special

from cmcore.kernel.piecewise import Curve
from cmcore.study.answers import quietly

# Evenly spaced in probability: those that a fit is made on, and those that measure its gap.
_FITTED_POINTS, _MEASURED_POINTS = 91, 1001
# A pool of two camps has several local optima, so guesses start from these parts of the points.
_STARTS = (slice(None), slice(30, 61), slice(0, 46), slice(45, None))
# With a root mean square gap under this, no other start can do much better.
_CLOSE = 0.02
_SEARCH = {"epsfcn": 1e-10, "factor": 0.5, "ftol": 1e-6, "xtol": 1e-7, "maxfev": 200}
# A rounded number moves no probability by more than this.
ROUNDING = 1e-6
# A spreadsheet keeps no more.
MOST_DIGITS = 15

Members = Callable[..., "Distribution"]


class Bounds(NamedTuple):
    lower: float
    upper: float

    def unbounded(self, x: np.ndarray) -> np.ndarray:
        """Stretched over the whole line, by the logarithm of the distance to each finite bound."""
        if math.isinf(self.lower) and math.isinf(self.upper):
            return x
        above = np.log(np.maximum(x - self.lower, 0)) if math.isfinite(self.lower) else 0
        below = np.log(np.maximum(self.upper - x, 0)) if math.isfinite(self.upper) else 0
        return np.subtract(above, below)

    def bounded(self, z: np.ndarray) -> np.ndarray:
        if math.isinf(self.upper):
            return z if math.isinf(self.lower) else self.lower + np.exp(z)
        if math.isinf(self.lower):
            return self.upper - np.exp(-z)
        return self.lower + (self.upper - self.lower) * special.expit(z)


@dataclass(frozen=True)
class Distribution:
    """Its fields are its parameters. The first `FREE` are fitted, and the others are bounds."""

    NAME: ClassVar[str]
    FREE: ClassVar[int]

    @classmethod
    def near(cls, x: np.ndarray, p: np.ndarray, bounds: Bounds) -> Members:
        raise NotImplementedError

    def cdf(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def ppf(self, p: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    @property
    def has_mean(self) -> bool:
        return True


@dataclass(frozen=True)
class Normal(Distribution):
    mean: float
    sd: float
    NAME, FREE = "normal", 2

    @classmethod
    def near(cls, x: np.ndarray, p: np.ndarray, bounds: Bounds) -> Members:
        mean, sd = _normal_through(x, p)
        return lambda a, b: cls(mean + a * sd, sd * np.exp(b))

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return special.ndtr((x - self.mean) / self.sd)

    def ppf(self, p: np.ndarray) -> np.ndarray:
        return self.mean + self.sd * special.ndtri(p)


@dataclass(frozen=True)
class Lognormal(Distribution):
    """`meanlog` and `sdlog` are those of ln(x − lower)."""

    meanlog: float
    sdlog: float
    lower: float
    NAME, FREE = "lognormal", 2

    @classmethod
    def near(cls, x: np.ndarray, p: np.ndarray, bounds: Bounds) -> Members:
        mean, sd = _normal_through(bounds.unbounded(x), p)
        return lambda a, b: cls(mean + a * sd, sd * np.exp(b), bounds.lower)

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return Normal(self.meanlog, self.sdlog).cdf(np.log(np.maximum(x - self.lower, 0)))

    def ppf(self, p: np.ndarray) -> np.ndarray:
        return self.lower + np.exp(Normal(self.meanlog, self.sdlog).ppf(p))


@dataclass(frozen=True)
class Gamma(Distribution):
    shape: float
    scale: float
    lower: float
    NAME, FREE = "gamma", 2

    @classmethod
    def near(cls, x: np.ndarray, p: np.ndarray, bounds: Bounds) -> Members:
        mean, sd = _normal_through(bounds.unbounded(x), p)

        def member(a: float, b: float) -> Distribution:
            shape = _gamma_shape(sd * np.exp(b))
            return cls(shape, np.exp(mean + a * sd - special.digamma(shape)), bounds.lower)

        return member

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return special.gammainc(self.shape, np.maximum(x - self.lower, 0) / self.scale)

    def ppf(self, p: np.ndarray) -> np.ndarray:
        return self.lower + self.scale * special.gammaincinv(self.shape, p)


@dataclass(frozen=True)
class Beta(Distribution):
    alpha: float
    beta: float
    lower: float
    upper: float
    NAME, FREE = "beta", 2

    @classmethod
    def near(cls, x: np.ndarray, p: np.ndarray, bounds: Bounds) -> Members:
        mean, sd = _normal_through(bounds.unbounded(x), p)

        def member(a: float, b: float) -> Distribution:
            # The odds of a beta are the ratio of two gammas.
            odds, shape = np.exp(mean + a * sd), _gamma_shape(sd * np.exp(b))
            return cls(shape * (1 + odds), shape * (1 + 1 / odds), *bounds)

        return member

    def cdf(self, x: np.ndarray) -> np.ndarray:
        share = np.clip((x - self.lower) / (self.upper - self.lower), 0, 1)
        return special.betainc(self.alpha, self.beta, share)

    def ppf(self, p: np.ndarray) -> np.ndarray:
        return self.lower + (self.upper - self.lower) * special.betaincinv(self.alpha, self.beta, p)


@dataclass(frozen=True)
class Triangular(Distribution):
    minimum: float
    mode: float
    maximum: float
    NAME, FREE = "triangular", 3

    @classmethod
    def near(cls, x: np.ndarray, p: np.ndarray, bounds: Bounds) -> Members:
        mean, sd = _normal_through(x, p)
        centre = np.clip(mean, x[0], x[-1])
        lean = np.sign(_skew(x, p))

        def member(a: float, b: float, c: float) -> Distribution:
            # Each end nears its bound smoothly: clipped, the search could not bring it back.
            low = centre - _at_most(2.5 * sd * np.exp(a), centre - bounds.lower)
            high = centre + _at_most(2.5 * sd * np.exp(b), bounds.upper - centre)
            low, high = max(low, bounds.lower), min(high, bounds.upper)
            return cls(low, min(high, low + (high - low) * (1 + np.sin(c - lean / 2)) / 2), high)

        return member

    def cdf(self, x: np.ndarray) -> np.ndarray:
        low, mode, high = self.minimum, self.mode, self.maximum
        rising = np.maximum(x - low, 0) ** 2 / ((high - low) * (mode - low) or 1)
        falling = np.maximum(high - x, 0) ** 2 / ((high - low) * (high - mode) or 1)
        return np.where(x < mode, rising, 1 - falling)

    def ppf(self, p: np.ndarray) -> np.ndarray:
        low, mode, high = self.minimum, self.mode, self.maximum
        return np.where(
            p * (high - low) < mode - low,
            low + np.sqrt(p * (high - low) * (mode - low)),
            high - np.sqrt((1 - p) * (high - low) * (high - mode)),
        )


@dataclass(frozen=True)
class SkewNormal(Distribution):
    location: float
    scale: float
    shape: float
    NAME, FREE = "skew-normal", 3

    @classmethod
    def near(cls, x: np.ndarray, p: np.ndarray, bounds: Bounds) -> Members:
        mean, sd = _normal_through(x, p)
        lean = np.sign(_skew(x, p))

        def member(a: float, b: float, c: float) -> Distribution:
            # By mean, sd and skewness, which stays under 0.9953. Near 0, the shape changes nothing.
            offset = np.cbrt(0.995 * np.sin(c + lean / 2) / (2 - math.pi / 2))
            delta = offset * np.sqrt(math.pi / 2 / (1 + offset**2))
            spread = sd * np.exp(b)
            return cls(
                mean + a * sd - offset * spread,
                spread * np.sqrt(1 + offset**2),
                delta / np.sqrt(1 - delta**2),
            )

        return member

    def cdf(self, x: np.ndarray) -> np.ndarray:
        z = (x - self.location) / self.scale
        return special.ndtr(z) - 2 * special.owens_t(z, self.shape)

    def ppf(self, p: np.ndarray) -> np.ndarray:
        standard = SkewNormal(0, 1, self.shape)
        z = [optimize.brentq(lambda z, p: standard.cdf(z) - p, -40, 40, (each,)) for each in p]
        return self.location + self.scale * np.array(z)


def _metalog_terms(p: np.ndarray) -> np.ndarray:
    logit = special.logit(p)
    return np.array([np.ones_like(p), logit, (p - 0.5) * logit, p - 0.5])


# A metalog has no formula for its CDF, so that is read off its quantiles at these probabilities.
_GRID = special.expit(np.sinh(np.linspace(-3.7, 3.7, 2001)))
_GRID_TERMS = _metalog_terms(_GRID)
# The slopes of the last two terms against the second.
_GRID_SLOPES = np.diff(_GRID_TERMS[2:]) / np.diff(_GRID_TERMS[1])


@dataclass(frozen=True)
class Metalog(Distribution):
    """Keelin's, of four terms. With L = ln(p / (1 − p)), its quantile is

    a1 + a2 L + a3 (p − ½) L + a4 (p − ½), on the scale of `Bounds.unbounded`.
    """

    a1: float
    a2: float
    a3: float
    a4: float
    lower: float
    upper: float
    NAME, FREE = "metalog", 4

    @classmethod
    def near(cls, x: np.ndarray, p: np.ndarray, bounds: Bounds) -> Members:
        mean, sd = _normal_through(bounds.unbounded(x), p)

        def member(a: float, b: float, c: float, d: float) -> Distribution:
            a3, a4 = c * sd, (d + 1) * sd
            # Only above this does the quantile rise everywhere.
            least = np.max(np.array([-a3, -a4]) @ _GRID_SLOPES)
            a2 = 1.001 * max(least, 0) + sd * (0.001 + (0.6 + b / 2) ** 2)
            return cls(mean + a * sd, a2, a3, a4, *bounds)

        return member

    @property
    def has_mean(self) -> bool:
        """Beyond a single bound its tail is a power, which may be too heavy for one."""
        if math.isinf(self.lower) == math.isinf(self.upper):
            return True
        return self.a2 + (self.a3 if math.isinf(self.upper) else -self.a3) / 2 < 1

    def cdf(self, x: np.ndarray) -> np.ndarray:
        quantiles = np.array([self.a2, self.a3, self.a4]) @ _GRID_TERMS[1:]
        return np.interp(Bounds(self.lower, self.upper).unbounded(x) - self.a1, quantiles, _GRID)

    def ppf(self, p: np.ndarray) -> np.ndarray:
        z = np.array([self.a1, self.a2, self.a3, self.a4]) @ _metalog_terms(p)
        return Bounds(self.lower, self.upper).bounded(z)


class Fit(NamedTuple):
    """`gap` is the largest difference between the two CDFs, between the outer levels."""

    distribution: Distribution
    gap: float


@quietly
def fit_families(curve: Curve, outer: tuple[float, float], bounds: Bounds) -> list[Fit]:
    """Best first. Each has the least mean squared gap over the probabilities within `outer`."""
    p = np.linspace(*outer, _FITTED_POINTS)
    x = curve.ppf(p)
    if not x[0] < x[-1]:
        return []
    # The largest gap is nearly always at a knot.
    knots = curve.p[(curve.p >= outer[0]) & (curve.p <= outer[1])]
    heights = np.union1d(np.linspace(*outer, _MEASURED_POINTS), knots)
    measured, fits = curve.ppf(heights), []
    for family, within in _allowed(bounds, x[0]):
        if found := _least_squares(family, x, p, within):
            found = _shortened(found, x)
            fits.append(Fit(found, float(np.abs(found.cdf(measured) - heights).max())))
    return sorted((fit for fit in fits if math.isfinite(fit.gap)), key=lambda fit: fit.gap)


def _allowed(bounds: Bounds, least: float) -> list[tuple[type[Distribution], Bounds]]:
    """The families that can give no value outside the bounds, each with its own."""
    families: list[type[Distribution]] = [Triangular, Metalog]
    if math.isfinite(bounds.lower):
        families += [Beta] if math.isfinite(bounds.upper) else [Lognormal, Gamma]
    if bounds != (-math.inf, math.inf):
        return [(family, bounds) for family in families]
    from_zero = [(family, Bounds(0.0, math.inf)) for family in (Lognormal, Gamma) if least > 0]
    return [(family, bounds) for family in (Normal, SkewNormal, *families)] + from_zero


def _least_squares(
    family: type[Distribution], x: np.ndarray, p: np.ndarray, bounds: Bounds
) -> Distribution | None:
    def gaps(steps: np.ndarray, member: Members) -> np.ndarray:
        found = member(*(steps - 1)).cdf(x) - p
        return found if np.isfinite(found.sum()) else np.ones_like(p)

    best, least = None, float(len(p))
    for part in _STARTS:
        member = family.near(x[part], p[part], bounds)
        # MINPACK sizes its steps by the numbers that it is given, so they start at 1.
        steps, _, report, *_ = optimize.leastsq(
            gaps, np.ones(family.FREE), (member,), full_output=True, **_SEARCH
        )
        found, cost = member(*(steps - 1)), float(report["fvec"] @ report["fvec"])
        if cost < least and np.isfinite(astuple(found)[: family.FREE]).all():
            best, least = found, cost
        if least < len(p) * _CLOSE**2:
            break
    return best


def _shortened(found: Distribution, x: np.ndarray) -> Distribution:
    """With no more digits than it needs. What is reported and pasted is then what was measured."""
    family, values, heights = type(found), astuple(found), found.cdf(x)
    for digits in range(6, MOST_DIGITS + 1):
        fitted = [rounded(value, digits) for value in values[: family.FREE]]
        short = family(*fitted, *map(float, values[family.FREE :]))
        if np.abs(short.cdf(x) - heights).max() < ROUNDING:
            break
    return short


def rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _normal_through(x: np.ndarray, p: np.ndarray) -> tuple[float, float]:
    """The mean and standard deviation of the normal that has the first and the last point."""
    low, high = special.ndtri(p[[0, -1]])
    sd = (x[-1] - x[0]) / (high - low)
    return x[0] - low * sd, sd


def _skew(x: np.ndarray, p: np.ndarray) -> float:
    """Above 0 if the points lean as those of a distribution with a long upper tail."""
    middle = len(x) // 2
    return Normal(*_normal_through(x, p)).ppf(p[middle]) - x[middle]


def _gamma_shape(sdlog: float) -> float:
    """Of the gamma whose logarithm has about this standard deviation."""
    return (1 + np.sqrt(1 + 4 * sdlog**2)) / (2 * sdlog**2)


def _at_most(distance: float, room: float) -> float:
    """`distance` where there is much room, and nearly all the room where there is little."""
    return distance if math.isinf(room) else room * np.tanh(distance / room)
