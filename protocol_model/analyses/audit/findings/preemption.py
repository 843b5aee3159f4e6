"""Preemption that does not do what an admin is likely to expect."""

from collections.abc import Iterator

from protocol_model.analyses.audit import answers
from protocol_model.analyses.audit.findings.common import example, finding, while_running
from protocol_model.analyses.audit.findings.firing import preempts_on_priority
from protocol_model.analyses.audit.jobs import ANY_JOB
from protocol_model.analyses.audit.results import Cause, Finding, Severity
from protocol_model.analyses.audit.scene import Scene, Test, both
from protocol_model.analyses.audit.site import NEGOTIATOR, STARTD, Expression
from protocol_model.analyses.audit.study import Study
from protocol_model.analyses.audit.timelines import Timelines
from protocol_model.analyses.pools.from_site import COLLECTOR, is_surely_on
from protocol_model.protocol.pool import Fix
from protocol_model.protocol.vocabulary import Activity
from protocol_model.site.attributes import OF_A_JOB

_RIVAL = "new job"
_SCHEDD_CLOCKS = {"jobcurrentstartdate", "jobcurrentstartexecutingdate", "enteredcurrentstatus"}
_QUOTAS = {"submittergroupquota", "remotegroupquota"}
_CLAIM_CLOCKS = {
    "enteredcurrentstate": "EnteredCurrentState",
    "totalclaimruntime": "TotalClaimRunTime",
}


def _preempting(study: Study) -> Iterator[Timelines]:
    timelines = (study.timelines(slot, study.kinds_of_job[0]) for slot in study.site.slots)
    return filter(preempts_on_priority, timelines)


def _allows(timelines: Timelines, situation: str) -> bool:
    scene = timelines.scene
    moment, clocks = while_running(timelines.claim, Activity.BUSY)
    reading = scene.read(Expression("the situation", situation), moment, _RIVAL)
    test = both(answers.preemption_is_allowed(scene, moment, _RIVAL), Test(reading.value.is_true))
    return example(scene, test, timelines.start, clocks) is not None


def unfair_preemption(study: Study) -> Iterator[Finding]:
    expression = study.site.preemption_requirements
    has_groups = bool(study.site.config.get("GROUP_NAMES", NEGOTIATOR))
    for timelines in _preempting(study):
        # To win a quota back, a group has to evict across groups, and whatever the priorities.
        by_quota = _QUOTAS & timelines.scene.mentions(expression)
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


def claim_age(study: Study) -> Iterator[Finding]:
    expression = study.site.preemption_requirements
    for timelines in _preempting(study):
        unprotected = study.by_slot[timelines.scene.slot.name][Cause.USER_PRIORITY].earliest == 0
        for key in sorted(_CLAIM_CLOCKS.keys() & timelines.scene.mentions(expression)):
            if unprotected:
                message = (
                    f"{expression.knob} tests {_CLAIM_CLOCKS[key]}, which times the claim and not "
                    "the job. A job that starts on an old claim can be evicted at once."
                )
                fix = "Promise the run time with MAXJOBRETIREMENTTIME."
                yield finding(
                    "claim-age-is-not-job-age", Severity.WARNING, expression, message, fix
                )


def schedd_clock(study: Study) -> Iterator[Finding]:
    for slot in study.site.slots:
        expression, scene = slot.expressions["preempt"], Scene(study.site, slot, ANY_JOB)
        if study.by_slot[slot.name][Cause.PREEMPT_EXPRESSION].possible:
            for key in sorted(_SCHEDD_CLOCKS & scene.mentions(expression)):
                message = (
                    f"{expression.knob} tests {OF_A_JOB[key].name}, a date in the job's ad that "
                    "may lie before this run's start by any amount, so it guarantees no run time."
                )
                fix = "Test the startd's own TotalJobRunTime or JobStart."
                yield finding("date-is-not-job-age", Severity.INFO, expression, message, fix)


def stale_ad_race(study: Study) -> Iterator[Finding]:
    if not study.causes[Cause.STALE_AD_RACE].possible:
        return
    pool, fix = study.pool, None
    if pool.fix is Fix.NONE:
        knob, daemon, why = "COLLECTOR_HOST", None, "the negotiator fetches the public ads first"
        fix = "Upgrade to 8.0.6 or later."
    elif pool.collectors > 1:
        knob, daemon, why = (
            "COLLECTOR_HOST",
            NEGOTIATOR,
            "its two queries may reach different collectors",
        )
        fix = "Give the negotiator one collector, with NEGOTIATOR.COLLECTOR_HOST."
    elif pool.tree and is_surely_on(study.site.config, "UPDATE_COLLECTOR_WITH_TCP", STARTD):
        knob, daemon, why = "CONDOR_VIEW_HOST", COLLECTOR, "relayed updates can overtake each other"
        fix = "Set UPDATE_VIEW_COLLECTOR_WITH_TCP = True."
    else:
        knob, daemon, why = "UPDATE_COLLECTOR_WITH_TCP", STARTD, "updates can overtake each other"
        fix = "Set UPDATE_COLLECTOR_WITH_TCP = True."
    message = (
        "The negotiator can take a claimed static slot for a free one, and evict its job whatever "
        f"the preemption knobs say: {why}."
    )
    origin = study.site.config.origin(knob, daemon) if daemon else None
    yield finding("stale-ad-race", Severity.WARNING, (knob, origin), message, fix)
