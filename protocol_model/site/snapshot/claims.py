"""Which job runs on which slot, from slot ads and job ads that may be a minute apart."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from protocol_model.inputs.ads import Ad, value_of
from protocol_model.site.snapshot.files import Snapshot, schedd_of, time_of
from protocol_model.site.snapshot.queue import ON_A_SLOT, SeenJob, Status, jobs_of, stand_in
from protocol_model.wording import counted

_STANDARD = ("cpus", "memory", "disk")
_DISAGREEMENTS = {
    "unseen": ("job", "that the slot ads do not show running yet: put on the slot that it names"),
    "elsewhere": ("job", "running by the queue, but since ended or on a slot with no ad: left out"),
    "started": ("job", "idle in the queue, but on a slot in the slot ads: taken to run"),
    "ended": ("slot", "whose job has ended or is being evicted: taken to be free"),
    "matched": ("slot", "matched and not yet claimed: taken to be free"),
    "stand-in": ("claim", "with no running job in the job ads: taken to stay with the same user"),
    "cut": ("partitionable slot", "with less left than the dynamic slots explain: taken as it is"),
}


@dataclass(eq=False, slots=True)
class SeenSlot:
    ad: Ad
    size: tuple[int, ...]
    """By `Claims.resources`; of a partitionable slot, what is left."""
    whole: tuple[int, ...] | None = None
    """The size of a partitionable slot with nothing cut from it. No other has one."""
    holder: SeenJob | None = None
    children: list["SeenSlot"] = field(default_factory=list)
    shows_claim: bool = False
    """Whether `ad` is of this slot under this holder."""


class Claims:
    """`slots` are the static and the partitionable ones."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.jobs = snapshot, list(jobs_of(snapshot))
        self.slots: list[SeenSlot] = []
        self.running: dict[SeenJob, None] = {}
        self._disagreements: Counter[str] = Counter()
        self._by_id = {(job.schedd, job.id): job for job in self.jobs}
        self._placed = [
            job for job in self.jobs if job.status in ON_A_SLOT and not job.universe_without_a_slot
        ]
        self._by_host = {job.ad.string("remotehost").lower(): job for job in self._placed}
        parents = self._read_slots()
        for job in self._placed:
            if job not in self.running:
                self._cut_for(job, parents)
        for each in parents.values():
            self._balance(each)

    @cached_property
    def resources(self) -> tuple[str, ...]:
        lists = {ad.text("machineresources") for ad in self.snapshot.slots}
        names = {name for text in lists for name in re.findall(r"\w+", text.lower())}
        return *_STANDARD, *sorted(names - {*_STANDARD, "swap"})

    @property
    def notes(self) -> Iterator[str]:
        for key, (noun, rest) in _DISAGREEMENTS.items():
            if count := self._disagreements[key]:
                yield f"{counted(count, noun)} {rest}"

    def _sizes(self, ad: Ad, prefix: str = "") -> tuple[int, ...]:
        return tuple(int(ad.number(prefix + name) or ad.number(name)) for name in self.resources)

    def _read_slots(self) -> dict[str, SeenSlot]:
        parents: dict[str, SeenSlot] = {}
        for ad in self.snapshot.slots:
            if ad.text("partitionableslot").lower() == "true":
                self.slots.append(slot := self._free(ad))
                slot.whole = self._sizes(ad, "totalslot")
                parents[ad.string("name").lower()] = slot
        for ad in self.snapshot.slots:
            if (name := ad.string("name").lower()) in parents:
                continue
            slot = self._claimed(ad, name)
            if ad.text("dynamicslot").lower() != "true":
                self.slots.append(slot)
            elif parent := parents.get(_parent_of(name)):
                parent.children.append(slot)
            else:  # Its parent's ad is missing, so nothing more is known to be free there.
                self.slots.append(SeenSlot(ad, (0,) * len(slot.size), slot.size, None, [slot]))
                self._balance(self.slots[-1])
        return parents

    def _free(self, ad: Ad) -> SeenSlot:
        """Between two claims, a slot's Requirements are false for a moment."""
        self._disagreements["matched"] += (state := ad.string("state")) == "Matched"
        if state in ("Matched", "Preempting") and ad.text("draining") != "true":
            limits = " && WithinResourceLimits" * ("withinresourcelimits" in ad)
            ad = ad.changed({"requirements": f"START{limits}"})
        return SeenSlot(ad, self._sizes(ad))

    def _claimed(self, ad: Ad, name: str) -> SeenSlot:
        slot, is_claimed = self._free(ad), ad.string("state") == "Claimed"
        is_leaving = ad.string("state") == "Preempting"
        named = self._by_id.get((schedd_of(ad), ad.string("jobid")))
        there = self._by_host.get(name)
        if is_claimed and named and named not in self.running and _still_runs(named, ad, name):
            slot.holder, slot.shows_claim = named, True
            self._disagreements["started"] += named.status == Status.IDLE
        elif there and there not in self.running and (is_claimed or not _is_later(ad, there)):
            slot.holder = there
            self._disagreements["unseen"] += 1
        elif is_claimed and not named:
            slot.holder, slot.shows_claim = stand_in(ad), True
            self._disagreements["stand-in"] += 1
        elif is_claimed or is_leaving:
            self._disagreements["ended"] += 1
        if slot.holder:
            self.running[slot.holder] = None
        return slot

    def _cut_for(self, job: SeenJob, parents: dict[str, SeenSlot]) -> None:
        host = job.ad.string("remotehost").lower()
        parent = parents.get(host) or parents.get(_parent_of(host))
        # A later ad of its machine that accounts for every core without it says that it has ended.
        is_whole = parent and _less(parent.whole or (), parent.children)[0] <= parent.size[0]
        if not parent or (is_whole and _is_later(parent.ad, job)):
            self._disagreements["elsewhere"] += 1
        else:
            self._disagreements["unseen"] += 1
            size = tuple(map(_provisioned, [job.ad] * len(self.resources), self.resources))
            parent.children.append(SeenSlot(parent.ad, size, holder=job))
            self.running[job] = None

    def _balance(self, parent: SeenSlot) -> None:
        """What is left is no more than the parent's ad says, nor than its children leave."""
        whole = parent.whole or ()
        for child in [each for each in parent.children if not each.holder]:
            parent.children.remove(child)
            parent.size = tuple(map(int.__add__, parent.size, child.size))
        doubtful = [each for each in parent.children if each.holder and not each.holder.id]
        while min(left := _less(whole, parent.children)) < 0 and doubtful:
            parent.children.remove(child := doubtful.pop())
            self.running.pop(child.holder)  # type: ignore[arg-type]
            self._disagreements.update({"stand-in": -1, "ended": 1})
        self._disagreements["cut"] += parent.size[0] < left[0]
        parent.size = tuple(max(0, min(pair)) for pair in zip(parent.size, left, strict=True))


def _parent_of(name: str) -> str:
    slot, at, machine = name.partition("@")
    return slot.rpartition("_")[0] + at + machine


def _is_later(slot: Ad, job: SeenJob) -> bool:
    return time_of(slot) > time_of(job.ad) > 0


def _still_runs(job: SeenJob, slot: Ad, name: str) -> bool:
    """Whether the job is on the slot whose ad names it, by the later of the two ads."""
    if job.status in ON_A_SLOT:
        host = job.ad.string("remotehost").lower()
        return host in ("", name, _parent_of(name)) or _is_later(slot, job)
    since = job.ad.number("enteredcurrentstatus")
    return job.status == Status.IDLE and since <= slot.number("jobstart", time_of(slot))


def _provisioned(job: Ad, resource: str) -> int:
    """Until the schedd hears what the slot has, the request is the best figure."""
    for name in (f"{resource}provisioned", f"request{resource}"):
        if isinstance(amount := value_of(job.text(name)), int | float):
            return int(amount)
    return int(resource in _STANDARD)


def _less(whole: tuple[int, ...], children: Sequence[SeenSlot]) -> tuple[int, ...]:
    """Free disk is measured anew, so it alone may fall short without a slot being stale."""
    columns = zip(whole, *(each.size for each in children), strict=True)
    left = [total - sum(taken) for total, *taken in columns]
    left[2] = max(left[2], 0)
    return tuple(left)
