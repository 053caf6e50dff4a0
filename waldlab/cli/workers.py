"""One job on many files, with every core busy and the results in order."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

ON_THREADS = 8  # items a worker, before it pays to fork
LARGEST_CHUNK = 32

_job: Callable[[int], Any]  # set in a worker process only


def streamed(
    work: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Generator[Result, None, None]:
    """`work` on each item. Closing the generator stops the workers after their present item.

    On small photos threads mostly wait for the GIL. So they take only the first few items, which
    loads the kernels, and forked processes inherit those for the rest. Only Linux forks safely.
    """
    if workers == 1:
        yield from map(work, items)
        return
    first = ON_THREADS * workers if sys.platform == "linux" else len(items)
    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(work, items[:first])
    if rest := items[first:]:
        yield from _forked(work, rest, workers)


def _forked(
    work: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Generator[Result, None, None]:
    context = multiprocessing.get_context("fork")
    stopped = context.RawValue("b", False)  # no lock, which a killed worker might hold

    def job(index: int) -> Result | None:
        return None if stopped.value else work(items[index])

    chunk = min(1 + len(items) // (16 * workers), LARGEST_CHUNK)
    with ProcessPoolExecutor(workers, context, _start, (job,)) as pool:
        try:
            yield from pool.map(_run, range(len(items)), chunksize=chunk)
        except BrokenProcessPool as error:
            raise OSError("a worker was killed; if memory ran out, use fewer --threads") from error
        finally:
            stopped.value = True


def _start(job: Callable[[int], Any]) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _run(index: int) -> Any:
    return _job(index)


def _end_with_parent() -> None:
    """The pool alone would leave its workers waiting for ever if the parent is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
