"""What the schedds and the startds make of a cycle's matches before the next cycle begins."""

from collections import Counter
from functools import cache
from typing import NamedTuple

from protocol_model.allocation.cycle import Negotiated
from protocol_model.allocation.pool import Slot, SlotType, State, SubmitterAd, as_slots
from protocol_model.allocation.progress import Match
from protocol_model.allocation.requests import schedd_may_pick
from protocol_model.allocation.ties import Choose, deal
from protocol_model.allocation.view import View
from protocol_model.allocation.wording import describe_slots
from protocol_model.wording import counted

Leftovers = Counter[tuple[Slot, bool]]
"""Partitionable slots, each with whether it was matched in the autoregroup pass."""

_MAX_ROUNDS = 64
_MAX_RACING = 3
_MAX_RACING_JOBS = 24


class Claimed(NamedTuple):
    state: State
    served: frozenset[int]
    """The batches that got a claim."""
    story: tuple[str, ...]


def claim(view: View, negotiated: Negotiated, choose: Choose) -> Claimed:
    claims = _Claims(view, choose)
    for match, number in negotiated.matches:
        claims.request(match, number)
    claims.use_leftovers()
    claims.update_parents()
    lost = tuple(sorted(claims.lost.items()))
    state = State(view.state.phase, as_slots(claims.slots), lost, negotiated.memory)
    return Claimed(state, frozenset(claims.served), tuple(claims.story))


class _Claims:
    def __init__(self, view: View, choose: Choose) -> None:
        self.view, self.policy, self.pool, self.choose = view, view.policy, view.pool, choose
        self.slots = Counter(dict(view.state.slots))
        self.lost = view.lost.copy()
        self.matched: Counter[int] = Counter()
        self.served: set[int] = set()
        self.story: list[str] = []
        self.leftovers: dict[SubmitterAd, Leftovers] = {}
        self.preempted: list[tuple[Slot, Slot, int]] = []
        """Dynamic slots, before and after."""

    def request(self, match: Match, number: int) -> None:
        batch, slot, regrouped, _ = match
        name = self.view.submitter(batch).name
        self.matched[batch] += number
        if self.view.rules.sends_null_claim(self.policy.wants_claiming(slot, batch)):
            self.lost[batch] += number
            self.story.append(
                f"{counted(number, 'job')} of {name} got the claim id null: the schedd claims"
                " nothing, and no longer offers or counts them"
            )
        elif slot.type is SlotType.PARTITIONABLE:
            rest = self._split(match, number)
            if rest and self.pool.kinds[slot.kind].claims_leftovers:
                leftovers = self.leftovers.setdefault(self.pool.ad_of[batch], Counter())
                leftovers[rest, regrouped] += number
        elif not slot.is_free and self.policy.retires(slot):
            self._change(slot, slot._replace(pending=batch), batch, number)
            slots = describe_slots(self.view, slot, number)
            self.story.append(f"{name} waits for retirement to end on {slots}")
        else:
            self._change(slot, self.policy.claimed(slot, batch, regrouped), batch, number)

    def _change(self, old: Slot, new: Slot, batch: int, number: int) -> None:
        self.slots[old] -= number
        self.slots[new] += number
        self.served.add(batch)
        if old.type is SlotType.DYNAMIC and self.pool.keeps_children:
            self.preempted.append((old, new, number))

    def _split(self, match: Match, number: int) -> Slot | None:
        """Cut a dynamic slot from each, and return what is left of them. The startd kills the jobs
        on the slots that are merged back before it knows whether it will accept the request."""
        cut = match.cut(self.policy)
        for victim, count in match.victims:
            self.slots[victim] -= count * number
        if cut or match.victims:
            rest = cut.rest if cut else match.slot.merged(match.victims)
            self._change(match.slot, rest, match.batch, number)
        if not cut:
            name = self.view.submitter(match.batch).name
            self.story.append(f"the dynamic slot cut for a job of {name} refuses it")
            return None
        self.slots[cut.dynamic] += number
        return cut.rest

    def update_parents(self) -> None:
        for old, new, number in self.preempted:
            for _ in range(number):
                parent = self.choose([s for s in +self.slots if old in dict(s.children)])
                self.slots[parent] -= 1
                self.slots[parent.with_children(((old, -1), (new, 1)))] += 1

    def use_leftovers(self) -> None:
        """claimedStartd: a schedd fills the slots unaided, one job on each in every round."""
        # With a consumption policy, only the last claim on a slot gets leftovers that are current.
        current = self.slots.copy()
        for leftovers in self.leftovers.values():
            for key in leftovers:
                leftovers[key] = min(leftovers[key], current[key[0]])
                current[key[0]] -= leftovers[key]
        one_order = self._all_jobs_start()
        for ad, leftovers in self.leftovers.items():
            before = sum(self.matched[batch] for batch in ad.batches)
            if not one_order and self._race(ad, +leftovers):
                leftovers = Counter()
            while leftovers := +leftovers:
                leftovers = self._round(ad, leftovers, one_order)
            if more := sum(self.matched[batch] for batch in ad.batches) - before:
                jobs, name = counted(more, "more job"), ad.submitter.name
                self.story.append(f"the schedd starts {jobs} of {name} on the leftovers")

    def _race(self, ad: SubmitterAd, leftovers: Leftovers) -> bool:
        """A few slots that compete for a few equal jobs can share them in any way, since a
        real schedd now and then fills one before another has answered."""
        waiting = [batch for batch in ad.batches if self._waiting(batch)]
        if len(waiting) != 1 or not 1 < leftovers.total() <= _MAX_RACING:
            return False
        (batch,), racing = waiting, list(leftovers.elements())
        if self._waiting(batch) > _MAX_RACING_JOBS:
            return False
        room = {n: self._room(slot, batch) for n, (slot, _) in enumerate(racing)}
        if sum(room.values()) <= self._waiting(batch):
            return False
        for n, count in deal(self._waiting(batch), room, self.choose, dict(enumerate(racing))):
            slot, regrouped = racing[n]
            for _ in range(count):
                slot = self._split(Match(batch, slot, regrouped), 1) or slot
            self.matched[batch] += count
        return True

    def _room(self, slot: Slot, batch: int) -> int:
        jobs, policy = 0, self.policy
        while schedd_may_pick(policy, slot, batch, "") and (cut := policy.cut(slot.bare, batch)):
            jobs, slot = jobs + 1, cut.rest
        return jobs

    def _round(self, ad: SubmitterAd, leftovers: Leftovers, one_order: bool) -> Leftovers:
        following: Leftovers = Counter()
        while leftovers and (waiting := [batch for batch in ad.batches if self._waiting(batch)]):
            # FindRunnableJob: each slot gets the submitter's first job that fits.
            firsts = {key: self._first_job(key[0], waiting) for key in leftovers}
            batch = next((each for each in waiting if each in firsts.values()), None)
            if batch is None:
                break
            rivals = {key: leftovers[key] for key, first in firsts.items() if first == batch}
            number = min(self._waiting(batch), sum(rivals.values()))
            choose: Choose = (lambda options: options[0]) if one_order else self.choose
            for (slot, regrouped), count in deal(number, rivals, choose):
                leftovers[slot, regrouped] -= count
                if rest := self._split(Match(batch, slot, regrouped), count):
                    self.matched[batch] += count
                    following[rest, regrouped] += count
            leftovers = +leftovers
        return following

    def _first_job(self, slot: Slot, waiting: list[int]) -> int | None:
        """The leftovers come with no concurrency limits, so a job that has some cannot use them."""
        return next((b for b in waiting if schedd_may_pick(self.policy, slot, b, "")), None)

    def _waiting(self, batch: int) -> int:
        return self.view.unmatched(batch) - self.matched[batch]

    def _all_jobs_start(self) -> bool:
        """Whether no job is left to wait or to come, in whatever order the leftovers are filled.
        Then it does not matter where each job goes."""
        return self.view.state.phase == len(self.pool.phases) and all(
            self._has_room(ad, waiting)
            for ad in self.pool.submitter_ads
            if (waiting := [batch for batch in ad.batches if self._waiting(batch)])
        )

    def _has_room(self, ad: SubmitterAd, waiting: list[int]) -> bool:
        leftovers = +self.leftovers.get(ad, Counter())
        jobs, policy = sum(map(self._waiting, waiting)), self.policy
        unlike = {self.pool.batches[batch].autocluster: batch for batch in waiting}.values()
        weights: set[tuple[int, float]] = set()

        @cache
        def takes(slot: Slot, number: int) -> bool:
            """Whether the slot takes so many of the jobs, whichever they are."""
            for batch in unlike if number else ():
                cut = schedd_may_pick(policy, slot, batch, "") and policy.cut(slot, batch)
                if not cut or not takes(cut.rest, number - 1):
                    return False
                weights.add((batch, policy.weight(cut.dynamic)))
            return True

        rounds = -(-jobs // (leftovers.total() or 1))
        fits = rounds <= _MAX_ROUNDS and all(takes(slot.bare, rounds) for slot, _ in leftovers)
        return bool(leftovers) and fits and len(weights) == len(unlike)
