"""The cubes that differ from a cube only in the names of members that behave the same."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from typing import TypeVar

from protocol_model.engines.backward.facts import Cube, Fact
from protocol_model.engines.symmetry import Member, Renaming, families
from protocol_model.spec.system import System, cell_at

T = TypeVar("T")
_FEW, _MANY = 12, 1000
"""Leaving some likenesses out costs time, and nothing else."""


class Likenesses:
    def __init__(self, system: System) -> None:
        self._system = system
        found = (renaming for family in families(system) for renaming in family.renamings)
        self._basic = list({frozenset(each.moved.items()): each for each in found}.values())
        self._renamer = cache(lambda renaming: cache(partial(self._renamed, renaming)))
        instance = system.instance
        members: list[Member] = [(s, n) for s in instance.members for n in instance.numbers(s)]
        orders = self._closure(
            tuple(members), lambda order, by: tuple(by.moved.get(each, each) for each in order)
        )
        self._few = [Renaming(dict(zip(members, o, strict=True))) for o in islice(orders, _FEW)]

    def few_of(self, cube: Cube) -> Iterator[tuple[Cube, Renaming]]:
        """Always by the same renamings. The cube itself comes first."""
        seen = set()
        for renaming in self._few:
            if (facts := frozenset(likeness := self.cube(cube, renaming))) not in seen:
                seen.add(facts)
                yield likeness, renaming

    def many_of(self, cube: Cube) -> Iterator[Cube]:
        found = self._closure(
            frozenset(cube), lambda facts, by: frozenset(map(self._renamer(by), facts))
        )
        for facts in islice(found, _MANY):
            yield tuple(sorted(facts, key=lambda fact: self._system.cells[fact[0]].offset))

    def cube(self, cube: Cube, renaming: Renaming) -> Cube:
        return tuple(map(self._renamer(renaming), cube))

    def move(self, number: int, renaming: Renaming) -> int:
        move = self._system.moves[number]
        kinds = [each.type for each in move.action.params]
        return self._system.move_numbers[move.path, renaming.index(kinds, move.arguments)]

    def _closure(self, first: T, renamed: Callable[[T, Renaming], T]) -> Iterator[T]:
        found, seen = [first], {first}
        for each in found:
            yield each
            for other in (renamed(each, renaming) for renaming in self._basic):
                if other not in seen:
                    seen.add(other)
                    found.append(other)

    def _renamed(self, renaming: Renaming, fact: Fact) -> Fact:
        cell = self._system.cells[fact[0]]
        variable = cell.variable
        values = frozenset(renaming.value(variable.type, value) for value in fact[1])
        return cell_at(variable, renaming.index(variable.per, cell.index)), values
