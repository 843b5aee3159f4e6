"""What a property of quotas or fair share is. The properties are in `properties/quotas/`."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from protocol_model.analyses.outcomes.graph import Edge
from protocol_model.analyses.outcomes.overview import Overview
from protocol_model.inputs.python_files import BUILT_IN_PROPERTIES, run_file


class Breach(NamedTuple):
    about: Hashable
    """Tells whether two states have the same breach."""
    text: str
    batch: int | None = None
    """The jobs whose getting a claim mends it."""


class Blame(NamedTuple):
    knob: str | None
    """None if no knob turns the behaviour off."""
    text: str


@dataclass(frozen=True)
class QuotaProperty:
    name: str
    description: str
    breaches: Callable[[Overview], Iterator[Breach]] | None
    """None for the property that no cycle which makes a claim lies on a loop."""
    occurs: Callable[[Overview], bool]
    """The situation without which the property says nothing."""
    blame: Callable[[Overview, Breach, Sequence[Edge]], Blame]
    """It is also given the cycle that led to the breach, or the loop in which it lasts."""
    lasting: bool = True
    """Whether a breach violates it only if the breach can last for ever."""


@cache
def builtin() -> tuple[QuotaProperty, ...]:
    files = map(run_file, sorted(BUILT_IN_PROPERTIES.glob("quotas/*.py")))
    return tuple(
        each for file in files for each in file.values() if isinstance(each, QuotaProperty)
    )
