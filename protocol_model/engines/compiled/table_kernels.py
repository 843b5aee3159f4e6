"""The inner loops of the table of states. Python never runs them: `native` compiles this file."""

from protocol_model.engines.compiled.primitives import WINDOW, WORDS, Numbers, Words, machine

AHEAD = 64
"""So many look-ups before a part of memory is needed, it is asked for."""


def hash_states(states: Words, count: int, hashes: Words) -> None:
    for n in range(count):
        mixed = 0
        for word in range(WORDS):
            mixed = (mixed ^ states[n * WORDS + word]) * 0x9E3779B97F4A7C15
            mixed ^= mixed >> 32
        hashes[n] = mixed * 0xD6E8FEB86659FD93


def _tag(hashed: int, bits: int) -> int:
    return hashed & 0xFFFFFFFF & -1 << bits


def _differ(states: Words, number: int, others: Words, n: int) -> int:
    difference = 0
    for word in range(WORDS):
        difference |= states[number * WORDS + word] ^ others[n * WORDS + word]
    return difference != 0


def sift(
    table: Numbers,
    bits: int,
    states: Words,
    stored: int,
    successors: Words,
    hashes: Words,
    count: int,
    targets: Numbers,
    doubtful: Numbers,
) -> int:
    """Find the numbers of most successors that are among the first `stored` states.

    The rest are listed in `doubtful`, and counted. One guess for each, with no branch, keeps many
    reads of memory under way at once. No guess is trusted, so the table may change meanwhile.
    """
    mask = (1 << bits) - 1
    for n in range(count):
        machine.prefetch(table, hashes[n + AHEAD] >> 64 - bits)
        machine.prefetch(table, (hashes[n + AHEAD] >> 64 - bits) + WINDOW - 1)
        place = hashes[n] >> 64 - bits
        place += machine.first_tagged(table, place, _tag(hashes[n], bits), mask)
        targets[n] = min((table[place] ^ _tag(hashes[n], bits)) - 1 & 0xFFFFFFFF, stored - 1)
    left = 0
    for n in range(count):
        machine.prefetch(states, targets[n + AHEAD] * WORDS)
        machine.prefetch(states, targets[n + AHEAD] * WORDS + WORDS - 1)
        doubtful[left] = n
        left += _differ(states, targets[n], successors, n)
    return left


def _place(table: Numbers, bits: int, states: Words, wanted: Words, n: int, hashed: int) -> int:
    """Where a state is in the table, or else the empty place at which it belongs."""
    mask = (1 << bits) - 1
    place = hashed >> 64 - bits
    while table[place]:
        number = table[place] ^ _tag(hashed, bits)
        if number <= mask:  # noqa: SIM102
            if _differ(states, number - 1, wanted, n) == 0:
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
    targets: Numbers,
    doubtful: Numbers,
    count: int,
) -> int:
    """Store the new ones among the doubtful, up to `most` states, and return the new total.

    The table has 2**bits entries. One that is in use holds a state's number plus one, below a tag
    from its hash.
    """
    for turn in range(count):
        machine.prefetch(table, hashes[doubtful[min(turn + AHEAD, count - 1)]] >> 64 - bits)
        n = doubtful[turn]
        place = _place(table, bits, states, successors, n, hashes[n])
        if table[place] == 0:
            if stored == most:
                return stored
            for word in range(WORDS):
                states[stored * WORDS + word] = successors[n * WORDS + word]
            parents[stored] = origins[n] >> 32
            stored += 1
            table[place] = _tag(hashes[n], bits) | stored
        targets[n] = (table[place] & (1 << bits) - 1) - 1
    return stored


def index(table: Numbers, bits: int, hashes: Words, first: int, count: int) -> None:
    """Enter states that are stored already, and known to differ, into a new table."""
    for n in range(count):
        machine.prefetch(table, hashes[n + AHEAD] >> 64 - bits)
        place = hashes[n] >> 64 - bits
        while table[place]:
            place = place + 1 & (1 << bits) - 1
        table[place] = _tag(hashes[n], bits) | first + n + 1
