"""The page docs/left-out.md, made from the account. Run this module to print it."""

import textwrap
from collections.abc import Iterable, Iterator

from protocol_model.inputs.config.templates.registry import TEMPLATES
from protocol_model.site.account import Question, Row, table
from protocol_model.site.account.conditions import CONDITIONS

COMMAND = "python -m protocol_model.report.left_out > docs/left-out.md"

_INTRODUCTION = f"""\
# What is left out

This page lists what can change an answer and is not modelled. If your files set one of these so
that it can matter, a pass becomes "unknown", and the message gives the file and line. Every other
knob, submit command and job attribute that HTCondor knows is modelled, or has no bearing on any
answer. A name that HTCondor does not know is your own macro, and counts only where a knob uses it.

To ask what holds without a knob, empty it: `--set KNOB=`.

| Question | Asked by |
|---|---|
| safety | `check` and `prove`, of properties that one step can break |
| progress | `check`, of all other properties |
| runtime | `audit` |
| allocation | `outcomes` and `why` |
| cause | `explain` |

In a name, `*` stands for any text and `#` for a number. A knob counts also with the prefix of a
daemon that reads it, of a slot or of a slot type.

The tables are in `protocol_model/site/account/`, with the reason for each name that is not here.
The classes are model-labelled, from HTCondor's source. The four files of `tests/account/sample/`
have 88 settings that are classed as having no bearing. With each file added, a real 25.7.2 pool
repeated the outcome and the evictions of two recorded runs.

This page is made by `{COMMAND}`.
"""

_TABLES = {
    "knobs": "## Knobs",
    "submit_commands": "## Submit commands",
    "job_attributes": "## Job attributes\n\nA submit command, a `+Name` line, `SUBMIT_ATTRS` or a"
    " transform can give these.",
    "slot_attributes": "## Slot attributes\n\nThese count in the ads of a snapshot.",
    "programs": "## Programs in `DAEMON_LIST`\n\nHere `*` is any program that is not HTCondor's.",
    "tools": "## Tools\n\nNo file says that a tool will be run, so an answer is for a pool on which"
    " these are not used.",
}


def page() -> str:
    parts = [_INTRODUCTION.rstrip()]
    for name, heading in _TABLES.items():
        if rows := [row for row in table(name).rows if row.left_out_of]:
            parts += [heading, "\n".join(_table(rows))]
    parts += ["## Templates", _templates()]
    behaviour = (row for row in table("behaviour").rows if row.left_out_of)
    parts += ["## Behaviour that no knob switches on", _list(map(_with_questions, behaviour))]
    assumed = (row.assumes for row in table("knobs").rows if row.assumes)
    parts += ["## What every answer assumes", _list(assumed)]
    return "\n\n".join(parts) + "\n"


def _templates() -> str:
    names = (f"`{name}`" for name, each in sorted(TEMPLATES.items()) if not each.body)
    old = (f"`{name}`" for name, each in sorted(TEMPLATES.items()) if each.modelled_from)
    return textwrap.fill(
        f"A `use` line for one of these is not read: {', '.join(names)}. Nor are the forms that "
        f"these had in their first releases: {', '.join(old)}. Give a dump instead.",
        100,
    )


def _table(rows: Iterable[Row]) -> Iterator[str]:
    yield from ("| Name | Left out of | Why it matters |", "|---|---|---|")
    for row in rows:
        names = ", ".join(f"`{name}`" for name in row.names)
        yield f"| {names} | {_questions(row)} | {row.why}{_only_if(row)} |"


def _questions(row: Row) -> str:
    left_out = [question.value for question in Question if question in row.left_out_of]
    return "all" if len(left_out) == len(Question) else ", ".join(left_out)


def _with_questions(row: Row) -> str:
    return f"{row.why} Left out of: {_questions(row)}."


def _only_if(row: Row) -> str:
    conditions = [str(CONDITIONS[name].__doc__) for name in row.when]
    conditions += (
        [f"it is below {row.at_least:,}, or too large for 32 bits"] if row.at_least else []
    )
    conditions += [f"the config mentions `{name}`" for name in row.sets]
    return f" It counts only if {' and '.join(conditions)}." if conditions else ""


def _list(items: Iterable[str]) -> str:
    return "\n".join(textwrap.fill(f"- {item}", 100, subsequent_indent="  ") for item in items)


if __name__ == "__main__":
    print(page(), end="")
