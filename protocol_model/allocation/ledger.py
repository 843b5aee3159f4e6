"""What the accountant charges to each submitter, group and concurrency limit."""

from collections import defaultdict
from collections.abc import Mapping

from protocol_model.allocation.policy import Policy
from protocol_model.allocation.pool import NOBODY, Slot, Submitter
from protocol_model.site.groups import Group


class Ledger:
    """Accountant::CheckMatches: a slot is charged to its holder, not to a pending claim."""

    def __init__(self, policy: Policy, slots: Mapping[Slot, int]) -> None:
        self.usage: dict[Submitter | Group, float] = defaultdict(float)
        """A group's is without its subgroups'."""
        self.subtree_usage: dict[Group, float] = defaultdict(float)
        self.concurrency: dict[str, float] = defaultdict(float)
        for slot, count in slots.items():
            if slot.is_free:
                continue
            holder, weight = policy.pool.batches[slot.holder].submitter, policy.weight(slot) * count
            self.usage[holder] += weight
            self.usage[holder.group] += weight
            for group in holder.group.lineage():
                self.subtree_usage[group] += weight
            for batch in (slot.holder, slot.pending) if policy.knobs.concurrency_limits else ():
                for name, amount in policy.concurrency(slot, batch) if batch != NOBODY else ():
                    self.concurrency[name] += amount * count
