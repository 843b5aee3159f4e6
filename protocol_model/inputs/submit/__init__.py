"""Submit files: the jobs that each `queue` line makes. Reading one never runs a command.

HTCondor's own `Submit` is of no use here: it runs commands, and stops at the first `queue`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from protocol_model.errors import BadInput
from protocol_model.inputs.config.text import Statement, statements, tidy
from protocol_model.inputs.submit.commands import Description, Unmodelled, job_ad, unmodelled
from protocol_model.inputs.submit.old_macros import Line, Macros

MAX_BYTES = 20_000_000
MAX_DESCRIPTIONS = 200_000
"""Jobs that may differ are read one by one, up to this many; equal ones are only counted."""

_ASSIGNMENT = re.compile(r"(\+?[A-Za-z_][\w.]*)\s*=(.*)")
_INCLUDE = re.compile(r"(?i)@?include\b([^:=]*):(.*)")
_QUEUE = re.compile(r"(?i)queue(?:\s+(.*))?")
_FOR_EACH = re.compile(r"(?i)(.*?)(?:^|\s)(in|from|matching)(?:\s+|(?=[(\[])|$)(.*)")


@dataclass(frozen=True)
class Jobs:
    """Consecutive jobs with the same ad."""

    ad: Mapping[str, str]
    """Attribute -> expression text, for what the file sets. No two names differ only in case."""
    count: int
    file: Path
    line: int
    unmodelled: tuple[Unmodelled, ...] = ()
    """Commands that may bear on when or where the jobs run, and that the ad does not show."""


def read_submit(path: Path, owner: str = "user") -> list[Jobs]:
    """The file's jobs in the order of the queue. `owner` is the Unix account that submits."""
    reader = _Reader(owner)
    reader.read(path, ())
    if not reader.queued:
        raise BadInput("no queue line, so no job is submitted", path)
    return reader.jobs


class _Reader:
    def __init__(self, owner: str) -> None:
        self.owner = owner
        self.macros = Macros()
        self.jobs: list[Jobs] = []
        self.queued = False
        self.processes = 0
        self.descriptions = 0

    def read(self, path: Path, including: tuple[Path, ...]) -> None:
        text = _text(path)
        self.macros.note_mentions(text)
        rest = statements(text.split("\n"))
        for statement in rest:
            line = Line(statement.text, path, statement.first)
            if assignment := _ASSIGNMENT.fullmatch(line.text):
                self.macros.define(assignment[1], line._replace(text=assignment[2].strip()))
            elif queue := _QUEUE.fullmatch(line.text):
                self.queue(line._replace(text=queue[1] or ""), rest)
            elif include := _INCLUDE.fullmatch(line.text):
                self.include(include[1], line._replace(text=include[2]), (*including, path))
            else:
                raise line.fault(
                    f"cannot honour {line.text[:60]!r}: expected NAME = VALUE or queue"
                )

    def include(self, options: str, line: Line, including: tuple[Path, ...]) -> None:
        name = self.macros.expand(line).strip()
        if "command" in options.lower() or name.endswith("|"):
            raise line.fault("this include would run a command; put its output in the file")
        if options.strip():
            raise line.fault(f"cannot honour include {options.strip()}")
        if len(including) > 10:
            raise line.fault("includes are nested more than 10 deep")
        self.spend(line, 100)
        self.read(line.file.parent / name, including)

    def queue(self, line: Line, rest: Iterator[Statement]) -> None:
        self.queued = True
        count, names, rows = _queue_arguments(line._replace(text=self.macros.expand(line)), rest)
        for index, row in enumerate(rows):
            variables = dict(zip(names, row, strict=False))
            self.add(line, count, variables | {"itemindex": str(index), "row": str(index)})

    def add(self, line: Line, count: int, variables: dict[str, str]) -> None:
        """Describe one job; describe each of the others only if its number enters its ad."""
        step = 0
        while step < count:
            self.spend(line, 1)
            process = str(self.processes)
            numbers = {"step": str(step), "process": process, "procid": process}
            description = Description(self.macros, variables | numbers, line)
            ad = job_ad(description, self.owner)
            left_out = unmodelled(description)
            equal = 1 if description.used & numbers.keys() else count - step
            self.append(Jobs(ad, equal, line.file, line.number, left_out))
            step += equal
            self.processes += equal

    def append(self, jobs: Jobs) -> None:
        last = self.jobs[-1] if self.jobs else None
        if last and (last.ad, last.unmodelled) == (jobs.ad, jobs.unmodelled):
            self.jobs[-1] = replace(last, count=last.count + jobs.count)
        else:
            self.jobs.append(jobs)

    def spend(self, line: Line, descriptions: int) -> None:
        self.descriptions += descriptions
        if self.descriptions > MAX_DESCRIPTIONS:
            raise line.fault(f"more than {MAX_DESCRIPTIONS:,} jobs are described one by one")


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise BadInput(f"expected a regular file of at most {MAX_BYTES:,} bytes", path)
        text = path.read_text(encoding="utf-8", errors="replace")
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot read it: {getattr(error, 'strerror', error)}", path) from None
    if "\0" in text:
        raise BadInput("the file is binary or UTF-16; expected plain text in UTF-8", path)
    return tidy(text)


def _queue_arguments(
    line: Line, rest: Iterator[Statement]
) -> tuple[int, list[str], Sequence[list[str]]]:
    """The number of jobs for each row, the variables' names, and the rows of their values."""
    if line.text.rstrip().endswith("|"):
        raise line.fault("this queue line would run a command; put its output in the file")
    if not (each := _FOR_EACH.fullmatch(line.text)):
        return _count(line.text.strip(), line), [], [[]]
    words, keyword, source = each[1].replace(",", " ").split(), each[2].lower(), each[3].strip()
    if keyword == "matching" or source.startswith("["):
        feature = "queue ... matching" if keyword == "matching" else "a slice of the queue's items"
        raise line.fault(f"cannot honour {feature}; list the items")
    count = _count(words.pop(0) if words and not words[0].isidentifier() else "", line)
    names = [word.lower() for word in words] or ["item"]
    if source.startswith("("):
        items = _bracketed(source[1:], line, rest)
    else:
        items = [source] if keyword == "in" else _text(line.file.parent / source).split("\n")
    if keyword == "in":
        items = re.findall(r"[^,\s]+", " ".join(items))
    padding = [""] * len(names)
    rows = [
        (re.split(r"\s*,\s*|\s+", item, maxsplit=len(names) - 1) if names[1:] else [item]) + padding
        for item in map(str.strip, items)
        if item
    ]
    return count, names, rows


def _bracketed(first: str, line: Line, rest: Iterator[Statement]) -> list[str]:
    if first.endswith(")"):
        return [first[:-1]]
    items = [first]
    for statement in rest:
        if statement.text.startswith(")"):
            return items
        items.append(statement.text)
    raise line.fault("the list of items has no closing bracket on a line of its own")


def _count(text: str, line: Line) -> int:
    if not re.fullmatch(r"[0-9]{0,12}", text):
        raise line.fault(f"cannot honour queue {text[:60]}: expected a whole number of jobs")
    return int(text or 1)
