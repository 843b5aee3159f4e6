"""Turns a pool's description into an instance of the model."""

from collections.abc import Callable, Iterator, Mapping
from enum import Enum

from protocol_model.protocol import policy
from protocol_model.protocol import vocabulary as v
from protocol_model.protocol.pool import Answer, PolicyForJob, Pool
from protocol_model.spec import Instance
from protocol_model.spec.types import Declaration

Tables = dict[Declaration, Callable[..., Enum | int | None]]


def instance_of(pool: Pool, *, of_any_size: bool = False) -> Instance:
    policies = [each for slot in pool.slot_classes for each in slot.treats.values()]
    members = {
        v.Startd: _numbered("startd", len(pool.machines)),
        v.Slot: _slot_names(pool),
        v.Job: [f"{number}.0 ({name})" for number, name in enumerate(pool.jobs, 1)],
        v.Schedd: _numbered("schedd", pool.schedds),
        v.Collector: _numbered("collector", pool.collectors),
        v.Position: [str(place) for place in range(1, max(pool.in_flight, 2))],
        v.Submitter: pool.submitters,
        v.SlotType: [each.name for each in pool.slot_classes],
        v.Autocluster: [each.name for each in pool.job_classes],
        v.Limit: list(pool.concurrency_limits) or ["no limit"],
        v.LimitList: list(_limit_lists(pool)) or ["no limits"],
    }
    tops = {
        v.Rank: max(each.rank for each in policies) + 1,
        v.Cpus: max([s.cpus for s in pool.slot_classes] + [j.cpus for j in pool.job_classes]),
        v.Units: pool.most_units,
        v.Exceptions: pool.max_shadow_exceptions,
    }
    tables = _membership(pool) | _policy(pool) | _limits_and_failures(pool)
    sizes = frozenset(_sizes(pool) if of_any_size else ())
    return Instance(members, tops, tables, {policy.pool: pool}, sizes)


def _sizes(pool: Pool) -> Iterator[Declaration]:
    """The tables whose entries grow with a pool."""
    if any(each.layout is v.Layout.PARTITIONABLE for each in pool.slot_classes):
        yield policy.slot_cpus
    if pool.concurrency_limits:
        yield policy.limit_max


def _numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}{number}" for number in range(1, count + 1)]


def _slot_names(pool: Pool) -> list[str]:
    names = []
    for number, machine in enumerate(pool.machines, 1):
        host, whole, cut = f"@startd{number}" if len(pool.machines) > 1 else "", 0, 0
        for name in machine:
            dynamic = pool.slot_class(name).layout is v.Layout.DYNAMIC
            whole, cut = (whole, cut + 1) if dynamic else (whole + 1, 0)
            names.append(f"slot{whole}_{cut}{host}" if dynamic else f"slot{whole}{host}")
    return names


def _membership(pool: Pool) -> Tables:
    slots, jobs, submitters = pool.slot_classes, pool.job_classes, pool.submitters
    groups = {each.submitter: each.group for each in jobs}

    def schedd(j: int) -> int:
        owner = submitters.index(pool.job_class(pool.jobs[j - 1]).submitter)
        return (owner if pool.schedds <= len(submitters) else j - 1) % pool.schedds + 1

    def parent(s: int) -> int | None:
        layouts = [pool.slot_class(name).layout for name in pool.slots[:s]]
        whole = [n for n, each in enumerate(layouts, 1) if each is v.Layout.PARTITIONABLE]
        return whole[-1] if whole and layouts[-1] is v.Layout.DYNAMIC else None

    startds = [number for number, names in enumerate(pool.machines, 1) for _ in names]
    return {
        policy.startd: lambda s: startds[s - 1],
        policy.parent: parent,
        policy.slot_type: lambda s: [each.name for each in slots].index(pool.slots[s - 1]) + 1,
        policy.layout: lambda t: slots[t - 1].layout,
        policy.slot_cpus: lambda t: slots[t - 1].cpus,
        policy.has_consumption_policy: lambda t: slots[t - 1].num_claims > 0,
        policy.lists_two_ids: lambda t: slots[t - 1].num_claims > 1,
        policy.autocluster: lambda j: [each.name for each in jobs].index(pool.jobs[j - 1]) + 1,
        policy.schedd: schedd,
        policy.submitter: lambda a: submitters.index(jobs[a - 1].submitter) + 1,
        policy.request_cpus: lambda a: jobs[a - 1].cpus,
        policy.same_group: lambda u, w: groups[submitters[u - 1]] == groups[submitters[w - 1]],
    }


def _spelt(limits: Mapping[str, int]) -> str:
    return ", ".join(name if n == 1 else f"{name}:{n}" for name, n in sorted(limits.items()))


def _limit_lists(pool: Pool) -> dict[str, Mapping[str, int]]:
    return {_spelt(job.limits): job.limits for job in pool.job_classes if job.limits}


def _limits_and_failures(pool: Pool) -> Tables:
    jobs, lists = pool.job_classes, _limit_lists(pool)
    numbers = {text: number for number, text in enumerate(lists, 1)}
    amounts = list(lists.values()) or [{}]
    maxima = list(pool.concurrency_limits.items()) or [("", 0)]

    def may_fail(how: v.Failure) -> Callable[[int], bool]:
        return lambda a: how in jobs[a - 1].fails

    return {
        policy.limits: lambda a: numbers.get(_spelt(jobs[a - 1].limits)),
        policy.increment: lambda named, limit: amounts[named - 1].get(maxima[limit - 1][0], 0),
        policy.limit_max: lambda limit: min(maxima[limit - 1][1], pool.most_units),
        **{table: may_fail(how) for how, table in policy.may_fail.items()},
    }


def _policy(pool: Pool) -> Tables:
    def for_job(t: int, a: int) -> PolicyForJob:
        return pool.slot_classes[t - 1].treats[pool.job_classes[a - 1].name]

    def about_slot(question: policy.Question) -> Callable[[int], Answer]:
        return lambda t: pool.slot_classes[t - 1].answers.get(question.name, question.default)

    def about_job(question: policy.Question) -> Callable[[int, int], Answer]:
        return lambda t, a: for_job(t, a).answers.get(question.name, question.default)

    def during(question: policy.Question, activity: v.Activity) -> Callable[[int, int], Answer]:
        return lambda t, a: (
            for_job(t, a)
            .by_activity.get(activity, {})
            .get(question.name, about_job(question)(t, a))
        )

    return {
        **{
            table: during(question, activity)
            for question in policy.ABOUT_JOBS
            for activity, table in question.by_activity.items()
        },
        **{question.table: about_slot(question) for question in policy.ABOUT_SLOTS},
        **{question.table: about_job(question) for question in policy.ABOUT_JOBS},
        policy.PREEMPTION_REQUIREMENTS.table: (
            lambda t, a, u: for_job(t, a).may_preempt.get(pool.submitters[u - 1], Answer.NO)
        ),
        policy.least_rank: lambda t, a: for_job(t, a).rank,
        policy.first_retirement: lambda t, a: for_job(t, a).retirement,
        policy.retirement_varies: lambda t, a: for_job(t, a).retirement is None,
    }
