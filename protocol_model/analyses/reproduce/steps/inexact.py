"""What a step needs that no cue can ensure. If the daemons then leave the trace, it stands."""

import re
from collections.abc import Iterator

from protocol_model.analyses.reproduce.steps import layout, policy
from protocol_model.analyses.reproduce.steps.reading import Reading, obeying, place_of
from protocol_model.analyses.results import Step
from protocol_model.protocol.concurrency_limits import LIMITS_ARE_AN_EXPRESSION
from protocol_model.protocol.schedd import HOLDS_DEAD_ID
from protocol_model.protocol.startd.draining import HAS_START
from protocol_model.protocol.startd.retirement import HAS_RETIREMENT_LEFT, OUTLASTS_VACATE_TIME
from protocol_model.protocol.startd.starter import STARTER_LINGERS
from protocol_model.protocol.vocabulary import (
    NEGOTIATOR,
    Activity,
    Approval,
    Id,
    Retirement,
    Stage,
    State,
)

_STEERED = {
    *policy.ANSWERED, "Requirements", HAS_RETIREMENT_LEFT, OUTLASTS_VACATE_TIME, HAS_START,
    HOLDS_DEAD_ID,
}  # fmt: skip


def inexact(run: Reading, at: int) -> str | None:
    if turns_on_cleaning(run.steps[at]):
        return "a starter must clean up for as long as the trace says"
    if choice := next(_left_to_chance(run, at), None):
        return f"the answer must be {choice}"
    if (slots := obeying(run.steps, at)) != sorted(slots):
        return "a startd must go through its slots in another order than its own"
    if run.steps[at].action == "walk-begins" and _joins_unlike_lists(run, at):
        return "a slot's public and private ad must list as many dynamic slots as each other"
    if run.steps[at].action != "policy-is-polled" and _is_eviction_due(run, at):
        return "a startd must not poll a slot whose retirement has run out"
    if run.aborts(at, Stage.GRANTED):
        return "a job must be removed or held between the grant and the start of its shadow"
    if (slot := run.aborts(at, Stage.RUNNING)) and not run.is_claimed(at, slot):
        return "a starter must exit at once whose job is removed while it is being evicted"
    if _outbids_its_better(run, at):
        return "two users must each have the better priority"
    if _picks_a_victim(run, at):
        return "the negotiator must pick the trace's victim among dynamic slots"
    return "one slot's update must arrive without another's" if _spills(run, at) else None


def _left_to_chance(run: Reading, at: int) -> Iterator[str]:
    """The free choices that nothing steers. One that is about no knob is "no" by itself."""
    step = run.steps[at]
    steered = _STEERED | (
        {LIMITS_ARE_AN_EXPRESSION} if layout.has_limits_as_expression(run.steps) else set()
    )
    for asked, (question, answer) in zip(step.asked, step.choices, strict=True):
        if (asked.knob or answer) and (asked.knob or question) not in steered:
            yield f"{'yes' if answer else 'no'} to “{question}”"


def turns_on_cleaning(step: Step) -> bool:
    """Whether it matters how long a starter lingers: the slot stays Cleaning, or was Retiring."""
    lingers = dict(step.choices).get(STARTER_LINGERS)
    return lingers is not None and (lingers or any("Retiring ->" in line for line in step.log))


def _is_eviction_due(run: Reading, at: int) -> bool:
    state = run.state(at)
    return run.steps[at].actor != NEGOTIATOR and any(
        left != Retirement.PROTECTED.value
        and state[cell.replace("retirement", "activity")] == Activity.RETIRING.value
        and state[cell.replace("retirement", "state")] == State.CLAIMED.value
        for cell, left in state.items()
        if cell.startswith("slot.retirement[")
    )


def _joins_unlike_lists(run: Reading, at: int) -> bool:
    """If their lengths differ, no room is made. (matchmaker.cpp: pslotMultiMatch)"""
    first, second = run.last("first-query", at), run.last("second-query", at)
    return run.ads_at(first, "collector.child.") != run.ads_at(second, "collector.child.")


def _outbids_its_better(run: Reading, at: int) -> bool:
    """Real priorities stay as they are, and only a lone slot is within everyone's share."""
    preempts = len(run.pool.slots) > 1 and run.approval(at) is Approval.PRIORITY
    if not preempts and not run.rivals(at):
        return False
    factors = run.factors()
    others = factors.keys() if preempts else factors.keys() & run.rivals(at)
    return any(factors[each] < factors[run.user_of(at)] for each in others)


def _picks_a_victim(run: Reading, at: int) -> bool:
    states = (v for k, v in run.state(at).items() if re.match(r"slot\.state\[slot\d+_", k))
    preempts = run.approval(at) in (Approval.RANK, Approval.PRIORITY)
    return preempts and list(states).count(State.CLAIMED.value) > 1


def _spills(run: Reading, at: int) -> bool:
    """Whether this update leaves another slot's ad stale or missing. A real one has both."""
    step, later = run.steps[at], run.steps[at + 1 : at + 2]
    updates = [each.action == "update-arrives-promptly" for each in (step, *later)]
    if updates != [True, False]:
        return False
    slot, collector, state = step.arguments["s"], step.arguments["c"], run.state(at)
    others = [
        each
        for each in step.beliefs
        if each.subject != slot and place_of(each.subject)[0] == place_of(slot)[0]
    ]
    return any(each.stale for each in others if each.daemon == collector) or any(
        state[f"collector.claim_id[{each.subject}, {collector}]"] == Id.DEAD.value
        for each in others
        if each.daemon == step.actor
    )
