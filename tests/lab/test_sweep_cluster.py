"""Sweeps on real Dask processes, all on the loopback interface."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import dask
import pandas as pd
import psutil
import pytest
from distributed import Client  # at once, or a `dask.config.set` would drop its defaults on exit

from waldlab import InputError
from waldlab.lab import suite
from waldlab.lab.sweeps import cluster, sweep

QUICK = suite.EXPERIMENTS / "quick.toml"
IMPATIENT = {
    "distributed.scheduler.allowed-failures": 0,
    "distributed.deploy.lost-worker-timeout": "0.1s",
}


@contextmanager
def started(*command):
    """A module in a process group of its own, which ends with the block."""
    process = subprocess.Popen(
        [sys.executable, "-m", *map(str, command)],
        stderr=subprocess.PIPE if command[0] == "waldlab" else subprocess.DEVNULL,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as in a terminal
    )
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def stand_in(work):
    return SimpleNamespace(settings={}, is_as_planned=lambda: True, write=work)


def figures(runs):
    return runs.table().drop(columns="cpu_seconds")


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    return sweep(QUICK, out=tmp_path_factory.mktemp("serial"), workers=0)


def test_an_unreachable_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"scheduler {address}: cannot be reached"):
            sweep(QUICK, out=tmp_path, scheduler=address)


@pytest.mark.slow
def test_only_the_run_that_kills_workers_fails():
    tasks = [stand_in(lambda folder: os._exit(1)), stand_in(lambda folder: {})]
    with dask.config.set(IMPATIENT):
        outcomes = list(cluster.outcomes(tasks, None, workers=1))
    assert len(outcomes) == 2
    assert [task for task, outcome in outcomes if outcome == cluster.KILLED] == tasks[:1]


@pytest.mark.slow
def test_a_local_worker_that_is_lost_for_good_is_replaced():
    with dask.config.set(IMPATIENT), cluster._local(workers=1, tasks=1) as client:
        [nanny] = client.cluster.workers.values()
        client.sync(nanny.close)  # as it does when a restart fails
        assert client.submit(abs, -1).result(timeout=120) == 1


@pytest.mark.slow
def test_a_worker_killed_mid_run_changes_nothing(tmp_path, serial):
    contact = tmp_path / "scheduler.json"
    loopback = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"
    common = *loopback, "--scheduler-file", contact
    worker = "dask", "worker", *common, "--nthreads", 1, "--no-nanny"
    with (
        started("dask", "scheduler", *common, "--port", 0),
        started(*worker, "--name", "victim") as victim,
        started(*worker),
        Client(scheduler_file=contact, set_as_default=False) as watcher,
    ):
        watcher.wait_for_workers(2, timeout=300)
        workers = watcher.scheduler_info()["workers"]
        [address] = (at for at, about in workers.items() if about["name"] == "victim")

        def kill_once_busy(done, total, failed):
            if done and victim.poll() is None and watcher.processing()[address]:
                victim.kill()
                victim.wait()

        scheduler = json.loads(contact.read_text())["address"]
        runs = sweep(QUICK, out=tmp_path, scheduler=scheduler, progress=kill_once_busy)
        assert victim.returncode == -signal.SIGKILL
    assert not runs.failures
    pd.testing.assert_frame_equal(figures(runs), figures(serial))
    for ours, theirs in zip(runs.finished, serial.finished, strict=True):
        assert len({(run.folder / "model.json").read_bytes() for run in (ours, theirs)}) == 1


@pytest.mark.slow
@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_a_local_sweep_stays_on_loopback_and_resumes(tmp_path, serial, how):
    with started("waldlab", "sweep", QUICK, "--out", tmp_path, "--workers", 1) as process:
        wait_for(lambda: any(tmp_path.glob("runs/*/run.json")) or process.poll() is not None)
        family = [own := psutil.Process(process.pid), *own.children(recursive=True)]
        sockets = [c for member in family for c in member.net_connections()]
        assert {c.laddr.ip for c in sockets if c.status == "LISTEN"} == {"127.0.0.1"}
        if how == "kill":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGINT)
        said = process.communicate(timeout=120)[1]  # ends when no worker is left to hold the pipe
    if how == "ctrl-c":
        assert process.returncode == 130 and "Traceback" not in said, said
    runs = sweep(QUICK, out=tmp_path, workers=0)
    assert 0 < runs.computed < len(serial.finished)
    pd.testing.assert_frame_equal(figures(runs), figures(serial))
