"""Updates on their way from the startd to the collectors.

One update holds a slot's public and private ad. The last to arrive wins, whatever its age. The
startd may send at any time, so an update that is lost at once is one that was not sent. A relay
in a tree passes each update on as it comes, which makes its two hops one link.
"""

from protocol_model.history import changes
from protocol_model.protocol import ads, child_lists, events, machine, policy
from protocol_model.protocol.ads import Ad
from protocol_model.protocol.policy import pool
from protocol_model.protocol.pool import Updates
from protocol_model.protocol.startd import advertising
from protocol_model.protocol.vocabulary import COLLECTOR, STARTD, Collector, Position, Slot, State
from protocol_model.spec import (
    Expr,
    Fairness,
    Truth,
    action,
    each,
    forall,
    holds,
    ite,
    only_finitely_often,
    require,
    rule,
    send,
    tell,
)


def _route() -> str:
    return " through the relay" if pool().tree else ""


@rule
def store(s: Expr, c: Expr, ad: Ad) -> None:
    """A collector keeps the update that came last. (collector_engine.cpp: collect)"""
    if pool().tree and not pool().relays_claimed_private_ads:
        relayed_alone = ad.state == State.CLAIMED
        ad = ad._replace(claim_id=ite(relayed_alone, ads.stored.claim_id[s, c], ad.claim_id))
    ads.stored[s, c] = ad


@action(Slot, Collector, by=STARTD, fair=Fairness.WEAK)
def update_arrives_promptly(s: Expr, c: Expr) -> None:
    """The startd sends an update, which arrives at once. (dc_collector.cpp: sendUpdate)

    On an ordered link it cannot overtake, so any update still delayed there was lost.
    """
    require(machine.is_reachable(s))
    ad = advertising.ad_of(s)
    require(not pool().relay_filters or passes_filter(ads.stored[s, c], ad))
    _arrive(s, c, ad)


@action(Slot, Collector, by=COLLECTOR, fair=Fairness.WEAK, slow=True)
def forward_interval_passes(s: Expr, c: Expr) -> None:
    """The relay lets an update past its filter at last. (collector_engine.cpp: updateClassAd)"""
    require(pool().relay_filters, machine.is_reachable(s))
    ad = advertising.ad_of(s)
    require(not passes_filter(ads.stored[s, c], ad))
    tell("COLLECTOR_FORWARD_INTERVAL has passed.")
    _arrive(s, c, ad)


@rule
def passes_filter(old: Ad, new: Ad) -> Truth:
    """A relay with a filter forwards a new State or size. (COLLECTOR_FORWARD_WATCH_LIST)"""
    return holds(
        lambda: (
            old.state != new.state
            or old.cpus != new.cpus
            or (
                filter_sees_ids()
                and (old.claim_id != new.claim_id or old.second_id != new.second_id)
            )
        )
    )


@rule
def filter_sees_ids() -> bool:
    """Claim ids are on the watch list too, but since 9.9 the ads that it is held to lack them."""
    return not policy.release_has(changes.SECRETS_KEPT_APART)


def _arrive(s: Expr, c: Expr, ad: Ad) -> None:
    tell(f"An update of {s}, saying {ad.state}, reaches {c}{_route()}.")
    events.update_sent(s, c)
    send(machine.of(s), c, f"update: {s} {ad.state}")
    if pool().updates is Updates.ORDERED:
        for p in each(Position):
            ads.delayed.lose(s, c, p)
            for d in child_lists.children_of(s):
                child_lists.delayed.reset(d, c, p)
    store(s, c, ad)
    for d in child_lists.children_of(s):
        child_lists.stored[d, c] = advertising.entry_of(d)


@action(Slot, Collector, Position, by=STARTD)
def update_is_delayed(s: Expr, c: Expr, p: Expr) -> None:
    """The startd sends an update, which is held up. (dc_collector.cpp: sendUpdate)"""
    require(pool().in_flight > 1, machine.is_reachable(s), not ads.delayed.present[s, c, p])
    require(forall(Position, lambda older: older >= p or ads.delayed.present[s, c, older]))
    only_finitely_often()
    ad = advertising.ad_of(s)
    tell(f"An update of {s}, saying {ad.state}, leaves for {c}{_route()} and is held up.")
    events.update_delayed(s, c)
    ads.delayed.send((s, c, p), ad, machine.of(s), c, f"update: {s} {ad.state}")
    for d in child_lists.children_of(s):
        child_lists.delayed[d, c, p] = advertising.entry_of(d)


def _close_gap(s: Expr, c: Expr, p: Expr) -> None:
    for later in each(Position, where=lambda later: later >= p):
        ads.delayed.copy((s, c, later + 1), (s, c, later))
        for d in child_lists.children_of(s):
            child_lists.delayed[d, c, later] = child_lists.delayed[d, c, later + 1]


@action(Slot, Collector, Position, by=COLLECTOR)
def delayed_update_arrives(s: Expr, c: Expr, p: Expr) -> None:
    """The collector stores an update that was held up. (collector_engine.cpp: updateClassAd)"""
    require(pool().updates is Updates.REORDERED or p == 1)
    ad = ads.delayed.receive(s, c, p)
    for d in child_lists.children_of(s):
        child_lists.stored[d, c] = child_lists.delayed[d, c, p]
    _close_gap(s, c, p)
    tell(f"The delayed update of {s}, saying {ad.state}, reaches {c} and replaces the ads there.")
    events.delayed_update_ends(s, c, p, True)
    store(s, c, ad)


@action(Slot, Collector, Position, by=COLLECTOR)
def delayed_update_is_lost(s: Expr, c: Expr, p: Expr) -> None:
    """The link loses an update, and nobody is told. (dc_collector.cpp: sendUpdate)"""
    require(ads.delayed.present[s, c, p])
    tell(f"The delayed update of {s}, saying {ads.delayed.state[s, c, p]}, is lost.")
    ads.delayed.lose(s, c, p)
    _close_gap(s, c, p)
    events.delayed_update_ends(s, c, p, False)


@action(Slot, Collector, by=COLLECTOR, fair=Fairness.WEAK, slow=True)
def ad_expires(s: Expr, c: Expr) -> None:
    """The collector drops the ads of a silent slot. (collector_engine.cpp: cleanHashTable)"""
    require(not machine.is_reachable(s))
    tell(f"{c} has heard nothing of {s} for CLASSAD_LIFETIME, and drops its ads.")
    ads.stored[s, c] = Ad()
    for d in child_lists.children_of(s):
        child_lists.stored.reset(d, c)
