"""The pool as the negotiator finds it at the start of a cycle, with fresh ads."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from protocol_model.allocation import ads
from protocol_model.allocation.ads import Injected
from protocol_model.allocation.groups import ROOT, Group
from protocol_model.allocation.policy import Candidate, Policy, Refusal
from protocol_model.allocation.pool import NOBODY, Slot, SlotType, State, Submitter
from protocol_model.allocation.progress import Count, Progress
from protocol_model.allocation.quotas import Quota, assign_quotas
from protocol_model.history import changes

NO_PROGRESS = Progress()
_NOTHING_INJECTED = Injected()


class Setting(NamedTuple):
    """The part of the cycle in which a job is offered."""

    group: Group
    quotas: Mapping[Group, float]
    """What SubmitterGroupQuota gives."""
    remote_quotas: Mapping[Group, float]

    @property
    def regrouped(self) -> bool:
        return self.group.parent is None and self.group.autoregroup


class View:
    def __init__(self, policy: Policy, state: State) -> None:
        self.policy, self.state = policy, state
        self.pool, self.knobs, self.rules = policy.pool, policy.knobs, policy.rules
        self.slots = dict(state.slots)
        self.running: Counter[int] = Counter()
        self.pending: Counter[int] = Counter()
        self.lost = Counter(dict(state.lost))
        self._usage: dict[Submitter | Group, float] = defaultdict(float)
        self._subtree_usage: dict[Group, float] = defaultdict(float)
        for slot, count in state.slots:
            if not slot.is_free:
                self._charge(slot, count)
        self.total_weight = sum(policy.weight(slot) * count for slot, count in state.slots)
        self.least_weight = min(map(policy.weight, self.slots))
        self.injects = bool(policy.reads & ads.CHANGING)

    def _charge(self, slot: Slot, count: int) -> None:
        """Accountant::CheckMatches: a slot is charged to its holder, not to a pending claim."""
        self.running[slot.holder] += count
        if slot.pending != NOBODY:
            self.pending[slot.pending] += count
        holder, weight = self.submitter(slot.holder), self.policy.weight(slot) * count
        self._usage[holder] += weight
        self._usage[holder.group] += weight
        for group in holder.group.lineage():
            self._subtree_usage[group] += weight

    def submitter(self, batch: int) -> Submitter:
        return self.pool.batches[batch].submitter

    def usage(self, who: Submitter | Group, progress: Progress = NO_PROGRESS) -> float:
        return self._usage[who] + progress[Count.USAGE, who]

    def subtree_usage(self, group: Group, progress: Progress = NO_PROGRESS) -> float:
        return self._subtree_usage[group] + progress[Count.SUBTREE_USAGE, group]

    def idle(self, batch: int) -> int:
        """As condor_q counts them."""
        return self.pool.batches[batch].submitted[self.state.phase] - self.running[batch]

    def requests(self, batch: int, progress: Progress = NO_PROGRESS) -> int:
        """The jobs that the schedd offers: idle, and with no match so far."""
        matched = self.pending[batch] + int(progress[Count.JOBS_MATCHED, batch])
        return self.idle(batch) - self.lost[batch] - matched

    def reports_idle(self, submitter: Submitter) -> bool:
        return any(self.idle(batch) > self.lost[batch] for batch in submitter.batches)

    @cached_property
    def demands(self) -> dict[Submitter, float]:
        """What each submitter's ad reports, running and idle. One without jobs sends no ad."""
        weighted = self.knobs.use_weighted_demand
        demands: dict[Submitter, float] = defaultdict(float)
        for index, batch in enumerate(self.pool.batches):
            if (idle := self.idle(index) - self.lost[index]) or self.running[index]:
                demands[batch.submitter] += idle * (
                    self.policy.job_weight(index) if weighted else 1
                )
        for slot, count in self.state.slots:
            if not slot.is_free:
                weight = self.policy.slot_weight(slot) if weighted else 1
                demands[self.submitter(slot.holder)] += count * weight
        return dict(demands)

    @cached_property
    def group_demands(self) -> dict[Group, float]:
        demands = dict.fromkeys(self.pool.root.subtree(), 0.0)
        for submitter, demand in self.demands.items():
            demands[submitter.group] += demand
        return demands

    @cached_property
    def members(self) -> dict[Group, list[Submitter]]:
        """hgq_prepare_for_matchmaking: with autoregroup a submitter is on the root's list too."""
        members: dict[Group, list[Submitter]] = {group: [] for group in self.group_demands}
        for submitter in self.demands:
            members[submitter.group].append(submitter)
            if submitter.group.autoregroup and submitter.group.parent:
                members[self.pool.root].append(submitter)
        return members

    @cached_property
    def quotas(self) -> dict[Group, Quota]:
        size = self.total_weight
        if not self.knobs.use_slot_weights:
            size = sum(
                count * (slot.cpus if slot.type is SlotType.PARTITIONABLE else 1)
                for slot, count in self.state.slots
            )
        return assign_quotas(self.pool.root, size, self.knobs.oversubscription, self.rules.release)

    @cached_property
    def offers(self) -> dict[Slot, int]:
        """The slots that stay after trimming, less those that no waiting job can have."""
        policy = self.policy
        waiting = [batch for batch in range(len(self.pool.batches)) if self.requests(batch)]
        can_preempt = policy.can_preempt()

        def may_take(slot: Slot, batch: int) -> bool:
            if slot.is_free or self.injects:
                return policy.matches(slot, batch)
            return isinstance(policy.candidate(slot, batch, _NOTHING_INJECTED), Candidate)

        return {
            slot: count
            for slot, count in self.state.slots
            if (slot.is_free or can_preempt)
            and policy.is_offered(slot)
            and any(may_take(slot, batch) for batch in waiting)
        }

    @cached_property
    def offers_claimed_slots(self) -> bool:
        return not all(slot.is_free for slot in self.offers)

    @cached_property
    def weighs_usage(self) -> bool:
        """Whether a choice in this cycle may turn on someone's usage, in any direction."""
        reads = self.policy.evaluator.definitions.reads
        return any(
            ads.USAGE & reads(text).attributes.keys()
            for knob, text in self.knobs.expressions.items()
            if text and (self.offers_claimed_slots or not knob.startswith("PREEMPTION"))
        )

    def left(self, slot: Slot, progress: Progress) -> int:
        return max(0, self.offers[slot] - int(progress[Count.SLOTS_TAKEN, slot]))

    def classes_left(self, progress: Progress) -> int:
        return sum(self.left(slot, progress) > 0 for slot in self.offers)

    def is_over(self, progress: Progress) -> bool:
        return not any(self.left(slot, progress) for slot in self.offers)

    def candidate(
        self, slot: Slot, batch: int, setting: Setting, progress: Progress = NO_PROGRESS
    ) -> Candidate | Refusal:
        if not self.injects:
            return self.policy.candidate(slot, batch, _NOTHING_INJECTED)
        values: list[float | str | bool | None] = [
            *self._standing(batch, setting.quotas, progress),
            *self._negotiating(setting),
            *self._standing(slot.to_beat, setting.remote_quotas, progress),
        ]
        read = [
            value if name.lower() in self.policy.reads else None
            for name, value in zip(Injected._fields, values, strict=True)
        ]
        return self.policy.candidate(slot, batch, Injected._make(read))

    def _standing(
        self, batch: int, quotas: Mapping[Group, float], progress: Progress
    ) -> list[float | None]:
        """The usage of a job's submitter, and the usage and quota of its group."""
        if batch == NOBODY:
            return [None, None, None]
        submitter = self.submitter(batch)
        if not self.pool.root.children:
            return [self.usage(submitter, progress), None, None]
        group = submitter.group
        return [self.usage(submitter, progress), self.usage(group, progress), quotas[group]]

    def _negotiating(self, setting: Setting) -> list[str | bool | None]:
        if not self.rules.release.has(changes.NEGOTIATING_GROUP):
            return [None, None]
        return [ROOT if setting.regrouped else setting.group.name, setting.regrouped]
