"""What a job requests. (submit_utils.cpp: SetRequestResources, SetResourceRequirements)"""

import re

from protocol_model.history import changes
from protocol_model.inputs.classad.kinds import Kind
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import references
from protocol_model.inputs.submit.functions import UNKNOWN
from protocol_model.site.jobs.commands import size
from protocol_model.site.jobs.description import Description, expression, origin_of
from protocol_model.site.jobs.draft import NOT_IN_THE_FILES, Draft

MB, KB = 2**20, 2**10
_UNITS = {"cpus": None, "gpus": None, "memory": MB, "disk": KB}
_BUILT_IN_DEFAULTS = {"cpus": "1", "memory": "ceiling(ImageSize / 1024.0)", "disk": "DiskUsage"}
_MISTAKEN = ("cpu", "gpu", "gpu_memory", "gpus_memory")
_RETRIES = {"memory": changes.RETRY_WITH_MORE_MEMORY, "disk": changes.RETRY_WITH_MORE_DISK}
_GPU_LIMITS = {
    "gpus_minimum_capability": ("GPUsMinCapability", "Capability", ">="),
    "gpus_maximum_capability": ("GPUsMaxCapability", "Capability", "<="),
    "gpus_minimum_memory": ("GPUsMinMemory", "GlobalMemoryMb", ">="),
    "gpus_minimum_runtime": ("GPUsMinRuntime", "MaxSupportedVersion", ">="),
}


def set_requests(draft: Draft, description: Description) -> None:
    for resource in _UNITS:
        _set_request(draft, description, resource)
    for command in description:
        resource = command.removeprefix("request_")
        is_custom = resource not in (command, *_UNITS, *_MISTAKEN) and re.match("[^_].", resource)
        if is_custom and (line := description.get(command)):
            draft.set(f"Request{resource}", expression(line, command), origin_of(line))
    if draft.has("RequestGPUs"):
        _set_gpu_properties(draft, description)


def _set_request(draft: Draft, description: Description, resource: str) -> None:
    name, command, unit = f"Request{resource}", f"request_{resource}", _UNITS[resource]
    submit, knob = description.submit, f"JOB_DEFAULT_{name.upper()}"
    if line := description.get(command, name.lower()):
        text, origin = line.text, origin_of(line)
    elif draft.has(name):
        return
    elif not submit.may_be_given(knob):
        if resource in _BUILT_IN_DEFAULTS and not description.has(changes.DEFAULT_REQUEST_KNOBS):
            draft.set(name, _BUILT_IN_DEFAULTS[resource])
        return
    else:
        text = UNKNOWN if submit.depends_on(knob) else submit.text(knob) or ""
    first, comma, _ = text.partition(",")
    is_sequence = comma and description.has(changes.RETRY_WITH_MORE_MEMORY)
    if unit and (amount := size(first.strip() if is_sequence else text, unit)) is not None:
        must_have_unit = (submit.text("SUBMIT_REQUEST_MISSING_UNITS") or "").lower() == "error"
        if line and must_have_unit and not re.search("[A-Za-z]", first):
            raise line.fault(f"{command} needs a unit, since SUBMIT_REQUEST_MISSING_UNITS = error")
        draft.set(name, str(amount), origin if line else submit.origin(knob))
        _set_retries(draft, description, resource, bool(comma))
    elif text.lower() == "undefined":
        return
    elif line:
        draft.set(name, expression(line, command), origin)
    else:
        draft.set_from_knob(name, submit, knob)


def _set_retries(draft: Draft, description: Description, resource: str, listed: bool) -> None:
    """A job that uses too much may go back to the queue and ask for more."""
    commands = (f"retry_request_{resource}{end}" for end in ("", "_max", "_increase"))
    line = next(filter(None, map(description.get, commands)), None)
    if not listed and not (line and description.has(_RETRIES[resource])):
        return
    name, origin = f"Request{resource.title()}", line and origin_of(line)
    names = dict.fromkeys([*str(draft.value("TransformOnEvict") or "").split(), name])
    draft.set_string("TransformOnEvict", " ".join(names), origin or draft.origins.get(name.lower()))
    for form in ("TransformBody_{}", "Retry{}", "Retry{}Index", "Max{}", "Next{}"):
        draft.leave_open(form.format(name), Kind.ANY, "condor_submit works it out", origin)


def _set_gpu_properties(draft: Draft, description: Description) -> None:
    required = description.get("require_gpus", "requiregpus")
    if required and description.has(changes.REQUIRE_GPUS):
        draft.set("RequireGPUs", expression(required, "require_gpus"), origin_of(required))
    for command, (name, _, _) in _GPU_LIMITS.items() if description.has(changes.GPU_LIMITS) else ():
        if line := description.get(command, name.lower()):
            number = {"GPUsMinMemory": size(line.text, MB), "GPUsMinRuntime": _runtime(line.text)}
            text = expression(line, command) if number.get(name) is None else str(number[name])
            draft.set(name, text, origin_of(line))


def _runtime(text: str) -> int | None:
    """CUDA's 12.1 is 12010."""
    if not (found := re.fullmatch(r"([0-9]{1,9})(?:\.([0-9]{1,2}))?", text)):
        return None
    major = int(found[1])
    return major if major > 1000 and not found[2] else major * 1000 + int(found[2] or 0) * 10


def require_gpu_properties(draft: Draft, description: Description) -> None:
    """A limit joins RequireGPUs, unless that speaks of the same property."""
    limits = [limit for limit in _GPU_LIMITS.values() if draft.has(limit[0])]
    if not (limits and draft.has("RequestGPUs") and description.has(changes.GPU_LIMITS)):
        return
    origin = draft.origins.get("requiregpus") or draft.origins.get(limits[0][0].lower())
    if "requiregpus" in draft.open:
        draft.leave_open("RequireGPUs", Kind.ANY, NOT_IN_THE_FILES, origin)
        return
    given = draft.ad.get("requiregpus")
    named = {each.name.lower() for each in references(parse(given or "true"))}
    clauses = [f"{what} {test} {name}" for name, what, test in limits if what.lower() not in named]
    if clauses:
        draft.set("RequireGPUs", " && ".join([f"({given})"] * bool(given) + clauses), origin)
