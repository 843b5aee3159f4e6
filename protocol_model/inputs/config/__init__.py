"""Reads an HTCondor config as the daemons of any release would, and runs nothing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TypeVar

from protocol_model.errors import BadInput
from protocol_model.history.defaults import if_empty
from protocol_model.history.release import Release, chosen_release
from protocol_model.inputs.config.daemons import Identity
from protocol_model.inputs.config.files import Files
from protocol_model.inputs.config.functions import (
    MAX_TYPED_CHARACTERS,
    BadMacro,
    as_number,
    constant,
)
from protocol_model.inputs.config.loader import as_seen_by, read_as_each_daemon
from protocol_model.inputs.config.macros import Entry, Expansion, Macros
from protocol_model.inputs.config.origin import SET_OPTION, SKIP, Origin, Skipped, refusal
from protocol_model.inputs.config.source import Line, Source
from protocol_model.inputs.config.text import read_text, tidy

__all__ = ["SET_OPTION", "Config", "Origin", "Skipped", "read_config", "refusal"]

_SETTING = re.compile(r"([A-Za-z0-9_.]+)[ \t]*=([^\n\0]*)")

Default = TypeVar("Default")


@dataclass(frozen=True, unsafe_hash=True)
class Config:
    """Every knob, as each daemon sees it. Names are case-blind.

    `subsystem` is one such as STARTD or SUBMIT, a local name, or None for what a tool sees.
    """

    release: Release
    states_release: bool
    """Whether a dump among the files says which release wrote it."""
    files: list[str] = field(hash=False)
    """Every file that was read."""
    skipped: list[Skipped] = field(hash=False)
    """What the config includes and was not read. No verdict may pass while there is any."""
    waived: list[str] = field(hash=False)
    """The files and lines that were left out on the user's word."""
    newer_templates: list[str] = field(hash=False)
    """Those that it uses although its release lacks them."""
    _started: Mapping[Identity, bool] = field(repr=False, hash=False)
    _views: Mapping[str, Macros] = field(repr=False, hash=False)

    def get(self, knob: str, subsystem: str | None = None) -> str | None:
        """The text that condor_config_val gives, or None if it is unset or empty."""
        return self._expanded(knob, subsystem).text.strip() or if_empty(knob, self.release)

    def raw(self, knob: str, subsystem: str | None = None) -> str | None:
        """As `get`, with no macro expanded but the knob's references to its own earlier value."""
        return self._entry(knob, subsystem).raw or None

    def default(self, knob: str, subsystem: str | None = None) -> str | None:
        """What `get` would give in this release without any config."""
        name = (subsystem or "TOOL").upper()
        daemon = next((each for each in self._started if each.name == name), Identity(name, name))
        return _without_files(self.release).get(knob, daemon.subsystem)

    def boolean(self, knob: str, default: Default, subsystem: str | None = None) -> bool | Default:
        value = self._evaluate(knob, subsystem, "True or False")
        return default if value is None else bool(value)

    def integer(self, knob: str, default: Default, subsystem: str | None = None) -> int | Default:
        value = self._evaluate(knob, subsystem, "an integer")
        return default if value is None else int(value)

    def number(self, knob: str, default: Default, subsystem: str | None = None) -> float | Default:
        value = self._evaluate(knob, subsystem, "a number")
        return default if value is None else float(value)

    def items(self, knob: str, subsystem: str | None = None) -> list[str]:
        """A list, parted by commas or spaces."""
        return re.findall(r"[^,\s]+", self.get(knob, subsystem) or "")

    def is_set(self, knob: str, subsystem: str | None = None) -> bool:
        """Whether the user's files or settings set it, even to nothing, or by a `use` line."""
        return self.origin(knob, subsystem) is not None

    def origin(self, knob: str, subsystem: str | None = None) -> Origin | None:
        """The statement that set it last, or may have on another machine. None for a default."""
        return self._entry(knob, subsystem).origin

    def depends_on(self, knob: str, subsystem: str | None = None) -> tuple[str, ...]:
        """What else decides the value, if anything: then `get` has only a fixed stand-in.

        Some of "detected cores", "detected memory", "the machine", "$RANDOM", "$ENV" and
        "a template".
        """
        return tuple(sorted(self._expanded(knob, subsystem).depends_on))

    def is_conditional(self, knob: str, subsystem: str | None = None) -> bool:
        """Whether even its `raw` text may be another, as in an `if` that is not decided."""
        return bool(self._entry(knob, subsystem).depends_on)

    def references(self, knob: str, subsystem: str | None = None) -> tuple[str, ...]:
        """The macros that its text names, at any depth, as they are spelt there."""
        return tuple(self._expanded(knob, subsystem).references)

    def empty_references(self, knob: str, subsystem: str | None = None) -> tuple[str, ...]:
        """Those of its references that expand to nothing, and have no `:default`."""
        references = self._expanded(knob, subsystem).references
        return tuple(name for name, is_empty in references.items() if is_empty)

    def names(self, subsystem: str | None = None) -> list[str]:
        """The knobs that the user set. With a subsystem, its prefixed knobs are also there bare."""
        view = self._view(subsystem)
        given = [entry.name for entry in view.entries.values() if entry.origin]
        names = {name.upper(): name for name in [*given, *map(view.bare, given)]}
        return [names[key] for key in sorted(names)]

    def daemons(self, subsystem: str) -> tuple[str, ...]:
        """Those of this subsystem that DAEMON_LIST starts. Each can stand for `subsystem`."""
        return self._daemons(subsystem, started=True)

    def local_daemons(self, subsystem: str) -> tuple[str, ...]:
        """Those with a local name that the config defines, but that DAEMON_LIST does not start."""
        return self._daemons(subsystem, started=False)

    def error(self, knob: str, cause: str, subsystem: str | None = None) -> BadInput:
        """An error that says "KNOB cause" at the knob's file and line."""
        return refusal(f"{knob} {cause}", self.origin(knob, subsystem))

    def _daemons(self, subsystem: str, *, started: bool) -> tuple[str, ...]:
        alike = (each for each in self._started if each.subsystem == subsystem.upper())
        return tuple(each.name for each in alike if self._started[each] == started)

    def _view(self, subsystem: str | None) -> Macros:
        name = (subsystem or "TOOL").upper()
        return self._views.get(name) or as_seen_by(Identity(name, name), self._views["TOOL"])

    def _entry(self, knob: str, subsystem: str | None) -> Entry:
        return self._view(subsystem).lookup(knob) or Entry(knob, "")

    def _expanded(self, knob: str, subsystem: str | None) -> Expansion:
        """As in HTCondor, a knob that cannot be expanded is an error only for whoever asks."""
        try:
            return self._view(subsystem).value(knob)
        except BadMacro as error:
            raise self.error(knob, str(error), subsystem) from None

    def _evaluate(self, knob: str, subsystem: str | None, wanted: str) -> float | None:
        if (text := self.get(knob, subsystem)) is None:
            return None
        if len(text) > MAX_TYPED_CHARACTERS:
            limit = f"{MAX_TYPED_CHARACTERS:,} characters"
            raise self.error(knob, f"must be {wanted}, in at most {limit}", subsystem)
        if (value := as_number(constant(text))) is None:
            raise self.error(knob, f"must be {wanted}, or an expression that gives one", subsystem)
        return value


def read_config(
    paths: Sequence[Path], settings: Sequence[str] = (), release: Release | str | None = None
) -> Config:
    """Reads files, config.d directories and dumps in turn, then KNOB=VALUE settings.

    Without a release it takes the one that a dump states, or else 25.
    """
    given = [Path(path) for path in paths]
    lines = [_setting(text, number) for number, text in enumerate(settings, start=1)]
    if release is None:
        release = _stated(Source(p, read_text(p), Release.V25) for p in given if p.is_file())
    files = Files(chosen_release(release), [s.value for s in lines if s.name.upper() == SKIP])
    started, views = read_as_each_daemon(given, [s for s in lines if s.name.upper() != SKIP], files)
    if release is None and (found := _stated(files.sources.values())):  # a dump in a directory
        return read_config(paths, settings, found)
    states_release = any(source.stated_version for source in files.sources.values())
    read, skipped, waived = [*map(str, files.sources)], [*files.skipped], [*files.waived]
    newer = list(dict.fromkeys(files.newer_templates))
    return Config(files.release, states_release, read, skipped, waived, newer, started, views)


@cache
def _without_files(release: Release) -> Config:
    return read_config([], [], release)


def _stated(sources: Iterable[Source]) -> Release | None:
    """The release of the last dump."""
    lines = [line for source in sources if (line := source.stated_version)]
    try:
        return Release.parse(lines[-1].value) if lines else None
    except BadInput as error:
        raise refusal(f"CONDOR_VERSION: {error.cause}", lines[-1].origin) from None


def _setting(text: str, number: int) -> Line:
    if not (setting := _SETTING.fullmatch(tidy(text).strip())):
        raise BadInput("expected KNOB=VALUE on one line, such as RANK=0", SET_OPTION)
    return Line(Origin(SET_OPTION, number), "=", setting[1], setting[2].strip())
