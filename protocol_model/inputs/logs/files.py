"""Opens a log, tells whose it is, and hands out its lines in batches."""

import codecs
import gzip
import re
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from io import BufferedIOBase, BytesIO
from itertools import chain, compress, count
from pathlib import Path
from typing import TypeVar

from protocol_model.errors import BadInput
from protocol_model.inputs.logs import match_logs, start_log
from protocol_model.inputs.logs.lines import DIGITS_TO_ZERO, PREFIX, Clock, Meanings

T = TypeVar("T")

BATCH_BYTES = 1 << 18
_GZIP = b"\x1f\x8b"
_ROTATED = re.compile(r"\.(old|\d+(T\d+)?)(\.gz)?$")
_ROTATION = re.compile(rb"Now in new log file \S*(?:(Start)d?|Negotiator|Match|Sched)Log")
_MAIL_WIDTH = 68
_WRAPPABLE = re.compile(rb"State change:|Changing (?!.*-> \w)|Matched \d|Remote owner is$")


class Log:
    """One file. It is read once, so it may be a pipe."""

    def __init__(self, path: Path, opened: ExitStack, progress: Callable[[int], None]) -> None:
        self.name = str(path)
        self.clock = Clock()
        self.last_line = b""
        """The last with a timestamp, of those read so far."""
        self.is_cut_off = False
        """Whether the last batch ends in the middle of a line."""
        self.line_count = 0
        self.says_anything = False
        self._progress = progress
        self._chunks = self._read(path, opened)
        opened.callback(self._chunks.close)
        self.is_start_log, self.first_line = self._recognise()

    @property
    def looks_older(self) -> bool:
        """Than a file that starts in the same second."""
        return b"STARTING UP" in self._first_chunk[:500] or bool(_ROTATED.search(self.name))

    def batches(
        self, meanings: Meanings[T], base: int = 0
    ) -> Iterator[Iterator[tuple[int, bytes, T]]]:
        """The number (plus `base`), text and meaning of each line that has a meaning."""
        for chunk in chain([self._first_chunk], self._chunks):
            lines = _lines(chunk)
            found = list(map(meanings.__getitem__, _lines(chunk.translate(DIGITS_TO_ZERO))))
            self.last_line = next(filter(PREFIX.match, reversed(lines)), self.last_line)
            self.is_cut_off = not chunk.endswith((b"\n", b"\r"))
            numbered = zip(count(base + self.line_count + 1), lines, found)
            self.line_count += len(lines)
            self.says_anything = self.says_anything or any(found)
            yield compress(numbered, found)  # type: ignore[arg-type]  # It drops each None.
            self.clock(self.last_line)

    def _recognise(self) -> tuple[bool, bytes]:
        whose, first_line = Meanings(_whose), b""
        for chunk in self._chunks:
            first_line = first_line or next(filter(PREFIX.match, chunk.splitlines()), b"")
            shapes = chunk.translate(DIGITS_TO_ZERO).splitlines()
            for verdict in map(whose.__getitem__, shapes):
                if verdict is not None:
                    self._first_chunk = chunk
                    return verdict, first_line
            self.line_count += len(shapes)
        raise BadInput(
            "no line is from a StartLog, NegotiatorLog, MatchLog or SchedLog: expected UTF-8 "
            "text such as `12/31/26 21:05:07 slot1: Changing activity: Idle -> Busy`",
            self.name,
        )

    def _read(self, path: Path, opened: ExitStack) -> Generator[bytes, None, None]:
        try:
            raw = opened.enter_context(path.open("rb"))
            file: BufferedIOBase = gzip.open(raw) if raw.peek(2).startswith(_GZIP) else raw  # noqa: SIM115
            position = 0
            chunk = file.read(BATCH_BYTES).removeprefix(codecs.BOM_UTF8)
            if len(chunk) < BATCH_BYTES - len(codecs.BOM_UTF8):
                chunk = _unwrapped(chunk)
            while chunk:
                yield chunk if chunk.endswith(b"\n") else chunk + file.readline(BATCH_BYTES)
                if raw.seekable():
                    self._progress(raw.tell() - position)
                    position = raw.tell()
                chunk = file.read(BATCH_BYTES)
            raw.close()
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise BadInput(f"cannot be read: {cause}", path) from None


def _lines(chunk: bytes) -> list[bytes]:
    """`readlines` is twice as fast, but knows only one line ending."""
    return chunk.splitlines() if b"\r" in chunk else BytesIO(chunk).readlines()


def _whose(shape: bytes, start: int) -> bool | None:
    if start_log.is_start_log(shape, start):
        return True
    # At a high debug level, a whole file may have no other line that tells.
    if rotation := _ROTATION.match(shape, start):
        return bool(rotation[1])
    return False if match_logs.parse(shape, start) else None


def _unwrapped(excerpt: bytes) -> bytes:
    """Rejoins the lines that a mail program has wrapped. Each line keeps its number."""
    lines = excerpt.replace("\N{NO-BREAK SPACE}".encode(), b" ").splitlines(keepends=True)
    head = None
    for place, line in enumerate(lines):
        rest = line.lstrip(b"> \t")
        if PREFIX.match(line):
            head = place
        elif head is not None and _was_wrapped(lines[head].rstrip(), rest):
            lines[head] = lines[head].rstrip() + b" " + rest
            lines[place] = b"\n"
        else:
            head = None
    return b"".join(lines)


def _was_wrapped(line: bytes, rest: bytes) -> bool:
    word = re.match(rb"(?:->|[\w(<:]|- )\S*", rest)
    return bool(word and len(line) + len(word[0]) >= _MAIL_WIDTH and _WRAPPABLE.search(line))
