"""Facts about cells, and which of a state's facts give a term its value."""

from collections.abc import Mapping
from functools import cache

from protocol_model.spec.knowledge import BINARY, NO, YES, Values
from protocol_model.spec.system import System
from protocol_model.spec.terms import Among, Apply, Const, Op, Read, Term

Fact = tuple[Read, Values]
"""The cell has one of these values."""
Cube = tuple[Fact, ...]
"""The states of which all these facts are true."""


class Causes:
    def __init__(self, system: System, state: Mapping[Read, int]) -> None:
        self._cells = system.cells
        self._state = state
        self._facts: dict[Read, Values] = {}
        self._explained: set[tuple[Term, Values]] = set()
        self.value = cache(self._value)

    @property
    def cube(self) -> Cube:
        return tuple(
            each for each in self._facts.items() if len(each[1]) < len(self._cells[each[0]].values)
        )

    def _value(self, term: Term) -> int:
        match term:
            case Read():
                return self._state[term]
            case Among():
                return self.value(term.term) in term.values
            case Const():
                return term.value
        assert isinstance(term, Apply)
        match term.op:
            case Op.NOT:
                return not self.value(term.args[0])
            case Op.AND:
                return all(map(self.value, term.args))
            case Op.OR:
                return any(map(self.value, term.args))
            case Op.ITE:
                return self.value(term.args[1 if self.value(term.args[0]) else 2])
        return BINARY[term.op](*map(self.value, term.args))

    def pin(self, term: Term) -> None:
        """Note facts that give the term the value that it has."""
        self.keep(term, frozenset({self.value(term)}))

    def keep(self, term: Term, values: Values) -> None:
        """Note facts that keep the term among these values, of which it has one."""
        if (term, values) in self._explained or (term.type is bool and values >= NO | YES):
            return
        self._explained.add((term, values))
        match term:
            case Read():
                self._facts[term] = (
                    self._facts.get(term, frozenset(self._cells[term].values)) & values
                )
            case Among(term=inner):
                self.keep(
                    inner, frozenset(v for v in self._range(inner) if (v in term.values) in values)
                )
            case Apply(op=Op.AND | Op.OR):
                deciding = [part for part in term.args if self.value(part) == (term.op is Op.OR)]
                known = [part for part in deciding if (part, values) in self._explained]
                for part in (known or deciding)[:1] or term.args:
                    self.pin(part)
            case Apply(op=Op.NOT):
                self.pin(term.args[0])
            case Apply(op=Op.ITE, args=(test, yes, no)):
                self.pin(test)
                self.keep(yes if self.value(test) else no, values)
            case Apply(args=(left, right)):
                self.pin(right)
                other, op = self.value(right), BINARY[term.op]
                self.keep(left, frozenset(v for v in self._range(left) if op(v, other) in values))

    def _range(self, term: Term) -> tuple[int, ...]:
        """Some values that the term may have, among them its present one."""
        return self._cells[term].values if isinstance(term, Read) else (self.value(term),)
