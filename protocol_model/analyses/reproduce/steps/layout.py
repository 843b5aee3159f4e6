"""The real pool for a trace of the protocol."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from protocol_model.analyses.reproduce import admission
from protocol_model.analyses.reproduce.daemons import layout as real
from protocol_model.analyses.reproduce.daemons.layout import NEGOTIATOR, Daemon, Link, address
from protocol_model.analyses.reproduce.results import CannotStage
from protocol_model.analyses.reproduce.steps import policy
from protocol_model.analyses.results import Step, Trace
from protocol_model.inputs.classad.syntax import spell
from protocol_model.protocol.concurrency_limits import LIMITS_ARE_AN_EXPRESSION
from protocol_model.protocol.pool import Answer, JobClass, Pool
from protocol_model.protocol.startd.policy_rows import ACTIVATION_IS_OVERDUE

MOST_DAEMONS = 16
LATE = "_late"
PASSES_MATCH_ON = "match-goes-to-another-job"
_END_A_STARTD = {"condor-off", "condor-off-fast", "daemon-shuts-itself-down"}
_SHORT_TIMER = "20"
_TIMERS = {
    "graceful-shutdown-times-out": "SHUTDOWN_GRACEFUL_TIMEOUT",
    "match-times-out": "MATCH_TIMEOUT",
    "request-times-out": "REQUEST_CLAIM_TIMEOUT",
}
_SLOW_POLL = "6"
"""A poll cannot be held back, and must seldom come between a command and its cancellation."""
_PREFERRED = 'replace("_[0-9]+@", MY.Name, "_@") =?= TARGET.PreferredSlot'
_FOLLOWS_CHOICES = {
    "STARTD_CRON_JOBLIST": "CHOICES",
    "STARTD_CRON_CHOICES_MODE": "WaitForExit",
    "STARTD_CRON_CHOICES_PERIOD": "1",
    "STARTD_CRON_CHOICES_EXECUTABLE": "/usr/bin/tail",
    "STARTD_CRON_CHOICES_ARGS": f"-n +1 -f $(LOCAL_DIR)/{real.CHOICES}",
}


def numbered(kind: str, count: int) -> list[str]:
    return [kind] if count == 1 else [f"{kind}{number}" for number in range(1, count + 1)]


def updates(startd: str, collector: str, lane: int = 0) -> str:
    """A link keeps its order. So an update that is to be overtaken travels in a lane of its own."""
    return f"{startd}_to_{collector}" + (f"{LATE}{lane}" if lane else "")


def queries(collector: str) -> str:
    return f"{NEGOTIATOR}_to_{collector}"


def front(startd: str) -> str:
    return f"to_{startd}"


def first_hop(pool: Pool, collector: str) -> str:
    return collector.replace("collector", "relay") if pool.tree else collector


def real_name(slot: str) -> str:
    """A dynamic slot's lacks its own number, which a real startd picks."""
    name = re.sub(r"_\d+", "_", slot)
    return f"{name if '@' in name else f'{name}@startd'}.{real.DOMAIN}"


def submit_file_of(pool: Pool, job: JobClass) -> str:
    return f"class{pool.job_classes.index(job) + 1}.sub"


def keeps_claims(steps: Sequence[Step]) -> bool:
    return any(step.action == "keep-claim-idle" for step in steps)


def answers_to(question: str, steps: Sequence[Step]) -> set[bool]:
    return {answer for step in steps for asked, answer in step.choices if asked == question}


def has_limits_as_expression(steps: Sequence[Step]) -> bool:
    return answers_to(LIMITS_ARE_AN_EXPRESSION, steps) == {True}


def ends_with_count(pool: Pool, steps: Sequence[Step]) -> bool:
    """Whether the accountant counts concurrency limits in the last step."""
    return bool(pool.concurrency_limits and steps) and steps[-1].action == "second-query"


def layout_of(
    pool: Pool, trace: Trace, first: Mapping[str, Mapping[str, bool]], late_lanes: int
) -> real.Layout:
    """`first` has, for each startd, the choices that are made as it starts."""
    steps, actions = trace.steps, {step.action for step in trace.steps}
    admission.checked_users([*pool.submitters, *pool.concurrency_limits])
    startds, collectors = (
        numbered("startd", len(pool.machines)),
        numbered("collector", pool.collectors),
    )
    machines = {
        name: policy.MachinePolicy(pool, classes, first.get(name, {}))
        for name, classes in zip(startds, pool.machines, strict=True)
    }
    common = _common_knobs(pool, trace)
    choosing = {"PREEMPTION_REQUIREMENTS": policy.preemption_requirements(pool, machines)}
    choosing["NEGOTIATOR_PRE_JOB_RANK"] = _PREFERRED
    asks = {"COLLECTOR_HOST": address(*map(queries, collectors))}
    if len(collectors) > 1:
        asks["NEGOTIATOR_INTERVAL"] = "3"  # By then it has forgiven a collector that we refused.
    if ends_with_count(pool, steps):
        asks["NEGOTIATOR_DEBUG"] = "D_MATCH D_ACCOUNTANT"
    daemons = [
        *_collectors(pool, collectors),
        Daemon(NEGOTIATOR, NEGOTIATOR, common | choosing, asks),
    ]
    links = [Link(queries(each), each) for each in collectors]
    for number, name in enumerate(numbered("schedd", pool.schedds)):
        schedd = real.schedd(name, number, common, collectors)
        if PASSES_MATCH_ON in actions:
            fronted = {**schedd.wiring, "SCHEDD.TCP_FORWARDING_HOST": real.OTHER_LOOPBACK}
            schedd = replace(schedd, wiring=fronted)
            links.append(Link(front(name), name, is_front=True))
        daemons.append(schedd)
    ends = actions & _END_A_STARTD or any('ERROR "' in line for s in steps for line in s.log)
    for name, machine in machines.items():
        lanes = [
            Link(updates(name, each, lane), first_hop(pool, each))
            for each in collectors
            for lane in range(late_lanes + 1)
        ]
        wiring = {
            "COLLECTOR_HOST": address(*(each.name for each in lanes)),
            "STARTD.TCP_FORWARDING_HOST": real.OTHER_LOOPBACK,
            **_FOLLOWS_CHOICES,
        }
        knobs = common | machine.knobs()
        if "condor-drain-cancel" in actions:
            knobs["POLLING_INTERVAL"] = wiring["UPDATE_INTERVAL"] = _SLOW_POLL
        if trace.loop is None and True not in answers_to(ACTIVATION_IS_OVERDUE, steps):
            wiring["MAX_DRAINING_ACTIVATION_DELAY"] = "86400"  # Our delays must not age a claim.
        if actions & {"condor-vacate", "condor-vacate-fast"}:
            wiring["ENABLE_STARTD_DAEMON_AD"] = "false"  # With one, the tool finds no slot.
        daemons.append(Daemon(name, "startd", knobs, wiring, bool(ends)))
        links += [*lanes, Link(front(name), name, is_front=True)]
    if len(daemons) > MOST_DAEMONS:
        raise CannotStage(f"it needs more than {MOST_DAEMONS} daemons")
    jobs = {
        submit_file_of(pool, job): _submit_file(pool, job, machines, steps)
        for job in pool.job_classes
    }
    return real.Layout(tuple(daemons), tuple(links), jobs)


def _collectors(pool: Pool, names: Sequence[str]) -> Iterator[Daemon]:
    forwarding = {
        "COLLECTOR_FORWARD_CLAIMED_PRIVATE_ADS": spell(pool.relays_claimed_private_ads),
        "COLLECTOR_FORWARD_FILTERING": spell(pool.relay_filters),
    }
    for name in names:
        yield Daemon(name, "collector", {}, {"COLLECTOR_HOST": address(name)})
        if pool.tree:
            relay = first_hop(pool, name)
            wiring = {"COLLECTOR_HOST": address(relay), "CONDOR_VIEW_HOST": address(name)}
            yield Daemon(relay, "collector", forwarding, wiring)


def _common_knobs(pool: Pool, trace: Trace) -> dict[str, str]:
    steps = trace.steps
    knobs = {
        "NEGOTIATOR_CONSIDER_PREEMPTION": spell(pool.considers_preemption),
        "NEGOTIATOR_CONSIDER_EARLY_PREEMPTION": spell(pool.considers_early_preemption),
        "NEGOTIATOR_INFORM_STARTD": spell(pool.informs_startd),
        "CLAIM_PARTITIONABLE_LEFTOVERS": spell(pool.claims_leftovers),
        "ALLOW_PSLOT_PREEMPTION": spell(pool.preempts_dynamic_slots),
        "CLAIM_RECYCLING_CONSIDER_LIMITS": spell(pool.recycling_considers_limits),
        "CLAIM_WORKLIFE": _worklife(pool, steps),
        **{f"{name}_LIMIT": str(most) for name, most in pool.concurrency_limits.items()},
    }
    if pool.max_jobs_running is not None:
        knobs["MAX_JOBS_RUNNING"] = str(pool.max_jobs_running)
    if pool.informs_startd:
        # A loop must give it the chance to end a wait.
        knobs["MATCH_TIMEOUT"] = "86400" if trace.loop is None else _SHORT_TIMER
    return knobs | {_TIMERS[step.action]: _SHORT_TIMER for step in steps if step.action in _TIMERS}


def _worklife(pool: Pool, steps: Sequence[Step]) -> str:
    """It is a number and no expression, so it has one answer for the whole run."""
    given = (each.answers.get("CLAIM_WORKLIFE", Answer.EITHER) for each in pool.slot_classes)
    answers = {each is Answer.YES for each in given if each is not Answer.EITHER}
    for step in steps:
        asked = zip(step.asked, step.choices, strict=True)
        answers |= {answer for about, (_, answer) in asked if about.knob == "CLAIM_WORKLIFE"}
    if len(answers) > 1:
        raise CannotStage("it needs some claims to outlive CLAIM_WORKLIFE, and others not to")
    return "0" if True in answers else "-1"


def _submit_file(
    pool: Pool, job: JobClass, machines: Mapping[str, policy.MachinePolicy], steps: Sequence[Step]
) -> str:
    accepts = policy.by_machine({name: each.accepted_by(job) for name, each in machines.items()})
    attributes = {
        "JobClass": str(pool.job_classes.index(job) + 1),
        "AccountingGroup": spell(job.submitter),
        "PreferredSlot": '"$(slot)"',
        "RequestCpus": str(job.cpus),
        "RequestMemory": "128",
        "RequestDisk": "1024",
        "Requirements": f"TARGET.Cpus >= RequestCpus && {accepts}",
    }
    if keeps_claims(steps):
        attributes["KeepClaimIdle"] = "86400"
        attributes["Requirements"] += " && TARGET.Name == PreferredSlot"
    if job.fails:
        attributes["OnExitRemove"] = "ExitCode =?= 0"
    if job.limits:
        admission.checked_users(job.limits)
        limits = spell(",".join(f"{name}:{n}" for name, n in job.limits.items()))
        reads_slot = f"TARGET.SlotID > 0 ? {limits} : undefined"
        attributes["ConcurrencyLimits"] = reads_slot if has_limits_as_expression(steps) else limits
    return real.submit_file(attributes, obeys_orders=True)
