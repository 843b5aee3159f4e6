"""REQUEST_CLAIM. (command.cpp: command_request_claim, request_claim)

The startd never asks what the negotiator approved or believed: the advertised id of a Claimed
slot and an equal rank are enough to preempt.
"""

from collections.abc import Callable

from protocol_model.history import changes
from protocol_model.protocol import (
    claim_ids,
    concurrency_limits,
    events,
    machine,
    match_record,
    policy,
    schedd,
    slot,
)
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.startd import advertising, claims, handlers, retirement, state_machine
from protocol_model.protocol.startd.state_machine import state_change
from protocol_model.protocol.vocabulary import (
    STARTD,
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
    holds,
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


Cut = Callable[[Expr, Expr], None]
"""How a partitionable slot serves a job, if it has room for a dynamic slot."""


@action(Slot, Job, by=STARTD, fair=Fairness.WEAK)
def request_arrives(s: Expr, j: Expr) -> None:
    """The startd answers a request that it cuts no slot for. (command.cpp: request_claim)"""
    require(not (policy.is_kind(s, Layout.PARTITIONABLE) and _will_have_room(s)))
    require(match_record.request.holds(j), not match_record.names_victims(j))
    if receive(s, j):
        handlers.dispatch(s, "REQUEST_CLAIM", request_cases(), j, None)


def _will_have_room(s: Expr) -> Truth:
    """The model has a spare dynamic slot, or one that has been preempted and is about to go."""

    def is_spare(d: Expr) -> Truth:
        is_going = policy.pool().preempts_dynamic_slots and slot.cpus[d] == 0
        return slot.is_cut_from(d, s) and (slot.state[d] == State.ABSENT or is_going)

    return exists(Slot, is_spare)


def receive(s: Expr, j: Expr) -> bool:
    """Take the request, and refuse it if it fails the tests that every slot makes."""
    require(match_record.request.holds(j), match_record.slot[j] == s)
    require(match_record.can_reach(j, s))
    tell(f"The request for job {j} reaches {s}, with its {match_record.claim_id[j]} claim id.")
    events.request_arrives(s, j)
    request = match_record.request.receive(j)
    if slot.has_consumption_policy(s):
        claim_ids.make_current(s, match_record.claim_id[j])
    if reason := obstacle(s, j, request):
        refuse(s, j, reason)
    return not reason


@rule
def request_cases() -> handlers.Cases:
    """What REQUEST_CLAIM does in each state."""
    free = (State.OWNER, State.UNCLAIMED, State.MATCHED, State.DRAINED)
    return {
        State.CLAIMED: lambda s, j, _: request_preemption(s, j),
        **handlers.alike(request_free_slot, *free),
        **handlers.alike(_refuse_for_now, State.ABSENT, State.PREEMPTING),
    }


def _refuse_for_now(s: Expr, j: Expr, _: Cut | None) -> None:
    refuse(s, j, f"it is {slot.state[s]}")


def _is_refused_as_unfit(s: Expr, j: Expr) -> bool:
    if is_willing(s, policy.autocluster[j]):
        return False
    refuse(s, j, "its Requirements are not met")
    abort_claim(s)
    return True


@rule
def request_free_slot(s: Expr, j: Expr, cut: Cut | None) -> None:
    """A slot with no claim grants any request that it is willing to run."""
    if _is_refused_as_unfit(s, j):
        return
    if cut:
        cut(s, j)
    elif policy.is_kind(s, Layout.PARTITIONABLE):
        refuse(s, j, "this pool has room for no more dynamic slots")
    else:
        log("Request accepted.")
        accept(s, j)
        tell(f"{s} grants the claim.")
        claim(s, j)


@rule
def obstacle(s: Expr, j: Expr, request: match_record.RequestClaim) -> str | None:
    """Why the request is refused without harm to any claim, if it is."""
    if match_record.claim_id[j] != claim_ids.expected(s):
        return "that id is not the one that it expects"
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
    if policy.is_kind(s, Layout.STATIC) and _static_slots_skip_the_test():
        return True
    is_matched = slot.state[s] == State.MATCHED
    return (
        holds(lambda: advertising.is_available(s) or (is_matched and machine.takes_jobs(s)))
        and slot.fits(s, job, slot.cpus[s])
        and policy.START(s, job)
        and job_accepts(s, job)
    )


def _static_slots_skip_the_test() -> bool:
    return policy.release_has(changes.STATIC_SLOT_SKIPS_START) and not policy.release_has(
        changes.STATIC_SLOT_CHECKS_START
    )


@rule
def job_accepts(s: Expr, job: Expr) -> bool:
    """Before 9.8 the startd tests the job's Requirements too."""
    return policy.release_has(changes.STARTD_IGNORES_JOB_REQUIREMENTS) or policy.REQUIREMENTS(
        s, job
    )


@rule
def refuse(s: Expr, j: Expr, reason: str) -> None:
    """The schedd hears NOT_OK."""
    events.request_refused(s, j)
    tell(f"{s} refuses, as {reason}.")
    send(machine.of(s), policy.schedd[j], "NOT_OK")
    schedd.hear_refusal(j)


@rule
def abort_claim(s: Expr) -> None:
    """A refused id that was the right one is replaced. (command.cpp: abort_claim)"""
    if slot.state[s] == State.CLAIMED:
        log("Claiming protocol failed")
        replace_advertised_id(s)
    elif slot.state[s] != State.OWNER:
        state_machine.claiming_fails(s)


@rule
def replace_advertised_id(s: Expr) -> None:
    """A Claimed slot gets a new id to advertise."""
    if slot.has_next_id[s]:
        claim_ids.destroy_next(s)
        claim_ids.make_next(s)
    else:
        claims.remove_pending(s, Cause.START_FALSE)


@rule
def accept(s: Expr, j: Expr) -> None:
    """The request's id needs its match timer no more."""
    events.request_accepted(s, j)
    if slot.match_timer[s] == match_record.claim_id[j]:
        slot.match_timer[s] = Id.DEAD


@rule
def claim(s: Expr, j: Expr) -> None:
    """The request becomes the free slot's current claim."""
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
    """The startd will fail to send its next OK. (command.cpp: accept_request_claim)"""
    require(policy.has(Feature.LOST_REPLY), not next_reply_fails[s])
    only_finitely_often()
    tell(f"The connection of the next request that {s} grants will break.")
    next_reply_fails[s] = True


@rule
def may_displace(s: Expr, rank: Expr) -> Truth:
    """An equal rank is enough to replace the pending claim."""
    return rank >= slot.pending_rank[s]


@rule
def request_preemption(s: Expr, j: Expr) -> None:
    """A request of no lower rank becomes the pending claim of a Claimed slot."""
    if _is_refused_as_unfit(s, j):
        return
    rank = policy.rank_of(s, policy.autocluster[j])
    if (slot.pending[s] and not may_displace(s, rank)) or rank < slot.current_rank[s]:
        refuse(s, j, "the job's rank is too low")
        abort_claim(s)
        return
    accept(s, j)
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
    concurrency_limits.load_preempting_request_info(s, policy.autocluster[j])
    match_record.stage[j] = Stage.WAITING
    match_record.forget_approval(j)
    claim_ids.make_next(s)
    state_machine.evaluate_policy(s)


def _grounds(rank: Expr, beaten: Expr) -> tuple[str, Cause]:
    return ("machine rank", Cause.RANK) if rank > beaten else ("user priority", Cause.USER_PRIORITY)
