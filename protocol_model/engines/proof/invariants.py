"""Invariants: the things that a proof shows never to be so."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from protocol_model.spec import terms
from protocol_model.spec.definition import Definition
from protocol_model.spec.instance import Instance
from protocol_model.spec.paths import Path
from protocol_model.spec.properties import Situation, Watch
from protocol_model.spec.terms import FALSE, Param, Read, Term
from protocol_model.spec.types import Declaration, Sort, is_open


@dataclass(frozen=True)
class Invariant:
    never: Term
    """True of no reachable state."""
    example: Term
    """One case of `never`. The others differ from it only in the members' names."""
    situation: Situation | None = None
    """What a person wrote, unless the invariant was guessed."""

    @classmethod
    def against(cls, situation: Situation, definition: Definition) -> "Invariant":
        never = definition.in_state.get(Watch(situation), FALSE)
        return cls(never, never, situation)

    def can_break(self, definition: Definition) -> bool:
        """False if the definition alone decides that it holds."""
        paths = (path for found in definition.paths.values() for path in found)
        return self.never is not FALSE or any(self.during(path) is not FALSE for path in paths)

    def during(self, path: Path) -> Term:
        """When a step along this path breaks the invariant at an event."""
        if self.situation is None:
            return FALSE
        return path.effects.hits.get(Watch(self.situation), FALSE)


def open_sorts(definition: Definition) -> list[Sort]:
    return [sort for sort in definition.instance.members if is_open(sort)]


def is_arbitrary(table: Declaration, instance: Instance) -> bool:
    """Whether this is a table that a proof must cover for any entries within its domain."""
    is_of_members = any(map(is_open, (table.type, *table.per)))
    return table.constant and (is_of_members or instance.is_unlimited(table))


def arbitrary_tables(definition: Definition) -> list[Declaration]:
    tables = (each for each in definition.domains if is_arbitrary(each, definition.instance))
    return sorted(tables, key=lambda table: table.name)


@dataclass(frozen=True, eq=False)
class Next(Declaration):
    """A variable after the step."""


@cache
def next_of(variable: Declaration) -> Next:
    return Next(variable.name, variable.type, variable.per, variable.initial)


def afterwards(term: Term, changed: Sequence[Declaration]) -> Term:
    """`term` as a statement about the state after a step."""
    later: dict[Term, Term] = {}
    for part in terms.subterms([term]):
        children = tuple(later[child] for child in terms.children(part))
        if isinstance(part, Read) and part.variable in changed:
            later[part] = terms.read(next_of(part.variable), children)
        else:
            later[part] = terms.rebuild(part, children)
    return later[term]


def in_order(members: Iterable[Param]) -> list[Param]:
    return sorted(set(members), key=lambda member: (member.type.name, member.name))
