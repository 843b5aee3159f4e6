"""What the process that reads a config hands back."""

from typing import NamedTuple

from protocol_model.errors import BadInput

SUBSYSTEMS = ("TOOL", "STARTD", "NEGOTIATOR", "COLLECTOR", "SCHEDD")
SET_OPTION = "--set"


class Origin(NamedTuple):
    """Where a knob was last set. For --set, `line` counts the options."""

    file: str
    line: int

    def __str__(self) -> str:
        return self.file if self.file == SET_OPTION else f"{self.file}:{self.line}"


class Knob(NamedTuple):
    name: str
    text: str | None  # None if it cannot be expanded
    origin: Origin | None  # None for a default
    depends_on: tuple[str, ...]


class Table(NamedTuple):
    """The config as one subsystem sees it."""

    knobs: dict[str, Knob]  # by upper-case name
    files: tuple[str, ...]
    skipped: tuple[str, ...]


def refusal(cause: str, origin: Origin | None) -> BadInput:
    if origin is None:
        return BadInput(cause)
    return BadInput(cause, origin.file, None if origin.file == SET_OPTION else origin.line)
