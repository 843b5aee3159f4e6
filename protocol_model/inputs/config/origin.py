"""Where in a config something stands."""

from typing import NamedTuple

from protocol_model.errors import BadInput

SET_OPTION = "--set"
SKIP = "SKIP_CONFIG"
"""Given with --set, it lists files that are really absent, and lines to pass over as FILE:LINE."""


class Origin(NamedTuple):
    """The first line of a statement. For --set, `line` counts the options."""

    file: str
    line: int

    @property
    def place(self) -> tuple[str, int | None]:
        return self.file, None if self.file == SET_OPTION else self.line

    def __str__(self) -> str:
        return self.file if self.file == SET_OPTION else f"{self.file}:{self.line}"


class Skipped(NamedTuple):
    """A part of the config that was not read, and the line that names it."""

    name: str
    origin: Origin
    sentence: str
    """Why not, and what the user can do."""

    def __str__(self) -> str:
        return f"{self.origin}: {self.sentence}"


def refusal(cause: str, origin: Origin | None) -> BadInput:
    return BadInput(cause, *origin.place) if origin else BadInput(cause)
