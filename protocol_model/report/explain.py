"""Tells what `explain` found, as text or JSON."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from rich.console import Console
from rich.table import Column, Table

from protocol_model.analyses.explain.results import Eviction, Explanation, Misfit, Party
from protocol_model.inputs.logs.lines import Line, stamp_of
from protocol_model.report.terminal import plain
from protocol_model.wording import counted

_PIECE = 100
MEANINGS = {
    "user-priority": "another user's claim took the slot, on priority",
    "rank": "the slot's RANK prefers another job",
    "preempt-expression": "the slot's PREEMPT expression became true",
    "stale-ad-race": "the negotiator took a claimed slot for a free one",
    "vacate-command": "someone ran condor_vacate or condor_vacate_job",
    "drain": "the machine was drained",
    "shutdown": "the startd was shut down",
    "daemon-shutdown": "the startd shut itself down",
    "lease-expired": "the schedd went silent for longer than the lease",
    "unknown": "the log does not show why",
}


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return (
        f"{hours}h {minutes:02}m" if hours else f"{minutes}m {rest:02}s" if minutes else f"{rest}s"
    )


def who(party: Party) -> str:
    job = f"job {party.job}" if party.job else "a job"
    return f"{job} of {party.user}" if party.user else job


def quoted(line: Line) -> str:
    return f"{line.file}:{line.number}: {line.text}"


def verdict(explanation: Explanation) -> str:
    scope = f"{counted(explanation.line_count, 'line')}, {counted(len(explanation.slots), 'slot')}"
    if not explanation.conforms:
        return (
            f"The model cannot produce {counted(explanation.unexplained_count, 'line')} ({scope})."
        )
    if not explanation.slots:
        return f"No slot changes state in these logs ({scope})."
    releases = " or ".join(explanation.releases)
    return f"Every slot's history is a path of the model of release {releases} ({scope})."


def headline(eviction: Eviction) -> str:
    after = "" if eviction.ran is None else duration(eviction.ran)
    if eviction.evicted:
        return f"{who(eviction.victim)} was evicted{after and f' after {after}'}"
    return f"{who(eviction.victim)} retired{after and f' after {after}'}, and {eviction.outcome}"


def details(eviction: Eviction, explanation: Explanation) -> Iterator[tuple[str, str]]:
    logged = f" (logged as {eviction.logged_cause})" if eviction.logged_cause else ""
    yield "cause", f"{eviction.cause}: {MEANINGS.get(eviction.cause, '')}{logged}"
    if eviction.gainer:
        yield "for", who(eviction.gainer)
    for knob in explanation.knobs[eviction.cause][:1]:
        yield "knob", f"{knob.name} = {knob.value}" if knob.value else knob.name
    for note in eviction.notes:
        yield "note", note


def summary(explanation: Explanation) -> list[tuple[str, str, int, int]]:
    """Cause, slot, and how many jobs were evicted and how many only retired."""
    tally, several = explanation.tally(), explanation.has_several_machines
    rows = sorted({key[:3] for key in tally}, key=lambda row: (*row[:2], len(row[2]), row[2]))
    return [
        (
            cause,
            f"{slot} of {machine}" if several else slot,
            tally[cause, machine, slot, True],
            tally[cause, machine, slot, False],
        )
        for cause, machine, slot in rows
    ]


def show(explanation: Explanation, out: Console, limit: int) -> None:
    def say(text: str = "", style: str = "") -> None:
        out.print(plain(text, style))

    def more(total: int, shown: int, noun: str) -> None:
        if total > shown:
            say(f"... and {counted(total - shown, f'more {noun}')}. Raise --limit, or filter.\n")

    for eviction in explanation.evictions[:limit]:
        say(f"{eviction.time} {eviction.slot}: {headline(eviction)}", "bold")
        for label, text in details(eviction, explanation):
            say(f"  {label:6}{text}")
        say("".join(f"    {quoted(line)}\n" for line in eviction.lines), "dim")
    more(len(explanation.evictions), limit, "eviction")
    for finding in explanation.findings[:limit]:
        say(f"{finding.code}: {finding.message}", "yellow")
        say("".join(f"    {quoted(line)}\n" for line in finding.lines), "dim")
    more(len(explanation.findings), limit, "finding")
    for misfit in explanation.unexplained[:limit]:
        say(quoted(misfit.line), "red")
        say(f"  {misfit.slot}: {problem(misfit)}. The model allows:")
        say("".join(f"    {said}\n" for said in misfit.allowed))
    more(explanation.unexplained_count, len(explanation.unexplained[:limit]), "unexplained line")
    if explanation.evictions:
        out.print(_table(explanation))
    else:
        say("No job was evicted or sent to Retiring.")
    say(verdict(explanation), "green" if explanation.conforms else "bold red")


def problem(misfit: Misfit) -> str:
    if misfit.left_out:
        return f"this is {misfit.left_out}, which the model leaves out on purpose"
    return misfit.problem


def _table(explanation: Explanation) -> Table:
    table = Table("cause", Column("slot", overflow="fold"), box=None, pad_edge=False)
    for heading in ("evicted", "only retired"):
        table.add_column(heading, justify="right")
    for row in summary(explanation):
        table.add_row(*map(plain, row))
    return table


def as_json(explanation: Explanation) -> Iterator[str]:
    """One object, in pieces, so that a long list of evictions is never in memory twice."""
    by_cause = Counter(each.cause for each in explanation.evictions)
    head = {
        "conforms": explanation.conforms,
        "releases": explanation.releases,
        "files": explanation.files,
        "lines": explanation.line_count,
        "unexplained": [_misfit(each) for each in explanation.unexplained],
        "unexplained_count": explanation.unexplained_count,
        "summary": {
            "by_cause": by_cause,
            "by_slot": Counter(each.slot for each in explanation.evictions),
        },
        "knobs": {
            cause: {knob.name: knob.value for knob in explanation.knobs[cause]}
            for cause in by_cause
        },
        "findings": [
            {**vars(each), "lines": list(map(_line, each.lines))} for each in explanation.findings
        ],
    }
    yield json.dumps(head)[:-1] + ', "evictions": ['
    encode = json.JSONEncoder(check_circular=False).encode
    for place in range(0, len(explanation.evictions), _PIECE):
        piece = explanation.evictions[place : place + _PIECE]
        yield ",\n" if place else "\n"
        yield encode([_eviction(each, explanation) for each in piece])[1:-1]
    yield "\n]}\n"


def _line(line: Line) -> dict[str, Any]:
    return {"file": line.file, "line": line.number, "text": line.text}


def _misfit(misfit: Misfit) -> dict[str, Any]:
    return {
        **_line(misfit.line),
        "time": stamp_of(misfit.line.raw),
        "slot": misfit.slot,
        "problem": problem(misfit),
        "allowed": misfit.allowed,
        "left_out": misfit.left_out,
    }


def _eviction(eviction: Eviction, explanation: Explanation) -> dict[str, Any]:
    gainer, knobs = eviction.gainer, explanation.knobs[eviction.cause]
    return {
        "time": eviction.time,
        "slot": eviction.slot,
        "cause": eviction.cause,
        "evicted": eviction.evicted,
        "job": eviction.victim.job,
        "user": eviction.victim.user,
        "ran": eviction.ran,
        "outcome": eviction.outcome,
        "logged_cause": eviction.logged_cause or eviction.cause,
        "gainer": gainer and {"job": gainer.job, "user": gainer.user},
        "knob": knobs[0].name if knobs else None,
        "notes": eviction.notes,
        "lines": list(map(_line, eviction.lines)),
    }
