"""A fitted distribution, or a curve's exact points, as text to paste into other programs.

The texts are made of numbers and fixed words only: never of an id, a question or a unit.
"""

import math
from bisect import insort
from collections.abc import Callable, Iterable
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from cmcore.kernel import fitting
from cmcore.kernel.fitting import MOST_DIGITS, ROUNDING, Distribution, rounded
from cmcore.kernel.piecewise import Curve
from cmcore.study.answers import quietly

# A formula in Excel holds 8,192 characters, and the user may want to add some.
LONGEST_TEXT = 8000
_SLIGHT_JUMP = 1e-4


class Texts(NamedTuple):
    """A formula that draws; `n` draws; a frozen distribution or a quantile function; a program."""

    risk: str
    r: str
    scipy: str
    stan: str


def family_texts(found: Distribution) -> Texts:
    match found:
        case fitting.Normal(mean, sd):
            both = _listed([mean, sd])
            return Texts(
                f"RiskNormal({both})",
                f"rnorm(n, {both})",
                f"stats.norm({both})",
                _stan(f"x ~ normal({both});"),
            )
        case fitting.Lognormal(meanlog, sdlog, lower):
            both = _listed([meanlog, sdlog])
            return Texts(
                f"RiskLognorm2({both}{_risk_shift(lower)})",
                f"rlnorm(n, {both}){_plus(lower)}",
                f"stats.lognorm({_number(sdlog)}, loc={_number(lower)}, "
                f"scale=np.exp({_number(meanlog)}))",
                _stan(f"target += lognormal_lpdf(x{_plus(-lower)} | {both});", lower),
            )
        case fitting.Gamma(shape, scale, lower):
            k, theta = _number(shape), _number(scale)
            return Texts(
                f"RiskGamma({k}, {theta}{_risk_shift(lower)})",
                f"rgamma(n, shape = {k}, scale = {theta}){_plus(lower)}",
                f"stats.gamma({k}, loc={_number(lower)}, scale={theta})",
                _stan(f"target += gamma_lpdf(x{_plus(-lower)} | {k}, 1 / {theta});", lower),
            )
        case fitting.Beta(alpha, beta, lower, upper):
            both, width = _listed([alpha, beta]), _difference(upper, lower)
            return Texts(
                f"RiskBetaGeneral({_listed(astuple(found))})",
                f"{width} * rbeta(n, {both}){_plus(lower)}",
                f"stats.beta({both}, loc={_number(lower)}, scale={width})",
                _stan_from(f"{width} * p{_plus(lower)}", f" model {{ p ~ beta({both}); }}"),
            )
        case fitting.Triangular():
            return _triangular(found)
        case fitting.SkewNormal():
            return _skew_normal(found)
    assert isinstance(found, fitting.Metalog)
    return Texts(
        f"LET(p, RiskUniform(0, 1), {_metalog(found, 'LN', 'EXP')})",
        _r_from(_metalog(found, "log", "exp")),
        f"lambda p: {_metalog(found, 'np.log', 'np.exp')}",
        _stan_from(_metalog(found, "log", "exp")),
    )


def _triangular(found: fitting.Triangular) -> Texts:
    low, mode, high = astuple(found)
    peak, width = _number(rounded((mode - low) / (high - low), 9)), _difference(high, low)
    rising, falling = f"sqrt({peak} * p)", f"1 - sqrt((1 - {peak}) * (1 - p))"
    return Texts(
        f"RiskTriang({_listed([low, mode, high])})",
        _r_from(f"{width} * ifelse(p < {peak}, {rising}, {falling}){_plus(low)}"),
        f"stats.triang({peak}, loc={_number(low)}, scale={width})",
        _stan_from(f"{width} * (p < {peak} ? {rising} : {falling}){_plus(low)}"),
    )


def _skew_normal(found: fitting.SkewNormal) -> Texts:
    """Where there is no such family, it is the sum of a folded normal and another normal."""
    location, scale, shape = astuple(found)
    free = scale / math.hypot(1, shape)
    spread, folded = _number(rounded(free, 9)), _plus(rounded(free * shape, 9), always=True)
    return Texts(
        f"RiskNormal({_number(location)}, {spread}){folded} * ABS(RiskNormal(0, 1))",
        f"rnorm(n, {_number(location)}, {spread}){folded} * abs(rnorm(n))",
        f"stats.skewnorm({_number(shape)}, loc={_number(location)}, scale={_number(scale)})",
        _stan(f"x ~ skew_normal({_listed([location, scale, shape])});"),
    )


def _metalog(found: fitting.Metalog, log: str, exp: str) -> str:
    """Its quantile at p, with these names for the two functions."""
    a1, a2, a3, a4, lower, upper = astuple(found)
    z = f"{_number(a1)} + ({_number(a2)}{_plus(a3, always=True)} * (p - 0.5)) * {log}(p / (1 - p))"
    z += f"{_plus(a4, always=True)} * (p - 0.5)"
    if math.isinf(upper):
        return z if math.isinf(lower) else f"{exp}({z}){_plus(lower)}"
    if math.isinf(lower):
        return f"{_number(upper)} - {exp}(-({z}))"
    return f"{_difference(upper, lower)} / (1 + {exp}(-({z}))){_plus(lower)}"


class Points(NamedTuple):
    """`kept` of a curve's points. Leaving the others out has moved no probability beyond `gap`."""

    kept: int
    gap: float
    texts: Texts


@quietly
def exact_points(curve: Curve) -> Points:
    """All of them, unless they are too many for a formula or too close for its digits."""
    working = Curve(np.log(curve.x), curve.p, False) if curve.is_log else curve
    working = _without_jumps(working)
    most = len(working.x)
    while True:
        x, p = _rounded_points(working, most)
        texts = _point_texts(x, p, curve.is_log)
        if (longest := max(map(len, texts))) <= LONGEST_TEXT:
            gap = float(np.abs(np.interp(working.x, x, p) - working.p).max())
            return Points(len(x), gap if gap > ROUNDING else 0.0, texts)
        most = int(0.98 * len(x) * LONGEST_TEXT / longest)


def _without_jumps(curve: Curve) -> Curve:
    """A quantity with an IF may take one value on many draws. That becomes a very steep piece."""
    if (rises := np.diff(curve.x) > 0).all():
        return curve
    kept = np.r_[True, rises] | np.r_[rises, True]
    x, p = curve.x[kept], curve.p[kept]
    # Far out in a tail, several knots merely fall on the same draw. The ends must stay.
    slight = np.flatnonzero((np.diff(x) == 0) & (np.diff(p) < _SLIGHT_JUMP))
    x, p = (np.delete(each, np.maximum(slight, 1)) for each in (x, p))
    for n in np.flatnonzero(np.diff(x) == 0):
        # Inward, so that it passes no bound.
        moved, beside = (n + 1, n + 2) if n + 2 < len(x) else (n, n - 1)
        x[moved] += 1e-6 * (x[beside] - x[moved])
    return Curve(x, p, False)


def _rounded_points(whole: Curve, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Both rise strictly, as @RISK demands. No rounding moves an end past a bound."""
    chosen = _most_telling(whole, most)
    curve = Curve(whole.x[chosen], whole.p[chosen], False)
    for digits in range(6, MOST_DIGITS + 1):
        x = np.array([rounded(value, digits) for value in curve.x.tolist()])
        x[[0, -1]] = [rounded(end, MOST_DIGITS) for end in curve.x[[0, -1]]]
        p = np.array([rounded(height, 9) for height in curve.p.tolist()])
        kept = (np.diff(x, prepend=-np.inf) > 0) & (np.diff(p, prepend=-1) > 0)
        kept &= (x < x[-1]) & (p < 1)
        kept[0] = kept[-1] = True
        x, p = x[kept], p[kept]
        if np.abs(np.interp(curve.x, x, p) - curve.p).max() < ROUNDING:
            break
    return x, p


def _most_telling(curve: Curve, most: int) -> list[int]:
    """The positions of at most so many knots. Each next one closes the largest gap that is left."""
    if most >= len(curve.x):
        return list(range(len(curve.x)))
    chosen = [0, len(curve.x) - 1]
    while len(chosen) < most:
        gaps = np.abs(np.interp(curve.x, curve.x[chosen], curve.p[chosen]) - curve.p)
        insort(chosen, int(gaps.argmax()))
    return sorted(set(chosen))


def _point_texts(x: np.ndarray, p: np.ndarray, is_log: bool) -> Texts:
    """On a log item `x` holds logarithms, between which the CDF is straight."""

    def undone(exp: str) -> Callable[[str], str]:
        return lambda text: f"{exp}({text})" if is_log else text

    values, heights, count = _listed(x), _listed(p), len(x)
    inner = f"{{{_listed(x[1:-1])}}}, {{{_listed(p[1:-1])}}}"
    # Stan cannot interpolate, so each piece adds the share of its width that p has passed.
    data = f"vector[{count}] v = [{values}]'; vector[{count}] h = [{heights}]';"
    passed = f"fmin(1, fmax(0, (p - h[:{count - 1}]) ./ (h[2:] - h[:{count - 1}])))"
    pieces = f"v[1] + dot_product(v[2:] - v[:{count - 1}], {passed})"
    return Texts(
        undone("EXP")(f"RiskCumul({_listed(x[[0, -1]])}, {inner})"),
        undone("exp")(f"approx(c({heights}), c({values}), runif(n))$y"),
        "lambda p: " + undone("np.exp")(f"np.interp(p, [{heights}], [{values}])"),
        f"transformed data {{ {data} }} {_stan_from(undone('exp')(pieces))}",
    )


def _r_from(quantile: str) -> str:
    return f"local({{p <- runif(n); {quantile}}})"


def _stan(statement: str, lower: float | None = None) -> str:
    bound = "" if lower is None else f"<lower={_number(lower)}>"
    return f"parameters {{ real{bound} x; }} model {{ {statement} }}"


def _stan_from(quantile: str, model: str = "") -> str:
    """Without a model, p is uniform."""
    declared = "parameters { real<lower=0, upper=1> p; }"
    return f"{declared} transformed parameters {{ real x = {quantile}; }}{model}"


def _risk_shift(lower: float) -> str:
    return f", RiskShift({_number(lower)})" if lower else ""


def _difference(high: float, low: float) -> str:
    return _number(rounded(high - low, MOST_DIGITS))


def _plus(value: float, always: bool = False) -> str:
    return f" {'-' if value < 0 else '+'} {_number(abs(value))}" if value or always else ""


def _listed(values: Iterable[float]) -> str:
    return ", ".join(map(_number, values))


def _number(value: float) -> str:
    """Always with a point or an exponent: Stan's integers are small, and divide without a rest."""
    return repr(float(value) + 0.0)
