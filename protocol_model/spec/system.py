"""A definition grounded for its instance: cells, and guarded moves over them.

Ground terms have no parameter, quantifier or table, and each `Read` in them is a cell.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce

from protocol_model.spec import terms
from protocol_model.spec.deadline import stop_if_late
from protocol_model.spec.definition import Definition, subject
from protocol_model.spec.instance import Index
from protocol_model.spec.model import Action
from protocol_model.spec.overflow import OUT_OF_RANGE
from protocol_model.spec.paths import Path
from protocol_model.spec.properties import Property, Safety, Watch
from protocol_model.spec.terms import FALSE, TRUE, Const, Op, Param, Quantified, Read, Term
from protocol_model.spec.types import Declaration, is_open

WORD_BITS = 64


@dataclass(frozen=True, eq=False)
class Cell:
    """One variable at one index, and its bits in a packed state. No cell spans two words."""

    variable: Declaration
    index: Index
    values: tuple[int, ...]
    offset: int

    @property
    def width(self) -> int:
        return self.values[-1].bit_length()

    @property
    def mask(self) -> int:
        return (1 << self.width) - 1


@dataclass(frozen=True, eq=False)
class Move:
    """One path of an action, for particular members."""

    action: Action
    arguments: Index
    path: Path
    guard: tuple[Term, ...]
    """Neighbouring moves share the first conditions of their guards."""
    updates: Mapping[Read, Term]
    """Made all at once. They may leave the state as it was, which is then no transition."""


@dataclass(frozen=True, eq=False)
class Goal:
    """Something that a search looks for: a state, or a move from a state."""

    in_state: Term
    in_move: Mapping[int, Term]
    """By the move's number: a condition, besides its guard, on the state before it."""

    @property
    def impossible(self) -> bool:
        return self.in_state is FALSE and not self.in_move


@dataclass(frozen=True, eq=False)
class Query:
    property: Safety
    violation: Goal
    premise: Goal


class System:
    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.instance = definition.instance
        self.cells: Mapping[Read, Cell] = self._lay_out()
        self.ground = cache(self._ground)
        self._changes = cache(self._changed_cells)
        self.moves: Sequence[Move] = list(self._moves())

    @cached_property
    def words(self) -> int:
        return max((cell.offset // WORD_BITS for cell in self.cells.values()), default=0) + 1

    @cached_property
    def initial(self) -> int:
        """The first state, packed."""
        return sum(cell.variable.initial << cell.offset for cell in self.cells.values())

    @cached_property
    def move_numbers(self) -> Mapping[tuple[Path, Index], int]:
        """By path and arguments."""
        return {(move.path, move.arguments): n for n, move in enumerate(self.moves)}

    @cached_property
    def queries(self) -> list[Query]:
        return [
            Query(each, self.goal(map(Watch, each.never)), self.goal([Watch(each.matters_when)]))
            for each in self.definition.properties
            if isinstance(each, Safety)
        ]

    @cached_property
    def overflow(self) -> Goal:
        return self.goal([OUT_OF_RANGE])

    @cached_property
    def goals(self) -> list[Goal]:
        """All that a search looks for."""
        asked = [goal for query in self.queries for goal in (query.violation, query.premise)]
        return asked if self.overflow.impossible else [*asked, self.overflow]

    def asked_only(self, properties: Sequence[Property]) -> "System":
        """The same moves, with fewer goals."""
        fewer = copy(self)
        fewer.definition = replace(self.definition, properties=properties)
        fewer.queries = [query for query in self.queries if query.property in properties]
        fewer.overflow = self.overflow
        vars(fewer).pop("goals", None)
        return fewer

    def goal(self, watches: Iterable[Watch], subjects: Index = ()) -> Goal:
        """The goal that is met when any of these situations arises for these subjects."""
        in_state: Term = FALSE
        in_move: dict[int, Term] = {}
        for watch in watches:
            tied = constants([subject(*each) for each in watch.subjects], subjects)
            if watch.situation.event is None:
                arises = self.ground(terms.bind(self.definition.in_state[watch], tied))
                in_state = terms.disjoin((in_state, arises))
            for number, move in self._hit_in.get(watch, ()):
                known = tied | constants(move.action.params, move.arguments)
                arises = self.ground(terms.bind(move.path.effects.hits[watch], known))
                if arises is not FALSE:
                    in_move[number] = terms.disjoin((in_move.get(number, FALSE), arises))
        return Goal(in_state, in_move)

    @cached_property
    def _hit_in(self) -> dict[object, list[tuple[int, Move]]]:
        moves: dict[object, list[tuple[int, Move]]] = {}
        for number, move in enumerate(self.moves):
            for watch in move.path.effects.hits:
                moves.setdefault(watch, []).append((number, move))
        return moves

    def _lay_out(self) -> dict[Read, Cell]:
        cells, offset = {}, 0
        for variable in self.definition.variables:
            values = tuple(
                self.instance.values(variable.type)
                if is_open(variable.type)
                else sorted(self.definition.domains[variable])
            )
            width = values[-1].bit_length()
            for index in self.instance.indices(variable.per):
                if offset % WORD_BITS + width > WORD_BITS:
                    offset += -offset % WORD_BITS
                cells[cell_at(variable, index)] = Cell(variable, index, values, offset)
                offset += width
        return cells

    def _moves(self) -> Iterator[Move]:
        for action, paths in self.definition.paths.items():
            for arguments in self.instance.indices(member.type for member in action.params):
                stop_if_late()
                known = constants(action.params, arguments)
                for path in paths:
                    guard = terms.conjoin(self.ground(terms.bind(g, known)) for g in path.guard)
                    if guard is FALSE:
                        continue
                    updates: dict[Read, Term] = {}
                    for variable, value in path.effects.updates.items():
                        updates |= self._changes(variable, terms.bind(value, known))
                    conditions = () if guard is TRUE else terms.operands(Op.AND, guard)
                    yield Move(action, arguments, path, conditions, updates)

    def _changed_cells(self, variable: Declaration, value: Term) -> dict[Read, Term]:
        changes = {}
        for index in self.instance.indices(variable.per):
            cell = cell_at(variable, index)
            after = self.ground(terms.bind(value, constants(terms.formals(variable), index)))
            if cell in self.cells and after is not cell:
                changes[cell] = after
        return changes

    def _ground(self, term: Term) -> Term:
        if isinstance(term, Quantified):
            sort = term.param.type
            parts = (
                self.ground(terms.substitute(term.body, term.param, terms.const(sort, number)))
                for number in self.instance.numbers(sort)
            )
            return reduce(lambda left, right: terms.apply(term.op, left, right), parts)
        children = [self.ground(child) for child in terms.children(term)]
        if isinstance(term, Read):
            return self._look_up(term.variable, children, ())
        return terms.rebuild(term, children)

    def _look_up(self, variable: Declaration, index: Sequence[Term], settled: Index) -> Term:
        """A read at a computed index becomes a choice among cells."""
        if len(settled) == len(index):
            if variable.constant:
                return terms.const(variable.type, self.instance.entries(variable)[settled])
            cell = cell_at(variable, settled)
            return cell if cell in self.cells else terms.const(variable.type, variable.initial)
        value: Term = terms.const(variable.type, 0)
        for number in self.instance.numbers(variable.per[len(settled)]):
            here = terms.among(index[len(settled)], frozenset({number}))
            if here is not FALSE:
                value = terms.ite(here, self._look_up(variable, index, (*settled, number)), value)
        return value


def constants(params: Sequence[Param], numbers: Index) -> dict[Param, Const]:
    return {p: terms.const(p.type, number) for p, number in zip(params, numbers, strict=True)}


def cell_at(variable: Declaration, index: Index) -> Read:
    return terms.read(variable, tuple(map(terms.const, variable.per, index)))
