"""Opens a file, and hands out the lines of each log in it in batches."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from io import BufferedIOBase, BytesIO
from itertools import chain, compress, count
from pathlib import Path
from typing import IO, TypeVar

from protocol_model.errors import BadInput
from protocol_model.inputs.logs.lines import DIGITS_TO_ZERO, PREFIX, Clock, Line, Meanings
from protocol_model.inputs.logs.parts import Kind, Part, parts_of
from protocol_model.inputs.packed import READ_ERRORS, cause_of, unpacked

T = TypeVar("T")
Opener = Callable[[], AbstractContextManager[IO[bytes]]]

BATCH_BYTES = 1 << 16
_LONGEST_EXCERPT = 1 << 18
MOST_UNREAD = 20
_LONGEST_RECORD = 5000
"""Lines of an event or an ad."""
_ROTATED = re.compile(r"\.(old|\d+(T\d+)?)(\.gz)?$")
_MAIL_WIDTH = 68
_WRAPPABLE = re.compile(
    rb"State change:|Changing (?!.*-> \w)|Matched \d|Remote owner is$"
    rb"|Shadow pid \d|Started shadow |Job \S+ put on|\) \(\d+\): |Got vacate |Starting a "
    rb"|scheduler universe job |Runn+ing: "
)
_BEGINS_ANEW = re.compile(rb".*\d:\d\d:\d\d|(?!pid)[\w.]+ = |<c>|<\?")
"""A line of some log, and so not the rest of the one before."""
_TIME = re.compile(rb"\d:\d\d:\d\d")
_MAY_HIDE = re.compile(
    rb"(?i)\0|state change|changing|->|evict|preempt|vacat|deactivate"
    rb"|^0\d\d \(|job was|exiting|(?<![\w/])(Cluster|Proc)(Id)?\b"
)


class Unreadable(BadInput):
    """A file that is there, but cannot be read."""


@dataclass
class Unread:
    """The lines of a file that could not be read."""

    file: str
    count: int = 0
    hiding: int = 0
    """How many of them may tell of an eviction."""
    first: dict[bool, list[Line]] = field(default_factory=lambda: {True: [], False: []})
    """A few that may, and a few that may not."""
    failure: str | None = None
    """Why the file could not be read to its end."""

    @property
    def examples(self) -> list[Line]:
        return [*self.first[True], *self.first[False]][:MOST_UNREAD]

    def add(
        self, number: int, raw: bytes, hides: bool = False, stamp_is_read: bool = False
    ) -> None:
        if raw.strip():
            hides = hides or bool(
                _MAY_HIDE.search(raw) or (_TIME.search(raw) and not stamp_is_read)
            )
            self.count, self.hiding = self.count + 1, self.hiding + hides
            if len(self.first[hides]) < MOST_UNREAD:
                self.first[hides].append(Line(self.file, number, raw))

    @contextmanager
    def on_failure(self) -> Iterator[None]:
        """What was read until then still counts."""
        try:
            yield
        except READ_ERRORS as error:
            self.failure = cause_of(error)


class Log:
    """A file, or one of the logs that it joins. It may be read more than once."""

    def __init__(self, part: Part, opener: Opener, unread: Unread, lines_before: int) -> None:
        self.name, self.kind, self.host = unread.file, part.kind, part.host
        self.first_line, self.last_line = part.first, part.last
        self.folder, _, file = self.name.rpartition(os.sep)
        self.stem = _ROTATED.sub("", file)
        self.size = part.ends - part.begins
        self.lines_before = lines_before
        self.unread = self.unread_in_file = unread
        self.clock = Clock(part.leap_day, part.order)
        self.leap_day = part.leap_day
        self.progress: Callable[[int], None] = lambda _: None
        self.line_count = 0
        self.is_cut_off = False
        """Whether the last batch ends in the middle of a line."""
        self.says_anything = False
        self._part, self._opener = part, opener

    @property
    def looks_older(self) -> bool:
        """Than a log that starts in the same second."""
        return b"**" in self.first_line or bool(_ROTATED.search(self.name))

    def opening(self, from_the_end: bool = False) -> bytes:
        """A first look, which does not count as reading it."""
        size = min(self.size, _LONGEST_EXCERPT)
        with self.unread_in_file.on_failure(), self._opener() as file:
            file.seek(self._part.ends - size if from_the_end else self._part.begins)
            return file.read(size)
        return b""

    def chunks(self, *closers: bytes) -> Iterator[tuple[int, bytes]]:
        """Text, with its first line's number. It ends after a line that is one of `closers`."""
        for chunk in self._read(closers):
            if b"\r" in chunk:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            yield self.lines_before + self.line_count + 1, chunk
            self.line_count += chunk.count(b"\n") + (not chunk.endswith(b"\n"))

    def batches(self, meanings: Meanings[T]) -> Iterator[Iterator[tuple[int, bytes, T]]]:
        """The number, text and meaning of each line that has a meaning."""
        latest = self.first_line
        for chunk in self._read(()):
            lines, shapes = _lines(chunk), _lines(chunk.translate(DIGITS_TO_ZERO))
            found = list(map(meanings.__getitem__, shapes))
            first = self.lines_before + self.line_count + 1
            if meanings.unread:
                for place in compress(count(), map(meanings.unread.__contains__, shapes)):
                    self.unread.add(first + place, lines[place])
                meanings.forget_unread()
            self.is_cut_off = not chunk.endswith((b"\n", b"\r"))
            self.line_count += len(lines)
            self.says_anything = self.says_anything or any(found)
            yield compress(zip(count(first), lines, found), found)  # type: ignore[arg-type]
            self.clock(latest := next(filter(PREFIX.match, reversed(lines)), latest))
        if self.unread_in_file.failure:
            self.last_line = latest

    def _read(self, closers: tuple[bytes, ...]) -> Iterator[bytes]:
        if self.line_count:  # What it cannot read, and its progress, are known from the first time.
            self.line_count, self.unread, self.progress = 0, Unread(self.name), lambda _: None
        left = self.size
        with self.unread_in_file.on_failure(), self._opener() as file:
            file.seek(self._part.begins)
            while chunk := file.read(min(left, BATCH_BYTES)):
                pieces, left = [chunk], left - len(chunk)
                while line := file.readline(min(left, BATCH_BYTES)):
                    pieces.append(line)
                    left -= len(line)
                    is_whole = len(pieces) > 2 and (line.rstrip() in closers or line[:3] in closers)
                    if not closers or is_whole or len(pieces) > _LONGEST_RECORD:
                        break
                self.progress(sum(map(len, pieces)))
                yield b"".join(pieces)
            if left:
                raise EOFError("it was cut short while it was read")


def logs_in(path: Path, opened: ExitStack) -> list[Log]:
    """At least one, though it may be of no kind that we know."""
    unread = Unread(os.fsencode(path).decode(errors="backslashreplace"))
    logs, lines = [], 0
    try:
        opener = _opener(path, opened, unread)
        with opener() as file:
            parts = parts_of(partial(_windows, file, unread))
            file.seek(0)
            for part in parts:
                while passed := file.read(min(part.begins - file.tell(), BATCH_BYTES)):
                    lines += passed.count(b"\n")
                logs.append(Log(part, opener, unread, lines))
    except (FileNotFoundError, NotADirectoryError) as error:
        raise BadInput(f"cannot be read: {cause_of(error)}", path) from None
    except READ_ERRORS as error:
        unread.failure = cause_of(error)
    if unread.failure and all(log.kind is Kind.UNKNOWN for log in logs):
        raise Unreadable(f"cannot be read: {unread.failure}", path)
    return logs


def skim(log: Log) -> None:
    """Count a log's lines as unread, unless they are of a daemon that has no say over jobs."""
    for first, chunk in log.chunks():
        if log.kind is Kind.UNKNOWN:
            for number, line in enumerate(chunk.split(b"\n"), first):
                is_report = line.startswith(b"The schedd ")  # The log folder's ScheddRestartReport.
                log.unread.add(number, line, stamp_is_read=is_report or bool(PREFIX.match(line)))


def _windows(file: IO[bytes], unread: Unread) -> Iterator[bytes]:
    file.seek(0)
    with unread.on_failure():
        while window := file.read(BATCH_BYTES) + file.readline(BATCH_BYTES):
            yield window


def _opener(path: Path, opened: ExitStack, unread: Unread) -> Opener:
    """A pipe or a compressed file is copied, since a file is read at least twice."""
    with path.open("rb") as raw:
        file = unpacked(raw)
        blocks, start = _blocks(file, unread), b""
        while len(start) < _LONGEST_EXCERPT and (block := next(blocks, b"")):
            start += block
        if len(start) < _LONGEST_EXCERPT:
            return partial(BytesIO, _unwrapped(start))
        if raw.seekable() and file is raw:
            return lambda: path.open("rb")
        copy = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        copy.writelines(chain([start], blocks))
    return lambda: nullcontext(copy)


def _blocks(file: BufferedIOBase, unread: Unread) -> Iterator[bytes]:
    with unread.on_failure():
        yield from iter(partial(file.read1, BATCH_BYTES), b"")


def _lines(chunk: bytes) -> list[bytes]:
    """`readlines` is twice as fast, but knows only one line ending."""
    return chunk.splitlines() if b"\r" in chunk else BytesIO(chunk).readlines()


def _unwrapped(excerpt: bytes) -> bytes:
    """Undoes a mail program's quoting and wrapping. Each line keeps its number."""
    excerpt = re.sub(rb"(?m)^(?:> ?)+", b"", excerpt.replace("\N{NO-BREAK SPACE}".encode(), b" "))
    lines, head, tail = excerpt.splitlines(keepends=True), None, b""
    for place, line in enumerate(lines):
        rest = line.lstrip(b" \t")
        if PREFIX.match(line):
            head = place
        elif head is not None and _WRAPPABLE.search(lines[head].rstrip()) and _is_full(tail, rest):
            lines[head] = lines[head].rstrip() + b" " + rest
            lines[place] = b"\n"
        else:
            head = None
        tail = line.rstrip()
    return b"".join(lines)


def _is_full(line: bytes, rest: bytes) -> bool:
    """Whether the next word had no room on the line."""
    word = re.match(rb"(?:->|[\w(<:'\"]|- )\S*", rest)
    return bool(word and len(line) + len(word[0]) >= _MAIL_WIDTH and not _BEGINS_ANEW.match(rest))
