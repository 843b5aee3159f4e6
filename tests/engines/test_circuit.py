import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from protocol_model.engines.compiled.circuit import Circuit, resized
from protocol_model.engines.compiled.schedule import Schedule

numbers = st.integers(-32, 31)


@given(numbers, numbers, st.sets(st.integers(-40, 40)))
def test_arithmetic_on_wires_is_exact(left, right, values):
    circuit = Circuit(64)
    one, other = tuple(circuit.inputs[:6]), tuple(circuit.inputs[6:12])
    state = np.array([left % 64 | right % 64 << 6], np.uint64)

    def read(*wires):
        bits = Schedule(circuit, [resized(wires, 8)]).evaluate(state)
        return int(np.packbits(bits, bitorder="little").view(np.int8)[0])

    assert read(*circuit.add(one, other)) == left + right
    assert read(*circuit.subtract(one, other)) == left - right
    assert bool(read(circuit.less(one, other))) == (left < right)
    assert bool(read(circuit.equal(one, other))) == (left == right)
    assert bool(read(circuit.among(circuit.add(one, other), values))) == (left + right in values)
