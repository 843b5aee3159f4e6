"""Rules, actions, variants that replace rules, and the model that they make up."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum
from functools import partial, reduce, wraps
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar, cast

from protocol_model.spec.expressions import Expr, Truth
from protocol_model.spec.messages import Channel
from protocol_model.spec.records import Field, Record
from protocol_model.spec.run import current
from protocol_model.spec.statements import Event
from protocol_model.spec.terms import Param, param
from protocol_model.spec.types import (
    Declaration,
    Declared,
    ModelError,
    Sort,
    Type,
    check_sorts,
    type_name,
)
from protocol_model.spec.users_code import origin_of, prepare

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

_beneath = ContextVar[dict[object, Callable[..., Any]]]("beneath")


class Rule(Generic[P, R]):
    """A function that a variant may replace. The replacement can call `original`."""

    def __init__(self, original: Callable[P, R]) -> None:
        self._original = original
        self.name = original.__name__.replace("_", "-")
        self.description = summary(original)
        self.signature = inspect.signature(original)

    @property
    def original(self) -> Callable[P, R]:
        """The rule without the replacement that asks, but with any past bug beneath that."""
        return _beneath.get({}).get(self, self._original)

    def __bool__(self) -> bool:
        raise ModelError(f"{self.original.__name__} is a rule, and so always true. Call it")

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        context = current().context
        if (new := context.replacements.get(self)) is None:
            return self.original(*args, **kwargs)
        context.called.add(self)
        return self._call(new, *args, **kwargs)

    def under(self, replacements: Mapping[object, Callable[..., Any]]) -> Callable[P, R]:
        """The rule as these leave it, for one that computes with plain values."""
        if (new := replacements.get(self)) is None:
            return self.original
        return partial(self._call, new)

    def _call(self, new: Callable[..., Any], /, *args: Any, **kwargs: Any) -> R:
        """A replacement is given every argument, so it need not repeat the rule's defaults."""
        given = self.signature.bind(*args, **kwargs)
        given.apply_defaults()
        return cast(R, self._checked(new, new(*given.args, **given.kwargs)))

    @property
    def parameters(self) -> list[str]:
        """As a replacement writes them. Those after a star are given by name."""
        declared = self.signature.parameters.values()
        bare = [each.replace(annotation=each.empty, default=each.empty) for each in declared]
        return str(inspect.Signature(bare))[1:-1].replace(",", " ").split()

    def _checked(self, new: Callable[..., Any], result: object) -> object:
        """What a replacement returns must be what the rule's callers expect."""
        kind = self.original.__annotations__.get("return", Any)
        if isinstance(kind, type) and issubclass(kind, Enum) and isinstance(result, Expr):
            return result.which(kind)
        if kind in (bool, Truth, Expr):
            name, fits = "a value", isinstance(result, Expr | Enum | int)
        elif kind is None:
            name, fits = "nothing (a guard is require(...))", result is None
        elif kind is float:
            name, fits = "a number", isinstance(result, int | float)
        else:
            is_class = isinstance(kind, type) and kind is not Any
            name, fits = getattr(kind, "__name__", ""), not is_class or isinstance(result, kind)
        if not fits:
            cause = f"in place of {self.name}, this must return {name}, not {result!r}"
            raise ModelError(cause, origin_of(new))
        return result

    def __repr__(self) -> str:
        return self.name


def rule(function: Callable[P, R]) -> Rule[P, R]:
    return Rule(function)


def summary(function: Callable[..., Any]) -> str:
    """The first paragraph of a docstring, or else the function's name."""
    text = inspect.getdoc(function) or function.__name__.replace("_", " ")
    return " ".join(text.split("\n\n")[0].split())


def parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    if isinstance(function, Rule):
        raise ModelError(f"{function.name} is a rule or an action already")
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


class Action(Rule[..., None], Declared):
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
        check_sorts("@action", sorts)
        names = parameter_names(body, len(sorts))
        if not isinstance(actor, str):
            raise ModelError(f"by= takes an actor, such as SCHEDD, not {actor!r}")
        if not set(fair_per or ()) <= set(names):
            raise ModelError(f"fair_per= takes some of the parameters' names: {names}")
        super().__init__(body)
        self.declare()
        self.params: tuple[Param, ...] = tuple(map(param, sorts, names))
        self.actor = actor
        self.fairness = Fairness(fairness)
        self.fair_places = tuple(map(names.index, names if fair_per is None else fair_per))
        self.urgent = urgent
        self.slow = slow

    @property
    def waits_out_urgent_steps(self) -> bool:
        """It stays possible, as far as fairness goes, while urgent steps that must end go on."""
        return self.fairness is Fairness.WEAK and not self.urgent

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
class Variant(Declared):
    """A change to a model: some rules replaced, some actions and fields added."""

    name: str
    description: str
    replacements: dict[object, Callable[..., Any]] = field(default_factory=dict, init=False)
    additions: list[Action] = field(default_factory=list, init=False)
    fields: list[tuple[type[Record], str, Field]] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.declare()

    can_be_built_on: ClassVar[bool] = False
    """Whether another variant may replace the same rules."""

    def replaces(self, old: Rule[P, R]) -> Callable[[Callable[P, R]], Callable[P, R]]:
        if not isinstance(old, Rule):
            name = getattr(old, "__name__", old)
            raise ModelError(f"{name} cannot be replaced. `check-protocol list` names what can")

        return partial(self._register, old, old.parameters)

    def on(self, event: Event) -> Callable[[Callable[..., None]], Callable[..., None]]:
        """The function is run whenever a rule emits the event, with the event's arguments."""
        if not isinstance(event, Event):
            raise ModelError(f"on(...) needs an event, such as events.job_starts, not {event!r}")
        return partial(self._register, event, list(map(type_name, event.types)))

    def _register(self, old: object, parameters: Sequence[str], new: F) -> F:
        if isinstance(new, Action):
            raise ModelError(
                f"a replacement keeps the actor and timing of {old}: leave out @action"
            )
        if old in self.replacements:
            raise ModelError(f"{self.name} changes {old} twice")
        star = parameters.index("*") if "*" in parameters else len(parameters)
        try:
            inspect.signature(new).bind(*parameters[:star], **dict.fromkeys(parameters[star + 1 :]))
        except TypeError:
            raise ModelError(f"for {old}, this must take ({', '.join(parameters)})") from None
        self.replacements[old] = new
        return new

    def adds(self, new: Action) -> Action:
        if not isinstance(new, Action):
            raise ModelError("only an action can be added: put @action(...) below @variant.adds")
        self.additions.append(new)
        return new

    def adds_field(self, record: type[Record], name: str, kind: Type) -> None:
        """Every record of this kind gains the field, wherever it is kept or sent."""
        if not (isinstance(record, type) and issubclass(record, Record)):
            raise ModelError(f"only a kind of record, such as ads.Ad, has fields: not {record!r}")
        if (
            name in record.declared
            or hasattr(Record, name)
            or hasattr(Channel, name)
            or name == "present"
        ):
            raise ModelError(f"{record.__name__} has a {name} already")
        self.fields.append((record, name, Field(kind)))


@dataclass(frozen=True)
class Model:
    base: Sequence[Action]
    variants: Sequence[Variant] = ()
    related: Sequence[Declaration] = ()
    """Variables, all indexed by one sort, of whose combinations few occur. Naming them changes no
    behaviour: it spares the definition the paths for the other combinations."""

    def __post_init__(self) -> None:
        for function in (
            *self.actions,
            *(f for v in self.variants for f in v.replacements.values()),
        ):
            prepare(function)

    @property
    def actions(self) -> list[Action]:
        return [*self.base, *(new for variant in self.variants for new in variant.additions)]

    def fields(self) -> dict[type, dict[str, Field]]:
        added: dict[type, dict[str, Field]] = {}
        for variant in self.variants:
            for record, name, new in variant.fields:
                if name in added.setdefault(record, {}):
                    raise ModelError(f"{name} is added to {record.__name__} twice", variant.origin)
                added[record][name] = new
        return added

    def replacements(self) -> dict[object, Callable[..., Any]]:
        """Where several replace one rule, each takes the one before it for the original."""
        layers: dict[object, list[Variant]] = {}
        for variant in sorted(self.variants, key=lambda each: not each.can_be_built_on):
            for old in variant.replacements:
                lower = layers.setdefault(old, [])
                if lower and not (lower[-1].can_be_built_on or isinstance(old, Event)):
                    raise ModelError(
                        f"{lower[-1].name} and {variant.name} both replace {old}",
                        origin_of(variant.replacements[old]),
                    )
                lower.append(variant)
        return {old: _stacked(old, [v.replacements[old] for v in layers[old]]) for old in layers}


def _stacked(old: Any, layers: Sequence[Callable[..., Any]]) -> Callable[..., Any]:
    if isinstance(old, Event):
        return lambda *arguments: [reaction(*arguments) for reaction in layers]

    def on(lower: Callable[..., Any], upper: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(upper)
        def both(*args: Any, **kwargs: Any) -> Any:
            token = _beneath.set({**_beneath.get({}), old: lower})
            try:
                return upper(*args, **kwargs)
            finally:
                _beneath.reset(token)

        return both

    return reduce(on, layers, old.original) if len(layers) > 1 else layers[0]
