"""Rules, actions, variants that replace rules, and the model that they make up."""

import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Generic, ParamSpec, TypeVar, cast

from protocol_model.spec.records import Record
from protocol_model.spec.run import current
from protocol_model.spec.terms import Param, param
from protocol_model.spec.types import Declaration, ModelError, Sort, Type

P = ParamSpec("P")
R = TypeVar("R")


class Rule(Generic[P, R]):
    """A function that a variant may replace. The replacement can call `original`."""

    def __init__(self, original: Callable[P, R]) -> None:
        self.original = original
        self.name = original.__name__.replace("_", "-")
        self.description = summary(original)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return cast(R, current().context.replacements.get(self, self.original)(*args, **kwargs))

    def __repr__(self) -> str:
        return self.name


def rule(function: Callable[P, R]) -> Rule[P, R]:
    return Rule(function)


def summary(function: Callable[..., Any]) -> str:
    """The first paragraph of a docstring, or else the function's name."""
    text = inspect.getdoc(function) or function.__name__.replace("_", " ")
    return " ".join(text.split("\n\n")[0].split())


def parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    names = list(inspect.signature(function).parameters)
    if len(names) != count:
        raise ModelError(f"{function.__name__} must take {count} parameters, not {len(names)}")
    return names


class Fairness(Enum):
    NONE = "none"
    WEAK = "weak"
    """It happens if it stays possible."""
    STRONG = "strong"
    """It happens if it is possible again and again."""


SLOW_TIMERS = "slow timers"
"""Among the actors that a property does without, it stands for every slow action."""


class Action(Rule[..., None]):
    """One atomic step, for any members of the given sorts."""

    def __init__(
        self,
        body: Callable[..., None],
        sorts: Sequence[Sort],
        actor: str,
        fairness: Fairness,
        fair_per: Sequence[str] | None,
        urgent: bool,
        slow: bool,
    ) -> None:
        super().__init__(body)
        names = parameter_names(body, len(sorts))
        self.params: tuple[Param, ...] = tuple(map(param, sorts, names))
        self.actor = actor
        self.fairness = fairness
        self.fair_places = tuple(map(names.index, names if fair_per is None else fair_per))
        self.urgent = urgent
        self.slow = slow

    def may_stop(self, without: Collection[str]) -> bool:
        """Whether a property that does without these actors cannot count on this action."""
        return self.actor in without or (self.slow and SLOW_TIMERS in without)


def action(
    *sorts: Sort,
    by: str,
    fair: Fairness = Fairness.NONE,
    fair_per: Sequence[str] | None = None,
    urgent: bool = False,
    slow: bool = False,
) -> Callable[[Callable[..., None]], Action]:
    """Declare an action of the actor `by`.

    Fairness applies to each value of the parameters named in `fair_per` (by default all); the
    choice among the others is never fair. While an urgent action is possible, no other kind is.
    A slow one waits for a timer of five minutes or more.
    """
    return lambda body: Action(body, sorts, by, fair, fair_per, urgent, slow)


@dataclass(eq=False)
class Variant:
    """A change to a model: some rules replaced, some actions added."""

    name: str
    description: str
    replacements: dict[object, Callable[..., Any]] = field(default_factory=dict, init=False)
    additions: list[Action] = field(default_factory=list, init=False)
    fields: list[tuple[type[Record], str, Type]] = field(default_factory=list, init=False)

    def replaces(self, old: Rule[P, R]) -> Callable[[Callable[P, R]], Callable[P, R]]:
        if not isinstance(old, Rule):
            raise ModelError(f"{self.name} can replace only a rule or an action, not {old!r}")

        def register(new: Callable[P, R]) -> Callable[P, R]:
            self.replacements[old] = new
            return new

        return register

    def adds(self, new: Action) -> Action:
        self.additions.append(new)
        return new

    def adds_field(self, record: type[Record], name: str, kind: Type) -> None:
        """Every record of this kind gains the field, wherever it is kept or sent."""
        self.fields.append((record, name, kind))


@dataclass(frozen=True)
class Model:
    base: Sequence[Action]
    variants: Sequence[Variant] = ()
    related: Sequence[Declaration] = ()
    """Variables, all indexed by one sort, of whose combinations few occur. Naming them changes no
    behaviour: it spares the definition the paths for the other combinations."""

    @property
    def actions(self) -> list[Action]:
        return [*self.base, *(new for variant in self.variants for new in variant.additions)]

    def fields(self) -> dict[type, dict[str, Type]]:
        added: dict[type, dict[str, Type]] = {}
        for variant in self.variants:
            for record, name, kind in variant.fields:
                if hasattr(record, name) or name in added.setdefault(record, {}):
                    raise ModelError(f"{variant.name} adds {name}, which {record.__name__} has")
                added[record][name] = kind
        return added

    def replacements(self) -> dict[object, Callable[..., Any]]:
        replacer: dict[object, Variant] = {}
        for variant in self.variants:
            for old in variant.replacements:
                if replacer.setdefault(old, variant) is not variant:
                    raise ModelError(f"{replacer[old].name} and {variant.name} both replace {old}")
        return {old: variant.replacements[old] for old, variant in replacer.items()}
