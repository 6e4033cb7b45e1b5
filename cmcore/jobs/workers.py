"""Work on many things in several processes, where one that fails stops no other."""

import _thread
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Any

from threadpoolctl import threadpool_limits

# Windows can wait on no more processes than this.
_MOST_WORKERS = 61
_SECONDS_TO_TIDY = 0.5

# A task's position, and its result or what it raised.
Done = tuple[int, Any]


def in_processes(work: Callable[[Any], Any], tasks: Sequence[Any], workers: int) -> Iterator[Done]:
    """In the order that they finish."""
    waiting = deque(range(len(tasks)))
    while waiting:
        count = min(workers, len(waiting), _MOST_WORKERS)
        broken = []
        for position, result in _until_broken(work, tasks, waiting, count):
            if isinstance(result, BrokenProcessPool) and count > 1:
                broken.append(position)
            else:
                yield position, result
        # A process that dies takes its neighbours along. Alone, only the culprit dies again.
        for position in broken:
            yield from _until_broken(work, tasks, deque([position]), 1)


def _until_broken(
    work: Callable[[Any], Any], tasks: Sequence[Any], waiting: deque[int], workers: int
) -> Iterator[Done]:
    """Nothing is queued ahead, so that Ctrl-C or a dead process meets only what is running."""
    running: dict[Future, int] = {}
    with ProcessPoolExecutor(workers, initializer=_prepare) as pool:
        while True:
            with suppress(BrokenProcessPool):
                while waiting and len(running) < workers:
                    future = pool.submit(_interruptible, work, tasks[waiting[0]])
                    running[future] = waiting.popleft()
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                if isinstance(error := future.exception(), KeyboardInterrupt):
                    raise error
                yield running.pop(future), error or future.result()


def _prepare() -> None:
    # The processes fill the processors already.
    threadpool_limits(1)
    # An idle process would print a traceback on Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A parent that is killed cannot end its workers, so each watches it, on any system."""
    if parent := multiprocessing.parent_process():
        # A forked worker holds its elders' line to the parent open. They see a new parent's id.
        started_by = os.getppid()
        while parent.is_alive() and os.getppid() == started_by:
            parent.join(_SECONDS_TO_TIDY)
        # As on Ctrl-C, so that a study under way clears its temporary file and saves nothing.
        _thread.interrupt_main()
        time.sleep(_SECONDS_TO_TIDY)
        os._exit(1)


def _interruptible(work: Callable[[Any], Any], task: Any) -> Any:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return work(task)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
