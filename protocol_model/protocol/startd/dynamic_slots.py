"""A partitionable slot cuts a dynamic slot for a request, and may kill others to make room."""

from functools import partial

from protocol_model.history import changes
from protocol_model.protocol import claim_ids, events, match_record, policy, slot
from protocol_model.protocol.match_record import records, victims
from protocol_model.protocol.startd import (
    deletion,
    handlers,
    requests,
    retirement,
    state_machine,
)
from protocol_model.protocol.vocabulary import (
    STARTD,
    Activity,
    Approval,
    Cause,
    Id,
    Job,
    Layout,
    Retirement,
    Slot,
    State,
)
from protocol_model.spec import (
    Expr,
    Fairness,
    Truth,
    action,
    exists,
    forall,
    ite,
    log,
    require,
    rule,
    tell,
)


# Strong, as a spare slot may come and go while the request waits, and it is answered either way.
@action(Slot, Job, Slot, by=STARTD, fair=Fairness.STRONG, fair_per=["s", "j"])
def request_cuts_dynamic_slot(s: Expr, j: Expr, d: Expr) -> None:
    """The startd answers a request for a partitionable slot. (Resource.cpp: create_dslot)"""
    require(_is_spare(s, d), d != s, not match_record.names_victims(j))
    if requests.receive(s, j):
        handlers.dispatch(s, "REQUEST_CLAIM", requests.request_cases(), j, partial(cut, d=d))


def _is_spare(s: Expr, d: Expr) -> Truth:
    return slot.is_cut_from(d, s) and slot.state[d] == State.ABSENT


@rule
def cut(s: Expr, j: Expr, d: Expr) -> None:
    """A dynamic slot of the job's size takes over the id, if it and the job match."""
    job = policy.autocluster[j]
    if not (policy.START(d, job) and requests.job_accepts(d, job)):
        requests.refuse(s, j, f"{d}, cut to the job's size, and the job do not match")
        _discard(s, d)
        return
    log("Request accepted.")
    requests.accept(s, j)
    tell(f"{s} cuts {d} for it.")
    slot.cpus[d] = policy.request_cpus[job]
    slot.cpus[s] -= policy.request_cpus[job]
    match_record.slot[j] = d
    give_up_id(s)
    offer_leftovers(s, j)
    _create(d)
    requests.claim(d, j)


@rule
def offer_leftovers(s: Expr, j: Expr) -> None:
    """The grant brings the partitionable slot's new claim, which takes nothing from the request."""
    match_record.has_leftovers[j] = policy.pool().claims_leftovers


def _create(d: Expr) -> None:
    events.state_changes(d, State.ABSENT, Activity.IDLE, State.OWNER, Activity.IDLE)
    slot.state[d] = State.OWNER


@rule
def give_up_id(s: Expr) -> None:
    """The partitionable slot gets a new id. Since 10.8 it stays Matched if it was."""
    claim_ids.destroy_current(s)  # Other copies of the id can win nothing now.
    if not policy.release_has(changes.PARTITIONABLE_SLOT_KEEPS_STATE):
        state_machine.change(s, State.UNCLAIMED)


def _discard(s: Expr, d: Expr) -> None:
    """Either way the partitionable slot gets a new id, and nobody remembers the failure."""
    if policy.release_has(changes.REFUSED_SLOT_IS_CREATED_FIRST):
        _create(d)
        log("Request to create dslot resource refused.")
        deletion.remove_dynamic_slot(d)
        requests.abort_claim(s)
    else:
        give_up_id(s)
        _create(d)
        log("Request to claim resource refused.")
        deletion.delete_dynamic_slot(d)


@action(Slot, Job, by=STARTD, fair=Fairness.STRONG)
def request_names_victims(s: Expr, j: Expr) -> None:
    """The startd gets a request that names dynamic slots to kill. (command.cpp: request_claim)

    It takes a step for each of them, and nothing else happens meanwhile.
    """
    require(match_record.names_victims(j), exists(Slot, lambda d: _is_spare(s, d)))
    if not requests.receive(s, j):
        return
    if forall(Slot, lambda d: victims.approval[j, d] == Approval.NONE or may_kill(d, j)):
        records.is_making_room[j] = True
    else:
        requests.refuse(s, j, "a dynamic slot that it names is gone, or has retirement time left")
        requests.abort_claim(s)


@rule
def may_kill(d: Expr, j: Expr) -> Truth:
    """The startd checks a victim's id and retirement, and neither its rank nor its user."""
    return victims.claim_id[j, d] != Id.DEAD and retirement.left(d) != Retirement.PROTECTED


@action(Slot, Job, by=STARTD, fair=Fairness.WEAK, fair_per=[], urgent=True)
def victim_is_killed(d: Expr, j: Expr) -> None:
    """The startd kills a dynamic slot's job, and takes its CPUs. (command.cpp: request_claim)"""
    victim, s = victims[j, d], policy.parent[d]
    require(records.is_making_room[j], victim.approval != Approval.NONE)
    require(policy.is_kind(d, Layout.DYNAMIC), slot.state[d] != State.ABSENT)
    victims.reset(j, d)
    rank = policy.rank_of(d, policy.autocluster[j])
    if slot.state[d] == State.CLAIMED:
        # Properties judge this preemption by what the negotiator knew of this victim.
        records.approval[j], records.ad_rank[j] = victim.approval, victim.ad_rank
        records.same_claim[j] = victim.same_claim
        events.claim_preempted(d, j, rank)
        match_record.forget_approval(j)
    tell(f"The startd kills the claim on {d}, and returns its resources to {s} at once.")
    deletion.return_resources(d)
    state_machine.kill_claim(d, ite(rank > slot.current_rank[d], Cause.RANK, Cause.USER_PRIORITY))


@action(Slot, Job, Slot, by=STARTD, fair=Fairness.WEAK, fair_per=[], urgent=True)
def room_is_made(s: Expr, j: Expr, d: Expr) -> None:
    """The startd cuts a slot from what its victims had. (Resource.cpp: create_dslot)

    They stay killed if the request is refused now.
    """
    require(records.is_making_room[j], match_record.slot[j] == s)
    require(not match_record.names_victims(j), _is_spare(s, d), d != s)
    records.is_making_room[j] = False
    requests.request_free_slot(s, j, partial(cut, d=d))
