"""Submit files: each `queue` line, with the macros then in force. Reading never runs a command.

HTCondor's own `Submit` is of no use here: it runs commands, and stops at the first `queue`.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from protocol_model.errors import BadInput
from protocol_model.history.release import Release
from protocol_model.inputs.config.text import tidy
from protocol_model.inputs.submit.functions import UNKNOWN
from protocol_model.inputs.submit.items import Items, read_items
from protocol_model.inputs.submit.macros import Line, LookUp, Macros
from protocol_model.inputs.submit.statements import TRUE, Branches, condition, read_statements

MAX_BYTES = 20_000_000
MAX_INCLUDES = 2_000
MAX_NESTED_INCLUDES = 10

_INCLUDE = re.compile(r"(?i)@?include\b([^:=]*):(.*)")
_USE = re.compile(r"(?i)@?use\s+(\w+)\s*:(.*)")
_MESSAGE = re.compile(r"(?i)@?(error|warning)\s*:.*")
_QUEUE = re.compile(r"(?i)(?:queue|iterate)(?:\s+(.*))?")
_TEMPLATE = re.compile(r"(\w+)\s*(?:\(([^()]*)\))?")
_ARGUMENT = re.compile(r"\$\((\d{1,3})([?+#]?)(?::([^()]*))?\)")


class Queue(NamedTuple):
    line: Line
    items: Items
    macros: Macros
    """They change as the reading goes on."""


def read_submit(
    path: Path, release: Release, built_in: LookUp, template: LookUp
) -> Iterator[Queue]:
    """`built_in` gives the macros that condor_submit defines, `template` the site's templates.

    Other files are looked for beside this one, as if it were submitted from its own folder.
    """
    reader = _Reader(path.parent, release, Macros(built_in), template)
    return reader.read(_text(path), path, 0)


class _Reader:
    def __init__(self, folder: Path, release: Release, macros: Macros, template: LookUp) -> None:
        self.folder, self.release, self.macros, self.template = folder, release, macros, template
        self.includes = 0

    def read(self, text: str, path: Path, depth: int, at: Line | None = None) -> Iterator[Queue]:
        """The lines of a template are placed `at` the line that uses it."""
        rest, branches = read_statements(text, path), Branches(self.test)
        for name, line, _ in rest:
            line = line._replace(number=at.number) if at else line
            if (name is None and branches.follow(line)) or branches.guard != TRUE:
                continue
            if name is not None:
                self.macros.define(name, line)
            elif queue := _QUEUE.fullmatch(line.text):
                items = read_items(self.expanded(line, queue[1]), rest, self.folder, self.named)
                yield Queue(line, items, self.macros)
                for variable in items.names:  # HTCondor leaves debris in them.
                    self.macros.define(variable, line._replace(text=UNKNOWN))
            elif include := _INCLUDE.fullmatch(line.text):
                yield from self.include(include[1], self.expanded(line, include[2]), depth + 1)
            elif use := _USE.fullmatch(line.text):
                yield from self.use(use[1], self.expanded(line, use[2]), depth + 1)
            elif not (message := _MESSAGE.fullmatch(line.text)):
                raise line.fault("expected NAME = VALUE, or queue")
            elif message[1].lower() == "error":
                raise line.fault("condor_submit stops at this `error` line")
        branches.finish()

    def expanded(self, line: Line, text: str | None) -> Line:
        return line._replace(text=self.macros.expand(line._replace(text=text or "")).strip())

    def test(self, line: Line) -> str:
        def unknown(_: str) -> str:
            raise line.fault("this `if` depends on the environment or on chance")

        return condition(line, self.macros, self.release, unknown)

    def include(self, options: str, line: Line, depth: int) -> Iterator[Queue]:
        words = options.lower().split()
        if "command" in words or line.text.endswith("|"):
            raise line.fault("this include would run a command; put its output in the file")
        if words not in ([], ["ifexist"], ["ifexists"]):
            raise line.fault("expected `include : FILE` or `include ifexist : FILE`")
        self.count_include(line, depth)
        path = self.folder / line.text
        if not words or UNKNOWN in line.text or path.exists():
            yield from self.read(self.named(line), path, depth)

    def use(self, category: str, line: Line, depth: int) -> Iterator[Queue]:
        for name, arguments in _TEMPLATE.findall(line.text):
            if category.lower() != "template" or (text := self.template(name.lower())) is None:
                raise line.fault("this names no template of the config's SUBMIT_TEMPLATE_NAMES")
            self.count_include(line, depth)
            yield from self.read(_with_arguments(text, arguments), line.file, depth, line)

    def count_include(self, line: Line, depth: int) -> None:
        self.includes += 1
        if depth > MAX_NESTED_INCLUDES:
            raise line.fault(f"includes are nested more than {MAX_NESTED_INCLUDES} deep")
        if self.includes > MAX_INCLUDES:
            raise line.fault(f"more than {MAX_INCLUDES:,} files and templates are included")

    def named(self, line: Line) -> str:
        if UNKNOWN in line.text:
            raise line.fault("the name of this file depends on the environment or on chance")
        try:
            return _text(self.folder / line.text)
        except BadInput as error:
            raise line.fault(f"the file that this line names: {error.cause}") from None


def _with_arguments(template: str, text: str) -> str:
    """$(1) is the first argument, $(0) all, $(1?) whether it is given, $(1+) it and the rest."""
    arguments = [each.strip() for each in text.split(",")] if text.strip() else []

    def value(found: re.Match[str]) -> str:
        number = int(found[1])
        onwards = arguments[max(number - 1, 0) :]
        given = ",".join(onwards if not number or found[2] == "+" else onwards[:1])
        counts = {"?": str(int(bool(given))), "#": str(len(onwards))}
        return counts.get(found[2]) or given or found[3] or ""

    return _ARGUMENT.sub(value, template)


def _text(path: Path) -> str:
    """A byte that is not UTF-8 is kept as its escape, so that different names stay different."""
    try:
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise BadInput(f"expected a regular file of at most {MAX_BYTES:,} bytes", path)
        text = path.read_text(encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise BadInput(f"cannot read it: {error.strerror}", path) from None
    if UNKNOWN in text:
        raise BadInput("the file is binary or UTF-16; expected plain text in UTF-8", path)
    return tidy(text)
