"""The negotiator's cache of candidates for one request (matchmaker.cpp: MatchListType)."""

from collections.abc import Mapping
from typing import NamedTuple

from protocol_model.allocation.candidates import Candidate
from protocol_model.allocation.pool import Slot, Slots


class Offer(NamedTuple):
    slot: Slot
    candidate: Candidate
    cost: float
    victims: Slots = ()
    """The dynamic slots that a partitionable slot takes back for the job."""


class MatchList:
    """Tiers of offers that tie, each with its count. The last tier is the head."""

    def __init__(self, offers: Mapping[Offer, int]) -> None:
        """Where a rank is not known, offers that agree in the ranks before it tie."""
        unknown = min(filter(None, (each.candidate.open_rank for each in offers)), default=None)
        self.known = unknown[0] if unknown else None
        tiers: dict[tuple[float, ...], dict[Offer, int]] = {}
        for offer, count in offers.items():
            tiers.setdefault(self._ranks(offer), {})[offer] = count
        self.tiers = [tiers[ranks] for ranks in sorted(tiers)]
        has_tie = any(len(tier) > 1 for tier in self.tiers)
        self.open_rank = unknown[1] if unknown and has_tie else None

    def _ranks(self, offer: Offer) -> tuple[float, ...]:
        return offer.candidate.ranks[: self.known]

    @property
    def head(self) -> dict[Offer, int]:
        return self.tiers[-1] if self.tiers else {}

    def remove(self, offer: Offer, number: int) -> None:
        self.head[offer] -= number
        if not self.head[offer]:
            del self.head[offer]
        if not self.head:
            self.tiers.pop()

    def is_better(self, offer: Offer, than: Offer) -> bool:
        return self._ranks(offer) > self._ranks(than)

    def put_back(self, offer: Offer, number: int) -> None:
        """insert_candidate. Its comparison is the wrong way round: the rest of a partitionable slot
        goes behind the offers that it beats."""
        place = len(self.tiers)
        while place and self.is_better(offer, next(iter(self.tiers[place - 1]))):
            place -= 1
        if place and self.tiers[place - 1].keys() == {offer}:
            self.tiers[place - 1][offer] += number
        else:
            self.tiers.insert(place, {offer: number})
