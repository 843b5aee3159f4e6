"""Runs a rule where only some variables of one member are known, and an oracle gives those.

All else may have any value, so a test of it is a free choice. `oracle` is for a whole state.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import cache
from typing import Any

from protocol_model.spec import terms
from protocol_model.spec.instance import Instance
from protocol_model.spec.knowledge import Domains, Knowledge
from protocol_model.spec.model import Model
from protocol_model.spec.paths import Choice
from protocol_model.spec.run import Blocked, Context, Run
from protocol_model.spec.terms import Const, Param, Quantified, Read, Term
from protocol_model.spec.types import Declaration, Sort

Index = tuple[Term, ...]


def context_of(
    model: Model, instance: Instance, stand_ins: Mapping[object, Callable[..., Any]]
) -> Context:
    """What partial runs share. `stand_ins` replace rules, whatever the variants do."""
    knowledge = Knowledge(Domains(instance, unconstrained=True))
    return Context(knowledge, {**model.replacements(), **stand_ins}, lambda _: {}, model.fields())


class PartialRun(Run):
    """A subclass is the oracle: it overrides the first three methods. The script answers the free
    choices, and past its end they are answered False."""

    def look_up(self, variable: Declaration, index: Index) -> Term | None:
        """A value before the step, or None if it may be any. Each known variable has one."""
        raise NotImplementedError

    def chose(self, outcome: bool) -> None:
        """Is told of each free choice."""

    def touches(self, variable: Declaration, index: Index) -> None:
        """Is told whenever a known variable is read or written."""

    def __init__(
        self, context: Context, script: Sequence[bool], this: Const, known: Container[Declaration]
    ) -> None:
        super().__init__(context, script)
        self.written: dict[tuple[Declaration, Index], Term] = {}
        """A known variable's new value is a constant."""
        self._this, self._known = this, known
        self._members: list[Param] = []
        self._unknowns = 0

    def is_enabled(self, rule: Callable[[], object]) -> bool:
        """Run the rule, and say whether it got past its guards."""
        try:
            self.call(rule)
        except Blocked:
            return False
        return True

    def _fork(self, test: Term | Choice) -> bool:
        self.chose(outcome := super()._fork(test))
        return outcome

    def read(self, variable: Declaration, index: Index) -> Term:
        if variable in self._known:
            self.touches(variable, index)
        value = self.written.get((variable, index)) or self.look_up(variable, index)
        return value or self.knowledge.read(variable, index)

    def write(self, variable: Declaration, index: Index, value: Term) -> None:
        if self.loops:
            if variable not in self._known:
                return
            ((member, condition),) = self.loops.items()
            if not self.decide(terms.substitute(condition, member, self._this)):
                return
            index = (self._this,)
        if variable in self._known:
            self.touches(variable, index)
            value = self._settle(value)
        self.written[variable, index] = value

    def _settle(self, value: Term) -> Term:
        *some, last = (terms.const(value.type, n) for n in sorted(self.knowledge.values(value)))
        return next((each for each in some if self.decide(terms.equal(value, each))), last)

    def decide(self, test: Term) -> bool:
        return bool(test.value) if isinstance(test, Const) else super().decide(self._fill(test))

    def _fill(self, term: Term) -> Term:
        """Put in what is known of this member, where a term speaks of all."""
        if isinstance(term, Quantified) and term.param.type is self._this.type:
            own = self._fill(terms.substitute(term.body, term.param, self._this))
            return terms.apply(term.op, own, self._unknown())
        if isinstance(term, Read) and term.variable in self._known:
            return self.read(term.variable, term.index)
        return self.knowledge.fold(terms.rebuild(term, map(self._fill, terms.children(term))))

    def new_member(self, sort: Sort) -> Param:
        member = super().new_member(sort)
        self._members.append(member)
        return member

    def merge(self, function: Callable[[], Term]) -> Term:
        if not self._members:
            return function()
        member = self._members.pop()
        return super().merge(function) if member.type is self._this.type else self._unknown()

    def _unknown(self) -> Term:
        self._unknowns += 1
        return _unknown(self._unknowns)


@cache
def _unknown(number: int) -> Term:
    return terms.read(Declaration(f"unknown {number}", bool, ()), ())
