"""In 2000 (73fcdd0426), a startd evicted a job and then could not complete the pending claim."""

from protocol_model.protocol import slot
from protocol_model.protocol.startd import state_machine
from protocol_model.protocol.vocabulary import State
from protocol_model.spec import Variant

variant = Variant("promoted-claim-fails", "A pending claim fails when its turn comes.")


@variant.replaces(state_machine.accept_claim)
def fail_after_preempting(s, *, reply_fails=False):
    if slot.state[s] == State.PREEMPTING:
        state_machine.claiming_fails(s)
    else:
        state_machine.accept_claim.original(s, reply_fails=reply_fails)
