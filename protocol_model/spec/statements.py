"""What a rule can do besides assigning to variables."""

from collections.abc import Callable, Iterator

from protocol_model.spec import terms
from protocol_model.spec.expressions import QUOTE, Expr, Value, as_term, holds
from protocol_model.spec.paths import Occurrence, Said
from protocol_model.spec.run import Blocked, current
from protocol_model.spec.types import ModelError, Sort, Type


def require(*conditions: Value) -> None:
    """The action can happen only if all of these hold here."""
    if not all(conditions):
        raise Blocked


def each(sort: Sort, where: Callable[[Expr], Value] = lambda _: True) -> Iterator[Expr]:
    """A bulk update: each assignment in the loop's body is made for all such members at once."""
    run = current()
    member = run.new_member(sort)
    condition = holds(lambda: where(Expr(member))).term
    if condition is not terms.FALSE:
        run.loops[member] = condition
        yield Expr(member)
        del run.loops[member]
    run.depth -= 1


def choose(question: object, *about: Value) -> bool:
    """A free choice: both answers are explored. `str(question)` names it in traces."""
    return current().choose(question, tuple(map(as_term, about)))


def only_finitely_often() -> None:
    """Liveness may assume that a step which gets here, such as a loss, stops happening."""
    current().rare = True


def log(line: str) -> None:
    """The line that the acting daemon logs. An f-string may quote values of the model."""
    _say(line, logged=True)


def tell(sentence: str) -> None:
    """Say in plain words what happens, for traces. An f-string may quote values of the model."""
    _say(sentence, logged=False)


def _say(text: str, *, logged: bool) -> None:
    run = current()
    run.may_act()
    parts = enumerate(text.split(QUOTE))
    phrase = tuple(run.quoted[int(part)] if place % 2 else part for place, part in parts)
    run.records.append(Said(phrase, logged))


class Event:
    """A named instant inside a step, which properties can watch. Calling it emits it."""

    def __init__(self, name: str, *types: Type) -> None:
        self.name = name
        self.types = types

    def __call__(self, *arguments: Value) -> None:
        if len(arguments) != len(self.types):
            raise ModelError(f"the event {self.name} takes {len(self.types)} arguments")
        run = current()
        run.may_act()
        occurrence = Occurrence(self, tuple(map(as_term, arguments, self.types)))
        run.records.append(occurrence)
        for watch, condition in run.context.watch(occurrence).items():
            if condition is not terms.FALSE:
                earlier = run.sightings.get(watch, terms.FALSE)
                run.sightings[watch] = terms.disjoin((earlier, condition))

    def __repr__(self) -> str:
        return self.name
