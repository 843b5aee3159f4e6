"""What must be unsatisfiable for some claims to hold whatever the sizes of the open sorts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from protocol_model.engines.proof.claims import (
    Claim,
    afterwards,
    arbitrary_tables,
    in_order,
    next_of,
)
from protocol_model.engines.proof.smtlib import Script, joined
from protocol_model.engines.proof.wording import state_claim
from protocol_model.spec import terms
from protocol_model.spec.definition import Definition
from protocol_model.spec.model import Action
from protocol_model.spec.paths import Path
from protocol_model.spec.terms import FALSE, Op, Quantified, Term
from protocol_model.spec.types import Declaration, Sort, is_open


@dataclass(frozen=True)
class Obligation:
    action: Action | None
    """None for the first state."""
    assumptions: str
    """SMT-LIB: the claims hold, and the action makes a step."""
    failure: str
    """SMT-LIB: some claim is broken."""

    @property
    def text(self) -> str:
        return f"(set-info :status unsat)\n{self.assumptions}\n{self.failure}\n(check-sat)\n"


def obligations(definition: Definition, claims: Sequence[Claim]) -> Iterator[Obligation]:
    # The paths were simplified for the variables' domains, so these are proved along with the rest.
    invariant = {
        f"{variable.name} keeps to its values": _strays(definition, variable)
        for variable in definition.variables
    }
    stated = [*invariant.items(), *((state_claim(c, definition), c.never) for c in claims)]
    nevers = [(" ".join(words.split()), never) for words, never in stated if never is not FALSE]
    yield _first_state(definition, nevers)
    for action in definition.paths:
        yield _step(definition, action, nevers, claims)


def _strays(definition: Definition, variable: Declaration) -> Term:
    domain, formals = definition.domains[variable], terms.formals(variable)
    cell = terms.read(variable, formals)
    if is_open(variable.type):
        return FALSE if 0 in domain else terms.exists(formals, terms.among(cell, frozenset({0})))
    return terms.exists(formals, terms.negate(terms.among(cell, domain)))


def _begin(definition: Definition, title: str) -> Script:
    script = Script(definition)
    script.lines += ["(set-logic UFDTLIA)", f"; {title}"]
    for table in arbitrary_tables(definition):
        _assume(script, f"{table.name} is any table of its values", _strays(definition, table))
    return script


def _assume(script: Script, words: str, never: Term) -> None:
    if never is not FALSE:
        script.lines += [f"; {words}", f"(assert {script.term(terms.negate(never))})"]


def _first_state(definition: Definition, nevers: Sequence[tuple[str, Term]]) -> Obligation:
    script = _begin(definition, "The invariant holds in the first state, here called next.")
    for variable in definition.variables:
        _define_next(script, variable, script.value(variable.type, variable.initial))
    later = [afterwards(never, definition.variables) for _, never in nevers]
    return _finish(script, None, _witnessed(script, later))


def _step(
    definition: Definition,
    action: Action,
    nevers: Sequence[tuple[str, Term]],
    claims: Sequence[Claim],
) -> Obligation:
    script = _begin(definition, f"No step of {action.name} breaks the invariant or the property.")
    for words, never in nevers:
        _assume(script, words, never)
    script.lines += [
        "; The step: for any members, along any of its paths.",
        "(declare-const the.path Int)",
    ]
    for member in action.params:
        script.declare_member(member)
    paths = {f"(= the.path {n})": path for n, path in enumerate(definition.paths[action])}
    guards = [f"(and {on} {script.term(terms.conjoin(path.guard))})" for on, path in paths.items()]
    script.lines.append(f"(assert {joined('or', guards)})")
    changed = [
        v for v in definition.variables if any(v in p.effects.updates for p in paths.values())
    ]
    for variable in changed:
        _define_next(script, variable, _next_value(script, variable, paths))
    later = [after for _, never in nevers if (after := afterwards(never, changed)) is not never]
    broken = _witnessed(script, later)
    broken += [
        f"(and {on} {script.term(claim.during(path))})"
        for on, path in paths.items()
        for claim in claims
        if claim.during(path) is not FALSE
    ]
    return _finish(script, action, broken)


def _witnessed(script: Script, conditions: Sequence[Term]) -> list[str]:
    """The same few constants stand for "some member" in all, as only one need be true."""
    texts, witnesses = [], set()
    for condition in conditions:
        used: Counter[Sort] = Counter()
        while isinstance(condition, Quantified) and condition.op is Op.OR:
            sort = condition.param.type
            used[sort] += 1
            witness = terms.param(sort, f"witness {used[sort]}")
            witnesses.add(witness)
            condition = terms.substitute(condition.body, condition.param, witness)
        texts.append(script.term(condition))
    for witness in in_order(witnesses):
        script.declare_member(witness)
    return texts


def _next_value(script: Script, variable: Declaration, paths: dict[str, Path]) -> str:
    text = script.term(terms.read(variable, terms.formals(variable)))
    for on, path in paths.items():
        if variable in path.effects.updates:
            text = (
                f"(ite {on} {script.typed(path.effects.updates[variable], variable.type)} {text})"
            )
    return text


def _define_next(script: Script, variable: Declaration, value: str) -> None:
    script.define(script.function(next_of(variable)), terms.formals(variable), variable.type, value)


def _finish(script: Script, action: Action | None, broken: Sequence[str]) -> Obligation:
    ways = "".join(f"\n  {way}" for way in ("false", "false", *broken)[min(len(broken), 2) :])
    failure = f"; One of the claims that this can affect is broken.\n(assert (or{ways}))"
    return Obligation(action, "\n".join(script.lines), failure)
