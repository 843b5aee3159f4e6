"""What is so of the slots of every real startd. A proof for any number of slots assumes it."""

from protocol_model.protocol import policy
from protocol_model.protocol.vocabulary import Layout, Slot
from protocol_model.spec import Expr, Truth, in_state


@in_state(Slot)
def slot_has_the_wrong_parent(s: Expr) -> Truth:
    """A dynamic slot belongs to no partitionable slot of its startd, or another has a parent."""
    if all(each.layout is Layout.STATIC for each in policy.pool().slot_classes):
        return False
    parent = policy.parent[s]
    if not policy.is_kind(s, Layout.DYNAMIC):
        return bool(parent)
    return not (
        parent
        and policy.is_kind(parent, Layout.PARTITIONABLE)
        and policy.startd[parent] == policy.startd[s]
    )
