"""Bounded model checking: asks Z3 for a run of 0, 1, 2... steps that meets a goal."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

import z3

from protocol_model.engines.bounded.circuit import (
    OFF,
    Circuit,
    Wire,
    at_most_one,
    opposite,
)
from protocol_model.engines.bounded.solver import Undecided, satisfiable
from protocol_model.engines.search import Limits, Moves
from protocol_model.spec.deadline import stop_if_late
from protocol_model.spec.system import Goal, System
from protocol_model.spec.terms import Read, Term


@dataclass(frozen=True)
class Bounded:
    reached: Mapping[Goal, Moves]
    """A shortest run to each goal that was met."""
    searched: Mapping[Goal, int]
    """For every goal: no run of up to this many steps meets it. -1 if that is so of no number."""


def search(system: System, depths: Mapping[Goal, int], limits: Limits | None = None) -> Bounded:
    """Look for each goal up to its own depth."""
    reached: dict[Goal, Moves] = {}
    searched = {goal: depth if goal.impossible else -1 for goal, depth in depths.items()}
    runs = _Unrolling(system, [goal for goal in depths if not goal.impossible], limits or Limits())
    with suppress(Undecided):
        for depth in count():
            sought = [g for g in runs.goals if g not in reached and depths[g] >= depth]
            if not sought:
                break
            if depth:
                runs.lengthen()
            while sought and (found := runs.meet_any(sought)):
                reached |= found
                sought = [goal for goal in sought if goal not in found]
            searched |= dict.fromkeys(sought, depth)
    return Bounded(reached, searched)


class _Step:
    """One step as a circuit: from the cells `before`, one `taken` move leads to those `after`."""

    def __init__(self, system: System) -> None:
        self.moves = system.moves
        values = {read: cell.values for read, cell in system.cells.items()}
        self.circuit = circuit = Circuit(values)
        self.before = list(circuit.inputs)
        self._next = {read: circuit.new_options(each) for read, each in values.items()}
        self.after = circuit.inputs[len(self.before) :]
        self.taken = [circuit.new_input() for _ in self.moves]

    def first_state(self) -> Wire:
        return self.circuit.all_of(
            wire if value == read.variable.initial else opposite(wire)
            for read, options in self.circuit.cells.items()
            for value, wire in options.items()
        )

    def rules(self) -> Iterator[str]:
        circuit = self.circuit
        yield circuit.any_of(self.taken)
        yield at_most_one(self.taken)
        writers: dict[Read, dict[Term, list[Wire]]] = {r: defaultdict(list) for r in self._next}
        for taken, move in zip(self.taken, self.moves, strict=True):
            stop_if_late()
            yield from (circuit.implies(taken, circuit.holds(test)) for test in move.guard)
            for read, term in move.updates.items():
                writers[read][term].append(taken)
        for read, by_term in writers.items():
            branches = [(circuit.any_of(wires), term) for term, wires in by_term.items()]
            kept = circuit.all_of(opposite(wire) for wire, _ in branches)
            options = circuit.select([*branches, (kept, read)])
            for value, wire in self._next[read].items():
                yield f"(= {wire} {options.get(value, OFF)})"
            if len(self._next[read]) > 2:
                yield at_most_one(self._next[read].values())

    def meets_in_move(self, goal: Goal) -> Wire:
        return self.circuit.any_of(
            self.circuit.all_of((self.taken[number], self.circuit.holds(condition)))
            for number, condition in goal.in_move.items()
        )


class _Unrolling:
    """All runs of one length, which grows."""

    def __init__(self, system: System, goals: Sequence[Goal], limits: Limits) -> None:
        self.goals = goals
        self._limits = limits
        self._context = z3.Context()
        self._solver = z3.SolverFor("QF_FD", ctx=self._context)
        self._step = step = _Step(system)
        wires = [
            step.first_state(),
            f"(and {' '.join(step.rules())})",
            *(step.circuit.holds(goal.in_state) for goal in goals),
            *map(step.meets_in_move, goals),
        ]
        script = step.circuit.script(wires, set())
        first, self._rules, *meets = z3.parse_smt2_string(script, ctx=self._context)
        self._in_state = dict(zip(goals, meets, strict=False))
        self._in_move = dict(zip(goals, meets[len(goals) :], strict=True))
        self._inputs = [z3.Bool(name, self._context) for name in step.circuit.inputs]
        self._state = self._fresh(step.before)
        self._taken: list[list[z3.BoolRef]] = []
        self._solver.add(self._copy([first], self._state))
        self._name_goals(self._copy(list(self._in_state.values()), self._state))

    def lengthen(self) -> None:
        after, taken = self._fresh(self._step.after), self._fresh(self._step.taken)
        inputs = self._state + after + taken
        rules, *in_move = self._copy([self._rules, *self._in_move.values()], inputs)
        self._solver.add(rules)
        self._state = after
        self._taken.append(taken)
        in_state = self._copy(list(self._in_state.values()), after)
        self._name_goals([z3.Or(*ways) for ways in zip(in_state, in_move, strict=True)])

    def meet_any(self, goals: Sequence[Goal]) -> dict[Goal, Moves]:
        """Some of these goals, with a run that meets them at its end; none if there is none."""
        flags = [self._met[goal] for goal in goals]
        question = z3.FreshBool(ctx=self._context)
        self._solver.add(z3.Or(z3.Not(question), *flags))
        if not satisfiable(self._solver, [question], self._limits):
            self._solver.add([z3.Not(flag) for flag in flags])
            return {}
        model = self._solver.model()
        run = tuple(
            next(number for number, move in enumerate(taken) if z3.is_true(model[move]))
            for taken in self._taken
        )
        return {goal: run for goal in goals if z3.is_true(model[self._met[goal]])}

    def _name_goals(self, conditions: Sequence[z3.BoolRef]) -> None:
        self._met = dict(zip(self.goals, self._fresh(self.goals), strict=True))
        self._solver.add([a == b for a, b in zip(self._met.values(), conditions, strict=True)])

    def _fresh(self, like: Sequence[object]) -> list[z3.BoolRef]:
        return [z3.FreshBool(ctx=self._context) for _ in like]

    def _copy(self, formulas: list[z3.BoolRef], inputs: list[z3.BoolRef]) -> list[z3.BoolRef]:
        """The formulas, with these in place of the circuit's first inputs."""
        # One call for all: checking the pairs takes z3.substitute longer than substituting.
        bundle = z3.And(*formulas, self._context)
        return list(z3.substitute(bundle, *zip(self._inputs, inputs, strict=False)).children())
