import threading

import pytest

from fedspeak.engine.workers import Workers


def test_spare_work_runs_beside_the_jobs_and_then_gives_up_its_core():
    started, both = threading.Event(), threading.Barrier(2, timeout=10)
    overlapped = []

    def work(_, item):
        started.set()
        both.wait()  # which only two threads at once get past
        return item

    workers = Workers(2, meanwhile=lambda: overlapped.append(started.wait(10)))
    assert sorted(workers.map(work, None, [1, 2], "Testing")) == [1, 2]
    assert overlapped == [True]


def test_an_error_in_spare_work_is_raised_and_leaves_no_thread_waiting():
    before = threading.active_count()
    with pytest.raises(ZeroDivisionError):
        list(Workers(2, meanwhile=lambda: 1 / 0).map(max, 0, [1, 2], "Testing"))
    assert threading.active_count() <= before
