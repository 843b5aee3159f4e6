"""What the real expressions and clocks say to the questions that the model's rules ask."""

from typing import NamedTuple

import z3

from protocol_model.analyses.audit.scene import JOB, NO_JOB, Moment, Reading, Scene, Test
from protocol_model.analyses.audit.site import BY_UNIVERSE, UNIVERSES, Expression
from protocol_model.analyses.audit.solving import settled
from protocol_model.history import changes
from protocol_model.inputs.classad.logic import Number, all_of, any_of, either, negate
from protocol_model.inputs.classad.terms import Kind, first


class Amount(NamedTuple):
    value: Number
    readings: tuple[Reading, ...] = ()


def _of_job(attribute: str) -> Expression:
    return Expression(f"the job's {attribute}", f"TARGET.{attribute}")


def passes(scene: Scene, knob: str, moment: Moment, target: str = JOB) -> Test:
    """A variant for the job's universe wins if it gives a boolean. (Resource.cpp: eval_expr)"""
    readings = [general := scene.read(knob, moment, target)]
    value = general.value
    for name, number in UNIVERSES.items() if knob in BY_UNIVERSE else ():
        special = scene.read(f"{knob}_{name}", moment, target)
        if special.value.is_number is not False:
            universe = scene.read(_of_job("JobUniverse"), moment, target)
            applies = all_of(universe.value.as_integer == number, special.value.is_number)
            value = first((applies, special.value), otherwise=value)
            readings += [special, universe]
    return Test(settled(value.is_true), tuple(readings))


def start_is_false(scene: Scene, moment: Moment) -> Test:
    start = scene.read("START", moment, NO_JOB)
    return Test(settled(start.value.is_false), (start,))


def worklife_is_over(scene: Scene, moment: Moment, age: Number) -> Test:
    """(Resource.cpp: claimWorklifeExpired)"""
    worklife = scene.read("CLAIM_WORKLIFE", moment, NO_JOB)
    limit = worklife.value.as_integer
    return Test(settled(all_of(worklife.value.is_number, limit >= 0, age > limit)), (worklife,))


def preemption_is_allowed(scene: Scene, moment: Moment, newcomer: str) -> Test:
    """(matchmaker.cpp: matchmakingAlgorithm)"""
    readings = [scene.read(scene.site.preemption_requirements, moment, newcomer)]
    if not scene.site.config.release.has(changes.NO_PRIORITY_TEST):
        better = "MY.RemoteUserPrio >= TARGET.SubmitterUserPrio + 0.5"
        readings.append(scene.read(Expression("the priority test", better), moment, newcomer))
    allowed = all_of(*(reading.value.is_boolean_true for reading in readings))
    return Test(settled(allowed), tuple(readings))


def rank(scene: Scene, moment: Moment, target: str) -> Amount:
    reading = scene.read("RANK", moment, target)
    value = either(reading.value.is_number, reading.value.as_real, z3.RealVal(0))
    return Amount(value, (reading,))


def _seconds(reading: Reading) -> Number:
    return either(reading.value.is_number, reading.value.as_integer, z3.IntVal(0))


def pledged_vacate_time(scene: Scene, activation: Moment) -> Amount:
    """(claim.cpp: beginActivation)"""
    reading = scene.read("MachineMaxVacateTime", activation)
    return Amount(_seconds(reading), (reading,))


def retirement_limit(scene: Scene, moment: Moment) -> Amount:
    """A job may ask for less than the machine offers. (Resource.cpp: evalRetirementRemaining)"""
    machine = scene.read("MAXJOBRETIREMENTTIME", moment)
    job = scene.read(_of_job("MaxJobRetirementTime"), moment)
    offered, wanted = _seconds(machine), job.value.as_integer
    limit = either(all_of(job.value.is_number, wanted < offered), wanted, offered)
    return Amount(limit, (machine, job))


def retirement_left(scene: Scene, moment: Moment, run_time: Number) -> Amount:
    limit = retirement_limit(scene, moment)
    left = either(limit.value > run_time, limit.value - run_time, z3.IntVal(0))
    return Amount(left, limit.readings)


def has_retirement_left(scene: Scene, moment: Moment, run_time: Number) -> Test:
    limit = retirement_limit(scene, moment)
    return Test(settled(limit.value > 0) is not False and limit.value > run_time, limit.readings)


def outlasts_vacate_time(scene: Scene, moment: Moment, run_time: Number, pledged: Amount) -> Test:
    """A job may take a longer one out of its retirement. (Resource.cpp: evalMaxVacateTime)"""
    left = retirement_left(scene, moment, run_time)
    new, old = (
        scene.read(_of_job(name), moment) for name in ("JobMaxVacateTime", "KillSigTimeout")
    )
    has_new, has_old = (
        any_of(
            negate(each.value.is_a(Kind.UNDEFINED)),
            scene.job.attributes.get(key, "undefined") != "undefined",
        )
        for each, key in ((new, "jobmaxvacatetime"), (old, "killsigtimeout"))
    )
    wanted = either(has_new, _seconds(new), either(has_old, _seconds(old), pledged.value))
    available = either(left.value > pledged.value, left.value, pledged.value)
    vacate_time = either(wanted < available, wanted, available)
    return Test(left.value > vacate_time, (*left.readings, new, old, *pledged.readings))
