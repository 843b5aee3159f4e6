"""How claims begin and end, and whether both ends agree on them."""

from protocol_model.protocol import (
    ads,
    claim_ids,
    events,
    machine,
    match_record,
    policy,
    slot,
)
from protocol_model.protocol.startd import advertising
from protocol_model.protocol.vocabulary import (
    COLLECTOR,
    NEGOTIATOR,
    Activity,
    Cause,
    Id,
    Job,
    ReleaseInFlight,
    Slot,
    Stage,
    State,
)
from protocol_model.spec import SLOW_TIMERS, Expr, Liveness, Safety, Truth, at, exists, in_state


def _is_held(s: Expr) -> Expr:
    return exists(Job, lambda j: match_record.holds_claim(j, s))


def _is_awaited(s: Expr) -> Expr:
    return exists(Job, lambda j: match_record.waits_for(j, s))


@at(events.release_obeyed)
def released_by_a_stranger(s: Expr) -> Truth:
    """A claim ends through a release that its holder did not send."""
    return slot.state[s] == State.CLAIMED and _is_held(s)


@at(events.job_evicted)
def evicted_without_grounds(s: Expr, cause: Expr, how_fast: Expr) -> Truth:
    """A job is evicted for no cause, or as if the schedd that still runs it were gone."""

    def is_still_wanted(j: Expr) -> Truth:
        runs = match_record.runs_on(j, s) and match_record.is_queued(j)
        return runs and match_record.is_connected(j)

    if cause.among(Cause.RELEASE, Cause.LEASE_EXPIRED):
        return exists(Job, is_still_wanted)
    return cause.among(Cause.NONE, Cause.IDLE_CLAIM, Cause.START_FALSE, Cause.MATCH_TIMEOUT)


@at(events.state_changes)
def claim_is_lost_under_its_job(s: Expr, old: Expr, _from: Expr, new: Expr, _to: Expr) -> Truth:
    """A slot with a running job goes from Claimed to a free state, without an eviction."""
    free = new.among(State.OWNER, State.UNCLAIMED, State.MATCHED, State.DRAINED)
    return old == State.CLAIMED and free and slot.has_starter[s]


@at(events.release_sent)
def released_under_its_job(s: Expr, j: Expr) -> Truth:
    """A schedd releases a claim on which its job still runs, though nobody has stopped the job."""
    was_started = match_record.stage[j].among(Stage.RUNNING, Stage.RECONNECTING)
    runs = slot.is_in(s, State.CLAIMED) and slot.has_starter[s]
    still_runs = runs and slot.activity[s] != Activity.CLEANING
    return was_started and still_runs and match_record.is_queued(j)


@at(events.claim_fails)
def claim_fails_at_its_turn(s: Expr) -> Truth:
    """A pending claim fails when its turn comes, though its schedd and the policy want it."""
    return (
        slot.state[s] == State.PREEMPTING
        and slot.release_in_flight[s] == ReleaseInFlight.NONE
        and policy.IS_OWNER.surely_not(s)
        and policy.START_IS_FALSE.surely_not(s, slot.client[s])
        and not machine.is_draining(s)
    )


@at(events.pending_claim_dropped, Job)
def pending_claim_dropped_unasked(s: Expr, cause: Expr, j: Expr) -> Truth:
    """A pending claim is dropped, though its schedd still waits and nothing has replaced it."""
    return match_record.waits_for(j, s) and cause.among(Cause.RELEASE, Cause.MATCH_TIMEOUT)


@at(events.claim_preempted)
def pending_claim_replaced_without_title(s: Expr, j: Expr, rank: Expr) -> Truth:
    """A pending claim is replaced by a request of lower rank."""
    return slot.pending[s] and rank < slot.pending_rank[s]


@in_state(Slot)
def slot_is_claimed(s: Expr) -> Truth:
    """A slot is Claimed."""
    return slot.state[s] == State.CLAIMED


claims_end_for_a_reason = Safety(
    "claims-end-for-a-reason",
    "A granted or pending claim ends only through its holder when no job needs it, the slot's "
    "policy or administrator, its lease, or a request entitled to replace it.",
    never=[
        released_by_a_stranger,
        evicted_without_grounds,
        claim_is_lost_under_its_job,
        released_under_its_job,
        claim_fails_at_its_turn,
        pending_claim_dropped_unasked,
        pending_claim_replaced_without_title,
    ],
    matters_when=slot_is_claimed,
)


@at(events.match_sent)
def id_stays_in_the_cycle(s: Expr, given: Expr) -> Truth:
    """The negotiator has handed out a claim id, and can hand it out again in the same cycle."""
    return ads.fetched.available[s] and given != Id.DEAD and ads.fetched.claim_id[s] == given


@at(events.request_accepted)
def spent_id_wins_again(s: Expr, j: Expr) -> Truth:
    """The startd accepts a claim id that has already won a request."""
    claim_id = match_record.claim_id[j]
    return (claim_id == Id.CURRENT and slot.has_claim(s)) or (
        claim_id == Id.PREEMPTING and slot.pending[s]
    )


@at(events.request_accepted)
def request_is_accepted(s: Expr, j: Expr) -> Truth:
    """The startd accepts a request."""
    return True


one_id_one_taker = Safety(
    "one-id-one-taker",
    "A cycle hands out each claim id at most once, and a startd accepts each at most once.",
    never=[id_stays_in_the_cycle, spent_id_wins_again],
    matters_when=request_is_accepted,
)


def _takes_up_the_present_offer(s: Expr, j: Expr) -> Truth:
    job = policy.autocluster[j]
    _, rank_to_beat = advertising.claim_to_beat(s)
    return (
        claim_ids.is_advertised(s, match_record.claim_id[j])
        and not match_record.names_victims(j)
        and advertising.is_available(s)
        and slot.fits(s, job, slot.cpus[s])
        and policy.surely_accept_each_other(s, job)
        and policy.least_rank[policy.slot_type[s], job] >= rank_to_beat
    )


@at(events.request_refused)
def offer_is_not_kept(s: Expr, j: Expr) -> Truth:
    """A request is refused, though the slot advertises this very id and offers to run the job."""
    return _takes_up_the_present_offer(s, j)


@at(events.request_arrives)
def offer_is_taken_up(s: Expr, j: Expr) -> Truth:
    """A request arrives with the advertised id, for a job that the slot surely offers to run."""
    return _takes_up_the_present_offer(s, j)


ads_are_honest = Safety(
    "ads-are-honest",
    "If a fresh ad offers a slot to a job, and the two accept each other whatever the free choices "
    "are, a request with the advertised id is accepted.",
    never=[offer_is_not_kept],
    matters_when=offer_is_taken_up,
)


@in_state(Job)
def only_the_schedd_has_the_claim(j: Expr) -> Truth:
    """A schedd holds a claim, or waits for one, that the startd does not have."""
    s = match_record.slot[j]
    if not match_record.is_connected(j) or match_record.stage[j] == Stage.RECONNECTING:
        return False
    if match_record.stage[j] == Stage.WAITING:
        return not (match_record.claim_id[j] == Id.PREEMPTING and slot.pending[s])
    agreed = match_record.claim_id[j] == Id.CURRENT and slot.has_claim(s)
    return match_record.was_granted(j) and not agreed


@in_state(Slot)
def only_the_startd_has_the_claim(s: Expr) -> Truth:
    """A startd keeps a claim that no schedd knows of, and no word of that is on its way."""
    unannounced = slot.release_in_flight[s] == ReleaseInFlight.NONE
    return (slot.has_claim(s) and not _is_held(s) and unannounced) or (
        slot.pending[s] and not _is_awaited(s) and not slot.hang_up[s]
    )


both_ends_agree = Safety(
    "both-ends-agree",
    "Schedd and startd agree on every claim between them, unless a message is in transit, or the "
    "schedd has died or has given up on a request that was then granted.",
    never=[only_the_schedd_has_the_claim, only_the_startd_has_the_claim],
    matters_when=slot_is_claimed,
)


def _was_abandoned(s: Expr) -> Truth:
    """Its schedd could not release it: it died, was cut off, or gave up before it heard the OK."""
    return slot.has_claim(s) and slot.release_in_flight[s] == ReleaseInFlight.ABANDONED


def _is_left_to_nobody(s: Expr) -> Truth:
    unheld = slot.state[s] == State.CLAIMED and not _is_held(s) and not _was_abandoned(s)
    return machine.is_reachable(s) and (unheld or (slot.pending[s] and not _is_awaited(s)))


@in_state(Slot)
def schedd_is_done_with_claim(s: Expr) -> Truth:
    """A slot has a claim, or a pending claim, that its schedd is done with."""
    return _is_left_to_nobody(s)


@in_state(Slot)
def startd_drops_that_claim(s: Expr) -> Truth:
    """The startd drops it too, with no slow timer."""
    return not _is_left_to_nobody(s)


no_claim_is_left_to_nobody = Liveness(
    "no-claim-is-left-to-nobody",
    "When a schedd is done with a claim, the startd drops it without waiting for a lease or an "
    "ALIVE, unless the schedd died, was cut off or never heard that the claim was granted.",
    whenever=schedd_is_done_with_claim,
    eventually=[startd_drops_that_claim],
    without=[SLOW_TIMERS],
)


def _is_stranded(s: Expr, j: Expr) -> Truth:
    """One end or the other still has a claim across a connection that is gone."""
    at_schedd = match_record.slot[j] == s and match_record.was_granted(j)
    at_startd = slot.has_claim(s) and not exists(
        Job, lambda k: match_record.holds_claim(k, s) and match_record.is_connected(k)
    )
    return _was_abandoned(s) or (not match_record.can_reach(j, s) and (at_schedd or at_startd))


@in_state(Slot, Job)
def claim_is_cut_off(s: Expr, j: Expr) -> Truth:
    """A claim's schedd and startd can no longer talk, or the schedd had to abandon it."""
    return _is_stranded(s, j)


@in_state(Slot, Job)
def both_ends_have_dropped_it(s: Expr, j: Expr) -> Truth:
    """Both ends have dropped the claim."""
    return not _is_stranded(s, j)


cut_off_claims_end = Liveness(
    "cut-off-claims-end",
    "If schedd and startd are cut off from each other, or the schedd has lost a claim that it "
    "could not release, both ends drop the claim in time.",
    whenever=claim_is_cut_off,
    eventually=[both_ends_have_dropped_it],
)


@in_state(Job)
def claim_is_established(j: Expr) -> Truth:
    """A schedd is granted a claim for a job."""
    return match_record.stage[j] == Stage.GRANTED and match_record.is_queued(j)


@in_state(Job)
def claim_is_used_or_over(j: Expr) -> Truth:
    """The job starts, or the claim or the job is gone."""
    return match_record.stage[j] != Stage.GRANTED or not match_record.is_queued(j)


claim_needs_no_central_manager = Liveness(
    "claim-needs-no-central-manager",
    "An established claim starts its job, or ends, even if negotiator and collector stop for good.",
    whenever=claim_is_established,
    eventually=[claim_is_used_or_over],
    without=[NEGOTIATOR, COLLECTOR],
)
