"""The types of the language. Every value is a small integer."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from typing import NamedTuple

MAX_NUMBER = 255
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
    # "<string>" is the __init__ that dataclasses write.
    while frame.f_back and (
        frame.f_globals.get("__package__") == __package__
        or (frame.f_code.co_filename, frame.f_code.co_name) == ("<string>", "__init__")
    ):
        frame = frame.f_back
    return Origin(frame.f_code.co_filename, frame.f_lineno)


class Declared:
    """Something that is of no use unless it is picked up, so whoever runs a file hears of it."""

    origin: Origin

    def declare(self) -> None:
        object.__setattr__(self, "origin", caller())
        if (collected := _collected.get(None)) is not None:
            collected.append(self)


_collected: ContextVar[list[Declared]] = ContextVar("collected")


@contextmanager
def collecting() -> Iterator[list[Declared]]:
    token = _collected.set([])
    try:
        yield _collected.get()
    finally:
        _collected.reset(token)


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
    size: int | None = None
    """How many members a search gives it, if the instance does not say."""

    def __post_init__(self) -> None:
        if self.ordered and not self.bounded:
            raise ModelError(f"{self.name} can be ordered only with bounded=True")
        _check_limit(self.name, "size", self.size)


@dataclass(frozen=True, eq=False)
class Range:
    """The integers from 0 to a top. A search reports any step that would store another."""

    name: str
    top: int | None = None
    """If None, the instance gives it."""

    def __post_init__(self) -> None:
        _check_limit(self.name, "top", self.top)


def _check_limit(name: str, what: str, number: object) -> None:
    if number is not None and not (type(number) is int and 1 <= number <= MAX_NUMBER):
        raise ModelError(f"the {what} of {name} must be from 1 to {MAX_NUMBER}, not {number!r}")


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


def check_sorts(user: str, sorts: Iterable[object]) -> None:
    for each in sorts:
        if not isinstance(each, Sort):
            raise ModelError(f"{user} takes sorts, such as Slot or Job, not {each!r}")


def check_type(user: str, kind: object) -> None:
    is_enum = isinstance(kind, type) and issubclass(kind, Enum)
    if not (kind is bool or is_enum or isinstance(kind, Sort | Range)):
        raise ModelError(f"the type of {user} must be bool, an Enum, a Sort or a Range: {kind!r}")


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
