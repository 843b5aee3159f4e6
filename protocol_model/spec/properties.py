"""Properties, all built from situations: things that can be so in a state or at an event."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from protocol_model.spec.expressions import Expr, Value, as_condition
from protocol_model.spec.model import parameter_names, summary
from protocol_model.spec.statements import Event
from protocol_model.spec.types import Declared, ModelError, Sort, Type, check_sorts
from protocol_model.spec.users_code import origin_of

Predicate = Callable[..., Value]


@dataclass(frozen=True, eq=False)
class Situation:
    """It arises when the predicate is true of some members. Its docstring describes it."""

    description: str
    predicate: Predicate
    event: Event | None
    parameters: dict[str, Type]
    """The event's arguments, then the members."""

    @property
    def name(self) -> str:
        return self.predicate.__name__.replace("_", "-")

    def __call__(self, *arguments: Expr) -> Value:
        if (truth := self.predicate(*arguments)) is None:
            raise ModelError(
                f"the situation {self.predicate.__name__} returns nothing",
                origin_of(self.predicate),
            )
        try:
            as_condition(truth)
        except ModelError as error:
            raise ModelError(
                f"the situation {self.predicate.__name__} must be true or false: {error}",
                origin_of(self.predicate),
            ) from None
        return truth


def _situation(event: Event | None, sorts: Sequence[Sort]) -> Callable[[Predicate], Situation]:
    check_sorts("@at(event, ...) or @in_state(...)", sorts)

    def declare(predicate: Predicate) -> Situation:
        types = (*(event.types if event else ()), *sorts)
        parameters = dict(zip(parameter_names(predicate, len(types)), types, strict=True))
        return Situation(summary(predicate), predicate, event, parameters)

    return declare


def in_state(*sorts: Sort) -> Callable[[Predicate], Situation]:
    """A situation between steps."""
    return _situation(None, sorts)


def at(event: Event, *sorts: Sort) -> Callable[[Predicate], Situation]:
    """A situation at the instant of an event, with the variables as they are right then."""
    if not isinstance(event, Event):
        raise ModelError(f"@at needs an event, such as events.job_starts, not {event!r}")
    return _situation(event, sorts)


@dataclass(frozen=True)
class Watch:
    """A situation, told apart by the members that the parameters named in `subjects` stand for."""

    situation: Situation
    subjects: tuple[tuple[str, Sort], ...] = ()


def _validate(name: str, *lists: object) -> None:
    for given in lists:
        if not isinstance(given, list | tuple) or not given:
            raise ModelError(f"{name} needs a list of one or more situations")
        if not all(isinstance(each, Situation) for each in given):
            raise ModelError(f"{name} needs situations: functions marked @at or @in_state")


@dataclass(frozen=True, eq=False)
class Safety(Declared):
    """None of the situations in `never` ever arises."""

    name: str
    description: str
    never: Sequence[Situation]
    matters_when: Situation

    def __post_init__(self) -> None:
        _validate(self.name, self.never, [self.matters_when])
        self.declare()

    @property
    def watches(self) -> list[Watch]:
        return [Watch(situation) for situation in (*self.never, self.matters_when)]


@dataclass(frozen=True, eq=False)
class _Progress(Declared):
    """A parameter that has the same name in `whenever` and in a goal is the same member."""

    name: str
    description: str
    whenever: Situation
    eventually: Sequence[Situation]

    def __post_init__(self) -> None:
        _validate(self.name, [self.whenever], self.eventually)
        self.declare()

    @property
    def subjects(self) -> tuple[tuple[str, Sort], ...]:
        return tuple(
            (name, kind)
            for name, kind in self.whenever.parameters.items()
            if isinstance(kind, Sort)
            and any(goal.parameters.get(name) is kind for goal in self.eventually)
        )

    @property
    def watches(self) -> list[Watch]:
        return [Watch(situation, self.subjects) for situation in (self.whenever, *self.eventually)]


@dataclass(frozen=True, eq=False)
class Liveness(_Progress):
    """On every fair run, `whenever` is followed by one of the situations in `eventually`."""

    again_and_again: bool = False
    """Only a `whenever` that recurs for ever needs an answer."""
    without: Sequence[str] = ()
    """Actors that may stop for good, or `SLOW_TIMERS`."""


@dataclass(frozen=True, eq=False)
class NeverStuck(_Progress):
    """From wherever `whenever` arises, `eventually` can still be reached, without rare steps."""


Property = Safety | Liveness | NeverStuck
