"""Finds what the variables can hold, by running the actions until nothing new turns up."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

from protocol_model.spec import terms
from protocol_model.spec.knowledge import NO, ROSTER, Domains, Knowledge, Row
from protocol_model.spec.model import Action
from protocol_model.spec.paths import Path
from protocol_model.spec.terms import Param
from protocol_model.spec.types import Declaration, Sort


def trace_until_stable(
    actions: Sequence[Action], domains: Domains, trace: Callable[[Action], list[Path]]
) -> dict[Action, list[Path]]:
    """Each action's paths, valid for domains that no path can leave."""
    paths: dict[Action, list[Path]] = {action: [] for action in actions}
    consulted: dict[Action, set[Declaration]] = {}
    due = set(actions)
    while due:
        # Small actions first, so that the large ones are run as seldom as can be.
        action = min((each for each in actions if each in due), key=lambda each: len(paths[each]))
        due.remove(action)
        roster = len(domains.changing())
        domains.consulted = consulted[action] = set()
        paths[action] = trace(action)
        widened = _widen(domains, action, paths[action])
        domains.consulted = set()
        widened |= {ROSTER} if len(domains.changing()) > roster else set()
        due.update(other for other, read in consulted.items() if read & widened)
    return paths


def _widen(domains: Domains, action: Action, paths: Sequence[Path]) -> set[Declaration]:
    before = Knowledge(domains)
    values = [(v, before.values(t)) for path in paths for v, t in path.effects.updates.items()]
    moving = [path for path in paths if not path.effects.updates.keys().isdisjoint(domains.related)]
    rows = set(_next_rows(domains, action, moving)) - domains.rows if moving else set()
    domains.rows |= rows
    widened = {variable for variable, found in values if domains.widen(variable, found)}
    return widened | set(domains.related if rows else ())


def _next_rows(domains: Domains, action: Action, paths: Sequence[Path]) -> Iterator[Row]:
    """The combinations that a member's related variables can have after one of these paths."""
    (formal,) = terms.formals(domains.related[0])
    named = [member for member in action.params if member.type is formal.type]
    for member in (*named, formal):
        updates = [
            [
                terms.substitute(
                    path.effects.updates.get(v) or terms.read(v, (formal,)), formal, member
                )
                for v in domains.related
            ]
            for path in paths
        ]
        for known in _cases(domains, member, named):
            for path, values in zip(paths, updates, strict=True):
                if all(known.values(condition) != NO for condition in path.guard):
                    yield from product(*map(_coarse, domains.related, map(known.values, values)))


def _cases(domains: Domains, member: Param, named: Sequence[Param]) -> Iterator[Knowledge]:
    """Each row that the member may have, and each way in which it may be another parameter."""
    others = [terms.equal(member, other) for other in named if other is not member]
    for same in product((0, 1) if member in named else (0,), repeat=len(others)):
        facts = {test: frozenset({truth}) for test, truth in zip(others, same, strict=True)}
        for row in domains.rows:
            yield Knowledge(domains, facts, {member: [row]})


def _coarse(variable: Declaration, values: frozenset[int]) -> set[int]:
    return {min(value, 1) for value in values} if isinstance(variable.type, Sort) else set(values)
