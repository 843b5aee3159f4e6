"""What the config's expressions say of a slot and a job: the answers that a cycle asks for."""

import sys
from enum import Enum
from functools import cache
from typing import Any, NamedTuple, TypeVar

from protocol_model.allocation import ads
from protocol_model.allocation.ads import Injected
from protocol_model.allocation.expressions import Definitions, Evaluator
from protocol_model.allocation.groups import ROOT
from protocol_model.allocation.pool import NOBODY, Ad, Pool, Slot, SlotType
from protocol_model.allocation.rules import PRIORITY_DELTA, Rules, Way
from protocol_model.allocation.ties import single
from protocol_model.history import changes
from protocol_model.inputs.classad.syntax import spell

T = TypeVar("T")

WORST = -sys.float_info.max


class Candidate(NamedTuple):
    """calculateRanks. The greatest candidate wins."""

    pre_job_rank: float
    job_rank: float
    post_job_rank: float
    way: Way
    preemption_rank: float


class Refusal(Enum):
    """Why a slot is no candidate. A later one came closer."""

    REQUIREMENTS = 0
    OWN_JOB = 1
    RANK = 2
    PRIORITY = 3
    PREEMPTION_REQUIREMENTS = 4


class Policy:
    """Every claim is taken to be `age` seconds old."""

    def __init__(self, pool: Pool, rules: Rules, age: int) -> None:
        self.pool, self.rules, self.age, self.knobs = pool, rules, age, pool.knobs
        definitions = Definitions([kind.ad for kind in pool.kinds] + [b.ad for b in pool.batches])
        self.evaluator = Evaluator(definitions, set(ads.MODELLED), pool.guessed)
        self._value, self._number = self.evaluator.value, self.evaluator.number
        texts = self.knobs.expressions.values()
        self.reads = {name for text in texts if text for name in definitions.reads(text).attributes}
        """The attributes that the negotiator's own expressions may read."""
        self.slot_ad = cache(self._slot_ad)
        self.slot_weight = cache(self._slot_weight)
        self.job_weight = cache(self._job_weight)
        self._matching = list(definitions.reads("Requirements + Rank + CurrentRank").attributes)
        self._firsts: dict[object, Any] = {}
        self._like_slot = cache(lambda slot: self._first_like(slot, self.slot_ad(slot)))
        self._like_batch = cache(lambda batch: self._first_like(batch, self._job(batch)))
        self._fit = cache(self._fit_of)
        self._negotiated_slot = cache(self._slot_as_negotiated)
        self._negotiated_job = cache(self._job_as_negotiated)
        self.candidate = cache(self._candidate)
        self.retirement = cache(self._retirement)
        self.carve = cache(self._carve)
        self.can_preempt = cache(self._can_preempt)

    def _job(self, batch: int) -> Ad:
        return self.pool.batches[batch].ad

    def _slot_ad(self, slot: Slot) -> Ad:
        ad = ads.slot_ad(self.pool, slot, self.age)
        if not slot.is_free:
            ad["currentrank"] = spell(self.rank(slot, slot.to_beat))
        if slot.pending != NOBODY:
            ad["preemptingrank"] = ad["currentrank"]
        return ad

    def rank(self, slot: Slot, batch: int) -> float:
        """The rank that the startd gives a claim."""
        free = self.slot_ad(Slot(*slot[:4]))
        return self._number("RANK", "MY.Rank", free, self._job(batch)) or 0.0

    def _slot_weight(self, slot: Slot) -> float:
        weight = self._number("SLOT_WEIGHT", "MY.SlotWeight", self.slot_ad(slot), {})
        return 1.0 if weight is None or weight < 0 else weight

    def weight(self, slot: Slot) -> float:
        """Accountant::GetSlotWeight: what a match with the slot costs."""
        return self.slot_weight(slot) if self.knobs.use_slot_weights else 1.0

    def _job_weight(self, batch: int) -> int:
        """guessJobSlotWeight: the demand that the schedd reports for an idle job."""
        job = self._job(batch)
        cpus = int(self._number("request_cpus", "MY.RequestCpus", job, {}) or 1)
        memory = int(self._number(None, "MY.RequestMemory", job, {}) or 1024 * cpus)
        guess = {"cpus": str(cpus), "memory": str(memory)}
        weight = self._number(None, self.pool.kinds[0].ad["slotweight"], guess, {})
        return cpus if weight is None else int(weight)

    def _first_like(self, owner: T, ad: Ad) -> T:
        """The first slot or batch that Requirements and Rank cannot tell from this one."""
        first: T = self._firsts.setdefault((type(owner), *map(ad.get, self._matching)), owner)
        return first

    def matches(self, slot: Slot, batch: int) -> bool:
        return self._fit(self._like_slot(slot), self._like_batch(batch)) is not Refusal.REQUIREMENTS

    def _fit_of(self, slot: Slot, batch: int) -> Way | Refusal:
        """The way that would be open if the slot were claimed, as far as the two ads decide it."""
        ad, job = self.slot_ad(slot), self._job(batch)
        if not self._starts(slot, batch):
            return Refusal.REQUIREMENTS
        if not self._number("a job's requirements", "MY.Requirements", job, ad):
            return Refusal.REQUIREMENTS
        if self._value("RANK", "MY.Rank > MY.CurrentRank", ad, job) is True:
            return Way.RANK
        no_worse = self._value("RANK", "MY.Rank >= MY.CurrentRank", ad, job) is True
        return Way.PRIORITY if no_worse else Refusal.RANK

    def _starts(self, slot: Slot, batch: int) -> bool:
        return bool(self._number("START", "MY.Requirements", self.slot_ad(slot), self._job(batch)))

    def _candidate(self, slot: Slot, batch: int, injected: Injected) -> Candidate | Refusal:
        """matchmakingAlgorithm, for one slot and before the submitter's limits."""
        way = self._way(slot, batch)
        if isinstance(way, Refusal):
            return way
        ad, job = self._negotiated_slot(slot, injected), self._negotiated_job(batch, injected)
        if way is Way.PRIORITY and not self._allows_preemption(ad, job):
            return Refusal.PREEMPTION_REQUIREMENTS

        def rank(knob: str) -> float:
            expression = self.knobs.expressions[knob]
            label = None if knob in self.knobs.at_default else knob
            value = self._number(label, expression, ad, job) if expression else None
            return WORST if value is None else single(value)

        return Candidate(
            rank("NEGOTIATOR_PRE_JOB_RANK"),
            self._number("a job's rank", "MY.Rank", job, ad) or 0.0,
            rank("NEGOTIATOR_POST_JOB_RANK"),
            way,
            WORST if slot.is_free else rank("PREEMPTION_RANK"),
        )

    def _allows_preemption(self, ad: Ad, job: Ad) -> bool:
        """Set to nothing, the test is skipped. Before 8.0 the integer 1 was true as well."""
        test = self.knobs.expressions["PREEMPTION_REQUIREMENTS"] or "true"
        value = self._value("PREEMPTION_REQUIREMENTS", test, ad, job)
        is_one = type(value) is int and value == 1
        return value is True or (
            is_one and not self.rules.release.has(changes.PREEMPTION_NEEDS_BOOLEAN)
        )

    def _way(self, slot: Slot, batch: int) -> Way | Refusal:
        fit = self._fit(self._like_slot(slot), self._like_batch(batch))
        if fit is Refusal.REQUIREMENTS:
            return fit
        if slot.is_free or fit is Way.RANK:
            return Way.FREE if slot.is_free else fit
        submitter = self.pool.batches[batch].submitter
        remote = self.pool.batches[slot.to_beat].submitter
        if remote is submitter:
            return Refusal.OWN_JOB
        too_close = remote.priority < submitter.priority + PRIORITY_DELTA
        refused = fit is Way.PRIORITY and too_close and self.rules.compares_priorities
        return Refusal.PRIORITY if refused else fit

    @property
    def _names_groups(self) -> bool:
        return self.rules.has_two_limits and bool(self.pool.root.children)

    def _job_as_negotiated(self, batch: int, injected: Injected) -> Ad:
        """With what `negotiate` puts in a request."""
        submitter = self.pool.batches[batch].submitter
        job = {**self._job(batch), **injected.attributes("Submitter")}
        job["submitteruserprio"] = job["submittorprio"] = spell(submitter.priority)
        if self._names_groups:
            job["submittergroup"] = spell(submitter.group.name)
        return job

    def _slot_as_negotiated(self, slot: Slot, injected: Injected) -> Ad:
        """With what addRemoteUserPrios puts in it, and what the startd kept from the match."""
        if slot.is_free:
            return self.slot_ad(slot)
        remote = self.pool.batches[slot.to_beat].submitter
        ad = {**self.slot_ad(slot), **injected.attributes("Remote")}
        ad["remoteuserprio"] = spell(single(remote.priority))
        if self._names_groups:
            ad["remotegroup"] = spell(remote.group.name)
        if self.rules.release.has(changes.NEGOTIATING_GROUP):
            group = self.pool.batches[slot.holder].submitter.group
            ad["remotenegotiatinggroup"] = spell(ROOT if slot.regrouped else group.name)
            # Since 8.9.1 the negotiator copies this one from the wrong ad.
            ad["remoteautoregroup"] = spell(
                slot.regrouped and not self.rules.release.has(changes.REMOTE_AUTOREGROUP_IS_LOST)
            )
        return ad

    def _retirement(self, slot: Slot) -> tuple[float, float]:
        """evalRetirementRemaining and evalMaxVacateTime, in seconds."""
        ad, job = self.slot_ad(slot), self._job(slot.holder)
        limit = self._number("MAXJOBRETIREMENTTIME", "MY.MaxJobRetirementTime", ad, job) or 0.0
        own = self._number("max_job_retirement_time", "MY.MaxJobRetirementTime", job, ad)
        left = max(0.0, (limit if own is None else min(limit, own)) - self.age)
        if not left:
            return 0.0, 0.0
        machine = self._number("MachineMaxVacateTime", "MY.MachineMaxVacateTime", ad, job) or 0.0
        asked = self._number(None, "MY.JobMaxVacateTime ?: MY.KillSigTimeout", job, ad)
        return left, machine if asked is None else min(asked, max(machine, left))

    def is_offered(self, slot: Slot) -> bool:
        """trimStartdAds_PreemptionLogic."""
        if slot.is_free or not self.knobs.consider_preemption:
            return slot.is_free
        early = self.knobs.consider_early_preemption or not self.rules.release.has(
            changes.EARLY_PREEMPTION_IS_OPTIONAL
        )
        return early or self.retirement(slot)[0] <= 0

    def _can_preempt(self) -> bool:
        """False if no job can ever displace another, which spares comparing each pair."""
        reads = self.evaluator.definitions.reads
        test = self.knobs.expressions["PREEMPTION_REQUIREMENTS"] or "true"
        ranks_vary = any(any(reads(kind.ad["rank"])) for kind in self.pool.kinds)
        return ranks_vary or any(reads(test)) or self._allows_preemption({}, {})

    def wants_claiming(self, slot: Slot, batch: int) -> bool:
        """The job's WantClaiming, which counts only if the slot has none."""
        wish = "TARGET.WantClaiming ?: MY.WantClaiming"
        return self._number("WantClaiming", wish, self._job(batch), self.slot_ad(slot)) != 0

    def _carve(self, slot: Slot, batch: int) -> tuple[Slot, Slot] | None:
        """The dynamic slot cut for the job and what is left, unless the startd refuses."""
        kind, ad, job = self.pool.kinds[slot.kind], self.slot_ad(slot), self._job(batch)
        rounded = (kind.ad["modifyrequestcpus"], kind.ad["modifyrequestmemory"])
        asked = ("RequestCpus", "RequestMemory")
        for requests in [rounded] if kind.must_modify_requests else [rounded, asked]:
            cpus, memory = (
                max(
                    1, int(self._number(f"the size of a dynamic slot, {text},", text, job, ad) or 1)
                )
                for text in requests
            )
            if cpus <= slot.cpus and memory <= slot.memory:
                dynamic = Slot(slot.kind, SlotType.DYNAMIC, cpus, memory)
                asks_the_job = not self.rules.release.has(changes.STARTD_IGNORES_JOB_REQUIREMENTS)
                accepts = self.matches if asks_the_job else self._starts
                rest = slot._replace(cpus=slot.cpus - cpus, memory=slot.memory - memory)
                return (dynamic, rest) if accepts(dynamic, batch) else None
        return None

    def watch(self, slot: Slot) -> None:
        """Note a doubt if the startd's own policy may take this job off its slot."""
        ad, job = self.slot_ad(slot), self._job(slot.holder)
        for knob in ("PREEMPT", "SUSPEND", "WANT_HOLD"):
            if self._number(knob, f"MY.{knob}", ad, job):
                self.evaluator.doubts.setdefault(knob, f"{knob} is true of a running job")
