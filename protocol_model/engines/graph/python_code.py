"""Writes a system's moves as one Python function over packed states."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import cast

from protocol_model.spec.system import Cell, Goal, Move, System
from protocol_model.spec.terms import FALSE, Among, Apply, Const, Op, Read, Term

Expand = Callable[[int, dict[int, int | None]], list[tuple[int, int]]]
"""Gives a state's (move, next state) pairs. In the dict it notes, by their number, the goals that
are met: with None if in the state itself, else with the move that meets them."""

_INFIX = {Op.AND: "and", Op.OR: "or", Op.EQUAL: "==", Op.LESS: "<", Op.PLUS: "+", Op.MINUS: "-"}
_MAX_NESTING = 40
"""Python limits indentation."""


def compile_moves(system: System, goals: Sequence[Goal], *, with_moves: bool = True) -> Expand:
    namespace: dict[str, object] = {}
    exec("\n".join(_Writer(system, goals).function(with_moves)), namespace)
    return cast(Expand, namespace["expand"])


class _Writer:
    def __init__(self, system: System, goals: Sequence[Goal]) -> None:
        self.system = system
        self.goals = goals
        self.code = cache(self._code)

    def function(self, with_moves: bool) -> Iterator[str]:
        yield "def expand(state, met):"
        yield " found = []"
        for read, cell in self.system.cells.items():
            yield f" {self.code(read)} = state >> {cell.offset} & {cell.mask}"
        for number, goal in enumerate(self.goals):
            if goal.in_state is not FALSE:
                yield f" if {self.code(goal.in_state)}: met[{number}] = None"
        if with_moves:
            yield from self._moves(list(enumerate(self.system.moves)), 0)
        yield " return found"

    def _moves(self, moves: Sequence[tuple[int, Move]], tested: int) -> Iterator[str]:
        """Neighbours whose guards go on alike share one test."""
        indent = " " * (tested + 1)
        for tests, group in groupby(moves, lambda pair: pair[1].guard[tested : tested + 1]):
            alike = list(group)
            if tests and len(alike) > 1 and tested < _MAX_NESTING:
                yield f"{indent}if {self.code(tests[0])}:"
                yield from self._moves(alike, tested + 1)
                continue
            for number, move in alike:
                yield f"{indent}if {' and '.join(map(self.code, move.guard[tested:])) or True}:"
                yield from (f"{indent} {line}" for line in self._effects(number, move))

    def _effects(self, number: int, move: Move) -> Iterator[str]:
        for place, goal in enumerate(self.goals):
            if number in goal.in_move:
                yield f"if {self.code(goal.in_move[number])}: met.setdefault({place}, {number})"
        yield f"found.append(({number}, {self.next_state(move)}))"

    def next_state(self, move: Move) -> str:
        cleared, fixed, computed = 0, 0, ""
        for read, value in move.updates.items():
            cell = self.system.cells[read]
            cleared |= cell.mask << cell.offset
            if isinstance(value, Const):
                fixed |= value.value << cell.offset
            else:
                computed += f" | {self.code(value)} << {cell.offset}"
        return f"state & {~cleared:#x} | {fixed:#x}{computed}"

    def cell(self, cell: Cell) -> str:
        return f"c{cell.offset}"

    def _code(self, term: Term) -> str:
        match term:
            case Const():
                return str(term.value)
            case Read():
                return self.cell(self.system.cells[term])
            case Among() if len(term.values) == 1:
                return f"({self.code(term.term)} == {min(term.values)})"
            case Among():
                return f"({self.code(term.term)} in {tuple(sorted(term.values))})"
            case Apply(op=Op.NOT, args=(inner,)):
                return f"(not {self.code(inner)})"
            case Apply(op=Op.ITE, args=(test, yes, no)):
                return f"({self.code(yes)} if {self.code(test)} else {self.code(no)})"
        assert isinstance(term, Apply)
        return f"({f' {_INFIX[term.op]} '.join(map(self.code, term.args))})"


class Functions(_Writer):
    """One term or move at a time, as a function of a packed state."""

    def __init__(self, system: System) -> None:
        super().__init__(system, ())

    def cell(self, cell: Cell) -> str:
        return f"(state >> {cell.offset} & {cell.mask})"

    def value_of(self, term: Term) -> Callable[[int], int]:
        return cast(Callable[[int], int], eval(f"lambda state: {self.code(term)}"))

    def effect_of(self, move: Move) -> Callable[[int], int]:
        return cast(Callable[[int], int], eval(f"lambda state: {self.next_state(move)}"))
