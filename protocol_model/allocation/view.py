"""The pool as the negotiator finds it at the start of a cycle, with fresh ads."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from protocol_model.allocation import ads
from protocol_model.allocation.ads import Injected
from protocol_model.allocation.candidates import Candidate, Candidates, Refusal
from protocol_model.allocation.knobs import (
    POOLSIZE_CONSTRAINT,
    SLOT_CONSTRAINT,
    SUBMITTER_CONSTRAINT,
)
from protocol_model.allocation.ledger import Ledger
from protocol_model.allocation.pool import NOBODY, Slot, SlotType, State, Submitter, SubmitterAd
from protocol_model.allocation.progress import Count, Progress
from protocol_model.allocation.quotas import Quota, assign_quotas
from protocol_model.allocation.rules import MatchKind
from protocol_model.history import changes
from protocol_model.inputs.classad.decide import truth
from protocol_model.inputs.classad.syntax import spell
from protocol_model.site.groups import ROOT, Group

NO_PROGRESS = Progress()
_NOTHING_INJECTED = Injected()


class Negotiating(NamedTuple):
    """The part of the cycle in which a job is offered."""

    group: Group
    quotas: Mapping[Group, float]
    """What SubmitterGroupQuota gives."""
    remote_quotas: Mapping[Group, float]

    @property
    def regrouped(self) -> bool:
        return self.group.parent is None and self.group.autoregroup


class View:
    def __init__(self, candidates: Candidates, state: State) -> None:
        self.candidates, self.state, policy = candidates, state, candidates.policy
        self.policy, self.pool = policy, policy.pool
        self.knobs, self.rules = policy.knobs, policy.rules
        self.running: Counter[int] = Counter()
        self.pending: Counter[int] = Counter()
        for slot, count in state.slots:
            self.running[slot.holder] += count
            self.pending[slot.pending] += count
        self.lost = Counter(dict(state.lost))
        self.slots = {slot: n for slot, n in state.slots if policy.passes(SLOT_CONSTRAINT, slot)}
        """Those that the negotiator fetches."""
        self.ledger = Ledger(policy, self.slots)
        self._counted = {
            s: n for s, n in self.slots.items() if policy.passes(POOLSIZE_CONSTRAINT, s)
        }
        self.total_weight = sum(policy.weight(slot) * n for slot, n in self._counted.items())
        self.least_weight = min(map(policy.weight, self.slots), default=1.0)
        self.injects = bool(candidates.reads & ads.CHANGING)
        self.merges_slots = self.knobs.pslot_preemption and candidates.can_preempt
        self.reshapes = self.merges_slots or any(k.has_consumption_policy for k in self.pool.kinds)
        """Whether the negotiator edits its copies of partitionable slots, which stay on offer."""
        self._fitting: dict[int, list[Slot]] = {}
        self._fitting_offers: dict[int, list[Slot]] = {}

    def submitter(self, batch: int) -> Submitter:
        return self.pool.batches[batch].submitter

    def usage(self, who: Submitter | Group, progress: Progress = NO_PROGRESS) -> float:
        return self.ledger.usage[who] + progress[Count.USAGE, who]

    def subtree_usage(self, group: Group, progress: Progress = NO_PROGRESS) -> float:
        return self.ledger.subtree_usage[group] + progress[Count.SUBTREE_USAGE, group]

    def full_limit(
        self, slot: Slot | None, batch: int, progress: Progress = NO_PROGRESS, taken: int = 0
    ) -> str | None:
        """rejectForConcurrencyLimits: a limit with no room for the job, after `taken` like it."""
        for name, amount in self.policy.concurrency(slot, batch) * self.policy.has_limits(batch):
            used = self.ledger.concurrency[name] + progress[Count.CONCURRENCY, name]
            most = self.knobs.concurrency_limits[self.knobs.concurrency_knob(name) or ""]
            if used + (taken + 1) * amount > most:
                return name
        return None

    def idle(self, batch: int) -> int:
        """As condor_q counts them."""
        return self.pool.batches[batch].submitted[self.state.phase] - self.running[batch]

    def unmatched(self, batch: int, progress: Progress = NO_PROGRESS) -> int:
        """The jobs that are idle, and have no match so far."""
        matched = self.pending[batch] + int(progress[Count.JOBS_MATCHED, batch])
        return self.idle(batch) - self.lost[batch] - matched

    def requests(self, batch: int, progress: Progress = NO_PROGRESS) -> int:
        """Those of them that the schedd offers."""
        return self.unmatched(batch, progress) if self.policy.is_requested(batch) else 0

    @cached_property
    def reports_idle(self) -> set[SubmitterAd]:
        return {ad for ad in self.demands if any(self.idle(b) > self.lost[b] for b in ad.batches)}

    @cached_property
    def demands(self) -> dict[SubmitterAd, float]:
        """What each ad that is fetched reports, running and idle. Without jobs there is no ad."""
        weighted, pool = self.knobs.use_weighted_demand, self.pool
        demands: dict[SubmitterAd, float] = defaultdict(float)
        for index, batch in enumerate(pool.batches):
            if (idle := self.idle(index) - self.lost[index]) or self.running[index]:
                demands[pool.ad_of[index]] += idle * (batch.weight if weighted else 1)
        for slot, count in self.state.slots:
            if not slot.is_free:
                weight = self.policy.slot_weight(slot) if weighted else 1
                demands[pool.ad_of[slot.holder]] += count * weight
        return {ad: demand for ad, demand in demands.items() if self.is_fetched(ad)}

    def demand_of(self, submitter: Submitter) -> float:
        ads = {self.pool.ad_of[batch] for batch in submitter.batches}
        return sum(self.demands.get(ad, 0) for ad in ads)

    def is_fetched(self, ad: SubmitterAd) -> bool:
        if not (test := self.knobs.constraints.get(SUBMITTER_CONSTRAINT)):
            return True
        known = {
            "name": spell(self.knobs.with_domain(ad.submitter.name)),
            "idlejobs": str(sum(self.idle(batch) - self.lost[batch] for batch in ad.batches)),
            "runningjobs": str(sum(self.running[batch] for batch in ad.batches)),
        } | ({"scheddname": spell(ad.schedd)} if ad.schedd else {})
        if (passes := truth(test, known, {})) is None:
            gap = f"{SUBMITTER_CONSTRAINT} reads more than {', '.join(known)}"
            self.policy.evaluator.gaps[SUBMITTER_CONSTRAINT] = gap
        return passes is not False

    @cached_property
    def group_demands(self) -> dict[Group, float]:
        demands = dict.fromkeys(self.pool.root.subtree(), 0.0)
        for ad, demand in self.demands.items():
            demands[ad.submitter.group] += demand
        return demands

    @cached_property
    def members(self) -> dict[Group, list[SubmitterAd]]:
        """hgq_prepare_for_matchmaking: with autoregroup an ad is on the root's list too."""
        members: dict[Group, list[SubmitterAd]] = {group: [] for group in self.group_demands}
        for ad in self.demands:
            group = ad.submitter.group
            members[group].append(ad)
            if group.autoregroup and group.parent:
                members[self.pool.root].append(ad)
        return members

    @cached_property
    def quotas(self) -> dict[Group, Quota]:
        size = self.total_weight
        if not self.knobs.use_slot_weights:
            size = sum(
                count * (slot.cpus if slot.type is SlotType.PARTITIONABLE else 1)
                for slot, count in self._counted.items()
            )
        return assign_quotas(self.pool.root, size, self.knobs.oversubscription, self.rules.release)

    def is_offered(self, slot: Slot) -> bool:
        """With ALLOW_PSLOT_PREEMPTION a dynamic slot is to be had only through its parent."""
        is_hidden = self.knobs.pslot_preemption and slot.type is SlotType.DYNAMIC
        return not is_hidden and self.policy.is_offered(slot)

    @cached_property
    def offers(self) -> dict[Slot, int]:
        """The slots that stay after trimming, less those that no waiting job can have."""
        policy, candidates = self.policy, self.candidates
        waiting = [batch for batch in range(len(self.pool.batches)) if self.requests(batch)]
        unlike: dict[int, list[int]] = defaultdict(list)
        for batch in waiting:
            unlike[policy.like_batch(batch)].append(batch)

        def is_wanted(slot: Slot) -> bool:
            if slot.children and self.merges_slots:
                return bool(waiting)
            if slot.is_free or self.injects:
                return any(policy.matches(slot, batch) for batch in unlike)
            fit = (b for like, alike in unlike.items() if policy.matches(slot, like) for b in alike)
            kinds = (candidates.kind(slot, batch, _NOTHING_INJECTED) for batch in fit)
            return any(isinstance(kind, MatchKind) for kind in kinds)

        return {
            slot: count
            for slot, count in self.slots.items()
            if (slot.is_free or candidates.can_preempt)
            and self.is_offered(slot)
            and is_wanted(slot)
        }

    @cached_property
    def offers_claimed_slots(self) -> bool:
        return self.merges_slots or not all(slot.is_free for slot in self.offers)

    @cached_property
    def weighs_usage(self) -> bool:
        """Whether a choice in this cycle may turn on someone's usage, in any direction."""
        return any(
            ads.USAGE & self.policy.read_by(text)
            for knob, text in self.knobs.expressions.items()
            if self.offers_claimed_slots or not knob.startswith("PREEMPTION")
        )

    def left(self, slot: Slot, progress: Progress) -> int:
        return max(0, self.offers.get(slot, 0) - int(progress[Count.SLOTS_TAKEN, slot]))

    def on_offer(self, progress: Progress, batch: int | None = None) -> Iterator[Slot]:
        """The classes of which some are left, but for those that surely do not fit `batch`."""
        slots: Iterable[Slot] = self.offers
        if self.reshapes:
            taken = (key[1] for key in progress.counts if key[0] is Count.SLOTS_TAKEN)
            slots = dict.fromkeys([*slots, *taken])
        elif batch is not None:
            slots = self._matching(self._fitting_offers, slots, batch)
        return (slot for slot in slots if self.left(slot, progress))

    def fitting(self, batch: int) -> list[Slot]:
        """The slots, free or not, that match the job."""
        return self._matching(self._fitting, self.slots, batch)

    def _matching(
        self, known: dict[int, list[Slot]], among: Iterable[Slot], batch: int
    ) -> list[Slot]:
        if (like := self.policy.like_batch(batch)) not in known:
            known[like] = [slot for slot in among if self.policy.matches(slot, like)]
        return known[like]

    def classes_left(self, progress: Progress) -> int:
        return sum(1 for _ in self.on_offer(progress))

    def is_over(self, progress: Progress) -> bool:
        return next(self.on_offer(progress), None) is None

    def candidate(
        self, slot: Slot, batch: int, now: Negotiating, progress: Progress = NO_PROGRESS
    ) -> Candidate | Refusal:
        return self.candidates.of(slot, batch, self.injected(slot, batch, now, progress))

    def mergeable(
        self, slot: Slot, batch: int, now: Negotiating, progress: Progress
    ) -> dict[Slot, MatchKind]:
        """The slot's children that the job may have merged back, and on what grounds."""
        kinds = {
            child: self.candidates.as_child(
                slot, child, batch, self.injected(child, batch, now, progress)
            )
            for child, _ in slot.children
            if child in self.slots
        }
        return {child: kind for child, kind in kinds.items() if kind is not None}

    def injected(self, slot: Slot, batch: int, now: Negotiating, progress: Progress) -> Injected:
        if not self.injects:
            return _NOTHING_INJECTED
        values: list[float | str | bool | None] = [
            *self._figures(batch, now.quotas, progress),
            *self._negotiating(now),
            *self._figures(slot.to_beat, now.remote_quotas, progress),
        ]
        return Injected._make(
            value if name.lower() in self.candidates.reads else None
            for name, value in zip(Injected._fields, values, strict=True)
        )

    def _figures(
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

    def _negotiating(self, now: Negotiating) -> list[str | bool | None]:
        if not self.rules.has(changes.NEGOTIATING_GROUP):
            return [None, None]
        return [ROOT if now.regrouped else now.group.name, now.regrouped]
