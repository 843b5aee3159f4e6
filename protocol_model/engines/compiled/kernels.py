"""The inner loops that run a circuit. Python never runs them: `native` compiles this file.

A batch of states is turned on its side, so that one register holds one bit of every state in it.
One gate then does its work for the whole batch, in a few instructions and without a branch.
"""

from protocol_model.engines.compiled.circuit import FIRST_INPUT
from protocol_model.engines.compiled.primitives import (
    LANES,
    WORDS,
    Numbers,
    Vectors,
    Words,
    machine,
)

BATCH = 64 * LANES
NO_ROOM = -1
NOWHERE = 1 << 62
WORTH_TRANSPOSING = 800
"""From so many computed bits on, a word is quicker to turn upright than to gather bit by bit."""

# The fields of a plan, of each move in it, and of each word of a move. See `moves._plan`.
MOVES, GOALS, SPARE, FIRST_MOVE = range(4)
GATES_END, GUARD, NEXT_MOVE, FIRST_WORD = range(4)
KEPT, SET, COMPUTED, BITS_START, BITS_END, WORD_FIELDS = range(6)


def _transpose(registers: Vectors, first: int) -> None:
    """In each lane, mirror the square of bits in 64 registers along its diagonal."""
    size = 32
    mask = 0xFFFFFFFF
    while size:
        for block in range(first, first + 64, 2 * size):
            for row in range(block, block + size):
                upper = registers[row]
                lower = registers[row + size]
                exchanged = (upper >> size ^ lower) & mask
                registers[row] = upper ^ exchanged << size
                registers[row + size] = lower ^ exchanged
        size >>= 1
        mask ^= mask << size


def _upright(square: int, n: int) -> int:
    """Where a word of a batch's state n is, in 64 registers that are not on their side."""
    return (square + (n & 63)) * LANES + (n >> 6)


def load(registers: Words, states: Words, first: int, count: int) -> None:
    """Put a batch into the inputs: its state n goes to bit n % 64 of lane n // 64."""
    for word in range(WORDS):
        square = FIRST_INPUT + 64 * word
        for n in range(count):
            registers[_upright(square, n)] = states[(first + n) * WORDS + word]
        _transpose(machine.as_vectors(registers), square)


def run_gates(registers: Vectors, gates: Numbers, start: int, end: int) -> None:
    for gate in range(start, end, 4):
        no = registers[gates[gate + 3]]
        registers[gates[gate]] = no ^ (no ^ registers[gates[gate + 2]]) & registers[gates[gate + 1]]


def _first_set(registers: Words, register: int) -> int:
    lanes = machine.nonzero_lanes(machine.as_vectors(registers)[register])
    if lanes == 0:
        return BATCH
    lane = machine.trailing_zeros(lanes)
    return 64 * lane + machine.trailing_zeros(registers[register * LANES + lane])


def expand(
    registers: Words,
    gates: Numbers,
    plan: Words,
    states: Words,
    start: int,
    end: int,
    successors: Words,
    origins: Words,
    room: int,
    met: Words,
) -> int:
    """Write the successors of some states, and return how many there are.

    An origin is the state's number, then 32 bits for the move's. `met` is lowered to the first
    state that meets each goal.
    """
    made = 0
    for first in range(start, end, BATCH):
        count = min(BATCH, end - first)
        load(registers, states, first, count)
        done = 0
        at = FIRST_MOVE
        for move in range(plan[MOVES]):
            if made + count >= room:
                return NO_ROOM
            run_gates(machine.as_vectors(registers), gates, done, plan[at + GATES_END])
            done = plan[at + GATES_END]
            listed = _list_enabled(registers, plan[at + GUARD], count, origins, made)
            if listed > made:
                for word in range(WORDS):
                    fields = at + FIRST_WORD + word * WORD_FIELDS
                    _compute(registers, plan, fields, origins, made, listed, successors, word)
                made = _finish(plan, at, move, states, first, origins, made, listed, successors)
            at = plan[at + NEXT_MOVE]
        for goal in range(plan[GOALS]):
            run_gates(machine.as_vectors(registers), gates, done, plan[at + 2 * goal + GATES_END])
            done = plan[at + 2 * goal + GATES_END]
            found = _first_set(registers, plan[at + 2 * goal + GUARD])
            if found < count:
                met[goal] = min(met[goal], first + found)
    return made


def _list_enabled(registers: Words, guard: int, count: int, sources: Words, end: int) -> int:
    """Append the places in the batch at which a register is set, and return the new end."""
    lanes = machine.nonzero_lanes(machine.as_vectors(registers)[guard])
    while lanes:
        lane = machine.trailing_zeros(lanes)
        lanes &= lanes - 1
        enabled = registers[guard * LANES + lane]
        while enabled:
            place = 64 * lane + machine.trailing_zeros(enabled)
            enabled &= enabled - 1
            sources[end] = place
            end += place < count
    return end


def _compute(
    registers: Words,
    plan: Words,
    fields: int,
    sources: Words,
    start: int,
    end: int,
    successors: Words,
    word: int,
) -> None:
    """Write the bits of one word that a move computes. Its other bits are left undefined."""
    bits_start = plan[fields + BITS_START]
    bits_end = plan[fields + BITS_END]
    if (bits_end - bits_start) * (end - start) > 2 * WORTH_TRANSPOSING:
        square = plan[SPARE]
        vectors = machine.as_vectors(registers)
        for bit in range(bits_start, bits_end, 2):
            vectors[square + plan[bit + 1]] = vectors[plan[bit]]
        _transpose(vectors, square)
        for n in range(start, end):
            successors[n * WORDS + word] = registers[_upright(square, sources[n])]
    elif bits_end > bits_start:
        for n in range(start, end):
            value = 0
            for bit in range(bits_start, bits_end, 2):
                lane = registers[plan[bit] * LANES + (sources[n] >> 6)]
                value |= (lane >> (sources[n] & 63) & 1) << plan[bit + 1]
            successors[n * WORDS + word] = value


def _finish(
    plan: Words,
    at: int,
    move: int,
    states: Words,
    first: int,
    origins: Words,
    made: int,
    listed: int,
    successors: Words,
) -> int:
    """Add the bits that a move keeps or sets, and drop each successor that equals its source."""
    for n in range(made, listed):
        source = first + origins[n]
        changed = 0
        for word in range(WORDS):
            fields = at + FIRST_WORD + word * WORD_FIELDS
            before = states[source * WORDS + word]
            after = before & plan[fields + KEPT] | plan[fields + SET]
            after |= successors[n * WORDS + word] & plan[fields + COMPUTED]
            successors[made * WORDS + word] = after
            changed |= before ^ after
        origins[made] = source << 32 | move
        made += changed != 0
    return made


def rewrite(
    registers: Words, gates: Numbers, length: int, spare: int, states: Words, total: int
) -> None:
    """Replace states by what some gates leave in the registers from `spare` on."""
    for first in range(0, total, BATCH):
        count = min(BATCH, total - first)
        load(registers, states, first, count)
        run_gates(machine.as_vectors(registers), gates, 0, length)
        for word in range(WORDS):
            square = spare + 64 * word
            _transpose(machine.as_vectors(registers), square)
            for n in range(count):
                states[(first + n) * WORDS + word] = registers[_upright(square, n)]
