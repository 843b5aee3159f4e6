"""Consumption policies: the negotiator cuts a partitionable slot itself, with an id for each match.

A job is taken to consume the CPUs that it requests. (consumption_policy.cpp)
"""

from protocol_model.protocol import policy
from protocol_model.protocol.ads import Ad, fetched
from protocol_model.protocol.vocabulary import Id
from protocol_model.spec import Expr, Truth, ite, rule, tell


@rule
def publish(s: Expr, ad: Ad) -> Ad:
    """The private ad lists a second id, if NUM_CLAIMS allows. (Resource.cpp: publish_private)"""
    has_two = policy.lists_two_ids[policy.slot_type[s]]
    return ad._replace(has_second_id=has_two, second_id=ite(has_two, Id.SECOND_LISTED, Id.DEAD))


@rule
def stays_in_cycle(s: Expr, j: Expr) -> Truth:
    """A slot can be matched again while it has an id and resources left. (matchmaker.cpp)"""
    return fetched.has_second_id[s] and fetched.cpus[s] > policy.request_cpus[policy.autocluster[j]]


@rule
def deduct(s: Expr, j: Expr) -> None:
    """The negotiator takes the job's share and id out of its copy of the ad. (cp_deduct_assets)"""
    ad = fetched[s]
    fetched[s] = ad._replace(
        cpus=ad.cpus - policy.request_cpus[policy.autocluster[j]],
        claim_id=ad.second_id,
        has_second_id=False,
        second_id=Id.DEAD,
    )
    tell(f"It keeps the rest of {s} for another match.")
