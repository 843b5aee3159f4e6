"""Fair share among one group's submitters (matchmaker.cpp: negotiateWithGroup)."""

import math
import sys
from collections.abc import Sequence
from copy import copy
from functools import cached_property, partial
from itertools import permutations

from protocol_model.allocation.order import Order, in_one_order
from protocol_model.allocation.pool import Submitter
from protocol_model.allocation.progress import Count, Counts, Progress, distinct, matches_in
from protocol_model.allocation.quotas import total
from protocol_model.allocation.rules import Allowance
from protocol_model.allocation.ties import Choose, Ties, single, tiers
from protocol_model.allocation.turn import Turn
from protocol_model.allocation.view import Setting, View
from protocol_model.allocation.wording import figure
from protocol_model.history import changes

MAX_PERMUTED = 4
LAST_BITS = 1e-9


def negotiate_with_group(
    view: View, ties: Ties, setting: Setting, group_limit: float, start: Progress
) -> list[Progress]:
    """Spin the pie until a spin changes nothing. The submitters are sorted once."""
    first = Spin(view, ties, setting, group_limit, start, 1)
    if view.is_over(start) or first.halts():
        return [start]
    sorted_submitters = tiers(first.submitters, first.sort_key)
    firsts = first.roundings()

    def spins(order: Order) -> list[Progress]:
        ends: list[Progress] = []
        spinning = firsts
        while spinning:
            again: list[Progress] = []
            for spin in spinning:
                for end in spin.run(order, sorted_submitters):
                    (again if spin.has_changed(end) else ends).append(end)
            following = [spinning[0].next(end) for end in distinct(again)]
            ends += [spin.start for spin in following if spin.halts()]
            spinning = [spin for spin in following if not spin.halts()]
        return distinct(end.without(Count.DONE) if view.is_over(end) else end for end in ends)

    return in_one_order(ties, spins)


def fair_shares(submitters: Sequence[Submitter], size: float) -> dict[Submitter, float]:
    """calculateNormalizationFactor: parts of `size` in inverse proportion to the priorities."""
    worst = max(submitter.priority for submitter in submitters)
    normal = total([worst / submitter.priority for submitter in submitters])
    return {submitter: worst / (submitter.priority * normal) * size for submitter in submitters}


class Spin:
    def __init__(
        self,
        view: View,
        ties: Ties,
        setting: Setting,
        group_limit: float,
        start: Progress,
        number: int,
    ) -> None:
        self.view, self.ties, self.setting = view, ties, setting
        self.group_limit, self.start, self.number = group_limit, start, number
        self.group, self.knobs, self.rules = setting.group, view.knobs, view.rules
        self.has_quota = bool(view.pool.root.children) and not setting.regrouped
        self.lenient = number == 1 and self.knobs.consider_preemption
        """Whether a submitter or group that is at its limit still gets its turn."""
        self.submitters = [
            submitter
            for submitter in view.members[self.group]
            if not start[Count.DONE, self.group, submitter]
            and (self.knobs.consider_preemption or view.reports_idle(submitter))
        ]
        self.submitters.sort(key=lambda submitter: submitter.priority)
        # Read once for the whole spin, so several submitters can each take "the last" slot.
        room = single(single(group_limit) - single(view.usage(self.group, start)))
        self.headroom = max(room, 0.0) if self.has_quota else math.inf

    def next(self, start: Progress) -> "Spin":
        return Spin(self.view, self.ties, self.setting, self.group_limit, start, self.number + 1)

    @cached_property
    def shares(self) -> dict[Submitter, float]:
        return fair_shares(self.submitters, min(self.view.total_weight, self.group_limit))

    def submitter_limits(self, submitter: Submitter, progress: Progress) -> tuple[float, float]:
        """calculateSubmitterLimit: for all its matches, and for those with free slots."""
        usage = self.view.usage(submitter, progress)
        limit = self.rules.submitter_limit(self.shares[submitter], usage)
        if self.knobs.ignore_user_priorities:
            limit = sys.float_info.max
        free_limit = min(limit, self.headroom)
        free_slots_only = not self.knobs.consider_preemption and self.rules.release.has(
            changes.HEADROOM_WITHOUT_PREEMPTION
        )
        return free_limit if free_slots_only or not self.rules.has_two_limits else limit, free_limit

    @cached_property
    def pie(self) -> float:
        """calculatePieLeft."""
        pie = total([self.submitter_limits(each, self.start)[0] for each in self.submitters])
        return pie if self.rules.has_two_limits else min(pie, self.headroom)

    def roundings(self) -> list["Spin"]:
        """The first spin adds up its pie before it sorts, in whatever order the collector gave.

        If a whole pie comes out a last bit too large, a crumb of it buys one more slot.
        """
        if self.ties.first_only or not self._order_may_round():
            return [self]
        if len(self.submitters) > MAX_PERMUTED:
            spins = [copy(self) for _ in range(3)]
            for spin, error in zip(spins, (-LAST_BITS, 0, LAST_BITS), strict=True):
                spin.pie = round(self.pie) + error
            return [self, *spins]
        variants = {}
        for order in permutations(self.submitters):
            spin = Spin(self.view, self.ties, self.setting, self.group_limit, self.start, 1)
            spin.submitters = list(order)
            variants[spin.pie, *map(spin.shares.get, self.submitters)] = spin
        return list(variants.values())

    def _order_may_round(self) -> bool:
        if len(self.submitters) < 3 or abs(math.remainder(min(self.pie, 2**53), 1)) > LAST_BITS:
            return False
        limits = {self.submitter_limits(each, self.start)[0] for each in self.submitters} - {0}
        all_alike = len(limits) == len({each.priority for each in self.submitters}) == 1
        return not all_alike and any(limit % 2**-20 for limit in limits)

    def sort_key(self, submitter: Submitter) -> tuple[float, float | str]:
        """submitterLessThan, whose last key is in effect arbitrary."""
        if not self.rules.release.has(changes.STARVATION_BREAKS_TIES):
            return submitter.priority, f"{submitter.name}@"
        usage = self.view.usage(submitter, self.start)
        deserved = usage + self.submitter_limits(submitter, self.start)[0]
        return submitter.priority, usage / deserved if deserved > 0 else math.inf

    def halts(self) -> bool:
        if not self.submitters or self.view.is_over(self.start) or self._group_is_full(self.start):
            return True
        return not self.knobs.consider_preemption and self.pie <= 0

    def _group_is_full(self, progress: Progress) -> bool:
        usage = self.view.usage(self.group, progress)
        return self.has_quota and not self.lenient and usage >= self.group_limit

    def _pie_left(self, progress: Progress) -> float:
        return self.pie - (progress[Count.PIE_EATEN,] - self.start[Count.PIE_EATEN,])

    def run(self, order: Order, sorted_submitters: list[list[Submitter]]) -> list[Progress]:
        waiting = set(filter(self.view.reports_idle, self.submitters))
        done: Counts = {(Count.DONE, self.group, s): 1 for s in self.submitters if s not in waiting}
        listed = ([each for each in tied if each in waiting] for tied in sorted_submitters)
        return order.go_through(
            self.number, self, list(filter(None, listed)), self.start.plus(done)
        )

    def has_changed(self, end: Progress) -> bool:
        ate = self._pie_left(end) < self.pie
        return ate or any(end[Count.DONE, self.group, each] for each in self.submitters)

    def act(self, actor: Submitter, progress: Progress) -> list[Progress]:
        limit, free_limit = self.submitter_limits(actor, progress)
        pie = self._pie_left(progress)
        left = Allowance(min(limit, pie), free_limit, pie)
        if self._group_is_full(progress) or (self.number > 1 and self._is_too_little(left)):
            return [progress]
        return distinct(self.ties.each(partial(self._turn, actor, progress, left)))

    def _is_too_little(self, left: Allowance) -> bool:
        least = self.view.least_weight
        rounds_up = not self.rules.release.has(changes.LATER_SPINS_NEED_WHOLE_SLOT)
        return left.pie < least or (left.limit <= 0 if rounds_up else left.limit < least)

    def _turn(self, actor: Submitter, start: Progress, left: Allowance, choose: Choose) -> Progress:
        turn = Turn(self.view, self.setting, start, left, choose)
        if not turn.run(actor, self.lenient):
            turn.progress.add((Count.DONE, self.group, actor), 1)
        if turn.taken:
            turn.progress.story += (f"{self._heading(actor, left)} and {turn.summary()}",)
        return turn.progress

    def _heading(self, actor: Submitter, left: Allowance) -> str:
        text = f"spin {self.number}: {actor.name} has a limit of {figure(max(left.limit, 0))}"
        if left.free_limit < left.limit:
            text += f" ({figure(left.free_limit)} for free slots)"
        if not self.has_quota:
            return f"autoregroup, {text}" if self.setting.regrouped else text
        usage = figure(self.view.usage(self.group, self.start))
        return f"group {self.group.name} holds {usage} of {figure(self.group_limit)}, {text}"

    # What `order` needs to tell whether the order of tied submitters matters.

    def is_inert(self, actor: Submitter, progress: Progress) -> bool:
        return False

    def parts(self, tied: Sequence[Submitter]) -> list[list[Submitter]]:
        return [[submitter] for submitter in tied]

    def only_crowds(
        self, part: Sequence[Submitter], tied: Sequence[Submitter], changes: Counts
    ) -> bool:
        if self.view.weighs_usage:
            return False
        victims = (match.slot for match, _ in matches_in(changes) if not match.slot.is_free)
        return not any(self.view.submitter(slot.holder) in tied for slot in victims)

    def limits(self, part: Sequence[Submitter], progress: Progress) -> object:
        return None
