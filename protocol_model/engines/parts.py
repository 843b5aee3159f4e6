"""Smaller systems, made of some of a system's members, and their runs as runs of the whole."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from protocol_model.engines.runs.shortening import shortened, what_is_left
from protocol_model.engines.runs.stepper import Stepper
from protocol_model.engines.search import Moves
from protocol_model.engines.symmetry import twins_of
from protocol_model.spec.instance import Index, Instance
from protocol_model.spec.system import Goal, System
from protocol_model.spec.types import Declaration, Sort, Type

Members = Mapping[Type, Sequence[int]]
"""For each open sort, the numbers of those that are kept."""


def parts_of(whole: System) -> Iterator["Part"]:
    """Two members of each open sort; one of each kind; and for each sort, two of each kind."""
    kinds = twins_of(whole.definition)

    def of_each_kind(sort: Sort, count: int) -> list[int]:
        return sorted(number for twins in kinds[sort] for _, number in twins[:count])

    ones: dict[Type, list[int]] = {sort: of_each_kind(sort, 1) for sort in kinds}
    least = {sort: sorted({numbers[0], numbers[-1]}) for sort, numbers in ones.items()}
    seen: list[Members] = [{sort: list(whole.instance.numbers(sort)) for sort in kinds}]
    for wanted in (least, ones, *(ones | {sort: of_each_kind(sort, 2)} for sort in kinds)):
        if (members := _with_those_named(whole.instance, wanted)) not in seen:
            seen.append(members)
            yield Part(whole, members)


def _with_those_named(instance: Instance, members: Members) -> Members:
    """A table may name a member for those that are kept, which must then be kept too."""
    more = {sort: set(numbers) for sort, numbers in members.items()}
    for table in (each for each in instance.tables if each.type in members):
        for index, value in instance.entries(table).items():
            if value and all(
                n in members.get(s, [n]) for s, n in zip(table.per, index, strict=True)
            ):
                more[table.type].add(value)
    grown = {sort: sorted(numbers) for sort, numbers in more.items()}
    return grown if grown == members else _with_those_named(instance, grown)


class Part:
    def __init__(self, whole: System, members: Members) -> None:
        self._whole = whole
        self._members = members
        names = {
            sort: [each[n - 1] for n in members[sort]] if sort in members else each
            for sort, each in whole.instance.members.items()
        }
        tables = {table: partial(self._entry, table) for table in whole.instance.tables}
        instance = replace(whole.instance, members=names, tables=tables)
        self.system = System(replace(whole.definition, instance=instance))
        self.sizes = {sort: len(each) for sort, each in names.items() if sort in members}

    def _in_whole(self, kinds: Sequence[Type], index: Index) -> Index:
        pairs = zip(kinds, index, strict=True)
        return tuple(self._members[k][n - 1] if k in self._members else n for k, n in pairs)

    def _entry(self, table: Declaration, *index: int) -> int:
        value = self._whole.instance.entries(table)[self._in_whole(table.per, index)]
        is_renumbered = value and table.type in self._members
        return self._members[table.type].index(value) + 1 if is_renumbered else value

    def carried_over(self, stepper: Stepper, run: Moves, goal: Goal) -> Moves | None:
        """A run of the whole that meets its goal. The other members take only urgent steps."""
        moves, numbers = self._whole.moves, self._whole.move_numbers
        urgent = [number for number, move in enumerate(moves) if move.action.urgent]
        state, made = self._whole.initial, list[int]()
        for step in (self.system.moves[number] for number in run):
            arguments = self._in_whole([each.type for each in step.action.params], step.arguments)
            if (wanted := numbers.get((step.path, arguments))) is None:
                return None
            for _ in range(len(urgent) + 1):
                own = next(stepper.alike(state, wanted), None)
                others = (each for each in urgent if stepper.is_enabled(state, each))
                if (move := next(others, None) if own is None else own) is not None:
                    made.append(move)
                    state = stepper.after(state, move)
                if move is None or own is not None:
                    break
        carried = what_is_left(stepper, made, goal)
        return carried and shortened(stepper, carried, goal)
