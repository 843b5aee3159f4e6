"""What must be unsatisfiable for some invariants to hold whatever the sizes of the open sorts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from protocol_model.engines.proof.invariants import (
    Invariant,
    afterwards,
    arbitrary_tables,
    in_order,
    next_of,
)
from protocol_model.engines.proof.smtlib import Script, joined
from protocol_model.engines.proof.sums import case_by_case, facts_of_totals, totals_in
from protocol_model.engines.proof.wording import state_invariant
from protocol_model.spec import terms
from protocol_model.spec.definition import Definition
from protocol_model.spec.knowledge import UNLIMITED
from protocol_model.spec.model import Action
from protocol_model.spec.paths import Path
from protocol_model.spec.terms import FALSE, Op, Param, Quantified, Read, Term
from protocol_model.spec.types import Declaration, Sort, is_open

Conditions = Mapping[Term, str]
"""Conditions that are never true, each with words for that."""


@dataclass(frozen=True)
class Obligation:
    action: Action | None
    """None for the first state."""
    assumptions: str
    """SMT-LIB: the invariant holds, and the action makes a step."""
    failure: str
    """SMT-LIB: some invariant is broken."""

    @property
    def text(self) -> str:
        return f"(set-info :status unsat)\n{self.assumptions}\n{self.failure}\n(check-sat)\n"


def obligations(
    definition: Definition, invariants: Sequence[Invariant], granted: Sequence[Invariant] = ()
) -> Iterator[Obligation]:
    """What is `granted` is assumed of every state, and must be known to hold."""
    # The paths were simplified for the variables' domains, so these are proved along with the rest.
    conditions = {
        _strays(definition, variable): f"{variable.name} keeps to its values"
        for variable in definition.variables
    } | {invariant.never: state_invariant(invariant, definition) for invariant in invariants}
    conditions.pop(FALSE, None)
    given = {each.never: f"granted, {state_invariant(each, definition)}" for each in granted}
    yield _first_state(definition, conditions, given)
    for action in definition.paths:
        yield _step(definition, action, conditions, given, invariants)


def _strays(definition: Definition, variable: Declaration) -> Term:
    domain, formals = definition.domains[variable], terms.formals(variable)
    cell = terms.read(variable, formals)
    if domain == UNLIMITED:
        return terms.exists(formals, terms.less(cell, terms.const(int, 0)))
    if is_open(variable.type):
        return FALSE if 0 in domain else terms.exists(formals, terms.among(cell, frozenset({0})))
    return terms.exists(formals, terms.negate(terms.among(cell, domain)))


def _begin(definition: Definition, title: str, members: Iterable[Param]) -> Script:
    script = Script(definition)
    script.comment(title)
    for table in arbitrary_tables(definition):
        _deny(script, _strays(definition, table), f"{table.name} is any table of its values")
    for member in members:
        script.declare_member(member)
    return script


def _deny(script: Script, never: Term, words: str) -> None:
    if never is not FALSE:
        denial = script.term(terms.negate(never))
        script.comment(words)
        script.lines.append(f"(assert {denial})")


def _first_state(definition: Definition, conditions: Conditions, given: Conditions) -> Obligation:
    witnesses, broken = _witnessed(afterwards(never, definition.variables) for never in conditions)
    script = _begin(definition, "The invariant holds in the first state, called next.", witnesses)
    for variable in definition.variables:
        _define_next(script, variable, script.value(variable.type, variable.initial))
    for never, words in given.items():
        if all(
            part.variable.constant for part in terms.subterms([never]) if isinstance(part, Read)
        ):
            _deny(script, never, words)
    _relate_totals(script, broken, witnesses)
    return _finish(script, None, [*map(script.term, broken)])


def _step(
    definition: Definition,
    action: Action,
    conditions: Conditions,
    given: Conditions,
    invariants: Sequence[Invariant],
) -> Obligation:
    paths = {f"(= the.path {n})": path for n, path in enumerate(definition.paths[action])}
    written = {variable for path in paths.values() for variable in path.effects.updates}
    changed = [variable for variable in definition.variables if variable in written]
    later = (after for never in conditions if (after := afterwards(never, changed)) is not never)
    witnesses, broken = _witnessed(later)
    members = [*action.params, *witnesses]
    script = _begin(definition, f"No step of {action.name} breaks an invariant.", members)
    assumed = {
        _decidable(never, members): words for never, words in {**given, **conditions}.items()
    }
    for never, words in assumed.items():
        _deny(script, never, words)
    stored = _take_a_path(script, paths, changed, definition)
    guards = (test for path in paths.values() for test in path.guard)
    hits = [
        (taken, case_by_case(invariant.during(path), definition.instance))
        for (taken, path), invariant in product(paths.items(), invariants)
        if invariant.during(path) is not FALSE
    ]
    _relate_totals(
        script, [*assumed, *broken, *guards, *stored, *(hit for _, hit in hits)], members
    )
    at_events = [f"(and {taken} {script.term(hit)})" for taken, hit in hits]
    return _finish(script, action, [*map(script.term, broken), *at_events])


def _relate_totals(script: Script, roots: Sequence[Term], known: Sequence[Param]) -> None:
    for fact in facts_of_totals(totals_in(roots), known):
        _deny(script, terms.negate(fact), "This is true of any finite sums.")


def _take_a_path(
    script: Script,
    paths: Mapping[str, Path],
    changed: Sequence[Declaration],
    definition: Definition,
) -> list[Term]:
    """The values that it may store."""
    stored = []
    script.comment("The step takes any path whose guard is true.")
    script.lines.append("(declare-const the.path Int)")
    guards = [f"(and {on} {script.term(terms.conjoin(path.guard))})" for on, path in paths.items()]
    script.lines.append(f"(assert {joined('or', guards)})")
    for variable in changed:
        value = script.term(terms.read(variable, terms.formals(variable)))
        for taken, path in paths.items():
            if variable in path.effects.updates:
                stored.append(case_by_case(path.effects.updates[variable], definition.instance))
                value = f"(ite {taken} {script.typed(stored[-1], variable.type)} {value})"
        _define_next(script, variable, value)
    return stored


def _define_next(script: Script, variable: Declaration, value: str) -> None:
    script.define(script.function(next_of(variable)), terms.formals(variable), variable.type, value)


def _opened(condition: Term) -> tuple[list[Param], Term]:
    """A condition of the form "for some members...", with parameters in place of these."""
    members, used = [], Counter[Sort]()
    while isinstance(condition, Quantified) and condition.op is Op.OR:
        sort = condition.param.type
        used[sort] += 1
        members.append(terms.param(sort, f"witness {used[sort]}"))
        condition = terms.substitute(condition.body, condition.param, members[-1])
    return members, condition


def _witnessed(conditions: Iterable[Term]) -> tuple[list[Param], list[Term]]:
    """The same few constants can be the witnesses of all, as only one condition need be true."""
    opened = [_opened(condition) for condition in conditions]
    return in_order(m for members, _ in opened for m in members), [body for _, body in opened]


def _decidable(never: Term, known: Sequence[Param]) -> Term:
    """ "For all..., for some..." is assumed of the known members only, which is weaker."""
    inner = terms.subterms([_opened(never)[1]])
    alternates = any(isinstance(part, Quantified) and is_open(part.param.type) for part in inner)
    return _among_known(never, known) if alternates else never


def _among_known(never: Term, known: Sequence[Param]) -> Term:
    if not (isinstance(never, Quantified) and never.op is Op.OR):
        return never
    if not is_open(never.param.type):
        return terms.rebuild(never, [_among_known(never.body, known)])
    members = (member for member in known if member.type is never.param.type)
    cases = (terms.substitute(never.body, never.param, member) for member in members)
    return terms.disjoin(_among_known(case, known) for case in cases)


def _finish(script: Script, action: Action | None, broken: Sequence[str]) -> Obligation:
    ways = joined("or", [f"\n  {way}" for way in broken])
    failure = f"; One of the invariants that this can affect is broken.\n(assert {ways})"
    return Obligation(action, "\n".join(script.lines), failure)
