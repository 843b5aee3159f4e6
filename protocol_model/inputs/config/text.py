"""A config file's text, as people save and paste it, cut into statements."""

import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from protocol_model.errors import BadInput

MAX_FILE_BYTES = 2 << 20

_INVISIBLE = str.maketrans("\xa0\u2007\u2009\u202f", "    ", "\ufeff\u200b\u2060")
_MAIL_QUOTE = re.compile(r"^[ \t]*+>[> \t]*", re.MULTILINE)
_UNQUOTED_LINE = re.compile(r"^[ \t]*+[^>\s]", re.MULTILINE)
_HERE_DOCUMENT = re.compile(r"[^\s=:]++\s++@=\s*+(.*)")


class Statement(NamedTuple):
    """One line with its continuations, or a whole `NAME @=tag ... @tag`."""

    first: int
    last: int
    text: str
    body: str | None = None
    """What stands between the tags, if both are there."""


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
    return tidy(data.decode(errors="replace"))


def tidy(text: str) -> str:
    """Undoes what editors and mail do to text. Line numbers stay."""
    text = re.sub(r"\r{0,2}\n|\r", "\n", text).translate(_INVISIBLE)
    return text if _UNQUOTED_LINE.search(text) else _MAIL_QUOTE.sub("", text)


def statements(lines: list[str], *, comments_continue: bool = False) -> Iterator[Statement]:
    joined = _join_continuations(lines, comments_continue)
    for statement in joined:
        if here := _HERE_DOCUMENT.fullmatch(statement.text):
            statement = statement._replace(last=len(lines))
            body: list[str] = []
            for line in joined:
                if line.text == f"@{here[1]}":
                    statement = statement._replace(last=line.last, body="\n".join(body))
                    break
                body.append(line.text)
        yield statement


def _join_continuations(lines: list[str], comments_continue: bool) -> Iterator[Statement]:
    """(config.cpp: getline_implementation)"""
    parts: list[str] = []
    first = 0
    for number, line in enumerate((line.strip() for line in [*lines, ""]), start=1):
        if not parts and line.lower() in ("#opt:oldcomment", "#opt:newcomment"):
            comments_continue = "old" in line.lower()
        if line.startswith("#") and not comments_continue:
            if not parts:
                continue
            line = line[-1]  # HTCondor keeps this much of a comment in a continued line.
        first = first if parts else number
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if (text := "".join(parts).lstrip()) and not text.startswith("#"):
                yield Statement(first, min(number, len(lines)), text)
            parts = []
