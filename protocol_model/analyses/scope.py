"""Puts into words what a verdict covers."""

from collections import Counter
from collections.abc import Iterator, Sequence

from protocol_model.analyses.pools import Setup
from protocol_model.protocol import policy
from protocol_model.protocol.pool import Answer, Feature, Pool, SlotClass
from protocol_model.protocol.vocabulary import Layout
from protocol_model.wording import counted

TIMERS = (
    "Timers such as NEGOTIATOR_CYCLE_DELAY change only the odds, never a verdict: "
    "every order of events is explored."
)
_UNREAD = "No pool, as the config was still being read"
_HAVE_VALUES = {Feature.CONCURRENCY_LIMIT, Feature.MAX_JOBS_RUNNING, Feature.JOB_FAILURE}
FAIRNESS = (
    "assuming that daemons go on working, and that delays, failures, commands, premature timeouts "
    "and shares or quotas that withhold a match eventually stop"
)


def describe(setup: Setup) -> str:
    if not setup.is_read:
        return _UNREAD
    return "; ".join([_rules(setup), _members(setup.pool), *_surroundings(setup.pool)])


def describe_any_size(setup: Setup) -> str:
    """What a proof covers."""
    if not setup.is_read:
        return _UNREAD
    pool = setup.pool
    layouts = dict.fromkeys(pool.slot_class(name).layout for name in pool.slots)
    whole = (each for each in pool.slot_classes if each.layout is Layout.PARTITIONABLE)
    sizes = [f"a partitionable slot has any number of CPUs{_claim_ids(each)}" for each in whole]
    startds = counted(len(pool.startds), "startd") if pool.startds else "one startd"
    slots = "/".join(each.value for each in layouts) + " slots"
    slots += f" of {startds}" if sizes or pool.features else ""
    jobs = f"jobs (like {', '.join(dict.fromkeys(pool.jobs))})"
    members = f"any number of {slots}, {jobs} and schedds"
    surroundings = _surroundings(pool, of_any_size=True)
    fixed = ["a policy that reads a machine's size finds the config's"] * _has_a_size(setup)
    return "; ".join([_rules(setup), *surroundings, *dict.fromkeys(sizes), members, *fixed])


def _has_a_size(setup: Setup) -> bool:
    return any(
        kind.type.cpus if kind.type.partitionable else kind.type.count
        for kind in (setup.site.slots if setup.site else ())
    )


def _claim_ids(whole: SlotClass) -> str:
    ids = counted(whole.num_claims, "claim id")
    return f" with a consumption policy and {ids}" if whole.num_claims else ""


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
        f"a partitionable slot of {counted(each.cpus, 'CPU')}{_claim_ids(each)}"
        for each in classes
        if each.layout is Layout.PARTITIONABLE
    ]
    return " and ".join(slots)


def _surroundings(pool: Pool, *, of_any_size: bool = False) -> list[str]:
    relay = f" behind a relay{' with a filter' * pool.relay_filters}" if pool.tree else ""
    parts = [
        f"{counted(pool.collectors, 'collector')}{relay}, {pool.updates} updates, "
        f"up to {pool.in_flight} in flight on a link"
    ]
    features = sorted(pool.features - _HAVE_VALUES) + ["match notices"] * pool.informs_startd
    features += _limits_and_failures(pool, of_any_size)
    features += ["preemption of dynamic slots"] * pool.preempts_dynamic_slots
    parts.append(f"with {', '.join(features)}" if features else "no commands or failures")
    if free := free_choices(pool):
        parts.append(f"free choices: {', '.join(free)}")
    return parts


def _limits_and_failures(pool: Pool, of_any_size: bool) -> Iterator[str]:
    for name, maximum in pool.concurrency_limits.items():
        jobs = " and ".join(job.name for job in pool.job_classes if name in job.limits)
        knob = f"{name.upper()}_LIMIT"
        yield f"any {knob} on {jobs}" if of_any_size else f"{knob} = {maximum} on {jobs}"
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
