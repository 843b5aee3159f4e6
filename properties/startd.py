"""What a startd promises of its own slots and the jobs on them."""

from protocol_model.protocol import events, machine, match_record, policy, slot
from protocol_model.protocol.vocabulary import (
    Activity,
    Cause,
    HowFast,
    Id,
    Job,
    Layout,
    Order,
    Retirement,
    Slot,
    Stage,
    State,
)
from protocol_model.spec import Expr, Liveness, Safety, Truth, at, exists, in_state, total


def _ignores_retirement(s: Expr, cause: Expr, how_fast: Expr) -> Truth:
    released = cause == Cause.RELEASE and not exists(
        Job, lambda j: match_record.runs_on(j, s) and match_record.is_queued(j)
    )
    drained = machine.drain[machine.of(s)].among(HowFast.QUICK, HowFast.FAST) or (
        machine.is_draining(s) and slot.accepted_while_draining[s]
    )
    failed = cause.among(Cause.LEASE_EXPIRED, Cause.FAILURE)
    return how_fast == HowFast.FAST or drained or failed or released


@at(events.job_evicted)
def evicted_while_protected(s: Expr, cause: Expr, how_fast: Expr) -> Truth:
    """A job is evicted while it has more retirement time left than its vacate time."""
    return slot.retirement[s] == Retirement.PROTECTED and not _ignores_retirement(
        s, cause, how_fast
    )


@at(events.job_retires)
def retires_while_protected(s: Expr, cause: Expr) -> Truth:
    """A job that has retirement time left is asked to go."""
    return slot.retirement[s] == Retirement.PROTECTED


retirement_is_honoured = Safety(
    "retirement-is-honoured",
    "No job is evicted before its retirement time less the vacate time, except by a fast command, "
    "a quick drain, a drain if it started during one, a failure or its own schedd.",
    never=[evicted_while_protected],
    matters_when=retires_while_protected,
)


# Properties do not ask the startd's rules what retirement is, since a variant may replace those.
def _is_asked_to_go(s: Expr) -> Truth:
    return slot.pending[s] or slot.must_retire_for[s] != Cause.NONE


@at(events.job_starts)
def starts_on_a_retiring_claim(s: Expr, j: Expr) -> Truth:
    """A job starts on a claim that is in retirement, and no drain's START has admitted it."""
    is_closed = machine.is_draining(s) and not machine.drain_admits_jobs[machine.of(s)]
    return _is_asked_to_go(s) or is_closed


@in_state(Slot)
def claim_is_in_retirement(s: Expr) -> Truth:
    """A claim is in retirement."""
    return slot.has_claim(s) and (_is_asked_to_go(s) or machine.is_draining(s))


no_job_starts_on_a_retiring_claim = Safety(
    "no-job-starts-on-a-retiring-claim",
    "No job starts on a claim that is in retirement, unless a drain's START admits it.",
    never=[starts_on_a_retiring_claim],
    matters_when=claim_is_in_retirement,
)


@at(events.startd_aborts)
def startd_aborts(s: Expr) -> Truth:
    """A handler finds the slot in a state that it has no rule for, and the startd aborts."""
    return True


@at(events.message_handled)
def message_arrives(s: Expr) -> Truth:
    """A message reaches a startd."""
    return True


every_message_is_handled = Safety(
    "every-message-is-handled",
    "No message or timer finds a slot in a state that its handler has no rule for.",
    never=[startd_aborts],
    matters_when=message_arrives,
)


@at(events.order_obeyed, Job)
def match_outlives_the_drains_offer(s: Expr, order: Expr, j: Expr) -> Truth:
    """Final draining begins, and a match from before it still has a claim id that is good."""
    is_under_way = match_record.slot[j] == s and match_record.stage[j] == Stage.REQUESTED
    return order == Order.FINAL_DRAIN and is_under_way and match_record.claim_id[j] != Id.DEAD


@at(events.order_obeyed)
def drain_still_admits_jobs(s: Expr, order: Expr) -> Truth:
    """Final draining begins, and the drain's START stays in force."""
    return order == Order.FINAL_DRAIN and machine.drain_admits_jobs[machine.of(s)]


@at(events.request_accepted)
def claimed_in_final_draining(s: Expr, j: Expr) -> Truth:
    """A request is accepted during final draining."""
    return machine.is_in_final_drain(s)


@at(events.job_starts)
def started_in_final_draining(s: Expr, j: Expr) -> Truth:
    """A job starts during final draining."""
    return machine.is_in_final_drain(s)


@at(events.order_obeyed)
def final_draining_begins(s: Expr, order: Expr) -> Truth:
    """Final draining begins."""
    return order == Order.FINAL_DRAIN


final_draining_is_final = Safety(
    "final-draining-is-final",
    "Once final draining begins, no earlier match is good, no request is accepted and no job "
    "starts.",
    never=[
        match_outlives_the_drains_offer,
        drain_still_admits_jobs,
        claimed_in_final_draining,
        started_in_final_draining,
    ],
    matters_when=final_draining_begins,
)


@in_state(Slot)
def cpus_do_not_add_up(s: Expr) -> Truth:
    """A partitionable slot's remainder and its dynamic slots do not add up to the machine."""
    return (
        policy.is_kind(s, Layout.PARTITIONABLE)
        and slot.state[s] != State.ABSENT
        and machine.is_running(s)
        and slot.cpus[s] + total(Slot, lambda d: slot.cpus[d] if slot.is_cut_from(d, s) else 0)
        != policy.slot_cpus[policy.slot_type[s]]
    )


@in_state(Slot)
def dynamic_slot_exists(s: Expr) -> Truth:
    """A dynamic slot has been cut."""
    return policy.is_kind(s, Layout.DYNAMIC) and slot.state[s] != State.ABSENT


resources_are_conserved = Safety(
    "resources-are-conserved",
    "A partitionable slot gives out no more than it has, and gets back all that it gave.",
    never=[cpus_do_not_add_up],
    matters_when=dynamic_slot_exists,
)


def _has_no_retirement_left(s: Expr) -> Truth:
    m = machine.of(s)
    is_spared = machine.shutdown[m] == HowFast.PEACEFUL and slot.has_starter[s]
    return (
        slot.retirement[s] == Retirement.OVER or machine.retirement_is_zero[m]
    ) and not is_spared


def _is_waiting(s: Expr) -> Truth:
    is_stopping = machine.is_draining(s) or machine.is_shutting_down(s)
    must_end = _is_asked_to_go(s) or (is_stopping and slot.has_starter[s])
    return (
        slot.state[s].among(State.MATCHED, State.PREEMPTING)
        or slot.activity[s] == Activity.CLEANING
        or (must_end and _has_no_retirement_left(s))
    )


@in_state(Slot)
def slot_waits(s: Expr) -> Truth:
    """A slot is Matched, Preempting or Cleaning, or its claim must end and has no retirement."""
    return _is_waiting(s)


@in_state(Slot)
def wait_is_over(s: Expr) -> Truth:
    """It moves on."""
    return not _is_waiting(s)


waiting_states_end = Liveness(
    "waiting-states-end",
    "Matched, Preempting and Cleaning are always left, and a claim with no retirement time left "
    "does not keep a pending claim, an order to go, a drain or a shutdown waiting for ever.",
    whenever=slot_waits,
    eventually=[wait_is_over],
)


@at(events.job_evicted, Job)
def evicted_by_the_slots_policy(s: Expr, cause: Expr, how_fast: Expr, j: Expr) -> Truth:
    """PREEMPT evicts a job."""
    return cause == Cause.PREEMPT_EXPRESSION and match_record.runs_on(j, s)


@at(events.job_completes)
def job_completes(j: Expr) -> Truth:
    """The job completes."""
    return True


no_evict_and_restart_loop = Liveness(
    "no-evict-and-restart-loop",
    "PREEMPT does not evict a job again and again, only for it to start anew and never complete.",
    whenever=evicted_by_the_slots_policy,
    eventually=[job_completes],
    again_and_again=True,
)
