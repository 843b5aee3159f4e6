"""One symbolic run of a rule.

Rules are ordinary Python. When one tests a value that the run does not know, the run takes one
branch and notes the test; `paths.explore` then runs the rule again for the other branch.
"""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from protocol_model.spec import terms
from protocol_model.spec.knowledge import YES, Domains, Knowledge
from protocol_model.spec.paths import (
    Choice,
    Decision,
    Effects,
    Fork,
    Occurrence,
    Overflow,
    Said,
    Transit,
    explore,
)
from protocol_model.spec.simplify import simplify
from protocol_model.spec.terms import Param, Term
from protocol_model.spec.types import (
    Declaration,
    ModelError,
    Origin,
    Range,
    Sort,
    check_sorts,
)

MAX_DECISIONS = 100
T = TypeVar("T")

_running: ContextVar["Run"] = ContextVar("run")


class Blocked(BaseException):
    """The action is not enabled on this path. A rule's `except Exception` must not catch that."""


@dataclass(frozen=True)
class Context:
    """What the runs of one action share."""

    knowledge: Knowledge
    replacements: Mapping[object, Callable[..., Any]]
    watch: Callable[[Occurrence], Mapping[object, Term]]
    """Looks for the watched situations at an event."""
    fields: Mapping[type, Mapping[str, Any]] = field(default_factory=dict)
    """Those that variants add to each kind of record."""
    called: set[object] = field(default_factory=set)
    """The replaced rules that have been called."""

    @property
    def domains(self) -> Domains:
        return self.knowledge.domains


def current() -> "Run":
    try:
        return _running.get()
    except LookupError:
        raise ModelError("the model's variables can be used only inside a rule") from None


class Run:
    def __init__(
        self, context: Context, script: Sequence[bool], outer: "Run | None" = None
    ) -> None:
        self.context = context
        self.decisions: list[Decision] = []
        self.knowledge: Knowledge = (outer or context).knowledge
        self.store: dict[Declaration, Term] = outer.store if outer else {}
        self.records: list[Said | Occurrence] = []
        self.transits: list[Transit] = []
        self.hits: dict[object, Term] = {}
        self.overflows: dict[Overflow, Term] = {}
        self.quoted: list[Term] = []
        self.rare = False
        self.loops: dict[Param, Term] = {}
        """The members that bulk updates are going through, each with its condition."""
        self.loop_origin: Origin | None = None
        self.depth: int = outer.depth if outer else 0
        self.merged: dict[tuple[int, ...], Term] = {}
        """Runs of one action can share this: they do the same until their decisions part."""
        self._merges = 0
        self._script = script
        self._read_only = outer is not None

    def call(self, function: Callable[[], T]) -> T:
        token = _running.set(self)
        try:
            return function()
        finally:
            _running.reset(token)

    def effects(self) -> Effects:
        if self.loops:
            raise ModelError("a loop over each(...) was left early", self.loop_origin)
        records, transits = tuple(self.records), tuple(self.transits)
        return Effects(self.store, records, self.hits, self.rare, transits, self.overflows)

    def decide(self, test: Term) -> bool:
        if isinstance(test, terms.Const):
            return bool(test.value)
        values = self.knowledge.values(test)
        if not values:
            raise Blocked  # The tests so far contradict each other.
        if len(values) == 1:
            return values == YES
        if not test.free.isdisjoint(self.loops):
            raise ModelError("inside each(...), use where= or ite(...) to tell members apart")
        outcome = self._fork(test)
        self.knowledge = self.knowledge.given(test, outcome)
        return outcome

    def choose(self, question: object, arguments: tuple[Term, ...]) -> bool:
        self.may_act()
        return self._fork(Choice(question, arguments, len(self.records)))

    def _fork(self, test: Term | Choice) -> bool:
        made = len(self.decisions)
        if made >= MAX_DECISIONS:
            raise ModelError(f"a step makes over {MAX_DECISIONS} decisions; does it ever end?")
        outcome = made < len(self._script) and self._script[made]
        self.decisions.append((test, outcome))
        return outcome

    def may_act(self, *, in_bulk: bool = False) -> None:
        if self._read_only:
            raise ModelError("a condition cannot choose, log, send or emit an event")
        if self.loops and not in_bulk:
            raise ModelError("a bulk update cannot choose, log or emit an event")

    def may_block(self) -> None:
        if self._read_only:
            raise ModelError("a condition cannot use require. Join the test with `and`")
        if self.loops:
            raise ModelError("a bulk update cannot use require. Test with forall(...) before it")

    def may_loop(self) -> None:
        if self._read_only:
            raise ModelError("a condition cannot use each(...). Use forall, exists or total")

    def variables(self) -> list[Declaration]:
        """All that may differ from their first value here."""
        return list(dict.fromkeys([*self.context.domains.changing(), *self.store]))

    def new_member(self, sort: Sort) -> Param:
        """A parameter that no enclosing loop or quantifier uses. Lower `depth` when done."""
        check_sorts("each, forall, exists or total", [sort])
        self.context.domains.members(sort)
        self.depth += 1
        return terms.param(sort, f"@{self.depth}")

    def merge(self, function: Callable[[], Term]) -> Term:
        """The value of a function without effects, as one term over all of its branches."""
        self._merges += 1
        place = self._merges, *(outcome for _, outcome in self.decisions)
        if place not in self.merged:
            self.merged[place] = self._merge(function)
        return self.merged[place]

    def _merge(self, function: Callable[[], Term]) -> Term:
        def attempt(script: Sequence[bool]) -> tuple[Sequence[Decision], Term | None]:
            inner = Run(self.context, script, self)
            try:
                return inner.decisions, inner.call(function)
            except Blocked:
                return inner.decisions, None

        def join(tree: Fork[Term | None] | Term | None) -> Term | None:
            if not isinstance(tree, Fork):
                return tree
            assert not isinstance(tree.test, Choice)
            yes, no = join(tree.yes), join(tree.no)
            return terms.ite(tree.test, yes, no) if yes and no else yes or no

        merged = join(explore(attempt))
        if merged is None:
            raise Blocked
        return simplify(merged)

    def read(self, variable: Declaration, index: tuple[Term, ...]) -> Term:
        if variable not in self.store:
            return self.knowledge.read(variable, index)
        value = terms.bind(
            self.store[variable], dict(zip(terms.formals(variable), index, strict=True))
        )
        for part, sort in zip(index, variable.per, strict=True):
            if not self.knowledge.is_member(part, sort):
                value = terms.ite(self._is_member(part, sort), value, terms.const(variable.type, 0))
        return self.knowledge.fold(value)

    def _is_member(self, term: Term, sort: Sort) -> Term:
        if sort.bounded:
            return terms.among(term, self.context.domains.members(sort))
        return terms.negate(terms.equal(term, terms.const(sort, 0)))

    def write(self, variable: Declaration, index: tuple[Term, ...], value: Term) -> None:
        if self._read_only:
            raise ModelError(f"a condition cannot change {variable.name}")
        value = self._within_range(variable, index, self.knowledge.fold(value))
        if value is self.read(variable, index):
            return
        formals = terms.formals(variable)
        renamed: dict[Param, Term] = {}
        conditions = list(self.loops.values())
        for formal, part in zip(formals, index, strict=True):
            if isinstance(part, Param) and part in self.loops and part not in renamed:
                renamed[part] = formal
            else:
                conditions.append(terms.equal(formal, part))
        if len(renamed) < len(self.loops):
            raise ModelError(f"inside each(...), {variable.name} must be indexed by the member")
        stored = terms.ite(
            terms.bind(terms.conjoin(conditions), renamed),
            terms.bind(value, renamed),
            self.store.get(variable) or terms.read(variable, formals),
        )
        self.store[variable] = simplify(stored)

    def _within_range(self, variable: Declaration, index: tuple[Term, ...], value: Term) -> Term:
        kind = variable.type
        if isinstance(kind, Range) or (isinstance(kind, Sort) and kind.ordered):
            instance = self.context.domains.instance
            top = instance.values(kind)[-1]
            values, exact = self.knowledge.values(value), value
            lowest, highest = terms.const(kind, 0), terms.const(kind, top)
            if max(values, default=0) > top and not instance.is_unlimited(variable):
                self._overflows(Overflow(variable, top), index, terms.less(highest, exact))
                value = terms.ite(terms.less(highest, exact), highest, value)
            if self.knowledge.may_be_negative(exact):
                self._overflows(Overflow(variable, None), index, terms.less(exact, lowest))
                value = terms.ite(terms.less(exact, lowest), lowest, value)
        return terms.const(kind, value.value) if isinstance(value, terms.Const) else value

    def _overflows(self, how: Overflow, index: tuple[Term, ...], test: Term) -> None:
        is_stored = map(self.knowledge.fold, map(self._is_member, index, how.variable.per))
        when = terms.exists(self.loops, terms.conjoin((*self.loops.values(), *is_stored, test)))
        if when is not terms.FALSE:
            self.overflows[how] = terms.disjoin((self.overflows.get(how, terms.FALSE), when))
