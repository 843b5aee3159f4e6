"""What a partitionable slot's ads say of its dynamic slots. (Resource.cpp: rollupAttrs)

An entry is kept under its dynamic slot, but travels with the parent's update. Only
ALLOW_PSLOT_PREEMPTION reads the lists, so no other pool keeps them.
"""

from collections.abc import Iterator

from protocol_model.protocol import policy, slot
from protocol_model.protocol.vocabulary import (
    COLLECTOR,
    NEGOTIATOR,
    Collector,
    Cpus,
    Id,
    Position,
    Rank,
    Slot,
)
from protocol_model.spec import NETWORK, Expr, Field, Record, Records, each


class Child(Record):
    """A dynamic slot's place in its parent's lists."""

    preemptible = Field(bool)
    """ChildState is Claimed, and ChildRetirementTimeRemaining is 0."""
    rank = Field(Rank)
    """ChildCurrentRank."""
    cpus = Field(Cpus)
    """ChildCpus."""
    same_claim = Field(bool)
    """The claim that it describes is still the slot's."""
    claim_id = Field(Id)
    """ChildClaimIds, which is in the private ad."""


delayed = Records("delayed.child", Child, Slot, Collector, Position, owner=NETWORK)
"""The lists in the parent's updates that are held up."""
stored = Records("collector.child", Child, Slot, Collector, owner=COLLECTOR)
"""The lists in the parent's update that reached each collector last."""
fetched = Records("negotiator.child", Child, Slot, owner=NEGOTIATOR)
"""The lists in the parent's ads that this cycle fetched."""


def children_of(s: Expr) -> Iterator[Expr]:
    """A bulk update of the entries in this slot's lists."""
    if policy.pool().preempts_dynamic_slots:
        yield from each(Slot, where=lambda d: slot.is_cut_from(d, s))


def all_children() -> Iterator[Expr]:
    """A bulk update of the entries in every slot's lists."""
    if policy.pool().preempts_dynamic_slots:
        yield from each(Slot)


def copies(d: Expr) -> Iterator[tuple[Records[Child], tuple[Expr, ...]]]:
    if policy.pool().preempts_dynamic_slots:
        yield fetched, (d,)
        for c in each(Collector):
            yield stored, (d, c)
            for p in each(Position):
                yield delayed, (d, c, p)
