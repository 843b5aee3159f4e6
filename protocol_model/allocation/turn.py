"""One submitter's turn (matchmaker.cpp: negotiate, matchmakingAlgorithm), many jobs at a time."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator

from protocol_model.allocation import ads
from protocol_model.allocation.candidates import Candidate
from protocol_model.allocation.match_list import MatchList, Offer
from protocol_model.allocation.pool import Slot, SubmitterAd
from protocol_model.allocation.progress import Count, Match, Progress
from protocol_model.allocation.requests import Requests
from protocol_model.allocation.rules import Allowance, MatchKind
from protocol_model.allocation.symmetry import Likeness
from protocol_model.allocation.ties import Choose, deal
from protocol_model.allocation.view import Negotiating, View
from protocol_model.allocation.wording import describe_match
from protocol_model.history import changes


class Turn:
    def __init__(
        self,
        view: View,
        now: Negotiating,
        ad: SubmitterAd,
        start: Progress,
        left: Allowance,
        choose: Choose,
        likeness: Likeness,
    ) -> None:
        self.view, self.now, self.left, self.choose = view, now, left, choose
        self.knobs, self.rules, self.policy = view.knobs, view.rules, view.policy
        self.submitter, self.likeness = ad.submitter, likeness
        self.progress = start.plus({})
        self.requests = Requests(view, ad, start, self.progress)
        self.taken: Counter[tuple[Match, MatchKind]] = Counter()
        self.cached_for: tuple[int, bool] | None = None
        self.match_list = MatchList({})
        self.limit_refused = False
        """Whether the submitter's limit has refused a slot of the match list."""
        self.blames_limit = False
        """rejForSubmitterLimit, which a rejection for a concurrency limit leaves as it was."""

    @property
    def at_limit(self) -> bool:
        return self.left.used >= self.left.limit

    @property
    def at_ceiling(self) -> bool:
        return self.left.used >= self.left.ceiling

    def run(self, lenient: bool) -> bool:
        """Match what can be matched. True if a limit stopped it, so that it wants another spin."""
        limited = False
        stops_at_first_refusal = not (self.knobs.consider_preemption or self.knobs.use_slot_weights)
        for batch in self.requests:
            if self.at_ceiling or (self.at_limit and not lenient):
                return True
            if not self._match(batch):
                self.requests.reject()
                limited |= self.blames_limit
                if limited and stops_at_first_refusal:
                    return True
        return self.at_limit or self.at_ceiling or limited

    def summary(self) -> str:
        return ", ".join(describe_match(self.view, *key, n) for key, n in self.taken.items())

    def _match(self, batch: int) -> bool:
        """Serve one or more of the batch's requests. At its limit, it may only preempt by rank."""
        if self.view.full_limit(None, batch, self.progress):
            return False
        asked = (self.view.pool.batches[batch].autocluster, self.at_limit)
        if not self.knobs.matchlist_caching or self.cached_for != asked:
            self.cached_for = asked
            return self._scan(batch)
        if self.knobs.requirements_stable and self.knobs.rank_stable:
            return self._pop(batch, one=False)
        return self._pop_if_still_valid(batch)

    def _scan(self, batch: int) -> bool:
        offers: Counter[Offer] = Counter()
        self.limit_refused = False
        for offer, count in self._offers(batch):
            if not self.rules.scan_permits(offer.candidate.kind, offer.cost, self.left):
                self.limit_refused = True
            elif not self.view.full_limit(offer.slot, batch, self.progress):
                offers[offer] += count
        self.match_list, self.blames_limit = MatchList(offers), self.limit_refused
        if self.match_list.open_rank:
            self.view.candidates.open_ranks[self.match_list.open_rank] = None
        if offers:
            self._take(batch, self._one_of(list(self.match_list.head)), 1)
        return bool(offers)

    def _offers(self, batch: int) -> Iterator[tuple[Offer, int]]:
        view = self.view
        for slot, count in [
            (slot, view.left(slot, self.progress)) for slot in view.on_offer(self.progress, batch)
        ]:
            found = view.candidate(slot, batch, self.now, self.progress)
            if isinstance(found, Candidate):
                if not self.at_limit or found.kind is MatchKind.RANK:
                    yield Offer(slot, found, self.policy.cost(slot, batch)), count
            elif slot.children and view.merges_slots:
                yield from self._merged_offers(slot, count, batch)

    def _merged_offers(self, slot: Slot, count: int, batch: int) -> Iterator[tuple[Offer, int]]:
        """pslotMultiMatch. The children that it picks are picked by nobody else in this cycle,
        even if the slot is not chosen."""
        view, candidates = self.view, self.view.candidates
        kinds = view.mergeable(slot, batch, self.now, self.progress)
        allowed = [MatchKind.RANK] if self.at_limit else list(MatchKind)
        children = tuple(each for each in slot.children if kinds.get(each[0]) in allowed)
        if not (options := candidates.victims(slot.bare, batch, children)):
            return
        injected = view.injected(slot, batch, self.now, self.progress)
        for victims, number in deal(count, dict.fromkeys(options, count), self.choose):
            by_priority = any(kinds[child] is MatchKind.PRIORITY for child, _ in victims)
            kind = MatchKind.PRIORITY if by_priority else MatchKind.RANK
            merged = slot.bare.merged(victims)
            rest = slot.with_children(victims, -1)._replace(actual=(slot.at_startd,))
            self.progress.add((Count.SLOTS_TAKEN, slot), number)
            self.progress.add((Count.SLOTS_TAKEN, rest), -number)
            candidate = candidates.ranked(merged, batch, injected, kind)
            yield Offer(rest, candidate, self.policy.cost(merged, batch), victims), number

    def _pop_if_still_valid(self, batch: int) -> bool:
        """cache_still_valid, for PREEMPTION_REQUIREMENTS_STABLE or PREEMPTION_RANK_STABLE off."""
        if not self.match_list.head:
            return (
                self._pop(batch, one=True) if self.knobs.requirements_stable else self._scan(batch)
            )
        head = self._one_of(list(self.match_list.head))
        now = self.view.candidate(head.slot, batch, self.now, self.progress)
        if isinstance(now, Candidate):
            stale = now.ranks[-1] != head.candidate.ranks[-1] and not self.knobs.rank_stable
        else:
            stale = not self.knobs.requirements_stable
        if stale:
            return self._scan(batch)
        if not self._still_permitted(head, batch, 0):
            return self._pop(batch, one=True)
        self._take(batch, head, 1)
        return True

    def _pop(self, batch: int, one: bool) -> bool:
        """Serve requests from the cache, with no new look at the policy."""
        while tied := self.match_list.head:
            if permitted := [offer for offer in tied if self._still_permitted(offer, batch, 0)]:
                if one or not self._take_many(batch, permitted):
                    self._take(batch, self._one_of(permitted), 1)
                return True
            full = (self.view.full_limit(offer.slot, batch, self.progress) for offer in tied)
            self.limit_refused |= not all(full)
            self.match_list.tiers.pop()
        self.blames_limit = self.limit_refused
        return False

    def _still_permitted(self, offer: Offer, batch: int, taken: int) -> bool:
        """Whether the cache gives one more such slot after `taken` of them."""
        left = self.left.after(offer.candidate.kind, taken * offer.cost)
        return (
            (left.used >= left.limit) == self.at_limit
            and left.used < left.ceiling
            and self.rules.cache_permits(offer.candidate.kind, offer.cost, left)
            and not self.view.full_limit(offer.slot, batch, self.progress, taken)
        )

    def _take_many(self, batch: int, tied: list[Offer]) -> bool:
        """Among offers with equal effects, only the number taken of each is a choice."""
        effects = {
            (each.cost, each.candidate.kind, self.requests.served_by(self._as_sent(each, batch)))
            for each in tied
        }
        limits = {self.policy.concurrency(each.slot, batch) for each in tied}
        if len(effects) > 1 or len(limits) > 1 or any(self._comes_next(o, batch) for o in tied):
            return False
        counts = {offer: self.match_list.head[offer] for offer in tied}
        served = effects.pop()[2]
        wanted = math.ceil(self.requests.unasked / served) if served else math.inf
        most = range(int(min(wanted, sum(counts.values()))))
        total = bisect_left(most, True, key=lambda n: not self._still_permitted(tied[0], batch, n))
        for offer, number in deal(
            total, counts, self.choose, self._alike(tied), self.likeness.used
        ):
            self._take(batch, offer, number)
        return True

    def _alike(self, tied: list[Offer]) -> dict[Offer, Hashable]:
        """Equal for the slots of victims that only their names tell apart."""
        if len(tied) < 2 or any(offer.slot.is_free for offer in tied):
            return {}
        found = self.likeness.of_victims(
            [each.slot for each in tied], self.submitter, self.progress
        )
        return dict(zip(tied, found, strict=True))

    def _one_of(self, tied: list[Offer]) -> Offer:
        ones = dict.fromkeys(tied, 1)
        return next(deal(1, ones, self.choose, self._alike(tied), self.likeness.used))[0]

    def _as_sent(self, offer: Offer, batch: int) -> Slot:
        """The negotiator's copy of the slot, once the job has been matched with it."""
        slot = offer.slot.bare.merged(offer.victims) if offer.victims else offer.slot
        consumes = self.policy.has_consumption_policy(slot)
        return (self.policy.consumed(slot.bare, batch) if consumes else None) or slot

    def _rest_on_offer(self, rest: Slot, batch: int) -> Offer | None:
        found = self.view.candidate(rest, batch, self.now, self.progress)
        if not isinstance(found, Candidate):
            return None
        return Offer(rest, found, self.policy.cost(rest, batch))

    def _comes_next(self, offer: Offer, batch: int) -> bool:
        """Whether the rest of this slot would be offered before its equals."""
        if not self.policy.has_consumption_policy(offer.slot):
            return False
        rest = self._rest_on_offer(self._as_sent(offer, batch), batch)
        return bool(rest and not self.match_list.is_better(rest, offer))

    def _take(self, batch: int, offer: Offer, number: int) -> None:
        """matchmakingProtocol and Accountant::AddMatch: the victim loses the usage at once, unless
        its slot is merged into the parent. From 25.10 it keeps it until the next cycle."""
        slot, kind, cost = offer.slot, offer.candidate.kind, number * offer.cost
        self.match_list.remove(offer, number)
        self.progress.add((Count.SLOTS_TAKEN, slot), number)
        self.progress.add((Count.PIE_EATEN,), cost)
        self._charge(batch, cost)
        is_new = slot.is_free or self.rules.release.has(changes.EVERY_MATCH_IS_CHARGED)
        if not is_new:
            self._charge(slot.holder, -cost)
        if is_new or self.view.submitter(slot.holder) is not self.submitter:
            for name, amount in self.policy.concurrency(slot, batch):
                self.progress.add((Count.CONCURRENCY, name), number * amount)
        self.left = self.left.after(kind, cost)
        regrouped = self.now.regrouped and bool(self.view.candidates.reads & ads.NEGOTIATED_IN)
        sent = self._as_sent(offer, batch)
        for taker, count in self.requests.serve(sent, number):
            match = (
                None if taker is None else Match(taker, slot.at_startd, regrouped, offer.victims)
            )
            if match:
                self.progress.add((Count.MATCHES, match), count)
                self.taken[match, kind] += count
            if self.policy.has_consumption_policy(slot):
                self._put_back(batch, slot, sent, match, count)

    def _put_back(
        self, batch: int, slot: Slot, sent: Slot, match: Match | None, count: int
    ) -> None:
        """With a consumption policy, the rest of the slot stays in the cycle."""
        cut = match and match.cut(self.policy)
        actual = cut.rest if cut else slot.at_startd
        rest = slot._replace(size=sent.size, actual=())
        rest = rest if rest == actual else rest._replace(actual=(actual,))
        self.progress.add((Count.SLOTS_TAKEN, rest), -count)
        if offer := self._rest_on_offer(rest, batch):
            self.match_list.put_back(offer, count)

    def _charge(self, batch: int, cost: float) -> None:
        submitter = self.view.submitter(batch)
        self.progress.add((Count.USAGE, submitter), cost)
        self.progress.add((Count.USAGE, submitter.group), cost)
        for group in submitter.group.lineage():
            self.progress.add((Count.SUBTREE_USAGE, group), cost)
