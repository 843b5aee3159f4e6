"""What every analysis that judges properties returns: verdicts, and traces told in plain words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Verdict(StrEnum):
    HOLDS = "holds"
    VIOLATED = "violated"
    VACUOUS = "vacuous"
    UNKNOWN = "unknown"


class Method(StrEnum):
    """Only the first two can show that a property holds."""

    ENUMERATION = "enumeration"
    INDUCTION = "induction"
    BOUNDED = "bounded"
    RANDOM = "random"


@dataclass(frozen=True)
class Change:
    variable: str
    before: str
    after: str


@dataclass(frozen=True)
class Message:
    """An arrow between two daemons. It leaves in the step that lists it."""

    sender: str
    receiver: str
    text: str
    arrives: int | None
    """The index of the step in which it arrives; None if it is lost or still on its way."""
    lost: bool = False


@dataclass(frozen=True)
class Belief:
    """What one daemon takes to be so after a step, beside what is so."""

    daemon: str
    subject: str
    believed: str
    actual: str
    stale: bool


@dataclass(frozen=True)
class Asked:
    """What a free choice is about."""

    knob: str | None
    about: tuple[str, ...]


@dataclass(frozen=True)
class Step:
    action: str
    text: str
    actor: str
    arguments: Mapping[str, str] = field(default_factory=dict)
    choices: tuple[tuple[str, bool], ...] = ()
    """The questions that the pool leaves open, with the answers that this step relies on."""
    changes: tuple[Change, ...] = ()
    log: tuple[str, ...] = ()
    messages: tuple[Message, ...] = ()
    beliefs: tuple[Belief, ...] = ()
    asked: tuple[Asked, ...] = ()
    """One for each of `choices`."""


@dataclass(frozen=True)
class Trace:
    steps: tuple[Step, ...]
    failure: str
    """The clause of the property that fails, in plain words."""
    loop: int | None = None
    """The index of the step where a cycle begins; `len(steps)` if nothing more need happen."""
    states: tuple[Mapping[str, bool | int | str], ...] = ()
    """Every variable's value before the first step and after each step."""


@dataclass(frozen=True)
class Result:
    property: str
    description: str
    verdict: Verdict
    scope: str
    trace: Trace | None = None
    notes: tuple[str, ...] = ()
    method: Method | None = None
    """For `check` and `prove`."""


def exit_status(results: Iterable[Result]) -> int:
    verdicts = {result.verdict for result in results}
    if Verdict.VIOLATED in verdicts:
        return 1
    return 3 if Verdict.UNKNOWN in verdicts else 0
