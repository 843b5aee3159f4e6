"""The model's actions as the audit takes them: from a given standing of a running job."""

from collections.abc import Callable
from typing import NamedTuple

from protocol_model.analyses.audit import results
from protocol_model.analyses.audit.rules import (
    HOLDER,
    NEWCOMER,
    NEWCOMERS_RANK,
    THE_JOB,
    THE_SLOT,
    new_activity,
)
from protocol_model.protocol import ads, machine, match_record, negotiator, schedd, slot
from protocol_model.protocol.startd import (
    advertising,
    commands,
    draining,
    leases,
    lifecycle,
    orders,
    policy_rows,
    requests,
    shutdown,
    starter,
)
from protocol_model.protocol.vocabulary import Activity, Approval, Cause, HowFast, Id, Stage, State
from protocol_model.spec import Expr, require
from protocol_model.spec.run import current

s, j = THE_SLOT, THE_JOB


class Standing(NamedTuple):
    """All that the startd's rules know of a running job, but for its clocks."""

    activity: Activity = Activity.BUSY
    pending: Approval = Approval.NONE
    """What the negotiator meant the pending claim for."""
    must_retire_for: Cause = Cause.NONE
    preempt_was_true: bool = False
    shutting_down: bool = False

    def __str__(self) -> str:
        marks = (self.pending.value, self.must_retire_for.value, *map(str, self[3:]))
        return f"{self.activity.value} ({', '.join(marks)})"


class Moved(NamedTuple):
    standing: Standing
    changed_activity: bool


def _claim(activity: Activity, rank: int = NEWCOMERS_RANK, *, running: bool = True) -> None:
    slot.state[s], slot.activity[s], slot.cpus[s] = State.CLAIMED, activity, 1
    slot.client[s], slot.current_rank[s] = HOLDER, rank
    slot.has_starter[s] = slot.was_activated[s] = running


def take(
    action: Callable[[], None],
    before: Standing,
    approval: Approval = Approval.NONE,
    rank: int = NEWCOMERS_RANK,
) -> Moved:
    """`approval` is that of the claim that the action may leave pending."""
    _claim(before.activity, rank)
    slot.must_retire_for[s] = before.must_retire_for
    slot.preempt_was_true[s] = before.preempt_was_true
    if before.pending is not Approval.NONE:
        slot.pending[s], slot.pending_rank[s], slot.has_next_id[s] = NEWCOMER, rank, True
    if before.shutting_down:
        machine.shutdown[machine.of(s)], machine.shuts_itself_down[machine.of(s)] = (
            HowFast.GRACEFUL,
            True,
        )
    action()
    require(slot.state[s] == State.CLAIMED, slot.has_starter[s])
    must_retire_for = slot.must_retire_for[s].which(Cause)
    # Once retirement cannot be undone, a pending claim changes nothing.
    waits = must_retire_for is Cause.NONE and bool(slot.pending[s])
    after = Standing(
        slot.activity[s].which(Activity),
        approval if waits else Approval.NONE,
        must_retire_for,
        bool(slot.preempt_was_true[s]),
        bool(machine.is_shutting_down(s)),
    )
    return Moved(after, new_activity(current()) is not None)


def poll() -> None:
    lifecycle.policy_is_polled(s)


def request() -> None:
    match_record.stage[j], match_record.slot[j] = Stage.REQUESTED, s
    match_record.claim_id[j] = Id.PREEMPTING
    requests.request_arrives(s, j)
    require(slot.pending[s])


def hang_up() -> None:
    schedd.close_connection(s)
    leases.hang_up_is_noticed(s)


def _for_all_slots(order: Callable[[Expr], None]) -> Callable[[], None]:
    def action() -> None:
        order(machine.of(s))
        orders.slot_obeys_order(s)

    return action


shut_down = _for_all_slots(lambda _: shutdown.daemon_shuts_itself_down(s))
time_out = _for_all_slots(shutdown.graceful_shutdown_times_out)

# The harshest form of each, which decides how soon it can strike.
PROVOCATIONS: dict[str, Callable[[], None]] = {
    "Someone runs condor_vacate -fast": lambda: commands.condor_vacate_fast(s),
    "Someone runs condor_drain -fast": _for_all_slots(draining.condor_drain_fast),
    "Someone runs condor_off -fast": _for_all_slots(shutdown.condor_off_fast),
    "The schedd has failed, and the claim's lease runs out": lambda: leases.lease_expires(s),
}


def activate() -> bool:
    _claim(Activity.IDLE, running=False)
    require(starter.activate_claim(s, j))
    return True


def keep_used_claim() -> bool:
    """The policy leaves the claim open for another job."""
    _claim(Activity.IDLE, running=False)
    slot.was_activated[s] = True
    require(policy_rows.suggest(s) is None)
    return True


def match_claimed(rank: int, *, running: bool) -> Approval:
    _claim(Activity.BUSY if running else Activity.IDLE, rank, running=running)
    return _match()


def match_unclaimed() -> Approval:
    slot.state[s], slot.cpus[s] = State.UNCLAIMED, 1
    return _match()


def _match() -> Approval:
    ads.fetched[s] = advertising.ad_of(s)
    require(negotiator.is_candidate(s))
    approval = negotiator.approve(s, j)
    require(approval is not Approval.NONE)
    return approval


def blame(cause: Cause, approval: Approval) -> results.Cause:
    """The startd can only guess from the ranks why a claim is pending; the match tells."""
    if cause not in (Cause.RANK, Cause.USER_PRIORITY):
        return results.Cause(cause.value)
    return {
        Approval.PRIORITY: results.Cause.USER_PRIORITY,
        Approval.RANK: results.Cause.RANK,
        Approval.FREE_SLOT: results.Cause.STALE_AD_RACE,
    }[approval]
