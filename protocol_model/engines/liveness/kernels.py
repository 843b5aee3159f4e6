"""The inner loops of liveness. Python never runs them: `native` compiles this file.

The edges from state s are those from `first[s]` up to `first[s + 1]`. Some edges are picked out by
`rows` and `bits`: each move has a row, with a bit for each state from which its edge counts.
"""

from protocol_model.engines.compiled.primitives import Bytes, Numbers, Words, machine

FINISHED = 1 << 31
"""Added to the number of a component, it tells that from a place on the stack."""
WHOLE = 1 << 60
"""The weight of all answers to an action's free choices."""


def _is_marked(rows: Words, bits: Bytes, move: int, state: int) -> int:
    return bits[rows[move] + (state >> 3)] >> (state & 7) & 1


def spread(
    first: Words,
    target: Numbers,
    move: Numbers,
    barred_rows: Words,
    barred: Bytes,
    unseen: Bytes,
    before: Numbers,
    queue: Numbers,
    start: int,
    end: int,
) -> int:
    """One level of a breadth-first search. It returns the queue's new end."""
    for place in range(start, end):
        state = queue[place]
        machine.prefetch(first, queue[min(place + 16, end - 1)])
        ahead = first[queue[min(place + 8, end - 1)]]
        machine.prefetch(target, ahead)
        machine.prefetch(move, ahead)
        for edge in range(first[state], first[state + 1]):
            if unseen[target[edge]] > _is_marked(barred_rows, barred, move[edge], state):
                unseen[target[edge]] = 0
                before[target[edge]] = edge
                queue[end] = target[edge]
                end += 1
    return end


def first_edges(
    first: Words,
    target: Numbers,
    move: Numbers,
    barred_rows: Words,
    barred: Bytes,
    inside: Bytes,
    wanted_rows: Words,
    wanted: Bytes,
    count: int,
    by_target: int,
    found: Numbers,
) -> None:
    """For each state, one more than the first wanted edge from it, or to it."""
    for state in range(count):
        if inside[state]:
            for edge in range(first[state], first[state + 1]):
                if _is_marked(wanted_rows, wanted, move[edge], state):
                    end = state + by_target * (target[edge] - state)
                    is_barred = _is_marked(barred_rows, barred, move[edge], state)
                    if (found[end] == 0) & (inside[target[edge]] > is_barred):
                        found[end] = edge + 1


def sweep_back(
    first: Words,
    target: Numbers,
    move: Numbers,
    barred_rows: Words,
    barred: Bytes,
    leads: Bytes,
    count: int,
) -> int:
    """Mark the states that have an edge to a marked one, last first, and count the new ones."""
    added = 0
    for turn in range(count):
        state = count - 1 - turn
        edge = first[state]
        while (leads[state] == 0) & (edge < first[state + 1]):
            leads[state] = leads[target[edge]] > _is_marked(barred_rows, barred, move[edge], state)
            added += leads[state]
            edge += 1
    return added


def components(
    first: Words,
    target: Numbers,
    move: Numbers,
    barred_rows: Words,
    barred: Bytes,
    inside: Bytes,
    count: int,
    number: Numbers,
    stack: Numbers,
    frames: Numbers,
) -> None:
    """Tarjan's search. Each state gets `FINISHED` plus the root of its component as its number.

    A frame is a state, its next edge, and the lowest place on the stack that it reaches.
    """
    height = 0
    for root in range(count):
        entering = -1
        if inside[root] > number[root]:
            entering = root
        top = -3
        while (entering >= 0) | (top >= 0):
            if entering >= 0:
                top += 3
                stack[height] = entering
                height += 1
                number[entering] = height
                frames[top] = entering
                frames[top + 1] = first[entering]
                frames[top + 2] = height
                for edge in range(first[entering], first[entering + 1]):
                    machine.prefetch(number, target[edge])
                    machine.prefetch(inside, target[edge])
                    machine.prefetch(first, target[edge])
                entering = -1
            state = frames[top]
            edge = frames[top + 1]
            low = frames[top + 2]
            while (entering < 0) & (edge < first[state + 1]):
                if inside[target[edge]] > _is_marked(barred_rows, barred, move[edge], state):
                    if number[target[edge]]:
                        low = min(low, number[target[edge]])
                    else:
                        entering = target[edge]
                edge += 1
            frames[top + 1] = edge
            frames[top + 2] = low
            if entering < 0:
                top -= 3
                if low == number[state]:
                    for place in range(low - 1, height):
                        number[stack[place]] = FINISHED + state
                    height = low - 1
                else:
                    frames[top + 2] = min(frames[top + 2], low)


def note_met(
    first: Words,
    target: Numbers,
    move: Numbers,
    barred_rows: Words,
    barred: Bytes,
    number: Numbers,
    count: int,
    met_by_move: Words,
    met: Words,
) -> None:
    """At the root of each component, gather the bits of the moves on its inner edges."""
    for state in range(count):
        if number[state]:
            root = number[state] - FINISHED
            for edge in range(first[state], first[state + 1]):
                if met_by_move[move[edge]] | met[root] != met[root]:
                    is_inner = number[target[edge]] == number[state]
                    if is_inner > _is_marked(barred_rows, barred, move[edge], state):
                        met[root] |= met_by_move[move[edge]]


def note_due(
    first: Words,
    move: Numbers,
    count: int,
    step: Numbers,
    weight: Words,
    sums: Words,
    met_by_move: Words,
    due: Words,
) -> None:
    """For each state, the bits of each step whose moves from there have the whole weight."""
    for state in range(count):
        for edge in range(first[state], first[state + 1]):
            sums[step[move[edge]]] += weight[move[edge]]
            if sums[step[move[edge]]] >= WHOLE:
                due[state] |= met_by_move[move[edge]]
        for edge in range(first[state], first[state + 1]):
            sums[step[move[edge]]] = 0
