"""Ticket 5094: ALLOW_PSLOT_PREEMPTION took no notice of NEGOTIATOR_CONSIDER_PREEMPTION."""

from protocol_model.protocol import policy, slot, victims
from protocol_model.protocol.ads import fetched
from protocol_model.protocol.vocabulary import Layout
from protocol_model.spec import Variant

variant = Variant("room-is-made-with-preemption-off", "Dynamic slots are preempted regardless.")


@variant.replaces(victims.lacks_room)
def whatever_the_knob(s, job):
    is_offered = policy.is_kind(s, Layout.PARTITIONABLE) and fetched.available[s]
    return is_offered and not slot.fits(s, job, fetched.cpus[s])
