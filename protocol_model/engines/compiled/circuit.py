"""Boolean circuits with one kind of gate, and integers made of their wires."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce

Wire = int
Number = tuple[Wire, ...]
"""In two's complement, lowest bit first. The last wire, the sign, stands for all higher bits."""

OFF, ON = 0, 1
FIRST_INPUT = 2


class Circuit:
    """Each gate passes on one of two wires, as a third says. Equal gates are made only once."""

    def __init__(self, inputs: int) -> None:
        self.inputs = range(FIRST_INPUT, FIRST_INPUT + inputs)
        self.gates = [(ON, wire, wire) for wire in range(self.inputs.stop)]
        """For each wire, its (test, yes, no). Wires depend only on those before them."""
        self._wires: dict[tuple[Wire, Wire, Wire], Wire] = {}
        self._negates: dict[Wire, Wire] = {}

    def select(self, test: Wire, yes: Wire, no: Wire) -> Wire:
        if test <= ON:
            return yes if test else no
        if test in self._negates:
            test, yes, no = self._negates[test], no, yes
        gate = (test, ON if yes == test else yes, OFF if no == test else no)
        if yes == no or gate[1] == gate[2]:
            return yes if yes == no else gate[1]
        if gate == (test, ON, OFF):
            return test
        wire = self._wires.setdefault(gate, len(self.gates))
        if wire == len(self.gates):
            self.gates.append(gate)
            if gate == (test, OFF, ON):
                self._negates[wire] = test
        return wire

    def negate(self, wire: Wire) -> Wire:
        return self.select(wire, OFF, ON)

    def all(self, wires: Iterable[Wire]) -> Wire:
        return reduce(lambda so_far, wire: self.select(wire, so_far, OFF), wires, ON)

    def any(self, wires: Iterable[Wire]) -> Wire:
        return reduce(lambda so_far, wire: self.select(wire, ON, so_far), wires, OFF)

    def differ(self, one: Wire, other: Wire) -> Wire:
        return OFF if one == other else self.select(one, self.negate(other), other)

    def choose(self, test: Wire, yes: Number, no: Number) -> Number:
        return tuple(self.select(test, *pair) for pair in _side_by_side(yes, no))

    def equal(self, left: Number, right: Number) -> Wire:
        return self.negate(self.any(self.differ(*pair) for pair in _side_by_side(left, right)))

    def less(self, left: Number, right: Number) -> Wire:
        *low, (left_sign, right_sign) = _side_by_side(left, right)
        return self.precedes([(right_sign, left_sign), *reversed(low)])

    def precedes(self, pairs: Sequence[tuple[Wire, Wire]]) -> Wire:
        """Whether the first pair that differs is (off, on)."""
        later = OFF
        for left, right in reversed(pairs):
            later = self.select(left, self.select(right, later, OFF), self.select(right, ON, later))
        return later

    def add(self, left: Number, right: Number, carry: Wire = OFF) -> Number:
        bits = []
        for one, other in _side_by_side(left, right, spare=1):
            odd = self.differ(one, other)
            bits.append(self.differ(odd, carry))
            carry = self.select(odd, carry, one)
        while len(bits) > 1 and bits[-1] == bits[-2]:
            bits.pop()
        return tuple(bits)

    def subtract(self, left: Number, right: Number) -> Number:
        return self.add(left, tuple(map(self.negate, right)), ON)

    def among(self, number: Number, values: Iterable[int]) -> Wire:
        values = set(values)
        if not values or len(number) == 1:
            return self.select(number[0], int(-1 in values), int(0 in values))
        halves = ({value >> 1 for value in values if value & 1 == bit} for bit in (1, 0))
        return self.select(number[0], *(self.among(number[1:], half) for half in halves))

    def look_up(self, index: Sequence[Wire], table: Sequence[int]) -> list[Wire]:
        """A table's entry, as wide as its index. Neither has a sign."""
        bits = []
        for place in range(len(index)):
            column = [entry >> place & 1 for entry in table]
            for wire in index:
                column = [
                    self.select(wire, column[n + 1], column[n]) for n in range(0, len(column), 2)
                ]
            bits += column
        return bits


def constant(value: int) -> Number:
    return tuple(value >> place & 1 for place in range(value.bit_length() + 1))


def resized(number: Number, width: int) -> Number:
    return number[:width] + number[-1:] * (width - len(number))


def _side_by_side(left: Number, right: Number, spare: int = 0) -> Iterator[tuple[Wire, Wire]]:
    width = max(len(left), len(right)) + spare
    return zip(resized(left, width), resized(right, width), strict=True)
