"""Says why the parser stopped. Its own messages quote values, so none of them is passed on."""

import re
from collections.abc import Mapping
from typing import Any

from protocol_model.errors import BadInput
from protocol_model.inputs.config.sandbox import Died
from protocol_model.inputs.config.source import Source
from protocol_model.inputs.config.table import refusal

RUNS_A_COMMAND = (
    "the config would run a command, so it is refused and nothing was run; "
    "give the output of `condor_config_val -dump` instead"
)
BAD_ARGUMENT = "a macro function, such as $INT() or $CHOICE(), has a bad argument"
NEVER_ENDS = "macros refer to each other in a cycle, or expand past the limit of size"

_INNER_PLACE = re.compile(r'Error "(/proc/self/fd/\d+)", Line (\d+)')
_OUTER_PLACE = re.compile(r"Configuration Error Line (\d+) while reading config (\S+)")
_UNCLOSED = re.compile(r"end-of-file while scanning for '@.*' in (/proc/self/fd/\d+)")
_USE = re.compile(r"use\s+\w{1,40}\s*:\s*[\w, ]{0,80}", re.IGNORECASE)
_CAUSES = {
    r"error\b[^=]*:": "the config stops itself here with an `error` statement",
    r"(el)?if\b": "HTCondor cannot decide this condition, or it is out of place",
    r"(else|endif)\b": "this `else` or `endif` has no `if`, or has text after it",
    r"[^\s=:]*[^\s=:\w./][^\s=:]*\s*[=:]": "a knob's name may have only letters, digits, _ and .",
    r">": "the line is quoted as in a mail, but others are not; remove the `>`",
    r"": "expected `KNOB = value`; if the line continues the one above, end that with `\\`",
}


def stopping_place(died: Died[Any], sources: Mapping[str, Source]) -> tuple[Source, int] | None:
    places = _INNER_PLACE.findall(died.said)
    places += [(path, line) for line, path in _OUTER_PLACE.findall(died.said)]
    return next(((sources[path], int(line)) for path, line in places if path in sources), None)


def explain(died: Died[Any], sources: Mapping[str, Source], file: str | None) -> BadInput:
    """`file` is the one that was being read, for a failure that names no place."""
    if died.ran_command:
        return BadInput(RUNS_A_COMMAND, file)
    if died.exhausted:
        return BadInput(NEVER_ENDS, file)
    if (unclosed := _UNCLOSED.search(died.said)) and unclosed[1] in sources:
        source = sources[unclosed[1]]
        where = source.origin(max(source.statements))
        return refusal("this `@=` value has no closing `@` line", where)
    if not (place := stopping_place(died, sources)):
        return BadInput(BAD_ARGUMENT, file)
    source, line = place
    return refusal(_cause(died.said, source, line), source.origin(line))


def _cause(said: str, source: Source, line: int) -> str:
    text = source.statements[line].text if line in source.statements else ""
    if "endif(s) not found" in said:
        return "an `if` has no `endif` before the end of the file"
    if use := _USE.match(text):
        return f"`{use[0].strip()}` is not a template that HTCondor has, or its arguments are wrong"
    return next(cause for start, cause in _CAUSES.items() if re.match(start, text, re.IGNORECASE))
