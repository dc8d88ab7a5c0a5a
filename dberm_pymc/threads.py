"""Use all the cores: threads for compiled code, which releases the interpreter's lock, and processes for the rest."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

_SHARED = ContextVar("cores_are_shared", default=False)


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def one_core() -> Iterator[None]:
    """Keep `parallel_map` on the calling thread, for work that is already spread over the cores."""
    token = _SHARED.set(True)
    try:
        yield
    finally:
        _SHARED.reset(token)


def parallel_map[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` on threads. Ctrl-C returns at once, and the items that have started finish unseen."""
    if _SHARED.get():
        return list(map(function, items))
    pool = ThreadPoolExecutor(cores())
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def local_processes(most: int) -> Iterator[Executor]:
    """A process for each core, up to `most`, for work that holds the interpreter's lock."""
    # Unlike the standard pool, loky does not re-run the user's script in each worker.
    import loky

    environment = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    pool = loky.ProcessPoolExecutor(min(cores(), most), timeout=30, env=environment)
    try:
        yield pool
        pool.shutdown()
    finally:
        pool.shutdown(kill_workers=True)
