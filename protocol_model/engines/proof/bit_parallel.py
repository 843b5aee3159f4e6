"""Evaluates a circuit for thousands of states at once: each is one bit of a Python integer."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from protocol_model.engines.bounded.circuit import OFF, ON, Circuit, Wire, opposite

Flags = NDArray[np.bool_]


class BitParallel(dict[Wire, int]):
    """For each wire, the bits in which it is on. Gates are worked out when they are asked for."""

    def __init__(self, circuit: Circuit, width: int, inputs: Mapping[Wire, int]) -> None:
        self.gates = circuit.gates
        self.width = width
        self.all = (1 << width) - 1
        super().__init__({**inputs, ON: self.all, OFF: 0})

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


def pack(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def unpack(bits: int, width: int) -> Flags:
    octets = np.frombuffer(bits.to_bytes(-(-width // 8), "little"), np.uint8)
    return np.unpackbits(octets, count=width, bitorder="little").view(np.bool_)
