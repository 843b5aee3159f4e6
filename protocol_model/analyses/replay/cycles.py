"""Replays a stored trace of `outcomes`, computing each negotiation cycle afresh."""

from protocol_model.allocation.bugs import BUGS, rules_of
from protocol_model.allocation.ties import LimitReached, Limits
from protocol_model.analyses.outcomes import properties
from protocol_model.analyses.outcomes.request import Bugs, load_variants
from protocol_model.analyses.outcomes.traces import replay
from protocol_model.analyses.replay import Replay
from protocol_model.analyses.results import Step, Trace
from protocol_model.errors import BadInput
from protocol_model.inputs.python_files import blaming
from protocol_model.traces.file import AllocationTrace
from protocol_model.wording import counted


def replay_cycles(stored: AllocationTrace, bugs: Bugs = ()) -> Replay:
    """`bugs` are put in besides the trace's own, and have those that came from a file."""
    checked = next((each for each in properties.builtin() if each.name == stored.property), None)
    if checked is None:
        raise BadInput(f"{stored.property} is no property of quotas or fair share")
    variants = load_variants([*(name for name in stored.bugs if name in BUGS), *bugs])
    names = tuple(each.name for each in variants)
    if missing := [name for name in stored.bugs if name not in names]:
        raise BadInput(f"the trace needs the variant {missing[0]}: give its file with --bug")
    stored, rules = (
        stored.model_copy(update={"bugs": names}),
        rules_of(stored.pool.release, variants),
    )
    steps = [Step(step.action, "", "", step.arguments) for step in stored.steps]
    try:
        with blaming():
            trace = replay(stored.pool.restored(), rules, checked, steps, stored.loop, Limits())
    except LimitReached:
        return Replay(stored, checked.description, _scope(stored), Trace((), ""), is_cut=True)
    return Replay(stored, checked.description, _scope(stored), trace)


def _scope(stored: AllocationTrace) -> str:
    pool = stored.pool
    bugs = "".join(f", bug {bug}" for bug in stored.bugs)
    slots = counted(sum(each.count for each in pool.slots), "slot")
    jobs = counted(sum(each.submitted[-1] for each in pool.batches), "job")
    submitters = counted(len(pool.submitters), "submitter")
    return f"HTCondor {pool.release}{bugs}; {slots}, {jobs} of {submitters}."
