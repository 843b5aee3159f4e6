"""The child process: loads the config once per subsystem and expands every knob."""

import pickle
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from protocol_model.errors import BadInput, CheckerFault
from protocol_model.history.release import Release
from protocol_model.inputs.config.errors import BAD_ARGUMENT, NEVER_ENDS, explain
from protocol_model.inputs.config.library import Library
from protocol_model.inputs.config.loader import Loader
from protocol_model.inputs.config.sandbox import Died, attempt, complained, confine
from protocol_model.inputs.config.stand_ins import MARKERS, Watch, mark_draws, marked
from protocol_model.inputs.config.table import SUBSYSTEMS, Knob, Origin, Table, refusal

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

    def table(subsystem: str, wary: bool, reach: Reach) -> Table:
        loader = Loader(library, subsystem, release, reach, wary=wary)
        loader.load(paths, settings)
        files = (source.start.file for source in loader.sources.values() if source.chain)
        return Table(_knobs(loader), tuple(files), tuple(loader.skipped))

    def tables(*, wary: bool) -> dict[str, Table]:
        return {subsystem: attempt(partial(table, subsystem, wary)) for subsystem in SUBSYSTEMS}

    try:
        return tables(wary=False)
    except Died as died:
        if not died.exhausted:
            with suppress(Died):
                tables(wary=True)
        raise explain(died, {}, died.place) from None


def _knobs(loader: Loader) -> dict[str, Knob]:
    """A knob that cannot be expanded is an error only for whoever asks for it, as in HTCondor."""
    library, prefix = loader.library, f"{loader.subsystem}."
    origins = _origins(loader)
    _mark_dependence(loader)
    library.sort()
    listed = [entry.name for entry in library.entries(with_defaults=True)]
    listed += [name[len(prefix) :] for name in listed if name.upper().startswith(prefix)]
    names = {name.upper(): name for name in listed if name not in MARKERS.values()}
    broken: set[str] = set()
    while True:
        try:
            values = attempt(partial(_expand, library, names.keys() - broken, origins))
            break
        except Died as died:
            broken.add(died.place)
            if died.exhausted or len(broken) > MAX_BROKEN_KNOBS:
                cause = NEVER_ENDS if died.exhausted else BAD_ARGUMENT
                raise refusal(f"{died.place}: {cause}", origins.get(died.place)) from None
    return {
        key: Knob(name, text, origins.get(key), depends_on)
        for key, name in names.items()
        for text, depends_on in [values.get(key, (None, ()))]
    }


def _origins(loader: Loader) -> dict[str, Origin]:
    origins = {
        entry.name.upper(): origin
        for entry in loader.library.entries()
        if (origin := loader.origin(entry.source, entry.line))
    }
    prefix = f"{loader.subsystem}."
    own = {key[len(prefix) :]: at for key, at in origins.items() if key.startswith(prefix)}
    return origins | own


def _mark_dependence(loader: Loader) -> None:
    """Marks the draws in HTCondor's own templates, and what an undecided `if` may have set."""
    library = loader.library
    for entry in library.entries(with_defaults=True):
        if "$RANDOM_INTEGER(" in entry.raw:
            library.insert(entry.name, mark_draws(library.raw(entry.name)))
    undecided = {
        (key, cause)
        for source, depends_on in loader.undecided
        for statement in source.conditionals()
        for key in loader.knobs_set_by(statement.text)
        for cause in depends_on
    }
    for key, cause in sorted(undecided):
        library.insert(key, marked(library.raw(key.removeprefix(f"{loader.subsystem}.")), cause))


def _expand(
    library: Library, keys: set[str], origins: dict[str, Origin], reach: Reach
) -> dict[str, tuple[str, tuple[str, ...]]]:
    """Each knob's text and what it depends on. A broken knob is left out."""
    values: dict[str, tuple[str, tuple[str, ...]]] = {}
    watch, total = Watch(library), 0
    # The user's knobs go first, so that a failure is laid at one of their lines.
    for key in sorted(keys, key=lambda key: (key not in origins, key)):
        if "$" not in (text := library.raw(key).strip()):
            values[key] = text, ()
            continue
        reach(key)
        text, depends_on = library.expand(key), watch.used()
        total += len(text)
        if len(text) > MAX_VALUE_CHARACTERS or total > MAX_EXPANDED_CHARACTERS:
            limit = (
                f"{MAX_VALUE_CHARACTERS >> 20} MB a knob, {MAX_EXPANDED_CHARACTERS >> 20} in all"
            )
            raise refusal(f"{key} expands past the limit of {limit}", origins.get(key))
        if not complained():
            values[key] = text, depends_on
    return values
