"""Where work runs and what it shows meanwhile: threads, a cluster, compiled loops and progress bars."""

import contextvars
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from testbed.core.errors import Error

T = TypeVar("T")
R = TypeVar("R")
Spreader = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]

cluster: contextvars.ContextVar[Spreader | None] = contextvars.ContextVar("cluster", default=None)
_bar_shown = contextvars.ContextVar("bar_shown", default=False)


def compiled(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a loop with numba, so that it runs on any thread. The machine code is kept where a folder allows."""
    from numba import njit

    if function is None:
        return lambda function: compiled(function, **options)
    try:
        return njit(nogil=True, cache=True, **options)(function)
    except RuntimeError:  # a read-only install, and no home
        return njit(nogil=True, **options)(function)


def thread_count() -> int:
    """Return the number of cores that this process may use, or `TESTBED_THREADS`."""
    if given := os.environ.get("TESTBED_THREADS"):
        if not given.isdecimal() or int(given) < 1:
            raise Error(f"TESTBED_THREADS must be a whole number above 0, not {given!r}")
        return int(given)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `function(item)` in order, computed on all cores. Only a few items are taken ahead of the results."""
    threads = thread_count()
    if threads == 1 or (isinstance(items, Sequence) and len(items) < 2):
        yield from map(function, items)
        return
    pool, pending = ThreadPoolExecutor(threads), deque[Future[R]]()
    try:
        for item in items:
            pending.append(pool.submit(contextvars.copy_context().run, function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def spread(function: Callable[[T], R], items: Sequence[T], label: str = "Working") -> list[R]:
    """Return `function(item)` for each item: on the cluster under `run --scheduler`, else here, one by one.

    The function and the items must pickle, and a result must not depend on where it was computed.
    """
    if spreader := cluster.get():
        return spreader(function, items)
    return [function(item) for item in progress(items, label)]


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, with a bar on standard error if that is a terminal and shows no bar yet."""
    if _bar_shown.get() or not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    _bar_shown.set(True)
    try:
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            yield from bar.track(items, total=total, description=escape(label))
    finally:
        _bar_shown.set(False)
