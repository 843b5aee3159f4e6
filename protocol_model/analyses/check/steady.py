"""A second pool for a policy that is left open.

Fairness never forces a free choice, so where START or RANK is one, no match is ever owed and the
properties of progress have nothing to say. They are therefore checked again in a pool whose policy
keeps to one answer. Each run of that pool is a run of the first.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from protocol_model.analyses.results import Result, Verdict
from protocol_model.protocol.pool import Answer, PolicyForJob, Pool, SlotClass
from protocol_model.spec import Property, Safety

_STEADY = {"START": Answer.YES, "Requirements": Answer.YES, "IS_OWNER": Answer.NO}


def steady_pool(pool: Pool) -> Pool | None:
    """Slots and jobs that may accept each other do, and an open RANK prefers the last job."""
    classes = tuple(_steady_slot(each, pool) for each in pool.slot_classes)
    return replace(pool, slot_classes=classes) if _open_questions(pool) else None


def _steady_slot(slot: SlotClass, pool: Pool) -> SlotClass:
    favourite = pool.job_classes[-1].name
    treats = {name: _steady_job(each, name == favourite) for name, each in slot.treats.items()}
    return replace(slot, answers=_settled(slot.answers), treats=treats)


def _steady_job(policy: PolicyForJob, is_favourite: bool) -> PolicyForJob:
    answers, rank = _settled(policy.answers), policy.rank
    if answers.get("START") is Answer.YES:
        answers["START_IS_FALSE"] = Answer.NO
    if answers.get("RANK") is Answer.EITHER:
        answers["RANK"], rank = Answer.NO, rank + is_favourite
    return replace(policy, answers=answers, rank=rank)


def _settled(answers: Mapping[str, Answer]) -> dict[str, Answer]:
    return {n: _STEADY.get(n, a) if a is Answer.EITHER else a for n, a in answers.items()}


def _open_questions(pool: Pool) -> set[str]:
    tables = [slot.answers for slot in pool.slot_classes]
    tables += [slot.treats[j.name].answers for slot in pool.slot_classes for j in pool.job_classes]
    undecided = {name for each in tables for name, a in each.items() if a is Answer.EITHER}
    return undecided & {*_STEADY, "RANK"}


def _assumptions(pool: Pool) -> Iterator[str]:
    for name in sorted(_open_questions(pool)):
        if name == "RANK":
            yield f"RANK prefers {pool.job_classes[-1].name}"
        else:
            yield f"{name} is {_STEADY[name].value}"


def may_say_more(prop: Property, first: Result) -> bool:
    if isinstance(prop, Safety):
        return first.verdict is Verdict.UNKNOWN
    return first.verdict is not Verdict.VIOLATED


def says_more(prop: Property, first: Result, second: Result) -> bool:
    """Whether the steady pool's verdict takes the place of the open one's."""
    if isinstance(prop, Safety) and second.verdict is Verdict.UNKNOWN:
        return False  # The first covers the steady runs too.
    strength = [Verdict.VACUOUS, Verdict.HOLDS, Verdict.UNKNOWN, Verdict.VIOLATED]
    return strength.index(second.verdict) > strength.index(first.verdict)


def narrowed(scope: str, pool: Pool) -> str:
    """The words before a verdict that comes from the steady form of this pool."""
    return f"{scope}. While {' and '.join(_assumptions(pool))} throughout:"
