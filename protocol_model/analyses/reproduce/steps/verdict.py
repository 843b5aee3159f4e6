"""Holds the logs of a run to the plan, and says whether they show the property's failure."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from protocol_model.analyses.reproduce.daemons.layout import NEGOTIATOR
from protocol_model.analyses.reproduce.daemons.pool import log_name
from protocol_model.analyses.reproduce.results import Judgement
from protocol_model.analyses.reproduce.staging import WHO_MAY_RUN, first_among
from protocol_model.analyses.reproduce.steps import signs
from protocol_model.analyses.reproduce.steps.jobs import TIMED_OUT
from protocol_model.analyses.reproduce.steps.plan import SECONDS_PER_TURN, TURNS, Plan
from protocol_model.analyses.results import Trace

ON_FRESH_AD = ("update-arrives-promptly", "first-query", "second-query", "match", "request-arrives")
_LIMITS = "*_LIMIT* MAX_JOBS_RUNNING"
_PREEMPTION = "RANK PREEMPTION_REQUIREMENTS NEGOTIATOR_CONSIDER_PREEMPTION"
_SHOWN_BY_LOGS = {
    "no-preempting-secret-on-unclaimed": "",
    "running-job-preempted-only-as-approved": "",
    "rank-preemption-hits-a-lower-rank": "",
    "every-message-is-handled": "",
    "no-evict-and-restart-loop": "",
    "no-job-starts-on-a-retiring-claim": "",
    "final-draining-is-final": "",
    "condor-vacate-ends-the-claim": "",
    "failing-job-stops-evicting": "",
    "limits-hold": _LIMITS,
    "limits-hold-despite-stale-ads": _LIMITS,
    "accounts-are-true": "",
    "ads-are-honest": WHO_MAY_RUN,
    "claims-end-for-a-reason": _PREEMPTION,
    "waiting-states-end": "MATCH_TIMEOUT",
    "preemption-is-justified": _PREEMPTION,
    "preemption-stays-in-group": _PREEMPTION,
    "retirement-is-honoured": "MAXJOBRETIREMENTTIME MACHINEMAXVACATETIME",
    "every-cause-honours-retirement": "MAXJOBRETIREMENTTIME MACHINEMAXVACATETIME",
    "no-idle-slot-beside-a-waiting-job": WHO_MAY_RUN,
    "progress-needs-no-slow-timer": WHO_MAY_RUN,
    "no-job-loses-every-race": WHO_MAY_RUN,
    "rank-wins": f"{WHO_MAY_RUN} RANK NEGOTIATOR_CONSIDER_PREEMPTION",
    "rank-wins-despite-retirement": f"{WHO_MAY_RUN} RANK NEGOTIATOR_CONSIDER_PREEMPTION",
}
"""The properties whose failure follows from the signs of the steps, and from these knobs. The
others read what no log has, such as a claim id."""


@dataclass(frozen=True)
class Progress:
    """How far a plan was carried out."""

    done: int
    awaited: str = ""
    is_bad_luck: bool = False


class Comparison(NamedTuple):
    shown: int
    """How many moves, from the first, have all their signs in the logs."""
    stray: tuple[int, str] | None
    """The first move at which a log has something else, and what."""


def compare(plan: Plan, logs: Mapping[str, str]) -> Comparison:
    real, seen = signs.in_logs(logs), Counter[tuple[str, str]]()
    shown, strays = len(plan.moves), []
    for at, move in enumerate(plan.moves):
        for sign in move.signs:
            found, used = signs.next_for(sign, real.get(sign[:2], [])[seen[sign[:2]] :])
            seen[sign[:2]] += used
            if found != [sign]:
                shown = min(shown, at)
                strays += [(at, f"“{each}” where the trace has “{sign}”") for each in found]
    more = [sign for key, each in real.items() for sign in each[seen[key] :][:1]]
    if more and (plan.trace.loop is not None or shown < len(plan.moves)):
        # The daemons may run on past a trace's last step, but not before it has come.
        strays.append((min(shown, len(plan.moves) - 1), f"“{more[0]}”, which the trace has not"))
    return Comparison(shown, min(strays, default=None))


def judge(
    plan: Plan,
    prop: str,
    files: Mapping[str, str],
    progress: Progress,
    changed: Collection[str] = (),
) -> Judgement:
    """`files` has the logs, and `changed` the knobs that --set gave other values."""
    watched = [each for each in plan.layout.daemons if each.kind in (NEGOTIATOR, "startd")]
    shown, stray = compare(plan, {d.name: files[log_name(d.name, d.kind)] for d in watched})
    at = min(shown, progress.done)
    if "REQUEST_CLAIM_TIMEOUT" not in changed and _timed_out_early(plan, files, at):
        reason = "The run was spoiled: a request was held back for so long that it timed out."
        return Judgement(None, reason, may_be_chance=True)
    if stray:
        return _left(plan, stray[0], f"the logs have {stray[1]}")
    if at < len(plan.moves):
        why = f"we waited in vain for {progress.awaited or 'its lines in the logs'}"
        if progress.is_bad_luck:
            reason = f"The run was spoiled at step {plan.moves[at].number}: {why}."
            return Judgement(None, reason, may_be_chance=True)
        return _left(plan, at, why)
    followed, outlasts = "The daemons took every step", None
    if plan.trace.loop is not None:
        outlasts = TURNS * SECONDS_PER_TURN // 2  # It needs a turn or two more to show.
        followed += (
            f", and went round the loop {TURNS} times in {TURNS * SECONDS_PER_TURN} s or more"
        )
    if not prop:
        return Judgement(True, f"{followed}.", outlasts=outlasts)
    if not _is_shown(plan, prop):
        return Judgement(
            None,
            f"Nothing in the logs is against the trace, but they cannot show that {prop} fails.",
        )
    if knob := first_among(changed, _SHOWN_BY_LOGS[prop]):
        return Judgement(
            None, f"{followed}, but whether {prop} fails depends on {knob}, which was set."
        )
    ending = (
        plan.moves[-1:]
        if plan.trace.loop is None
        else plan.moves[plan.trace.loop : len(plan.trace.steps)]
    )
    evidence = tuple(str(sign) for move in ending for sign in move.signs)
    evidence += tuple(f"seen: {each.what}" for move in ending for each in move.expected)
    reason = f"{followed}. {prop} fails: {plan.trace.failure}"
    return Judgement(True, reason, evidence=evidence, outlasts=outlasts)


def _timed_out_early(plan: Plan, files: Mapping[str, str], at: int) -> bool:
    planned = sum(each.pattern == TIMED_OUT for m in plan.moves[: at + 1] for each in m.expected)
    return at < len(plan.moves) and sum(log.count(TIMED_OUT) for log in files.values()) > planned


def _is_shown(plan: Plan, prop: str) -> bool:
    if prop not in _SHOWN_BY_LOGS or plan.trace.loop is not None:
        return prop in _SHOWN_BY_LOGS
    last = plan.moves[-1]
    match prop:
        case "accounts-are-true":  # The log has the count of each limit, but not who is charged.
            return bool(last.expected) and "of a limit" in plan.trace.failure
        case "ads-are-honest":
            return bool(last.expected) and ends_on_fresh_ad(plan.trace)
        case "claims-end-for-a-reason":
            return bool(last.expected)
    return bool(last.signs)


def ends_on_fresh_ad(trace: Trace) -> bool:
    """Whether the last request is for a match on what the slot advertises at that very time."""
    ending = trace.steps[-len(ON_FRESH_AD) :]
    named = {pair for step in ending for pair in step.arguments.items()}
    has_one_of_each = len(named) == len(dict(named))
    return tuple(step.action for step in ending) == ON_FRESH_AD and has_one_of_each


def _left(plan: Plan, at: int, why: str) -> Judgement:
    move = plan.moves[at]
    if loose := next((each for each in plan.moves[: at + 1] if each.inexact), None):
        cause = f"in step {loose.number} {loose.inexact}"
        return Judgement(None, f"It cannot be staged: {cause}, and then {why}.", move.number)
    turn = sum(each.number == move.number for each in plan.moves[: at + 1])
    where = f"step {move.number}" + (f", in turn {turn} of the loop" if turn > 1 else "")
    return Judgement(
        False,
        f"The daemons left the trace at {where}: {why}.",
        move.number,
        (move.text,),
        may_be_chance=True,
    )
