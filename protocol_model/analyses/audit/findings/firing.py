"""Policies that can never fire, or that always do."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import z3

from protocol_model.analyses.audit import answers
from protocol_model.analyses.audit.findings.common import (
    CLOCKS,
    finding,
    may_be,
    while_running,
)
from protocol_model.analyses.audit.jobs import OTHER_JOB
from protocol_model.analyses.audit.results import Cause, Finding, Severity
from protocol_model.analyses.audit.scene import NO_JOB, SLOT, Moment
from protocol_model.analyses.audit.site import UNIVERSES, Expression, SlotPolicy
from protocol_model.analyses.audit.solving import Solver
from protocol_model.analyses.audit.steps import Moved
from protocol_model.analyses.audit.study import Study
from protocol_model.analyses.audit.timelines import Timelines
from protocol_model.inputs.classad.logic import formula, negate
from protocol_model.inputs.classad.translate import Ad, translate
from protocol_model.protocol.vocabulary import Activity, Approval

NEVER, ALWAYS = "never-fires", "always-fires"
_RUNNING = (Activity.BUSY, Activity.RETIRING, Activity.SUSPENDED)
_ANY_TIME = Moment("any time", CLOCKS.now)

Why = tuple[Severity, str, str | None]


def _literally(expression: Expression) -> bool | None:
    """Its truth, if it plainly reads no attribute: then it is meant."""
    if expression.doubt:
        return None
    value = translate(expression.text, Ad("my"), Ad("target")).value
    return None if value.constant is None else bool(z3.is_true(z3.simplify(formula(value.is_true))))


def meant_to_fire(slot: SlotPolicy, knob: str) -> Expression | None:
    keys = [knob.lower(), *(f"{knob}_{universe}".lower() for universe in UNIVERSES)]
    given = (slot.expressions[key] for key in keys if key in slot.expressions)
    return next((each for each in given if each.origin and _literally(each) is not False), None)


def _users(study: Study, knob: str) -> dict[Expression, list[SlotPolicy]]:
    users = defaultdict(list)
    for slot in study.site.slots:
        if expression := meant_to_fire(slot, knob):
            users[expression].append(slot)
    return users


def _preempts(timelines: Timelines) -> bool:
    return any(
        step.outcome is Cause.PREEMPT_EXPRESSION
        or (isinstance(step.outcome, Moved) and step.outcome.standing.preempt_was_true)
        for step in timelines.steps
    )


def _suspends(timelines: Timelines) -> bool:
    return any(place.suspended for place in timelines.places.values())


def _starts(timelines: Timelines) -> bool:
    return bool(timelines.steps)


def _can_pass(timelines: Timelines, knob: str, *activities: Activity) -> bool:
    for activity in activities:
        moment, clocks = while_running(timelines.claim, activity)
        passes = answers.passes(timelines.scene, knob, moment).holds
        if may_be(timelines.scene, timelines.start, clocks, passes):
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
    wanted = timelines.scene.policy("WANT_SUSPEND")
    severity = Severity.INFO if wanted.origin and _literally(wanted) is False else Severity.WARNING
    return severity, "WANT_SUSPEND is never true when it is", "To suspend jobs, set WANT_SUSPEND."


def _resumes(timelines: Timelines) -> bool:
    return not _suspends(timelines) or _can_pass(timelines, "CONTINUE", Activity.SUSPENDED)


def _is_satisfiable(knob: str) -> Callable[[Timelines], bool]:
    return lambda t: may_be(t.scene, answers.passes(t.scene, knob, _ANY_TIME).holds)


def _because(reason: str) -> Callable[[Timelines], Why]:
    return lambda _: (Severity.WARNING, reason, None)


_FIRING = {
    "START": (_starts, _because("it is true of no job once the slot is claimed, so none starts")),
    "PREEMPT": (_preempts, _why_no_preempt),
    "SUSPEND": (_suspends, _why_no_suspend),
    "CONTINUE": (_resumes, _because("it is never true while a job is suspended")),
    "KILL": (_is_satisfiable("KILL"), _because("no values make it true")),
    "WANT_HOLD": (_is_satisfiable("WANT_HOLD"), _because("no values make it true")),
}


def _silent(
    study: Study, slots: list[SlotPolicy], fires: Callable[[Timelines], bool]
) -> list[Timelines]:
    """The timelines of any job at all on these slots, if the policy fires in none."""
    for job in (study.kinds_of_job[0], OTHER_JOB):
        if any(fires(study.timelines(slot, job)) for slot in slots):
            return []
    return [study.timelines(slot, OTHER_JOB) for slot in slots]


def never_firing(study: Study) -> Iterator[Finding]:
    for knob, (fires, why) in _FIRING.items():
        for expression, slots in _users(study, knob).items():
            silent = [t for t in _silent(study, slots, fires) if knob == "START" or _starts(t)]
            if silent:
                severity, reason, fix = why(silent[0])
                message = f"{expression.knob} can never fire: {reason}."
                yield finding(NEVER, severity, expression, message, fix)
    yield from _no_priority_preemption(study)
    for expression in study.site.shutdowns.values():
        if (
            expression.origin
            and _literally(expression) is None
            and not _shutdown_may_be(expression, True)
        ):
            message = f"{expression.knob} can never fire: no values make it true."
            yield finding(NEVER, Severity.WARNING, expression, message)


def _shutdown_may_be(expression: Expression, wanted: bool) -> bool:
    """In any ad that has no job as its TARGET, whatever its state."""
    if expression.doubt:
        return True
    true = translate(expression.text, Ad(SLOT), Ad(NO_JOB, lacks=lambda _: True)).value.is_true
    return Solver().may_be(true if wanted else negate(true))


def preempts_on_priority(timelines: Timelines) -> bool:
    return any(
        step.outcome is Cause.USER_PRIORITY
        or (isinstance(step.outcome, Moved) and step.outcome.standing.pending is Approval.PRIORITY)
        for step in timelines.steps
    )


def _no_priority_preemption(study: Study) -> Iterator[Finding]:
    expression = study.site.preemption_requirements
    if not expression.origin or _literally(expression) is False:
        return
    if not any(map(_starts, _silent(study, list(study.site.slots), preempts_on_priority))):
        return
    lead = f"{expression.knob} can never fire"
    if study.pool.considers_preemption:
        message = f"{lead}: it is never the boolean true, and a number does not count."
        yield finding(NEVER, Severity.WARNING, expression, message)
    else:
        yield finding(
            NEVER, Severity.INFO, expression, f"{lead}: NEGOTIATOR_CONSIDER_PREEMPTION is false."
        )


def always_firing(study: Study) -> Iterator[Finding]:
    for knob, fires, effect in (
        ("PREEMPT", _preempts, "retires"),
        ("SUSPEND", _suspends, "is suspended"),
    ):
        for expression, slots in _users(study, knob).items():
            if all(_always(study, slot, knob, fires) for slot in slots):
                grace = knob == "PREEMPT" and study.causes[Cause.PREEMPT_EXPRESSION].earliest != 0
                meant = grace and _literally(expression)
                message = (
                    f"{expression.knob} is always true, so every job {effect} as soon as it starts."
                )
                yield finding(
                    ALWAYS, Severity.INFO if meant else Severity.WARNING, expression, message
                )
    for expression in study.site.shutdowns.values():
        if not _shutdown_may_be(expression, False):
            message = (
                f"{expression.knob} is always true, so the startd shuts down at its first update."
            )
            yield finding(ALWAYS, Severity.WARNING, expression, message)


def _always(study: Study, slot: SlotPolicy, knob: str, fires: Callable[[Timelines], bool]) -> bool:
    for job in (study.kinds_of_job[0], OTHER_JOB):
        timelines = study.timelines(slot, job)
        moment, clocks = while_running(timelines.claim, Activity.BUSY)
        fails = negate(answers.passes(timelines.scene, knob, moment).holds)
        if not fires(timelines) or may_be(timelines.scene, timelines.start, clocks, fails):
            return False
    return True
