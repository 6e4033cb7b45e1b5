"""The tails behind crps, ks, cvm and ad, against SciPy, closed forms and other computations."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import integrate, special, stats

from cmcore.kernel.tails import ad_tail, crps_tail, cvm_tail, ks_tail

# Each measure's tail, with the largest value of its statistic.
MEASURES = {
    "crps": (crps_tail, lambda n: n),
    "ks": (ks_tail, lambda n: 1),
    "cvm": (cvm_tail, lambda n: n / 3),
    "ad": (ad_tail, lambda n: 800),
}


@pytest.mark.parametrize(
    ("n", "total", "expected"),
    [(1, 0.25, 0.5), (2, 1, 1 - math.pi / 4), (3, 1, 1 - math.pi / 6), (10, 5, 0.0442801)],
)
def test_crps_gives_the_known_values(n, total, expected):
    assert crps_tail(np.array([total]), n) == pytest.approx([expected], abs=5e-8)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 7])
def test_crps_below_one_is_the_volume_outside_a_ball(n):
    total = np.linspace(0, 1, 101)
    ball = (math.pi * total / 4) ** (n / 2) / math.gamma(n / 2 + 1)
    assert crps_tail(total, n) == pytest.approx(1 - ball, abs=1e-8)


@pytest.mark.parametrize("n", [2, 5, 21, 60])
def test_crps_keeps_its_relative_accuracy_to_the_end(n):
    # The density of 1 − U² as a power series, convolved n times term by term.
    series, sums = [math.gamma(j + 0.5) / math.sqrt(4 * math.pi) for j in range(50)], [1]
    for _ in range(n):
        sums = np.convolve(sums, series)[:50]
    gap = np.array([0.01, 0.1, 0.5])
    expected = sum(c * gap ** (n + j) / float(math.factorial(n + j)) for j, c in enumerate(sums))
    assert crps_tail(n - gap, n) == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize("n", [12, 50, 200])
@pytest.mark.parametrize("tilt", [0.5, 2, 5, 10])
def test_crps_matches_the_inverted_moment_generating_function(n, tilt):
    def log_generating(z):
        return z + np.log(special.dawsn(np.sqrt(z)) / np.sqrt(z))

    # At the mean of the tilted sum the integrand hardly oscillates.
    total = n * (log_generating(tilt + 1e-4) - log_generating(tilt)) / 1e-4
    z = tilt + 1j * np.linspace(0, 1000, 50_001)
    integrand = np.exp(n * log_generating(z) - z * total) / z
    expected = integrate.trapezoid(integrand.real, z.imag) / math.pi
    assert crps_tail(np.array([total]), n) == pytest.approx([expected], rel=1e-7, abs=0)


@pytest.mark.parametrize("n", [1, 2, 3, 5, 10, 17, 21, 55, 140, 300])
def test_ks_matches_scipy_far_into_the_tail(n):
    random = np.random.default_rng(n).random(60) ** 2
    distance = np.concatenate([random, np.linspace(0, 1, 2 * min(n, 10) + 1)])
    # Above 140, SciPy itself approximates.
    tolerance = 1e-8 if n <= 140 else 1e-4
    expected = stats.kstwo.sf(distance, n)
    assert ks_tail(distance, n) == pytest.approx(expected, rel=tolerance, abs=1e-290)


@pytest.mark.parametrize("n", [2, 3, 5, 10, 21, 55, 300])
def test_cvm_matches_scipy(n):
    random = np.random.default_rng(n)
    results = [
        stats.cramervonmises(random.random(n) ** skew, "uniform")
        for skew in np.geomspace(1, 1 + 60 / n, 40)
    ]
    expected = [min(result.pvalue, 1) for result in results]
    found = cvm_tail(np.array([result.statistic for result in results]), n)
    assert found == pytest.approx(expected, abs=2e-9)


def test_cvm_is_zero_where_scipy_gives_the_error_of_its_series():
    result = stats.cramervonmises(np.linspace(0, 0.3, 300), "uniform")
    assert 0 < result.pvalue < 1e-7
    assert cvm_tail(np.array([result.statistic]), 300) == [0]


def ad_statistic(u):
    n, u = len(u), np.sort(u, axis=0)
    return -n - (2 * np.arange(n) + 1) @ (np.log(u) + np.log1p(-u[::-1])) / n


@pytest.mark.parametrize(
    ("n", "within"), [(1, 0.003), (2, 0.02), (3, 0.01), (8, 0.003), (30, 0.003)]
)
def test_ad_matches_a_simulation(n, within):
    drawn = ad_statistic(np.random.default_rng(n).random((n, 200_000)))
    p = np.array([0.99, 0.9, 0.7, 0.5, 0.3, 0.1, 0.05, 0.01])
    assert ad_tail(np.quantile(drawn, 1 - p), n) == pytest.approx(p, abs=within)


@pytest.mark.parametrize("n", [1, 2, 5, 10, 20])
@pytest.mark.parametrize("statistic", [7, 12, 40])
def test_ad_keeps_its_size_far_into_the_tail(n, statistic):
    # Importance sampling. The k-th lowest of n uniforms is exp(−Σ E_j / j) over j ≥ k, with E_j
    # exponential; stretching those gives low values, from which comes half of the chance.
    j = np.arange(1, n + 1)[:, None]
    rate = 1 - (1 - 1 / statistic) * (j / n) ** (1 + 2 * n / statistic)
    drawn = np.random.default_rng(n).exponential(size=(n, 40_000)) / rate
    u = np.exp(-(drawn / j)[::-1].cumsum(axis=0)).clip(1e-300)
    likelihood = np.exp(((rate - 1) * drawn - np.log(rate)).sum(axis=0))
    is_low = u.mean(axis=0) < 0.5
    expected = 2 * np.mean(likelihood * (is_low & (ad_statistic(u) > statistic)))
    assert ad_tail(np.array([statistic]), n) == pytest.approx([expected], rel=0.2, abs=0)


@pytest.mark.parametrize("name", MEASURES)
@pytest.mark.parametrize("n", [2, 3, 4, 9, 21, 100])
def test_tails_fall_from_one_to_zero(name, n):
    measure, largest = MEASURES[name]
    tail = measure(np.linspace(-0.01, 1.01, 100_001) * largest(n), n)
    assert (tail[0], tail[-1]) == (1, 0)
    assert (np.diff(tail) <= 0).all()


@pytest.mark.parametrize("name", MEASURES)
def test_a_value_does_not_depend_on_its_batch_or_thread(name):
    measure, _ = MEASURES[name]
    values = np.random.default_rng(1).random(37)
    with ThreadPoolExecutor(4) as threads:
        alone = list(threads.map(lambda value: measure(np.array([value]), 13)[0], values))
    assert measure(values, 13).tolist() == alone
    assert np.isnan(measure(np.array([np.nan]), 13)).all()
    assert measure(np.empty(0), 13).shape == (0,)
