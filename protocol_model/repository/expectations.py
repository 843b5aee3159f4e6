"""Rewrites what a gate file expects, and leaves the rest of its text as it is."""

import re
from collections.abc import Sequence
from typing import Any

import tomlkit

from protocol_model.analyses.gate import Comparison, GateRun
from protocol_model.analyses.gate.file import HEADER, Expected
from protocol_model.analyses.results import Verdict
from protocol_model.errors import BadInput

WIDTH = 140
"""A table of verdicts that is no wider than this stays on one line."""


def rewritten(run: GateRun) -> str:
    before, *parts = HEADER.split(run.gate.text)
    if len(parts) != len(run.gate.entries):
        raise BadInput("--update needs each entry to begin with a line [[check]]", run.gate.path)
    found = run.by_entry
    for number, (name, entry) in enumerate(run.gate.entries.items()):
        is_unwritten = "expect" not in entry.heading.model_fields_set
        if name in found and (is_unwritten or entry.strays or any(c.problem for c in found[name])):
            parts[number] = _with_expectation(parts[number], _expected(found[name]))
    return "".join([before, *parts])


def _expected(comparisons: Sequence[Comparison], depth: int = 0) -> Expected:
    case = comparisons[0].case
    if depth < len(case.labels):
        groups: dict[str, list[Comparison]] = {}
        for each in comparisons:
            groups.setdefault(each.case.labels[depth], []).append(each)
        return {label: _expected(group, depth + 1) for label, group in groups.items()}
    verdicts = {
        each.name: (each.expected if each.verdict is Verdict.UNKNOWN else each.verdict).value
        for each in comparisons
        if each.verdict
    }
    if len(set(verdicts.values())) == 1:
        return next(iter(verdicts.values()))
    return {k: v for k, v in verdicts.items() if case.options.properties or v != Verdict.HOLDS}


def _with_expectation(part: str, expected: Expected) -> str:
    """Comments at the end of an entry are about the next one, so they stay last."""
    lines = part.splitlines(keepends=True)
    end = max(n for n, line in enumerate(lines, 1) if not re.match(r"\s*(#|$)", line))
    document: Any = tomlkit.parse("".join(lines[:end]).rstrip("\n") + "\n")
    entry = document["check"][0]
    entry.pop("expect", None)
    entry["expect"] = _item(expected, len("expect"))
    return tomlkit.dumps(document).rstrip("\n") + "\n" + "".join(lines[end:])


def _item(expected: Expected, indent: int) -> Any:
    if isinstance(expected, str):
        return expected
    if all(isinstance(each, str) for each in expected.values()):
        line = tomlkit.inline_table()
        line.update(expected)
        if indent + len(line.as_string()) <= WIDTH:
            return tomlkit.value(f"{{ {line.as_string()[1:-1]} }}") if expected else line
    table = tomlkit.table()
    for key, below in expected.items():
        table[key] = _item(below, len(key))
    return table
