"""Ticket 859: a startd that could not signal a starter went straight to Owner."""

from protocol_model.protocol import slot
from protocol_model.protocol.startd import state_machine
from protocol_model.protocol.vocabulary import State
from protocol_model.spec import Variant

variant = Variant("signal-failure-skips-preempting", "A failed signal sends the slot to Owner.")


@variant.replaces(state_machine.give_up_on_starter)
def go_to_owner(s):
    slot.ignores_signals[s] = False
    state_machine.change(s, State.OWNER)
