"""Shows on standard error that a long search is getting on."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from protocol_model.report.terminal import console

_SECONDS_BETWEEN_LINES = 3


@contextmanager
def working() -> Iterator[Callable[[str], None]]:
    errors = console(stderr=True)
    due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def report(text: str) -> None:
        nonlocal due
        status.update(text)
        if not errors.is_terminal and time.monotonic() > due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            errors.print(text)

    with errors.status("Checking") as status:
        yield report
