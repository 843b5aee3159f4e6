"""The files of one config: those that were read, and those that were not."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from protocol_model.errors import BadInput
from protocol_model.history.release import Release
from protocol_model.inputs.config.macros import Expansion
from protocol_model.inputs.config.origin import SKIP, Origin, Skipped, refusal
from protocol_model.inputs.config.source import Source
from protocol_model.inputs.config.stand_ins import DETECTED_KNOBS
from protocol_model.inputs.config.text import read_text

MAX_FILES = 500
MAX_STATEMENTS = 30_000
MAX_TOTAL_CHARACTERS = 8 << 20

_DUMP = "give the output of `condor_config_val -dump` instead"


class Files:
    def __init__(self, release: Release, to_skip: Sequence[str]) -> None:
        self.skipped: dict[Skipped, None] = {}
        self.waived: dict[str, None] = {}
        self.newer_templates: list[str] = []
        self.sources: dict[Path, Source] = {}
        self.release, self._to_skip = release, to_skip
        self._characters = self._statements = 0

    def source(self, path: Path) -> Source:
        if path not in self.sources:
            self.sources[path] = Source(path, read_text(path), self.release)
            self._characters += len(self.sources[path].text)
            if len(self.sources) > MAX_FILES or self._characters > MAX_TOTAL_CHARACTERS:
                limit = f"{MAX_FILES} files, and {MAX_TOTAL_CHARACTERS >> 20} MB in all"
                raise BadInput(f"a config may have at most {limit}", path)
        return self.sources[path]

    def begin_daemon(self) -> None:
        self._statements = 0

    def note(self, source: Source) -> None:
        """Counts a file each time that it is included."""
        self._statements += len(source.lines) or 1
        if self._statements > MAX_STATEMENTS:
            raise BadInput(f"a config may have at most {MAX_STATEMENTS:,} statements", source.path)
        for cause in source.gaps:
            if not self.passes_over(start := Origin(str(source.path), 1)):
                said = (
                    f"This dump {cause}. Give the whole output of `condor_config_val -dump`, or "
                    f"confirm that it lacks nothing with {_option(str(start))}."
                )
                self.skipped[Skipped(start.file, start, said)] = None

    def find(self, name: str, made: Expansion, origin: Origin, by: str) -> Path | None:
        """HTCondor looks in the working directory; a copied config has its parts beside it."""
        places = [Path(name), Path(origin.file).parent / name] if name else []
        found = next((path for path in places if exists(path)), None)
        if found and not made.depends_on:
            return found
        if self._waives(name):
            return found
        if self.passes_over(origin):
            return None
        said = [f"{by} names {name or 'nothing'}{'' if found else ', which is not here'}."]
        if made.depends_on:
            said.append(f"The name rests on {' and '.join(sorted(made.depends_on))}.")
            if knobs := sorted(DETECTED_KNOBS.intersection(map(str.upper, made.references))):
                said.append(f"Give the real value with --set {knobs[0]}=VALUE.")
        if not found:
            said.append(f"Copy it here, or {_DUMP}.")
        fact = "no machine reads another file for it" if found else "your pool has none either"
        said.append(f"If {fact}, confirm that with {_option(name or str(origin))}.")
        self.skipped[Skipped(name, origin, " ".join(said))] = None
        return found

    def leave_unread(self, name: str, origin: Origin, cause: str) -> None:
        ways = f"{_DUMP.capitalize()}, or pass over the line with {_option(str(origin))}"
        self.skipped[Skipped(name, origin, f"{name} {cause}, so it was not read. {ways}.")] = None

    def passes_over(self, origin: Origin) -> bool:
        """Whether the user has said to skip this line. The end of the file's path is enough."""
        place = f"{Path(origin.file).absolute()}:{origin.line}"
        return any(
            (each == str(origin) or place.endswith(f"/{each}")) and self._waives(each)
            for each in self._to_skip
        )

    def command_refusal(self, origin: Origin) -> BadInput:
        return refusal(
            f"the config would run a command, so it is refused and nothing was run. You can "
            f"{_DUMP}. Or skip this line with {_option(str(origin))}; if the command sets what "
            "matters, run it yourself and give its output as one more config",
            origin,
        )

    def _waives(self, name: str) -> bool:
        if name in self._to_skip:
            self.waived[name] = None
        return name in self._to_skip


def exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError as error:
        raise BadInput(f"cannot read the config: {error.strerror}", path) from None


def _option(skipped: str) -> str:
    return f"--set {shlex.quote(f'{SKIP}={skipped}')}"
