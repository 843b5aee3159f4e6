"""The clauses of a job's or a slot's requirements that keep the two apart."""

from collections.abc import Iterator
from typing import NamedTuple

from protocol_model.allocation.expressions import Question
from protocol_model.allocation.policy import ACCEPTS
from protocol_model.allocation.pool import Ad, Slot
from protocol_model.analyses.outcomes.overview import Overview
from protocol_model.analyses.outcomes.reasons import requests_of
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import Node, Reference, conjuncts, references, unparse


class Refusal(NamedTuple):
    slot: Slot
    failing: tuple[str, ...]
    passing: tuple[str, ...]

    @property
    def blamed(self) -> set[str]:
        """The attributes in the clauses that fail."""
        return {each.name.lower() for text in self.failing for each in references(parse(text))}

    @property
    def rest(self) -> str:
        """The expression without the clauses that fail."""
        return " && ".join(f"({each})" for each in self.passing) or "true"


def refusals(pool: Overview, batch: int, of_job: bool) -> list[Refusal]:
    """By the job's Requirements or else by START, for each slot that is large enough when it is
    empty. The one that comes closest is first."""
    policy, job, found = pool.policy, pool.policy.job(batch), []
    for slot in (each for slots in pool.whole_slots.values() for each in slots):
        is_large = all(
            a <= n for a, n in zip(requests_of(pool, slot, batch), slot.size, strict=True)
        )
        if is_large and (of_job or policy.holds(ACCEPTS, slot, job)):
            ad = job if of_job else policy.slot_ad(slot)
            every = _clauses(parse(ad.get("requirements" if of_job else "start", "true")), ad)
            holds = {c: policy.holds(Question(c, of_job=of_job), slot, job) for c in every}
            failing = tuple(clause for clause, value in holds.items() if not value)
            found.append(Refusal(slot, failing, tuple(c for c in holds if c not in failing)))
    return sorted(found, key=lambda each: (not each.failing, len(each.failing)))


def to_blame(found: list[Refusal]) -> list[str]:
    """Clauses of which each slot fails one, and of which none can be spared."""
    failing = [set(each.failing) for each in found if each.failing]
    clauses = list(dict.fromkeys(clause for each in found for clause in each.failing))
    if everywhere := [each for each in clauses if all(each in some for some in failing)]:
        return everywhere
    for clause in list(clauses):
        if all(some.intersection(clauses) - {clause} for some in failing):
            clauses.remove(clause)
    return clauses


def _clauses(node: Node, ad: Ad, within: frozenset[str] = frozenset()) -> Iterator[str]:
    """It looks into an attribute that is itself a conjunction."""
    for part in conjuncts(node):
        if (
            isinstance(part, Reference)
            and part.scope != "TARGET"
            and (name := part.name.lower()) in ad.keys() - within
            and len(conjuncts(inner := parse(ad[name]))) > 1
        ):
            yield from _clauses(inner, ad, within | {name})
        else:
            yield unparse(part)
