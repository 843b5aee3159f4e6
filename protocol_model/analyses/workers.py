"""Runs tasks on local cores, or on a Dask cluster. Results keep the tasks' order."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from protocol_model.engines.resources import cores
from protocol_model.errors import BadInput, CheckerFault

CONNECT_SECONDS = 10
_PACKAGE = Path(__file__).resolve().parents[1]
_ONE_AT_A_TIME = threading.Lock()
"""A Dask worker has threads, but neither Z3 nor HTCondor's library may be shared among them."""


@dataclass(frozen=True)
class Task:
    work: Callable[[], Any]
    files: Sequence[Path]
    """Those of the user's that it reads."""


def run_locally(
    workers: int | None, tasks: Sequence[Task], progress: Callable[[int], None]
) -> list[Any]:
    workers = min(workers or cores(), len(tasks))
    if workers > 1:
        return _in_processes(workers, tasks, progress)
    results = []
    for task in tasks:
        results.append(task.work())
        progress(len(results))
    return results


def _in_processes(
    workers: int, tasks: Sequence[Task], progress: Callable[[int], None]
) -> list[Any]:
    context, others = multiprocessing.get_context("spawn"), set(multiprocessing.active_children())
    with exiting_on_sigterm(), ProcessPoolExecutor(workers, context, _follow_parent) as executor:
        try:
            futures = [executor.submit(task.work) for task in tasks]
            return _gather(futures, as_completed(futures), progress)
        except BaseException as error:
            for process in set(multiprocessing.active_children()) - others:
                process.terminate()
            if isinstance(error, BrokenProcessPool):
                raise CheckerFault("a worker died; if memory ran out, lower --workers") from None
            raise


@contextmanager
def exiting_on_sigterm() -> Iterator[None]:
    """So that what was started is cleaned up. A program's own handler stays."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and ends when that does, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _gather(
    futures: Sequence[Any], as_done: Iterable[Any], progress: Callable[[int], None]
) -> list[Any]:
    results = {}
    for future in as_done:
        results[future] = future.result()
        progress(len(results))
    return [results[future] for future in futures]


def run_on_cluster(
    address: str, tasks: Sequence[Task], progress: Callable[[int], None]
) -> list[Any]:
    results: list[Any] = []
    with on_cluster(address, tasks) as in_order:
        progress(0)
        for result in in_order:
            results.append(result)
            progress(len(results))
    return results


@contextmanager
def on_cluster(
    address: str, tasks: Sequence[Task], seconds: float | None = None
) -> Iterator[Iterator[Any]]:
    """Tasks that have not begun when this ends are dropped, and so are results that take more than
    `seconds`. The scheduler gives the tasks of a worker that dies to the others."""
    ends = seconds and time.monotonic() + seconds
    try:
        import distributed
    except ImportError:
        raise BadInput("--scheduler needs Dask: pip install 'check-protocol[dask]'") from None
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        futures = [
            client.submit(_if_alike, task, _digest_of_rules(), _digest_of_files(task), pure=False)
            for task in tasks
        ]

        def in_time(future: Any) -> bool:
            with suppress(TimeoutError):
                future.exception(ends and max(ends - time.monotonic(), 0.001))
            return bool(future.done())

        try:
            yield (future.result() for future in futures if in_time(future))
        except (dask.KilledWorker, dask.CancelledError) as error:
            raise CheckerFault(f"the cluster gave up on a check: {error}") from None


def _if_alike(task: Task, rules: str, files: str) -> Any:
    """A verdict from a worker with other rules or other files would be about something else."""
    if _digest_of_rules() != rules:
        raise BadInput("a worker has another version of check-protocol; restart it with this one")
    if _digest_of_files(task) != files:
        names = ", ".join(map(str, task.files))
        raise BadInput(f"a worker does not see these files as they are here: {names}")
    with _ONE_AT_A_TIME:
        return task.work()


@cache
def _digest_of_rules() -> str:
    """A wheel has the properties inside the package, and a checkout has them beside it."""
    packed = _PACKAGE / "properties"
    properties = packed if packed.is_dir() else _PACKAGE.parent / "properties"
    sources = [path for path in sorted(_PACKAGE.rglob("*.py")) if packed not in path.parents]
    return _digest([*sources, *sorted(properties.rglob("*.py")), _PACKAGE / "scenarios"])


def _digest_of_files(task: Task) -> str:
    """The package's own count among the rules, as a worker may have them elsewhere."""
    return _digest(path for path in task.files if _PACKAGE not in path.parents)


def _digest(paths: Iterable[Path]) -> str:
    files = (each for path in paths for each in (sorted(path.rglob("*")) or [path]))
    return sha256(b"\0".join(f.read_bytes() for f in files if f.is_file())).hexdigest()
