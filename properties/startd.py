"""What a startd promises of its own slots and the jobs on them."""

from protocol_model.protocol import events, machine, match_record, policy, slot
from protocol_model.protocol.startd import retirement
from protocol_model.protocol.vocabulary import (
    Cause,
    HowFast,
    Job,
    Layout,
    Retirement,
    Slot,
    State,
)
from protocol_model.spec import Expr, Liveness, Safety, Truth, at, in_state, total


def _ignores_retirement(s: Expr, cause: Expr, how_fast: Expr) -> Truth:
    return (
        how_fast == HowFast.FAST
        or machine.drain[machine.of(s)].among(HowFast.QUICK, HowFast.FAST)
        or cause.among(Cause.LEASE_EXPIRED, Cause.RELEASE)
    )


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
    "a quick drain, an expired lease or its own schedd.",
    never=[evicted_while_protected],
    matters_when=retires_while_protected,
)


@at(events.job_starts)
def starts_on_a_retiring_claim(s: Expr, j: Expr) -> Truth:
    """A job starts on a claim that is in retirement."""
    return retirement.in_retirement(s)


@in_state(Slot)
def claim_is_in_retirement(s: Expr) -> Truth:
    """A claim is in retirement."""
    return slot.has_claim(s) and retirement.in_retirement(s)


no_job_starts_on_a_retiring_claim = Safety(
    "no-job-starts-on-a-retiring-claim",
    "No job starts on a claim that is in retirement.",
    never=[starts_on_a_retiring_claim],
    matters_when=claim_is_in_retirement,
)


@at(events.startd_aborts)
def startd_aborts(s: Expr) -> Truth:
    """A message finds the slot in a state that its handler has no case for."""
    return True


@at(events.request_arrives)
def message_arrives(s: Expr, j: Expr) -> Truth:
    """A message reaches a startd."""
    return True


every_message_is_handled = Safety(
    "every-message-is-handled",
    "No message that can arrive aborts a daemon.",
    never=[startd_aborts],
    matters_when=message_arrives,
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
    peaceful = slot.has_starter[s] and machine.shutdown[machine.of(s)] == HowFast.PEACEFUL
    return slot.retirement[s] == Retirement.OVER and not peaceful


def _is_waiting(s: Expr) -> Truth:
    return slot.state[s].among(State.MATCHED, State.PREEMPTING) or (
        slot.pending[s] and _has_no_retirement_left(s)
    )


@in_state(Slot)
def slot_waits(s: Expr) -> Truth:
    """A slot is Matched or Preempting, or has a pending claim and no retirement time left."""
    return _is_waiting(s)


@in_state(Slot)
def wait_is_over(s: Expr) -> Truth:
    """It moves on."""
    return not _is_waiting(s)


waiting_states_end = Liveness(
    "waiting-states-end",
    "Matched and Preempting are always left, and a pending claim is granted or dropped once the "
    "current claim has no retirement time left.",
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
