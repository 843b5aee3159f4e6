"""Feeds a config's files to the parser in HTCondor's order, for one subsystem."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from protocol_model.errors import BadInput
from protocol_model.history.defaults import DEFAULTS
from protocol_model.history.release import Release
from protocol_model.inputs.config.errors import (
    BAD_ARGUMENT,
    RUNS_A_COMMAND,
    explain,
    stopping_place,
)
from protocol_model.inputs.config.library import Library
from protocol_model.inputs.config.sandbox import Died, attempt, complained
from protocol_model.inputs.config.source import INCLUDE_REQUEST, Source
from protocol_model.inputs.config.stand_ins import DETECTED_KNOBS, Watch, stand_ins
from protocol_model.inputs.config.table import SET_OPTION, Origin, refusal
from protocol_model.inputs.config.text import is_dump, read_text

MAX_FILES = 500
MAX_INCLUDE_DEPTH = 19  # HTCondor's own
MAX_STATEMENTS = 15_000  # the parser takes quadratic time over new knobs
MAX_TOTAL_CHARACTERS = 8 << 20

_LOCAL_KNOBS = re.compile(r"(REQUIRE_)?LOCAL_CONFIG_\w+", re.IGNORECASE)


class Loader:
    def __init__(
        self,
        library: Library,
        subsystem: str,
        release: Release,
        reach: Callable[[Any], None],
        *,
        wary: bool,
    ) -> None:
        """A wary loader tries each file in a fork first, and so can say why the parser exits."""
        self._wary = wary
        self.library = library
        self.subsystem = subsystem
        self.release = release
        self.sources: dict[str, Source] = {}
        self.skipped: list[str] = []
        self.undecided: list[tuple[Source, tuple[str, ...]]] = []  # an `if` rests on a stand-in
        self._reach = reach
        self._seen: set[Path] = set()
        self._followed: set[str] = set()
        self._characters = self._statements = 0
        self._overrides: dict[str, str] = {}

    def load(self, paths: Sequence[Path], settings: Sequence[tuple[str, str]]) -> None:
        self._reach(None)
        self.library.start(self.subsystem)
        preset = (
            stand_ins(self.subsystem, self.release)
            | DEFAULTS[min((r for r in DEFAULTS if r >= self.release), default=Release.V25)]
        )
        # A setting that says which files to read, or on what machine, is needed before them.
        preset |= {name: raw for name, raw in settings if name.upper() in DETECTED_KNOBS}
        self._overrides = {name: raw for name, raw in settings if _LOCAL_KNOBS.fullmatch(name)}
        if paths:
            preset["CONFIG_ROOT"] = str(paths[0].absolute().parent)
        for name, raw in preset.items():
            self.library.insert(name, raw)
        given = [file for path in paths for file in self._files_of(path)]
        self._seen = {file.resolve() for file in given if _exists(file)}
        for path in paths:
            self._read_given(path)
        if not paths:
            self._follow_locals()
        for number, (name, raw) in enumerate(settings, start=1):
            self._parse(self._source(Origin(SET_OPTION, number), f"{name} = {raw}"))
        self.library.apply_auto_use()

    def origin(self, source: str, line: int) -> Origin | None:
        if source in self.sources:
            return self.sources[source].origin(line)
        return self._origin_of(source) if source.upper().startswith("AUTO_USE_") else None

    def _origin_of(self, knob: str) -> Origin | None:
        names = (f"{self.subsystem}.{knob}".upper(), knob.upper())
        entries = {entry.name.upper(): entry for entry in self.library.entries()}
        entry = next((entries[name] for name in names if name in entries), None)
        return self.origin(entry.source, entry.line) if entry else None

    def _read_given(self, path: Path) -> None:
        if not (files := self._files_of(path)):
            raise BadInput("the directory has no config file", path)
        for file in files:
            self._read(file)
        if not path.is_dir() and is_dump(read_text(path)):  # it holds its local files' knobs
            self._followed.update(
                self._listed("LOCAL_CONFIG_DIR"), self._listed("LOCAL_CONFIG_FILE")
            )
        self._follow_locals()

    def _listed(self, knob: str) -> list[str]:
        value = self.library.expand(knob)
        return [value] if "|" in value else re.findall(r"[^,\s]+", value)

    def _files_of(self, path: Path) -> list[Path]:
        try:
            if not path.is_dir():
                return [path]
            files = sorted((file for file in path.iterdir() if not file.is_dir()), key=bytes)
            excluded = self.library.expand("LOCAL_CONFIG_DIR_EXCLUDE_REGEXP")
            return [file for file in files if not (excluded and re.search(excluded, file.name))]
        except OSError as error:
            raise BadInput(f"cannot read the config: {error.strerror}", path) from None
        except re.error:
            knob = "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP"
            raise refusal(f"{knob} is no regular expression", self._origin_of(knob)) from None

    def _follow_locals(self) -> None:
        """As `real_config`: the directories, the files, then any directory that those named."""
        self._follow_directories()
        pending = self._unseen("LOCAL_CONFIG_FILE")
        while pending:
            if "|" in (name := pending.pop(0)):
                raise refusal(RUNS_A_COMMAND, self._origin_of("LOCAL_CONFIG_FILE"))
            if path := self._find_local(name, "LOCAL_CONFIG_FILE"):
                self._read_once(path)
            elif self.library.expand("REQUIRE_LOCAL_CONFIG_FILE")[:1].lower() not in ("f", "0"):
                raise refusal(
                    f"LOCAL_CONFIG_FILE names {name}, which is not here; give that file too, "
                    "with --set LOCAL_CONFIG_FILE=, or give `condor_config_val -dump` output",
                    self._origin_of("LOCAL_CONFIG_FILE"),
                )
            if self._listed("LOCAL_CONFIG_FILE"):  # the file may have changed the list
                pending = self._unseen("LOCAL_CONFIG_FILE")
        self._follow_directories()

    def _follow_directories(self) -> None:
        for name in self._unseen("LOCAL_CONFIG_DIR"):
            if (folder := self._find_local(name, "LOCAL_CONFIG_DIR")) and folder.is_dir():
                for file in self._files_of(folder):
                    if file.name.endswith("|"):
                        raise BadInput(RUNS_A_COMMAND, file)
                    self._read_once(file)

    def _unseen(self, knob: str) -> list[str]:
        for name, raw in self._overrides.items():
            self.library.insert(name, raw)
        return [name for name in self._listed(knob) if name not in self._followed]

    def _find_local(self, name: str, knob: str) -> Path | None:
        self._followed.add(name)
        return self._find(name, self._origin_of(knob))

    def _find(self, name: str, origin: Origin | None) -> Path | None:
        """HTCondor looks in the working directory; a copied config has its parts beside it."""
        places = [Path(name), *([Path(origin.file).parent / name] if origin else [])]
        found = next((path for path in places if _exists(path)), None)
        if found is None:
            self.skipped.append(name)
        return found

    def _read_once(self, path: Path) -> None:
        if not _exists(path) or path.resolve() not in self._seen:
            self._read(path)
            self._seen.add(path.resolve())

    def _read(self, path: Path) -> None:
        self._reach(str(path))
        self._parse(self._source(Origin(str(path), 1), read_text(path), (path.resolve(),)))

    def _source(self, start: Origin, text: str, chain: tuple[Path, ...] = ()) -> Source:
        self._characters += len(text)
        if len(self.sources) >= MAX_FILES or self._characters > MAX_TOTAL_CHARACTERS:
            limit = f"{MAX_FILES} files and settings, and {MAX_TOTAL_CHARACTERS >> 20} MB in all"
            raise BadInput(f"a config may have at most {limit}", start.file)
        source = Source(start, text, self.release, chain)
        self._statements += len(source.statements)
        if self._statements > MAX_STATEMENTS:
            raise BadInput(f"a config may have at most {MAX_STATEMENTS:,} statements", start.file)
        self.sources[source.path] = source
        return source

    def _parse(self, source: Source) -> None:
        known = len(self.sources)
        if self._wary or source.includes:
            while not self._parses(source):
                pass
        watch = Watch(self.library)
        self._run_parser(source, self._reach)
        if depends_on := watch.used():
            for part in list(self.sources.values())[known - 1 :]:
                self.undecided.append((part, depends_on))
                self.skipped += [f"the include at {part.origin(n)}" for n in part.includes]

    def knobs_set_by(self, statement: str) -> set[str]:
        """What one statement would set, had its `if` been taken."""
        if assignment := re.match(r"([\w.]+)\s*@?=", statement):
            return {assignment[1].upper()}

        def use(reach: Callable[[Any], None]) -> set[str]:
            reach(None)
            source = Source(Origin(SET_OPTION, 1), statement, self.release)
            self.library.parse(source.path)
            return {e.name.upper() for e in self.library.entries() if e.source == source.path}

        with suppress(Died):  # a template of another release
            return attempt(use) if statement[:3].lower() == "use" else set()
        return set()

    def _parses(self, source: Source) -> bool:
        """A trial in a fork. False if it got as far as an include, which is now filled in."""
        try:
            attempt(lambda reach: self._run_parser(source, reach))
        except Died as died:
            place = stopping_place(died, self.sources)
            request = re.search(f"Line \\d+: {INCLUDE_REQUEST}(.*)", died.said)
            if not (request and place and place[1] in place[0].includes):
                raise explain(died, self.sources, source.start.file) from None
            self._include(*place, request[1].strip())
            return False
        return True

    def _run_parser(self, source: Source, reach: Callable[[Any], None]) -> None:
        reach(source.start.file)
        self.library.parse(source.path)
        if complained():
            raise BadInput(BAD_ARGUMENT, source.start.file)
        if any(name not in self.sources for name in self.library.new_sources()):
            raise BadInput("write each include as `include : FILE`", source.start.file)

    def _include(self, source: Source, line: int, name: str) -> None:
        origin, keywords = source.origin(line), source.includes.pop(line)
        if "command" in keywords or name.endswith("|"):
            raise refusal(RUNS_A_COMMAND, origin)
        if keywords not in ([], ["ifexist"], ["ifexists"]):
            raise refusal("only `include : FILE` and `include ifexist : FILE` are read", origin)
        if not (path := self._find(name, origin)):
            if not keywords:
                raise refusal(f"the included file {name} is not here", origin)
            source.resolve(line, None)
            return
        if len(source.chain) > MAX_INCLUDE_DEPTH:
            cycle = path.resolve() in source.chain
            raise refusal("the file includes itself" if cycle else "includes nest too deep", origin)
        included = self._source(
            Origin(str(path), 1), read_text(path), (*source.chain, path.resolve())
        )
        included.conditional = source.statements[line] in source.conditionals()
        source.resolve(line, included)


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError as error:
        raise BadInput(f"cannot read the config: {error.strerror}", path) from None
