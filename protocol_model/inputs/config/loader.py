"""Reads a config's files in HTCondor's order, for each daemon. (condor_config.cpp: real_config)"""

import re
from collections.abc import Sequence
from pathlib import Path

from protocol_model.errors import BadInput
from protocol_model.history.defaults import defaults
from protocol_model.history.release import Release
from protocol_model.inputs.config.daemons import SUBSYSTEMS, Identity, listed, with_local_names
from protocol_model.inputs.config.files import Files, exists
from protocol_model.inputs.config.functions import BadMacro
from protocol_model.inputs.config.interpreter import Interpreter
from protocol_model.inputs.config.macros import Entry, Expansion, Macros
from protocol_model.inputs.config.origin import Origin, refusal
from protocol_model.inputs.config.source import Line
from protocol_model.inputs.config.stand_ins import DETECTED, DETECTED_KNOBS

_FILE, _DIRECTORY = "LOCAL_CONFIG_FILE", "LOCAL_CONFIG_DIR"
_EXCLUDE = "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP"


def read_as_each_daemon(
    paths: Sequence[Path], settings: Sequence[Line], files: Files
) -> tuple[dict[Identity, bool], dict[str, Macros]]:
    """The daemons and whether each is started, and what is seen under each name."""
    master = _Loader(Identity("MASTER", "MASTER"), files, settings).load(paths)
    own = {key.partition(".")[2] for key in [*master.defaults, *master.entries]}
    reads_alike = not master.asked & {*own, "SUBSYSTEM", "LOCALNAME"}
    try:
        started = dict.fromkeys(listed(master), True)
    except BadMacro as error:
        entry = master.lookup("DAEMON_LIST")
        raise refusal(f"DAEMON_LIST {error}", entry.origin if entry else None) from None
    names = {daemon.name for daemon in started}
    started |= {each: False for each in with_local_names(master) if each.name not in names}
    local = [daemon for daemon in started if daemon.name != daemon.subsystem]
    views = {
        daemon.name: as_seen_by(daemon, master)
        if reads_alike
        else _Loader(daemon, files, settings).load(paths)
        for daemon in [*local, *(Identity(each, each) for each in SUBSYSTEMS)]
    }
    for view in views.values():
        Interpreter(view, files).apply_auto_use()
    return started, views


def as_seen_by(daemon: Identity, other: Macros) -> Macros:
    macros = Macros(daemon.prefixes, other.defaults, dict(other.entries))
    _introduce(macros, daemon)
    return macros


def _before_any_file(daemon: Identity, release: Release) -> Macros:
    macros = Macros(daemon.prefixes, defaults(release))
    for cause, values in DETECTED.items():
        for name, raw in values.items():
            macros.put(Entry(name, raw, depends_on=frozenset([cause])))
    macros.put(Entry("CONDOR_VERSION", str(release)))
    _introduce(macros, daemon)
    return macros


def _introduce(macros: Macros, daemon: Identity) -> None:
    macros.put(Entry("SUBSYSTEM", daemon.subsystem))
    macros.put(Entry("LOCALNAME", daemon.name))


class _Loader:
    def __init__(self, daemon: Identity, files: Files, settings: Sequence[Line]) -> None:
        self._daemon, self._files, self._settings = daemon, files, settings
        self._macros = _before_any_file(daemon, files.release)
        self._interpreter = Interpreter(self._macros, files)
        self._seen: set[Path] = set()
        self._followed: set[str] = set()

    def load(self, paths: Sequence[Path]) -> Macros:
        self._files.begin_daemon()
        if paths:
            self._macros.put(Entry("CONFIG_ROOT", str(paths[0].absolute().parent)))
        # A setting that says on what machine, or which files to read, is needed before them.
        self._apply_settings(*DETECTED_KNOBS, _EXCLUDE)
        self._seen = {file.resolve() for p in paths for file in self._files_of(p) if exists(file)}
        for path in paths:
            self._read_given(path)
        if not paths:
            self._follow_locals()
        self._interpreter.run_lines(self._settings)
        _introduce(self._macros, self._daemon)
        return self._macros

    def _apply_settings(self, *knobs: str) -> None:
        self._interpreter.run_lines([each for each in self._settings if each.name.upper() in knobs])

    def _read_given(self, path: Path) -> None:
        sources = [self._files.source(file) for file in self._files_of(path)]
        if not sources:
            raise BadInput("the directory has no config file", path)
        for source in sources:
            if source.mistaken:
                cause = f"{source.mistaken}, and no config"
                raise BadInput(f"{cause}; give `condor_config_val -dump` output", source.path)
        if not any(source.lines for source in sources) and path != Path("/dev/null"):
            raise BadInput(
                "the config is empty: it sets nothing. For HTCondor's defaults, give /dev/null",
                path,
            )
        for source in sources:
            self._interpreter.run(source)
        if any(source.is_dump for source in sources):  # It holds its local files' knobs.
            self._followed.update(self._listed(_DIRECTORY), self._listed(_FILE))
        self._follow_locals()

    def _files_of(self, path: Path) -> list[Path]:
        try:
            if not path.is_dir():
                return [path]
            files = sorted((file for file in path.iterdir() if not file.is_dir()), key=bytes)
            excluded = self._value(_EXCLUDE).text
            return [file for file in files if not (excluded and re.search(excluded, file.name))]
        except OSError as error:
            raise BadInput(f"cannot read the config: {error.strerror}", path) from None
        except re.error:
            raise refusal(f"{_EXCLUDE} is no regular expression", self._origin(_EXCLUDE)) from None

    def _follow_locals(self) -> None:
        """The directories, the files, then any directory that those named."""
        self._follow_directories()
        pending = self._unfollowed(_FILE)
        while pending:
            name, origin = pending.pop(0)
            if "|" in name:
                self._followed.add(name)
                if not self._files.passes_over(origin):
                    raise self._files.command_refusal(origin)
            elif path := self._find(name, origin, _FILE):
                self._read_once(path)
            if self._listed(_FILE):  # The file may have changed the list.
                pending = self._unfollowed(_FILE)
        self._follow_directories()

    def _follow_directories(self) -> None:
        for name, origin in self._unfollowed(_DIRECTORY):
            if (folder := self._find(name, origin, _DIRECTORY)) and folder.is_dir():
                for file in self._files_of(folder):
                    if not file.name.endswith("|"):
                        self._read_once(file)
                    elif not self._files.passes_over(command := Origin(str(file), 1)):
                        raise self._files.command_refusal(command)

    def _unfollowed(self, knob: str) -> list[tuple[str, Origin]]:
        self._apply_settings(knob, _EXCLUDE)
        names, origin = self._listed(knob), self._origin(knob)
        may_name_others = not names and self._value(knob).depends_on
        if origin and may_name_others and not self._files.passes_over(origin):
            self._files.leave_unread(knob, origin, "is set on some machines only")
        return [(name, origin) for name in names if origin and name not in self._followed]

    def _listed(self, knob: str) -> list[str]:
        value = self._value(knob).text
        return [value] if "|" in value else re.findall(r"[^,\s]+", value)

    def _find(self, name: str, origin: Origin, knob: str) -> Path | None:
        self._followed.add(name)
        return self._files.find(name, self._value(knob), origin, knob)

    def _read_once(self, path: Path) -> None:
        if not exists(path) or path.resolve() not in self._seen:
            self._interpreter.run(self._files.source(path))
            self._seen.add(path.resolve())

    def _value(self, knob: str) -> Expansion:
        try:
            return self._macros.value(knob)
        except BadMacro as error:
            raise refusal(f"{knob} {error}", self._origin(knob)) from None

    def _origin(self, knob: str) -> Origin | None:
        entry = self._macros.lookup(knob)
        return entry.origin if entry else None
