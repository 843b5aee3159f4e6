"""userMap() on a daemon's own maps. (classad_usermap.cpp; compat_classad.cpp: userMap_func)"""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from protocol_model.errors import BadInput
from protocol_model.inputs.classad import concrete
from protocol_model.inputs.classad.syntax import UNDEFINED, Scalar
from protocol_model.inputs.config.text import read_text
from protocol_model.site.daemon import Daemon

_ENTRY = re.compile(
    r"""\*\s+(?:/((?:[^/\\]|\\[^\\])*)/(i?)|"([^"\\]+)"|([^\s"/]\S*))\s+(?:"([^"]+)"|([^\s"]\S*)).*"""
)


class _Entry(NamedTuple):
    key: str
    options: str | None
    """Those of a pattern. With None, the key is a plain name."""
    value: str


def user_map(daemon: Daemon, *arguments: Scalar) -> Scalar | None:
    """None if the map is not here, or has more than plain names and patterns."""
    match arguments:
        case [str(name), str(user), *rest] if len(rest) <= 2 and (entries := _map(daemon, name)):
            found = next(filter(None, (_mapped(each, user) for each in entries)), None)
        case _:
            return None
    if found is None:
        return rest[1] if rest[1:] else UNDEFINED
    if "\\" in found or not (choices := [*filter(None, map(str.strip, found.split(",")))]):
        return None
    if not rest:
        return found
    return next((each for each in choices if each.lower() == str(rest[0]).lower()), choices[0])


def _mapped(entry: _Entry, user: str) -> str | None:
    if entry.options is None:
        return entry.value if entry.key == user else None
    if concrete.apply("regexp", [entry.key, user, entry.options]) is not True:
        return None
    if "\\" not in entry.value:
        return entry.value
    return str(concrete.apply("regexps", [entry.key, user, entry.value, entry.options]))


@lru_cache(maxsize=64)
def _map(daemon: Daemon, name: str) -> tuple[_Entry, ...]:
    file, data, prefix = (f"CLASSAD_USER_MAP{kind}_{name}" for kind in ("FILE", "DATA", "_PREFIX"))
    listed = map(str.lower, daemon.items(f"{daemon.subsystem}_CLASSAD_USER_MAP_NAMES"))
    if (
        name.lower() not in listed
        or daemon.text(prefix)
        or any(map(daemon.depends_on, (file, data)))
    ):
        return ()
    try:
        text = read_text(Path(path)) if (path := daemon.text(file)) else daemon.text(data) or ""
    except BadInput:
        return ()
    entries = []
    for line in map(str.strip, text.split("\n")):
        if found := _ENTRY.fullmatch(line):
            entries.append(_Entry(found[1] or found[3] or found[4], found[2], found[5] or found[6]))
        elif line and not line.startswith("#"):
            return ()
    return tuple(entries)
