"""A system's terms as a circuit, whose inputs are the bits of a packed state."""

from functools import cache

from protocol_model.engines.compiled.circuit import OFF, Circuit, Number, Wire, constant, resized
from protocol_model.spec.system import WORD_BITS, Goal, System
from protocol_model.spec.terms import Among, Apply, Const, Op, Read, Term


class Logic:
    def __init__(self, system: System) -> None:
        self.system = system
        self.circuit = Circuit(system.words * WORD_BITS)
        self.number = cache(self._number)
        self.enabled = cache(self._enabled)

    def truth(self, term: Term) -> Wire:
        return self.number(term)[0]

    def _enabled(self, move: int) -> Wire:
        return self.circuit.all(map(self.truth, self.system.moves[move].guard))

    def next_bits(self, move: int) -> dict[int, Wire]:
        """The bits that a move may change, by their place in the state."""
        bits: dict[int, Wire] = {}
        for read, value in self.system.moves[move].updates.items():
            cell = self.system.cells[read]
            bits.update(enumerate(resized(self.number(value), cell.width), cell.offset))
        return {place: wire for place, wire in bits.items() if wire != self.circuit.inputs[place]}

    def moves_that_meet(self, goal: Goal) -> dict[int, Wire]:
        return {
            move: self.circuit.all((self.enabled(move), self.truth(condition)))
            for move, condition in sorted(goal.in_move.items())
        }

    def _number(self, term: Term) -> Number:
        match term:
            case Apply():
                return self._apply(term.op, [self.number(arg) for arg in term.args])
            case Among():
                return self.circuit.among(self.number(term.term), term.values), OFF
            case Read():
                cell = self.system.cells[term]
                return *self.circuit.inputs[cell.offset : cell.offset + cell.width], OFF
        assert isinstance(term, Const)
        return constant(term.value)

    def _apply(self, op: Op, args: list[Number]) -> Number:
        circuit = self.circuit
        match op:
            case Op.NOT:
                return circuit.negate(args[0][0]), OFF
            case Op.AND:
                return circuit.all(arg[0] for arg in args), OFF
            case Op.OR:
                return circuit.any(arg[0] for arg in args), OFF
            case Op.ITE:
                return circuit.choose(args[0][0], args[1], args[2])
            case Op.EQUAL:
                return circuit.equal(*args), OFF
            case Op.LESS:
                return circuit.less(*args), OFF
            case Op.PLUS:
                return circuit.add(args[0], args[1])
        return circuit.subtract(*args)
