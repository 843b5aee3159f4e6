"""One submitter's turn (matchmaker.cpp: negotiate, matchmakingAlgorithm), many jobs at a time."""

from bisect import bisect_left

from protocol_model.allocation import ads
from protocol_model.allocation.policy import Candidate
from protocol_model.allocation.pool import Slot, Submitter
from protocol_model.allocation.progress import Count, Match, Progress
from protocol_model.allocation.rules import Allowance, Way
from protocol_model.allocation.ties import Choose, tiers
from protocol_model.allocation.view import Setting, View
from protocol_model.allocation.wording import describe_match


class Turn:
    def __init__(
        self, view: View, setting: Setting, start: Progress, left: Allowance, choose: Choose
    ) -> None:
        self.view, self.setting, self.left, self.choose = view, setting, left, choose
        self.knobs, self.rules, self.weight = view.knobs, view.rules, view.policy.weight
        self.progress = start.plus({})
        self.taken: dict[tuple[Slot, Way], int] = {}
        self.cached_for: tuple[int, bool] | None = None
        self.candidates: dict[Slot, Candidate] = {}
        self.match_list: list[list[Slot]] = []
        """The candidate cache: lists of slots that tie, the best last."""
        self.limit_refused = False

    @property
    def at_limit(self) -> bool:
        return self.left.used >= self.left.limit

    def run(self, submitter: Submitter, lenient: bool) -> bool:
        """Match what can be matched. True if a limit stopped it, so that it wants another spin."""
        rejected: set[int] = set()
        limited = False
        stops_at_first_refusal = not (self.knobs.consider_preemption or self.knobs.use_slot_weights)
        for batch in submitter.batches:
            autocluster = self.view.pool.batches[batch].autocluster
            while autocluster not in rejected and self.view.requests(batch, self.progress):
                if self.at_limit and not lenient:
                    return True
                if not self._match(batch, autocluster):
                    rejected.add(autocluster)
                    limited |= self.limit_refused
                    if limited and stops_at_first_refusal:
                        return True
        return self.at_limit or limited

    def summary(self) -> str:
        return ", ".join(describe_match(self.view, *key, n) for key, n in self.taken.items())

    def _match(self, batch: int, autocluster: int) -> bool:
        """Serve one or more of the batch's requests. At its limit, it may only preempt by rank."""
        if not self.knobs.matchlist_caching or self.cached_for != (autocluster, self.at_limit):
            self.cached_for = (autocluster, self.at_limit)
            return self._scan(batch)
        if self.knobs.requirements_stable and self.knobs.rank_stable:
            return self._pop(batch, self.view.requests(batch, self.progress))
        return self._pop_if_still_valid(batch)

    def _scan(self, batch: int) -> bool:
        self.candidates, self.limit_refused = {}, False
        for slot in filter(self._is_left, self.view.offers):
            found = self.view.candidate(slot, batch, self.setting, self.progress)
            if not isinstance(found, Candidate) or (self.at_limit and found.way is not Way.RANK):
                continue
            if self.rules.scan_permits(found.way, self.weight(slot), self.left):
                self.candidates[slot] = found
            else:
                self.limit_refused = True
        self.match_list = tiers(list(self.candidates), self.candidates.__getitem__)
        if self.match_list:
            self._take(batch, self.choose(self.match_list[-1]), 1)
        return bool(self.match_list)

    def _pop_if_still_valid(self, batch: int) -> bool:
        """cache_still_valid, for PREEMPTION_REQUIREMENTS_STABLE or PREEMPTION_RANK_STABLE off."""
        while self.match_list and not any(map(self._is_left, self.match_list[-1])):
            self.match_list.pop()
        if not self.match_list:
            return not self.knobs.requirements_stable and self._scan(batch)
        head = self.choose(list(filter(self._is_left, self.match_list[-1])))
        now = self.view.candidate(head, batch, self.setting, self.progress)
        if isinstance(now, Candidate):
            changed = now.preemption_rank != self.candidates[head].preemption_rank
            stale = changed and not self.knobs.rank_stable
        else:
            stale = not self.knobs.requirements_stable
        if stale:
            return self._scan(batch)
        if not self._still_permitted(head, 0):
            return self._pop(batch, 1)
        self._take(batch, head, 1)
        return True

    def _pop(self, batch: int, wanted: int) -> bool:
        """Serve requests from the cache, with no new look at the policy."""
        while self.match_list:
            tied = list(filter(self._is_left, self.match_list[-1]))
            if permitted := [slot for slot in tied if self._still_permitted(slot, 0)]:
                self._take_among(batch, permitted, wanted)
                return True
            self.limit_refused |= bool(tied)
            self.match_list.pop()
        return False

    def _still_permitted(self, slot: Slot, taken: int) -> bool:
        """Whether the cache gives one more such slot after `taken` of them."""
        way, weight = self.candidates[slot].way, self.weight(slot)
        left = self.left.after(way, taken * weight)
        same_mode = (left.used >= left.limit) == self.at_limit
        return same_mode and self.rules.cache_permits(way, weight, left)

    def _take_among(self, batch: int, tied: list[Slot], wanted: int) -> None:
        """Among slots of one weight only the number taken of each class is a choice."""
        if wanted == 1 or len(set(map(self.weight, tied))) > 1:
            self._take(batch, self.choose(tied), 1)
            return
        counts = [self.view.left(slot, self.progress) for slot in tied]
        others = sum(counts)
        most = range(min(wanted, others))
        to_take = bisect_left(most, True, key=lambda n: not self._still_permitted(tied[0], n))
        for slot, count in zip(tied, counts, strict=True):
            others -= count
            number = self.choose(range(min(count, to_take), max(0, to_take - others) - 1, -1))
            to_take -= number
            if number:
                self._take(batch, slot, number)

    def _is_left(self, slot: Slot) -> bool:
        return self.view.left(slot, self.progress) > 0

    def _take(self, batch: int, slot: Slot, number: int) -> None:
        """matchmakingProtocol and Accountant::AddMatch: the victim loses the usage at once."""
        way, cost = self.candidates[slot].way, number * self.weight(slot)
        regrouped = self.setting.regrouped and bool(self.view.policy.reads & ads.NEGOTIATED_IN)
        self.progress.add((Count.MATCHES, Match(batch, slot, regrouped)), number)
        self.progress.add((Count.SLOTS_TAKEN, slot), number)
        self.progress.add((Count.JOBS_MATCHED, batch), number)
        self.progress.add((Count.PIE_EATEN,), cost)
        self._charge(batch, cost)
        if not slot.is_free:
            self._charge(slot.holder, -cost)
        self.left = self.left.after(way, cost)
        self.taken[slot, way] = self.taken.get((slot, way), 0) + number

    def _charge(self, batch: int, cost: float) -> None:
        submitter = self.view.submitter(batch)
        self.progress.add((Count.USAGE, submitter), cost)
        self.progress.add((Count.USAGE, submitter.group), cost)
        for group in submitter.group.lineage():
            self.progress.add((Count.SUBTREE_USAGE, group), cost)
