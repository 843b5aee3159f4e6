"""Shortens ground terms. Promela shares no subterm, so each repeat would be compiled and run."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from math import prod

from protocol_model.spec import terms
from protocol_model.spec.system import Move, System
from protocol_model.spec.terms import FALSE, TRUE, Const, Op, Read, Term

Known = frozenset[tuple[Read, int]]
"""Values that cells do not have."""

_MOST_CASES = 3_000


@cache
def reads(term: Term) -> tuple[Read, ...]:
    if isinstance(term, Read):
        return (term,)
    return tuple(dict.fromkeys(read for child in terms.children(term) for read in reads(child)))


@cache
def _length(term: Term) -> int:
    return 1 if isinstance(term, Read) else 1 + sum(map(_length, terms.children(term)))


@cache
def _assign(term: Term, cell: Read, value: int) -> Term:
    if term is cell:
        return terms.const(cell.type, value)
    if cell not in reads(term):
        return term
    return terms.rebuild(term, [_assign(child, cell, value) for child in terms.children(term)])


def _about(term: Term, known: Known) -> Known:
    return frozenset(fact for fact in known if fact[0] in reads(term))


class Simplifier:
    def __init__(self, system: System) -> None:
        self.system = system
        self._shortest = cache(self._shorten)
        self._by_cases = cache(self._split)

    def term(self, term: Term, known: Known = frozenset()) -> Term:
        """An equal term, wherever what is known is true."""
        return self._shortest(self._shortest(term, frozenset()), _about(term, known))

    def move(self, move: Move) -> Move | None:
        """None if its guard contradicts itself."""
        known: Known = frozenset()
        guard: list[Term] = []
        for condition in move.guard:
            for part in terms.operands(Op.AND, self.term(condition, known)):
                if (test := self.term(part, known)) is FALSE:
                    return None
                if test is not TRUE:
                    guard.append(test)
                    known |= frozenset(self._ruled_out(test, known))
                    if not all(self._left(cell, known) for cell in reads(test)):
                        return None
        updates = {cell: self.term(value, known) for cell, value in move.updates.items()}
        changes = {c: value for c, value in updates.items() if value is not self.term(c, known)}
        return replace(move, guard=tuple(guard), updates=changes)

    def _ruled_out(self, test: Term, known: Known) -> Iterator[tuple[Read, int]]:
        for cell in reads(test):
            yield from (
                (cell, v) for v in self._left(cell, known) if _assign(test, cell, v) is FALSE
            )

    def _left(self, cell: Read, known: Known) -> list[int]:
        return [value for value in self.system.cells[cell].values if (cell, value) not in known]

    def _shorten(self, term: Term, known: Known) -> Term:
        if isinstance(term, Read):
            left = self._left(term, known)
            return terms.const(term.type, left[0]) if len(left) == 1 else term
        parts = [self._shortest(child, _about(child, known)) for child in terms.children(term)]
        term = terms.rebuild(term, parts)
        if prod(len(self._left(cell, known)) for cell in reads(term)) > _MOST_CASES:
            return term
        return min(term, self._by_cases(term, _about(term, known)), key=_length)

    def _split(self, term: Term, known: Known) -> Term:
        """The term as a decision tree, which tests no cell twice on the way to a leaf."""
        if isinstance(term, Const | Read):
            return term
        cell = reads(term)[0]
        outcomes: dict[Term, list[int]] = {}
        for value in self._left(cell, known):
            case = _assign(term, cell, value)
            outcome = self._by_cases(case, _about(case, known))
            outcomes.setdefault(outcome, []).append(value)
        kept = [o for o, values in outcomes.items() if isinstance(o, Const) and values == [o.value]]
        if len(kept) > 1 and term.type is cell.type:
            outcomes[cell] = [value for outcome in kept for value in outcomes.pop(outcome)]
        *rarer, tree = sorted(outcomes, key=lambda outcome: len(outcomes[outcome]))
        for outcome in rarer:
            tree = terms.ite(terms.among(cell, frozenset(outcomes[outcome])), outcome, tree)
        return tree
