"""A system's moves and goals as a program for the kernels, and a worker's space to run it in."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import lru_cache

import numpy as np

from protocol_model.engines.compiled import kernels, table_kernels
from protocol_model.engines.compiled.circuit import OFF, ON, Wire
from protocol_model.engines.compiled.logic import Logic
from protocol_model.engines.compiled.native import Array, compiled
from protocol_model.engines.compiled.representatives import Representatives
from protocol_model.engines.compiled.schedule import Schedule
from protocol_model.engines.dead_cells import dead_cells
from protocol_model.engines.symmetry import families
from protocol_model.spec.deadline import stop_if_late
from protocol_model.spec.system import WORD_BITS, Goal, System

_ALL_BITS = (1 << WORD_BITS) - 1


class Program:
    def __init__(self, system: System, goals: Sequence[Goal]) -> None:
        self.representatives: Representatives | None = None
        self.system = system
        self.goals = goals
        self.logic = logic = Logic(system)
        stages, changes = [], []
        for move in range(len(system.moves)):
            stop_if_late()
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


@lru_cache(maxsize=4)
def program_of(system: System, *, reduce: bool) -> Program:
    """For all of the system's goals. Several searches of one system share it."""
    if not reduce:
        return Program(system, system.goals)
    program, found, dead = (
        copy(program_of(system, reduce=False)),
        families(system),
        [*dead_cells(system)],
    )
    program.representatives = Representatives(system, found, dead) if found or dead else None
    return program


def _plan(schedule: Schedule, changes: Sequence[Mapping[int, Wire]], words: int) -> Array:
    """What `kernels.expand` does between gates: the moves, then the goals."""
    plan = [len(changes), len(schedule.ends) - len(changes), schedule.registers]
    for stage, (end, (test, *registers)) in enumerate(
        zip(schedule.ends, schedule.outputs, strict=True)
    ):
        plan += end, test
        if stage < len(changes):
            plan += _effects(dict(zip(changes[stage], registers, strict=True)), words, len(plan))
    return np.array(plan, np.uint64)


def _effects(registers: Mapping[int, int], words: int, at: int) -> list[int]:
    """A move's fields for each word, then the register and the place of each computed bit."""
    by_word: list[dict[int, int]] = [{} for _ in range(words)]
    for place, register in registers.items():
        by_word[place // WORD_BITS][place % WORD_BITS] = register
    start = at + 1 + kernels.WORD_FIELDS * words
    fields: list[int] = []
    bits: list[int] = []
    for word in by_word:
        computed = [place for place, register in word.items() if register not in (OFF, ON)]
        on = (place for place, register in word.items() if register == ON)
        fields += _ALL_BITS - _mask(word), _mask(on), _mask(computed), start + len(bits)
        bits += [number for place in computed for number in (word[place], place)]
        fields.append(start + len(bits))
    return [start + len(bits), *fields, *bits]


def _mask(places: Iterable[int]) -> int:
    return sum(1 << place for place in places)


class Expansion:
    """The successors of some states. Each call of `expand` overwrites those before."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.count = 0
        self.met = np.empty((len(program.goals), 2), np.int64)
        """For each goal, the first state that meets it, and the first with a move that does."""
        self._native = compiled(program.system.words)
        self._registers = program.schedule.new_registers(spare=WORD_BITS)
        if program.representatives:
            self._renaming_registers = program.representatives.new_registers()
        self._make_room(16 * kernels.BATCH)

    def _make_room(self, room: int) -> None:
        self.successors = np.empty((room, self.program.system.words), np.uint64)
        self.origins = np.empty(room, np.int64)
        self.hashes = np.empty(room + table_kernels.AHEAD, np.uint64)
        self.targets = np.empty(room + table_kernels.AHEAD, np.uint32)
        self.doubtful = np.empty(room, np.uint32)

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
        self._native(table_kernels.hash_states, self.successors, self.count, self.hashes)

    @property
    def sources(self) -> Array:
        return self.origins[: self.count] >> 32

    @property
    def moves(self) -> Array:
        return self.origins[: self.count].astype(np.int32)
