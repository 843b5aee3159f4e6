"""One config file as the parser gets it: a tidied copy in memory, its includes likewise."""

import re
from collections.abc import Iterator
from pathlib import Path

from protocol_model.history.release import Release
from protocol_model.inputs.config.sandbox import memory_file
from protocol_model.inputs.config.stand_ins import mark_draws
from protocol_model.inputs.config.table import Origin
from protocol_model.inputs.config.text import Statement, lines_for, statements

_INCLUDE = re.compile(r":?@?include(\s[^:=]*)?:\s*(.*)", re.IGNORECASE)
_IF = re.compile(r":?if\s", re.IGNORECASE)
_ENDIF = re.compile(r":?endif\b", re.IGNORECASE)
INCLUDE_REQUEST = "include-request:"


class Source:
    """Each `include` starts as an `error` statement that names its file.

    A trial parse so stops at the first include that is in force, with the name expanded as
    HTCondor would, and the loader can look at that file before the parser opens it.
    """

    def __init__(self, origin: Origin, text: str, release: Release, chain: tuple[Path, ...] = ()):
        self.start = origin
        self.chain = chain  # the files that include this one, and itself
        self.conditional = False  # included from inside an `if`
        self._lines = lines_for(mark_draws(text), release)
        self.statements = {statement.last: statement for statement in statements(self._lines)}
        self.includes: dict[int, list[str]] = {}  # each one's keywords, by line
        self._file = memory_file()
        self.path = f"/proc/self/fd/{self._file.fileno()}"
        for statement in self.statements.values():
            if include := _INCLUDE.fullmatch(statement.text):
                self.includes[statement.last] = (include[1] or "").lower().split()
                self._put(statement, f"error : {INCLUDE_REQUEST}{include[2]}")
        self._save()

    def origin(self, line: int) -> Origin:
        """Where the statement that the parser places on `line` begins."""
        first = self.statements[line].first if line in self.statements else line
        return Origin(self.start.file, self.start.line + max(first, 1) - 1)

    def resolve(self, line: int, included: "Source | None") -> None:
        self._put(self.statements[line], f"include : {included.path}" if included else "")
        self._save()

    def conditionals(self) -> Iterator[Statement]:
        """The statements inside an `if`, whether it is taken or not."""
        depth = int(self.conditional)
        for statement in self.statements.values():
            if _IF.match(statement.text):
                depth += 1
            elif _ENDIF.match(statement.text):
                depth -= 1
            elif depth > 0:
                yield statement

    def _put(self, statement: Statement, text: str) -> None:
        blanks = [""] * (statement.last - statement.first)
        self._lines[statement.first - 1 : statement.last] = [*blanks, text]

    def _save(self) -> None:
        self._file.seek(0)
        self._file.truncate()
        self._file.write("\n".join(self._lines).removesuffix("\n").encode(errors="replace") + b"\n")
