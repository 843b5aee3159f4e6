from protocol_model.protocol import negotiator, policy
from protocol_model.protocol.ads import Ad, fetched
from protocol_model.protocol.vocabulary import Slot
from protocol_model.spec import Expr, Truth, choose, each, exists, tell
from protocol_model.spec.bug import Bug

bug = Bug(
    "slot-matched-twice",
    "The negotiator hands out the best slot of its scan, but removes the head of its sorted cache, "
    "which may be another slot that is as good.",
    scenario="two-equal-slots",
    fixed_in="8.0.2 and 8.1.1",
)


@bug.replaces(negotiator.remove_from_cycle)
def remove_the_head_of_the_cache(s: Expr) -> None:
    def is_as_good(other: Expr) -> Truth:
        return (
            other != s
            and fetched.available[other]
            and policy.slot_type[other] == policy.slot_type[s]
            and fetched.state[other] == fetched.state[s]
        )

    if exists(Slot, is_as_good) and choose("the sort puts another slot first", s):
        tell(f"The negotiator removes another slot from its cache, and keeps {s}.")
        for other in each(Slot, where=is_as_good):
            fetched[other] = Ad()
    else:
        negotiator.remove_from_cycle.original(s)
