"""The two ways in which a run fails to give an answer."""

from pathlib import Path


class BadInput(Exception):
    """Something that the user gave us cannot be used. The command exits with status 2."""

    def __init__(self, cause: str, file: Path | str | None = None, line: int | None = None) -> None:
        super().__init__(cause, file, line)
        self.cause = cause
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}: {self.cause}" if place else self.cause


class CheckerFault(Exception):
    """The checker contradicts itself, so no verdict can be trusted. It exits with status 4."""
