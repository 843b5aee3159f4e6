"""The requests that a schedd sends in one turn, and the jobs to which it gives the matches.

(matchmaker_negotiate.cpp: getRequest; schedd.cpp: scheduler_handleMatch)
"""

from collections.abc import Iterator

from protocol_model.allocation.expressions import Question
from protocol_model.allocation.policy import Policy
from protocol_model.allocation.pool import Slot, SubmitterAd
from protocol_model.allocation.progress import Count, Progress
from protocol_model.allocation.view import View

_ASKS = [Question(f"MY.Request{name}", f"request_{name}", True) for name in ("cpus", "memory")]


def schedd_may_pick(policy: Policy, slot: Slot, batch: int, limits: str) -> bool:
    """FindRunnableJob: whether the job may use a match that was made under these limits."""
    return (
        policy.matches(slot, batch)
        and policy.rank(slot.bare, batch) >= policy.current_rank(slot)
        and policy.limit_names(slot, batch) == limits
    )


class Requests:
    def __init__(self, view: View, ad: SubmitterAd, start: Progress, progress: Progress) -> None:
        self.view, self.policy, self.ad = view, view.policy, ad
        self.start, self.progress = start, progress
        self.batch = self.autocluster = -1
        self.unasked = 0
        """How many of the present request the negotiator has still to ask about."""
        self.is_new = True
        self.rejected: set[int] = set()
        self.passed_over: list[int] = []

    def __iter__(self) -> Iterator[int]:
        """A batch comes again and again, until its request is served or rejected."""
        for batch in self.ad.batches:
            if waiting := self.view.requests(batch, self.start):
                autocluster = self.view.pool.batches[batch].autocluster
                self.is_new = autocluster != self.autocluster
                self.unasked = waiting + (0 if self.is_new else min(self.unasked, 0))
                self.batch, self.autocluster = batch, autocluster
                while self.unasked > 0 and autocluster not in self.rejected:
                    yield batch
            if self.view.unmatched(batch, self.progress):
                self.passed_over.append(batch)

    def reject(self) -> None:
        self.rejected.add(self.autocluster)

    def served_by(self, slot: Slot) -> int:
        """jobsInSlot: NEGOTIATOR_DEPTH_FIRST counts on the schedd to fill the slot."""
        if not self.view.knobs.depth_first:
            return 1
        ads = self.policy.slot_ad(slot), self.policy.job(self.batch)
        asked = (max(1, int(self.policy.evaluator.number(each, *ads) or 1)) for each in _ASKS)
        return min(map(int.__floordiv__, slot.size, asked))

    def serve(self, slot: Slot, number: int) -> Iterator[tuple[int | None, int]]:
        """The batches that get these matches; None for those that the schedd has no use for.

        A request names its first job. Any later match goes to the first job in the queue that can
        use it, of whichever request.
        """
        self.unasked -= number * self.served_by(slot)
        limits = self.policy.limit_names(slot, self.batch)
        takers = [(self.batch, 1)] if self.is_new else []
        takers += [(batch, number) for batch in (*self.passed_over, self.batch)]
        self.is_new = False
        for batch, most in takers:
            count = min(number, most, self.view.unmatched(batch, self.progress))
            if count and (batch == self.batch or schedd_may_pick(self.policy, slot, batch, limits)):
                number -= count
                self.progress.add((Count.JOBS_MATCHED, batch), count)
                yield batch, count
        if number:
            yield None, number
