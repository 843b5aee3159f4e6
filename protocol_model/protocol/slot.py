"""What a startd knows of each of its slots."""

from protocol_model.protocol import network
from protocol_model.protocol.policy import Question, is_kind, parent, request_cpus
from protocol_model.protocol.vocabulary import (
    STARTD,
    Activity,
    Autocluster,
    Cause,
    Cpus,
    Id,
    Layout,
    Rank,
    Retirement,
    Slot,
    State,
)
from protocol_model.spec import NETWORK, OBSERVER, Expr, Truth, Variable

state = Variable("slot.state", State, Slot, owner=STARTD)
activity = Variable("slot.activity", Activity, Slot, owner=STARTD)
cpus = Variable("slot.cpus", Cpus, Slot, owner=STARTD)
"""What a partitionable slot has left, or a dynamic slot was given."""

# The current claim.
client = Variable("slot.client", Autocluster, Slot, owner=STARTD)
"""The job that was last requested or started on it."""
current_rank = Variable("slot.current_rank", Rank, Slot, owner=STARTD)
was_activated = Variable("slot.was_activated", bool, Slot, owner=STARTD)

# The running job.
has_starter = Variable("slot.has_starter", bool, Slot, owner=STARTD)
retirement = Variable("slot.retirement", Retirement, Slot, owner=STARTD)
must_retire_for = Variable("slot.must_retire_for", Cause, Slot, owner=STARTD)
"""Set once retirement cannot be undone."""
preempt_was_true = Variable("slot.preempt_was_true", bool, Slot, owner=STARTD)
suspended_by_command = Variable("slot.suspended_by_command", bool, Slot, owner=STARTD)
true_rank = Variable("slot.true_rank", Rank, Slot, owner=OBSERVER)
"""The RANK of the claim's job. Only properties read it."""

# The preempting claim that waits for the slot.
pending = Variable("slot.pending", Autocluster, Slot, owner=STARTD)
pending_rank = Variable("slot.pending_rank", Rank, Slot, owner=STARTD)
has_next_id = Variable("slot.has_next_id", bool, Slot, owner=STARTD)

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

_ACTIVITIES = {
    State.UNCLAIMED: (Activity.IDLE, Activity.BENCHMARKING),
    State.CLAIMED: (Activity.IDLE, Activity.BUSY, Activity.RETIRING, Activity.SUSPENDED),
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


def is_cut_from(d: Expr, s: Expr) -> Truth:
    """Whether `d` is a dynamic slot of the partitionable slot `s`, or room for one."""
    return is_kind(d, Layout.DYNAMIC) and is_kind(s, Layout.PARTITIONABLE) and parent[d] == s


def fits(s: Expr, job: Expr, free_cpus: Expr) -> Truth:
    """WithinResourceLimits. Every job fits a static slot."""
    return is_kind(s, Layout.STATIC) or request_cpus[job] <= free_cpus
