"""The instants that properties, traces and analyses can watch.

Unless its description says otherwise, an event comes just before the change that it announces.
"""

from protocol_model.protocol.vocabulary import (
    Activity,
    Approval,
    Cause,
    Collector,
    HowFast,
    Id,
    Job,
    Order,
    Position,
    Rank,
    Slot,
    State,
)
from protocol_model.spec import Event

update_sent = Event("update_sent", Slot, Collector)
"""It arrives in the same step."""
update_delayed = Event("update_delayed", Slot, Collector)
delayed_update_ends = Event("delayed_update_ends", Slot, Collector, Position, bool)
"""It arrives, if the last argument is true, or is lost."""
ads_fetched = Event("ads_fetched", Collector, bool, bool)
"""The public ads, the private ads, or both."""
usage_counted = Event("usage_counted")
"""After the accountant has gone through the public ads."""

matched = Event("matched", Slot, Job, Approval)
match_sent = Event("match_sent", Slot, Id)
"""After the negotiator has handed out this id."""
notice_arrives = Event("notice_arrives", Slot)

request_arrives = Event("request_arrives", Slot, Job)
request_refused = Event("request_refused", Slot, Job)
request_accepted = Event("request_accepted", Slot, Job)
claim_preempted = Event("claim_preempted", Slot, Job, Rank)
"""A request of this rank is about to become the pending claim."""
pending_claim_dropped = Event("pending_claim_dropped", Slot, Cause)
claim_fails = Event("claim_fails", Slot)
"""The startd cannot complete a claim."""
activation_arrives = Event("activation_arrives", Slot, Job)
release_sent = Event("release_sent", Slot, Job)
release_obeyed = Event("release_obeyed", Slot)

state_changes = Event("state_changes", Slot, State, Activity, State, Activity)
"""From the first state and activity to the second."""
job_starts = Event("job_starts", Slot, Job)
job_completes = Event("job_completes", Job)
job_fails = Event("job_fails", Job)
job_retires = Event("job_retires", Slot, Cause)
job_evicted = Event("job_evicted", Slot, Cause, HowFast)
"""The last argument is how fast the command behind it asked for, if there is one."""
order_obeyed = Event("order_obeyed", Slot, Order)
message_handled = Event("message_handled", Slot)
startd_aborts = Event("startd_aborts", Slot)
"""A handler has no rule for the state that the slot is in."""
