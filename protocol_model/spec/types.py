"""The types of the language. Every value is a small integer."""

from dataclasses import dataclass
from enum import Enum
from functools import cache


class ModelError(Exception):
    """A rule or a property uses the language in a way that has no meaning."""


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
    """The integers from 0 to a top that the instance gives. A stored value stops at either end."""

    name: str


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
