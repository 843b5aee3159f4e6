"""The gate's verdict, for a terminal and as JSON."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from protocol_model.analyses.gate import Comparison, GateRun
from protocol_model.analyses.results import Verdict
from protocol_model.report.terminal import plain
from protocol_model.report.verdicts import result_as_json, say
from protocol_model.wording import counted

MAX_EXPLAINED = 8
"""Further surprises get one line each."""


def headline(run: GateRun) -> str:
    verdicts, traces = len(run.comparisons), len(run.replays)
    if run.passed:
        replayed = f", and {counted(traces, 'counterexample')} replayed" if traces else ""
        return f"The gate passes: {counted(verdicts, 'verdict')} as expected{replayed}."
    parts = [
        f"{len(run.surprises)} of {counted(verdicts, 'verdict')} not as expected"
        * bool(run.surprises),
        f"{len(run.broken_traces)} of {counted(traces, 'counterexample')} not replaying"
        * bool(run.broken_traces),
    ]
    return f"The gate fails: {', and '.join(filter(None, parts))}."


def surprise(each: Comparison) -> str:
    verdict = each.verdict or "no verdict"
    return f"{each.case.title}: {each.name}: expected {each.expected}, got {verdict}"


def explanation(each: Comparison) -> Iterator[str]:
    if each.finding:
        result = each.finding.result
        if result.trace:
            yield f"{result.trace.failure} ({counted(len(result.trace.steps), 'step')})"
        else:
            yield " ".join(result.notes) or result.scope.partition(". ")[2] or result.scope
        yield each.case.options.command_line(each.name)


def show(run: GateRun, changed: Sequence[Path] | None, out: Console) -> None:
    """`changed` has the files that an update has written or removed."""
    style = "bold red" if changed is None else "bold yellow"
    for number, each in enumerate(run.surprises):
        out.print(plain(f"{each.problem}: ", style) + plain(surprise(each)))
        is_open = changed is None or each.verdict is Verdict.UNKNOWN
        for line in explanation(each) if number < MAX_EXPLAINED and is_open else ():
            out.print(plain(f"    {line}"))
    for trace in run.broken_traces:
        out.print(plain("no longer replays: ", style) + plain(f"{trace.path}: {trace.problem}"))
    if changed is not None:
        verdicts = counted(len(run.surprises) - len(run.undecided), "expectation")
        files = counted(len(changed), "file")
        say(out, f"Changed {verdicts} and {files}.{' Review the diff.' * bool(changed)}", "bold")
        if run.undecided:
            left = counted(len(run.undecided), "unknown verdict")
            say(out, f'Not recorded: {left}. Remove the cause, or write "unknown" yourself.')
    elif run.passed:
        say(out, headline(run), "green")
    else:
        say(out, headline(run), style)
        say(out, "If that is intended, run the gate with --update and review the diff.")


def as_json(run: GateRun, changed: Sequence[Path] | None) -> dict[str, Any]:
    return {
        "passed": run.passed,
        "results": list(map(_comparison, run.comparisons)),
        "counterexamples": [{"path": str(r.path), "problem": r.problem} for r in run.replays],
        "changed": list(map(str, changed or ())),
    }


def _comparison(each: Comparison) -> dict[str, Any]:
    """Only a violation that is new comes with its trace."""
    result = result_as_json(each.finding.result) if each.finding else {}
    return {
        "entry": each.case.entry,
        "labels": each.case.labels,
        "property": each.name,
        "expected": each.expected,
        "verdict": each.verdict,
        "problem": each.problem,
        "scope": result.get("scope"),
        "trace": result.get("trace") if each.problem else None,
    }
