"""What a startd knows of each of its slots."""

from protocol_model.protocol import network, policy
from protocol_model.protocol.policy import Question, is_kind, parent, request_cpus
from protocol_model.protocol.vocabulary import (
    STARTD,
    Activity,
    Autocluster,
    Cause,
    Cpus,
    Id,
    Layout,
    Order,
    Rank,
    Retirement,
    Slot,
    State,
)
from protocol_model.spec import NETWORK, OBSERVER, Expr, Truth, Variable, rule

state = Variable("slot.state", State, Slot, owner=STARTD)
"""The State of its ad. A slot that does not exist is absent."""
activity = Variable("slot.activity", Activity, Slot, owner=STARTD)
"""The Activity of its ad."""
cpus = Variable("slot.cpus", Cpus, Slot, owner=STARTD)
"""What a partitionable slot has left, or a dynamic slot was given."""

# The current claim.
client = Variable("slot.client", Autocluster, Slot, owner=STARTD)
"""The job that was last requested or started on it."""
current_rank = Variable("slot.current_rank", Rank, Slot, owner=STARTD)
"""The RANK that a preempting request has to match."""
was_activated = Variable("slot.was_activated", bool, Slot, owner=STARTD)
"""A job has started on the claim."""

# The running job.
has_starter = Variable("slot.has_starter", bool, Slot, owner=STARTD)
"""A starter runs."""
retirement = Variable("slot.retirement", Retirement, Slot, owner=STARTD)
"""What is left of the retirement time that the job was promised."""
must_retire_for = Variable("slot.must_retire_for", Cause, Slot, owner=STARTD)
"""Set once retirement cannot be undone."""
preempt_was_true = Variable("slot.preempt_was_true", bool, Slot, owner=STARTD)
"""PREEMPT has been true for the job."""
suspended_by_command = Variable("slot.suspended_by_command", bool, Slot, owner=STARTD)
"""condor_suspend stopped the job, so CONTINUE has no say."""
true_rank = Variable("slot.true_rank", Rank, Slot, owner=OBSERVER)
"""The RANK of the claim's job. Only properties read it."""
accepted_while_draining = Variable("slot.accepted_while_draining", bool, Slot, owner=STARTD)
"""The last job to start here started during a drain."""
ignores_signals = Variable("slot.ignores_signals", bool, Slot, owner=STARTD)
"""The starter cannot be signalled."""
ends_after_cleaning = Variable("slot.ends_after_cleaning", bool, Slot, owner=STARTD)
"""The claim was released or killed while the slot was Cleaning."""
order_is_due = Variable("slot.order_is_due", Order, Slot, owner=STARTD)
"""The startd walks its slots one by one, and nothing else happens until it is through."""

# The preempting claim that waits for the slot.
pending = Variable("slot.pending", Autocluster, Slot, owner=STARTD)
"""The job of the pending claim."""
pending_rank = Variable("slot.pending_rank", Rank, Slot, owner=STARTD)
"""The slot's RANK of that job."""
has_next_id = Variable("slot.has_next_id", bool, Slot, owner=STARTD)
"""The slot has a third claim id, for a request that would replace the pending claim."""

match_timer = Variable("slot.match_timer", Id, Slot, owner=STARTD)
"""The id whose MATCH_TIMEOUT is running."""

# On their way to the startd.
notice = network.match_info.claim_id
release_in_flight = network.release.kind
hang_up = Variable("in_flight.hang_up", bool, Slot, owner=NETWORK)
"""The pending claim's connection is closed, and the startd has yet to notice."""

CONTROL = (
    state, activity, client, was_activated, has_starter, retirement, must_retire_for,
    preempt_was_true, suspended_by_command, pending, has_next_id, hang_up,
)  # fmt: skip
"""The variables that steer the state machine."""

RUNNING = (Activity.BUSY, Activity.RETIRING, Activity.SUSPENDED)
_ACTIVITIES = {
    State.OWNER: (Activity.IDLE, Activity.BENCHMARKING, Activity.RETIRING),
    State.UNCLAIMED: (Activity.IDLE, Activity.BENCHMARKING, Activity.RETIRING),
    State.CLAIMED: (Activity.IDLE, *RUNNING, Activity.CLEANING),
    State.PREEMPTING: (Activity.VACATING, Activity.KILLING),
    State.DRAINED: (Activity.IDLE, Activity.RETIRING),
}


def state_and_activity(s: Expr) -> tuple[State, Activity]:
    now = state[s].which(State)
    return now, activity[s].which(_ACTIVITIES.get(now, [Activity.IDLE]))


def is_in(s: Expr, in_state: State, *activities: Activity) -> Truth:
    return state[s] == in_state and (not activities or activity[s].among(*activities))


def has_claim(s: Expr) -> Expr:
    return state[s].among(State.CLAIMED, State.PREEMPTING)


def evaluates(s: Expr, question: Question) -> bool:
    """A policy expression, against the claim's job and in the slot's present activity."""
    return question.during(activity[s], s, client[s])


def has_consumption_policy(s: Expr) -> Expr:
    return policy.has_consumption_policy[policy.slot_type[s]]


def is_cut_from(d: Expr, s: Expr) -> Truth:
    """Whether `d` is a dynamic slot of the partitionable slot `s`, or room for one."""
    return is_kind(d, Layout.DYNAMIC) and is_kind(s, Layout.PARTITIONABLE) and parent[d] == s


@rule
def fits(s: Expr, job: Expr, free_cpus: Expr) -> Truth:
    """WithinResourceLimits. Every job fits a static slot."""
    return is_kind(s, Layout.STATIC) or request_cpus[job] <= free_cpus
