"""A state as an admin reads it: who waits, for which slots, and who is over or under quota."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from protocol_model.allocation.candidates import Refusal
from protocol_model.allocation.cycle import first_round
from protocol_model.allocation.ledger import Ledger
from protocol_model.allocation.pool import Slot, SlotType, Submitter
from protocol_model.allocation.rounds import Round
from protocol_model.allocation.rules import MatchKind
from protocol_model.allocation.spins import fair_shares
from protocol_model.allocation.view import NO_PROGRESS, Negotiating, View
from protocol_model.site.groups import Group

ROUNDING = 1e-6
"""A quota of 0.29 * 100 is 29 to an admin, although HTCondor truncates it to 28."""


class Excess(NamedTuple):
    group: Group
    holds: float
    quota: float


class Overview:
    def __init__(self, view: View) -> None:
        self.view, self.policy, self.root = view, view.policy, view.pool.root
        self.groups = self.root.subtree()[1:]
        is_all = len(view.slots) == len(view.state.slots)
        self.ledger = view.ledger if is_all else Ledger(view.policy, dict(view.state.slots))
        """With the slots that the negotiator does not fetch."""
        self._shares: dict[tuple[Group, float], dict[Submitter, float]] = {}

    @cached_property
    def waiting(self) -> list[int]:
        """The batches with idle jobs, but for those that the admin's own limits hold back."""
        view = self.view
        return [
            batch
            for ad in view.pool.submitter_ads
            if view.is_fetched(ad) and not self.is_at_ceiling(ad.submitter)
            for batch in ad.batches
            if view.idle(batch) > view.pending[batch]
            and self.policy.is_requested(batch)
            and not view.full_limit(None, batch)
        ]

    def is_at_ceiling(self, submitter: Submitter) -> bool:
        if submitter.ceiling is None:
            return False
        left = submitter.ceiling - int(self.view.usage(submitter))
        return left <= 0 or left < self.view.least_weight

    @cached_property
    def allocation(self) -> Round:
        return first_round(self.view)

    @cached_property
    def waiting_below(self) -> dict[Group, list[int]]:
        batches: dict[Group, list[int]] = {group: [] for group in self.root.subtree()}
        for batch in self.waiting:
            for group in self.group_of(batch).lineage():
                batches[group].append(batch)
        return batches

    @cached_property
    def _negotiating(self) -> dict[Group, Negotiating]:
        if not self.groups:
            return {self.root: Negotiating(self.root, {}, {})}
        return {group: self.allocation.negotiating(group) for group in self.root.subtree()}

    @cached_property
    def whole_slots(self) -> dict[int, list[Slot]]:
        """By kind, the static and partitionable slots as they are with no job on them."""
        pool, whole = self.view.pool, dict[int, dict[Slot, None]]()
        for slot, _ in (each for each in pool.slots if each[0].type is not SlotType.DYNAMIC):
            totals = (pool.kinds[slot.kind].ad.get(f"totalslot{n}", "") for n in pool.resources)
            size = (int(t) if t.isdecimal() else n for t, n in zip(totals, slot.size, strict=True))
            whole.setdefault(slot.kind, {})[Slot(slot.kind, slot.type, tuple(size))] = None
        return {kind: list(slots) for kind, slots in whole.items()}

    @cached_property
    def uncut(self) -> dict[int, list[int]]:
        """By kind, what its partitionable slots have left of each resource, in all."""
        left: dict[int, list[int]] = {}
        for slot, count in self.view.slots.items():
            if slot.type is SlotType.PARTITIONABLE:
                before = left.get(slot.kind, [0] * len(slot.size))
                left[slot.kind] = [a + b * count for a, b in zip(before, slot.size, strict=True)]
        return left

    @cached_property
    def holders(self) -> dict[int, dict[Submitter, None]]:
        """By kind, those who run jobs on it."""
        holders: dict[int, dict[Submitter, None]] = {}
        for slot in (slot for slot in self.view.slots if not slot.is_free):
            holders.setdefault(slot.kind, {})[self.view.submitter(slot.holder)] = None
        return holders

    def whole_slot_for(self, kind: int, batch: int) -> Slot | None:
        """A slot of this kind that the job would fit if it were empty."""
        return next(
            (s for s in self.whole_slots.get(kind, ()) if self.policy.matches(s, batch)), None
        )

    def group_of(self, batch: int) -> Group:
        return self.view.submitter(batch).group

    def holds(self, group: Group) -> float:
        """With its subgroups."""
        return self.ledger.subtree_usage[group]

    def quota(self, group: Group) -> float:
        return self.view.quotas[group].subtree

    def group_limit(self, group: Group) -> float:
        """What the first round lets the group's own submitters hold."""
        if not self.groups:
            return self.view.total_weight
        if self.allocation.allocated[group] <= 0:
            return 0
        return max(self.allocation.limit(group, NO_PROGRESS) or 0, 0)

    def share(self, submitter: Submitter, size: float) -> float:
        """Its part of `size` among all of its group who have jobs."""
        key = (submitter.group, size)
        if key not in self._shares:
            members = [ad for ad in self.view.members[key[0]] if ad.submitter.group is key[0]]
            self._shares[key] = fair_shares(members, size) if members else {}
        return self._shares[key].get(submitter, 0.0)

    def cost(self, slot: Slot, batch: int) -> float:
        """The weight that the job would hold."""
        cut = slot.type is SlotType.PARTITIONABLE and self.policy.cut(slot.bare, batch)
        return self.policy.weight(cut.dynamic if cut else slot)

    def has_room(self, group: Group, weight: float) -> bool:
        return self.holds(group) + weight <= self.quota(group) + ROUNDING

    def full_groups(self, group: Group, weight: float) -> list[Group]:
        """Those at or above it that refuse surplus and have no room for so much more."""
        capped = [] if group.autoregroup else [g for g in group.lineage() if not g.accepts_surplus]
        return [each for each in capped if not self.has_room(each, weight)]

    def quota_allows(self, slot: Slot, batch: int) -> bool:
        """Whether the job could have the slot with no group passing a quota that binds it."""
        around_holder = [] if slot.is_free else list(self.group_of(slot.holder).lineage())
        full = self.full_groups(self.group_of(batch), self.cost(slot, batch))
        return all(group in around_holder for group in full)

    def kind(self, slot: Slot, batch: int) -> MatchKind | Refusal:
        """How policy would let the job have the slot, limits apart."""
        now = self._negotiating[self.group_of(batch)]
        return self.view.candidates.kind(
            slot, batch, self.view.injected(slot, batch, now, NO_PROGRESS)
        )

    def may_merge(self, batch: int) -> bool:
        """Whether ALLOW_PSLOT_PREEMPTION would let the job take some slot's children."""
        view, now = self.view, self._negotiating[self.group_of(batch)]
        for slot in (slot for slot in view.slots if slot.children) if view.merges_slots else ():
            children = view.mergeable(slot, batch, now, NO_PROGRESS)
            mergeable = tuple(each for each in slot.children if each[0] in children)
            if view.candidates.victims(slot.bare, batch, mergeable):
                return True
        return False

    def openings(self, kind: MatchKind) -> Iterator[tuple[Slot, int]]:
        """The slots and waiting batches that policy lets come together so, limits apart."""
        view, is_free = self.view, kind is MatchKind.FREE
        is_possible = view.candidates.can_preempt and (
            kind is MatchKind.PRIORITY or view.candidates.ranks_vary
        )
        for batch in self.waiting if is_free or is_possible else ():
            for slot in view.fitting(batch):
                is_open = slot.is_free == is_free and view.is_offered(slot)
                if is_open and self.kind(slot, batch) is kind and not view.full_limit(slot, batch):
                    yield slot, batch

    def excess(self, holder: Group, beside: Group) -> Excess | None:
        """The group around `holder` that competes with `beside`, if it holds more than its part."""
        above = list(beside.lineage())
        if beside in holder.lineage():
            return None
        if holder in above:
            rival, holds = holder, self.ledger.usage[holder]
            part = max(self.quota(holder) - sum(map(self.quota, holder.children)), 0)
        else:
            rival = next(group for group in holder.lineage() if group.parent in above)
            holds, part = self.holds(rival), self.quota(rival)
        return Excess(rival, holds, part) if holds > part + ROUNDING else None
