"""What the schedd and the startds make of a cycle's matches before the next cycle begins."""

from collections import Counter
from typing import NamedTuple

from protocol_model.allocation.cycle import Negotiated
from protocol_model.allocation.pool import NOBODY, Slot, SlotType, State, Submitter
from protocol_model.allocation.progress import Match
from protocol_model.allocation.ties import Choose
from protocol_model.allocation.view import View
from protocol_model.allocation.wording import describe_slots
from protocol_model.wording import counted


class Claimed(NamedTuple):
    state: State
    served: frozenset[int]
    """The batches that got a claim."""
    story: tuple[str, ...]


def claim(view: View, negotiated: Negotiated, choose: Choose) -> Claimed:
    claims = _Claims(view, choose)
    for match, number in negotiated.matches:
        claims.request(match, number)
    for submitter, leftovers in claims.leftovers.items():
        claims.use_leftovers(submitter, leftovers)
    slots, lost = tuple(sorted((+claims.slots).items())), tuple(sorted(claims.lost.items()))
    state = State(view.state.phase, slots, lost, negotiated.memory)
    return Claimed(state, frozenset(claims.served), tuple(claims.story))


class _Claims:
    def __init__(self, view: View, choose: Choose) -> None:
        self.view, self.policy, self.choose = view, view.policy, choose
        self.slots = Counter(view.slots)
        self.lost = view.lost.copy()
        self.matched: Counter[int] = Counter()
        self.served: set[int] = set()
        self.story: list[str] = []
        self.leftovers: dict[Submitter, Counter[tuple[Slot, bool]]] = {}

    def request(self, match: Match, number: int) -> None:
        batch, slot, regrouped = match
        submitter = self.view.submitter(batch)
        self.matched[batch] += number
        if self.view.rules.sends_null_claim(self.policy.wants_claiming(slot, batch)):
            self.lost[batch] += number
            self.story.append(
                f"{counted(number, 'job')} of {submitter.name} got the claim id null: the schedd"
                " claims nothing, and no longer offers or counts them"
            )
        elif slot.type is SlotType.PARTITIONABLE:
            rest = self._split(match, number)
            if rest and self.view.pool.kinds[slot.kind].claims_leftovers:
                self.leftovers.setdefault(submitter, Counter())[rest, regrouped] += number
        elif not slot.is_free and self._retires(slot):
            self._change(slot, slot._replace(pending=batch), batch, number)
            slots = describe_slots(self.view, slot, number)
            self.story.append(f"{submitter.name} waits for retirement to end on {slots}")
        else:
            taken = slot._replace(holder=batch, pending=NOBODY, regrouped=regrouped)
            self._change(slot, taken, batch, number)

    def _retires(self, slot: Slot) -> bool:
        """retirementExpired: the time to vacate comes out of the retirement time."""
        retirement, vacate = self.policy.retirement(slot)
        return retirement > vacate

    def _change(self, old: Slot, new: Slot, batch: int, number: int) -> None:
        self.slots[old] -= number
        self.slots[new] += number
        self.served.add(batch)

    def _split(self, match: Match, number: int) -> Slot | None:
        """Cut a dynamic slot from each, and return what is left of them."""
        batch, slot, regrouped = match
        if not (carved := self.policy.carve(slot, batch)):
            name = self.view.submitter(batch).name
            self.story.append(f"the dynamic slot cut for a job of {name} refuses it")
            return None
        dynamic, rest = carved
        self._change(slot, rest, batch, number)
        self.slots[dynamic._replace(holder=batch, regrouped=regrouped)] += number
        return rest

    def use_leftovers(self, submitter: Submitter, leftovers: Counter[tuple[Slot, bool]]) -> None:
        """claimedStartd: the schedd fills the slots unaided, one job on each in every round."""
        before = sum(self.matched[batch] for batch in submitter.batches)
        while leftovers:
            following: Counter[tuple[Slot, bool]] = Counter()
            while leftovers:
                waiting = filter(None, map(self._waiting, submitter.batches))
                in_any_order = all(jobs >= leftovers.total() for jobs in waiting)
                key = self.choose(list(leftovers)[: 1 if in_any_order else None])
                following += self._fill(submitter, *key, leftovers.pop(key))
            leftovers = following
        if more := sum(self.matched[batch] for batch in submitter.batches) - before:
            jobs = counted(more, "more job")
            self.story.append(f"the schedd starts {jobs} of {submitter.name} on the leftovers")

    def _waiting(self, batch: int) -> int:
        return self.view.requests(batch) - self.matched[batch]

    def _fill(
        self, submitter: Submitter, slot: Slot, regrouped: bool, count: int
    ) -> Counter[tuple[Slot, bool]]:
        """FindRunnableJob: each slot gets the submitter's first job that fits."""
        rests: Counter[tuple[Slot, bool]] = Counter()
        for batch in submitter.batches:
            number = min(count, self._waiting(batch))
            if number and self.policy.matches(slot, batch) and self.policy.rank(slot, batch) >= 0:
                count -= number
                if rest := self._split(Match(batch, slot, regrouped), number):
                    self.matched[batch] += number
                    rests[rest, regrouped] += number
        return rests
