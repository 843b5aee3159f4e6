"""Standard output and error that cannot end a run with a traceback or with status 1."""

import io
import sys
from typing import Any


class OutputLost(BaseException):
    """No OSError, since Rich and Typer answer a closed pipe with status 1: here, a violation."""

    def __init__(self, error: OSError) -> None:
        self.error = error


class _Stream(io.FileIO):
    """After its first failure it drops what is written."""

    is_needed = False
    _has_failed = False

    def write(self, data: Any) -> int:
        if not self._has_failed:
            try:
                return super().write(data)
            except OSError as error:
                self._has_failed = True
                if self.is_needed:
                    raise OutputLost(error) from None
        return len(data)


def guard() -> None:
    for name in ("stdout", "stderr"):
        if (old := getattr(sys, name)) is not None:
            stream = _Stream(old.fileno(), "w", closefd=False)
            stream.is_needed = name == "stdout"
            by_line = not stream.is_needed or old.isatty()
            buffer = io.BufferedWriter(stream)
            text = io.TextIOWrapper(buffer, old.encoding, "backslashreplace", None, by_line)
            setattr(sys, name, text)
