"""Ground terms as a Boolean circuit for Z3, with one wire for each value of each cell."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import product

import z3

from protocol_model.spec.knowledge import BINARY
from protocol_model.spec.terms import Among, Apply, Const, Op, Read, Term

Wire = str
"""A Boolean in SMT-LIB: a constant, an input, a gate, or the negation of one of these."""
Options = Mapping[int, Wire]
"""For each value that a term can have, the wire that is on when it has it."""

ON, OFF = "true", "false"


def opposite(wire: Wire) -> Wire:
    if wire in (ON, OFF):
        return OFF if wire == ON else ON
    return wire[len("(not ") : -1] if wire.startswith("(") else f"(not {wire})"


class Circuit:
    """It is written as text, which Z3 reads far faster than its Python API builds terms."""

    def __init__(self, cells: Mapping[Read, Sequence[int]]) -> None:
        self.inputs: list[Wire] = []
        self._gates: dict[tuple[Wire, ...], Wire] = {}
        self.cells = {read: self.new_options(values) for read, values in cells.items()}
        self.options = cache(self._options)

    def new_input(self) -> Wire:
        self.inputs.append(f"i{len(self.inputs)}")
        return self.inputs[-1]

    def new_options(self, values: Sequence[int]) -> Options:
        """The caller must see to it that exactly one is on."""
        if len(values) == 2:
            wire = self.new_input()
            return {values[0]: opposite(wire), values[1]: wire}
        return {value: self.new_input() for value in values}

    def all_of(self, wires: Iterable[Wire]) -> Wire:
        parts = tuple(dict.fromkeys(wire for wire in wires if wire != ON))
        if OFF in parts:
            return OFF
        if len(parts) < 2:
            return parts[0] if parts else ON
        return self._gates.setdefault(parts, f"g{len(self._gates)}")

    def any_of(self, wires: Iterable[Wire]) -> Wire:
        return opposite(self.all_of(map(opposite, wires)))

    def implies(self, premise: Wire, conclusion: Wire) -> Wire:
        return self.any_of((opposite(premise), conclusion))

    def holds(self, condition: Term) -> Wire:
        return self.options(condition).get(1, OFF)

    def merge(self, cases: Iterable[tuple[int, Wire]]) -> Options:
        ways = defaultdict(list)
        for value, wire in cases:
            ways[int(value)].append(wire)
        return {value: self.any_of(wires) for value, wires in ways.items()}

    def select(self, branches: Iterable[tuple[Wire, Term]]) -> Options:
        """The value of the one term whose wire is on."""
        return self.merge(
            (value, self.all_of((taken, wire)))
            for taken, term in branches
            for value, wire in self.options(term).items()
        )

    def _options(self, term: Term) -> Options:
        match term:
            case Const():
                return {term.value: ON}
            case Read():
                return self.cells[term]
            case Among():
                options = self.options(term.term)
                return _truth(self.any_of(options.get(v, OFF) for v in sorted(term.values)))
            case Apply(op=Op.NOT, args=(inner,)):
                return _truth(opposite(self.holds(inner)))
            case Apply(op=Op.AND):
                return _truth(self.all_of(map(self.holds, term.args)))
            case Apply(op=Op.OR):
                return _truth(self.any_of(map(self.holds, term.args)))
            case Apply(op=Op.ITE, args=(test, yes, no)):
                chosen = self.select(((self.holds(test), yes), (opposite(self.holds(test)), no)))
                return _truth(chosen.get(1, OFF)) if term.type is bool else chosen
        assert isinstance(term, Apply)
        pairs = product(*(self.options(arg).items() for arg in term.args))
        cases = [(BINARY[term.op](a, b), (one, other)) for (a, one), (b, other) in pairs]
        if term.type is bool:
            return _truth(self.any_of(self.all_of(both) for true, both in cases if true))
        return self.merge((value, self.all_of(both)) for value, both in cases)

    def formulas(self, wires: Sequence[str], context: z3.Context) -> list[z3.BoolRef]:
        """Z3's term for each wire, or for any SMT-LIB formula over wires."""
        text = [
            *(f"(declare-const {name} Bool)" for name in self.inputs),
            *(f"(define-const {g} Bool (and {' '.join(of)}))" for of, g in self._gates.items()),
            *(f"(assert {wire})" for wire in wires),
        ]
        return list(z3.parse_smt2_string("\n".join(text), ctx=context))


def at_most_one(wires: Iterable[Wire]) -> str:
    return f"((_ at-most 1) {OFF} {' '.join(wires)})"


def _truth(wire: Wire) -> Options:
    return {0: opposite(wire), 1: wire}
