"""The child process: loads the config once per subsystem and expands every knob."""

import pickle
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from protocol_model.errors import BadInput, CheckerFault
from protocol_model.inputs.config_errors import NEVER_ENDS, explain
from protocol_model.inputs.config_library import Library
from protocol_model.inputs.config_loader import Loader
from protocol_model.inputs.config_sandbox import Died, attempt, confine
from protocol_model.inputs.config_stand_ins import MARKERS, causes, mark_draws, marked
from protocol_model.inputs.config_table import SUBSYSTEMS, Knob, Origin, Table, refusal
from protocol_model.protocol.release import Release

MAX_VALUE_CHARACTERS = 1 << 20
MAX_EXPANDED_CHARACTERS = 16 << 20
MAX_BROKEN_KNOBS = 50

Reach = Callable[[Any], None]
Settings = Sequence[tuple[str, str]]


def main() -> None:
    answer: dict[str, Table] | Exception
    try:
        answer = _tables(*pickle.load(sys.stdin.buffer))
    except (BadInput, CheckerFault) as error:
        answer = error
    pickle.dump(answer, sys.stdout.buffer)


def _tables(paths: Sequence[Path], settings: Settings, release: Release) -> dict[str, Table]:
    library = Library()
    confine()

    def table(subsystem: str, reach: Reach) -> Table:
        loader = Loader(library, subsystem, release, reach)
        loader.load(paths, settings)
        files = (source.start.file for source in loader.sources.values() if source.chain)
        return Table(_knobs(loader), tuple(files), tuple(loader.skipped))

    try:
        return {subsystem: attempt(partial(table, subsystem)) for subsystem in SUBSYSTEMS}
    except Died as died:
        raise explain(died, {}, died.place) from None


def _knobs(loader: Loader) -> dict[str, Knob]:
    """A knob that cannot be expanded is an error only for whoever asks for it, as in HTCondor."""
    origins = _origins(loader)
    _mark_dependence(loader, origins)
    names = {entry.name.upper(): entry.name for entry in loader.library.entries(with_defaults=True)}
    names |= {key.removeprefix(f"{loader.subsystem}."): "" for key in names} | names
    broken: set[str] = set()
    while True:
        try:
            values = attempt(partial(_expand, loader.library, names.keys() - broken, origins))
            break
        except Died as died:
            broken.add(died.place)
            if died.exhausted or len(broken) > MAX_BROKEN_KNOBS:
                cause = NEVER_ENDS if died.exhausted else "a macro function has a bad argument"
                raise refusal(f"{died.place}: {cause}", origins.get(died.place)) from None
    return {
        key: Knob(name or key, text, origins.get(key), depends_on)
        for key, name in names.items()
        if key not in MARKERS.values()
        for text, depends_on in [values.get(key, (None, ()))]
    }


def _origins(loader: Loader) -> dict[str, Origin]:
    origins = {
        entry.name.upper(): origin
        for entry in loader.library.entries()
        if (origin := loader.origin(entry.source, entry.line))
    }
    prefix = f"{loader.subsystem}."
    return origins | {key.removeprefix(prefix): at for key, at in origins.items() if prefix in key}


def _mark_dependence(loader: Loader, origins: dict[str, Origin]) -> None:
    """Marks the draws in HTCondor's own templates, and what an undecided `if` may have set."""
    library = loader.library
    raws = {entry.name.upper(): entry.raw for entry in library.entries(with_defaults=True)}
    raws |= {entry.name.upper(): entry.raw for entry in library.entries()}
    changed = {key: mark_draws(raw) for key, raw in raws.items() if "$RANDOM_INTEGER(" in raw}
    for source, depends_on in loader.undecided:
        inside = list(source.conditionals())
        places = {source.origin(statement.last) for statement in inside}
        keys = {key for key, origin in origins.items() if origin in places}
        keys |= {m[1].upper() for s in inside if (m := re.match(r"([\w.]+)\s*@?=", s.text))}
        for key in keys:
            for cause in depends_on:
                plain = raws.get(key.rpartition(".")[2], "")
                changed[key] = marked(changed.get(key, raws.get(key, plain)), cause)
    for key, raw in changed.items():
        library.insert(key, raw)


def _expand(
    library: Library, keys: set[str], origins: dict[str, Origin], reach: Reach
) -> dict[str, tuple[str, tuple[str, ...]]]:
    values = {}
    read_markers = library.watch_first(len(MARKERS))
    before, total = read_markers(), 0
    # The user's knobs go first, so that a failure is laid at one of their lines.
    for key in sorted(keys, key=lambda key: (key not in origins, key)):
        reach(key)
        text, after = library.expand(key), read_markers()
        total += len(text)
        if len(text) > MAX_VALUE_CHARACTERS or total > MAX_EXPANDED_CHARACTERS:
            limit = (
                f"{MAX_VALUE_CHARACTERS >> 20} MB a knob, {MAX_EXPANDED_CHARACTERS >> 20} in all"
            )
            raise refusal(f"{key} expands past the limit of {limit}", origins.get(key))
        values[key] = text, causes(before, after)
        before = after
    return values
