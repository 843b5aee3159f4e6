"""Runs a rule from one concrete state, and leaves its free choices to an oracle.

No definition is needed, so this is quick where only a few states matter.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from protocol_model.spec import terms
from protocol_model.spec.definition import define
from protocol_model.spec.expressions import Value, as_term
from protocol_model.spec.instance import Index, Instance
from protocol_model.spec.interpreter import State
from protocol_model.spec.knowledge import Domains, Knowledge, Values
from protocol_model.spec.model import Model, Variant
from protocol_model.spec.paths import Decision, Occurrence, explore
from protocol_model.spec.run import Blocked, Context, Run
from protocol_model.spec.terms import Term
from protocol_model.spec.types import Declaration

Cell = tuple[Declaration, Index]
Cells = frozenset[tuple[Cell, int]]
"""A state, as the cells that do not have their first value."""


class Emitted(NamedTuple):
    event: object
    arguments: Index


Oracle = Callable[[object, Index, Sequence[Emitted]], tuple[object, bool | None]]
"""Given a question, what it is about and the step's events so far, it names this asking and gives
the answer, or None to have both explored. Askings of one name get one answer within a step."""


@dataclass(frozen=True)
class Branch:
    """One way through a rule."""

    answers: tuple[tuple[Any, bool], ...]
    events: tuple[Emitted, ...]
    result: Any = None
    after: Cells | None = None
    """None if the rule is not enabled with these answers."""


class Runner:
    def __init__(
        self,
        instance: Instance,
        variants: Sequence[Variant] = (),
        before_reading: Mapping[Declaration, Callable[[], None]] | None = None,
    ) -> None:
        """`before_reading` has rules that bring a variable up to date whenever it is read."""
        self.bare = define(Model(()), instance, ())
        self.domains = Domains(instance, unconstrained=True)
        model = Model((), variants)
        self._replacements, self._fields = model.replacements(), model.fields()
        self.before_reading = before_reading or {}
        self._never: dict[object, list[dict[Cell, int]]] = {}

    def context(self, knowledge: Knowledge) -> Context:
        return Context(knowledge, self._replacements, lambda _: {}, self._fields)

    def branches(
        self, state: Cells, rule: Callable[[], Any], oracle: Oracle, key: object = None
    ) -> Iterator[Branch]:
        """Under a `key`, the runner remembers the cells that keep the rule from being enabled."""
        cells = dict(state)
        never = self._never.setdefault(key, []) if key else []
        if any(all(cells.get(c, c[0].initial) == v for c, v in each.items()) for each in never):
            return
        scripts: list[list[bool]] = [[]]
        while scripts:
            script = scripts.pop()
            known = _Concrete(self.domains, _Noting(self.bare, cells))
            run = _Consulting(self, known, script, oracle)
            try:
                result, after = run.call(rule), known.after(run.store)
            except Blocked:
                result = after = None
            if after is None and not run.answers:
                never.append(known.state.read)
            else:
                yield Branch(tuple(run.answers.items()), run.events(), result, after)
            made = [outcome for _, outcome in run.decisions]
            scripts += ([*made[:depth], True] for depth in range(len(script), len(made)))

    def may_write(self, rule: Callable[[], Any], given: Mapping[Any, Value]) -> bool:
        """Whether a rule can change anything in some state where these have such values."""

        def attempt(script: Sequence[bool]) -> tuple[Sequence[Decision], None]:
            run = _UntilItWrites(self.context(Knowledge(self.domains)), script)
            run.store = {each: as_term(value, each.type) for each, value in given.items()}
            with suppress(Blocked):
                run.call(rule)
            return run.decisions, None

        try:
            explore(attempt)
        except _Writes:
            return True
        return False


class _Writes(Exception):
    pass


class _UntilItWrites(Run):
    def write(self, variable: Declaration, index: tuple[Term, ...], value: Term) -> None:
        raise _Writes


@dataclass(frozen=True)
class _Noting(State):
    read: dict[Cell, int] = field(default_factory=dict)

    def get(self, variable: Declaration, *index: int) -> int:
        if not variable.constant:
            self.read[variable, index] = self.values.get((variable, index), variable.initial)
        return super().get(variable, *index)


class _Concrete(Knowledge):
    """Knows the value of every term that has no free parameter."""

    def __init__(self, domains: Domains, state: _Noting) -> None:
        super().__init__(domains)
        self.state = state

    def values(self, term: Term) -> Values:
        return super().values(term) if term.free else frozenset({self.value(term)})

    def value(self, term: Term) -> int:
        return int(self.state.evaluate(term, {}))

    def after(self, updates: Mapping[Declaration, Term]) -> Cells:
        cells = dict(self.state.values)
        for variable, term in updates.items():
            for index in self.domains.instance.indices(variable.per):
                binding = dict(zip(terms.formals(variable), index, strict=True))
                cells[variable, index] = int(self.state.evaluate(term, binding))
        return frozenset(item for item in cells.items() if item[1] != item[0][0].initial)


class _Consulting(Run):
    def __init__(
        self, runner: Runner, known: _Concrete, script: Sequence[bool], oracle: Oracle
    ) -> None:
        super().__init__(runner.context(known), script)
        self.answers: dict[object, bool] = {}
        self._known, self._oracle = known, oracle
        self._updaters = dict(runner.before_reading)

    def events(self) -> tuple[Emitted, ...]:
        return tuple(
            Emitted(each.event, tuple(map(self._known.value, each.arguments)))
            for each in self.records
            if isinstance(each, Occurrence)
        )

    def choose(self, question: object, arguments: tuple[Term, ...]) -> bool:
        about = tuple(map(self._known.value, arguments))
        name, answer = self._oracle(question, about, self.events())
        if name not in self.answers:
            self.answers[name] = super().choose(name, ()) if answer is None else answer
        return self.answers[name]

    def read(self, variable: Declaration, index: tuple[Term, ...]) -> Term:
        if not self.loops and (update := self._updaters.pop(variable, None)):
            update()
            self._updaters[variable] = update
        return super().read(variable, index)

    def write(self, variable: Declaration, index: tuple[Term, ...], value: Term) -> None:
        updaters, self._updaters = self._updaters, {}  # A write reads the old value.
        super().write(variable, index, value)
        self._updaters = updaters
