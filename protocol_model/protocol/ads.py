"""A slot's public and private ad, and the places that keep copies of them."""

from typing import NamedTuple

from protocol_model.protocol.vocabulary import (
    Collector,
    Cpus,
    Id,
    Position,
    Rank,
    Slot,
    State,
    Submitter,
)
from protocol_model.spec import Expr, Sort, Value, Variable, ite


class Ad(NamedTuple):
    state: Value = State.ABSENT
    available: Value = False
    """Requirements is not plain false."""
    user: Value = None
    """The submitter to beat: that of the pending claim, else of the current one."""
    rank: Value = 0
    retirement_left: Value = False
    cpus: Value = 0
    same_claim: Value = False
    """The claim that it describes is still the slot's. Only properties depend on it."""
    public_id: Value = Id.DEAD
    """The public part of the claim id. No release publishes it."""
    claim_id: Value = Id.DEAD
    """All that matters of the private ad."""

    def only_if(self, condition: Value) -> "Ad":
        return Ad(*(ite(condition, own, absent) for own, absent in zip(self, Ad(), strict=True)))


class Ads:
    """An ad for each combination of members."""

    def __init__(self, name: str, *per: Sort) -> None:
        self.state = Variable(f"{name}.state", State, *per)
        self.available = Variable(f"{name}.available", bool, *per)
        self.user = Variable(f"{name}.user", Submitter, *per)
        self.rank = Variable(f"{name}.rank", Rank, *per)
        self.retirement_left = Variable(f"{name}.retirement_left", bool, *per)
        self.cpus = Variable(f"{name}.cpus", Cpus, *per)
        self.same_claim = Variable(f"{name}.same_claim", bool, *per)
        self.public_id = Variable(f"{name}.public_id", Id, *per)
        self.claim_id = Variable(f"{name}.claim_id", Id, *per)
        self._fields: list[Variable] = [getattr(self, field) for field in Ad._fields]

    def __getitem__(self, index: Expr | tuple[Expr, ...]) -> Ad:
        return Ad(*(variable[index] for variable in self._fields))

    def __setitem__(self, index: Expr | tuple[Expr, ...], ad: Ad) -> None:
        for variable, value in zip(self._fields, ad, strict=True):
            variable[index] = value


delayed = Ads("delayed", Slot, Collector, Position)
is_delayed = Variable("delayed.present", bool, Slot, Collector, Position)
stored = Ads("collector", Slot, Collector)
fetched = Ads("negotiator", Slot)
