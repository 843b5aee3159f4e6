"""Finds renamings of members under which a system behaves the same.

A definition's terms can tell members apart only by the tables that they read and the members that
they name. A renaming that keeps both maps every run to a run, and every goal to itself.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

from protocol_model.spec import terms
from protocol_model.spec.definition import Definition
from protocol_model.spec.instance import Index
from protocol_model.spec.system import System
from protocol_model.spec.terms import Among, Const, Term
from protocol_model.spec.types import Sort, Type, is_open

Member = tuple[Type, int]
Twins = tuple[Member, ...]
"""Members of which any two can be exchanged without renaming anything else."""

_ATTEMPTS_PER_PAIR, _ATTEMPTS_IN_ALL = 500, 10_000
"""Giving up the search for a renaming loses some reduction, and nothing else."""


@dataclass(frozen=True, eq=False)
class Renaming:
    moved: Mapping[Member, Member]

    def value(self, kind: Type, number: int) -> int:
        return self.moved.get((kind, number), (kind, number))[1]

    def index(self, kinds: Sequence[Type], numbers: Index) -> Index:
        return tuple(map(self.value, kinds, numbers))


def exchange(one: Member, other: Member) -> Renaming:
    return Renaming({one: other, other: one})


@dataclass(frozen=True)
class Family:
    """Renamings that sort some members, if each in turn is made when it lessens the state."""

    sorts: tuple[Sort, ...]
    renamings: Sequence[Renaming]


def families(system: System) -> list[Family]:
    """From the outermost to the innermost, which is to be sorted anew after any other renaming."""
    facts = _Facts(system.definition)
    variables = system.definition.variables
    held = {variable.type for variable in variables}
    in_state = held.union(*(variable.per for variable in variables))
    classes = {sort: facts.twins(sort) for sort in system.instance.members if not sort.ordered}
    found = []
    for sort, groups in classes.items():
        network = [exchange(g[i], g[j]) for g in groups for i, j in _sorting_network(len(g))]
        if network and sort in in_state:
            found.append(Family((sort,), network))
    # One exchange is right whatever lies inside it. Cells that name a member order its twins best
    # once the owners of those cells are sorted.
    found.sort(key=lambda f: (len(f.renamings) > 1, f.sorts[0] not in held, len(f.renamings)))
    joint = [
        renaming
        for renaming in facts.joint_renamings([g for groups in classes.values() for g in groups])
        if any(kind in in_state for kind, _ in renaming.moved)
    ]
    moved = {kind for renaming in joint for kind, _ in renaming.moved}
    return [Family(tuple(s for s in classes if s in moved), joint), *found] if joint else found


def twins_of(definition: Definition) -> dict[Sort, list[Twins]]:
    """The members of each open sort, by kind."""
    facts = _Facts(definition)
    return {sort: facts.twins(sort) for sort in definition.instance.members if is_open(sort)}


def unlike_indices(definition: Definition, sorts: Sequence[Sort]) -> list[Index]:
    """The first of each set of indices that exchanges of twins turn into each other."""
    groups = (twins for kinds in twins_of(definition).values() for twins in kinds)
    kind = {member: twins[0] for twins in groups for member in twins}
    found: dict[object, Index] = {}
    for index in definition.instance.indices(sorts):
        members: list[Member] = list(zip(sorts, index, strict=True))
        found.setdefault(tuple((kind.get(m, m), members.index(m)) for m in members), index)
    return list(found.values())


def _sorting_network(size: int) -> Iterator[tuple[int, int]]:
    """Batcher's merge exchange."""
    top = 1 << (size - 1).bit_length() >> 1
    bit = top
    while bit:
        merge, side, distance = top, 0, bit
        while distance:
            yield from ((i, i + distance) for i in range(size - distance) if i & bit == side)
            merge, side, distance = merge >> 1, bit, merge - bit
        bit >>= 1


def _terms(definition: Definition) -> Iterator[Term]:
    yield from definition.in_state.values()
    for paths in definition.paths.values():
        for path in paths:
            yield from path.guard
            yield from path.effects.updates.values()
            yield from path.effects.hits.values()


class _Facts:
    """What a renaming must keep, as rows: a table or a named set, then the values in it."""

    def __init__(self, definition: Definition) -> None:
        self.instance = definition.instance
        self.rows: set[tuple[object, tuple[Member, ...]]] = set()
        for term in terms.subterms(_terms(definition)):
            match term:
                case Const(type=Sort()):
                    self.rows.add((term, ((term.type, term.value),)))
                case Among(term=inner, values=values) if isinstance(inner.type, Sort):
                    self.rows.update((values, ((inner.type, value),)) for value in values)
        # Also those that no term reads, so that the reduction is the same for every property.
        for table in self.instance.tables:
            for index, value in self.instance.entries(table).items():
                self.rows.add((table, (*zip(table.per, index, strict=True), (table.type, value))))
        self.about: dict[Member, list[tuple[object, tuple[Member, ...]]]] = {}
        for row in self.rows:
            for member in row[1]:
                self.about.setdefault(member, []).append(row)

    def kept(self, moved: Mapping[Member, Member], undecided: set[Member]) -> bool:
        """Whether each row that has no undecided member is renamed to a row."""
        return all(
            (name, tuple(moved.get(each, each) for each in row)) in self.rows
            for member, image in moved.items()
            if member != image
            for name, row in self.about.get(member, ())
            if undecided.isdisjoint(row)
        )

    def twins(self, sort: Sort) -> list[Twins]:
        groups: list[list[Member]] = []
        for member in ((sort, number) for number in self.instance.numbers(sort)):
            alike = (g for g in groups if self.kept(exchange(g[0], member).moved, set()))
            if group := next(alike, None):
                group.append(member)
            else:
                groups.append([member])
        return list(map(tuple, groups))

    def joint_renamings(self, groups: Sequence[Twins]) -> Iterator[Renaming]:
        """Those that exchange whole groups, such as two schedds together with their jobs."""
        looks = {
            g: (g[0][0], len(g), Counter(name for name, _ in self.about.get(g[0], ())))
            for g in groups
        }
        options = {g: [g, *(h for h in groups if h != g and looks[h] == looks[g])] for g in groups}
        found: list[Mapping[Member, Member]] = []
        budget = iter(range(_ATTEMPTS_IN_ALL))
        for one, other in combinations(groups, 2):
            if other in options[one] and all(moved.get(one[0]) != other[0] for moved in found):
                fixed = {one: [other], other: [one]}
                rest = {g: listed for g, listed in options.items() if g not in fixed}
                attempts = islice(budget, _ATTEMPTS_PER_PAIR)
                if moved := self._complete({}, list((fixed | rest).items()), attempts):
                    found.append(moved)
                    yield Renaming(moved)

    def _complete(
        self,
        moved: dict[Member, Member],
        options: Sequence[tuple[Twins, Sequence[Twins]]],
        attempts: Iterator[int],
    ) -> dict[Member, Member] | None:
        options = [(group, images) for group, images in options if images != [group]]
        if not self.kept(moved, {member for group, _ in options for member in group}):
            return None
        if not options:
            return {member: image for member, image in moved.items() if member != image}
        (group, images), *rest = options
        for image, _ in zip(images, attempts, strict=False):
            if image[0] not in moved.values():
                more = moved | dict(zip(group, image, strict=True))
                if whole := self._complete(more, rest, attempts):
                    return whole
        return None
