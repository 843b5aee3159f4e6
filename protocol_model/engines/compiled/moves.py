"""A system's moves and goals as a program for the kernels, and a worker's space to run it in."""

from collections.abc import Mapping, Sequence

import numpy as np

from protocol_model.engines.compiled import kernels
from protocol_model.engines.compiled.circuit import OFF, ON, Wire
from protocol_model.engines.compiled.logic import Logic
from protocol_model.engines.compiled.native import Array, compiled
from protocol_model.engines.compiled.primitives import LANES
from protocol_model.engines.compiled.representatives import Representatives
from protocol_model.engines.compiled.schedule import Schedule
from protocol_model.engines.symmetry import Family
from protocol_model.spec.system import WORD_BITS, Goal, System

_ALL_BITS = (1 << WORD_BITS) - 1


class Program:
    def __init__(self, system: System, goals: Sequence[Goal], families: Sequence[Family]) -> None:
        self.representatives = Representatives(system, families) if families else None
        self.system = system
        self.goals = goals
        self.logic = logic = Logic(system)
        stages, changes = [], []
        for move in range(len(system.moves)):
            enabled = logic.enabled(move)
            changes.append(logic.next_bits(move))
            stages.append([enabled, *changes[-1].values()])
        for goal in goals:
            stages.append([logic.truth(goal.in_state)])
            stages.append([logic.circuit.any(logic.moves_that_meet(goal).values())])
        self.schedule = Schedule(logic.circuit, stages)
        self.plan = _plan(self.schedule, changes, system.words)

    def move_that_meets(self, goal: Goal, state: Array) -> int:
        moves = self.logic.moves_that_meet(goal)
        schedule = Schedule(self.logic.circuit, [list(moves.values())])
        return list(moves)[schedule.evaluate(state).index(True)]


def _plan(schedule: Schedule, changes: Sequence[Mapping[int, Wire]], words: int) -> Array:
    """What `kernels.expand` does between gates.

    First the numbers of moves and of goals. Each move has: the end of its gates, its guard's
    register, and where the next move starts; for each word, the bits to keep, the bits to set, and
    the end of its computed bits; and for each computed bit, its register's start and its mask.
    Each goal has the end of its gates and its register.
    """
    plan = [len(changes), len(schedule.ends) - len(changes)]
    for bits, end, (guard, *registers) in zip(
        changes, schedule.ends, schedule.outputs, strict=False
    ):
        masks: list[dict[int, int]] = [{} for _ in range(words)]
        for place, register in zip(bits, registers, strict=True):
            word = masks[place // WORD_BITS]
            word[register] = word.get(register, 0) | 1 << place % WORD_BITS
        start = len(plan) + 3 + 3 * words
        fixed: list[int] = []
        computed: list[int] = []
        for word in masks:
            kept, on = _ALL_BITS - sum(word.values()), word.pop(ON, 0)
            word.pop(OFF, None)
            computed += [n for r, mask in word.items() for n in (r * LANES, mask)]
            fixed += kept, on, start + len(computed)
        plan += end, guard, start + len(computed), *fixed, *computed
    for stage in range(len(changes), len(schedule.ends)):
        plan += schedule.ends[stage], *schedule.outputs[stage]
    return np.array(plan, np.uint64)


class Expansion:
    """The successors of some states. Each call of `expand` overwrites those before."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.count = 0
        self.met = np.empty((len(program.goals), 2), np.int64)
        """For each goal, the first state that meets it, and the first with a move that does."""
        self._native = compiled(program.system.words)
        self._registers = program.schedule.new_registers()
        if program.representatives:
            self._renaming_registers = program.representatives.new_registers()
        self._make_room(16 * kernels.BATCH)

    def _make_room(self, room: int) -> None:
        self.successors = np.empty((room, self.program.system.words), np.uint64)
        self.origins = np.empty(room, np.int64)
        self.hashes = np.empty(room + 2 * kernels.AHEAD, np.uint64)

    def expand(self, states: Array, numbers: range) -> None:
        self.met.fill(kernels.NOWHERE)
        while (count := self._attempt(states, numbers)) == kernels.NO_ROOM:
            self._make_room(2 * len(self.origins))
        self.count = count

    def _attempt(self, states: Array, numbers: range) -> int:
        return self._native(
            kernels.expand,
            *(self._registers, self.program.schedule.gates, self.program.plan),
            *(states, numbers.start, numbers.stop),
            *(self.successors, self.origins, len(self.origins), self.met),
        )

    def reduce(self) -> None:
        if representatives := self.program.representatives:
            representatives.replace(self.successors[: self.count], self._renaming_registers)

    def hash(self) -> None:
        self._native(kernels.hash_states, self.successors, self.count, self.hashes)

    @property
    def sources(self) -> Array:
        return self.origins[: self.count] >> 32

    @property
    def moves(self) -> Array:
        return self.origins[: self.count].astype(np.int32)
