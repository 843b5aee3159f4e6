"""Retirement that is shorter than it looks, and slots that are not what START takes them for."""

from collections.abc import Iterator

import z3

from protocol_model.analyses.audit.duration import spell_duration
from protocol_model.analyses.audit.findings.common import CLOCKS, finding, may_be, while_running
from protocol_model.analyses.audit.results import Cause, Finding, Severity
from protocol_model.analyses.audit.scene import Moment, Reading, Scene
from protocol_model.analyses.audit.shutdowns import AS_PARTITIONABLE
from protocol_model.analyses.audit.site import STARTD, Expression
from protocol_model.analyses.audit.solving import Solver, integer
from protocol_model.analyses.audit.study import Study
from protocol_model.analyses.audit.timelines import DEFAULT_GRACEFUL_TIMEOUT
from protocol_model.inputs.classad.logic import Condition, Number, all_of, either, negate
from protocol_model.inputs.classad.syntax import references, spell
from protocol_model.inputs.classad.translate import Ad, Kind, translate
from protocol_model.protocol.vocabulary import Activity
from protocol_model.site.attributes import OF_A_CLAIM

_RESOURCES = ("Cpus", "Memory", "Disk")
_CHANGED_BY_THE_CUT = {"cpus", "memory", "disk", "slottype", "partitionableslot", "dynamicslot"}


def layout(study: Study) -> Iterator[Finding]:
    if fault := study.site.layout_fault:
        message = f"{fault.cause}. The audit takes the slots to have any size."
        file = None if fault.file is None else str(fault.file)
        yield Finding(
            "slot-layout", Severity.WARNING, fault.cause.split()[0], file, fault.line, message
        )
    if "DEFRAG" in map(str.upper, study.site.config.items("DAEMON_LIST")):
        message = (
            "condor_defrag drains machines unasked. The guaranteed run time does not cover drains."
        )
        yield finding(
            "defrag",
            Severity.INFO,
            ("DAEMON_LIST", study.site.config.origin("DAEMON_LIST")),
            message,
        )


def _constant(amount: Number) -> int | None:
    simple = z3.simplify(amount)
    return simple.as_long() if z3.is_int_value(simple) else None


def swallowed_retirement(study: Study) -> Iterator[Finding]:
    for slot in study.site.slots:
        timelines = study.timelines(slot, study.kinds_of_job[0])
        scene, expression = timelines.scene, slot.expressions["maxjobretirementtime"]
        moment, _ = while_running(timelines.claim, Activity.BUSY)
        offer = scene.read(expression, moment).value
        limit = either(offer.is_number, offer.as_integer, z3.IntVal(0))
        vacate = timelines.claim.vacate_time.value
        if not may_be(scene, limit > 0, vacate > 0):
            continue
        seconds, vacate_seconds = _constant(limit), _constant(vacate)
        taken = "MachineMaxVacateTime" + (
            f" of {spell_duration(vacate_seconds)}" if vacate_seconds else ""
        )
        fix = "Add $(MachineMaxVacateTime) to it, or lower MachineMaxVacateTime."
        if not may_be(scene, limit > 0, limit > vacate):
            message = f"{expression.knob} gives no retirement at all: the {taken} comes out of it."
            yield finding("retirement-swallowed", Severity.WARNING, expression, message, fix)
        elif seconds and vacate_seconds:
            left = spell_duration(seconds - vacate_seconds)
            message = (
                f"{expression.knob} protects a job for {left} only: the {taken} comes out of it."
            )
            yield finding("retirement-shortened", Severity.INFO, expression, message, fix)


def cut_retirement(study: Study) -> Iterator[Finding]:
    site, knob = study.site, "SHUTDOWN_GRACEFUL_TIMEOUT"
    timeout = site.seconds(knob, DEFAULT_GRACEFUL_TIMEOUT)
    causes = (site.shutdowns["DAEMON_SHUTDOWN"], site.master_shutdowns["DAEMON_SHUTDOWN"])
    witness = study.causes[Cause.DAEMON_SHUTDOWN].witness
    if timeout is None or not witness or knob not in witness.steps[-1].text:
        return
    message = (
        f"A shutdown that DAEMON_SHUTDOWN starts kills jobs after {knob}, "
        f"{spell_duration(timeout)}, whatever retirement they have left."
    )
    about = next((each for each in causes if each.origin), causes[0])
    fix = f"Set {knob} to at least MAXJOBRETIREMENTTIME."
    yield finding("retirement-cut-by-shutdown", Severity.WARNING, about, message, fix)


def dynamic_slot_refusals(study: Study) -> Iterator[Finding]:
    for slot in study.site.slots:
        start = slot.expressions["start"]
        for job in study.kinds_of_job if slot.type.partitionable else ():
            scene = Scene(study.site, slot, job)
            if (
                _CHANGED_BY_THE_CUT & scene.mentions(start)
                and (sizes := _refused_sizes(scene)) is not None
            ):
                message = (
                    f"{start.knob} can accept a job on the partitionable slot and refuse it on the "
                    f"dynamic slot that is cut for it{sizes}. The job stays idle, and is matched "
                    "again in every cycle."
                )
                fix = "Test the job's request, or the machine's total, in place of the slot's size."
                yield finding("dynamic-slot-refuses-job", Severity.WARNING, start, message, fix)
                break


def _refused_sizes(scene: Scene) -> str | None:
    """An example, in words, of a dynamic slot that refuses the job that it was cut for."""
    unclaimed = {**dict.fromkeys(OF_A_CLAIM, "undefined"), "State": spell("Unclaimed")}
    whole, cut = (
        {name: z3.Int(f"{name} of the {part}") for name in _RESOURCES} for part in ("whole", "cut")
    )
    parent = Moment("any time", CLOCKS.now, {**unclaimed, **AS_PARTITIONABLE, **whole}, None)
    child = Moment("any time", CLOCKS.now, {**unclaimed, **cut}, None)
    accepts, refuses = scene.read("START", parent), scene.read("START", child)
    conditions = [
        accepts.value.is_true,
        negate(refuses.value.is_true),
        _followed(accepts),
        _followed(refuses),
    ]
    for name in _RESOURCES:
        conditions += [_is_cut_to_size(scene, name, cut[name], parent), cut[name] <= whole[name]]
    solver = Solver([*scene.givens, *conditions])
    if (model := solver.example()) is None:
        return None
    read = [name for name in _RESOURCES if name.lower() in refuses.mentions]
    sizes = ", ".join(f"{name} = {integer(model, cut[name])}" for name in read)
    return f", such as one with {sizes}" if sizes else ""


def _is_cut_to_size(scene: Scene, resource: str, size: Number, moment: Moment) -> Condition:
    """A request that is not given is taken to be one that needs no rounding."""
    attribute = f"Request{resource}"
    request = scene.read(Expression(attribute, f"TARGET.{attribute}"), moment).value
    rounding = scene.site.expression(f"MODIFY_REQUEST_EXPR_{attribute.upper()}", attribute, STARTD)
    job = Ad("request", {attribute: request}, lacks=lambda _: True)
    text = attribute if rounding.doubt else rounding.text
    rounded = translate(text, job, Ad("parent", lacks=lambda _: True)).value
    return all_of(
        request.is_a(Kind.INTEGER),
        size >= 1,
        size == either(rounded.is_number, rounded.as_integer, request.as_integer),
        request.constant is not None or size == request.as_integer,
    )


def _followed(reading: Reading) -> Condition:
    """The refusal does not rest on guessing at a function of the slot's size."""
    guesses = (
        each.when
        for each in reading.translation.approximations
        if _CHANGED_BY_THE_CUT & {name.name.lower() for name in references(each.node)}
    )
    return all_of(not reading.doubts, *map(negate, guesses))
