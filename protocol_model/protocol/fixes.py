"""The four ways for the negotiator to get its ads. Today's rules are `private-first`."""

from protocol_model.protocol import negotiator
from protocol_model.protocol.ads import Ad, fetched
from protocol_model.protocol.pool import Fix
from protocol_model.protocol.startd import advertising
from protocol_model.spec import Expr, Truth, Variant, tell

none = Variant(Fix.NONE, "Public ads first, then private ads, as up to 8.0.5 and 8.1.3.")
none.replaces(negotiator.fetch_first)(negotiator.fetch_public_ads)
none.replaces(negotiator.fetch_second)(negotiator.fetch_private_ads)

private_first = Variant(Fix.PRIVATE_FIRST, "Private ads first, as HTCondor ships since 8.0.6.")

atomic_fetch = Variant(Fix.ATOMIC_FETCH, "One query brings both kinds of ad from one collector.")


@atomic_fetch.replaces(negotiator.fetch_first)
def fetch_both(c: Expr) -> None:
    negotiator.fetch_private_ads(c)
    negotiator.fetch_public_ads(c)
    tell("Both come in one answer.")
    negotiator.begin_matching()


claim_id_join = Variant(
    Fix.CLAIM_ID_JOIN,
    "The public ad names its claim id, and a slot whose two ads disagree is dropped.",
)


@claim_id_join.replaces(advertising.ad_of)
def name_the_id(s: Expr) -> Ad:
    ad = advertising.ad_of.original(s)
    return ad._replace(public_id=ad.claim_id)


@claim_id_join.replaces(negotiator.ads_belong_together)
def ids_agree(s: Expr) -> Truth:
    """Two dead ids may or may not be equal. Keeping the slot covers both: no match is forced."""
    return fetched.public_id[s] == fetched.claim_id[s]


FIXES = {Fix(each.name): each for each in (none, private_first, atomic_fetch, claim_id_join)}
