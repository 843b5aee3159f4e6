"""Finds what the variables can hold, by running the actions until nothing new turns up."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product

from protocol_model.spec import terms
from protocol_model.spec.knowledge import NO, ROSTER, YES, Domains, Knowledge, Row, Values
from protocol_model.spec.model import Action
from protocol_model.spec.paths import Path
from protocol_model.spec.simplify import given
from protocol_model.spec.terms import Param, Read, Term
from protocol_model.spec.types import Declaration, Sort

Updates = tuple[Term, ...]
"""The next value of each of a member's related variables."""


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
        unchanged = tuple(terms.read(variable, (member,)) for variable in domains.related)
        for facts in _sameness(member, named):
            updates = ((path.guard, _updates(path, unchanged, facts)) for path in paths)
            tree = _Guards([each for each in updates if each[1] != unchanged])
            for row in domains.rows if tree.ends or tree.branches else ():
                known = Knowledge(domains, facts, {member: [row]})
                for values in set(tree.possible(known)):
                    yield from product(*map(_coarse, domains.related, map(known.values, values)))


def _sameness(member: Param, named: Sequence[Param]) -> Iterator[dict[Term, Values]]:
    """Each way in which the member may be another parameter."""
    others = [terms.equal(member, other) for other in named if other is not member]
    for same in product((NO, YES) if member in named else (NO,), repeat=len(others)):
        yield dict(zip(others, same, strict=True))


def _updates(path: Path, cells: Sequence[Read], facts: Mapping[Term, Values]) -> Updates:
    def after(cell: Read) -> Term:
        if (value := path.effects.updates.get(cell.variable)) is None:
            return cell
        value = terms.substitute(value, *terms.formals(cell.variable), *cell.index)
        for test, (truth,) in facts.items():
            value = given(value, test, truth)
        return value

    return tuple(map(after, cells))


class _Guards:
    """Paths as a tree of their conditions, so that one test can rule out many."""

    def __init__(self, paths: Sequence[tuple[tuple[Term, ...], Updates]]) -> None:
        self.ends = {updates for guard, updates in paths if not guard}
        rests = defaultdict(list)
        for guard, updates in paths:
            if guard:
                rests[guard[0]].append((guard[1:], updates))
        self.branches = [(test, _Guards(rest)) for test, rest in rests.items()]

    def possible(self, known: Knowledge) -> Iterator[Updates]:
        pending = [self]
        for node in pending:
            yield from node.ends
            pending += (rest for test, rest in node.branches if known.values(test) != NO)


def _coarse(variable: Declaration, values: frozenset[int]) -> set[int]:
    return {min(value, 1) for value in values} if isinstance(variable.type, Sort) else set(values)
