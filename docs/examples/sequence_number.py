"""Ends the race between two collectors: both ads carry a number that changes with the slot's state,
and the negotiator drops a slot whose two ads disagree.

A Counter would pass any top. But only equality matters, so the numbers are a sort, and the next is
any that no ad still carries. Five are enough for two collectors with one update in flight.
"""

from protocol_model.protocol import ads, events, negotiator
from protocol_model.protocol.startd import advertising
from protocol_model.protocol.vocabulary import STARTD, Collector, Position, Slot
from protocol_model.spec import Fairness, Sort, Variable, Variant, action, exists, require

variant = Variant("sequence-number", "Ads are joined only if their sequence numbers agree.")
Number = Sort("Number", size=5)
sequence = Variable("slot.sequence", Number, Slot, owner=STARTD)
variant.adds_field(ads.Ad, "sequence", Number)
variant.adds_field(ads.Ad, "private_sequence", Number)


@variant.on(events.state_changes)
def give_up_number(s, old_state, old_activity, new_state, new_activity):
    if new_state != old_state:
        sequence[s] = None


def is_on_link(s, c, n):
    delayed = exists(Position, lambda p: ads.delayed.sequence[s, c, p] == n)
    return delayed or ads.stored.sequence[s, c] == n


@variant.adds
@action(Slot, Number, by=STARTD, fair=Fairness.WEAK, fair_per=["s"], urgent=True)
def take_next_number(s, n):
    require(not sequence[s], ads.fetched.sequence[s] != n, ads.fetched.private_sequence[s] != n)
    require(not exists(Collector, lambda c: is_on_link(s, c, n)))
    sequence[s] = n


@variant.replaces(advertising.ad_of)
def number_both_ads(s):
    n = sequence[s]
    return advertising.ad_of.original(s)._replace(sequence=n, private_sequence=n)


@variant.replaces(negotiator.join)
def keep_both_numbers(public, private):
    ad = negotiator.join.original(public, private)
    return ad._replace(private_sequence=private.private_sequence)


@variant.replaces(negotiator.ads_belong_together)
def numbers_agree(s):
    return ads.fetched.sequence[s] and ads.fetched.sequence[s] == ads.fetched.private_sequence[s]
