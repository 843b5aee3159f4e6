"""Which values a term can have, given the tests that a run has made so far."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from protocol_model.spec.instance import Instance
from protocol_model.spec.terms import (
    Among,
    Apply,
    Const,
    Op,
    Param,
    Quantified,
    Read,
    Term,
    const,
    read,
)
from protocol_model.spec.types import Declaration, Range, Sort, Type, is_open

Values = frozenset[int]
Row = tuple[int, ...]
"""Values that one member's related variables have together. Of a sort, 1 stands for any member."""
NO, YES, BOTH = frozenset({0}), frozenset({1}), frozenset({0, 1})
SEVERAL = frozenset({1, 2})
"""Stands for the members of an open sort, so that nothing is concluded from their number."""
UNLIMITED = frozenset({-(1 << 62), 1 << 62})
"""Stands for any integer."""

ROSTER = Declaration("the variables that can change", bool, ())
"""A rule that goes through all variables consults this, so it is run again when one joins them."""

BINARY: Mapping[Op, Callable[[int, int], int]] = {
    Op.EQUAL: operator.eq,
    Op.LESS: operator.lt,
    Op.PLUS: operator.add,
    Op.MINUS: operator.sub,
}


class Domains:
    """The values that each variable is known to keep to, in any state."""

    def __init__(
        self,
        instance: Instance,
        related: Sequence[Declaration] = (),
        *,
        unconstrained: bool = False,
    ) -> None:
        self.instance = instance
        self.related = () if unconstrained else related
        self.place_in_row = {variable: place for place, variable in enumerate(self.related)}
        self.rows: set[Row] = {tuple(variable.initial for variable in related)}
        self.unconstrained = unconstrained
        self.found: dict[Declaration, Values] = {}
        self.consulted: set[Declaration] = set()
        self.members = cache(self._members)

    def _members(self, sort: Sort) -> Values:
        numbers = self.instance.numbers(sort)
        return SEVERAL if is_open(sort) else frozenset(numbers)

    def of_type(self, kind: Type) -> Values:
        values = self.instance.values(kind)
        return SEVERAL | NO if is_open(kind) else frozenset(values)

    def __getitem__(self, variable: Declaration) -> Values:
        self.consulted.add(variable)
        if variable not in self.found:
            self.found[variable] = self._at_first(variable)
        return self.found[variable]

    def changing(self) -> list[Declaration]:
        self.consulted.add(ROSTER)
        return [v for v, values in self.found.items() if len(values) > 1 and not v.constant]

    def _at_first(self, variable: Declaration) -> Values:
        if self.instance.is_unlimited(variable) and (variable.constant or self.unconstrained):
            return UNLIMITED
        if variable.constant:
            values = frozenset(self.instance.entries(variable).values())
            return values & NO | SEVERAL if is_open(variable.type) else values
        return self.of_type(variable.type) if self.unconstrained else frozenset({variable.initial})

    def widen(self, variable: Declaration, values: Values) -> bool:
        """Admit more values, and say whether any was new."""
        if self.instance.is_unlimited(variable):
            is_new = self[variable] != UNLIMITED and not values <= self[variable]
            self.found[variable] = UNLIMITED if is_new else self[variable]
            return is_new
        whole = self.of_type(variable.type)
        new = (whole if values == UNLIMITED else values & whole) - self[variable]
        if new and isinstance(variable.type, Range) and variable.type.top:
            new = whole  # A counter would else have every rule run again for each of its values.
        self.found[variable] |= new
        return bool(new)


class Knowledge:
    """It lasts only as long as the domains stay as they are."""

    def __init__(
        self,
        domains: Domains,
        facts: Mapping[Term, Values] | None = None,
        rows: Mapping[Term, Sequence[Row]] | None = None,
    ) -> None:
        self.domains = domains
        self.facts = dict(facts or {})
        self.rows = dict(rows or {})
        """By member, the rows that the facts still allow."""
        self._memo: dict[Term, Values] = {}
        self._reads: dict[tuple[Declaration, tuple[Term, ...]], Term] = {}
        self._branches: dict[tuple[Term, bool], Knowledge] = {}

    def given(self, test: Term, outcome: bool) -> "Knowledge":
        """Runs that make the same tests get the same object, and so share its work."""
        if (test, outcome) not in self._branches:
            branch = self._branches[test, outcome] = Knowledge(self.domains, self.facts, self.rows)
            branch._learn(test, outcome)
        return self._branches[test, outcome]

    def values(self, term: Term) -> Values:
        if (found := self._memo.get(term)) is None:
            found = self._compute(term)
            if term in self.facts:
                found = self.facts[term] if found == UNLIMITED else found & self.facts[term]
            self._memo[term] = found
        return found

    def fold(self, term: Term) -> Term:
        """A constant in place of a term that has only one value left."""
        if isinstance(term, (Const, Param)):
            return term
        values = self.values(term)
        return const(term.type, *values) if len(values) == 1 else term

    def read(self, variable: Declaration, index: tuple[Term, ...]) -> Term:
        """A variable before the step, folded."""
        if (found := self._reads.get((variable, index))) is None:
            found = self._reads[variable, index] = self.fold(read(variable, index))
        return found

    def _learn(self, test: Term, outcome: bool) -> None:
        self._narrow(test, YES if outcome else NO)
        match test:
            case Apply(op=Op.NOT, args=(inner,)):
                self._learn(inner, not outcome)
            case Apply(op=op, args=parts) if op is (Op.AND if outcome else Op.OR):
                for part in parts:
                    self._learn(part, outcome)
            case Among(term=term, values=listed) if self.values(term) != UNLIMITED:
                self._narrow(term, listed if outcome else self.values(term) - listed)

    def _narrow(self, term: Term, values: Values) -> None:
        self.facts[term] = self.facts.get(term, values) & values
        self._memo.clear()
        if isinstance(term, Read) and self._has_row(term):
            place, (member,) = self.domains.place_in_row[term.variable], term.index
            self.rows[member] = [
                row
                for row in self.rows.get(member, self.domains.rows)
                if not values.isdisjoint(self._in_row(term.variable, row[place]))
            ]

    def _has_row(self, term: Read) -> bool:
        return term.variable in self.domains.place_in_row and isinstance(term.index[0], Param)

    def _in_row(self, variable: Declaration, entry: int) -> Values:
        any_member = entry and isinstance(variable.type, Sort)
        return self.domains[variable] - NO if any_member else frozenset({entry})

    def is_member(self, term: Term, sort: Sort) -> bool:
        return self.values(term) <= self.domains.members(sort)

    def may_be_negative(self, term: Term) -> bool:
        match term:
            case Read() if self.values(term) == UNLIMITED:
                return False
            case Apply(op=Op.ITE, args=(_, *parts)) | Apply(op=Op.PLUS, args=[*parts]):
                return min(self.values(term), default=0) < 0 and any(
                    map(self.may_be_negative, parts)
                )
            case Quantified(body=body):
                return self.may_be_negative(body)
        return min(self.values(term), default=0) < 0

    def _compute(self, term: Term) -> Values:
        match term:
            case Const(value=value):
                return frozenset({value})
            case Param(type=sort):
                return self.domains.members(sort)
            case Read():
                return self._read(term)
            case Among(term=inner, values=listed):
                values = self.values(inner)
                return BOTH if values == UNLIMITED else frozenset(v in listed for v in values)
            case Quantified(op=op, body=body):
                return UNLIMITED if op is Op.PLUS else self.values(body)
        return self._apply(term.op, [self.values(arg) for arg in term.args])

    def _read(self, term: Read) -> Values:
        variable = term.variable
        if (values := self.domains[variable]) == UNLIMITED:
            return values
        if self._has_row(term):
            place = self.domains.place_in_row[variable]
            entries = {row[place] for row in self.rows.get(term.index[0], self.domains.rows)}
            return frozenset().union(*(self._in_row(variable, entry) for entry in entries))
        if (
            variable.constant
            and len(values) > 1
            and not any(map(is_open, (term.type, *variable.per)))
        ):
            places = [self.values(part) for part in term.index]
            values = frozenset(
                value
                for index, value in self.domains.instance.entries(variable).items()
                if UNLIMITED in places or all(map(operator.contains, places, index))
            )
        return values if all(map(self.is_member, term.index, variable.per)) else values | NO

    @staticmethod
    def _apply(op: Op, args: list[Values]) -> Values:
        match op:
            case Op.NOT:
                return frozenset(1 - value for value in args[0])
            case Op.AND:
                return NO if NO in args else BOTH if BOTH in args else YES
            case Op.OR:
                return YES if YES in args else BOTH if BOTH in args else NO
            case Op.ITE:
                taken = [args[1 if truth else 2] for truth in args[0]]
                return UNLIMITED if UNLIMITED in taken else frozenset().union(*taken)
        if UNLIMITED in args:
            return BOTH if op in (Op.EQUAL, Op.LESS) else UNLIMITED
        return frozenset(BINARY[op](left, right) for left in args[0] for right in args[1])
