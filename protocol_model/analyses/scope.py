"""Puts into words what a verdict covers."""

from collections import Counter
from collections.abc import Iterator, Sequence

from protocol_model.analyses.pools import Setup
from protocol_model.protocol import policy
from protocol_model.protocol.pool import Answer, Feature, Pool
from protocol_model.protocol.vocabulary import Layout
from protocol_model.wording import counted

TIMERS = (
    "Timers such as NEGOTIATOR_CYCLE_DELAY change only the odds, never a verdict: "
    "every order of events is explored."
)
_HAVE_VALUES = {Feature.CONCURRENCY_LIMIT, Feature.MAX_JOBS_RUNNING, Feature.JOB_FAILURE}
FAIRNESS = (
    "assuming that daemons go on working, and that delays, failures, commands, premature timeouts "
    "and shares or quotas that withhold a match eventually stop"
)


def describe(setup: Setup) -> str:
    return "; ".join([_rules(setup), _members(setup.pool), *_surroundings(setup.pool)])


def describe_all_but_members(setup: Setup) -> str:
    """For a verdict about any number of slots, jobs and schedds."""
    return "; ".join([_rules(setup), *_surroundings(setup.pool)])


def partitionable_sizes(pool: Pool) -> str:
    """A proof covers no others."""
    whole = (each for each in pool.slot_classes if each.layout is Layout.PARTITIONABLE)
    return "".join(f"; a partitionable slot has {counted(each.cpus, 'CPU')}" for each in whole)


def _rules(setup: Setup) -> str:
    bugs = "".join(f", bug {variant.name}" for variant in setup.variants)
    return f"HTCondor {setup.pool.release}, fix {setup.pool.fix}{bugs}"


def _members(pool: Pool) -> str:
    startds = [
        f"{counted(count, 'startd')} with {_slots(pool, machine)}{' each' * (count > 1)}"
        for machine, count in Counter(pool.machines).items()
    ]
    slots = ", ".join(startds) if pool.startds else _slots(pool, pool.slots)
    jobs = counted(len(pool.jobs), "job") + (" at a time" if pool.endless_jobs else "")
    submitters = ", ".join(pool.submitters)
    return f"{slots}, {jobs} ({submitters}), {counted(pool.schedds, 'schedd')}"


def _slots(pool: Pool, machine: Sequence[str]) -> str:
    classes = [pool.slot_class(name) for name in machine]
    layouts = [each.layout for each in classes]
    slots = [counted(layouts.count(Layout.STATIC), "static slot")] * (Layout.STATIC in layouts)
    slots += [
        f"a partitionable slot of {counted(each.cpus, 'CPU')}"
        + f" with a consumption policy and {counted(each.num_claims, 'claim id')}"
        * bool(each.num_claims)
        for each in classes
        if each.layout is Layout.PARTITIONABLE
    ]
    return " and ".join(slots)


def _surroundings(pool: Pool) -> list[str]:
    relay = f" behind a relay{' with a filter' * pool.relay_filters}" if pool.tree else ""
    parts = [
        f"{counted(pool.collectors, 'collector')}{relay}, {pool.updates} updates, "
        f"up to {pool.in_flight} in flight on a link"
    ]
    features = sorted(pool.features - _HAVE_VALUES) + ["match notices"] * pool.informs_startd
    features += _limits_and_failures(pool)
    features += ["preemption of dynamic slots"] * pool.preempts_dynamic_slots
    parts.append(f"with {', '.join(features)}" if features else "no commands or failures")
    if free := free_choices(pool):
        parts.append(f"free choices: {', '.join(free)}")
    return parts


def _limits_and_failures(pool: Pool) -> Iterator[str]:
    for name, maximum in pool.concurrency_limits.items():
        jobs = " and ".join(job.name for job in pool.job_classes if name in job.limits)
        yield f"{name.upper()}_LIMIT = {maximum} on {jobs}"
    if pool.max_jobs_running is not None:
        yield f"MAX_JOBS_RUNNING = {pool.max_jobs_running}"
    if failing := [job.name for job in pool.job_classes if job.fails]:
        yield f"failures of {' and '.join(failing)}"


def free_choices(pool: Pool) -> list[str]:
    """The knobs whose value the pool does not decide."""
    names = set()
    for slot in pool.slot_classes:
        answers = [(q.name, slot.answers.get(q.name, q.default)) for q in policy.ABOUT_SLOTS]
        for treatment in (slot.treats[job.name] for job in pool.job_classes):
            answers += treatment.answers.items()
            answers += [("PREEMPTION_REQUIREMENTS", a) for a in treatment.may_preempt.values()]
            if treatment.retirement is None:
                names.add("MAXJOBRETIREMENTTIME")
        names |= {name.removesuffix("_IS_FALSE") for name, a in answers if a is Answer.EITHER}
    return sorted(names)
