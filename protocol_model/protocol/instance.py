"""Turns a pool's description into an instance of the model."""

from collections.abc import Callable
from enum import Enum

from protocol_model.protocol import policy
from protocol_model.protocol import vocabulary as v
from protocol_model.protocol.pool import Answer, Pool, Treatment
from protocol_model.spec import Instance
from protocol_model.spec.types import Declaration

Tables = dict[Declaration, Callable[..., Enum | int | None]]


def instance_of(pool: Pool) -> Instance:
    treatments = [each for slot in pool.slot_classes for each in slot.treats.values()]
    members = {
        v.Slot: _slot_names(pool),
        v.Job: [f"{number}.0 ({name})" for number, name in enumerate(pool.jobs, 1)],
        v.Schedd: _numbered("schedd", pool.schedds),
        v.Collector: _numbered("collector", pool.collectors),
        v.Position: [str(place) for place in range(1, max(pool.in_flight, 2))],
        v.Submitter: pool.submitters,
        v.SlotType: [each.name for each in pool.slot_classes],
        v.Autocluster: [each.name for each in pool.job_classes],
    }
    tops = {
        v.Rank: max(each.rank for each in treatments) + 1,
        v.Cpus: max([s.cpus for s in pool.slot_classes] + [j.cpus for j in pool.job_classes]),
    }
    return Instance(members, tops, _membership(pool) | _policy(pool), {policy.pool: pool})


def _numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}{number}" for number in range(1, count + 1)]


def _slot_names(pool: Pool) -> list[str]:
    names, whole, cut = [], 0, 0
    for name in pool.slots:
        dynamic = pool.slot_class(name).layout is v.Layout.DYNAMIC
        whole, cut = (whole, cut + 1) if dynamic else (whole + 1, 0)
        names.append(f"slot{whole}_{cut}" if dynamic else f"slot{whole}")
    return names


def _membership(pool: Pool) -> Tables:
    slots, jobs, submitters = pool.slot_classes, pool.job_classes, pool.submitters
    groups = {each.submitter: each.group for each in jobs}

    def schedd(j: int) -> int:
        owner = submitters.index(pool.job_class(pool.jobs[j - 1]).submitter)
        return (owner if pool.schedds <= len(submitters) else j - 1) % pool.schedds + 1

    return {
        policy.slot_type: lambda s: [each.name for each in slots].index(pool.slots[s - 1]) + 1,
        policy.layout: lambda t: slots[t - 1].layout,
        policy.slot_cpus: lambda t: slots[t - 1].cpus,
        policy.autocluster: lambda j: [each.name for each in jobs].index(pool.jobs[j - 1]) + 1,
        policy.schedd: schedd,
        policy.submitter: lambda a: submitters.index(jobs[a - 1].submitter) + 1,
        policy.request_cpus: lambda a: jobs[a - 1].cpus,
        policy.same_group: lambda u, w: groups[submitters[u - 1]] == groups[submitters[w - 1]],
    }


def _policy(pool: Pool) -> Tables:
    def treatment(t: int, a: int) -> Treatment:
        return pool.slot_classes[t - 1].treats[pool.job_classes[a - 1].name]

    def about_slot(question: policy.Question) -> Callable[[int], Answer]:
        return lambda t: pool.slot_classes[t - 1].answers.get(question.name, question.default)

    def about_job(question: policy.Question) -> Callable[[int, int], Answer]:
        return lambda t, a: treatment(t, a).answers.get(question.name, question.default)

    return {
        **{question.table: about_slot(question) for question in policy.ABOUT_SLOTS},
        **{question.table: about_job(question) for question in policy.ABOUT_JOBS},
        policy.PREEMPTION_REQUIREMENTS.table: (
            lambda t, a, u: treatment(t, a).may_preempt.get(pool.submitters[u - 1], Answer.NO)
        ),
        policy.least_rank: lambda t, a: treatment(t, a).rank,
        policy.first_retirement: lambda t, a: treatment(t, a).retirement,
        policy.retirement_varies: lambda t, a: treatment(t, a).retirement is None,
    }
