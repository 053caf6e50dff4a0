import time

import pytest

from waldlab.compiled import spread


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_results_keep_their_order_even_when_nested(threads):
    def work(i):
        time.sleep(0.001 * (i % 3))
        return sum(spread(abs, [i, -i], threads))

    assert spread(work, range(60), threads) == list(range(0, 120, 2))


def test_an_error_in_any_thread_stops_the_rest():
    done = []

    def work(i):
        time.sleep(0.001)
        done.append(1 / (i - 5))

    with pytest.raises(ZeroDivisionError):
        spread(work, range(5000), 3)
    assert len(done) < 2500
