"""Which daemons a config defines, and under what names they read it. (masterDaemon.cpp)"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from protocol_model.inputs.config.functions import BadMacro
from protocol_model.inputs.config.macros import Macros

_MAY_BE_SEVERAL = ("STARTD", "NEGOTIATOR", "COLLECTOR", "SCHEDD", "DEFRAG")
SUBSYSTEMS = ("TOOL", "MASTER", *_MAY_BE_SEVERAL, "SHADOW", "STARTER", "SUBMIT")


class Identity(NamedTuple):
    subsystem: str
    name: str
    """Its local name, or else its subsystem. Both are in upper case."""

    @property
    def prefixes(self) -> tuple[str, ...]:
        return tuple(f"{each}." for each in dict.fromkeys([self.name, self.subsystem]))


def listed(master: Macros) -> list[Identity]:
    """Those that DAEMON_LIST starts."""
    entries = re.findall(r"[^,\s]+", master.value("DAEMON_LIST").text.upper())
    return list(dict.fromkeys(_identify(e, master) or Identity(e, e) for e in entries))


def with_local_names(master: Macros) -> Iterator[Identity]:
    """Those that are defined, or have knobs of their own, whether or not they are started."""
    with suppress(BadMacro):
        usual = filter(None, (_identify(each, master) for each in _MAY_BE_SEVERAL))
        yield from (each for each in usual if each.name != each.subsystem)
    for key, entry in master.entries.items():
        prefix, dot, _ = key.partition(".")
        is_program = re.search(r"/condor_\w+$|^\$\(\w+\)$", entry.raw)
        if (dot or is_program) and prefix not in SUBSYSTEMS:
            with suppress(BadMacro):
                if daemon := _identify(prefix, master, has_knobs=bool(dot)):
                    yield daemon


def _identify(entry: str, master: Macros, *, has_knobs: bool = False) -> Identity | None:
    program = master.value(entry).text.strip()
    named = re.search(r"""-local-name['"]*\s+['"]*([\w.]+)""", master.value(f"{entry}_ARGS").text)
    kinds = [kind for kind in _MAY_BE_SEVERAL if program.endswith(f"condor_{kind.lower()}")]
    if entry in _MAY_BE_SEVERAL:
        kinds = [entry]
    elif named or has_knobs:  # Of a wrapper script, only the name tells.
        kinds += [kind for kind in _MAY_BE_SEVERAL if kind in entry]
    return Identity(kinds[0], named[1].upper() if named else entry) if kinds else None
