"""One config file, parsed once for all the daemons that read it."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from protocol_model.history import changes
from protocol_model.history.release import Release
from protocol_model.inputs.config.origin import Origin
from protocol_model.inputs.config.text import Statement, statements

_CONDITIONAL = re.compile(r":?(if|elif|else|endif)(?:\s+(.*))?", re.IGNORECASE)
_OPERATION = re.compile(
    r":?([^\s=:]++)(?:\s([^=:@]*?))??(=|:|@=|(?<=\s)\+(?:([,;|&*])\4?)?=)\s*+(.*)"
)
_KEYWORDS = ("use", "include", "error", "warning")

_DUMP_PROMPT = re.compile(
    r"\A(\s*+)(?:[^#=\s][^=\n]{0,200})?\bcondor_config_val\b.{0,80} -dump\b.*"
)
_DUMP_COMMENT = re.compile(
    r"^[ \t]*+# (Configuration from (machine: |\w+ on )|Contributing configuration file)", re.M
)
_DUMP_PATTERN = re.compile(r"^[ \t]*+# Parameters with names that match [^:\s]", re.M)
_SUMMARY_HEADING = re.compile(r"\A(?:.*\n)?\s*+# condor_config_val \$CondorVersion: ([\d.]+) ")
_ONLY_IN_DUMPS = {"CONDOR_VERSION", "SUBSYSTEM", "PPID", "REAL_UID", "UNAME_OPSYS"}
_MY_TYPE = re.compile(r'^[ \t]*+("MyType"\s*:|<a n="MyType">|<classads>)', re.M)
_OF_ADS = """NAME MACHINE STATE ACTIVITY CPUS SLOTID MYADDRESS REMOTEUSER CURRENTRANK LASTHEARDFROM
    CLUSTERID PROCID GLOBALJOBID JOBSTATUS QDATE"""
_OTHER_FILES = {
    "this is a scenario": r"(?m)^[ \t]*+(\[\[(phase|machine|pool\.job)\]|\[pool\]"
    r"|(config|set)\s*+=\s*+\[\s*+[\"'])",
    "this is a log": r"\A\s*+(\d{3} \([\d.]+\) )?[\d/-]{5,10}[ T]\d\d:\d\d:\d\d",
    "this is an error of condor_config_val": r"\A\s*+Not defined: ",
}


class Line(NamedTuple):
    origin: Origin
    kind: str
    """A keyword, an operator such as `=` or `+=`, or "malformed"."""
    name: str = ""
    """The knob, or the words between a keyword and its colon."""
    value: str = ""
    """For a malformed line, what is wrong with it."""


@dataclass(frozen=True)
class Source:
    path: Path
    text: str
    release: Release

    @cached_property
    def lines(self) -> list[Line]:
        text = _DUMP_PROMPT.sub(r"\1", self.text).split("\n")
        old = not self.release.has(changes.COMMENTS_END_AT_THE_LINE)
        return [
            _parse(each, Origin(str(self.path), each.first))
            for each in statements(text, comments_continue=old)
            if not re.fullmatch(r"\[[^\s=:]*", each.text)  # a section of an .ini file
        ]

    @cached_property
    def _values(self) -> dict[str, str]:
        return {line.name.upper(): line.value for line in self.lines if line.kind == "="}

    @cached_property
    def is_dump(self) -> bool:
        """Whether `condor_config_val -dump` wrote it. Its comments alone prove nothing."""
        says_so = _DUMP_COMMENT.search(self.text) or _DUMP_PROMPT.match(self.text)
        return len(_ONLY_IN_DUMPS & self._values.keys()) >= (1 if says_so else 3)

    @property
    def stated_version(self) -> Line | None:
        if heading := _SUMMARY_HEADING.search(self.text):
            return Line(Origin(str(self.path), 1), "=", "CONDOR_VERSION", heading[1])
        if "CONDOR_VERSION" not in self.text:
            return None
        stating = (line for line in self.lines if line.name.upper() == "CONDOR_VERSION")
        return next(stating, None) if self.is_dump else None

    @property
    def mistaken(self) -> str | None:
        """What it is, if it is one of the other files that HTCondor would read as a config."""
        names = self._values.keys()
        if _MY_TYPE.search(self.text) or "MYTYPE" in names or len(names & _OF_ADS.split()) > 1:
            return "these are ads, as condor_status or condor_q prints them"
        return next(
            (what for what, sign in _OTHER_FILES.items() if re.search(sign, self.text)), None
        )

    @cached_property
    def gaps(self) -> list[str]:
        """Why a dump is not whole."""
        if _DUMP_PATTERN.search(self.text):
            return ["has only the knobs that match a pattern"]
        # A whole one has hundreds of knobs, from A to past W.
        is_cut = self.is_dump and len(self._values) > 100 and max(self._values) < "W"
        return ["is cut short"] if is_cut else []


def _parse(statement: Statement, origin: Origin) -> Line:
    """(config.cpp: Parse_macros)"""
    text = statement.text
    if conditional := _CONDITIONAL.fullmatch(text):
        return Line(origin, conditional[1].lower(), value=(conditional[2] or "").strip())
    if not (operation := _OPERATION.fullmatch(text)):
        return Line(origin, "malformed", value=_what_is_wrong(text))
    name, words, operator, _, value = operation.groups("")
    if operator == ":" and (keyword := name.lower().removeprefix("@")) in _KEYWORDS:
        return Line(origin, keyword, words.strip(), value.strip())
    if name.startswith(">"):
        return Line(origin, "malformed", value=_what_is_wrong(text))
    if operator != "@=":
        return Line(origin, operator.replace(":", "="), name, value)
    if statement.body is None:
        return Line(origin, "unclosed")
    return Line(origin, "=", name, statement.body)


def _what_is_wrong(text: str) -> str:
    if text.startswith(">"):
        return "the line is quoted as in a mail, but others are not; remove the `>`"
    return "expected `KNOB = value`; if the line continues the one above, end that with `\\`"
