"""Calibration: how likely a set of realizations is, if the distributions were right."""

import math

import numpy as np

from cmcore.kernel.piecewise import bin_probabilities, count_true, weighted_sum

# A CDF this near a level is on it: rounding must not move a realization across a quantile.
ON_LEVEL = 1e-12
# From so many scores on, the repeated ones are worth finding.
_MANY = 2000
# From so many on, SciPy is worth loading.
_MANY_TAILS = 5000


def bin_counts(u: np.ndarray, used: np.ndarray, levels: tuple[float, ...]) -> np.ndarray:
    """The number of `used` realizations in each bin, from the CDF `u` at each.

    The first axis of `u` is the seeds, and that of the result is the bins.
    """
    thresholds = np.array(levels).reshape(-1, *[1] * u.ndim) + ON_LEVEL
    above = count_true((u > thresholds) & used, axis=1)
    counts = np.empty((len(levels) + 1, *above.shape[1:]))
    counts[0], counts[1:] = count_true(used), above
    counts[:-1] -= above
    return counts


def chi2_calibration(
    counts: np.ndarray, levels: tuple[float, ...], effective_n: np.ndarray
) -> np.ndarray:
    """The chi-square survival function of 2 N power Σ s ln(s / p); NaN with no seeds."""
    if counts[0].size < _MANY:
        return _chi2_score(counts, levels, effective_n)
    # Among many, the same few counts come back again and again. Each is scored once.
    sizes, which = np.unique(effective_n, return_inverse=True)
    shape = (int(counts.max()) + 1,) * len(counts) + (len(sizes),)
    if math.prod(shape) > 40 * counts[0].size:
        return _chi2_score(counts, levels, effective_n)
    steps = np.array([math.prod(shape[n:]) for n in range(1, len(shape))], float)
    codes = weighted_sum(steps, counts).astype(np.intp) + which
    is_seen, scores = np.zeros(math.prod(shape), bool), np.empty(math.prod(shape))
    is_seen[codes] = True
    *seen, size = np.unravel_index(distinct := is_seen.nonzero()[0], shape)
    scores[distinct] = _chi2_score(np.array(seen, float), levels, sizes[size])
    return scores.take(codes)


def _chi2_score(
    counts: np.ndarray, levels: tuple[float, ...], effective_n: np.ndarray
) -> np.ndarray:
    total = np.add.reduce(counts)
    expected = np.multiply.outer(bin_probabilities(levels), total)
    relative = np.add.reduce(counts * np.log(np.maximum(counts, 1) / expected)) / total
    return _chi2_tail(np.maximum(relative, 0) * effective_n, len(levels))


def _chi2_tail(half: np.ndarray, degrees: int) -> np.ndarray:
    """P(χ² > 2·half) as its finite series. All terms are positive, so tiny tails stay accurate.

    SciPy's general routine takes ten times as long, which would be most of a sweep.
    """
    term = np.exp(-half)
    if degrees % 2:
        root = np.sqrt(half)
        tail, order = _erfc(root), 0.5
        term *= root * (2 / math.sqrt(math.pi))
    else:
        tail, order = np.zeros_like(half), 0.0
    for n in range(degrees // 2):
        if n:
            term *= half / (order + n)
        tail += term
    return np.minimum(tail, 1.0, out=tail)


def _erfc(x: np.ndarray) -> np.ndarray:
    # SciPy is quicker by the number, but loading it would take a tenth of a default run.
    if x.size < _MANY_TAILS:
        return np.fromiter(map(math.erfc, x.ravel().tolist()), float, x.size).reshape(x.shape)
    from scipy.special import erfc

    return erfc(x)


def uniformity(u: np.ndarray, used: np.ndarray, measure: str) -> np.ndarray:
    """The score of the CDF values `u`, seeds first, by any measure but chi2; NaN if undefined."""
    u, used = np.broadcast_arrays(u, used)
    n = used.sum(axis=0)
    if measure == "crps":
        statistic = np.where(used, (2 * u - 1) ** 2, 0).sum(axis=0)
    else:
        # Unused seeds sort last.
        statistic = _from_ordered(np.sort(np.where(used, u, np.nan), axis=0), n, measure)
    # Imported here, since it builds matrices that the usual chi-square score does not need.
    from cmcore.kernel import tails

    tail = {
        "crps": tails.crps_tail,
        "ks": tails.ks_tail,
        "cvm": tails.cvm_tail,
        "ad": tails.ad_tail,
    }[measure]
    scores = np.full(n.shape, np.nan)
    for size in np.unique(n[n >= (2 if measure == "cvm" else 1)]):
        scores[n == size] = tail(statistic[n == size], int(size))
    return scores


def _from_ordered(ordered: np.ndarray, n: np.ndarray, measure: str) -> np.ndarray:
    """The `ks`, `cvm` or `ad` statistic. Each compares u₍ᵢ₎ with its centre, (i − ½)/n."""
    centre = (np.arange(len(ordered)).reshape(-1, *[1] * n.ndim) + 0.5) / n
    if measure == "ad":
        # A mixed CDF may pass 1 by rounding.
        logs = centre * np.log(ordered) + (1 - centre) * np.log1p(-np.minimum(ordered, 1))
        return -n - 2 * np.nansum(logs, axis=0)
    off_centre = np.nan_to_num(np.abs(ordered - centre))
    if measure == "ks":
        return off_centre.max(axis=0, initial=0) + 0.5 / n
    return (off_centre**2).sum(axis=0) + 1 / (12 * n)
