"""Retirement that is shorter than it looks, and slots that are not what START takes them for."""

from collections.abc import Iterator

import z3

from protocol_model.analyses.audit import answers
from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.audit.context import AdAt, AdContext, Reading
from protocol_model.analyses.audit.duration import spell_duration
from protocol_model.analyses.audit.findings.common import CLOCKS, finding, may_be, while_running
from protocol_model.analyses.audit.results import Cause, Finding, Severity
from protocol_model.analyses.audit.solving import Solver, constant, integer
from protocol_model.inputs.classad.logic import Condition, Number, all_of, either, negate
from protocol_model.inputs.classad.syntax import references, spell
from protocol_model.inputs.classad.translate import Ad, Kind, translate
from protocol_model.protocol.vocabulary import Activity
from protocol_model.site import derived
from protocol_model.site.attributes import OF_A_CLAIM
from protocol_model.site.expression import Expression
from protocol_model.site.slots import CHANGED_BY_THE_CUT

_LARGEST_INT = 2**31 - 1
_RESOURCES = ("Cpus", "Memory", "Disk")


def layout(audit: Audit) -> Iterator[Finding]:
    for fault in filter(None, (each.layout_fault for each in audit.site.machines)):
        message = f"{fault.cause}. The audit takes the slots to have any size."
        file = None if fault.file is None else str(fault.file)
        yield Finding(
            "slot-layout", Severity.WARNING, fault.cause.split()[0], file, fault.line, message
        )


def swallowed_retirement(audit: Audit) -> Iterator[Finding]:
    for timelines in audit.all_timelines():
        context = timelines.context
        expression = context.slot.running_ad["maxjobretirementtime"]
        moment, _ = while_running(timelines.claim, Activity.BUSY)
        limit = answers.seconds(context, expression, moment).value
        vacate = timelines.claim.vacate_time.value
        if (constant(limit) or 0) > _LARGEST_INT:
            message = f"{expression.knob} does not fit the 32 bits in which the startd keeps it."
            fix = f"Set it to at most {_LARGEST_INT}."
            yield finding("retirement-overflows", Severity.WARNING, expression, message, fix)
            continue
        if not may_be(context, limit > 0, vacate > 0):
            continue
        seconds, vacate_seconds = constant(limit), constant(vacate)
        taken = "MachineMaxVacateTime" + (
            f" of {spell_duration(vacate_seconds)}" if vacate_seconds else ""
        )
        fix = "Add $(MachineMaxVacateTime) to it, or lower MachineMaxVacateTime."
        if not may_be(context, limit > 0, limit > vacate):
            message = f"{expression.knob} gives no retirement at all: the {taken} comes out of it."
            yield finding("retirement-swallowed", Severity.WARNING, expression, message, fix)
        elif seconds and vacate_seconds:
            left = spell_duration(seconds - vacate_seconds)
            message = (
                f"{expression.knob} protects a job for {left} only: the {taken} comes out of it."
            )
            yield finding("retirement-shortened", Severity.INFO, expression, message, fix)


def cut_retirement(audit: Audit) -> Iterator[Finding]:
    knob = "SHUTDOWN_GRACEFUL_TIMEOUT"
    for timelines in audit.all_timelines():
        placement = timelines.context.placement
        machine, timeout = placement.machine, placement.graceful_timeout(on_command=False)
        given = (each.shutdowns["DAEMON_SHUTDOWN"] for each in (machine.startd, machine.master))
        about = next((each for each in given if each.origin), None)
        reasons = audit.eviction(Cause.DAEMON_SHUTDOWN, [placement]).reasons
        at, _ = while_running(timelines.claim, Activity.BUSY)
        if about and any(each.knob == about.knob for each in reasons):
            limit = answers.seconds(timelines.context, answers.RETIREMENT, at).value
            if may_be(timelines.context, limit - timelines.claim.vacate_time.value > timeout):
                message = (
                    f"A shutdown that DAEMON_SHUTDOWN starts kills jobs after {knob}, "
                    f"{spell_duration(timeout)}, whatever retirement they have left."
                )
                fix = f"Set {knob} to at least MAXJOBRETIREMENTTIME."
                yield finding("retirement-cut-by-shutdown", Severity.WARNING, about, message, fix)


def dynamic_slot_refusals(audit: Audit) -> Iterator[Finding]:
    refusing = set()
    for placement in audit.placements:
        slot, start = placement.slot, placement.slot.running_ad["start"]
        if (
            slot.type.partitionable
            and slot not in refusing
            and CHANGED_BY_THE_CUT & placement.mentions(start)
            and (sizes := _refused_sizes(AdContext(placement))) is not None
        ):
            refusing.add(slot)
            message = (
                f"{start.knob} can accept a job on the partitionable slot and refuse it on the "
                f"dynamic slot that is cut for it{sizes}. The job stays idle, and is matched "
                "again in every cycle."
            )
            fix = "Test the job's request, or the machine's total, in place of the slot's size."
            yield finding("dynamic-slot-refuses-job", Severity.WARNING, start, message, fix)


def _refused_sizes(context: AdContext) -> str | None:
    """An example, in words, of a dynamic slot that refuses the job that it was cut for."""
    unclaimed = {**dict.fromkeys(OF_A_CLAIM, "undefined"), "State": spell("Unclaimed")}
    whole, cut = (
        {name: z3.Int(f"{name} of the {part}") for name in _RESOURCES} for part in ("whole", "cut")
    )
    parent = AdAt("any time", CLOCKS.now, {**unclaimed, **whole}, None, configured=context.slot.ad)
    child = AdAt("any time", CLOCKS.now, {**unclaimed, **cut}, None)
    accepts, refuses = context.read("START", parent), context.read("START", child)
    conditions = [
        accepts.value.is_true,
        negate(refuses.value.is_true),
        _followed(accepts),
        _followed(refuses),
    ]
    for name in _RESOURCES:
        conditions += [_is_cut_to_size(context, name, cut[name], parent), cut[name] <= whole[name]]
    solver = Solver([*context.givens, *conditions])
    if (model := solver.example()) is None:
        return None
    read = [name for name in _RESOURCES if name.lower() in refuses.mentions]
    sizes = ", ".join(f"{name} = {integer(model, cut[name])}" for name in read)
    return f", such as one with {sizes}" if sizes else ""


def _is_cut_to_size(context: AdContext, resource: str, size: Number, moment: AdAt) -> Condition:
    """A request that is not given is taken to be one that needs no rounding."""
    attribute = f"Request{resource}"
    request = context.read(Expression(attribute, f"TARGET.{attribute}"), moment).value
    cut = derived.cuts(context.slot)[0][resource]
    job = Ad("request", {attribute: request}, lacks=lambda _: True)
    text = attribute if cut.doubt or context.slot.has_consumption_policy else cut.text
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
        if CHANGED_BY_THE_CUT & {name.name.lower() for name in references(each.node)}
    )
    return all_of(not reading.assumptions, *map(negate, guesses))
