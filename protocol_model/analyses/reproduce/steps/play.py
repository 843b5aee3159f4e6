"""Carries out a plan on a private pool."""

from collections.abc import Callable
from functools import lru_cache, partial

from protocol_model.analyses.reproduce.daemons.layout import NEGOTIATOR
from protocol_model.analyses.reproduce.daemons.pool import PrivatePool, Stalled
from protocol_model.analyses.reproduce.daemons.relay import (
    PRIVATE_QUERY,
    PUBLIC_QUERY,
    Command,
    Relay,
)
from protocol_model.analyses.reproduce.steps import layout, messages
from protocol_model.analyses.reproduce.steps.plan import Plan
from protocol_model.analyses.reproduce.steps.stage import Missed, Stage
from protocol_model.analyses.reproduce.steps.verdict import Comparison, Progress, compare

_PATIENCE = 45
"""Seconds for which a step may fail to come."""
_HELD = frozenset({Command.REQUEST_CLAIM, Command.ACTIVATE_CLAIM, Command.MATCH_INFO})


class _Left(Exception):
    """The logs show something that the trace has not."""


def play(plan: Plan, pool: PrivatePool, report: Callable[[str], None]) -> Progress:
    watched = [NEGOTIATOR, *plan.layout.named("startd")]

    @lru_cache(maxsize=1)
    def compared(*logs: str) -> Comparison:
        return compare(plan, dict(zip(watched, logs, strict=True)))

    def shown() -> int:
        comparison = compared(*map(pool.log, watched))
        if comparison.stray:
            raise _Left
        return comparison.shown

    def wait(test: Callable[[], object], what: str) -> None:
        pool.until(lambda: shown() >= 0 and test(), what, patience=_PATIENCE)

    stage, done = Stage(pool, wait), 0
    _begin(plan, pool)
    try:
        _hold_late_lanes(plan, stage)
        stage.hold_negotiator(_first_query(plan))
        for move in plan.moves:
            report(f"step {move.number} of {len(plan.trace.steps)}")
            for cue in move.before:
                cue.play(stage)
            lines = "; ".join(map(str, move.signs))
            stage.expect(lambda: shown() > done, f"the logs to show “{lines}”")  # noqa: B023
            is_last = done + 1 == len(plan.moves) and plan.trace.loop is None
            for cue in () if is_last else move.after:
                cue.play(stage)
            done += 1
    except Stalled as stalled:
        return Progress(done, str(stalled), not isinstance(stalled, Missed))
    except _Left:
        pass
    return Progress(done)


def _begin(plan: Plan, pool: PrivatePool) -> None:
    # To hold back a release that a loop has no step for could starve a job.
    actions = {step.action for step in plan.trace.steps}
    releases = plan.trace.loop is None or actions & {"release-claim", "release-arrives"}
    for startd in plan.layout.named("startd"):
        pool.relays[layout.front(startd)].holds = _HELD | (
            {Command.RELEASE_CLAIM} if releases else set()
        )
    pool.start("collector")
    pool.start(NEGOTIATOR, "schedd", "startd")
    if plan.factors:
        pool.set_priorities({"-setfactor": plan.factors})


def _hold_late_lanes(plan: Plan, stage: Stage) -> None:
    """Each must carry an update first, as a new link waits for the collector's answer."""
    for link in plan.layout.links:
        if layout.LATE in link.name:
            relay = stage.pool.relays[link.name]
            stage.wait(partial(_is_in_use, relay), "an update")
            messages.Update(link.name, link.name.partition("_")[0], link.to).play(stage)


def _is_in_use(relay: Relay) -> bool:
    return any(call.is_answered for call in relay.calls)


def _first_query(plan: Plan) -> frozenset[Command]:
    first = next((s for s in plan.trace.steps if s.action == "first-query"), None)
    is_public = first and not any("private" in line for line in first.log)
    return PUBLIC_QUERY if is_public else PRIVATE_QUERY
