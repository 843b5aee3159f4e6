"""A circuit in a SAT solver, for thousands of small questions, which Z3 answers far more slowly."""

from collections.abc import Iterable, Sequence

from pysat.solvers import Minisat22

from protocol_model.engines.bounded.circuit import OFF, ON, Circuit, Wire, opposite
from protocol_model.engines.bounded.solver import Undecided
from protocol_model.engines.search import Limits

_CONFLICTS_BETWEEN_LOOKS = 2000


class Sat:
    """A gate enters the solver when its literal is first asked for."""

    def __init__(self, circuit: Circuit, limits: Limits) -> None:
        self._circuit = circuit
        self._limits = limits
        self._solver = Minisat22()
        self._literals = {ON: 1, OFF: -1} | {w: n for n, w in enumerate(circuit.inputs, 2)}
        self._variables = 1 + len(circuit.inputs)
        self._solver.add_clause([1])

    def literal(self, wire: Wire) -> int:
        if wire not in self._literals:
            if wire not in self._circuit.gates:
                return -self.literal(opposite(wire))
            parts = [self.literal(part) for part in self._circuit.gates[wire]]
            self._literals[wire] = gate = self._new_variable()
            self._solver.add_clause([gate, *(-part for part in parts)])
            for part in parts:
                self._solver.add_clause([-gate, part])
        return self._literals[wire]

    def _new_variable(self) -> int:
        self._variables += 1
        return self._variables

    def some_of(self, *wires: Wire) -> None:
        self._solver.add_clause([self.literal(wire) for wire in wires])

    def at_most_one(self, wires: Iterable[Wire]) -> Wire:
        """The wire is on if one is."""
        earlier = OFF
        for wire in wires:
            self.some_of(opposite(earlier), opposite(wire))
            earlier = self._circuit.any_of((earlier, wire))
        return earlier

    def exactly_one(self, wires: Iterable[Wire]) -> None:
        self.some_of(self.at_most_one(wires))

    def switch_for(self, clauses: Iterable[Iterable[Wire]]) -> int:
        """A literal that puts these clauses in force."""
        switch = self._new_variable()
        for clause in clauses:
            self._solver.add_clause([-switch, *map(self.literal, clause)])
        return switch

    def retire(self, switch: int) -> None:
        self._solver.add_clause([-switch])

    def settle(self, switch: int) -> None:
        self._solver.add_clause([switch])

    def is_possible(self, literals: Sequence[int]) -> bool:
        answer = None
        while answer is None:
            if self._limits.late:
                raise Undecided(self._limits.cause)
            self._solver.conf_budget(_CONFLICTS_BETWEEN_LOOKS)
            answer = self._solver.solve_limited(literals, expect_interrupt=True)
        return bool(answer)

    def inputs_on(self) -> set[Wire]:
        """After a yes."""
        found = zip(self._circuit.inputs, self._solver.get_model()[1:], strict=False)
        return {wire for wire, literal in found if literal > 0}

    def core(self) -> set[int]:
        """After a no: those of the literals that it rests on."""
        return set(self._solver.get_core() or ())
