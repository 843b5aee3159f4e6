"""REQUEST_CLAIM. (command.cpp: command_request_claim, request_claim)

The startd never asks what the negotiator approved or believed: the advertised id of a Claimed
slot and an equal rank are enough to preempt.
"""

from protocol_model.history import changes
from protocol_model.protocol import claim_ids, events, machine, match_record, policy, schedd, slot
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.startd import advertising, claims, retirement, state_machine
from protocol_model.protocol.startd.state_machine import state_change
from protocol_model.protocol.vocabulary import (
    STARTD,
    Activity,
    Cause,
    Id,
    Job,
    Layout,
    Retirement,
    Slot,
    Stage,
    State,
)
from protocol_model.spec import (
    NETWORK,
    Expr,
    Fairness,
    Truth,
    Variable,
    action,
    choose,
    exists,
    log,
    only_finitely_often,
    require,
    rule,
    send,
    tell,
)

DRAIN_ENDS_SOON = "less than 20 seconds of the drain are left"

next_reply_fails = Variable("slot.next_reply_fails", bool, Slot, owner=NETWORK)
"""The connection of the next request that the slot grants is broken."""


@action(Slot, Job, by=STARTD, fair=Fairness.WEAK)
def request_arrives(s: Expr, j: Expr) -> None:
    """A slot answers a request, unless it has a dynamic slot to cut for it."""
    require(
        not (policy.is_kind(s, Layout.PARTITIONABLE) and exists(Slot, lambda d: _is_spare(s, d)))
    )
    if not _admits(s, j):
        return
    if slot.state[s] == State.CLAIMED:
        _request_preemption(s, j)
    elif policy.is_kind(s, Layout.PARTITIONABLE):
        _refuse(s, j, "this pool has room for no more dynamic slots")
    else:
        log("Request accepted.")
        _accept(s, j)
        tell(f"{s} grants the claim.")
        _claim(s, j)


# Strong, as a spare slot may come and go while the request waits, and it is answered either way.
@action(Slot, Job, Slot, by=STARTD, fair=Fairness.STRONG, fair_per=["s", "j"])
def request_cuts_dynamic_slot(s: Expr, j: Expr, d: Expr) -> None:
    """A partitionable slot cuts a dynamic one, which takes over the id. (create_dslot)"""
    job = policy.autocluster[j]
    require(policy.is_kind(s, Layout.PARTITIONABLE), d != s, _is_spare(s, d))
    if not _admits(s, j):
        return
    if not (policy.START(d, job) and _job_accepts(d, job)):
        _refuse(s, j, f"{d}, cut to the job's size, and the job do not match")
        _discard(s, d)
        return
    log("Request accepted.")
    _accept(s, j)
    tell(f"{s} cuts {d} for it.")
    slot.cpus[d] = policy.request_cpus[job]
    slot.cpus[s] -= policy.request_cpus[job]
    match_record.slot[j] = d
    _give_up_id(s)
    offer_leftovers(s, j)
    _create(d)
    _claim(d, j)


@rule
def offer_leftovers(s: Expr, j: Expr) -> None:
    """The grant brings the partitionable slot's new claim, which takes nothing from the request."""
    match_record.has_leftovers[j] = policy.pool().claims_leftovers


def _create(d: Expr) -> None:
    events.state_changes(d, State.ABSENT, Activity.IDLE, State.OWNER, Activity.IDLE)
    slot.state[d] = State.OWNER


def _give_up_id(s: Expr) -> None:
    claim_ids.destroy_current(s)  # Other copies of the id can win nothing now.
    if not policy.release_has(changes.PARTITIONABLE_SLOT_KEEPS_STATE):
        state_machine.change(s, State.UNCLAIMED)


def _discard(s: Expr, d: Expr) -> None:
    """Either way the partitionable slot gets a new id, and nobody remembers the failure."""
    if policy.release_has(changes.REFUSED_SLOT_IS_CREATED_FIRST):
        _create(d)
        log("Request to create dslot resource refused.")
        state_machine.remove_dynamic_slot(d)
        _abort_claim(s)
    else:
        _give_up_id(s)
        _create(d)
        log("Request to claim resource refused.")
        state_machine.delete_dynamic_slot(d)


def _is_spare(s: Expr, d: Expr) -> Truth:
    return slot.is_cut_from(d, s) and slot.state[d] == State.ABSENT


def _admits(s: Expr, j: Expr) -> bool:
    """Receive the request, and refuse it if it fails the tests that every slot makes."""
    require(match_record.request.holds(j), match_record.slot[j] == s)
    require(match_record.can_reach(j, s))
    tell(f"The request for job {j} reaches {s}, with its {match_record.claim_id[j]} claim id.")
    events.request_arrives(s, j)
    if reason := obstacle(s, j, match_record.request.receive(j)):
        _refuse(s, j, reason)
        return False
    if not is_willing(s, policy.autocluster[j]):
        _refuse(s, j, "its Requirements are not met")
        _abort_claim(s)
        return False
    return True


@rule
def obstacle(s: Expr, j: Expr, request: match_record.RequestClaim) -> str | None:
    """Why the request is refused without harm to any claim, if it is."""
    if match_record.claim_id[j] != claim_ids.expected(s):
        return "that id is not the one that it expects"
    if slot.state[s].among(State.ABSENT, State.PREEMPTING):
        return f"it is {slot.state[s]}"
    if machine.is_shutting_down(s):
        return "the startd is shutting down"
    too_late = (
        policy.release_has(changes.LATE_DRAIN_REFUSES_CLAIMS)
        and machine.is_draining(s)
        and _drain_ends_soon(s)
    )
    return "its drain is nearly over" if too_late else None


def _drain_ends_soon(s: Expr) -> Truth:
    some_time = (Retirement.PROTECTED, Retirement.WITHIN_VACATE_TIME)
    return not retirement.drain_may_last(s, *some_time) or choose(DRAIN_ENDS_SOON, s)


@rule
def is_willing(s: Expr, job: Expr) -> Truth:
    """The slot's Requirements are true of the job. (Resource.cpp: willingToRun)"""
    if policy.is_kind(s, Layout.DYNAMIC) and policy.release_has(changes.DYNAMIC_SLOT_IS_WILLING):
        return True
    return (
        (advertising.is_available(s) or (slot.state[s] == State.MATCHED and machine.takes_jobs(s)))
        and slot.fits(s, job, slot.cpus[s])
        and policy.START(s, job)
        and _job_accepts(s, job)
    )


def _job_accepts(s: Expr, job: Expr) -> bool:
    return policy.release_has(changes.STARTD_IGNORES_JOB_REQUIREMENTS) or policy.REQUIREMENTS(
        s, job
    )


def _refuse(s: Expr, j: Expr, reason: str) -> None:
    events.request_refused(s, j)
    tell(f"{s} refuses, as {reason}.")
    send(machine.of(s), policy.schedd[j], "NOT_OK")
    schedd.hear_refusal(j)


def _abort_claim(s: Expr) -> None:
    """A refused id that was the right one is replaced. (command.cpp: abort_claim)"""
    if slot.state[s] == State.CLAIMED:
        log("Claiming protocol failed")
        replace_advertised_id(s)
    elif slot.state[s] != State.OWNER:
        state_machine.claiming_fails(s)


def replace_advertised_id(s: Expr) -> None:
    if slot.has_next_id[s]:
        claim_ids.destroy_next(s)
        claim_ids.make_next(s)
    else:
        claims.remove_pending(s, Cause.START_FALSE)


def _accept(s: Expr, j: Expr) -> None:
    events.request_accepted(s, j)
    if slot.match_timer[s] == match_record.claim_id[j]:
        slot.match_timer[s] = Id.DEAD


def _claim(s: Expr, j: Expr) -> None:
    rank = policy.rank_of(s, policy.autocluster[j])
    claims.begin_current(s, policy.autocluster[j], rank)
    claims.grant(j, rank)
    match_record.forget_approval(j)
    reply_fails = policy.has(Feature.LOST_REPLY) and bool(next_reply_fails[s])
    if reply_fails:
        next_reply_fails.reset(s)
    state_machine.accept_claim(s, reply_fails=reply_fails)


@action(Slot, by=STARTD)
def connection_breaks(s: Expr) -> None:
    require(policy.has(Feature.LOST_REPLY), not next_reply_fails[s])
    only_finitely_often()
    tell(f"The connection of the next request that {s} grants will break.")
    next_reply_fails[s] = True


@rule
def may_displace(s: Expr, rank: Expr) -> Truth:
    """An equal rank is enough to replace the pending claim."""
    return rank >= slot.pending_rank[s]


def _request_preemption(s: Expr, j: Expr) -> None:
    rank = policy.rank_of(s, policy.autocluster[j])
    if (slot.pending[s] and not may_displace(s, rank)) or rank < slot.current_rank[s]:
        _refuse(s, j, "the job's rank is too low")
        _abort_claim(s)
        return
    _accept(s, j)
    events.claim_preempted(s, j, rank)
    if slot.pending[s]:
        grounds, cause = _grounds(rank, slot.pending_rank[s])
        log(f"Replacing existing preempting claim with new preempting claim based on {grounds}.")
        tell(f"It displaces the pending claim of {slot.pending[s]}.")
        claims.turn_away_pending(s, cause)
    if slot.has_next_id[s]:
        claim_ids.promote_next(s)
    grounds, _ = _grounds(rank, slot.current_rank[s])
    log("Preempting claim has correct ClaimId.")
    log("New claim has sufficient rank, preempting current claim.")
    state_change(f"preempting claim based on {grounds}")
    tell(f"{s} takes it as a preemption of {slot.client[s]}, based on {grounds}.")
    slot.pending[s], slot.pending_rank[s] = policy.autocluster[j], rank
    match_record.stage[j] = Stage.WAITING
    match_record.forget_approval(j)
    claim_ids.make_next(s)
    state_machine.evaluate_policy(s)


def _grounds(rank: Expr, beaten: Expr) -> tuple[str, Cause]:
    return ("machine rank", Cause.RANK) if rank > beaten else ("user priority", Cause.USER_PRIORITY)
