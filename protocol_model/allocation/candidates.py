"""Whether a slot is open to a job, and how the negotiator ranks it (matchmakingAlgorithm)."""

import sys
from enum import Enum
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeVar

from protocol_model.allocation.ads import Injected
from protocol_model.allocation.expressions import Question
from protocol_model.allocation.knobs import RANKS
from protocol_model.allocation.policy import Policy
from protocol_model.allocation.pool import NOBODY, Ad, Slot, Slots, as_slots
from protocol_model.allocation.rules import MatchKind
from protocol_model.allocation.ties import single
from protocol_model.history import changes
from protocol_model.inputs.classad.syntax import spell
from protocol_model.site import derived
from protocol_model.site.groups import ROOT

T = TypeVar("T")

WORST = -sys.float_info.max
_OUTRANKS = Question(derived.OUTRANKS, "RANK")
_RANKS_NO_LOWER = Question(derived.RANKS_NO_LOWER, "RANK")


class Candidate(NamedTuple):
    kind: MatchKind
    ranks: tuple[float, ...]
    """calculateRanks. The greatest win."""
    open_rank: tuple[int, str] | None
    """The place of the first rank that the ads do not decide, and what that depends on."""


class Refusal(Enum):
    """Why a slot is no candidate. A later one came closer."""

    REQUIREMENTS = 0
    OWN_JOB = 1
    RANK = 2
    PREEMPTION_REQUIREMENTS = 3


class Candidates:
    """It remembers its answers, so it is of use only while the priorities stay."""

    def __init__(self, policy: Policy) -> None:
        self.policy, self.pool, self.knobs = policy, policy.pool, policy.knobs
        self.evaluator, self.has = policy.evaluator, policy.rules.has
        self.reads = policy.read_by(*self.knobs.expressions.values())
        """The attributes that the negotiator's own expressions may read."""
        test = self.knobs.expressions["PREEMPTION_REQUIREMENTS"] or "true"
        form = derived.preemption_test(policy.rules.release)
        self._may_preempt = Question(form.format(f"({test})"), "PREEMPTION_REQUIREMENTS")
        self._tested = list(policy.read_by(test))
        self.open_ranks: dict[str, None] = {}
        """Those ranks that were not known, where the order of two candidates rested on them."""
        self._slot = cache(self._slot_as_negotiated)
        self._job = cache(self._job_as_negotiated)
        self._by_rank = cache(self._kind_by_rank)
        self._firsts: dict[object, Any] = {}
        self._like_victim = cache(lambda s: self._first_like(s, s.to_beat, policy.slot_ad(s)))
        self._like_job = cache(lambda batch: self._first_like(batch, batch, policy.job(batch)))
        self._allows_like = cache(self._test_passes)
        self.of = cache(self._candidate)
        self.ranked = cache(self._ranked)
        self.victims = cache(self._victims)

    def _candidate(self, slot: Slot, batch: int, injected: Injected) -> Candidate | Refusal:
        """Before the submitter's limits."""
        kind = self.kind(slot, batch, injected)
        return kind if isinstance(kind, Refusal) else self.ranked(slot, batch, injected, kind)

    def kind(self, slot: Slot, batch: int, injected: Injected) -> MatchKind | Refusal:
        if not self.policy.matches(slot, batch):
            return Refusal.REQUIREMENTS
        if slot.is_free:
            return MatchKind.FREE
        kind = self._by_rank(self.policy.like_slot(slot), self.policy.like_batch(batch))
        if kind is not MatchKind.RANK and self._is_own(slot, batch):
            return Refusal.OWN_JOB
        if kind is MatchKind.PRIORITY and not self._allows(slot, batch, injected):
            return Refusal.PREEMPTION_REQUIREMENTS
        return kind

    def _kind_by_rank(self, slot: Slot, batch: int) -> MatchKind | Refusal:
        job = self.policy.job(batch)
        if self.policy.holds(_OUTRANKS, slot, job):
            return MatchKind.RANK
        return MatchKind.PRIORITY if self.policy.holds(_RANKS_NO_LOWER, slot, job) else Refusal.RANK

    def _is_own(self, slot: Slot, batch: int) -> bool:
        return self.pool.batches[slot.to_beat].submitter is self.pool.batches[batch].submitter

    def _first_like(self, owner: T, batch: int, ad: Ad) -> T:
        """The first slot or batch that PREEMPTION_REQUIREMENTS cannot tell from this one."""
        claim = (
            (owner.pending != NOBODY and owner, owner.regrouped) if isinstance(owner, Slot) else ()
        )
        key = (claim, self.pool.batches[batch].submitter, *map(ad.get, self._tested))
        first: T = self._firsts.setdefault(key, owner)
        return first

    def _allows(self, slot: Slot, batch: int, injected: Injected) -> bool:
        return self._allows_like(self._like_victim(slot), self._like_job(batch), injected)

    def _test_passes(self, slot: Slot, batch: int, injected: Injected) -> bool:
        ads = self._slot(slot, injected), self._job(batch, injected)
        return self.evaluator.value(self._may_preempt, *ads) is True

    def _ranked(self, slot: Slot, batch: int, injected: Injected, kind: MatchKind) -> Candidate:
        ad, job = self._slot(slot, injected), self._job(batch, injected)
        if slot.is_free and kind is not MatchKind.FREE:
            ad = {**ad, "remoteuser": '"various_dSlot_users"'}
        ranks: list[float] = []
        open_ranks: list[tuple[int, str]] = []

        def ask(name: str, question: Question) -> float | None:
            if name not in self.knobs.at_default and (gap := self.evaluator.gap(question, ad, job)):
                open_ranks.append((len(ranks), f"{name} {gap}"))
            return self.evaluator.number(question, ad, job)

        def knob(name: str) -> float:
            text = self.knobs.expressions[name]
            value = ask(name, Question(text)) if text else None
            return WORST if value is None else single(value)

        before, after, of_victim = RANKS
        ranks.append(knob(before))
        ranks.append(ask("a job's rank", Question("MY.Rank", of_job=True)) or 0.0)
        ranks += [knob(after), kind]
        ranks.append(WORST if kind is MatchKind.FREE else knob(of_victim))
        return Candidate(kind, tuple(ranks), min(open_ranks, default=None))

    def as_child(self, slot: Slot, child: Slot, batch: int, injected: Injected) -> MatchKind | None:
        """pslotMultiMatch: on what grounds the job may have this dynamic slot merged back."""
        above = self.policy.rank(slot.bare, batch) - self.policy.current_rank(child)
        if self.policy.retirement_left(child) > 0 or above < 0:
            return None
        if above:
            return MatchKind.RANK
        has_test = self.knobs.expressions["PREEMPTION_REQUIREMENTS"]
        allowed = (
            has_test and not self._is_own(child, batch) and self._allows(child, batch, injected)
        )
        return MatchKind.PRIORITY if allowed else None

    def _victims(self, slot: Slot, batch: int, children: Slots) -> list[Slots]:
        """Each set of these children that may be merged back until the job fits. They go in rising
        order of rank, and their order within one rank is a tie."""
        found: list[Slots] = []
        merging: list[Slots] = [()]
        while merging:
            more: dict[Slots, None] = {}
            for taken in map(dict, merging):
                rest = [child for child, count in children if taken.get(child, 0) < count]
                lowest = min(map(self.policy.current_rank, rest), default=0)
                for child in (each for each in rest if self.policy.current_rank(each) == lowest):
                    more[as_slots(taken | {child: taken.get(child, 0) + 1})] = None
            found += [each for each in more if self.policy.matches(slot.merged(each), batch)]
            merging = [each for each in more if each not in found]
        return found

    @cached_property
    def ranks_vary(self) -> bool:
        """False if no slot can rank a job above its claim."""
        policy, reads = self.policy, self.evaluator.definitions.reads
        if not all(reads(kind.ad["rank"]).is_constant for kind in self.pool.kinds):
            return True
        seen = (slot for slot, _ in self.pool.slots if slot.seen != NOBODY)
        return any(policy.current_rank(s) < policy.rank(s.bare, s.holder) for s in seen)

    @cached_property
    def can_preempt(self) -> bool:
        """False if no job can ever displace another, which spares comparing each pair."""
        test = self.knobs.expressions["PREEMPTION_REQUIREMENTS"] or "true"
        return self.knobs.consider_preemption and (
            self.ranks_vary
            or not self.evaluator.definitions.reads(test).is_constant
            or bool(self.evaluator.number(Question(test), {}, {}))
        )

    @property
    def _names_groups(self) -> bool:
        return self.has(changes.FULL_GROUP_CAN_PREEMPT) and bool(self.pool.root.children)

    def _job_as_negotiated(self, batch: int, injected: Injected) -> Ad:
        """With what `negotiate` puts in a request."""
        submitter = self.pool.batches[batch].submitter
        job = {**self.policy.job(batch), **injected.attributes("Submitter")}
        job["submitteruserprio"] = job["submittorprio"] = spell(submitter.priority)
        if self._names_groups:
            job["submittergroup"] = spell(submitter.group.name)
        return job

    def _slot_as_negotiated(self, slot: Slot, injected: Injected) -> Ad:
        """With what addRemoteUserPrios puts in it, and what the startd kept from the match."""
        if slot.is_free:
            return self.policy.slot_ad(slot)
        remote = self.pool.batches[slot.to_beat].submitter
        ad = {**self.policy.slot_ad(slot), **injected.attributes("Remote")}
        ad["remoteuserprio"] = spell(single(remote.priority))
        if self._names_groups:
            ad["remotegroup"] = spell(remote.group.name)
        if self.has(changes.NEGOTIATING_GROUP):
            group = self.pool.batches[slot.holder].submitter.group
            regrouped = slot.regrouped and not self.has(changes.REMOTE_AUTOREGROUP_IS_LOST)
            ad.setdefault("remotenegotiatinggroup", spell(ROOT if slot.regrouped else group.name))
            ad.setdefault("remoteautoregroup", spell(regrouped))
        return ad
