"""Running many cases: in batches of a fixed size, in chunks of batches, on any executor."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, lru_cache
from typing import Any, TypeVar

import numpy as np

from cmcore.kernel.panel import Panel
from cmcore.study.answers import quietly
from cmcore.study.settings import Rule, require_count

Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]

# Numbers in a batch's largest arrays: enough to hide Python's overhead, few enough for the cache.
_NUMBERS_PER_BATCH = 400_000
_CHUNKS_IN_FLIGHT = 256


def batch_size(panel: Panel, rule: Rule, cases: int, leave_out: str = "") -> int:
    """It depends on the study alone, so that every way of running gives the same last digit.

    `leave_out` is given for robustness, which pools the targets too.
    """
    seeds, experts = panel.seeds.answered.shape
    if rule.range_from != "all" or rule.pool != "distributions":
        return max(1, 4 * _NUMBERS_PER_BATCH // (max(seeds, 1) * experts**2))
    per_case = experts * max(experts, 3 * seeds)
    # Where the ranges stay, the largest arrays are made for one seed at a time.
    room, most = (1, 2048) if leave_out == "experts" else (9, 6000)
    for block in panel.targets if leave_out else ():
        per_case = max(per_case, 3 * len(block.items))
    size = max(room * _NUMBERS_PER_BATCH // per_case, min(64, 8_000_000 // per_case), 1)
    # Batches of equal size, and an even number of them, keep two cores busy to the end.
    pairs = math.ceil(cases / (2 * min(size, most)))
    return math.ceil(cases / (2 * pairs)) if cases > min(size, 2048) else max(cases, 1)


def sweep(
    work: Callable[[int, int], Result],
    cases: int,
    batch: int,
    label: str,
    executor: Executor | None = None,
    progress: Progress | None = None,
    chunk_size: int | None = None,
) -> Iterator[Result]:
    """`work(start, stop)` for each batch, in order. A worker gets `chunk_size` cases at once."""
    if chunk_size is not None:
        require_count("chunk_size", chunk_size, 1)
    # Threads share the tables; any other executor has them sent along with each chunk.
    chunk = batch * -(-(chunk_size or (batch if executor is None else 16 * batch)) // batch)
    chunks = [(start, min(start + chunk, cases)) for start in range(0, cases, chunk)]
    for (_, stop), results in zip(chunks, _run(work, chunks, batch, executor), strict=True):
        yield from results
        if progress:
            progress(label, stop, cases)


def _run(
    work: Callable[[int, int], Result],
    chunks: list[tuple[int, int]],
    batch: int,
    executor: Executor | None,
) -> Iterator[list[Result]]:
    workers = cores()
    if executor is None and (len(chunks) < 2 or workers < 2):
        yield from (_run_chunk(work, start, stop, batch) for start, stop in chunks)
        return
    with ExitStack() as stack:
        stack.enter_context(_one_blas_thread())
        # NumPy lets threads run side by side, and unlike processes they start at once and need
        # no main guard in a user's script.
        executor = executor or stack.enter_context(ThreadPoolExecutor(workers))
        waiting: deque[Future[list[Result]]] = deque()
        try:
            for start, stop in chunks:
                waiting.append(executor.submit(_run_chunk, work, start, stop, batch))
                if len(waiting) >= _CHUNKS_IN_FLIGHT:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            for future in waiting:
                future.cancel()


@quietly
def _run_chunk(
    work: Callable[[int, int], Result], start: int, stop: int, batch: int
) -> list[Result]:
    _reuse_freed_memory()
    # With its usual buffer, NumPy copies the rows of whatever is broadcast. `quietly` restores it.
    np.setbufsize(256)
    with _one_blas_thread():
        return [work(first, min(first + batch, stop)) for first in range(start, stop, batch)]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _one_blas_thread() -> Any:
    """BLAS's own threads would compete with the workers, and change the last digit."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class Subsets:
    """The subsets of `n` things of the given sizes, each size in the order of `combinations`.

    With `at_most`, a size that has more subsets than that gets so many random ones instead.
    """

    def __init__(
        self, n: int, sizes: Iterable[int], at_most: float = math.inf, seed: int = 0
    ) -> None:
        self.n, self.seed = n, seed
        self.counts = {size: int(min(math.comb(n, size), at_most)) for size in sizes}
        self.total = sum(self.counts.values())

    def is_sampled(self, size: int) -> bool:
        return self.counts[size] < math.comb(self.n, size)

    def masks(self, start: int, stop: int) -> np.ndarray:
        """Things × subsets."""
        masks = np.zeros((self.n, stop - start), dtype=bool)
        first = 0
        for size, count in self.counts.items():
            low, high = max(start, first), min(stop, first + count)
            if low < high:
                members = self._members(size, low - first, high - first)
                masks[members, np.arange(low - start, high - start)] = True
            first += count
        return masks

    def _members(self, size: int, start: int, stop: int) -> np.ndarray:
        if self.is_sampled(size):
            draws = np.random.default_rng([self.seed, size, start]).random((self.n, stop - start))
            return draws.argsort(axis=0)[:size]
        # The combinatorial number system, counted from the end to give lexicographic order.
        rest = self.counts[size] - 1 - np.arange(start, stop)
        members = np.empty((size, stop - start), dtype=np.intp)
        for place, choose in enumerate(_binomials(self.n, size)):
            from_end = choose.searchsorted(rest, side="right") - 1
            rest -= choose[from_end]
            members[place] = self.n - 1 - from_end
        return members


@lru_cache(maxsize=64)
def _binomials(n: int, size: int) -> np.ndarray:
    rows = [[min(math.comb(m, k), 2**62) for m in range(n)] for k in range(size, 0, -1)]
    return np.array(rows, dtype=np.int64)


@cache
def _reuse_freed_memory() -> None:
    """Have glibc keep freed arrays for the next batch, rather than hand them back to the system.

    It does so for arrays up to the largest that it has seen freed, if that is under 32 MB (see
    M_MMAP_THRESHOLD in mallopt(3)). Otherwise every batch pays for fresh pages, which can double
    the time of a sweep. This array is never written to, so it takes no physical memory.
    """
    np.empty(30_000_000, dtype=np.uint8)
