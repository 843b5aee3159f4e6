"""What `simulate` prints."""

from collections.abc import Sequence
from typing import Any

from rich.console import Console

from protocol_model.analyses.results import Step
from protocol_model.analyses.simulate.session import Simulated
from protocol_model.report.verdicts import result_as_json, say, show_trace
from protocol_model.wording import counted


def as_json(run: Simulated) -> dict[str, Any]:
    return {
        "trace": result_as_json(run.finding.result)["trace"],
        "reached": run.reached,
        "violated": run.violated,
        "scope": run.finding.result.scope,
        "notes": run.setup.warnings,
    }


def show(run: Simulated, out: Console) -> None:
    result = run.finding.result
    say(out, f"Scope: {result.scope}")
    for note in run.setup.warnings:
        say(out, note, "dim")
    out.print()
    show_trace(out, run.trace)
    out.print()
    steps = counted(len(run.trace.steps), "step")
    if run.reached is False:
        say(out, "The situation was not reached. That does not show that it cannot be.", "yellow")
    else:
        say(out, f"The situation is reached in {steps}." if run.reached else f"A run of {steps}.")
    if run.violated:
        say(out, f"The run violates {', '.join(run.violated)}.", "bold red")


def show_menu(out: Console, steps: Sequence[Step]) -> None:
    out.print()
    if not steps:
        say(out, "Nothing more can happen.", "bold")
    for number, step in enumerate(steps, 1):
        answers = "".join(f" [{asked}: {'yes' if yes else 'no'}]" for asked, yes in step.choices)
        say(out, f"{step.actor}: {step.text}{answers}", "", " " * 7, f"{f'[{number}]':>6} ")
