from protocol_model.protocol import match_record, policy, pslot_preemption, victims
from protocol_model.protocol.child_lists import fetched as listed
from protocol_model.protocol.vocabulary import Approval, Slot
from protocol_model.spec import Expr, Truth, choose, each, exists, tell
from protocol_model.spec.bug import Bug

bug = Bug(
    "spared-dslot-preempted",
    "To make room on a partitionable slot, the negotiator names every dynamic slot that it walked "
    "past, even those that the policy protects.",
    scenario="room-on-a-partitionable-slot",
    fixed_in="8.6.13 and 8.7.10",
    since="8.1.4",
)


@bug.replaces(pslot_preemption.name_victim)
def name_the_skipped_too(s: Expr, j: Expr, d: Expr, approval: Approval) -> None:
    def is_spared(other: Expr) -> Truth:
        return (
            victims.is_in_walk(other, s)
            and listed.rank[other] <= listed.rank[d]
            and not victims.may_yield(other, policy.autocluster[j], pslot_preemption.walks.rank[s])
        )

    if exists(Slot, is_spared) and choose("the sort puts a protected slot first", d):
        tell("It has walked past a protected slot, and names that too.")
        for other in each(Slot, where=is_spared):
            match_record.victims[j, other] = pslot_preemption.as_victim(other, approval)
    pslot_preemption.name_victim.original(s, j, d, approval)
