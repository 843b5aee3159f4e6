from protocol_model.protocol import match_record, network, policy, schedd, slot
from protocol_model.protocol.vocabulary import Id, ReleaseInFlight
from protocol_model.spec import Expr, tell
from protocol_model.spec.bug import Bug

bug = Bug(
    "refused-claimant-releases",
    "A schedd releases the claim id even after a refusal, and the startd checks only the id.",
    scenario="two-schedds-one-id",
    fixed_in="6.9.2 and 7.4.2",
)


@bug.replaces(schedd.hear_refusal)
def release_anyway(j: Expr) -> None:
    s = match_record.slot[j]
    tell("The schedd sends RELEASE_CLAIM for that id.")
    if match_record.claim_id[j] == Id.CURRENT and slot.release_in_flight[s] == ReleaseInFlight.NONE:
        release = network.ReleaseClaim(kind=ReleaseInFlight.RELEASE)
        network.release.send(s, release, policy.schedd[j], policy.startd[s], "RELEASE_CLAIM")
    elif match_record.claim_id[j] == Id.PREEMPTING and slot.pending[s]:
        slot.hang_up[s] = True
    schedd.hear_refusal.original(j)
