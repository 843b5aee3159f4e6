"""What `check` prints."""

from typing import Any

from rich.console import Console

from protocol_model.analyses import scope
from protocol_model.analyses.check import Checked
from protocol_model.report.verdicts import result_as_json, say, show_traces, show_verdicts


def as_json(checked: Checked) -> dict[str, Any]:
    return {
        "states": checked.states,
        "transitions": checked.transitions,
        "engine": checked.engine,
        "notes": [*checked.setup.remarks, scope.TIMERS],
        "results": [result_as_json(result) for result in checked.results],
    }


def show(checked: Checked, out: Console) -> None:
    pool = scope.describe(checked.setup)
    say(out, f"Scope: {pool}.")
    for remark in (*checked.setup.remarks, scope.TIMERS):
        say(out, remark, "dim")
    show_traces(out, checked.results)
    out.print()
    if checked.states:
        size = f"{checked.states:,} states and {checked.transitions:,} transitions"
        say(out, f"{size}, by {checked.engine}.")
    show_verdicts(out, checked.results, pool)
