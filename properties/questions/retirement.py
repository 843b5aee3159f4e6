"""Open questions about graceful retirement. Each is a claim that a verdict confirms or refutes.

Unlike the properties they are no promises, so they are checked only when asked for by name.
"""

from protocol_model.protocol import events, machine, match_record, policy, slot
from protocol_model.protocol.ads import fetched
from protocol_model.protocol.vocabulary import (
    Activity,
    Cause,
    Job,
    JobStatus,
    Retirement,
    Slot,
    Stage,
    State,
)
from protocol_model.spec import SLOW_TIMERS, Expr, Liveness, Safety, Truth, at, in_state


@at(events.job_evicted)
def job_is_evicted(s: Expr, cause: Expr, how_fast: Expr) -> Truth:
    """A job is evicted."""
    return True


@at(events.job_evicted)
def evicted_early(s: Expr, cause: Expr, how_fast: Expr) -> Truth:
    """A job is evicted while it has more retirement time left than its vacate time."""
    return slot.retirement[s] == Retirement.PROTECTED


every_cause_honours_retirement = Safety(
    "every-cause-honours-retirement",
    "Whatever the cause, no job is evicted before its retirement time less the vacate time.",
    never=[evicted_early],
    matters_when=job_is_evicted,
)


@at(events.job_evicted)
def signalled_within_retirement(s: Expr, cause: Expr, how_fast: Expr) -> Truth:
    """A job gets the vacate signal while it has retirement time left."""
    return slot.retirement[s] != Retirement.OVER


vacate_signal_waits_for_retirement = Safety(
    "vacate-signal-waits-for-retirement",
    "The vacate signal is sent only once all of the retirement time has passed.",
    never=[signalled_within_retirement],
    matters_when=job_is_evicted,
)


@in_state(Slot)
def claim_is_pending(s: Expr) -> Truth:
    """A preempting claim waits for a job to retire."""
    return slot.state[s] == State.CLAIMED and slot.pending[s]


@at(events.claim_preempted)
def displaced_by_a_better_rank(s: Expr, j: Expr, rank: Expr) -> Truth:
    """A better-ranked job displaces the pending claim."""
    return slot.pending[s] and rank > slot.pending_rank[s]


pending_claim_keeps_its_place = Safety(
    "pending-claim-keeps-its-place",
    "No better-ranked job displaces a pending claim.",
    never=[displaced_by_a_better_rank],
    matters_when=claim_is_pending,
)


@in_state(Job, Slot)
def waits_beside_a_free_slot(j: Expr, other: Expr) -> Truth:
    """A job waits for a retiring slot and is not offered, though the negotiator sees a free one."""
    return (
        match_record.stage[j] == Stage.WAITING
        and slot.activity[match_record.slot[j]] == Activity.RETIRING
        and not match_record.is_offered(j)
        and slot.state[other] == State.UNCLAIMED
        and fetched.state[other] == State.UNCLAIMED
        and slot.fits(other, policy.autocluster[j], slot.cpus[other])
    )


waiting_job_can_use_another_slot = Safety(
    "waiting-job-can-use-another-slot",
    "A job that waits for a retiring slot can be matched to another that is free.",
    never=[waits_beside_a_free_slot],
    matters_when=claim_is_pending,
)


@in_state(Slot)
def preemptor_backs_off(s: Expr) -> Truth:
    """The schedd of a pending claim hangs up or dies while the job retires."""
    return slot.is_in(s, State.CLAIMED, Activity.RETIRING) and slot.hang_up[s]


@in_state(Slot)
def retiring_is_not_for_it(s: Expr) -> Truth:
    """Without waiting for its time to run out, the job stops retiring, or has another reason to."""
    ordered = slot.must_retire_for[s] != Cause.NONE or machine.is_draining(s)
    has_newer_claim = slot.pending[s] and not slot.hang_up[s]
    return slot.activity[s] != Activity.RETIRING or ordered or has_newer_claim


retiring_ends_when_preemptor_goes = Liveness(
    "retiring-ends-when-preemptor-goes",
    "If the preempting claim backs off or its schedd dies, the job does not go on retiring for it.",
    whenever=preemptor_backs_off,
    eventually=[retiring_is_not_for_it],
    without=[SLOW_TIMERS],
)


@at(events.job_evicted)
def evicted_after_preemptor_went(s: Expr, cause: Expr, how_fast: Expr) -> Truth:
    """A job is evicted for a schedd that has hung up or died, before the startd notices."""
    return cause.among(Cause.RANK, Cause.USER_PRIORITY) and slot.hang_up[s]


job_survives_when_preemptor_goes = Safety(
    "job-survives-when-preemptor-goes",
    "Once the preempting claim has backed off or its schedd has died, no job is evicted for it.",
    never=[evicted_after_preemptor_went],
    matters_when=preemptor_backs_off,
)


def _is_asked_for_a_better_job(s: Expr, j: Expr, better: Expr) -> Truth:
    kind = policy.slot_type[s]
    rank, its_rank = (policy.least_rank[kind, policy.autocluster[each]] for each in (j, better))
    is_matched = match_record.slot[better] == s and match_record.stage[better] == Stage.REQUESTED
    return its_rank > rank and is_matched


@at(events.job_starts, Job)
def starts_before_a_better_job(s: Expr, j: Expr, better: Expr) -> Truth:
    """A job starts, while one that the slot ranks higher has been matched to it too."""
    return _is_asked_for_a_better_job(s, j, better)


@in_state(Slot, Job, Job)
def two_ranks_are_matched(s: Expr, j: Expr, better: Expr) -> Truth:
    """Two jobs of different rank are matched to one slot."""
    return match_record.slot[j] == s and _is_asked_for_a_better_job(s, j, better)


higher_rank_starts_first = Safety(
    "higher-rank-starts-first",
    "Of two jobs that are matched to a slot, the one that it ranks higher starts first.",
    never=[starts_before_a_better_job],
    matters_when=two_ranks_are_matched,
)


@in_state(Slot)
def pending_user_goes_uncharged(s: Expr) -> Truth:
    """A claim is pending, and the slot's ad names another user as the holder to be charged."""
    return (
        slot.is_in(s, State.CLAIMED, Activity.RETIRING)
        and slot.pending[s]
        and policy.submitter[slot.client[s]] != policy.submitter[slot.pending[s]]
    )


pending_claim_is_charged = Safety(
    "pending-claim-is-charged",
    "The accountant, which goes by the holder in each ad, charges a pending claim to its user.",
    never=[pending_user_goes_uncharged],
    matters_when=claim_is_pending,
)


@in_state(Slot, Job)
def running_job_is_removed(s: Expr, j: Expr) -> Truth:
    """A running job is removed."""
    return match_record.runs_on(j, s) and match_record.job_status[j] == JobStatus.REMOVED


@at(events.job_starts, Job)
def claim_outlives_a_removed_job(s: Expr, j: Expr, removed: Expr) -> Truth:
    """Another job starts on the claim of a job that was removed, without a new match."""
    first = policy.autocluster[removed]
    gone = match_record.job_status[removed] == JobStatus.REMOVED
    return slot.was_activated[s] and slot.client[s] == first and gone


condor_rm_ends_the_claim = Safety(
    "condor-rm-ends-the-claim",
    "The slot does not stay claimed for the same user after condor_rm.",
    never=[claim_outlives_a_removed_job],
    matters_when=running_job_is_removed,
)


@in_state(Slot)
def slot_is_vacated(s: Expr) -> Truth:
    """Someone has run condor_vacate on a slot that runs a job."""
    return slot.must_retire_for[s] == Cause.VACATE_COMMAND


@at(events.state_changes)
def claim_ends(s: Expr, old: Expr, _from: Expr, new: Expr, _to: Expr) -> Truth:
    """The claim ends."""
    return old == State.PREEMPTING and new != State.PREEMPTING


condor_vacate_ends_the_claim = Liveness(
    "condor-vacate-ends-the-claim",
    "After condor_vacate the claim ends, once the job has retired.",
    whenever=slot_is_vacated,
    eventually=[claim_ends],
)
