"""Text that is no expression, and attributes that nothing defines."""

import re
from collections.abc import Iterator, Mapping

from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.audit.findings.common import finding, likely_meant
from protocol_model.analyses.audit.placement import Placement
from protocol_model.analyses.audit.results import Finding, Severity
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import Literal, Record, Reference, references, walk
from protocol_model.site.attributes import (
    OF_A_JOB,
    OF_A_SLOT,
    OF_ANY_DAEMON,
    is_added_to_a_running_job,
    without_slot_prefix,
)
from protocol_model.site.daemon import Daemon
from protocol_model.site.expression import NAMES_OF_ADS, Expression

_FAMILIES = re.compile(r"(machineattr|chirp|cuda|ocl|has|child|assigned|offline|recent|vm_).*")
_MOST_NAMES = 200


def _in_use(placement: Placement) -> list[Expression]:
    """The policies, and the attributes of the config's own that they read."""
    ad = placement.slot.running_ad
    further = [ad[key] for key in sorted(placement.read_by_policy) if key in ad]
    return list(dict.fromkeys([*placement.policies, *further]))


def _with_daemons(placement: Placement) -> Iterator[tuple[Expression, Daemon]]:
    master, schedd = placement.machine.master, placement.access_point.schedd
    for each in _in_use(placement):
        is_central = each == placement.preemption_requirements
        yield each, placement.negotiator if is_central else placement.machine.startd
    yield from ((each, master) for each in master.shutdowns.values())
    yield from ((each.setting, schedd) for each in placement.limits_at_schedd)


def invalid_expressions(audit: Audit) -> Iterator[Finding]:
    for placement in audit.placements:
        for each, daemon in _with_daemons(placement):
            if not each.fault:
                continue
            message = f"{each.knob} expands to text that is {each.fault}."
            fix = "Correct it. Until then the audit takes it to have any value."
            if empty := daemon.config.empty_references(each.knob, daemon.name):
                macros = ", ".join(f"$({name})" for name in empty)
                message += f" In it, {macros} expand{'s' * (len(empty) == 1)} to nothing."
                fix = "Define each such macro, or give the file that does."
            yield finding("invalid-expression", Severity.ERROR, each, message, fix)


def quoted_policies(audit: Audit) -> Iterator[Finding]:
    for placement in audit.placements:
        for each in (*placement.policies, *(each.setting for each in placement.limits_at_schedd)):
            if each.fault or each.knob.upper().endswith("HIBERNATE"):
                continue
            if isinstance(tree := parse(each.text), Literal) and tree.kind is str:
                message = f"{each.knob} is a string, which counts as neither true nor a number."
                yield finding("quoted-policy", Severity.WARNING, each, message, "Drop the quotes.")


def undefined_attributes(audit: Audit) -> Iterator[Finding]:
    for placement in audit.placements:
        of_slot, of_job = _defined(audit, placement)
        for expression in _in_use(placement):
            yield from _undefined(expression, placement.machine.startd, of_slot, of_job)
        for limit in placement.limits_at_schedd:
            yield from _undefined(limit.setting, placement.access_point.schedd, of_job, of_job)


def _undefined(
    expression: Expression, daemon: Daemon, of_my: Mapping[str, str], of_job: Mapping[str, str]
) -> Iterator[Finding]:
    if expression.fault or not expression.origin:
        return
    tree, strange = parse(expression.text), []
    own = {name.lower() for node in walk(tree) if isinstance(node, Record) for name in node.names}
    for reference in references(tree)[:_MOST_NAMES]:
        if reference.name.lower() in own | NAMES_OF_ADS:
            continue
        if mistake := _mistake(daemon, reference, of_my, of_job):
            message = f"{expression.knob} reads {mistake[0]}."
            yield finding("undefined-attribute", Severity.WARNING, expression, message, mistake[1])
        elif _is_strange(without_slot_prefix(reference.name.lower()), of_my, of_job):
            strange.append(reference.name)
    if strange:
        message = (
            f"{expression.knob} reads {', '.join(dict.fromkeys(strange))}, which neither "
            "HTCondor nor this config defines. Jobs, a cron job or another file may."
        )
        yield finding("site-attribute", Severity.INFO, expression, message)


def _defined(audit: Audit, placement: Placement) -> tuple[dict[str, str], dict[str, str]]:
    """The spelling of each attribute that the slot's ad, and a job's, is known to have."""
    slot = placement.slot
    latches = slot.startd.items("STARTD_LATCH_EXPRS")
    of_slot = [
        *slot.running_ad,
        *slot.listed,
        *slot.copied_from_job,
        *(
            each + name
            for name in slot.resources
            for each in ("", "Total", "TotalSlot", "Detected")
        ),
        *(name + suffix for name in latches for suffix in ("Value", "Time")),
        *(each.name for each in OF_A_SLOT.values()),
    ]
    submit = placement.access_point.submit
    of_job = [
        *{key for each in audit.placements for key in (*each.job.ad, *each.job.open)},
        *(name.lstrip("+") for name in submit.items("SUBMIT_ATTRS", "SUBMIT_EXPRS")),
        *slot.copied_from_job,
        *(f"Request{name}" for name in slot.resources),
        *(each.name for each in (*OF_A_JOB.values(), *OF_ANY_DAEMON.values())),
    ]
    return {name.lower(): name for name in of_slot}, {name.lower(): name for name in of_job}


def _is_strange(key: str, of_slot: Mapping[str, str], of_job: Mapping[str, str]) -> bool:
    is_of_a_family = _FAMILIES.fullmatch(key) or is_added_to_a_running_job(key)
    return key not in of_slot and key not in of_job and not is_of_a_family


def _mistake(
    daemon: Daemon, reference: Reference, of_slot: Mapping[str, str], of_job: Mapping[str, str]
) -> tuple[str, str] | None:
    """What is read and why it is undefined, and the fix."""
    name, key, scope = reference.name, reference.name.lower(), reference.scope
    if scope == "MY" and key in OF_A_JOB and key not in of_slot:
        return f"MY.{name}, but {name} is an attribute of the job", f"Write TARGET.{name}."
    if scope == "TARGET" and key in OF_A_SLOT and key not in of_job:
        return f"TARGET.{name}, but {name} is an attribute of the slot", f"Write MY.{name}."
    bare = without_slot_prefix(key)
    if bare in of_slot or bare in of_job:
        return None
    is_reported = daemon.text("STARTD_CRON_JOBLIST")  # The knob is then likely meant as a default.
    if scope != "TARGET" and not is_reported and (daemon.is_set(name) or daemon.text(name)):
        return (
            f"{name}, which is a knob and in no ad",
            f"Write $({name}), or list it in STARTD_ATTRS.",
        )
    spellings = {**of_job, **of_slot}
    is_numbered = _FAMILIES.fullmatch(bare) and re.search(r"[0-9]", bare)
    if not is_numbered and (likely := likely_meant(bare, spellings)):
        meant = name[: len(key) - len(bare)] + spellings[likely]
        return f"{name}, which nothing defines; it is likely {meant}", f"Write {meant}."
    return None
