"""The index of the committed counterexamples: which faults are past, and which are still there."""

from collections.abc import Iterator
from pathlib import Path

from protocol_model.analyses.gate.file import Case, Gate, Heading
from protocol_model.analyses.gate.running import TRACE, traces_of
from protocol_model.history.release import Release
from protocol_model.protocol.bugs import BUGS
from protocol_model.protocol.pool import Fix
from protocol_model.report.escaping import markdown
from protocol_model.report.markdown import document, table
from protocol_model.traces.file import ProtocolTrace, StoredTrace, read_trace

NAME = "README.md"
_TODAY = Release.V25
_PLAYED = "Played on real daemons"
# A section is its title, and then its last columns.
_CONFIRMED = f"In HTCondor {_TODAY}, and confirmed on a real pool", "Confirmed by", _PLAYED
_UNCONFIRMED = f"In HTCondor {_TODAY}, on the model's word alone", _PLAYED
_FIXED = "Fixed in HTCondor", "Fixed in"
_OTHER = "Under other rules than today's", _PLAYED


def signature(gate: Gate) -> str:
    return f"<!-- Generated from {markdown(gate.path.name)} by check-protocol gate. -->"


def index(gate: Gate) -> str:
    sections: dict[tuple[str, ...], list[list[str]]] = {
        section: [] for section in (_CONFIRMED, _UNCONFIRMED, _FIXED, _OTHER)
    }
    for entry in gate.entries.values():
        for path, case in traces_of(gate, entry).items():
            stored = read_trace(path)
            section, remarks = _section(entry.heading, stored)
            row = _row(entry.heading, case, path, stored)
            sections[section].append([*row, *map(markdown, remarks)])
    return document(
        [
            signature(gate),
            "# Counterexamples",
            "Each fault has a report and a trace, which the gate replays on every run. "
            "`check-protocol replay TRACE --out DIR` turns a trace into a page that you can step "
            "through, and `check-protocol gate --update` rewrites this folder.",
            *(part for section, rows in sections.items() if rows for part in _told(section, rows)),
        ]
    )


def _told(section: tuple[str, ...], rows: list[list[str]]) -> Iterator[str]:
    title, *last = section
    yield f"## {title}"
    yield table(["Fault", "What happens", "Violates", "Trace", *last], rows)


def _section(heading: Heading, stored: StoredTrace) -> tuple[tuple[str, ...], list[str]]:
    is_today = stored.pool.release == _TODAY and not stored.bugs
    if isinstance(stored, ProtocolTrace):
        is_today &= stored.pool.fix is Fix.shipped_in(_TODAY)
    played = heading.played or "not tried"
    if is_today:
        if heading.confirmed_by:
            return _CONFIRMED, [heading.confirmed_by, played]
        return _UNCONFIRMED, [played]
    known = [BUGS[name].fixed_in for name in stored.bugs if name in BUGS]
    fixed_in = heading.fixed_in or ", ".join(known if len(known) == len(stored.bugs) else ())
    return (_FIXED, [fixed_in]) if fixed_in else (_OTHER, [played])


def _row(heading: Heading, case: Case, path: Path, stored: StoredTrace) -> list[str]:
    link = f"{heading.name}/{path.name.removesuffix(TRACE)}"
    of_bugs = " ".join(BUGS[name].description for name in stored.bugs if name in BUGS)
    is_only = len(list(path.parent.glob(f"*{TRACE}"))) == 1
    steps = f"{len(stored.steps)} step{'s' * (len(stored.steps) != 1)}"
    return [
        f"[{markdown(heading.name if is_only else case.title)}]({link}.md)",
        markdown(heading.description or of_bugs),
        markdown(stored.property),
        f"[{steps}{'' if stored.loop is None else ', endless'}]({link}{TRACE})",
    ]
