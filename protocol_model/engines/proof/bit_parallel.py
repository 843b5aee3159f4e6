"""Evaluates a circuit for thousands of states at once: each is one bit of a Python integer."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from protocol_model.engines.bounded.circuit import OFF, ON, Circuit, Wire, opposite
from protocol_model.engines.compiled import circuit as compiled_circuit
from protocol_model.engines.compiled.kernels import run_gates
from protocol_model.engines.compiled.native import compiled
from protocol_model.engines.compiled.primitives import LANES
from protocol_model.engines.compiled.schedule import Schedule

Flags = NDArray[np.bool_]


class BitParallel(dict[Wire, int]):
    """For each wire, the bits in which it is on. Gates are worked out when they are asked for."""

    def __init__(self, circuit: Circuit, width: int, inputs: Mapping[Wire, int]) -> None:
        self.gates = circuit.gates
        self.width = width
        self.name = object()
        """A key that does not keep the bits alive."""
        self.all = (1 << width) - 1
        self._given = {**inputs, ON: self.all, OFF: 0}
        super().__init__(self._given)

    def keep_within(self, wires: int) -> None:
        """Forget the gates once there are so many."""
        if len(self) - len(self._given) > wires:
            self.clear()
            self.update(self._given)

    def __missing__(self, wire: Wire) -> int:
        bits = self.all
        if wire in self.gates:
            for part in self.gates[wire]:
                bits &= self[part]
                if not bits:
                    break
        else:
            bits ^= self[opposite(wire)]
        self[wire] = bits
        return bits


def pack(flags: NDArray[np.bool_ | np.uint8]) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def unpack(bits: int, width: int) -> Flags:
    octets = np.frombuffer(bits.to_bytes(-(-width // 8), "little"), np.uint8)
    return np.unpackbits(octets, count=width, bitorder="little").view(np.bool_)


class Precomputed:
    """Works out some wires of a circuit in machine code, for those that are needed at each step."""

    def __init__(self, circuit: Circuit, wires: Iterable[Wire]) -> None:
        self._gates = circuit.gates
        self._wires = list(dict.fromkeys(wires))
        self._inputs = list(circuit.inputs)
        self._plain = plain = compiled_circuit.Circuit(len(self._inputs))
        self._numbers = dict(zip(self._inputs, plain.inputs, strict=True))
        self._numbers |= {OFF: compiled_circuit.OFF, ON: compiled_circuit.ON}
        self._schedule = Schedule(plain, [[self._number(wire) for wire in self._wires]])
        self._registers = self._schedule.new_registers()

    def _number(self, wire: Wire) -> int:
        if wire not in self._numbers:
            self._numbers[wire] = (
                self._plain.all(map(self._number, self._gates[wire]))
                if wire in self._gates
                else self._plain.negate(self._number(opposite(wire)))
            )
        return self._numbers[wire]

    def fill_in(self, states: BitParallel) -> None:
        """The width must be a whole number of batches. An input that is not given is off."""
        size, schedule, inputs = states.width // 8, self._schedule, self._plain.inputs
        given = b"".join(states.get(wire, 0).to_bytes(size, "little") for wire in self._inputs)
        batches = np.frombuffer(given, "<u8").reshape(len(inputs), size // 8 // LANES, LANES)
        results = np.empty((len(self._wires), *batches.shape[1:]), "<u8")
        for batch in range(batches.shape[1]):
            self._registers[inputs.start : inputs.stop] = batches[:, batch]
            compiled(1)(run_gates, self._registers, schedule.gates, 0, len(schedule.gates))
            results[:, batch] = self._registers[schedule.outputs[0]]
        for wire, bits in zip(self._wires, results, strict=True):
            states[wire] = int.from_bytes(bits.tobytes(), "little")
