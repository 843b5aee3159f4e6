"""Ticket 7104: a dynamic slot that was deleted did not give back what it had."""

from protocol_model.protocol import slot
from protocol_model.protocol.startd import deletion
from protocol_model.spec import Variant

variant = Variant("dynamic-slot-keeps-resources", "The parent gets nothing back.")


@variant.replaces(deletion.return_resources)
def lose_them(d):
    slot.cpus[d] = 0
