"""Performing tasks: on a local Dask cluster, on the user's own, or in this process."""

import logging
import signal
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from waldlab.compiled import cores
from waldlab.errors import InputError
from waldlab.lab.sweeps.tasks import Files, Task, perform

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 5
WORKER_BYTES = 3.5e9  # what the study's largest run needs
KILLED = "it killed every worker that tried it, perhaps for lack of memory"

Outcomes = Generator[tuple[Task, Files | str], None, None]  # each task's files, or why it failed


def outcomes(tasks: Sequence[Task], scheduler: str | None, workers: int | None) -> Outcomes:
    """As tasks end. They start in the order given, and Dask repeats one whose worker dies."""
    if not tasks or workers == 0:
        yield from ((task, _attempt(task)) for task in tasks)
        return
    with _remote(scheduler) if scheduler else _local(workers, len(tasks)) as client:
        suspects = []
        for task, outcome in _submitted(client, tasks):
            if outcome == KILLED:
                suspects.append(task)
            else:
                yield task, outcome
        # Dask also blames the tasks that only waited on a dead worker. Alone, each shows its guilt.
        if len(suspects) == 1:
            yield suspects[0], KILLED
        else:
            for task in suspects:
                yield from _submitted(client, [task])


def _submitted(client: Any, tasks: Sequence[Task]) -> Outcomes:
    from distributed import KilledWorker, as_completed

    waiting = {
        client.submit(_attempt, task, pure=False, priority=-place): task
        for place, task in enumerate(tasks)
    }
    for future in as_completed(list(waiting), loop=client.loop):
        try:
            outcome = future.result()
        except KilledWorker:
            outcome = KILLED
        except CancelledError:
            outcome = "the scheduler was lost"
        except Exception as error:  # such as a worker that cannot import waldlab
            outcome = _one_line(error)
        yield waiting.pop(future), outcome
        future.release()


def _attempt(task: Task) -> Files | str:
    try:
        return perform(task)
    except Exception as error:
        return _one_line(error)


def _one_line(error: Exception) -> str:
    message = " ".join(str(error).split())
    return message if isinstance(error, InputError) else f"{type(error).__name__}: {message}"


def _remote(scheduler: str) -> Any:
    from distributed import Client

    try:
        return Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"scheduler {scheduler}: cannot be reached: {error}") from error


@contextmanager
def _local(workers: int | None, tasks: int) -> Iterator[Any]:
    from distributed import Client, LocalCluster
    from distributed.system import MEMORY_LIMIT

    affordable = max(1, int(MEMORY_LIMIT / WORKER_BYTES))
    count = min(workers or min(cores(), affordable), tasks)
    cluster = LocalCluster(
        n_workers=count,
        threads_per_worker=1,
        memory_limit=None,  # Dask would pause a worker for good, having nothing to spill
        host=LOOPBACK,
        dashboard_address=f"{LOOPBACK}:0",  # even without a dashboard, it serves HTTP somewhere
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        cluster.adapt(minimum=count, maximum=count)  # or a worker whose restart fails stays lost
        client.register_worker_callbacks(_leave_interrupts_to_the_sweep)  # restarted ones too
        yield client


def _leave_interrupts_to_the_sweep() -> None:
    """Ctrl-C reaches every local worker too, and each would print a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
