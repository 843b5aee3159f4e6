"""A snapshot's slots, as counts of those that no expression tells apart."""

from bisect import bisect_right
from collections import Counter
from dataclasses import replace
from functools import cached_property

from protocol_model.allocation.pool import NOBODY, Slot, SlotTemplate, SlotType, as_slots
from protocol_model.analyses.outcomes.live.jobs import Queue
from protocol_model.analyses.outcomes.live.reading import Reading
from protocol_model.analyses.outcomes.live.startds import Startd, Startds
from protocol_model.analyses.outcomes.unknowns import SOON
from protocol_model.site.attributes import OF_A_CLAIM
from protocol_model.site.snapshot.claims import Claims, SeenSlot
from protocol_model.site.snapshot.columns import Part, Projection, items_of

_OF_THE_STATE = {
    *("state", "activity", "currentrank", "enteredcurrentstate", "enteredcurrentactivity"),
    *("retirementtimeremaining", "concurrencylimits", "preemptingconcurrencylimits"),
}
_DISK = 2
_ROUNDING_OF_DISK = 1024
_FAR_OFF = 7 * 24 * 3600


class Slots:
    def __init__(self, claims: Claims, reading: Reading, startds: Startds, queue: Queue) -> None:
        self._reading, self._startds, self._queue = reading, startds, queue
        self._running, self._resources = claims.running, claims.resources
        sizes = {prefix + name for name in claims.resources for prefix in ("", "totalslot")}
        derived = sizes | {"slottype", "partitionableslot", "dynamicslot"}
        self._of_claims = {*_OF_THE_STATE, *OF_A_CLAIM, *reading.knobs.job_attributes}
        lasting = reading.all - derived - self._of_claims
        self._policy = Projection(lasting & reading.by_the_site | {"machineresources"})
        self._order = Projection(lasting - reading.by_the_site)
        seen = reading.of_a_claim - derived - {"retirementtimeremaining", "concurrencylimits"}
        self._claim = Projection(seen)
        self.kinds: list[SlotTemplate] = []
        self.seen: dict[tuple[tuple[str, str], ...], int] = {}
        self._numbers: dict[object, int] = {}
        self._seen_as: dict[object, int] = {}
        counts: Counter[Slot] = Counter()
        for each in sorted(claims.slots, key=lambda slot: not self._is_ordered(slot)):
            for slot in self._classes(each):
                counts[slot] += 1
        self.counts = as_slots(counts)

    def _is_ordered(self, slot: SeenSlot) -> bool:
        """The default ranks read KFlops and SlotID only of a slot that a job can have for free."""
        return self._reading.keeps_children or (not slot.holder and slot.size[0] > 0)

    def _classes(self, slot: SeenSlot) -> list[Slot]:
        """The slot's, and those of its dynamic slots."""
        size, whole = self._with_plain_disk(slot)
        kind = self._kind(slot, whole, self._is_ordered(slot))
        if whole is None:
            return [self._claimed(Slot(kind, SlotType.STATIC, size), slot, self._startds.of[slot])]
        keeps = self._reading.keeps_children
        plain, is_roomy = kind if keeps else self._kind(slot, whole, False), size != slot.size
        children = [
            self._claimed(
                Slot(plain, SlotType.DYNAMIC, self._rounded(c.size) if is_roomy else c.size),
                c,
                self._startds.of[slot],
            )
            for c in slot.children
        ]
        kept = as_slots(Counter(children)) if keeps else ()
        return [Slot(kind, SlotType.PARTITIONABLE, size, children=kept), *children]

    def _with_plain_disk(self, slot: SeenSlot) -> tuple[tuple[int, ...], tuple[int, ...] | None]:
        """No two machines have the same free disk, but most have more than their jobs can use."""
        if slot.whole is None:
            return self._rounded(slot.size), None
        if requests := self._reading.disk_requests:
            plenty = (requests[-1] + _ROUNDING_OF_DISK) * slot.whole[0]
            if slot.size[_DISK] > plenty:
                return _with_disk(slot.size, plenty), _with_disk(slot.whole, plenty)
        return slot.size, slot.whole

    def _rounded(self, size: tuple[int, ...]) -> tuple[int, ...]:
        """Down to the largest request that fits."""
        if not (requests := self._reading.disk_requests) or size[_DISK] <= 0:
            return size
        return _with_disk(size, requests[bisect_right(requests, size[_DISK]) - 1])

    def _kind(self, slot: SeenSlot, whole: tuple[int, ...] | None, is_ordered: bool) -> int:
        startd, policy, order = self._startds.of[slot], self._policy(slot.ad), self._order(slot.ad)
        like = (startd, policy, whole)
        if (key := (like, order) if is_ordered else like) not in self._numbers:
            self._numbers[key] = len(self.kinds)
            self._numbers.setdefault(like, len(self.kinds))
            self.kinds.append(self._template(slot, whole, [*items_of(policy), *items_of(order)]))
        return self._numbers[key]

    def _template(
        self, slot: SeenSlot, whole: tuple[int, ...] | None, shown: list[tuple[str, str]]
    ) -> SlotTemplate:
        startd = self._startds.of[slot]
        given = {**startd.template.ad, **dict(shown), **startd.changes}
        ad = {name: self._reading.frozen(text) for name, text in given.items() if text}
        for name, amount in zip(self._resources, whole or slot.size, strict=True):
            if name in slot.ad:
                ad |= {name: "0"} | ({f"totalslot{name}": str(amount)} if whole else {})
                ad |= {} if whole else {f"totalslot{name}": f"MY.{name}"}
        consumes = whole is not None and "consumptioncpus" in ad
        return replace(
            startd.template,
            name=f"slots like {slot.ad.string('name')}",
            ad=ad,
            claims_leftovers=self._startds.claims_leftovers(startd, consumes),
            has_consumption_policy=consumes,
        )

    def _claimed(self, free: Slot, slot: SeenSlot, startd: Startd) -> Slot:
        if not slot.holder:
            return free
        holder, ad = self._queue.batch_of[slot.holder], slot.ad
        if not slot.shows_claim:
            return free._replace(holder=holder, seen=self.seen.setdefault((), len(self.seen)))
        inherited = "" if "concurrencylimits" in slot.holder.ad else ad.string("concurrencylimits")
        retires = self._reading.evicts and "maxjobretirementtime" not in startd.changes
        left = _as_far_as_it_matters(ad.number("retirementtimeremaining", -1)) if retires else -1
        if (key := (self._claim(ad), free.kind, left)) not in self._seen_as:
            self._seen_as[key] = self._seen(*key, startd)
        return free._replace(
            holder=holder,
            pending=self._pending(slot) if "preemptinguser" in ad else NOBODY,
            inherited=inherited.lower(),
            seen=self._seen_as[key],
        )

    def _seen(self, claim: Part, kind: int, left: int, startd: Startd) -> int:
        """What the ad of a claimed slot says otherwise than that of its kind."""
        general = self.kinds[kind].ad
        shown = {n: self._reading.frozen(t) for n, t in items_of(claim) if n not in startd.changes}
        own = {name: text for name, text in shown.items() if general.get(name) != text}
        own |= {"retirementtimeremaining": str(left)} if left >= 0 else {}
        return self.seen.setdefault(tuple(own.items()), len(self.seen))

    def _pending(self, slot: SeenSlot) -> int:
        """The ad names only the submitter who waits for the slot. It gets its first idle job."""
        name = slot.ad.string("preemptingaccountinggroup") or slot.ad.string("preemptinguser")
        submitter = self._queue.by_name.get(name)
        batch = (
            next((b for b in submitter.batches if self._idle[b]), NOBODY) if submitter else NOBODY
        )
        self._idle[batch] -= 1
        return batch

    @cached_property
    def _idle(self) -> Counter[int]:
        return Counter(map(self._queue.batch_of.__getitem__, self._reading.waiting))


def _with_disk(size: tuple[int, ...], disk: int) -> tuple[int, ...]:
    return *size[:_DISK], disk, *size[_DISK + 1 :]


def _as_far_as_it_matters(retirement: float) -> int:
    """One that outlasts the settling of the pool and any usual vacate time is just long."""
    return int(retirement) if retirement <= 4 * SOON else _FAR_OFF
