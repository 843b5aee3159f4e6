"""A state as an admin reads it: who waits, for which slots, and who is over or under quota."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from protocol_model.allocation.cycle import first_round
from protocol_model.allocation.groups import Group
from protocol_model.allocation.policy import Candidate, Refusal
from protocol_model.allocation.pool import Slot, SlotType, Submitter
from protocol_model.allocation.rounds import Round
from protocol_model.allocation.rules import Way
from protocol_model.allocation.spins import fair_shares
from protocol_model.allocation.view import NO_PROGRESS, Setting, View

ROUNDING = 1e-6
"""A quota of 0.29 * 100 is 29 to an admin, although HTCondor truncates it to 28."""


class Excess(NamedTuple):
    group: Group
    holds: float
    quota: float


class Standing:
    def __init__(self, view: View) -> None:
        self.view, self.policy, self.root = view, view.policy, view.pool.root
        self.groups = self.root.subtree()[1:]
        batches = range(len(view.pool.batches))
        self.waiting = [batch for batch in batches if view.idle(batch) > view.pending[batch]]
        self._shares: dict[tuple[Group, float], dict[Submitter, float]] = {}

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
    def _settings(self) -> dict[Group, Setting]:
        if not self.groups:
            return {self.root: Setting(self.root, {}, {})}
        return {group: self.allocation.setting(group) for group in self.root.subtree()}

    def group_of(self, batch: int) -> Group:
        return self.view.submitter(batch).group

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
            members = [each for each in self.view.members[key[0]] if each.group is key[0]]
            self._shares[key] = fair_shares(members, size) if members else {}
        return self._shares[key].get(submitter, 0.0)

    def cost(self, slot: Slot, batch: int) -> float:
        """The weight that the job would hold."""
        carved = slot.type is SlotType.PARTITIONABLE and self.policy.carve(slot, batch)
        return self.policy.weight(carved[0] if carved else slot)

    def has_room(self, group: Group, weight: float) -> bool:
        return self.view.subtree_usage(group) + weight <= self.quota(group) + ROUNDING

    def full_groups(self, group: Group, weight: float) -> list[Group]:
        """Those at or above it that refuse surplus and have no room for so much more."""
        capped = [] if group.autoregroup else [g for g in group.lineage() if not g.accepts_surplus]
        return [each for each in capped if not self.has_room(each, weight)]

    def quota_allows(self, slot: Slot, batch: int) -> bool:
        """Whether the job could have the slot with no group passing a quota that binds it."""
        around_holder = [] if slot.is_free else list(self.group_of(slot.holder).lineage())
        full = self.full_groups(self.group_of(batch), self.cost(slot, batch))
        return all(group in around_holder for group in full)

    def way(self, slot: Slot, batch: int) -> Way | Refusal:
        found = self.view.candidate(slot, batch, self._settings[self.group_of(batch)])
        return found.way if isinstance(found, Candidate) else found

    def openings(self, way: Way) -> Iterator[tuple[Slot, int]]:
        """The slots and waiting batches that policy lets come together so, limits apart."""
        if way is not Way.FREE and not self.policy.can_preempt():
            return
        for slot in self.view.slots:
            if slot.is_free == (way is Way.FREE) and self.policy.is_offered(slot):
                yield from ((slot, b) for b in self.waiting if self.way(slot, b) is way)

    def excess(self, holder: Group, beside: Group) -> Excess | None:
        """The group around `holder` that competes with `beside`, if it holds more than its part."""
        above = list(beside.lineage())
        if beside in holder.lineage():
            return None
        if holder in above:
            rival, holds = holder, self.view.usage(holder)
            part = max(self.quota(holder) - sum(map(self.quota, holder.children)), 0)
        else:
            rival = next(group for group in holder.lineage() if group.parent in above)
            holds, part = self.view.subtree_usage(rival), self.quota(rival)
        return Excess(rival, holds, part) if holds > part + ROUNDING else None
