"""A prediction for the terminal, and as JSON."""

from dataclasses import asdict, replace
from typing import Any

from rich.console import Console
from rich.segment import Segments
from rich.table import Table

from protocol_model.analyses.outcomes import Outcome, Prediction
from protocol_model.analyses.outcomes.tables import GroupRow, UserRow
from protocol_model.report.terminal import plain
from protocol_model.report.verdicts import result_as_json, say, show_traces, show_verdicts
from protocol_model.wording import counted


def as_json(prediction: Prediction) -> dict[str, Any]:
    return {
        "settles": prediction.settles,
        "complete": prediction.complete,
        "outcomes": [_outcome_json(outcome) for outcome in prediction.outcomes],
        "results": [result_as_json(result) for result in prediction.results],
        "scope": prediction.scope,
        "states": prediction.states,
        "transitions": prediction.transitions,
        "cut": prediction.cut,
        "example": prediction.example and _outcome_json(prediction.example),
        "doubts": prediction.doubts,
        "notes": prediction.notes,
    }


def _outcome_json(outcome: Outcome) -> dict[str, Any]:
    users = [
        asdict(user) | {"limits": [limit._asdict() for limit in user.limits]}
        for user in outcome.users
    ]
    return {"jobs": outcome.jobs, "users": users, "groups": list(map(asdict, outcome.groups))}


def show(prediction: Prediction, console: Console) -> None:
    console.print(plain(_headline(prediction), "bold"))
    for line in prediction.doubts:
        console.print(plain(f"  {line}", "yellow"))
    for line in prediction.notes:
        console.print(plain(f"note: {line}"))
    for number, outcome in enumerate(prediction.outcomes, start=1):
        several = len(prediction.outcomes) > 1
        _show_outcome(outcome, f"Outcome {number}" if several else None, console)
    if prediction.example:
        _show_outcome(prediction.example, "One way in which the ties can fall", console)
    show_traces(console, prediction.results)
    console.print()
    say(console, f"Scope: {prediction.scope}.", "dim")
    # The reasons for an unknown verdict stand at the top already.
    show_verdicts(
        console, [replace(each, notes=()) for each in prediction.results], prediction.scope
    )


def _headline(prediction: Prediction) -> str:
    count = len(prediction.outcomes)
    if prediction.cut:
        loops = " Preemption can go on for ever." if prediction.settles is False else ""
        return f"Unknown: {prediction.cut}.{loops}"
    if prediction.doubts:
        return f"Unknown: the model gives {counted(count, 'outcome')}, but these could change that:"
    if not prediction.settles:
        also = f" The queue can also settle, in {counted(count, 'way')}." if count else ""
        return f"Preemption can go on for ever; preemption-settles shows the loop.{also}"
    if count == 1:
        return "The queue settles in one way."
    return f"The queue settles in one of {count:,} ways, as ties fall."


def _show_outcome(outcome: Outcome, title: str | None, console: Console) -> None:
    console.print(plain(f"\n{title}" if title else "", "bold"))
    headings = ["quota", "priority", "fair share", "demand", "holds", "share", "running", "idle"]
    table = Table(box=None, pad_edge=False)
    table.add_column("group / user" if outcome.groups else "user")
    for heading in headings[0 if outcome.groups else 1 :]:
        table.add_column(heading, justify="right")
    members: dict[str, list[UserRow]] = {}
    for user in outcome.users:
        members.setdefault(user.group, []).append(user)
    for group in outcome.groups:
        name = "  " * group.depth + (group.name if group.depth else "whole pool")
        table.add_row(plain(name, "bold"), _number(group.quota), "", "", *_cells(group))
        for user in members.get(group.name, ()):
            table.add_row(plain("  " * (group.depth + 1) + user.name), "", *_user_cells(user))
    for user in () if outcome.groups else outcome.users:
        table.add_row(plain(user.name), *_user_cells(user))
    # Wider than any table, so that no name or figure is cut to fit the terminal.
    lines = console.render(table, console.options.update_width(10_000))
    console.print(Segments(lines), end="")
    for user in outcome.users:
        for limit in user.limits:
            console.print(plain(f"{user.name} has {counted(user.idle, 'idle job')}: {limit.text}"))


def _user_cells(user: UserRow) -> list[str]:
    return [_number(user.priority), _number(user.fair_share), *_cells(user)]


def _cells(row: UserRow | GroupRow) -> list[str]:
    weights = map(_number, (row.demand, row.holds))
    return [*weights, f"{row.share:.1%}", f"{row.running:,}", f"{row.idle:,}"]


def _number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")
