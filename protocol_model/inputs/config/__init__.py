"""Reads an HTCondor config with HTCondor's own parser, in a child process that can run nothing."""

import math
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from protocol_model.errors import BadInput, CheckerFault
from protocol_model.history.release import Release, chosen_release
from protocol_model.inputs.config.table import SET_OPTION, Knob, Origin, Table, refusal
from protocol_model.inputs.config.text import read_text, tidy

__all__ = ["Config", "Origin", "read_config"]

MAX_TYPED_CHARACTERS = 2_000

_CHILD = (
    "import sys; sys.path[:] = sys.argv[1:];"
    "from protocol_model.inputs.config.child import main; main()"
)
_SETTING = re.compile(r"([A-Za-z0-9_.]+)[ \t]*=([^\n\0]*)")
_UNSET = Knob("", "", None, ())

Default = TypeVar("Default")


@dataclass(frozen=True)
class Config:
    """Every knob's expanded text. Names are case-blind.

    `subsystem` is STARTD, NEGOTIATOR, COLLECTOR, SCHEDD, or None for what a tool sees.
    """

    release: Release
    _tables: Mapping[str, Table] = field(repr=False, hash=False)  # may hold passwords

    def get(self, knob: str, subsystem: str | None = None) -> str | None:
        """The text that condor_config_val gives, or None if it is unset or empty."""
        text = self._knob(knob, subsystem).text
        if text is None:
            cause = "has a macro function, such as $INT() or $CHOICE(), with a bad argument"
            raise self.error(knob, cause, subsystem)
        return text or None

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
        """The first line of the statement that set it last, or None for a default."""
        return self._knob(knob, subsystem).origin

    def depends_on(self, knob: str, subsystem: str | None = None) -> tuple[str, ...]:
        """What else decides the value, if anything: then `get` has only a fixed stand-in.

        Some of "detected cores", "detected memory", "the machine", "$RANDOM" and "$ENV".
        """
        return self._knob(knob, subsystem).depends_on

    def names(self, subsystem: str | None = None) -> list[str]:
        """The knobs that the user set. With a subsystem, its prefixed knobs are also there bare."""
        knobs = self._table(subsystem).knobs
        return [knobs[key].name for key in sorted(knobs) if knobs[key].origin]

    def daemons(self, subsystem: str) -> tuple[str, ...]:
        """Those of this subsystem that DAEMON_LIST starts. Each can stand for `subsystem`."""
        return (subsystem,) * (subsystem in map(str.upper, self.items("DAEMON_LIST")))

    @property
    def files(self) -> list[str]:
        """Every file that was read."""
        return list(dict.fromkeys(file for t in self._tables.values() for file in t.files))

    @property
    def skipped(self) -> list[str]:
        """Optional files and directories that the config names but that are not here."""
        return list(dict.fromkeys(file for t in self._tables.values() for file in t.skipped))

    def error(self, knob: str, cause: str, subsystem: str | None = None) -> BadInput:
        """An error that says "KNOB cause" at the knob's file and line."""
        return refusal(f"{knob} {cause}", self.origin(knob, subsystem))

    def _table(self, subsystem: str | None) -> Table:
        return self._tables.get((subsystem or "").upper(), self._tables["TOOL"])

    def _knob(self, knob: str, subsystem: str | None) -> Knob:
        return self._table(subsystem).knobs.get(knob.upper(), _UNSET)

    def _evaluate(self, knob: str, subsystem: str | None, wanted: str) -> float | None:
        if (text := self.get(knob, subsystem)) is None:
            return None
        if len(text) > MAX_TYPED_CHARACTERS:
            limit = f"{MAX_TYPED_CHARACTERS:,} characters"
            raise self.error(knob, f"must be {wanted}, in at most {limit}", subsystem)
        value = _constant(text)
        if not isinstance(value, int | float) or not math.isfinite(value):
            raise self.error(knob, f"must be {wanted}, or an expression that gives one", subsystem)
        return value


def _constant(text: str) -> object:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if re.fullmatch(r"[+-]?[0-9]{1,18}", text):
        return int(text)
    if re.fullmatch(r"[+-]?([0-9]+\.[0-9]*|\.[0-9]+)", text):
        return float(text)
    import classad2

    try:
        value = classad2.ExprTree(text).eval()
    except (classad2.ClassAdException, ValueError):
        return None
    return None if isinstance(value, classad2.Value) else value


def read_config(
    paths: Sequence[Path], settings: Sequence[str] = (), release: Release | str | None = None
) -> Config:
    """Reads files, config.d directories and dumps in turn, then KNOB=VALUE settings."""
    release = chosen_release(release)
    request = (
        [_for_child(Path(path)) for path in paths],
        [_setting(text) for text in settings],
        release,
    )
    if sys.platform != "linux":
        raise BadInput("reading a config needs the htcondor package, which is for Linux only")
    search_path = [str(Path(__file__).parents[3]), *filter(os.path.isabs, sys.path)]
    child = subprocess.run(
        [sys.executable, "-I", "-S", "-B", "-X", "utf8", "-c", _CHILD, *search_path],
        input=pickle.dumps(request),
        capture_output=True,
        env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
        check=False,
    )
    if child.returncode:
        raise CheckerFault(f"the config reader ended with status {child.returncode}")
    answer = pickle.loads(child.stdout)
    if isinstance(answer, Exception):
        raise answer
    return Config(release, answer)


def _for_child(path: Path) -> Path:
    """/dev/stdin and /dev/fd/N would mean the child's own."""
    if not path.is_relative_to("/dev"):
        return path
    read_text(path)
    return path.resolve()


def _setting(text: str) -> tuple[str, str]:
    if not (setting := _SETTING.fullmatch(tidy(text).strip())):
        raise BadInput("expected KNOB=VALUE on one line, such as RANK=0", SET_OPTION)
    return setting[1], setting[2].strip()
