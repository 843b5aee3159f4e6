"""Fixed values for what HTCondor would detect or draw, each marked so that its use can be seen.

A marker is a knob that expands to nothing. HTCondor counts the references to each knob, so a
value depends on a stand-in exactly if expanding it moves the count of the stand-in's marker.
"""

import re

from protocol_model.history.release import Release
from protocol_model.inputs.config.library import Library

CORES, MEMORY, MACHINE = "detected cores", "detected memory", "the machine"
RANDOM, ENVIRONMENT = "$RANDOM", "$ENV"

MARKERS = {
    CORES: "_STAND_IN_CORES",
    MEMORY: "_STAND_IN_MEMORY",
    MACHINE: "_STAND_IN_MACHINE",
    RANDOM: "_STAND_IN_RANDOM",
    ENVIRONMENT: "_STAND_IN_ENV",
}

_DETECTED = {
    CORES: {"DETECTED_CORES": "4", "DETECTED_CPUS": "4", "DETECTED_PHYSICAL_CPUS": "4"},
    MEMORY: {"DETECTED_MEMORY": "16384"},
    MACHINE: {
        "HOSTNAME": "this-host",
        "FULL_HOSTNAME": "this-host.invalid",
        "FILESYSTEM_DOMAIN": "this-host.invalid",
        "UID_DOMAIN": "this-host.invalid",
        "IP_ADDRESS": "192.0.2.1",
        "IPV4_ADDRESS": "192.0.2.1",
        "IPV6_ADDRESS": "2001:db8::1",
        "IP_ADDRESS_IS_IPV6": "false",
        "ARCH": "X86_64",
        "UNAME_ARCH": "x86_64",
        "OPSYS": "LINUX",
        "OPSYSLEGACY": "LINUX",
        "UNAME_OPSYS": "Linux",
        "OPSYSNAME": "Linux",
        "OPSYSSHORTNAME": "Linux",
        "OPSYSLONGNAME": "Linux",
        "OPSYSANDVER": "Linux9",
        "OPSYSMAJORVER": "9",
        "OPSYSVER": "900",
        "UTSNAME_SYSNAME": "Linux",
        "UTSNAME_NODENAME": "this-host",
        "UTSNAME_RELEASE": "0",
        "UTSNAME_VERSION": "0",
        "UTSNAME_MACHINE": "x86_64",
        "TILDE": "/nonexistent",
        "USERNAME": "condor",
        "CondorIsAdmin": "true",
        "REAL_UID": "0",
        "REAL_GID": "0",
        "PID": "2",
        "PPID": "1",
    },
}
DETECTED_KNOBS = frozenset(name.upper() for group in _DETECTED.values() for name in group)

_DRAW = re.compile(r"(?<!\$)\$(RANDOM_INTEGER|RANDOM_CHOICE|ENV)\(")
_MARKED_DRAWS = {
    "RANDOM_INTEGER": f"$({MARKERS[RANDOM]})$CHOICE(0,",  # its lower bound
    "RANDOM_CHOICE": f"$({MARKERS[RANDOM]})$RANDOM_CHOICE(",  # the library is seeded
    "ENV": f"$({MARKERS[ENVIRONMENT]})$ENV(",  # the environment is empty
}


def stand_ins(subsystem: str, release: Release) -> dict[str, str]:
    """The knobs to set before any file is read."""
    knobs = dict.fromkeys(MARKERS.values(), "")
    for cause, values in _DETECTED.items():
        knobs |= {name: marked(value, cause) for name, value in values.items()}
    return knobs | {"SUBSYSTEM": subsystem, "LOCALNAME": subsystem, "CONDOR_VERSION": str(release)}


def marked(raw: str, cause: str) -> str:
    return f"$({MARKERS[cause]}){raw}"


def mark_draws(raw: str) -> str:
    return _DRAW.sub(lambda draw: _MARKED_DRAWS[draw[1]], raw)


class Watch:
    """Tells which stand-ins the library has used since it was last asked."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._counts = self._count()

    def used(self) -> tuple[str, ...]:
        before, self._counts = self._counts, self._count()
        return tuple(cause for cause in MARKERS if before[cause] != self._counts[cause])

    def _count(self) -> dict[str, int]:
        return {cause: self._library.references(marker) for cause, marker in MARKERS.items()}
