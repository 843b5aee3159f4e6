"""A job that is evicted for what it is, and then started again."""

from collections.abc import Iterator

import z3

from protocol_model.analyses.audit import answers
from protocol_model.analyses.audit.claim import JOB_START
from protocol_model.analyses.audit.duration import spell_duration
from protocol_model.analyses.audit.findings.common import (
    CLOCKS,
    exactly,
    finding,
    while_running,
)
from protocol_model.analyses.audit.findings.firing import meant_to_fire
from protocol_model.analyses.audit.results import Cause, Finding, Severity
from protocol_model.analyses.audit.scene import SLOT, Moment, Scene, both
from protocol_model.analyses.audit.site import UNIVERSES, Expression
from protocol_model.analyses.audit.solving import Solver
from protocol_model.analyses.audit.study import Study
from protocol_model.analyses.audit.timelines import Timelines
from protocol_model.inputs.classad.logic import all_of, formula
from protocol_model.inputs.classad.syntax import spell
from protocol_model.protocol.vocabulary import Activity
from protocol_model.site.attributes import OF_A_CLAIM

_COUNTS_OF_STARTS = (
    "NumJobStarts",
    "NumShadowStarts",
    "JobRunCount",
    "NumVacates",
    "LastVacateTime",
)


def restart_loops(study: Study) -> Iterator[Finding]:
    for slot in study.site.slots:
        expression = meant_to_fire(slot, "PREEMPT")
        earliest = study.by_slot[slot.name][Cause.PREEMPT_EXPRESSION].earliest
        if not expression or earliest is None:
            continue
        if any(_loops(study.timelines(slot, job)) for job in study.kinds_of_job):
            message = (
                f"{expression.knob} can evict a job for its own run time or attributes, from "
                f"{spell_duration(earliest)}, and START takes it back. Unless it checkpoints, "
                "it is restarted and evicted again without end."
            )
            fix = "Set WANT_HOLD to the same condition, or have START refuse the job."
            yield finding("evict-restart-loop", Severity.WARNING, expression, message, fix)


def _loops(timelines: Timelines) -> bool:
    """Whether PREEMPT can be true whatever the machine does, of a job that may start again."""
    scene = timelines.scene
    moment, clocks = while_running(timelines.claim, Activity.BUSY)
    preempt = answers.passes(scene, "PREEMPT", moment)
    rest = both(
        answers.passes(scene, "WANT_SUSPEND", moment).negated(),
        answers.passes(scene, "WANT_HOLD", moment).negated(),
    )
    again = _restart(scene)
    machine = [
        variable
        for reading in preempt.readings
        for unknown in reading.translation.unknowns
        if unknown.ad == SLOT and unknown.instant
        for part in unknown.value.identity
        for variable in z3.z3util.get_vars(part)
    ]
    regardless = z3.Implies(formula(all_of(*scene.facts)), formula(preempt.holds))
    regardless = z3.ForAll(machine, regardless) if machine else regardless
    conditions = [*scene.givens, timelines.start, clocks, rest.holds, again, regardless]
    fresh = timelines.claim.began == JOB_START
    solver = Solver([*conditions, fresh, exactly((*preempt.readings, *rest.readings))])
    return solver.example() is not None


def _restart(scene: Scene) -> z3.BoolRef:
    figures = {**dict.fromkeys(OF_A_CLAIM, "undefined"), "State": spell("Unclaimed")}
    moment = Moment("any time", CLOCKS.now, figures, None)
    counts = " && ".join(f"TARGET.{name} >= 1" for name in _COUNTS_OF_STARTS)
    if "jobuniverse" not in scene.job.attributes:  # HTCondor's templates spare checkpointing ones.
        counts += f" && TARGET.JobUniverse == {UNIVERSES['VANILLA']}"
    started = scene.read(Expression("having started", counts), moment)
    start = scene.read("START", moment)
    return all_of(started.value.is_true, start.value.is_true, not start.doubts)
