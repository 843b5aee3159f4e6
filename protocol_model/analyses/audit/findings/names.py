"""Text that is no expression, and attributes that nothing defines."""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher, get_close_matches

from protocol_model.analyses.audit.findings.common import finding
from protocol_model.analyses.audit.jobs import ANY_JOB
from protocol_model.analyses.audit.results import Finding, Severity
from protocol_model.analyses.audit.scene import Scene
from protocol_model.analyses.audit.site import STARTD, Expression, Site, SlotPolicy
from protocol_model.analyses.audit.study import Study
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import Literal, Record, Reference, references, walk
from protocol_model.site.attributes import (
    OF_A_JOB,
    OF_A_SLOT,
    OF_ANY_DAEMON,
    without_slot_prefix,
)

_GAP = re.compile(r"\(\s*\)|[(,]\s*[,)]|(&&|\|\||[<>=*/+-])\s*(\)|&&|\|\||$)|(^|\()\s*(&&|\|\|)")
_NAMES_OF_ADS = {"my", "target", "other", "self", "parent", "root", "toplevel"}
_FAMILIES = re.compile(r"(machineattr|chirp|cuda|ocl|has|child|assigned|offline|recent|vm_).*")
_MOST_NAMES = 200


def _in_use(site: Site, slot: SlotPolicy) -> list[Expression]:
    """The policies, and the attributes of the config's own that they read."""
    scene, policies = Scene(site, slot, ANY_JOB), site.policies(slot)
    read = sorted({key for policy in policies for key in scene.mentions(policy)})
    further = [slot.expressions[key] for key in read if key in slot.expressions]
    return list(dict.fromkeys([*policies, *further]))


def invalid_expressions(study: Study) -> Iterator[Finding]:
    for slot in study.site.slots:
        masters = study.site.master_shutdowns.values()
        for each in (*_in_use(study.site, slot), *masters):
            if each.fault:
                message = (
                    f"{each.knob} expands to text that is {each.fault}. "
                    "The audit takes it to have any value."
                )
                gap = _GAP.search(re.sub(r"\w\(\s*\)", "f", each.text))
                fix = "A macro in it seems to be empty: define it, or give the file that does."
                yield finding(
                    "invalid-expression", Severity.ERROR, each, message, fix if gap else None
                )


def quoted_policies(study: Study) -> Iterator[Finding]:
    for slot in study.site.slots:
        for each in study.site.policies(slot):
            if (
                not each.fault
                and isinstance(tree := parse(each.text), Literal)
                and tree.kind is str
            ):
                message = f"{each.knob} is a string, which counts as neither true nor a number."
                yield finding("quoted-policy", Severity.WARNING, each, message, "Drop the quotes.")


def undefined_attributes(study: Study) -> Iterator[Finding]:
    site = study.site
    for slot in site.slots:
        of_slot, of_job = _defined(study, slot)
        for expression in _in_use(site, slot):
            if expression.fault or not expression.origin:
                continue
            tree, strange = parse(expression.text), []
            own = {n.lower() for node in walk(tree) if isinstance(node, Record) for n in node.names}
            for reference in references(tree)[:_MOST_NAMES]:
                if reference.name.lower() in own | _NAMES_OF_ADS:
                    continue
                if mistake := _mistake(site, reference, of_slot, of_job):
                    message = f"{expression.knob} reads {mistake[0]}."
                    yield finding(
                        "undefined-attribute", Severity.WARNING, expression, message, mistake[1]
                    )
                elif _is_strange(without_slot_prefix(reference.name.lower()), of_slot, of_job):
                    strange.append(reference.name)
            if strange:
                message = (
                    f"{expression.knob} reads {', '.join(dict.fromkeys(strange))}, which neither "
                    "HTCondor nor this config defines. Jobs, a cron job or another file may."
                )
                yield finding("site-attribute", Severity.INFO, expression, message)


def _defined(study: Study, slot: SlotPolicy) -> tuple[dict[str, str], dict[str, str]]:
    """The spelling of each attribute that the slot's ad, and a job's, is known to have."""
    config = study.site.config
    named = (
        re.fullmatch(r"(?i)MACHINE_RESOURCE_(?:INVENTORY_)?(\w+)", n) for n in config.names(STARTD)
    )
    resources = [found[1] for found in named if found]
    of_slot = [
        *slot.expressions,
        *slot.listed,
        *study.site.copied_from_job,
        *(prefix + name for name in resources for prefix in ("", "Total", "TotalSlot", "Detected")),
        *(
            name + suffix
            for name in config.items("STARTD_LATCH_EXPRS", STARTD)
            for suffix in ("Value", "Time")
        ),
        *(each.name for each in OF_A_SLOT.values()),
    ]
    of_job = [
        *{key for job in study.jobs for key in job.attributes},
        *(
            name.lstrip("+")
            for knob in ("SUBMIT_ATTRS", "SUBMIT_EXPRS")
            for name in config.items(knob)
        ),
        *study.site.copied_from_job,
        *(f"Request{name}" for name in resources),
        *(each.name for each in (*OF_A_JOB.values(), *OF_ANY_DAEMON.values())),
    ]
    return {name.lower(): name for name in of_slot}, {name.lower(): name for name in of_job}


def _is_strange(key: str, of_slot: Mapping[str, str], of_job: Mapping[str, str]) -> bool:
    return key not in of_slot and key not in of_job and not _FAMILIES.fullmatch(key)


def _mistake(
    site: Site, reference: Reference, of_slot: Mapping[str, str], of_job: Mapping[str, str]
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
    if scope != "TARGET" and (site.config.is_set(name, STARTD) or site.config.get(name, STARTD)):
        return (
            f"{name}, which is a knob and in no ad",
            f"Write $({name}), or list it in STARTD_ATTRS.",
        )
    spellings = {**of_job, **of_slot}
    for likely in get_close_matches(bare, sorted(spellings), n=3, cutoff=0.75):
        if _is_slip(bare, likely):
            meant = name[: len(key) - len(bare)] + spellings[likely]
            return f"{name}, which nothing defines; it is likely {meant}", f"Write {meant}."
    return None


def _is_slip(typed: str, known: str) -> bool:
    """One letter is wrong, missing, extra or out of place; in a long name, two."""
    if _FAMILIES.fullmatch(typed) and re.search(r"[0-9]", typed):
        return False
    length = max(len(typed), len(known))
    shared = sum(block.size for block in SequenceMatcher(None, typed, known).get_matching_blocks())
    return length - shared <= (0 if length < 5 else 1 if length < 12 else 2)
