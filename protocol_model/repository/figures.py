"""Keeps a diagram or a table of verdicts fresh in a document, between two marker comments."""

import re
from pathlib import Path

from protocol_model.analyses.gate.file import Entry, Expected, Gate
from protocol_model.analyses.gate.running import traces_of
from protocol_model.analyses.replay import replay
from protocol_model.analyses.results import Verdict
from protocol_model.errors import BadInput
from protocol_model.inputs.documents import read_text
from protocol_model.report.escaping import markdown
from protocol_model.report.markdown import table
from protocol_model.report.mermaid import diagram

END = "<!-- gate: end -->"
# A figure never runs on past another marker, so a missing end cannot swallow the user's text.
_FIGURE = re.compile(
    rf"^(<!-- gate: (diagram|table) (\S+) -->)$(?:\n(?!<!-- gate: ).*)*(\n{END})?", re.M
)
_WORST_FIRST = (Verdict.VIOLATED, Verdict.UNKNOWN, Verdict.VACUOUS, Verdict.HOLDS)


def refreshed(gate: Gate, path: Path) -> str:
    text = read_text(path)

    def figure(found: re.Match[str]) -> str:
        marker, kind, name, end = found.groups()
        line = text.count("\n", 0, found.start()) + 1
        if not end:
            raise BadInput(f"a line {END} must follow", path, line)
        if name not in gate.entries:
            raise BadInput(f"{gate.path.name} has no entry named {name}", path, line)
        entry = gate.entries[name]
        return f"{marker}\n\n{_table(entry) if kind == 'table' else _diagram(gate, entry)}\n\n{END}"

    return _FIGURE.sub(figure, text)


def _diagram(gate: Gate, entry: Entry) -> str:
    for path, case in traces_of(gate, entry).items():
        return diagram(replay(path, case.options.property_files, case.options.variant_files).trace)
    return f"{markdown(entry.heading.name)} has no counterexample."


def _table(entry: Entry) -> str:
    """The first axis gives the rows, and the others the columns."""
    rows: dict[str, dict[str, str]] = {}
    for case in entry.cases:
        row, *column = case.labels or (entry.heading.name,)
        rows.setdefault(row, {})[", ".join(column) or "Verdict"] = _worst(case.expected)
    head = [next(iter(entry.heading.matrix), "Entry").capitalize(), *next(iter(rows.values()))]
    body = ([markdown(row), *cells.values()] for row, cells in rows.items())
    return table(list(map(markdown, head)), body)


def _worst(expected: Expected) -> str:
    verdicts = [expected] if isinstance(expected, str) else list(expected.values())
    worst = next((each for each in _WORST_FIRST if each in verdicts), Verdict.HOLDS)
    return f"**{worst}**" if worst is Verdict.VIOLATED else worst.value
