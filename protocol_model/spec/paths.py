"""Paths: the ways through an action, each a guard and its effects. Engines read only these."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Generic, TypeVar

from protocol_model.spec.terms import Op, Param, Term, conjoin, negate, operands
from protocol_model.spec.types import Declaration

Phrase = tuple[str | Term, ...]
"""Text with values left to fill in."""


@dataclass(frozen=True)
class Said:
    """A line that the acting daemon logs, or a sentence that tells what it did."""

    phrase: Phrase
    logged: bool


@dataclass(frozen=True)
class Occurrence:
    event: object
    arguments: tuple[Term, ...]


@dataclass(frozen=True)
class Choice:
    """A question that the instance leaves open. Each asking is answered afresh."""

    question: object
    arguments: tuple[Term, ...]
    position: int
    """How many of the path's records come before it."""


class Fate(Enum):
    DELIVERED = auto()
    """It leaves and arrives in this step."""
    SENT = auto()
    RECEIVED = auto()
    LOST = auto()
    MOVED = auto()


@dataclass(frozen=True)
class Transit:
    """Something that happens to a message. Only traces read it."""

    fate: Fate
    when: Term
    members: tuple[Param, ...]
    """It happens once for each combination of these for which `when` holds."""
    position: int
    """How many of the path's records come before it."""
    channel: object = None
    places: tuple[tuple[Term, ...], ...] = ()
    """Its index in the channel; if it is moved, the old and then the new."""
    envelope: tuple[Phrase, ...] = ()
    """Of one that leaves: sender, receiver and text."""


@dataclass(frozen=True)
class Overflow:
    variable: Declaration
    top: int | None
    """None if it goes below 0."""

    def __str__(self) -> str:
        end = "go below 0" if self.top is None else f"pass its top of {self.top}"
        return f"{self.variable.name} would {end}"


@dataclass(frozen=True)
class Effects:
    updates: Mapping[Declaration, Term]
    """Next values, all at once, in terms of the state before and of `formals(variable)`."""
    records: tuple[Said | Occurrence, ...]
    hits: Mapping[object, Term]
    """For each watched situation that can arise during the step, when it does."""
    rare: bool
    """Liveness assumes that such steps stop happening."""
    transits: tuple[Transit, ...] = ()
    overflows: Mapping[Overflow, Term] = field(default_factory=dict)
    """When the step would store a number that is out of its range."""


@dataclass(frozen=True, eq=False)
class Path:
    guard: tuple[Term, ...]
    """Conditions on the state before the step, in the order in which they were tested."""
    answers: tuple[tuple[Choice, bool], ...]
    effects: Effects


Leaf = TypeVar("Leaf")


@dataclass(frozen=True)
class Fork(Generic[Leaf]):
    test: Term | Choice
    yes: "Fork[Leaf] | Leaf"
    no: "Fork[Leaf] | Leaf"


Decision = tuple[Term | Choice, bool]


def explore(
    attempt: Callable[[Sequence[bool]], tuple[Sequence[Decision], Leaf]],
    script: Sequence[bool] = (),
) -> Fork[Leaf] | Leaf:
    """Run `attempt` once for each way through it. Past its script, an attempt decides for False."""
    decisions, leaf = attempt(script)
    tree: Fork[Leaf] | Leaf = leaf
    for depth in reversed(range(len(script), len(decisions))):
        other_way = [*(outcome for _, outcome in decisions[:depth]), True]
        tree = _fork(decisions[depth][0], explore(attempt, other_way), tree)
    return tree


def _fork(test: Term | Choice, yes: Fork[Leaf] | Leaf, no: Fork[Leaf] | Leaf) -> Fork[Leaf] | Leaf:
    """Join two subtrees, undoing the splits that Python's `and` and `or` made."""
    if yes == no:
        return yes
    if not isinstance(test, Choice):
        for outer, inner, sibling in ((test, yes, no), (negate(test), no, yes)):
            if isinstance(inner, Fork) and not isinstance(inner.test, Choice):
                if inner.no == sibling:
                    return Fork(conjoin((outer, inner.test)), inner.yes, sibling)
                if inner.yes == sibling:
                    return Fork(conjoin((outer, negate(inner.test))), inner.no, sibling)
    return Fork(test, yes, no)


def flatten(
    tree: Fork[Effects | None] | Effects | None,
    guard: tuple[Term, ...] = (),
    answers: tuple[tuple[Choice, bool], ...] = (),
) -> Iterator[Path]:
    if isinstance(tree, Effects):
        yield Path(guard, answers, tree)
    elif tree is not None:
        for outcome, branch in ((False, tree.no), (True, tree.yes)):
            if isinstance(tree.test, Choice):
                yield from flatten(branch, guard, (*answers, (tree.test, outcome)))
            else:
                condition = tree.test if outcome else negate(tree.test)
                yield from flatten(branch, guard + operands(Op.AND, condition), answers)
