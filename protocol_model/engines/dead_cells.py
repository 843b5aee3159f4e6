"""Finds cells whose value cannot bear on any goal, always or while another cell has some value.

A cell is live if a guard or a goal reads it, or if it flows into a cell that is live after a move.
Two states that agree on their live cells allow the same moves, meet the same goals, and lead to
states that agree again. So a search may reset the others.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from protocol_model.spec import terms
from protocol_model.spec.deadline import stop_if_late
from protocol_model.spec.system import System
from protocol_model.spec.terms import Among, Apply, Const, Op, Read, Term

Cells = int
"""A set, with a bit for each cell in the system's order."""
_MOST_WORK = 40_000
"""Moves times the values of the cells that are tried. Giving up loses only some reduction."""


class Dead(NamedTuple):
    cell: Read
    control: Read | None = None
    values: frozenset[int] = frozenset()
    """Those of the control, if there is one, for which the cell is dead."""


class _Step(NamedTuple):
    """A move, with the cells that it reads whatever the state is."""

    conditions: list[Term]
    """Those under which it meets a goal."""
    tested: Cells
    written: dict[Cells, tuple[int | None, Cells]]
    touched: Cells


def _step(
    system: System, number: int, bit: Mapping[Term, int], reads: Callable[[Term], Cells]
) -> _Step:
    move = system.moves[number]
    conditions = [goal.in_move[number] for goal in system.goals if number in goal.in_move]
    tested = reduce(or_, map(reads, (*move.guard, *conditions)), 0)
    written: dict[Cells, tuple[int | None, Cells]] = {
        bit[read]: (None, reads(new)) for read, new in move.updates.items()
    }
    touched = reduce(or_, (target | cells for target, (_, cells) in written.items()), tested)
    return _Step(conditions, tested, written, touched)


def dead_cells(system: System) -> Iterator[Dead]:
    """First those outside the goals' cone of influence. Each may be reset after those before."""
    bit: dict[Term, int] = {read: 1 << place for place, read in enumerate(system.cells)}

    @cache
    def reads(term: Term) -> Cells:
        return bit.get(term, 0) | reduce(or_, map(reads, terms.children(term)), 0)

    steps = [_step(system, number, bit, reads) for number in range(len(system.moves))]
    (cone,) = _Flow(system, steps, bit, reads, None).live().values()
    yield from (Dead(read) for read in system.cells if not cone & bit[read])
    work = 0
    for control, cell in system.cells.items():
        if (
            isinstance(control.type, type)
            and issubclass(control.type, Enum)
            and cone & bit[control]
        ):
            if (work := work + len(cell.values) * len(system.moves)) > _MOST_WORK:
                return
            live = _Flow(system, steps, bit, reads, control).live()
            for read in (each for each in system.cells if cone & bit[each]):
                if values := frozenset(v for v in cell.values if not live[v] & bit[read]):
                    yield Dead(read, control, values)


class _Flow:
    """The system, for each value of one cell."""

    def __init__(
        self,
        system: System,
        steps: Sequence[_Step],
        bit: Mapping[Term, int],
        reads: Callable[[Term], Cells],
        control: Read | None,
    ) -> None:
        self._system, self._bit, self._reads, self._control = system, bit, reads, control
        self._steps = steps
        self._own = bit[control] if control else 0
        self._values = system.cells[control].values if control else (0,)
        self._given = cache(self._evaluate)

    def live(self) -> dict[int, Cells]:
        live = dict.fromkeys(self._values, self._own)
        flows: list[tuple[int, Sequence[int], dict[Cells, tuple[int | None, Cells]]]] = []
        for value in self._values:
            stop_if_late()
            for goal in self._system.goals:
                live[value] |= self._given(goal.in_state, value)[1]
            for move, step in zip(self._system.moves, self._steps, strict=True):
                if not step.touched & self._own:
                    live[value] |= step.tested
                    flows.append((value, (value,), step.written))
                    continue
                if any(self._given(test, value)[0] == 0 for test in move.guard):
                    continue
                tests = (self._given(test, value) for test in (*move.guard, *step.conditions))
                live[value] |= reduce(or_, (cells for _, cells in tests), 0)
                written = {self._bit[r]: self._given(new, value) for r, new in move.updates.items()}
                after = written.get(self._own, (value, 0))[0]
                flows.append((value, self._values if after is None else (after,), written))
        before = None
        while live != before:
            before = dict(live)
            for value, afters, written in flows:
                later = reduce(or_, (live.get(each, 0) for each in afters))
                sources = (cells for target, (_, cells) in written.items() if later & target)
                live[value] |= reduce(or_, sources, later & ~sum(written))
        return live

    def _evaluate(self, term: Term, value: int) -> tuple[int | None, Cells]:
        """The term's value if that of the control decides it, and else the cells that do."""
        if isinstance(term, Const) or term is self._control:
            return term.value if isinstance(term, Const) else value, 0
        if not self._reads(term) & self._own:
            return None, self._reads(term)
        parts = [self._given(child, value) for child in terms.children(term)]
        known = [each for each, _ in parts]
        match term:
            case Among() if known[0] is not None:
                return int(known[0] in term.values), 0
            case Apply(op=Op.NOT) if known[0] is not None:
                return int(not known[0]), 0
            case Apply(op=Op.ITE) if known[0] is not None:
                return parts[1 if known[0] else 2]
            case Apply(op=Op.AND | Op.OR) if (term.op is Op.OR) in known:
                return int(term.op is Op.OR), 0
            case Apply(op=Op.AND | Op.OR) if None not in known:
                return int(term.op is Op.AND), 0
        return None, reduce(or_, (cells for _, cells in parts))
