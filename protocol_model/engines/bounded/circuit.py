"""Ground terms as a Boolean circuit for Z3, with one wire for each value of each cell."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import product

from protocol_model.spec.knowledge import BINARY
from protocol_model.spec.terms import Among, Apply, Const, Op, Read, Term

Wire = str
"""A Boolean in SMT-LIB: a constant, an input, a gate, or the negation of one of these."""
Options = Mapping[int, Wire]
"""For each value that a term can have, the wire that is on when it has it."""

ON, OFF = "true", "false"
_WIRE = re.compile(r"[gi]\d+")


def opposite(wire: Wire) -> Wire:
    if wire in (ON, OFF):
        return OFF if wire == ON else ON
    return wire[len("(not ") : -1] if wire.startswith("(") else f"(not {wire})"


class Circuit:
    """It is written as text, which Z3 reads far faster than its Python API builds terms."""

    def __init__(self, cells: Mapping[Read, Sequence[int]]) -> None:
        self.inputs: list[Wire] = []
        self.gates: dict[Wire, tuple[Wire, ...]] = {}
        """Each is on when all of its parts are."""
        self._named: dict[tuple[Wire, ...], Wire] = {}
        self.cells = {read: self.new_options(values) for read, values in cells.items()}
        self.options = cache(self._options)

    def new_input(self) -> Wire:
        self.inputs.append(f"i{len(self.inputs)}")
        return self.inputs[-1]

    def new_options(self, values: Sequence[int]) -> Options:
        """The caller must see to it that exactly one is on."""
        if len(values) == 1:
            return {values[0]: ON}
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
        gate = self._named.setdefault(parts, f"g{len(self.gates)}")
        self.gates[gate] = parts
        return gate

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
        return self.combine(term.op, *map(self.options, term.args))

    def combine(self, op: Op, left: Options, right: Options) -> Options:
        cases = [(BINARY[op](a, b), (left[a], right[b])) for a, b in product(left, right)]
        if op in (Op.EQUAL, Op.LESS):
            return _truth(self.any_of(self.all_of(both) for true, both in cases if true))
        return self.merge((value, self.all_of(both)) for value, both in cases)

    def script(self, formulas: Iterable[str], known: set[Wire]) -> str:
        """Asserts formulas over wires. It first defines the wires that are not yet `known`."""
        lines: list[str] = []

        def define(text: str) -> None:
            for wire in _WIRE.findall(text):
                if wire not in known:
                    known.add(wire)
                    if wire in self.gates:
                        parts = " ".join(self.gates[wire])
                        define(parts)
                        lines.append(f"(define-const {wire} Bool (and {parts}))")
                    else:
                        lines.append(f"(declare-const {wire} Bool)")

        for formula in formulas:
            define(formula)
            lines.append(f"(assert {formula})")
        return "\n".join(lines)


def at_most_one(wires: Iterable[Wire]) -> str:
    return f"((_ at-most 1) {OFF} {' '.join(wires)})"


def _truth(wire: Wire) -> Options:
    return {0: opposite(wire), 1: wire}
