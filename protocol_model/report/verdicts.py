"""Verdicts and their traces, for a terminal and as JSON."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from rich.console import Console

from protocol_model.analyses.results import Result, Step, Trace, Verdict
from protocol_model.report.terminal import plain
from protocol_model.wording import counted

_STYLES = {
    Verdict.HOLDS: "green",
    Verdict.VIOLATED: "bold red",
    Verdict.VACUOUS: "dim",
    Verdict.UNKNOWN: "yellow",
}
_INDENT = " " * 6
_ORDER = (Verdict.VIOLATED, Verdict.UNKNOWN, Verdict.HOLDS, Verdict.VACUOUS)


def result_as_json(result: Result) -> dict[str, Any]:
    entry = asdict(result)
    if entry["trace"]:
        del entry["trace"]["states"]
    return entry


def say(
    out: Console, text: str, style: str = "", indent: str = "", first: str | None = None
) -> None:
    lines = textwrap.wrap(
        text,
        max(out.width, 60) if out.is_terminal else 100,
        initial_indent=indent if first is None else first,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    out.print(plain("\n".join(lines), style))


def show_scope(out: Console, scope: str, notes: Sequence[str]) -> None:
    out.print()
    say(out, f"Scope: {scope}.")
    for note in notes:
        say(out, note, "dim")


def show_traces(out: Console, results: Sequence[Result], all_traces: bool = False) -> None:
    """The first in full, and of each other one its failure."""
    traces = [(result, result.trace) for result in results if result.trace]
    for place, (result, trace) in enumerate(traces):
        out.print()
        out.print(plain(f"{result.property} is violated", _STYLES[Verdict.VIOLATED]))
        say(out, result.description)
        if all_traces or not place:
            out.print()
            show_trace(out, trace)
        else:
            say(
                out,
                f"Failure, in {counted(len(trace.steps), 'step')}: {trace.failure}",
                "red",
                "  ",
            )
    if traces[1:] and not all_traces:
        out.print()
        say(out, "Add --property NAME to see one of these traces, or --all-traces.", "dim")


def show_trace(out: Console, trace: Trace) -> None:
    mistaken: set[tuple[str, str]] = set()
    for number, step in enumerate(trace.steps):
        if number == trace.loop:
            say(out, "From here on, the steps repeat for ever:", "bold", "  ")
        show_step(out, number + 1, step)
        beliefs = [b for b in step.beliefs if b.daemon == "negotiator" and b.stale]
        for belief in beliefs:
            if (belief.believed, belief.actual) not in mistaken:
                text = f"! the negotiator believes {belief.subject} {belief.believed}"
                out.print(plain(f"{_INDENT}{text}; in truth it is {belief.actual}", "yellow"))
        mistaken = {(belief.believed, belief.actual) for belief in beliefs}
    if trace.loop == len(trace.steps):
        say(out, "Nothing more need happen.", "bold", "  ")
    elif trace.loop is not None:
        say(out, f"Back to step {trace.loop + 1}.", "bold", "  ")
    if trace.failure:
        out.print()
        say(out, f"Failure: {trace.failure}", "red", "  ")


def show_step(out: Console, number: int, step: Step) -> None:
    say(out, f"{step.actor}: {step.text}", "bold", _INDENT, f"{number:4}. ")
    for question, answer in step.choices:
        text = f'? relies on a free choice: {"yes" if answer else "no"} to "{question}"'
        out.print(plain(f"{_INDENT}{text}", "magenta"))
    for change in step.changes:
        out.print(plain(f"{_INDENT}{change.variable}: {change.before} -> {change.after}"))
    for line in step.log:
        out.print(plain(f"{_INDENT}| {line}", "cyan"))


def show_verdicts(out: Console, results: Sequence[Result], common_scope: str = "") -> None:
    """The totals, then each property, with what its scope says after the common part."""
    counts = Counter(result.verdict for result in results)
    say(out, ", ".join(f"{counts[each]} {each}" for each in _ORDER if counts[each]), "bold")
    groups: dict[tuple[Verdict, str], list[str]] = {}
    for result in sorted(results, key=lambda each: _ORDER.index(each.verdict)):
        rest = result.scope.removeprefix(common_scope).lstrip(". ")
        groups.setdefault((result.verdict, " ".join((rest, *result.notes))), []).append(
            result.property
        )
    for (verdict, rest), names in groups.items():
        for name in names:
            out.print(plain(f"{verdict:9}", _STYLES[verdict]) + plain(name))
        say(out, rest, "dim", " " * 11)
