"""Where runs run: here, on every core, or on a Dask cluster."""

import itertools
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait

from motejury_node.errors import UserError
from motejury_simulator.experiments.runs import Outcome, run
from motejury_simulator.scenarios import Scenario

Tasks = Mapping[str, tuple[Scenario, str]]
_CONNECT_SECONDS = 10
_MOST_ON_A_CLUSTER = 2000


def run_all(tasks: Tasks, jobs: int | None, dask: str | None) -> Iterator[tuple[str, Outcome]]:
    """Each task's key and outcome, as it finishes."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    processes = min(jobs or cores, len(tasks))
    if dask and tasks:
        yield from _on_cluster(tasks, dask)
    elif processes > 1:
        yield from _in_processes(tasks, processes)
    else:
        yield from ((key, run(*task)) for key, task in tasks.items())


def _gather(executor: Executor, tasks: Tasks, at_once: int) -> Iterator[tuple[str, Outcome]]:
    """Holding tasks back leaves none to cancel, which a process pool does badly once Ctrl-C has broken it."""
    waiting = iter(tasks.items())
    running: dict[Future[Outcome], str] = {}
    while True:
        # Submitting starts the workers. They inherit the mask, so Ctrl-C cannot catch one amid its imports.
        _hold_interrupts(True)
        try:
            for key, task in itertools.islice(waiting, at_once - len(running)):
                running[executor.submit(run, *task)] = key
        finally:
            _hold_interrupts(False)
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future.result()


def _hold_interrupts(hold: bool) -> None:
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK if hold else signal.SIG_UNBLOCK, {signal.SIGINT})


def _in_processes(tasks: Tasks, processes: int) -> Iterator[tuple[str, Outcome]]:
    try:
        with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _follow_parent) as pool:
            yield from _gather(pool, tasks, processes)
    except BrokenExecutor:
        raise UserError(
            "a worker process died, perhaps for want of memory: run again with fewer jobs, and finished runs are kept"
        ) from None


def _follow_parent() -> None:
    """A worker goes quietly on Ctrl-C, and does not outlive a parent that is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _hold_interrupts(False)
    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(tasks: Tasks, address: str) -> Iterator[tuple[str, Outcome]]:
    try:
        from distributed import Client
    except ImportError:
        raise UserError('running on a cluster needs Dask: pip install ".[dask]" in a clone of motejury') from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield from _gather(client.get_executor(pure=False), tasks, _MOST_ON_A_CLUSTER)
