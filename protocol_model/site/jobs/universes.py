"""A job's universe, and its container. (submit_utils.cpp: SetUniverse, SetExecutable)"""

import re
from enum import IntEnum

from protocol_model.history import changes
from protocol_model.inputs.classad.kinds import Kind
from protocol_model.inputs.submit.functions import UNKNOWN
from protocol_model.site.jobs.description import Description, origin_of, unquoted
from protocol_model.site.jobs.draft import NOT_IN_THE_FILES, Draft


class Universe(IntEnum):
    STANDARD = 1
    VANILLA = 5
    SCHEDULER = 7
    GRID = 9
    JAVA = 10
    PARALLEL = 11
    LOCAL = 12
    VM = 13


_BY_NAME = {name: each for each in Universe for name in (each.name.lower(), str(each.value))}
_BY_NAME |= {"docker": Universe.VANILLA, "container": Universe.VANILLA, "globus": Universe.GRID}
_IMAGES = {
    "WantDockerImage": ("docker:", "HasDockerURL"),
    "WantSIF": (r".*\.sif$", "HasSIF"),
    "WantSandboxImage": (r"(?!\0).*[^\0]$", "HasSandboxImage"),
}


def set_universe(draft: Draft, description: Description) -> Universe:
    submit, line = description.submit, description.known("universe", "jobuniverse")
    name = (line.text if line else submit.text("DEFAULT_UNIVERSE") or "vanilla").lower()
    if name not in _BY_NAME:
        cause = "names no universe that HTCondor has"
        raise line.fault(f"this {cause}") if line else submit.error("DEFAULT_UNIVERSE", cause)
    universe = _BY_NAME[name]
    origin = origin_of(line) if line else submit.origin("DEFAULT_UNIVERSE")
    draft.set("JobUniverse", str(universe.value), origin)
    if universe in (Universe.VANILLA, Universe.LOCAL):
        _set_container(draft, description, name)
    elif universe in (Universe.GRID, Universe.VM, Universe.STANDARD):
        draft.is_whole = False  # They have attributes of their own, which are not followed.
    return universe


def _set_container(draft: Draft, description: Description, universe: str) -> None:
    docker = description.get("docker_image", "dockerimage")
    image = description.get("container_image", "containerimage")
    if universe == "docker":
        description.container, image = "docker", None
        draft.set("WantDocker", "true")
    elif (docker or image or universe == "container") and description.has(changes.CONTAINERS):
        description.container = "container"
        draft.set("WantContainer", "true")
    else:
        return
    if docker:
        draft.set_string("DockerImage", unquoted(docker.text), origin_of(docker))
        if universe != "docker":
            draft.set("WantDockerImage", "true")
    if draft.has("DockerImage"):
        description.image_needs = "HasDockerURL"
    if not image:
        return
    text = unquoted(image.text)
    # An image that is transferred is renamed, and a starter renames it again.
    is_kept = text.startswith(("docker://", "oras://", "/cvmfs"))
    draft.set_string("ContainerImage", text if is_kept else UNKNOWN, origin_of(image))
    for name in ("ContainerImageSource", "ContainerImageFullPath"):
        draft.leave_open(name, Kind.STRING | Kind.UNDEFINED, NOT_IN_THE_FILES)
    for wanted, (form, needs) in _IMAGES.items():
        if re.match(form, text):
            draft.set(wanted, "true")
            description.image_needs = "HasDockerURL" if draft.has("DockerImage") else needs
            return
    for wanted in _IMAGES:
        draft.leave_open(wanted, Kind.BOOLEAN | Kind.UNDEFINED, NOT_IN_THE_FILES)
