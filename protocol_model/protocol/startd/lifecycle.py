"""A slot's start, the timer that evaluates its policy, and benchmarks."""

from protocol_model.protocol import ads, child_lists, events, machine, policy, slot
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.startd import advertising, policy_rows, state_machine
from protocol_model.protocol.vocabulary import STARTD, Activity, Collector, Layout, Slot, State
from protocol_model.spec import (
    Expr,
    Fairness,
    action,
    each,
    only_finitely_often,
    require,
    send,
    tell,
)


@action(Slot, by=STARTD, fair=Fairness.WEAK, urgent=True)
def slot_starts(s: Expr) -> None:
    """The startd brings up a slot, and tells every collector. (ResMgr.cpp: init_resources)"""
    require(slot.state[s] == State.ABSENT, machine.is_running(s))
    require(not policy.is_kind(s, Layout.DYNAMIC))
    tell(f"The startd brings up {s} and advertises it.")
    events.state_changes(s, State.ABSENT, Activity.IDLE, State.OWNER, Activity.IDLE)
    slot.state[s], slot.cpus[s] = State.OWNER, policy.slot_cpus[policy.slot_type[s]]
    state_machine.evaluate_policy(s)
    ad = advertising.ad_of(s)
    for c in each(Collector):
        send(machine.of(s), c, f"update: {s} {ad.state}")
        ads.stored[s, c] = ad
        for d in child_lists.children_of(s):
            child_lists.stored.reset(d, c)


@action(Slot, by=STARTD, fair=Fairness.WEAK)
def policy_is_polled(s: Expr) -> None:
    """The startd evaluates the policy of a slot, on a timer. (ResMgr.cpp: eval_all)"""
    suggestion = policy_rows.suggest(s)
    require(suggestion is not None)
    assert suggestion
    tell(f"The startd evaluates the policy of {s}: {suggestion.reason or 'it is not needed'}.")
    state_machine.follow(s, suggestion)


@action(Slot, by=STARTD)
def benchmarks_start(s: Expr) -> None:
    """The startd runs benchmarks on a free slot. (ResAttributes.cpp: start_benchmarks)

    The slot can be matched and claimed meanwhile.
    """
    require(policy.has(Feature.BENCHMARKS), slot.is_in(s, State.UNCLAIMED, Activity.IDLE))
    only_finitely_often()
    tell(f"RunBenchmarks is true for {s}.")
    state_machine.state_change("RunBenchmarks is TRUE")
    state_machine.change(s, State.UNCLAIMED, Activity.BENCHMARKING)


@action(Slot, by=STARTD, fair=Fairness.WEAK)
def benchmarks_end(s: Expr) -> None:
    """The startd finishes its benchmarks. (ResAttributes.cpp: benchmarks_finished)"""
    require(policy.has(Feature.BENCHMARKS), slot.activity[s] == Activity.BENCHMARKING)
    tell(f"The benchmarks on {s} are over.")
    state_machine.state_change("benchmarks completed")
    state_machine.change(s, slot.state[s].which((State.OWNER, State.UNCLAIMED)))
