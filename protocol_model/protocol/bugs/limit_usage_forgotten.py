from protocol_model.protocol import negotiator, policy
from protocol_model.protocol.ads import Ad
from protocol_model.protocol.vocabulary import State
from protocol_model.spec import ite
from protocol_model.spec.bug import Bug

bug = Bug(
    "limit-usage-forgotten",
    "With preemption off, the negotiator fetches Claimed slots without their concurrency limits.",
    scenario="limit-without-preemption",
    fixed_in="8.0.2 and 8.1.1",
    since="7.9.3",
)


@bug.replaces(negotiator.project)
def leave_out_the_limits(ad: Ad) -> Ad:
    if policy.pool().considers_preemption:
        return ad
    limits = ite(ad.state == State.CLAIMED, None, ad.limits)
    return negotiator.project.original(ad)._replace(limits=limits)
