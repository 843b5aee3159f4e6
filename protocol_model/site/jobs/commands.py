"""The submit commands that each give one attribute. (submit_utils.cpp: do_simple_commands)"""

import math
import re
from collections.abc import Mapping
from enum import Enum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from protocol_model.history import changes
from protocol_model.inputs.classad import syntax
from protocol_model.inputs.classad.kinds import Kind
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import ERROR, UNDEFINED, Literal, spell
from protocol_model.inputs.submit.functions import UNKNOWN, boolean, integer
from protocol_model.inputs.submit.macros import Line
from protocol_model.site.daemon import Daemon
from protocol_model.site.jobs.description import (
    Description,
    converted,
    expression,
    origin_of,
    unquoted,
)
from protocol_model.site.jobs.draft import NOT_IN_THE_FILES, Draft, is_expression

_SIZE = re.compile(r"(?ai)([+-]?\d{0,18})(?:\.(\d{0,3})\d*)?\s*(?:([KMGT])B?)?")
_SIGNALS = """HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT
    STOP TSTP TTIN TTOU"""


class Form(Enum):
    EXPRESSION = "expression"
    BOOLEAN = "boolean"
    INTEGER = "integer"
    STRING = "string"
    UNQUOTED = "unquoted"
    LIST = "list"
    PATH = "path"
    SIGNAL = "signal"
    OPEN = "open"
    FORBIDDEN = "forbidden"


class Command(NamedTuple):
    name: str
    attribute: str
    form: Form
    only_describes: bool = False
    change: str = ""


@cache
def simple_commands() -> tuple[Command, ...]:
    lines = Path(__file__).with_name("commands.txt").read_text().splitlines()
    return tuple(
        Command(name, attribute, Form(form.rstrip("?")), form.endswith("?"), *change)
        for name, attribute, form, *change in (each.split() for each in lines if each[0] != "#")
    )


def set_simple_commands(draft: Draft, description: Description) -> None:
    """A command may be written as its attribute's name too. The first in the table wins."""
    table = _by_spelling()
    for _, command in sorted((table[key] for key in description if key in table), reverse=True):
        if not command.change or description.has(getattr(changes, command.change)):
            set_command(draft, description, command)


@cache
def _by_spelling() -> dict[str, tuple[int, Command]]:
    simple = list(enumerate(simple_commands()))
    by_attribute = {each.attribute.lower(): (place, each) for place, each in reversed(simple)}
    return by_attribute | {each.name: (place, each) for place, each in simple}


def set_command(draft: Draft, description: Description, command: Command) -> None:
    name, form, spellings = (
        command.attribute,
        command.form,
        (command.name, command.attribute.lower()),
    )
    if command.only_describes and name.lower() not in description.reads:
        return leave_unread(draft, name, description.unexpanded(*spellings))
    if not (line := description.get(*spellings)):
        return None
    origin, text = origin_of(line), line.text
    match form:
        case Form.OPEN:
            draft.leave_open(name, Kind.ANY, "condor_submit works it out", origin)
        case Form.PATH:
            draft.set_string(name, text if text.startswith("/") else UNKNOWN, origin)
        case Form.STRING:
            draft.set_string(name, text, origin)
        case Form.UNQUOTED:
            draft.set_string(name, unquoted(text), origin)
        case Form.LIST:
            draft.set_string(name, ",".join(re.findall(r"[^,\s]+", unquoted(text))), origin)
        case Form.SIGNAL:
            numbered = {str(n): f"SIG{each}" for n, each in enumerate(_SIGNALS.split(), start=1)}
            draft.set_string(
                name, numbered.get(text, UNKNOWN if text.isdigit() else text.upper()), origin
            )
        case Form.BOOLEAN | Form.INTEGER if UNKNOWN in text:
            draft.leave_open(name, Kind[form.name], NOT_IN_THE_FILES, origin)
        case Form.BOOLEAN:
            draft.set(name, spell(converted(boolean, line, command.name, "True or False")), origin)
        case Form.INTEGER:
            draft.set(name, str(converted(integer, line, command.name, "a whole number")), origin)
        case Form.FORBIDDEN:
            raise line.fault(f"the config's EXTENDED_SUBMIT_COMMANDS forbids {command.name}")
        case _:
            draft.set(name, expression(line, command.name), origin)
    return None


def leave_unread(draft: Draft, name: str, line: Line | None) -> None:
    """Jobs that differ only in what no expression reads, such as their files' names, are equal."""
    if line:
        draft.leave_open(name, Kind.STRING | Kind.UNDEFINED, "nothing reads it", origin_of(line))


def extended_commands(schedd: Daemon) -> Mapping[str, Command]:
    """The site's own. The value of each shows its type. (SetExtendedJobExprs)"""
    knob = "EXTENDED_SUBMIT_COMMANDS"
    if not (text := schedd.text(knob)) or not schedd.release.has(changes.EXTENDED_COMMANDS):
        return {}
    lines = [line.strip() for line in text.split("\n")]
    record = "[" + ";".join(line for line in lines if line and not line.startswith("#")) + "]"
    if not is_expression(record) or not isinstance(ad := parse(record), syntax.Record):
        raise schedd.error(knob, "must have one NAME = VALUE on each line")
    forms = zip(ad.names, map(_form_of_example, ad.values), strict=True)
    return {name.lower(): Command(name.lower(), name, form) for name, form in forms if form}


def _form_of_example(example: syntax.Node) -> Form | None:
    match example:
        case Literal(bool()):
            return Form.BOOLEAN
        case Literal(int()) | syntax.Unary("-", Literal(int())):
            return Form.INTEGER
        case Literal(str(text)):
            is_file = text.lower().startswith("file")
            return Form.LIST if "," in text else Form.PATH if is_file else Form.UNQUOTED
        case Literal(value) if value in (UNDEFINED, ERROR):
            return Form.FORBIDDEN if value is ERROR else None
    return Form.EXPRESSION


def size(text: str, unit: int) -> int | None:
    """A size such as "1.5 GB" in units of so many bytes, rounded up. (parse_int64_bytes)"""
    if not (found := _SIZE.fullmatch(text)) or not any(map(str.isdigit, text)):
        return None
    scale = 1024 ** ("KMGT".index(found[3].upper()) + 1) if found[3] else unit
    whole = int(found[1]) if found[1].strip("+-") else 0
    return math.trunc(((whole + float(f"0.{found[2] or 0}")) * scale + unit - 1) / unit)
