"""What `check` prints."""

from typing import Any

from rich.console import Console

from protocol_model.analyses import scope
from protocol_model.analyses.check import Checked
from protocol_model.report.verdicts import result_as_json, show_scope, show_traces, show_verdicts


def as_json(checked: Checked) -> dict[str, Any]:
    return {
        "states": checked.states,
        "transitions": checked.transitions,
        "engine": checked.engine,
        "notes": [*checked.setup.warnings, scope.TIMERS],
        "results": [result_as_json(result) for result in checked.results],
    }


def show(checked: Checked, out: Console, all_traces: bool = False) -> None:
    pool = scope.describe(checked.setup)
    show_verdicts(out, checked.results, pool)
    size = f"{checked.states:,} states and {checked.transitions:,} transitions"
    searched = [f"{size}, by {checked.engine}."] if checked.states else []
    show_scope(out, pool, [*searched, *checked.setup.warnings, scope.TIMERS])
    show_traces(out, checked.results, all_traces)
