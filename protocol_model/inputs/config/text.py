"""A config file's text, as people save and paste it, made ready for HTCondor's parser."""

import operator
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from protocol_model.errors import BadInput
from protocol_model.history.release import Release

MAX_FILE_BYTES = 2 << 20
MAX_LINES = 30_000  # HTCondor keeps a line number in 16 bits

_INVISIBLE = str.maketrans("\xa0\u2007\u2009\u202f", "    ", "\ufeff\u200b\u2060")
_MAIL_QUOTE = re.compile(r"^[ \t]*>[> \t]*", re.MULTILINE)
_UNQUOTED_LINE = re.compile(r"^[ \t]*[^>\s]", re.MULTILINE)
_DUMP_PROMPT = re.compile(r"\A(\s*)(?:[^#=\s][^=\n]{0,200})?\bcondor_config_val\b.{0,80} -dump\b.*")
_DUMP_HEADING = re.compile(
    r"^[ \t]*# (Configuration from (machine: |\w+ on \S+ <)|Contributing configuration file\(s\):)",
    re.MULTILINE,
)
_HERE_DOCUMENT = re.compile(r"[^\s=:]+\s+@=\s*(.*)")
_VERSION_TEST = re.compile(
    r"(:?(?:el)?if\s+!?)\s*version\s*([<>=!]=|[<>])\s*v?(\d{1,4}(?:\.\d{1,4}){1,2})", re.IGNORECASE
)
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


class Statement(NamedTuple):
    """One line with its continuations, or a whole `NAME @=tag ... @tag`."""

    first: int
    last: int
    text: str


def read_text(path: Path) -> str:
    try:
        if not stat.S_ISREG(path.stat().st_mode) and path != Path("/dev/null"):
            raise BadInput("not a regular file; save the config to a file first", path)
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadInput(f"cannot read the config: {error.strerror}", path) from None
    if len(data) > MAX_FILE_BYTES:
        raise BadInput(f"a config file may have at most {MAX_FILE_BYTES >> 20} MB", path)
    if b"\0" in data:
        raise BadInput("the file is binary or UTF-16; a config is plain text in UTF-8", path)
    text = tidy(data.decode(errors="replace"))
    if text.count("\n") > MAX_LINES:
        raise BadInput(f"a config file may have at most {MAX_LINES:,} lines", path)
    return text


def tidy(text: str) -> str:
    """Undoes what editors and mail do to text. Line numbers stay."""
    text = re.sub(r"\r{0,2}\n|\r", "\n", text).translate(_INVISIBLE)
    return text if _UNQUOTED_LINE.search(text) else _MAIL_QUOTE.sub("", text)


def is_dump(text: str) -> bool:
    """Whether this is the output of `condor_config_val -dump`."""
    return bool(_DUMP_HEADING.search(text) or _DUMP_PROMPT.match(text))


def lines_for(text: str, release: Release) -> list[str]:
    """The lines to parse: no shell prompt above a dump, and `if version` as `release` has it."""
    text = _DUMP_PROMPT.sub(r"\1", text)
    return [_decide_version(line, release) for line in text.split("\n")]


def _decide_version(line: str, release: Release) -> str:
    if not (test := _VERSION_TEST.fullmatch(line.strip())):
        return line
    wanted = tuple(int(part) for part in test[3].split("."))
    return f"{test[1]}{_COMPARISONS[test[2]](release.version[: len(wanted)], wanted)}"


def statements(lines: list[str]) -> Iterator[Statement]:
    joined = _join_continuations(lines)
    for statement in joined:
        if here := _HERE_DOCUMENT.fullmatch(statement.text):
            end = next((s.last for s in joined if s.text == f"@{here[1]}"), len(lines))
            statement = statement._replace(last=end)
        yield statement


def _join_continuations(lines: list[str]) -> Iterator[Statement]:
    parts: list[str] = []
    first = 0
    for number, line in enumerate((line.strip() for line in [*lines, ""]), start=1):
        if line.startswith("#"):
            continue
        first = first if parts else number
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if text := "".join(parts).strip():
                yield Statement(first, min(number, len(lines)), text)
            parts = []
