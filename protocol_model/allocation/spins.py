"""Fair share among one group's submitters (matchmaker.cpp: negotiateWithGroup)."""

import math
import sys
from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import permutations

from protocol_model.allocation.order import Order, in_one_order
from protocol_model.allocation.pool import Submitter, SubmitterAd
from protocol_model.allocation.progress import Count, Counts, Progress, distinct, matches_in
from protocol_model.allocation.quotas import total
from protocol_model.allocation.rules import Allowance
from protocol_model.allocation.symmetry import Likeness
from protocol_model.allocation.ties import Choose, Ties, single, tiers
from protocol_model.allocation.turn import Turn
from protocol_model.allocation.view import Negotiating, View
from protocol_model.allocation.wording import figure
from protocol_model.history import changes

MAX_PERMUTED = 4
LAST_BITS = 1e-9


def negotiate_with_group(
    view: View, ties: Ties, now: Negotiating, group_limit: float, start: Progress
) -> list[Progress]:
    """Those below their floor first have one spin to themselves."""
    pie = Pie(view, ties, now, group_limit)
    floored = _spin(Spin(replace(pie, for_floors=True), start, 1))
    return distinct(end for each in floored for end in _spin(Spin(pie, each, 1)))


def _spin(first: "Spin") -> list[Progress]:
    """Spin the pie until a spin changes nothing. The ads are sorted once."""
    if first.halts():
        return [first.start]
    view, sorted_ads, firsts = first.view, tiers(first.ads, first.sort_key), first.roundings()

    def spins(order: Order) -> list[Progress]:
        ends: list[Progress] = []
        spinning = firsts
        while spinning:
            again: list[Progress] = []
            for spin in spinning:
                for end in spin.run(order, sorted_ads):
                    (again if spin.is_repeated(end) else ends).append(end)
            following = [Spin(first.of, end, spinning[0].number + 1) for end in distinct(again)]
            ends += [spin.start for spin in following if spin.halts()]
            spinning = [spin for spin in following if not spin.halts()]
        return distinct(end.without(Count.DONE) if view.is_over(end) else end for end in ends)

    return in_one_order(first.ties, spins)


def fair_shares(ads: Sequence[SubmitterAd], size: float) -> dict[Submitter, float]:
    """calculateNormalizationFactor: parts of `size` in inverse proportion to the priorities."""
    submitters = dict.fromkeys(ad.submitter for ad in ads)
    worst = max(submitter.priority for submitter in submitters)
    normal = total([worst / submitter.priority for submitter in submitters])
    return {submitter: worst / (submitter.priority * normal) * size for submitter in submitters}


@dataclass(frozen=True)
class Pie:
    """What the spins of one call have in common."""

    view: View
    ties: Ties
    now: Negotiating
    group_limit: float
    for_floors: bool = False


class Spin:
    def __init__(self, of: Pie, start: Progress, number: int) -> None:
        self.of, self.start, self.number, view = of, start, number, of.view
        self.view, self.ties, self.group_limit = view, of.ties, of.group_limit
        self.group, self.knobs, self.rules = of.now.group, view.knobs, view.rules
        self.has_quota = bool(view.pool.root.children) and not of.now.regrouped
        self.lenient = number == 1 and self.knobs.consider_preemption
        """Whether a submitter or group that is at its limit still gets its turn."""
        self.ads = [
            ad
            for ad in view.members[self.group]
            if (not of.for_floors or view.usage(ad.submitter, start) < ad.submitter.floor)
            and not start[Count.DONE, self.group, ad]
            and (self.knobs.consider_preemption or ad in view.reports_idle)
        ]
        self.ads.sort(key=lambda ad: ad.submitter.priority)
        # Read once for the whole spin, so several submitters can each take "the last" slot.
        room = single(single(self.group_limit) - single(view.usage(self.group, start)))
        self.headroom = max(room, 0.0) if self.has_quota else math.inf

    @cached_property
    def shares(self) -> dict[Submitter, float]:
        return fair_shares(self.ads, min(self.view.total_weight, self.group_limit))

    def submitter_limits(self, ad: SubmitterAd, progress: Progress) -> tuple[float, float]:
        """calculateSubmitterLimit: for all its matches, and for those with free slots."""
        usage, has = self.view.usage(ad.submitter, progress), self.rules.has
        limit = self.rules.submitter_limit(self.shares[ad.submitter], usage)
        if self.knobs.ignore_user_priorities:
            limit = sys.float_info.max
        free_limit = min(limit, self.headroom)
        only_free = not self.knobs.consider_preemption and has(changes.HEADROOM_WITHOUT_PREEMPTION)
        has_two = has(changes.FULL_GROUP_CAN_PREEMPT) and not only_free
        return limit if has_two else free_limit, free_limit

    @cached_property
    def pie(self) -> float:
        """calculatePieLeft. A submitter with two schedds counts twice."""
        pie = total([self.submitter_limits(each, self.start)[0] for each in self.ads])
        return pie if self.rules.has(changes.FULL_GROUP_CAN_PREEMPT) else min(pie, self.headroom)

    def roundings(self) -> list["Spin"]:
        """The first spin adds up its pie before it sorts, in whatever order the collector gave.

        If a whole pie comes out a last bit too large, a crumb of it buys one more slot.
        """
        if self.ties.one_run or not self._order_may_round():
            return [self]
        if len(self.ads) > MAX_PERMUTED:
            spins = [copy(self) for _ in range(3)]
            for spin, error in zip(spins, (-LAST_BITS, 0, LAST_BITS), strict=True):
                spin.pie = round(self.pie) + error
            return [self, *spins]
        variants = {}
        for order in permutations(self.ads):
            spin = Spin(self.of, self.start, 1)
            spin.ads = list(order)
            variants[spin.pie, *map(spin.shares.get, self.shares)] = spin
        return list(variants.values())

    def _order_may_round(self) -> bool:
        if len(self.ads) < 3 or abs(math.remainder(min(self.pie, 2**53), 1)) > LAST_BITS:
            return False
        limits = {self.submitter_limits(each, self.start)[0] for each in self.ads} - {0}
        all_alike = len(limits) == len({each.priority for each in self.shares}) == 1
        return not all_alike and any(limit % 2**-20 for limit in limits)

    def sort_key(self, ad: SubmitterAd) -> tuple[float, float | str]:
        """submitterLessThan, whose last key is in effect arbitrary."""
        submitter = ad.submitter
        if not self.rules.has(changes.STARVATION_BREAKS_TIES):
            return submitter.priority, f"{submitter.name}@"
        usage = self.view.usage(submitter, self.start)
        deserved = usage + self.submitter_limits(ad, self.start)[0]
        return submitter.priority, usage / deserved if deserved > 0 else math.inf

    def halts(self) -> bool:
        if not self.ads or self.view.is_over(self.start) or self._group_is_full(self.start):
            return True
        return not self.knobs.consider_preemption and self.pie <= 0

    def _group_is_full(self, progress: Progress) -> bool:
        usage = self.view.usage(self.group, progress)
        return self.has_quota and not self.lenient and usage >= self.group_limit

    def _pie_left(self, progress: Progress) -> float:
        return self.pie - (progress[Count.PIE_EATEN,] - self.start[Count.PIE_EATEN,])

    def _done(self, ads: Sequence[SubmitterAd]) -> Counts:
        """The floors' spin has a list of its own, which is not used again."""
        return {} if self.of.for_floors else {(Count.DONE, self.group, ad): 1 for ad in ads}

    def run(self, order: Order, sorted_ads: list[list[SubmitterAd]]) -> list[Progress]:
        waiting = self.view.reports_idle.intersection(self.ads)
        start = self.start.plus(self._done([ad for ad in self.ads if ad not in waiting]))
        listed = ([each for each in tied if each in waiting] for tied in sorted_ads)
        return order.go_through(self.number, self, list(filter(None, listed)), start)

    def is_repeated(self, end: Progress) -> bool:
        ate = self._pie_left(end) < self.pie
        has_changed = ate or any(end[Count.DONE, self.group, each] for each in self.ads)
        return has_changed and not self.of.for_floors

    def act(self, actor: SubmitterAd, progress: Progress) -> list[Progress]:
        submitter, pie = actor.submitter, self._pie_left(progress)
        limit, free_limit = self.submitter_limits(actor, progress)
        limit = min(limit, pie, submitter.floor if self.of.for_floors else math.inf)
        ceiling = math.inf if submitter.ceiling is None else submitter.ceiling
        left = Allowance(
            limit, free_limit, ceiling - int(self.view.usage(submitter, progress)), pie
        )
        if self._group_is_full(progress) or (self.number > 1 and self._is_too_little(left)):
            return [progress]
        if left.ceiling <= 0 or left.ceiling < self.view.least_weight:
            return [progress.plus(self._done([actor]))]
        return distinct(self.ties.each(partial(self._turn, actor, progress, left)))

    def _is_too_little(self, left: Allowance) -> bool:
        least = self.view.least_weight
        rounds_up = not self.rules.has(changes.LATER_SPINS_NEED_WHOLE_SLOT)
        return left.pie < least or (left.limit <= 0 if rounds_up else left.limit < least)

    def _turn(self, ad: SubmitterAd, start: Progress, left: Allowance, choose: Choose) -> Progress:
        likeness = Likeness(self.view, self.ties.symmetry)
        turn = Turn(self.view, self.of.now, ad, start, left, choose, likeness)
        if not turn.run(self.lenient):
            turn.progress.counts |= self._done([ad])
        if turn.taken:
            turn.progress.story += (f"{self._heading(ad, left)} and {turn.summary()}",)
        return turn.progress

    def _heading(self, ad: SubmitterAd, left: Allowance) -> str:
        spin = "the floors' spin" if self.of.for_floors else f"spin {self.number}"
        name = ad.submitter.name + (f" at {ad.schedd}" if ad.schedd else "")
        text = f"{spin}: {name} has a limit of {figure(max(left.limit, 0))}"
        if left.free_limit < left.limit:
            text += f" ({figure(left.free_limit)} for free slots)"
        if not self.has_quota:
            return f"autoregroup, {text}" if self.of.now.regrouped else text
        usage = figure(self.view.usage(self.group, self.start))
        return f"group {self.group.name} holds {usage} of {figure(self.group_limit)}, {text}"

    # What `order` needs to tell whether the order of tied ads matters.

    def is_inert(self, actor: SubmitterAd, progress: Progress) -> bool:
        return False

    def parts(self, tied: Sequence[SubmitterAd]) -> list[list[SubmitterAd]]:
        return [[ad] for ad in tied]

    def only_crowds(
        self, part: Sequence[SubmitterAd], tied: Sequence[SubmitterAd], changes: Counts
    ) -> bool:
        slots = [match.slot for match, _ in matches_in(changes) if not match.slot.is_free]
        victims = {self.view.submitter(slot.holder) for slot in slots}
        return not self.view.weighs_usage and not (
            victims and any(ad.submitter in victims for ad in tied)
        )

    def limits(self, part: Sequence[SubmitterAd], progress: Progress) -> object:
        """Only its own turn at another schedd changes a submitter's usage."""
        return [self.view.usage(ad.submitter, progress) for ad in part]

    def likeness(self, tied: Sequence[SubmitterAd], progress: Progress) -> list[Hashable]:
        found = Likeness(self.view, self.ties.symmetry).of_submitters(progress)
        return [(found.get(ad.submitter, ad), ad.schedd) for ad in tied]
