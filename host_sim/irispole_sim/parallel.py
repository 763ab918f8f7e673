"""Spreads jobs over the machine's cores."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from irispole.core.errors import IrispoleError
from irispole.runtime.process import CONTEXT

Job = TypeVar("Job")
Result = TypeVar("Result")
_LEAST_JOBS_A_WORKER = 2
_QUEUED_JOBS_A_WORKER = 4  # bounds the results that wait in memory
_work: Callable[[Any], Any]  # in a worker


def in_order(work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """Workers are forked, so `work` may be a closure over models and galleries, which are never copied."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(jobs) // _LEAST_JOBS_A_WORKER)
    if workers < 2:
        yield from map(work, jobs)
        return
    pool = ProcessPoolExecutor(workers, CONTEXT, _start_worker, (work,))
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(_run, job))
            if len(pending) > workers * _QUEUED_JOBS_A_WORKER:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool:
        raise IrispoleError(
            "a worker died, perhaps for lack of memory; what was done so far is intact"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run(job: Any) -> Any:
    return _work(job)
