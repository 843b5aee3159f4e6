"""The answer of `why`, for the terminal and as JSON."""

from dataclasses import asdict
from typing import Any

from rich.console import Console

from protocol_model.analyses.outcomes.reasons import Code
from protocol_model.analyses.why import Answer
from protocol_model.report.terminal import plain
from protocol_model.report.verdicts import say


def as_json(answer: Answer) -> dict[str, Any]:
    return {
        "job": answer.job,
        "starts": answer.starts,
        "reasons": list(map(asdict, answer.reasons)),
        "suggestions": list(map(asdict, answer.cures)),
        "doubts": answer.unknowns,
        "likely": answer.likely,
        "scope": answer.scope,
        "notes": answer.notes,
    }


def show(answer: Answer, console: Console) -> None:
    console.print(plain(_headline(answer), "bold"))
    for line in answer.unknowns:
        console.print(plain(f"  {line}", "yellow"))
    if answer.unknowns and answer.likely is not None:
        fate = "starts" if answer.likely else "stays idle"
        console.print(plain(f"If they change nothing, it {fate}."))
    for reason in answer.reasons:
        console.print(plain(f"{reason.code}: {reason.text}"))
    for number, cure in enumerate(answer.cures):
        console.print(plain("\nOr with:" if number else "\nIn the model, it starts with:", "bold"))
        for line in (*(each.replace("=", " = ", 1) for each in cure.set), *cure.commands):
            console.print(plain(f"  {line}"))
    if answer.starts is False and answer.last and not answer.cures:
        console.print(plain("\nNo change that was tried lets it start."))
    for line in answer.notes:
        console.print(plain(f"note: {line}"))
    if answer.scope:
        console.print()
        say(console, f"Scope: {answer.scope}.", "dim")


def _headline(answer: Answer) -> str:
    job = f"Job {answer.job}"
    if answer.unknowns:
        return f"Unknown whether job {answer.job} starts, since these could change the answer:"
    if answer.reasons and answer.reasons[0].code is Code.NOT_IDLE:
        return f"{job} is not waiting for a match."
    if answer.starts is None:
        return f"{job} may start or not, as ties fall."
    return f"{job} will start." if answer.starts else f"{job} will not start as things stand."
