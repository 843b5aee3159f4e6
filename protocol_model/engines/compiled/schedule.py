"""Lays a circuit out for the kernels: only the gates that matter, in few registers."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, count

import numpy as np

from protocol_model.engines.compiled import kernels
from protocol_model.engines.compiled.circuit import ON, Circuit, Wire
from protocol_model.engines.compiled.native import Array, aligned_words, compiled
from protocol_model.engines.compiled.primitives import LANES


class Schedule:
    """Gates in stages. A stage's wires can be read once its gates have run, and until the next's.

    A register is used again as soon as its wire is done with, which keeps the work in the cache.
    The constants and the inputs stay in the registers that have their numbers.
    """

    def __init__(self, circuit: Circuit, stages: Sequence[Sequence[Wire]]) -> None:
        fixed = circuit.inputs.stop
        self._held = {wire: wire for wire in range(fixed)}
        self._free: list[int] = []
        self._unused = count(fixed)
        bounds = list(accumulate((max(s, default=0) + 1 for s in stages), max, initial=fixed))
        gates: list[int] = []
        outputs, later = [], []
        for place in reversed(range(len(stages))):
            outputs.append(self._hold(stages[place]))
            later.append(len(gates))
            for wire in reversed(range(bounds[place], bounds[place + 1])):
                if wire in self._held:
                    register = self._held.pop(wire)
                    self._free.append(register)
                    gates += *self._hold(circuit.gates[wire])[::-1], register
        self.gates = np.array(gates[::-1], np.uint32)
        """Four registers for each gate: its result, test, yes and no."""
        self.ends = [len(gates) - length for length in reversed(later)]
        """Where each stage ends in `gates`."""
        self.outputs = outputs[::-1]
        """The registers of each stage's wires."""
        self.registers = next(self._unused)

    def _hold(self, wires: Iterable[Wire]) -> list[int]:
        held, registers = self._held, []
        for wire in wires:
            if wire not in held:
                held[wire] = self._free.pop() if self._free else next(self._unused)
            registers.append(held[wire])
        return registers

    def with_outputs_copied(self) -> Array:
        """The gates, and then some that put the last stage's wires in a row of spare registers."""
        copies = [(n, ON, held, held) for n, held in enumerate(self.outputs[-1], self.registers)]
        return np.concatenate([self.gates, np.array(copies, np.uint32).ravel()])

    def new_registers(self, spare: int = 0) -> Array:
        registers = aligned_words((self.registers + spare) * LANES).reshape(-1, LANES)
        registers[ON] = ~registers[ON]
        return registers

    def evaluate(self, state: Array) -> list[bool]:
        """The last stage's wires for one state."""
        native, registers = compiled(len(state)), self.new_registers()
        native(kernels.load, registers, state, 0, 1)
        native(kernels.run_gates, registers, self.gates, 0, len(self.gates))
        return [bool(lane & 1) for lane in registers[self.outputs[-1], 0].tolist()]
