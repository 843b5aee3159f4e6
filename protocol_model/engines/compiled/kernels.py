"""The inner loops of the search. Python never runs them: `native` compiles this file.

A batch of states is turned on its side, so that one register holds one bit of every state in it.
One gate then does its work for the whole batch, in a few instructions and without a branch.
"""

from protocol_model.engines.compiled.circuit import FIRST_INPUT
from protocol_model.engines.compiled.primitives import LANES, Numbers, Vectors, Words, machine

WORDS = 1
"""The words of a state. `native` puts in the true number."""
BATCH = 64 * LANES
NO_ROOM = -1
NOWHERE = 1 << 62
AHEAD = 16
"""So many look-ups before a part of memory is needed, it is asked for."""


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


def load(registers: Words, states: Words, first: int, count: int) -> None:
    """Put a batch into the inputs: its state n goes to bit n % 64 of lane n // 64."""
    for word in range(WORDS):
        square = FIRST_INPUT + 64 * word
        for n in range(count):
            registers[(square + (n & 63)) * LANES + (n >> 6)] = states[(first + n) * WORDS + word]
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
    state that meets each goal. `moves._plan` describes the plan.
    """
    made = 0
    for first in range(start, end, BATCH):
        count = min(BATCH, end - first)
        load(registers, states, first, count)
        done = 0
        at = 2
        for move in range(plan[0]):
            if made + count > room:
                return NO_ROOM
            run_gates(machine.as_vectors(registers), gates, done, plan[at])
            done = plan[at]
            guard = plan[at + 1]
            lanes = machine.nonzero_lanes(machine.as_vectors(registers)[guard])
            while lanes:
                lane = machine.trailing_zeros(lanes)
                lanes &= lanes - 1
                enabled = registers[guard * LANES + lane]
                while enabled:
                    bit = machine.trailing_zeros(enabled)
                    enabled &= enabled - 1
                    source = first + 64 * lane + bit
                    if source < end:
                        origins[made] = source << 32 | move
                        made += _step(
                            registers, lane, bit, plan, at, states, source, successors, made
                        )
            at = plan[at + 2]
        for goal in range(plan[1]):
            run_gates(machine.as_vectors(registers), gates, done, plan[at + 2 * goal])
            done = plan[at + 2 * goal]
            found = _first_set(registers, plan[at + 2 * goal + 1])
            if found < count:
                met[goal] = min(met[goal], first + found)
    return made


def _step(
    registers: Words,
    lane: int,
    bit: int,
    plan: Words,
    at: int,
    states: Words,
    source: int,
    successors: Words,
    made: int,
) -> int:
    """Write one successor, and say whether it differs from its source."""
    changed = 0
    start = at + 3 + 3 * WORDS
    for word in range(WORDS):
        before = states[source * WORDS + word]
        after = before & plan[at + 3 + 3 * word] | plan[at + 4 + 3 * word]
        end = plan[at + 5 + 3 * word]
        for computed in range(start, end, 2):
            after |= -(registers[plan[computed] + lane] >> bit & 1) & plan[computed + 1]
        start = end
        successors[made * WORDS + word] = after
        changed |= before ^ after
    return changed != 0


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
                states[(first + n) * WORDS + word] = registers[
                    (square + (n & 63)) * LANES + (n >> 6)
                ]


def hash_states(states: Words, count: int, hashes: Words) -> None:
    for n in range(count):
        mixed = 0
        for word in range(WORDS):
            mixed = (mixed ^ states[n * WORDS + word]) * 0x9E3779B97F4A7C15
            mixed ^= mixed >> 32
        hashes[n] = mixed * 0xD6E8FEB86659FD93


def _tag(hashed: int, bits: int) -> int:
    return hashed & 0xFFFFFFFF & -1 << bits


def _place(table: Numbers, bits: int, states: Words, wanted: Words, n: int, hashed: int) -> int:
    """Where a state is in the table, or else the empty place at which it belongs."""
    mask = (1 << bits) - 1
    place = hashed >> 64 - bits
    while table[place]:
        number = table[place] ^ _tag(hashed, bits)
        if number <= mask:
            difference = 0
            for word in range(WORDS):
                difference |= states[(number - 1) * WORDS + word] ^ wanted[n * WORDS + word]
            if difference == 0:
                return place
        place = place + 1 & mask
    return place


def insert(
    table: Numbers,
    bits: int,
    states: Words,
    parents: Numbers,
    stored: int,
    most: int,
    successors: Words,
    origins: Words,
    hashes: Words,
    count: int,
) -> int:
    """Store the new ones among some successors, up to `most` states, and return the new total.

    The table has 2**bits entries. One that is in use holds a state's number plus one, below a tag
    from its hash. Each hash is replaced by its state's number.
    """
    mask = (1 << bits) - 1
    for n in range(count):
        machine.prefetch(table, hashes[n + 2 * AHEAD] >> 64 - bits)
        machine.prefetch(states, ((table[hashes[n + AHEAD] >> 64 - bits] & mask) - 1) * WORDS)
        place = _place(table, bits, states, successors, n, hashes[n])
        if table[place] == 0:
            if stored == most:
                return stored
            for word in range(WORDS):
                states[stored * WORDS + word] = successors[n * WORDS + word]
            parents[stored] = origins[n] >> 32
            stored += 1
            table[place] = _tag(hashes[n], bits) | stored
        hashes[n] = (table[place] & mask) - 1
    return stored


def index(table: Numbers, bits: int, hashes: Words, first: int, count: int) -> None:
    """Enter states that are stored already, and known to differ, into a new table."""
    for n in range(count):
        machine.prefetch(table, hashes[n + 2 * AHEAD] >> 64 - bits)
        place = hashes[n] >> 64 - bits
        while table[place]:
            place = place + 1 & (1 << bits) - 1
        table[place] = _tag(hashes[n], bits) | first + n + 1
