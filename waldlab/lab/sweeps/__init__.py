"""Stored runs, and sweeps of them on Dask (docs/experiments.md)."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from waldlab.errors import InputError
from waldlab.lab import suite
from waldlab.lab.sweeps.cluster import outcomes
from waldlab.lab.sweeps.plan import planned
from waldlab.lab.sweeps.runs import Run, Runs

__all__ = ["Run", "Runs", "sweep"]


def sweep(
    file: str | Path,
    data: str | Path | None = None,
    out: str | Path | None = None,
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    progress: Callable[[int, int, dict[Run, str]], object] = lambda done, total, failed: None,
) -> Runs:
    """Every run of a sweep file. Those that `out` does not hold yet are made and stored there.

    They run on the Dask `scheduler`, or else on `workers` local processes; 0 means in this one.
    `progress` gets the counts of runs ended and to make, and the runs that have just failed.
    """
    if workers is not None and (workers < 0 or scheduler):
        raise InputError("workers must be 0 or more, and does not go with a scheduler")
    store = suite.out_folder(out) / "runs"
    plan = planned(Path(file), suite.data_folder(data))
    runs = [Run(arm, seed, task, store / task.id) for (arm, seed), task in plan.items()]
    missing: dict[str, list[Run]] = {}  # arms with equal settings share a run
    for run in runs:
        if not run.is_stored:
            missing.setdefault(run.task.id, []).append(run)

    if missing:
        store.mkdir(parents=True, exist_ok=True)
        progress(0, len(missing), {})
    failures: dict[Run, str] = {}
    computed = 0
    tasks = [twins[0].task for twins in missing.values()]
    with closing(outcomes(tasks, scheduler, workers)) as ended:
        for done, (task, outcome) in enumerate(ended, 1):
            twins = missing[task.id]
            failed = {}
            if isinstance(outcome, str):
                failed = dict.fromkeys(twins, outcome)
            else:
                twins[0].store(outcome)
                computed += 1
            failures |= failed
            progress(done, len(missing), failed)
    finished = [run for run in runs if run not in failures]
    return Runs(finished, failures, computed)
