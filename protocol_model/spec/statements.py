"""What a rule can do besides assigning to variables."""

from collections.abc import Callable, Iterator, Mapping

from protocol_model.spec import terms
from protocol_model.spec.expressions import QUOTE, Expr, Value, as_condition, as_term, holds
from protocol_model.spec.paths import Occurrence, Phrase, Said
from protocol_model.spec.run import Blocked, current
from protocol_model.spec.types import ModelError, Sort, Type, caller
from protocol_model.spec.variables import Variable


def require(*conditions: Value) -> None:
    """The action can happen only if all of these hold here."""
    current().may_block()
    if not all(each if each is True else Expr(as_condition(each)) for each in conditions):
        raise Blocked


def each(sort: Sort, where: Callable[[Expr], Value] = lambda _: True) -> Iterator[Expr]:
    """A bulk update: each assignment in the loop's body is made for all such members at once."""
    run = current()
    run.may_loop()
    member = run.new_member(sort)
    condition = holds(lambda: where(Expr(member))).term
    if condition is not terms.FALSE:
        run.loops[member], run.loop_origin = condition, caller()
        yield Expr(member)
        del run.loops[member]
    run.depth -= 1


def choose(question: object, *about: Value) -> bool:
    """A free choice: both answers are explored. `str(question)` names it in traces."""
    return current().choose(question, tuple(map(as_term, about)))


def only_finitely_often() -> None:
    """Liveness may assume that a step which gets here, such as a loss, stops happening."""
    run = current()
    run.may_act()
    run.rare = True


def log(line: str) -> None:
    """The line that the acting daemon logs. An f-string may quote values of the model."""
    _say(line, logged=True)


def tell(sentence: str) -> None:
    """Say in plain words what happens, for traces. An f-string may quote values of the model."""
    _say(sentence, logged=False)


def _say(text: str, *, logged: bool) -> None:
    run = current()
    run.may_act()
    run.records.append(Said(phrase_of(text), logged))


def phrase_of(text: str) -> Phrase:
    quoted, parts = current().quoted, enumerate(text.split(QUOTE))
    return tuple(quoted[int(part)] if place % 2 else part for place, part in parts)


Selection = Mapping[Sort, Callable[[Expr], Value]]


def restart(owner: str, only: Selection | None = None) -> None:
    """Reset every variable of this owner that does not survive a restart, a variant's too.

    Where the owner is one of several daemons, `only` says which members of each sort are this
    one's. It is applied to the first index of a variable that it has a test for.
    """
    for variable in current().variables():
        if variable.owner is None:
            raise ModelError(
                f"the {owner} restarts in this pool, so {variable.name} needs an owner=: a daemon, "
                "NETWORK, or OBSERVER if only properties read it",
                variable.origin,
            )
        if variable.owner == owner and not variable.survives_restart:
            assert isinstance(variable, Variable)
            _reset(variable, only or {}, ())


def _has_one_member(sort: Sort) -> bool:
    return len(current().context.domains.members(sort)) == 1


def _reset(variable: Variable, only: Selection, index: tuple[Expr, ...]) -> None:
    if len(index) < len(variable.per):
        sort = variable.per[len(index)]
        for member in each(sort, only.get(sort, lambda _: True)):
            _reset(variable, {} if sort in only else only, (*index, member))
    elif only and not any(map(_has_one_member, only)):
        raise ModelError(
            f"{variable.name} needs an index that tells which {variable.owner} has it: one of "
            + ", ".join(sort.name for sort in only),
            variable.origin,
        )
    else:
        variable.reset(*index)


class Event:
    """A named instant inside a step, which properties can watch. Calling it emits it."""

    def __init__(self, name: str, *types: Type) -> None:
        self.name = name
        self.types = types
        self.origin = caller()

    def __call__(self, *arguments: Value) -> None:
        if len(arguments) != len(self.types):
            raise ModelError(f"the event {self.name} takes {len(self.types)} arguments")
        run = current()
        run.may_act()
        occurrence = Occurrence(self, tuple(map(as_term, arguments, self.types)))
        run.records.append(occurrence)
        for watch, condition in run.context.watch(occurrence).items():
            if condition is not terms.FALSE:
                earlier = run.hits.get(watch, terms.FALSE)
                run.hits[watch] = terms.disjoin((earlier, condition))
        if reaction := run.context.replacements.get(self):
            run.context.called.add(self)
            reaction(*map(Expr, occurrence.arguments))

    def __repr__(self) -> str:
        return self.name
