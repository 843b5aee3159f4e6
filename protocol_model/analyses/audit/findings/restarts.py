"""A job that is evicted for what it is, and then started again."""

from collections.abc import Iterator

import z3

from protocol_model.analyses.audit import answers
from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.audit.context import JOB_START, SLOT, AdAt, AdContext, both
from protocol_model.analyses.audit.duration import spell_duration
from protocol_model.analyses.audit.findings.common import (
    CLOCKS,
    exactly,
    finding,
    while_running,
)
from protocol_model.analyses.audit.findings.firing import meant_to_fire
from protocol_model.analyses.audit.results import Cause, Finding, Severity
from protocol_model.analyses.audit.solving import Solver
from protocol_model.analyses.audit.timelines import Timelines
from protocol_model.inputs.classad.logic import all_of, formula
from protocol_model.inputs.classad.syntax import spell
from protocol_model.protocol.vocabulary import Activity
from protocol_model.site.attributes import OF_A_CLAIM
from protocol_model.site.derived import UNIVERSES
from protocol_model.site.expression import Expression

_COUNTS_OF_STARTS = (
    "NumJobStarts",
    "NumShadowStarts",
    "JobRunCount",
    "NumVacates",
    "LastVacateTime",
)


def restart_loops(audit: Audit) -> Iterator[Finding]:
    for placement in audit.placements:
        expression = meant_to_fire(placement.slot, "PREEMPT")
        earliest = audit.eviction(Cause.PREEMPT_EXPRESSION, [placement]).earliest
        if not expression or earliest is None:
            continue
        if _loops(audit.timelines(placement)):
            message = (
                f"{expression.knob} can evict a job for its own run time or attributes, from "
                f"{spell_duration(earliest)}, and START takes it back. Unless it checkpoints, "
                "it is restarted and evicted again without end."
            )
            fix = "Set WANT_HOLD to the same condition, or have START refuse the job."
            yield finding("evict-restart-loop", Severity.WARNING, expression, message, fix)


def _loops(timelines: Timelines) -> bool:
    """Whether PREEMPT can be true whatever the machine does, of a job that may start again."""
    context = timelines.context
    moment, clocks = while_running(timelines.claim, Activity.BUSY)
    preempt = answers.passes(context, "PREEMPT", moment)
    rest = both(
        answers.passes(context, "WANT_SUSPEND", moment).negated(),
        answers.passes(context, "WANT_HOLD", moment).negated(),
    )
    again = _restart(context)
    machine = [
        variable
        for reading in preempt.readings
        for unknown in reading.translation.unknowns
        if unknown.ad == SLOT and unknown.instant
        for part in unknown.value.identity
        for variable in z3.z3util.get_vars(part)
    ]
    regardless = z3.Implies(formula(all_of(*context.facts)), formula(preempt.holds))
    regardless = z3.ForAll(machine, regardless) if machine else regardless
    conditions = [*context.givens, timelines.start, clocks, rest.holds, again, regardless]
    fresh = timelines.claim.began == JOB_START
    solver = Solver([*conditions, fresh, exactly((*preempt.readings, *rest.readings))])
    return solver.example() is not None


def _restart(context: AdContext) -> z3.BoolRef:
    figures = {**dict.fromkeys(OF_A_CLAIM, "undefined"), "State": spell("Unclaimed")}
    moment = AdAt("any time", CLOCKS.now, figures, None)
    counts = " && ".join(f"TARGET.{name} >= 1" for name in _COUNTS_OF_STARTS)
    if "jobuniverse" not in context.job.ad:  # HTCondor's templates spare checkpointing ones.
        counts += f" && TARGET.JobUniverse == {UNIVERSES['VANILLA']}"
    started = context.read(Expression("having started", counts), moment)
    start = context.read("START", moment)
    return all_of(started.value.is_true, start.value.is_true, not start.assumptions)
