"""How a dynamic slot goes, and what its parent gets back. (ResMgr.cpp: removeResource)"""

from protocol_model.history import changes
from protocol_model.protocol import claim_ids, events, policy, slot
from protocol_model.protocol.vocabulary import Activity, Slot, State
from protocol_model.spec import Expr, each, log, rule


def delete_dynamic_slot(s: Expr) -> None:
    log(f"Changing state: {slot.state[s].which(State).value} -> Delete")
    remove_dynamic_slot(s)


@rule
def remove_dynamic_slot(s: Expr) -> None:
    """A dynamic slot goes, and its resources return to its parent, whose id does not change."""
    old_state = slot.state[s].which(State)
    what = f"Slot {s}" if policy.release_has(changes.LOGS_DELETED_SLOT) else "Resource"
    log(f"{what} no longer needed, deleting")
    events.state_changes(s, old_state, Activity.IDLE, State.ABSENT, Activity.IDLE)
    claim_ids.destroy_current(s)
    return_resources(s)
    slot.state[s] = State.ABSENT
    slot.accepted_while_draining.reset(s)


@rule
def return_resources(d: Expr) -> None:
    """A dynamic slot's CPUs go back to its parent. (Resource.cpp: ~Resource)"""
    returned = slot.cpus[d]
    for parent in each(Slot, where=lambda p: slot.is_cut_from(d, p)):
        slot.cpus[parent] += returned
    slot.cpus[d] = 0
