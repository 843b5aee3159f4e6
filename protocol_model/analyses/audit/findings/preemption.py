"""Preemption that does not do what an admin is likely to expect."""

from collections.abc import Iterator

from protocol_model.analyses.audit import answers
from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.audit.context import both
from protocol_model.analyses.audit.findings.common import example, finding, may_be, while_running
from protocol_model.analyses.audit.findings.firing import is_matched_for, meant_to_fire
from protocol_model.analyses.audit.results import Cause, Finding, Severity
from protocol_model.analyses.audit.timelines import Timelines
from protocol_model.inputs.classad.kinds import Kind
from protocol_model.inputs.classad.logic import negate
from protocol_model.protocol.vocabulary import Activity, Approval
from protocol_model.site.expression import Expression

_RIVAL = "new job"
_OLD_CLOCKS = {
    "JobCurrentStartExecutingDate": "is left over from the job's last run until this one executes",
    "JobStartDate": "dates the job's first run",
    "QDate": "dates the job's submission",
    "LastMatchTime": "dates the match, which may be an earlier job's",
    "RemoteWallClockTime": "counts the job's earlier runs too",
}
_QUOTAS = {"submittergroupquota", "remotegroupquota"}
_CLAIM_CLOCKS = {
    "enteredcurrentstate": "EnteredCurrentState",
    "totalclaimruntime": "TotalClaimRunTime",
}


def _preempting(audit: Audit) -> Iterator[Timelines]:
    return (each for each in audit.all_timelines() if is_matched_for(each, Approval.PRIORITY))


def _allows(timelines: Timelines, situation: str) -> bool:
    context = timelines.context
    moment, clocks = while_running(timelines.claim, Activity.BUSY)
    tests = (context.placement.may_preempt, Expression("the situation", situation))
    test = both(*(answers.passes(context, each, moment, _RIVAL) for each in tests))
    return example(context, test, timelines.start, clocks) is not None


def unfair_preemption(audit: Audit) -> Iterator[Finding]:
    for timelines in _preempting(audit):
        placement = timelines.context.placement
        expression = placement.preemption_requirements
        has_groups = bool(placement.negotiator.text("GROUP_NAMES"))
        # To win a quota back, a group has to evict across groups, and whatever the priorities.
        by_quota = _QUOTAS & placement.mentions(expression)
        severity = Severity.INFO if by_quota else Severity.WARNING
        if _allows(timelines, "TARGET.SubmitterUserPrio > MY.RemoteUserPrio * 1.001"):
            message = (
                f"{expression.knob} lets a user with a worse priority evict one with a better, so "
                "two users can evict each other without end. The negotiator compares no priorities "
                "itself."
            )
            fix = "Add: && RemoteUserPrio > SubmitterUserPrio * 1.2"
            yield finding("worse-user-preempts", severity, expression, message, fix)
        if has_groups and _allows(timelines, "TARGET.SubmitterGroup != MY.RemoteGroup"):
            message = (
                f"{expression.knob} lets a job evict one of another group, which can take its own "
                "group past its quota."
            )
            fix = "Add: && SubmitterGroup =?= RemoteGroup"
            yield finding("preemption-crosses-groups", severity, expression, message, fix)


def claim_age(audit: Audit) -> Iterator[Finding]:
    for timelines in _preempting(audit):
        placement = timelines.context.placement
        expression = placement.preemption_requirements
        unprotected = audit.eviction(Cause.USER_PRIORITY, [placement]).earliest == 0
        for key in sorted(_CLAIM_CLOCKS.keys() & placement.mentions(expression)):
            if unprotected:
                message = (
                    f"{expression.knob} tests {_CLAIM_CLOCKS[key]}, which times the claim and not "
                    "the job. A job that starts on an old claim can be evicted at once."
                )
                fix = "Promise the run time with MAXJOBRETIREMENTTIME."
                yield finding(
                    "claim-age-is-not-job-age", Severity.WARNING, expression, message, fix
                )


def schedd_clock(audit: Audit) -> Iterator[Finding]:
    for placement in audit.placements:
        limits = (each.setting for each in placement.limits_at_schedd)
        causes = (Cause.PREEMPT_EXPRESSION, Cause.JOB_LIMIT)
        striking = [r.knob for c in causes for r in audit.eviction(c, [placement]).reasons]
        for expression in (placement.slot.running_ad["preempt"], *limits):
            for name, why in _OLD_CLOCKS.items() if expression.knob in striking else ():
                if name.lower() in placement.mentions(expression):
                    message = (
                        f"{expression.knob} tests {name}, which {why}, so it can strike a job that "
                        "has just started."
                    )
                    fix = "To limit one run, test time() - JobCurrentStartDate."
                    yield finding("date-is-not-job-age", Severity.INFO, expression, message, fix)


def rank_tells_jobs_apart(timelines: Timelines) -> bool:
    """Whether two jobs, neither with an attribute that is ERROR, can have different ranks."""
    context, (at, _) = timelines.context, while_running(timelines.claim, Activity.BUSY)
    one, other = (answers.rank(context, at, f"{_RIVAL} {n}") for n in (1, 2))
    values = [u.value for each in (one, other) for u in each.readings[0].translation.unknowns]
    sane = (negate(each.is_a(Kind.ERROR)) for each in values)
    return may_be(context, one.value != other.value, *sane)


def idle_rank(audit: Audit) -> Iterator[Finding]:
    for timelines in audit.all_timelines():
        placement = timelines.context.placement
        rank = meant_to_fire(placement.slot, "RANK")
        if not rank or rank.doubt or not placement.mentions(rank):
            continue
        if not rank_tells_jobs_apart(timelines):
            message = f"{rank.knob} comes to the same for every job, so it prefers nobody."
            fix = "Test the job's attributes, and bracket a comparison before you multiply it."
            yield finding("rank-prefers-nobody", Severity.WARNING, rank, message, fix)
        elif not any(each.pool.considers_preemption for each in audit.placements):
            message = (
                f"{rank.knob} wins no claimed slot for the jobs that it prefers, as "
                "NEGOTIATOR_CONSIDER_PREEMPTION is false. It only steers jobs among free slots."
            )
            fix = "Set NEGOTIATOR_CONSIDER_PREEMPTION = True and PREEMPTION_REQUIREMENTS = False."
            yield finding("rank-without-preemption", Severity.WARNING, rank, message, fix)
