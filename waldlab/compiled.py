"""How the package compiles its loops, and runs them on several threads."""

import os
import zlib
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")

# Numba's cache notices neither an edit to another file nor a change of bounds checking.
# Kernels take code and constants from two layers, whose checksum goes into their cached names.
_HERE = Path(__file__).parent
_SHARED = sorted([*_HERE.glob("features/*.py"), *_HERE.glob("detection/*.py")])
_CHECKSUM = zlib.crc32(b"".join(path.read_bytes() for path in _SHARED))
_STAMP = f"{_CHECKSUM:08x}{numba.config.BOUNDSCHECK or 0}"


def kernel(
    function: Callable[..., Any], *, variant: str = "", cached: bool = True, nogil: bool = True
) -> Any:
    """Compile on first use, keep the result on disk, and release the GIL while running."""
    function.__qualname__ = f"{function.__name__}_{variant}_{_STAMP}"
    return numba.njit(cache=cached, nogil=nogil, error_model="numpy")(function)


def brief_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that keeps the GIL, since it ends sooner than another thread could wake."""
    return kernel(function, nogil=False)


def cores() -> int:
    return int(numba.config.NUMBA_NUM_THREADS)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool a process, since a forked child inherits none of its threads."""
    return ThreadPoolExecutor(threads)


def spread(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """`work` on every item, with the results in order.

    The caller works too, and each thread fetches its own next item: waking a thread costs as much
    as scanning a small tile.
    """
    if threads == 1:
        return list(map(work, items))
    waiting = iter(list(enumerate(items)))
    results = {}

    def drain() -> None:
        try:
            for place, item in waiting:
                results[place] = work(item)
        finally:
            deque(waiting, maxlen=0)  # after an error or Ctrl-C, the others stop too

    helpers = [_pool(threads - 1, os.getpid()).submit(drain) for _ in range(threads - 1)]
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[place] for place in range(len(results))]
