"""Resets a state's dead cells, and renames it as its look-alikes are renamed too.

Only symmetries are ever applied, so this is sound for any model. If two look-alikes should end up
different, as they can when members point at each other, both are searched and only time is lost.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import prod

from protocol_model.engines.compiled import kernels
from protocol_model.engines.compiled.circuit import OFF, ON, Circuit, Wire
from protocol_model.engines.compiled.native import Array, compiled
from protocol_model.engines.compiled.schedule import Schedule
from protocol_model.engines.dead_cells import Dead
from protocol_model.engines.search import Moves
from protocol_model.engines.symmetry import Family, Renaming
from protocol_model.spec.deadline import stop_if_late
from protocol_model.spec.system import WORD_BITS, Cell, System

Bits = list[Wire]
"""A packed state."""

_MOST_NESTED_TRIALS = 1_500
"""Past this, sorting inner families again after each outer renaming costs more than it saves."""


@dataclass(frozen=True)
class _Trial:
    """A renaming, then some further trials, all of which stand only if the state is then less."""

    renaming: Renaming
    further: Sequence["_Trial"]
    stands: Wire


class Representatives:
    def __init__(
        self, system: System, families: Sequence[Family], dead: Sequence[Dead] = ()
    ) -> None:
        self.system = system
        self._circuit = Circuit(system.words * WORD_BITS)
        self.reductions = ("dead cells",) * bool(dead) + ("symmetry",) * bool(families)
        self._cells = {(cell.variable, cell.index): cell for cell in system.cells.values()}
        self._changes = cache(self._changed_cells)
        self._order = _significance(system, families)
        bits, self._trials = self._least(self._reset(dead), families)
        self._schedule = Schedule(self._circuit, [bits])
        self._gates = self._schedule.with_outputs_copied()

    def new_registers(self) -> Array:
        return self._schedule.new_registers(spare=len(self._circuit.inputs))

    def replace(self, states: Array, registers: Array) -> None:
        gates, spare = self._gates, self._schedule.registers
        native = compiled(self.system.words)
        native(kernels.rewrite, registers, gates, len(gates), spare, states, len(states))

    def follow(self, run: Moves, last: Array) -> Moves:
        """Rename a run that ends in the state `last`, so that it ends in its representative."""
        schedule, wires = self._decisions
        standing = {wire for wire, on in zip(wires, schedule.evaluate(last), strict=True) if on}
        moves = [self.system.moves[number] for number in run]
        arguments = [move.arguments for move in moves]
        for renaming in _made(self._trials, standing):
            arguments = [
                renaming.index([param.type for param in move.action.params], given)
                for move, given in zip(moves, arguments, strict=True)
            ]
        return tuple(
            self._numbers[m.path, given] for m, given in zip(moves, arguments, strict=True)
        )

    @cached_property
    def _decisions(self) -> tuple[Schedule, list[Wire]]:
        trials = list(self._trials)
        for trial in trials:
            trials += trial.further
        wires = [trial.stands for trial in trials]
        return Schedule(self._circuit, [wires]), wires

    @cached_property
    def _numbers(self) -> dict[object, int]:
        return {(move.path, move.arguments): n for n, move in enumerate(self.system.moves)}

    def _reset(self, dead: Sequence[Dead]) -> Bits:
        circuit, bits = self._circuit, list(self._circuit.inputs)
        for read, control, values in dead:
            cell, when = self.system.cells[read], ON
            if control:
                tested = self.system.cells[control]
                when = circuit.among((*bits[tested.offset :][: tested.width], OFF), values)
            for place in range(cell.width):
                initial = cell.variable.initial >> place & 1
                bits[cell.offset + place] = circuit.select(when, initial, bits[cell.offset + place])
        return bits

    def _least(self, bits: Bits, families: Sequence[Family]) -> tuple[Bits, list[_Trial]]:
        if not families:
            return bits, []
        outer, *inner = families
        bits, trials = self._least(bits, inner)
        nested = _count_trials(families) <= _MOST_NESTED_TRIALS
        for renaming in outer.renamings:
            stop_if_late()
            other, further = self._least(self._renamed(bits, renaming), inner if nested else [])
            stands = self._is_less(other, bits)
            bits = [
                new if new == old else self._circuit.select(stands, new, old)
                for new, old in zip(other, bits, strict=True)
            ]
            trials.append(_Trial(renaming, further, stands))
        if not nested:
            bits, further = self._least(bits, inner)
            trials += further
        return bits, trials

    def _is_less(self, one: Bits, other: Bits) -> Wire:
        pairs: dict[tuple[Wire, Wire], None] = {}
        for place in self._order:
            left, right = one[place], other[place]
            # Two wires that have been compared once are equal wherever that left a tie.
            if left != right and (right, left) not in pairs:
                pairs[left, right] = None
        return self._circuit.precedes(list(pairs))

    def _renamed(self, bits: Bits, renaming: Renaming) -> Bits:
        renamed = bits.copy()
        for source, target, images in self._changes(renaming):
            value = bits[source.offset : source.offset + source.width]
            renamed[target.offset : target.offset + target.width] = (
                self._circuit.look_up(value, images) if images else value
            )
        return renamed

    def _changed_cells(self, renaming: Renaming) -> list[tuple[Cell, Cell, Sequence[int]]]:
        """Where each cell goes, and what its values become unless they stay."""
        changes: list[tuple[Cell, Cell, Sequence[int]]] = []
        for (variable, index), cell in self._cells.items():
            target = self._cells[variable, renaming.index(variable.per, index)]
            if any(kind is variable.type for kind, _ in renaming.moved):
                images = [renaming.value(variable.type, value) for value in range(cell.mask + 1)]
                changes.append((cell, target, images))
            elif target is not cell:
                changes.append((cell, target, ()))
        return changes


def _significance(system: System, families: Sequence[Family]) -> list[int]:
    """The state's bits in the order of comparison: first those that inner families leave alone."""
    depth: dict[object, int] = {s: n for n, family in enumerate(families, 1) for s in family.sorts}

    def rank(cell: Cell) -> tuple[int, bool]:
        kinds = (cell.variable.type, *cell.variable.per)
        return max(depth.get(kind, 0) for kind in kinds), cell.variable.type not in depth

    cells = sorted(system.cells.values(), key=rank)
    return [cell.offset + bit for cell in cells for bit in reversed(range(cell.width))]


def _count_trials(families: Sequence[Family]) -> int:
    return prod(1 + len(family.renamings) for family in families)


def _made(trials: Sequence[_Trial], standing: set[Wire]) -> Iterator[Renaming]:
    for trial in trials:
        if trial.stands in standing:
            yield trial.renaming
            yield from _made(trial.further, standing)
