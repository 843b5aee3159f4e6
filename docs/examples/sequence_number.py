"""Ends the race between two collectors: both ads carry a number that changes with the slot's state.
A Counter would pass any top. But only equality matters, so the numbers are a sort, and the next is
any that no ad still carries. Five are enough for two collectors with one update in flight."""

from protocol_model.protocol import ads, events, negotiator
from protocol_model.protocol.startd import advertising
from protocol_model.protocol.vocabulary import STARTD, Collector, Position, Slot
from protocol_model.spec import Fairness, Sort, Variable, Variant, action, exists, ite, require

variant = Variant("sequence-number", "Ads are joined only if their sequence numbers agree.")
Number = Sort("Number", size=5)
sequence = Variable("slot.sequence", Number, Slot, owner=STARTD)
variant.adds_field(ads.Ad, "sequence", Number)


@variant.on(events.state_changes)
def give_up_number(s, old_state, old_activity, new_state, new_activity):
    sequence[s] = ite(new_state == old_state, sequence[s], None)


@variant.adds
@action(Slot, Number, by=STARTD, fair=Fairness.WEAK, fair_per=["s"], urgent=True)
def take_next_number(s, n):
    def is_on_link(c):
        delayed = exists(Position, lambda p: ads.delayed.sequence[s, c, p] == n)
        return delayed or ads.stored.sequence[s, c] == n

    require(not sequence[s], ads.fetched.sequence[s] != n, not exists(Collector, is_on_link))
    sequence[s] = n


@variant.replaces(advertising.ad_of)
def number_both_ads(s):
    return advertising.ad_of.original(s)._replace(sequence=sequence[s]).only_if(sequence[s])


@variant.replaces(negotiator.join)
def drop_ads_that_disagree(public, private):
    one, other = public.sequence, private.sequence  # After the first query, one is still None.
    ad = negotiator.join.original(public, private)._replace(sequence=ite(one, one, other))
    return ad.only_if(ite(one, ite(other, one == other, True), True))
