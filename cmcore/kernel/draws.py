"""Joint random draws of a decision maker's targets.

Each target has its own stream of random numbers in each batch. So any few can be drawn without the
rest, the first draws are the same however many follow, and a new target changes no other's digits.
"""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cmcore.kernel import copula
from cmcore.kernel.piecewise import Curve
from cmcore.kernel.pooled import PooledBlock
from cmcore.problems import Problem, raise_errors
from cmcore.study.dependence import Dependence, Link
from cmcore.study.study import Study
from cmcore.words import listed

BATCH = 20_000
# Of a connected set in which some pairs are not given. Its completion solves as many equations.
MOST_LINKS = 1_500


class Copula(NamedTuple):
    """Targets that depend on each other. `roots` has everyone's matrix, then each expert's own."""

    ids: list[str]
    roots: np.ndarray
    experts: list[str]


def copulas(study: Study) -> list[Copula]:
    """Raises `StudyError` for rows that contradict each other."""
    links, position = Dependence.of(study).links, {id_: n for n, id_ in enumerate(study.item_ids)}
    found: list[Copula] = []
    problems: list[Problem] = []
    for members in copula.connected_sets(link[:2] for link in links):
        ids = sorted(members, key=position.__getitem__)
        at, own = {id_: n for n, id_ in enumerate(ids)}, [x for x in links if x.first in members]
        experts = list(dict.fromkeys(link.expert for link in own if link.expert))
        roots = []
        for expert in ("", *experts):
            # The expert's own rows come last, and so replace those for everyone.
            rows = [link for who in ("", expert) for link in own if link.expert == who]
            by_pair = {(at[link.first], at[link.second]): link for link in rows}
            if isinstance(root := _root(len(ids), by_pair), Problem):
                problems.append(root)
            else:
                roots.append(root)
        found.append(Copula(ids, np.array(roots), experts))
    raise_errors(dict.fromkeys(problems))
    return found


def _root(size: int, links: Mapping[tuple[int, int], Link]) -> np.ndarray | Problem:
    pairs = {pair: link.correlation for pair, link in links.items()}
    if MOST_LINKS < len(pairs) < size * (size - 1) // 2 or size > MOST_LINKS:
        found = f"{len(pairs):,} rows join {size:,} targets, and the limit is {MOST_LINKS:,}."
        remedy = "Give fewer, or else every pair."
        return Problem("too_large", next(iter(links.values())).place, found, remedy)
    if (matrix := copula.completed(size, pairs)) is not None:
        return copula.square_root(matrix)
    rows = [links[pair] for pair in copula.contradicting(size, pairs)]
    named = listed((f"{r.first!r} with {r.second!r} ({r.place.cells})" for r in rows), 10)
    whose = next((f" for expert {row.expert!r}" for row in rows if row.expert), "")
    found = f"These dependences cannot all hold{whose}: {named}.".replace(" ()", "")
    remedy = "Weaken one, or delete one: a pair that is not given follows from the others."
    return Problem("impossible_dependence", rows[-1].place, found, remedy)


class Marginal:
    """One target of a decision maker that mixes experts: who has weight, and their distributions.

    `experts` are positions in the study, the best first. `cuts` divide 0 to 1 among them.
    """

    def __init__(self, part: PooledBlock, item: int, best_first: np.ndarray, curve: Curve) -> None:
        block, shares = part.block, part.shares[item, best_first, 0]
        self.curve, self.experts = curve, best_first[shares > 0]
        self.cuts = shares[shares > 0].cumsum()[:-1]
        ends = np.ones(len(self.experts))
        lower, upper = part.pooled_on.lower[item, 0] * ends, part.pooled_on.upper[item, 0] * ends
        knots = np.array([lower, *block.quantiles[:, item, self.experts], upper]).T
        self._levels = np.array([0, *block.levels, 1])
        # By expert and then by bin.
        self._starts = knots[:, :-1].ravel()
        self._slopes = (np.diff(knots) / np.diff(self._levels)).ravel()

    def values(self, picked: np.ndarray, p: np.ndarray) -> np.ndarray:
        """The quantile at each `p`, of the expert with that place in `experts`."""
        bins = count_below(self._levels[1:-1], p)
        piece = picked * (len(self._levels) - 1) + bins
        x = self._starts.take(piece) + self._slopes.take(piece) * (p - self._levels.take(bins))
        # Rounding must not carry a value across a bound.
        return (np.exp(x) if self.curve.is_log else x).clip(self.curve.x[0], self.curve.x[-1])


def count_below(cuts: np.ndarray, p: np.ndarray) -> np.ndarray:
    """`cuts.searchsorted(p)`, which is several times slower on a few cuts and random values."""
    if len(cuts) > 100:
        return cuts.searchsorted(p)
    count = np.zeros(len(p), np.uint8)
    for cut in cuts:
        count += (p > cut).view(np.uint8)
    return count.astype(np.intp)


class RandomBatch:
    """The random numbers of up to `BATCH` draws. `choice` is the one that picks the experts."""

    def __init__(self, seed: int, number: int, size: int) -> None:
        self._key, self.size = (seed, number), size
        self.choice = np.random.default_rng(self._key).random(size)
        self._picks: tuple[bytes | None, np.ndarray] = None, np.empty(0)

    def draw(
        self,
        targets: Mapping[str, Marginal | Curve],
        dependent: Sequence[Copula],
        expert_ids: Sequence[str],
    ) -> dict[str, np.ndarray]:
        """Through the chosen expert on a `Marginal`, and straight from a `Curve`."""
        p = dict(self._dependent(targets, dependent, expert_ids))
        values = {}
        for id_, target in targets.items():
            own = p.pop(id_) if id_ in p else self._stream(id_).random(self.size)
            if isinstance(target, Curve):
                values[id_] = target.ppf(own)
            else:
                values[id_] = target.values(self._picked(target), own)
        return values

    def _dependent(
        self,
        targets: Mapping[str, Marginal | Curve],
        dependent: Collection[Copula],
        expert_ids: Sequence[str],
    ) -> Iterator[tuple[str, np.ndarray]]:
        from scipy.special import ndtr

        for ids, roots, experts in dependent:
            if not (rows := [n for n, id_ in enumerate(ids) if id_ in targets]):
                continue
            normals = np.array([self._stream(id_).standard_normal(self.size) for id_ in ids])
            root_of = np.array([experts.index(e) + 1 if e in experts else 0 for e in expert_ids])
            for row in rows:
                target = targets[ids[row]]
                if experts and isinstance(target, Marginal):
                    chosen = root_of[target.experts][self._picked(target)]
                    z = np.einsum("dj,jd->d", roots[:, row].take(chosen, axis=0), normals)
                else:
                    # Not a matrix product, whose last digit may depend on the number of draws.
                    z = np.einsum("j,jd->d", roots[0, row], normals)
                yield ids[row], ndtr(z)

    def _picked(self, target: Marginal) -> np.ndarray:
        """Most decision makers have the same weights on one target after another."""
        if self._picks[0] != (key := target.cuts.tobytes()):
            self._picks = key, count_below(target.cuts, self.choice)
        return self._picks[1]

    def _stream(self, id_: str) -> np.random.Generator:
        digest = hashlib.blake2b(id_.encode(errors="surrogatepass"), digest_size=8).digest()
        return np.random.default_rng([*self._key, int.from_bytes(digest)])
