"""Replays a stored trace of `outcomes`, computing each negotiation cycle afresh."""

from protocol_model.allocation.bugs import with_bugs
from protocol_model.allocation.policy import Policy
from protocol_model.allocation.properties import PROPERTIES, Property
from protocol_model.allocation.rules import Rules
from protocol_model.allocation.ties import LimitReached, Limits, Ties
from protocol_model.analyses.outcomes.graph import Edge
from protocol_model.analyses.outcomes.traces import Run, failure, follow, tell
from protocol_model.analyses.replay import Replay
from protocol_model.analyses.results import Step, Trace
from protocol_model.errors import BadInput
from protocol_model.traces.file import AllocationTrace
from protocol_model.wording import counted


def replay_cycles(stored: AllocationTrace) -> Replay:
    checked = next((each for each in PROPERTIES if each.name == stored.property), None)
    if checked is None:
        raise BadInput(f"{stored.property} is no property of quotas or fair share")
    rules = with_bugs(Rules.of(stored.pool.release), stored.bugs)
    policy = Policy(stored.pool.restored(), rules, age=0)
    # A trace of a large pool follows the first branch of each tie, of which there may be too many.
    trace = Trace((), "")
    try:
        trace = _attempt(policy, Ties(Limits(), first_only=True), checked, stored)
        if not trace.failure:
            trace = _attempt(policy, Ties(Limits()), checked, stored)
    except LimitReached:
        return Replay(stored, checked.description, _scope(stored), trace, is_cut=True)
    return Replay(stored, checked.description, _scope(stored), trace)


def _attempt(policy: Policy, ties: Ties, checked: Property, stored: AllocationTrace) -> Trace:
    steps = [Step(step.action, "", "", step.arguments) for step in stored.steps]
    runs: list[list[Edge]] = [[]]
    for longer in follow(policy, ties, steps):
        if not longer:
            return tell(policy, Run(runs[0]), "")
        runs = longer
    for run in (Run(edges, stored.loop) for edges in runs):
        if (stored.loop or 0) >= 0 and (fails := failure(policy, checked, run)):
            return tell(policy, run, fails)
    return tell(policy, Run(runs[0]), "")


def _scope(stored: AllocationTrace) -> str:
    pool = stored.pool
    bugs = "".join(f", bug {bug}" for bug in stored.bugs)
    slots = counted(sum(each.count for each in pool.slots), "slot")
    jobs = counted(sum(each.submitted[-1] for each in pool.batches), "job")
    submitters = counted(len(pool.submitters), "submitter")
    return f"HTCondor {pool.release}{bugs}; {slots}, {jobs} of {submitters}."
