import threading

import pytest
import torch

from pcc_ros import devices
from pcc_ros.ops.threads import spread


@pytest.fixture(autouse=True)
def two_threads():
    before = torch.get_num_threads()
    devices.set_threads(2)
    yield
    devices.set_threads(before)


def directly(work, count):
    spread(work, count)


def from_a_lone_task(work, count):
    spread(lambda _: spread(work, count), 1, threads=2)


EITHER_WAY = pytest.mark.parametrize("run", [directly, from_a_lone_task])


@EITHER_WAY
def test_kernels_use_as_many_threads_as_torch(run):
    both, seen = threading.Barrier(2, timeout=20), {}

    def work(item):
        both.wait()
        seen[item] = threading.get_native_id()

    run(work, 6)
    assert sorted(seen) == list(range(6))
    assert len(set(seen.values())) == 2


@EITHER_WAY
@pytest.mark.parametrize("failure", [ZeroDivisionError, KeyboardInterrupt])
@pytest.mark.parametrize("on_caller", [True, False])
def test_a_failure_on_any_thread_reaches_the_caller(run, failure, on_caller):
    both, failing = threading.Barrier(2, timeout=20), threading.get_ident()

    def work(_):
        both.wait()
        if (threading.get_ident() == failing) == on_caller:
            raise failure

    with pytest.raises(failure):
        run(work, 2)


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_nested_work_is_done_once_and_before_its_call_returns(threads):
    devices.set_threads(threads)
    whole = []

    def task(_):
        done = []
        spread(lambda item: done.append(int(torch.full((20_000,), item).max())), 7)
        whole.append(sorted(done))

    for tasks in range(20):
        spread(task, tasks, threads)
    assert whole == [list(range(7))] * sum(range(20))
