"""A slot's public and private ad, and the places that keep copies of them."""

from protocol_model.protocol.vocabulary import (
    COLLECTOR,
    NEGOTIATOR,
    Collector,
    Cpus,
    Id,
    LimitList,
    Position,
    Rank,
    Slot,
    State,
    Submitter,
)
from protocol_model.spec import Channel, Field, Record, Records


class Ad(Record):
    """A slot's public ad and its private ad, which one update brings together."""

    state = Field(State)
    """The slot's state. ABSENT means that there is no ad."""
    available = Field(bool)
    """Requirements is not plain false."""
    user = Field(Submitter)
    """The submitter to beat: that of the pending claim, else of the current one."""
    rank = Field(Rank)
    """The rank to beat, likewise."""
    retirement_left = Field(bool)
    """RetirementTimeRemaining is above 0."""
    cpus = Field(Cpus)
    """What a partitionable slot has left, or a dynamic slot was given."""
    holder = Field(Submitter)
    """The submitter of the current claim. It and the limits matter only to the accountant."""
    limits = Field(LimitList)
    """ConcurrencyLimits of the current claim."""
    preempting_limits = Field(LimitList)
    """Those of the pending claim."""
    same_claim = Field(bool)
    """The claim that it describes is still the slot's. Only properties depend on it."""
    public_id = Field(Id)
    """The public part of the claim id. No release publishes it."""
    claim_id = Field(Id)
    """It and the next two are all that matters of the private ad."""
    has_second_id = Field(bool)
    """Under a consumption policy, the slot can be matched again in the same cycle."""
    second_id = Field(Id)
    """The id for that second match."""


delayed = Channel("delayed", Ad, Slot, Collector, Position)
"""The updates that are held up on each link, oldest first."""
stored = Records("collector", Ad, Slot, Collector, owner=COLLECTOR)
"""The update that reached each collector last."""
fetched = Records("negotiator", Ad, Slot, owner=NEGOTIATOR)
"""The ads that this cycle can still match."""
