"""What `replay` prints."""

from typing import Any

from rich.console import Console

from protocol_model.analyses.replay import Replay
from protocol_model.report.verdicts import result_as_json, say, show_trace
from protocol_model.wording import counted


def as_json(replayed: Replay) -> dict[str, Any]:
    return {
        "property": replayed.stored.property,
        "replays": None if replayed.is_cut else not replayed.problem,
        "problem": replayed.problem,
        "impossible_step": replayed.impossible_step,
        "results": [] if replayed.problem else [result_as_json(replayed.finding.result)],
    }


def show(replayed: Replay, out: Console) -> None:
    say(out, f"Scope: {replayed.scope}")
    out.print()
    show_trace(out, replayed.trace)
    out.print()
    if replayed.problem:
        verdict = "is undecided" if replayed.is_cut else "does not replay"
        say(out, f"The trace {verdict}: {replayed.problem}.", "bold red")
    else:
        steps = counted(len(replayed.trace.steps), "step")
        name = replayed.stored.property
        ending = f"{name} is violated in {steps}" if name else f"a run of {steps}"
        say(out, f"The trace replays: {ending}.", "green")
