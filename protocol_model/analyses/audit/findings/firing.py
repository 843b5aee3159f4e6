"""Policies that can never fire, or that always do."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import z3

from protocol_model.analyses.audit import answers
from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.audit.context import NO_JOB, SLOT, AdAt, both
from protocol_model.analyses.audit.findings.common import (
    CLOCKS,
    example,
    finding,
    may_be,
    while_running,
)
from protocol_model.analyses.audit.placement import Placement
from protocol_model.analyses.audit.results import Cause, Finding, Severity
from protocol_model.analyses.audit.solving import Solver
from protocol_model.analyses.audit.timelines import Timelines
from protocol_model.inputs.classad.logic import formula, negate
from protocol_model.inputs.classad.translate import Ad, translate
from protocol_model.protocol.vocabulary import Activity, Approval
from protocol_model.site.derived import UNIVERSES
from protocol_model.site.expression import Expression
from protocol_model.site.slots import SlotKind

NEVER, ALWAYS = "never-fires", "always-fires"
_RUNNING = (Activity.BUSY, Activity.RETIRING, Activity.SUSPENDED)
_ANY_TIME = AdAt("any time", CLOCKS.now)

Why = tuple[Severity, str, str | None]


def _literally(expression: Expression) -> bool | None:
    """Its truth, if it plainly reads no attribute: then it is meant."""
    if expression.doubt:
        return None
    value = translate(expression.text, Ad("my"), Ad("target")).value
    return None if value.constant is None else bool(z3.is_true(z3.simplify(formula(value.is_true))))


def meant_to_fire(slot: SlotKind, knob: str) -> Expression | None:
    keys = [knob.lower(), *(f"{knob}_{universe}".lower() for universe in UNIVERSES)]
    given = (slot.running_ad[key] for key in keys if key in slot.running_ad)
    return next((each for each in given if each.origin and _literally(each) is not False), None)


def _users(audit: Audit, knob: str) -> dict[Expression, list[Placement]]:
    users = defaultdict(list)
    for each in audit.placements:
        if expression := meant_to_fire(each.slot, knob):
            users[expression].append(each)
    return users


def _preempts(timelines: Timelines) -> bool:
    return any(
        step.cause is Cause.PREEMPT_EXPRESSION
        or (step.enters and step.enters.view.preempt_was_true)
        for step in timelines.unprovoked
    )


def _suspends(timelines: Timelines) -> bool:
    return any(status.suspended and not status.provoked for status in timelines.stays)


def _starts(timelines: Timelines) -> bool:
    return timelines.starts


def _can_pass(timelines: Timelines, knob: str, *activities: Activity) -> bool:
    for activity in activities:
        moment, clocks = while_running(timelines.claim, activity)
        passes = answers.passes(timelines.context, knob, moment).holds
        if may_be(timelines.context, timelines.start, clocks, passes):
            return True
    return False


def _why_no_preempt(timelines: Timelines) -> Why:
    if not _can_pass(timelines, "PREEMPT", *_RUNNING):
        return Severity.WARNING, "it is never true while a job runs", None
    if not _can_pass(timelines, "PREEMPT", Activity.BUSY):
        return Severity.WARNING, "it is true only in an activity that no job reaches", None
    reason = "while WANT_SUSPEND is true the startd reads it only once the job is suspended, and "
    if _suspends(timelines):
        reason += "then it is not true"
    else:
        reason += "SUSPEND never gets it there (only condor_suspend would)"
    return Severity.WARNING, reason, "Set WANT_SUSPEND = False."


def _why_no_suspend(timelines: Timelines) -> Why:
    if not _can_pass(timelines, "SUSPEND", Activity.BUSY, Activity.RETIRING):
        return Severity.WARNING, "it is never true while a job runs", None
    wanted = timelines.context.slot.running_ad["want_suspend"]
    severity = Severity.INFO if wanted.origin and _literally(wanted) is False else Severity.WARNING
    return severity, "WANT_SUSPEND is never true when it is", "To suspend jobs, set WANT_SUSPEND."


def _resumes(timelines: Timelines) -> bool:
    return not _suspends(timelines) or _can_pass(timelines, "CONTINUE", Activity.SUSPENDED)


def _is_satisfiable(knob: str) -> Callable[[Timelines], bool]:
    return lambda t: may_be(t.context, answers.passes(t.context, knob, _ANY_TIME).holds)


def _holds(timelines: Timelines) -> bool:
    return _is_satisfiable("WANT_HOLD")(timelines) and _is_asked_to_hold(timelines)


def _is_asked_to_hold(timelines: Timelines) -> bool:
    return meant_to_fire(timelines.context.slot, "PREEMPT") is not None


def _why_no_hold(timelines: Timelines) -> Why:
    if _is_asked_to_hold(timelines):
        return Severity.WARNING, "no values make it true", None
    reason = "the startd reads it only once PREEMPT is true"
    return Severity.WARNING, reason, "Set PREEMPT to the same condition."


def _because(reason: str) -> Callable[[Timelines], Why]:
    return lambda _: (Severity.WARNING, reason, None)


_FIRING = {
    "START": (_starts, _because("it is true of no job once the slot is claimed, so none starts")),
    "PREEMPT": (_preempts, _why_no_preempt),
    "SUSPEND": (_suspends, _why_no_suspend),
    "CONTINUE": (_resumes, _because("it is never true while a job is suspended")),
    "KILL": (_is_satisfiable("KILL"), _because("no values make it true")),
    "WANT_HOLD": (_holds, _why_no_hold),
}


def _silent(
    audit: Audit, placements: list[Placement], fires: Callable[[Timelines], bool]
) -> list[Timelines]:
    """The timelines of any job at all on these slots, if the policy fires in none."""
    for of in (audit.timelines, audit.of_any_job):
        if any(fires(of(each)) for each in placements):
            return []
    return list(map(audit.of_any_job, placements))


def _shutdowns(audit: Audit) -> list[Expression]:
    return [e for each in audit.site.machines for e in each.startd.shutdowns.values() if e.origin]


def never_firing(audit: Audit) -> Iterator[Finding]:
    for knob, (fires, why) in _FIRING.items():
        for expression, placements in _users(audit, knob).items():
            silent = [t for t in _silent(audit, placements, fires) if knob == "START" or _starts(t)]
            if silent:
                severity, reason, fix = why(silent[0])
                message = f"{expression.knob} can never fire: {reason}."
                yield finding(NEVER, severity, expression, message, fix)
    yield from _no_priority_preemption(audit)
    for expression in _shutdowns(audit):
        if _literally(expression) is None and not _shutdown_may_be(expression, True):
            message = f"{expression.knob} can never fire: no values make it true."
            yield finding(NEVER, Severity.WARNING, expression, message)


def _shutdown_may_be(expression: Expression, wanted: bool) -> bool:
    """In any ad that has no job as its TARGET, whatever its state."""
    if expression.doubt:
        return True
    true = translate(expression.text, Ad(SLOT), Ad(NO_JOB, lacks=lambda _: True)).value.is_true
    return Solver().may_be(true if wanted else negate(true))


def is_matched_for(timelines: Timelines, approval: Approval) -> bool:
    """Whether the startd ever takes a rival's request that the negotiator approved so."""
    cause = Cause.RANK if approval is Approval.RANK else Cause.USER_PRIORITY
    return any(
        step.cause is cause or (step.enters and step.enters.pending is approval)
        for step in timelines.steps
    )


def _no_priority_preemption(audit: Audit) -> Iterator[Finding]:
    for negotiator in audit.site.negotiators:
        own = [each for each in audit.placements if each.negotiator is negotiator]
        expression = own[0].preemption_requirements
        if not expression.origin or _literally(expression) is False:
            continue
        silent = _silent(audit, own, lambda each: is_matched_for(each, Approval.PRIORITY))
        if not any(map(_starts, silent)):
            continue
        severity, why = Severity.INFO, "NEGOTIATOR_CONSIDER_PREEMPTION is false"
        if own[0].pool.considers_preemption:
            severity = Severity.WARNING
            why = "it is never the boolean true, and a number does not count"
        yield finding(NEVER, severity, expression, f"{expression.knob} can never fire: {why}.")


def preempt_waits(audit: Audit) -> Iterator[Finding]:
    """Where it fires at times, but can be true of a job that nothing suspends."""
    for expression, placements in _users(audit, "PREEMPT").items():
        for timelines in filter(_preempts, map(audit.timelines, placements)):
            context = timelines.context
            at, clocks = while_running(timelines.claim, Activity.BUSY)
            preempt, wants, suspend = (
                answers.passes(context, knob, at) for knob in ("PREEMPT", "WANT_SUSPEND", "SUSPEND")
            )
            waits = both(preempt, wants, suspend.negated())
            if example(context, waits, timelines.start, clocks) is not None:
                message = (
                    f"{expression.knob} can be true and do nothing: while WANT_SUSPEND is true the "
                    "startd reads it only once SUSPEND has suspended the job."
                )
                fix = "Make WANT_SUSPEND false, or SUSPEND true, whenever PREEMPT is true."
                yield finding(
                    "preempt-waits-on-suspend", Severity.WARNING, expression, message, fix
                )


def always_firing(audit: Audit) -> Iterator[Finding]:
    for knob, fires, effect in (
        ("PREEMPT", _preempts, "retires"),
        ("SUSPEND", _suspends, "is suspended"),
    ):
        for expression, placements in _users(audit, knob).items():
            if all(_always(audit, each, knob, fires) for each in placements):
                grace = knob == "PREEMPT" and audit.causes[Cause.PREEMPT_EXPRESSION].earliest != 0
                meant = grace and _literally(expression)
                message = (
                    f"{expression.knob} is always true, so every job {effect} as soon as it starts."
                )
                yield finding(
                    ALWAYS, Severity.INFO if meant else Severity.WARNING, expression, message
                )
    for expression in _shutdowns(audit):
        if not _shutdown_may_be(expression, False):
            message = (
                f"{expression.knob} is always true, so the startd shuts down at its first update."
            )
            yield finding(ALWAYS, Severity.WARNING, expression, message)


def _always(
    audit: Audit, placement: Placement, knob: str, fires: Callable[[Timelines], bool]
) -> bool:
    for of in (audit.timelines, audit.of_any_job):
        timelines = of(placement)
        moment, clocks = while_running(timelines.claim, Activity.BUSY)
        fails = negate(answers.passes(timelines.context, knob, moment).holds)
        if not fires(timelines) or may_be(timelines.context, timelines.start, clocks, fails):
            return False
    return True
