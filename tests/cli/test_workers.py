import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from waldlab.cli.workers import streamed

forks = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")  # pytest's own threads

ENDLESS = """
import time
from contextlib import closing
from waldlab.cli.workers import streamed

try:
    with closing(streamed(time.sleep, [0] * 100 + [0.01] * 100_000, 2)) as results:
        for i, _ in enumerate(results):
            if i == 50:
                print("forked", flush=True)
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize("workers", [1, 2, 3])
@pytest.mark.parametrize("count", [0, 1, 17, 1000])
def test_results_keep_their_order(workers, count):
    assert list(streamed(lambda i: i * i, range(count), workers)) == [i * i for i in range(count)]


@forks
def test_only_a_long_job_goes_to_other_processes():
    assert set(streamed(lambda _: os.getpid(), range(10), 2)) == {os.getpid()}
    assert set(streamed(lambda _: os.getpid(), range(100), 2)) > {os.getpid()}


def test_a_workers_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(streamed(lambda i: 1 / (i - 90), range(100), 2))


@forks
def test_a_killed_worker_is_an_error_and_no_hang():
    def work(i):
        if i == 90:
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(OSError, match="a worker was killed"):
        list(streamed(work, range(100), 2))


@forks
def test_closing_stops_the_workers_within_their_chunks(tmp_path):
    def work(i):
        time.sleep(0.2 * (i >= 48))  # the first forked chunk ends at 48
        (tmp_path / str(i)).touch()

    results = streamed(work, range(5000), 2)
    for _ in range(20):
        next(results)
    results.close()
    assert len(list(tmp_path.iterdir())) < 48 + 32


@forks
@pytest.mark.parametrize("ending", ["Ctrl-C", "kill"])
def test_no_worker_outlives_its_parent_or_complains(ending):
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + ENDLESS
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as run:
        assert run.stdout.readline() == "forked\n"
        assert len(psutil.Process(run.pid).children()) == 2
        os.killpg(run.pid, signal.SIGINT) if ending == "Ctrl-C" else run.kill()
        out, complaints = run.communicate(timeout=60)  # the pipes close with the last worker
    assert (out, complaints) == ("interrupted\n" if ending == "Ctrl-C" else "", "")
