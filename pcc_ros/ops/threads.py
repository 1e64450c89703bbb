"""Spreads CPU work over torch's own OpenMP threads.

A second pool would have to fight them for the cores, and this way `torch.set_num_threads` is the only bound needed.
"""

import ctypes
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import torch

from pcc_ros.ops.jit import Function

_TeamMember = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_run_team = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)


class _Job:
    def __init__(self, work: Callable[[int], object], count: int) -> None:
        self._work, self._items = work, iter(range(count))
        self._shifts: list[threading.Lock] = []  # one for each thread that has joined in, held while it works
        self.failures: list[BaseException] = []

    def drain(self) -> None:
        with (shift := threading.Lock()):
            self._shifts.append(shift)
            try:
                while not self.failures and (item := next(self._items, None)) is not None:
                    self._work(item)
            except BaseException as failure:  # ctypes would swallow it
                self.failures.append(failure)

    def share(self, board: "SimpleQueue[_Job | None]", helpers: int) -> None:
        """Wait only for the helpers that came in time, so that a busy core holds nothing up."""
        for _ in range(helpers):
            board.put(self)
        self.drain()
        for shift in self._shifts:
            with shift:
                pass


class _Membership(threading.local):
    board: SimpleQueue[_Job | None] | None = None  # where this thread's team looks for jobs


_membership = _Membership()


def spread(work: Callable[[int], object], count: int, threads: int | None = None) -> None:
    """Call `work(0)` to `work(count - 1)`.

    Within `work`, torch's operators keep to their own thread, and further calls of this function are shared with those
    of the `threads` that are idle.
    """
    job, threads = _Job(work, count), threads or min(count, torch.get_num_threads())
    if _membership.board is not None:
        job.share(_membership.board, threads - 1)
    elif threads > 1 and _run_team is not None:
        _lead_team(job, threads)
    else:
        job.drain()
    if job.failures:
        raise job.failures[0]


def _lead_team(job: _Job, threads: int) -> None:
    board: SimpleQueue[_Job | None] = SimpleQueue()
    leader = threading.get_ident()

    def take_part(_: object) -> None:
        try:
            _membership.board = board
            if threading.get_ident() == leader:
                job.share(board, threads - 1)
            else:
                for posted in iter(board.get, None):
                    posted.drain()
        except BaseException as failure:  # such as Ctrl-C while the leader waits
            job.failures.append(failure)
        finally:
            _membership.board = None
            board.put(None)  # each that leaves sends the next one home

    assert _run_team is not None
    _run_team(_TeamMember(take_part), None, threads, 0)


def spread_rows(work: Callable[[slice], object], count: int, step: int) -> None:
    """Like `spread`, for items so small that each call should take `step` of them."""
    spread(lambda task: work(slice(task * step, (task + 1) * step)), -(-count // step))


def for_each_cloud(function: Function, *arguments: Any) -> None:
    """Call a kernel once for each item of a batch. Tensors are indexed by the item, and the rest is passed as it is."""
    values = [value.numpy(force=True) if isinstance(value, torch.Tensor) else value for value in arguments]
    batched = [isinstance(value, torch.Tensor) for value in arguments]

    def run(item: int) -> None:
        function(*[value[item] if indexed else value for value, indexed in zip(values, batched, strict=True)])

    spread(run, len(arguments[0]))
