"""The types of the language. Every value is a small integer."""

import inspect
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from typing import NamedTuple

NETWORK = "network"
"""The owner of what is on its way between daemons."""
OBSERVER = "observer"
"""The owner of what no daemon knows, and only properties read."""


class Origin(NamedTuple):
    file: str
    line: int


def caller() -> Origin:
    """The line, outside the language's own code, that is using the language."""
    frame = inspect.currentframe()
    assert frame
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return Origin(frame.f_code.co_filename, frame.f_lineno)


class ModelError(Exception):
    """A rule or a property uses the language in a way that has no meaning."""

    def __init__(self, cause: str, origin: Origin | None = None) -> None:
        super().__init__(cause)
        self.origin = origin
        """Where the mistake is, if that is not where it was found."""


@dataclass(frozen=True, eq=False)
class Sort:
    """A set of things, such as slots, whose size the instance gives. Members are 1..n; 0 is None.

    Rules can only ask whether two members are the same, so they treat all members alike and mean
    the same for any number of them.
    """

    name: str
    bounded: bool = False
    """Proofs keep the instance's size, and rules may be simplified for it."""
    ordered: bool = False
    """Members can be compared and added to. The sort must be bounded, and has no symmetry."""


@dataclass(frozen=True, eq=False)
class Range:
    """The integers from 0 to a top. A search reports any step that would store another."""

    name: str
    top: int | None = None
    """If None, the instance gives it."""


Type = Sort | Range | type[bool] | type[int] | type[Enum]

NOTHING = Sort("None")
"""The type of a bare `None`, which fits every sort."""


@dataclass(frozen=True, eq=False)
class Declaration:
    """A variable, or a constant table, with one value for each combination of members."""

    name: str
    type: Type
    per: tuple[Sort, ...]
    initial: int = 0
    constant: bool = False
    owner: str | None = None
    survives_restart: bool = False
    origin: Origin = field(default_factory=caller)

    def __repr__(self) -> str:
        return self.name


def is_open(kind: Type) -> bool:
    """Whether a definition must hold for any number of members of this type."""
    return isinstance(kind, Sort) and not kind.bounded


def is_number(kind: Type) -> bool:
    return kind is int or isinstance(kind, Range) or (isinstance(kind, Sort) and kind.ordered)


def type_name(kind: Type) -> str:
    return kind.name if isinstance(kind, Sort | Range) else kind.__name__


@cache
def encode(value: Enum | int | None) -> int:
    """An enumeration's members are numbered in the order in which they are written."""
    if isinstance(value, Enum):
        return list(type(value)).index(value)
    return int(value or 0)
