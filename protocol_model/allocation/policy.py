"""What the site's expressions say of a slot and a job: the answers that a cycle asks for."""

import re
from collections import Counter
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, TypeVar

from protocol_model.allocation import ads
from protocol_model.allocation.expressions import Evaluator, Question
from protocol_model.allocation.knobs import JOB_CONSTRAINT, POOLSIZE_CONSTRAINT
from protocol_model.allocation.pool import NOBODY, Ad, Pool, Slot, SlotType
from protocol_model.allocation.rules import Rules
from protocol_model.history import changes
from protocol_model.inputs.classad.syntax import spell
from protocol_model.site import derived
from protocol_model.site.expression import reads

T = TypeVar("T")

STARTS = Question("MY.Requirements", "START")
ACCEPTS = Question("MY.Requirements", "a job's requirements", of_job=True)
_RANK = Question(derived.RANK, "RANK")
_WEIGHT = Question("MY.SlotWeight", "SLOT_WEIGHT")
_LIMITS = Question("MY.ConcurrencyLimits", "concurrency_limits", of_job=True)
_CLAIMS = Question("TARGET.WantClaiming ?: MY.WantClaiming", "WantClaiming", of_job=True)
EVICTING = ("PREEMPT", "SUSPEND", "WANT_HOLD")
_BRIEF_AD = (
    *("Name", "MyType", "State", "Activity", "StartdIpAddr", "AccountingGroup", "Owner"),
    *("RemoteUser", "Requirements", "SlotWeight", "ConcurrencyLimits"),
)
"""Without preemption the negotiator fetches only these of a claimed slot, and what they read.
(matchmaker.cpp: obtainAdsFromCollector)"""

MATCHING = "Requirements + Rank + CurrentRank + ConcurrencyLimits"
ASKED = (
    *(each.text for each in (_WEIGHT, _CLAIMS)),
    derived.outlasts_vacate_time(derived.RETIREMENT_LIMIT),
    *EVICTING,
)
"""With MATCHING and the requests, all that is asked of the two ads outside the negotiator."""


class Cut(NamedTuple):
    dynamic: Slot
    rest: Slot


class Policy:
    """A claim that is made after the first state is taken to be `age` seconds old."""

    def __init__(self, pool: Pool, rules: Rules, age: int = 0) -> None:
        self.pool, self.rules, self.age, self.knobs = pool, rules, age, pool.knobs
        self.evaluator = Evaluator(pool)
        self._number, self.read_by = self.evaluator.number, self.evaluator.definitions.read_by
        self.slot_ad = cache(self._slot_ad)
        self.slot_weight = cache(self._slot_weight)
        self._matching = list(self.read_by(MATCHING))
        self._firsts: dict[object, Any] = {}
        self.like_slot = cache(lambda slot: self._first_like(slot, self.slot_ad(slot)))
        self.like_batch = cache(lambda batch: self._first_like(batch, self.job(batch)))
        self._matches = cache(self._match_of)
        self.rank = cache(self._rank)
        self.retirement_left = cache(self._retirement_left)
        self.cut = cache(self._cut)
        self.consumed = cache(self._consumed)
        self.limit_names = cache(self._limit_names)
        self.concurrency = cache(self._concurrency)
        self.passes = cache(self._passes)
        self.is_requested = cache(self._is_requested)

    def job(self, batch: int) -> Ad:
        return self.pool.batches[batch].ad

    def _slot_ad(self, slot: Slot) -> Ad:
        if slot.children or slot.actual:
            return self.slot_ad(slot.bare)
        ad = ads.slot_ad(self.pool, slot, self.age)
        was_seen = slot.seen != NOBODY and "currentrank" in self.pool.seen_claims[slot.seen]
        if slot.pending != NOBODY:
            ad["currentrank"] = ad["preemptingrank"] = spell(self.rank(slot.bare, slot.pending))
        elif not slot.is_free and not was_seen:
            ad["currentrank"] = spell(self.rank(slot.bare, slot.holder))
        return ad

    def _rank(self, slot: Slot, batch: int) -> float:
        """The rank that the startd gives a claim."""
        return self._number(_RANK, self.slot_ad(slot), self.job(batch)) or 0.0

    def current_rank(self, slot: Slot) -> float:
        return float(self.slot_ad(slot)["currentrank"])

    def _slot_weight(self, slot: Slot) -> float:
        weight = self._number(_WEIGHT, self.slot_ad(slot), {})
        return 1.0 if weight is None or weight < 0 else weight

    def weight(self, slot: Slot) -> float:
        """Accountant::GetSlotWeight: what holding the slot costs."""
        return self.slot_weight(slot) if self.knobs.use_slot_weights else 1.0

    def cost(self, slot: Slot, batch: int) -> float:
        """What a match costs: with a consumption policy only what the job takes of the slot."""
        if self.has_consumption_policy(slot) and (rest := self.consumed(slot.bare, batch)):
            return self.slot_weight(slot) - self.slot_weight(rest)
        return self.weight(slot)

    def _first_like(self, owner: T, ad: Ad) -> T:
        """The first slot or batch that Requirements and Rank cannot tell from this one."""
        consumes = isinstance(owner, Slot) and self.has_consumption_policy(owner) and owner.bare
        key = (type(owner), consumes, *map(ad.get, self._matching))
        first: T = self._firsts.setdefault(key, owner)
        return first

    def matches(self, slot: Slot, batch: int) -> bool:
        return self._matches(self.like_slot(slot), self.like_batch(batch))

    def _match_of(self, slot: Slot, batch: int) -> bool:
        job = self.job(batch)
        if self.has_consumption_policy(slot):
            if not (rest := self.consumed(slot.bare, batch)):
                return False
            job = self._asking(job, tuple(map(int.__sub__, slot.size, rest.size)))
        return self.holds(STARTS, slot, job) and self.holds(ACCEPTS, slot, job)

    def holds(self, test: Question, slot: Slot, job: Ad) -> bool:
        return bool(self._number(test, self.slot_ad(slot), job))

    def _passes(self, constraint: str, slot: Slot) -> bool:
        text = self.knobs.constraints.get(constraint)
        if text is None:
            return True
        ad = self.slot_ad(slot)
        is_brief = not (slot.is_free or self.knobs.consider_preemption)
        if constraint == POOLSIZE_CONSTRAINT and is_brief and self.rules.has(changes.BRIEF_ADS):
            ad = {name: ad[name] for name in reads(_BRIEF_AD, ad).attributes if name in ad}
        return bool(self._number(Question(text, constraint), ad, {}))

    def _is_requested(self, batch: int) -> bool:
        """Whether the schedd sends the negotiator a request for the job."""
        text = self.knobs.constraints.get(JOB_CONSTRAINT, "true")
        return bool(self._number(Question(text, JOB_CONSTRAINT, of_job=True), {}, self.job(batch)))

    def _retirement_left(self, slot: Slot) -> float:
        ad = self.slot_ad(slot)
        return self._number(self._retirement(slot), ad, self.job(slot.holder)) or 0.0

    def _retirement(self, slot: Slot) -> Question:
        was_seen = "retirementtimeremaining" in self.slot_ad(slot)
        limit = "MY.RetirementTimeRemaining" if was_seen else derived.RETIREMENT_LIMIT
        return Question(derived.retirement_left(str(self.age), limit), "MAXJOBRETIREMENTTIME")

    def retires(self, slot: Slot, after: int = 0) -> bool:
        """Whether the job has more retirement left, so many seconds on, than it needs to vacate."""
        if (left := int(self.retirement_left(slot)) - after) <= 0:
            return False
        test = Question(derived.outlasts_vacate_time(str(left)), "MachineMaxVacateTime")
        return self.holds(test, slot, self.job(slot.holder))

    def is_offered(self, slot: Slot) -> bool:
        """trimStartdAds_PreemptionLogic."""
        if slot.is_free or not self.knobs.consider_preemption:
            return slot.is_free
        is_optional = self.rules.has(changes.EARLY_PREEMPTION_IS_OPTIONAL)
        early = self.knobs.consider_early_preemption or not is_optional
        return early or self.retirement_left(slot) <= 0

    def wants_claiming(self, slot: Slot, batch: int) -> bool:
        """The job's WantClaiming, which counts only if the slot has none."""
        return self._number(_CLAIMS, self.slot_ad(slot), self.job(batch)) != 0

    def has_limits(self, batch: int) -> bool:
        return "concurrencylimits" in self.job(batch)

    def claimed(self, slot: Slot, batch: int, regrouped: bool = False) -> Slot:
        """A static or dynamic slot, once the job has taken it."""
        inherited = "" if self.has_limits(batch) else self.limit_names(slot, batch)
        return slot.bare._replace(holder=batch, regrouped=regrouped, inherited=inherited)

    def _limit_names(self, slot: Slot | None, batch: int) -> str:
        """The job's ConcurrencyLimits; with no slot, only if the job alone decides them.

        The daemons fall back on the slot's attribute, so a job with none gets those of its victim.
        """
        if not self.has_limits(batch):
            if not slot or slot.is_free or not self.has_limits(slot.holder):
                return slot.inherited if slot else ""
            batch = slot.holder
        names = self.evaluator.value(_LIMITS, self.slot_ad(slot) if slot else {}, self.job(batch))
        return names.lower() if isinstance(names, str) else ""

    def _concurrency(self, slot: Slot | None, batch: int) -> tuple[tuple[str, float], ...]:
        """ParseConcurrencyLimit: what the job takes of each limit that a knob bounds."""
        amounts: Counter[str] = Counter()
        for name, text in re.findall(r"([^\s,:]+)(?::([^\s,]*))?", self.limit_names(slot, batch)):
            amount = 1.0
            with suppress(ValueError):
                amount = float(text) if float(text) > 0 else 1.0
            if self.knobs.concurrency_knob(name):
                amounts[name] += amount  # type: ignore[assignment]
        return tuple(amounts.items())

    def has_consumption_policy(self, slot: Slot) -> bool:
        is_cut = slot.type is SlotType.PARTITIONABLE
        return is_cut and self.pool.kinds[slot.kind].has_consumption_policy

    def _consumed(self, slot: Slot, batch: int) -> Slot | None:
        """cp_deduct_assets: what the negotiator takes to be left, if there is enough."""
        return self._less(slot, self._consumption(slot, self.job(batch)))

    def _consumption(self, slot: Slot, job: Ad) -> tuple[int, ...]:
        """cp_compute_consumption. An amount that is no number counts as a negative one."""
        ad, amounts = self.slot_ad(slot), []
        for name in self.pool.resources:
            question = Question(f"MY.Consumption{name}", f"CONSUMPTION_{name.upper()}")
            asked = {f"request{name}": "0", **job}
            amount = self._number(question, ad, asked) if name in ad else 0
            if amount and amount % 1:
                self.evaluator.gaps[name] = f"{question.label} gives a fraction"
            amounts.append(-1 if amount is None else int(amount))
        return tuple(amounts)

    @staticmethod
    def _less(slot: Slot, taken: tuple[int, ...]) -> Slot | None:
        rest = tuple(map(int.__sub__, slot.size, taken))
        return slot._replace(size=rest) if any(taken) and min(*taken, *rest) >= 0 else None

    def _asking(self, job: Ad, size: tuple[int, ...]) -> Ad:
        """The job, with those of its requests that it has set to this size."""
        asked = zip((f"request{name}" for name in self.pool.resources), size, strict=True)
        return {**job, **{name: str(amount) for name, amount in asked if name in job}}

    def _cut(self, slot: Slot, batch: int) -> Cut | None:
        """create_dslot: the job's dynamic slot and what is left, unless the startd refuses."""
        ad, job = self.slot_ad(slot), self.job(batch)
        for request in self.pool.kinds[slot.kind].requests:
            size = tuple(
                int(self._number(Question(text, f"request_{name}", True), ad, job) or 0)
                for name in self.pool.resources
                for text in [request.get(name, "0")]
            )
            if not self.holds(STARTS, slot, self._asking(job, size)):
                continue
            if self.has_consumption_policy(slot):
                size = self._consumption(slot, self._asking(job, size))
            dynamic, asking = Slot(slot.kind, SlotType.DYNAMIC, size), self._asking(job, size)
            asks_job = not self.rules.has(changes.STARTD_IGNORES_JOB_REQUIREMENTS)
            tests = [STARTS, ACCEPTS] if asks_job else [STARTS]
            rest = self._less(slot, size)
            accepted = all(self.holds(test, dynamic, asking) for test in tests)
            return Cut(dynamic, rest) if rest and accepted else None
        return None

    def watch(self, slot: Slot) -> None:
        """Note a gap if the startd's own policy may take this job off its slot."""
        for knob in EVICTING:
            if self.holds(Question(f"MY.{knob}", knob), slot, self.job(slot.holder)):
                self.evaluator.gaps.setdefault(knob, f"{knob} is true of a running job")
