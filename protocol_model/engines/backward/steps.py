"""Asks a SAT solver for a step from a state outside some cubes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from protocol_model.engines.backward.facts import Causes, Cube, Fact
from protocol_model.engines.bounded.circuit import OFF, Circuit, Options, Wire, opposite
from protocol_model.engines.bounded.sat import Sat
from protocol_model.engines.search import Limits
from protocol_model.errors import CheckerFault
from protocol_model.spec.system import Goal, System
from protocol_model.spec.terms import Read, Term


class Breach(NamedTuple):
    """From any of these states the move leads where it must not. With no move, they are there."""

    before: Cube
    move: int | None


class Steps:
    def __init__(self, system: System, limits: Limits) -> None:
        self._system = system
        self._circuit = circuit = Circuit({r: cell.values for r, cell in system.cells.items()})
        # Two short lists of which one is chosen propagate far faster than one long list.
        groups = groupby(system.moves, lambda move: (move.action, move.arguments))
        places = [(row, n) for row, (_, moves) in enumerate(groups) for n, _ in enumerate(moves)]
        rows = {row: circuit.new_input() for row in dict.fromkeys(row for row, _ in places)}
        columns = {n: circuit.new_input() for n in dict.fromkeys(n for _, n in places)}
        self._taken = [circuit.new_input() for _ in system.moves]
        self._numbers = {wire: number for number, wire in enumerate(self._taken)}
        self._sat = sat = Sat(circuit, limits)
        for options in circuit.cells.values():
            sat.exactly_one(options.values())
        sat.at_most_one(rows.values())
        sat.at_most_one(columns.values())
        self._writers: dict[Read, dict[Term, list[Wire]]] = defaultdict(lambda: defaultdict(list))
        for move, taken, (row, column) in zip(system.moves, self._taken, places, strict=True):
            for needed in (rows[row], columns[column], *map(circuit.holds, move.guard)):
                sat.some_of(opposite(taken), needed)
            for cell, value in move.updates.items():
                self._writers[cell][value].append(taken)
        self._next = cache(self._next_options)
        self._now = cache(lambda fact: self._among(circuit.cells[fact[0]], fact))
        self._switches: dict[Cube, int] = {}

    def _next_options(self, cell: Read) -> Options:
        circuit = self._circuit
        branches = [(circuit.any_of(taken), value) for value, taken in self._writers[cell].items()]
        kept = circuit.all_of(opposite(taken) for taken, _ in branches)
        return circuit.select([*branches, (kept, cell)])

    def _among(self, options: Options, fact: Fact) -> Wire:
        return self._circuit.any_of(options.get(value, OFF) for value in sorted(fact[1]))

    def assume(self, cube: Cube, likenesses: Iterable[Cube]) -> None:
        """That no state is in the cube or its likenesses. By symmetry, one check serves all."""
        if all(self._system.cells[cell].variable.initial in values for cell, values in cube):
            raise CheckerFault("a lemma is false of the first state")
        assert cube not in self._switches
        outside = ([opposite(self._now(fact)) for fact in each] for each in likenesses)
        self._switches[cube] = self._sat.switch_for(outside)

    def retract(self, cube: Cube) -> None:
        self._sat.retire(self._switches.pop(cube))

    def grant(self, cube: Cube) -> None:
        """It is proved."""
        self._sat.settle(self._switches.pop(cube))

    def into(self, target: Cube | Goal) -> Breach | list[Cube]:
        """A step to the target, or else some of the assumed cubes that together rule that out."""
        wanted = list(map(self._sat.literal, self._wanted(target)))
        if not self._sat.is_possible([*self._switches.values(), *wanted]):
            core = self._sat.core()
            return [cube for cube, switch in self._switches.items() if switch in core]
        return self._breach(target, self._sat.inputs_on())

    def _breach(self, target: Cube | Goal, on: set[Wire]) -> Breach:
        state = {
            cell: next((value for value, wire in options.items() if wire in on), min(options))
            for cell, options in self._circuit.cells.items()
        }
        number = next((self._numbers[wire] for wire in on if wire in self._numbers), None)
        causes = Causes(self._system, state)
        if isinstance(target, Goal) and causes.value(target.in_state):
            causes.pin(target.in_state)
            return Breach(causes.cube, None)
        assert number is not None
        move = self._system.moves[number]
        if isinstance(target, Goal):
            causes.pin(target.in_move[number])
        else:
            for cell, values in target:
                causes.keep(move.updates.get(cell, cell), values)
        for condition in move.guard:
            causes.pin(condition)
        return Breach(causes.cube, number)

    def _wanted(self, target: Cube | Goal) -> Sequence[Wire]:
        circuit = self._circuit
        if not isinstance(target, Goal):
            return [self._among(self._next(fact[0]), fact) for fact in target]
        during = (
            circuit.all_of((self._taken[number], circuit.holds(condition)))
            for number, condition in target.in_move.items()
        )
        return [circuit.any_of((circuit.holds(target.in_state), *during))]
