"""Correlation matrices from the pairs that are given: the completion of greatest determinant."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

import numpy as np

Node = TypeVar("Node", bound=Hashable)
Pairs = Mapping[tuple[int, int], float]

# Rounding, and the distance that a completion keeps from a singular matrix.
_TOLERANCE = 1e-6
_MOST_STEPS = 200


def connected_sets(pairs: Iterable[tuple[Node, Node]]) -> list[set[Node]]:
    sets: dict[Node, set[Node]] = {}
    for pair in pairs:
        smaller, larger = sorted((sets.setdefault(node, {node}) for node in pair), key=len)
        if smaller is not larger:
            larger |= smaller
            sets |= dict.fromkeys(smaller, larger)
    return list({id(own): own for own in sets.values()}.values())


def completed(size: int, pairs: Pairs) -> np.ndarray | None:
    """The correlation matrix with these entries, or None if there is none."""
    # Variables at ±1 are one, up to their sign.
    same, signs = np.arange(size), np.ones(size)
    for (i, j), value in pairs.items():
        if abs(value) == 1 and same[i] != same[j]:
            joining = same == same[j]
            signs[joining] *= value * signs[i] * signs[j]
            same[joining] = same[i]
    distinct, same = np.unique(same, return_inverse=True)
    given = np.where(np.eye(len(distinct)), 1, np.nan)
    for (i, j), value in pairs.items():
        value *= signs[i] * signs[j]
        if abs(given[same[i], same[j]] - value) > _TOLERANCE:
            return None
        given[same[i], same[j]] = given[same[j], same[i]] = value
    matrix = _of_greatest_determinant(given) if np.isnan(given).any() else given
    if matrix is None or np.linalg.eigvalsh(matrix)[0] < -_TOLERANCE:
        return None
    return matrix[np.ix_(same, same)] * np.outer(signs, signs)


def _of_greatest_determinant(given: np.ndarray) -> np.ndarray | None:
    """Its inverse K is 0 wherever nothing is given, and minimises tr(K S) − ln det K.

    That is Dempster's covariance selection, solved here by Newton's method.
    """
    size, known = len(given), ~np.isnan(given)
    target = np.where(known, given, 0) * (1 - _TOLERANCE) + np.eye(size) * _TOLERANCE
    i, j = np.triu(known).nonzero()
    inverse = np.eye(size)

    def cost(candidate: np.ndarray) -> float:
        values = np.linalg.eigvalsh(candidate)
        return np.vdot(candidate, target) - np.log(values).sum() if values[0] > 0 else np.inf

    for _ in range(_MOST_STEPS):
        matrix = np.linalg.inv(inverse)
        gap = (matrix - target)[i, j]
        if np.abs(gap).max() < _TOLERANCE / 10:
            return matrix
        # With any completion this trace would be positive.
        if np.vdot(inverse, target) < 0:
            return None
        hessian = matrix[np.ix_(i, i)] * matrix[np.ix_(j, j)]
        hessian += matrix[np.ix_(i, j)] * matrix[np.ix_(j, i)]
        step = np.zeros((size, size))
        step[i, j] = solution = np.linalg.solve(hessian, gap)
        step += step.T
        # Near the optimum a whole step is safe, and the cost too flat to compare.
        length, to_beat = 1.0, cost(inverse) if gap @ solution > 0.01 else np.inf
        while not cost(inverse + length * step) < to_beat and length > 1e-9:
            length /= 2
        inverse = inverse + length * step
    return None


def contradicting(size: int, pairs: Pairs) -> list[tuple[int, int]]:
    """Of pairs that have no completion: those among a few variables that still have none."""
    nodes, run = list(range(size)), size // 2
    while run:
        for start in reversed(range(0, len(nodes), run)):
            rest = nodes[:start] + nodes[start + run :]
            at = {node: n for n, node in enumerate(rest)}
            among = {
                (at[i], at[j]): value for (i, j), value in pairs.items() if i in at and j in at
            }
            if among and completed(len(rest), among) is None:
                nodes = rest
        run //= 2
    return [(i, j) for i, j in pairs if i in nodes and j in nodes]


def square_root(matrix: np.ndarray) -> np.ndarray:
    """The symmetric one, which a singular matrix has too. It makes normals so correlated."""
    values, vectors = np.linalg.eigh(matrix)
    root = (vectors * np.sqrt(values * (values > 1e-12))) @ vectors.T
    return root / np.linalg.norm(root, axis=1, keepdims=True)
