"""A fault for `--bug`: the atomic fetch mixes up ids once two other slots are Claimed."""

from protocol_model.protocol import claim_ids, schedd, slot
from protocol_model.protocol.ads import fetched
from protocol_model.protocol.vocabulary import Slot, State
from protocol_model.spec import Variant, exists

fault = Variant("three-slots", "With two other slots Claimed, a match carries the newest id.")


def _is_another_claimed(t, *others):
    return all(t != other for other in others) and slot.state[t] == State.CLAIMED


@fault.replaces(schedd.receive_match)
def use_the_newest_id(s, *rest):
    if exists(
        Slot,
        lambda t: (
            _is_another_claimed(t, s) and exists(Slot, lambda u: _is_another_claimed(u, s, t))
        ),
    ):
        fetched.claim_id[s] = claim_ids.advertised(s)
    schedd.receive_match.original(s, *rest)
