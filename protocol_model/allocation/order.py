"""Letting tied groups or submitters act in every order that can change the result.

Those who only take free slots, or preempt where no other of them is affected, meet each other in
one way: whoever comes later finds fewer slots and lower limits. One who does the same when first
as when last therefore does the same in between. If that is so of all, the order is no branch.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from itertools import product
from typing import Generic, Protocol, TypeVar

from protocol_model.allocation.progress import Count, Counts, Progress, distinct
from protocol_model.allocation.ties import LimitReached, Ties
from protocol_model.allocation.view import View

Actor = TypeVar("Actor", bound=Hashable)

MAX_TIED = 100
"""More than this many, if their order matters, is past any budget."""


class Pass(Protocol[Actor]):
    """One trip down a sorted list of groups or of submitters."""

    view: View

    def act(self, actor: Actor, progress: Progress) -> list[Progress]:
        """Every way in which its turn can end."""

    def is_inert(self, actor: Actor, progress: Progress) -> bool:
        """Whether it can match nothing, whatever the others do first."""

    def parts(self, tied: Sequence[Actor]) -> list[list[Actor]]:
        """Two or more parts that are likely not to affect each other."""

    def only_crowds(self, part: Sequence[Actor], tied: Sequence[Actor], changes: Counts) -> bool:
        """Whether its changes can leave the other tied ones with less, and nothing else."""

    def limits(self, part: Sequence[Actor], progress: Progress) -> object:
        """Those of its limits for which the same result at both extremes is no proof."""

    def likeness(self, tied: Sequence[Actor], progress: Progress) -> list[Hashable]:
        """Equal for those that only their names tell apart."""


class Order:
    """One sorting of a list, which holds for all the passes over it."""

    def __init__(self, ties: Ties, remember: bool) -> None:
        self.ties = ties
        self.remember = remember
        self.passes_with_branches: set[int] = set()
        self._places: dict[Hashable, int] = {}

    def drawn(self, tied: Sequence[Actor]) -> list[Actor]:
        """The order of a search that follows one run."""
        for actor in self.ties.in_some_order(tied):
            self._places.setdefault(actor, len(self._places))
        return sorted(tied, key=self._places.__getitem__)

    def go_through(
        self, number: int, one_pass: Pass[Actor], tiers: list[list[Actor]], start: Progress
    ) -> list[Progress]:
        reached, skips = [start], self.ties.symmetry and self.ties.symmetry.skips
        for tied in tiers:
            search = _Search(self, one_pass)
            reached = distinct(end for each in reached for end in search.ends(tied, each))
        if len(reached) > 1 or skips != (self.ties.symmetry and self.ties.symmetry.skips):
            self.passes_with_branches.add(number)
        return reached


def in_one_order(ties: Ties, passes: Callable[[Order], list[Progress]]) -> list[Progress]:
    """Run the passes. Who went first is kept, at n! against 2^n, only if two passes branch."""
    if ties.reduce:
        order = Order(ties, remember=False)
        ends = passes(order)
        if len(order.passes_with_branches) < 2:
            return ends
    order = Order(ties, remember=True)
    return distinct(end.without(Count.PRECEDES, order) for end in passes(order))


class _Search(Generic[Actor]):
    def __init__(self, order: Order, one_pass: Pass[Actor]) -> None:
        self.order = order
        self.ties = order.ties
        self.one_pass, self.view = one_pass, one_pass.view
        self.known: dict[Hashable, list[Progress]] = {}

    def ends(self, tied: Sequence[Actor], start: Progress) -> list[Progress]:
        if not tied or self.view.is_over(start):
            return [start]
        if len(tied) == 1 or self.ties.one_run:
            return self._as_listed(self.order.drawn(tied), [start])
        if not self.ties.reduce:
            return self._each_first(tied, start)
        if inert := [actor for actor in tied if self.one_pass.is_inert(actor, start)]:
            rest = [actor for actor in tied if actor not in inert]
            reached = self._as_listed(inert, [start])
            return distinct(end for each in reached for end in self.ends(rest, each))
        return self._side_by_side(tied, start) or self._each_first(tied, start)

    def _as_listed(self, actors: Sequence[Actor], reached: list[Progress]) -> list[Progress]:
        for actor in actors:
            reached = distinct(end for each in reached for end in self._act(actor, each))
        return reached

    def _act(self, actor: Actor, start: Progress) -> list[Progress]:
        self.ties.spend(1 if self.ties.depth else 0)
        return self.one_pass.act(actor, start)

    def _each_first(self, tied: Sequence[Actor], start: Progress) -> list[Progress]:
        firsts = self._may_go_first(tied, start)
        if len(firsts) == 1:
            return self._while_forced(firsts[0], tied, start)
        if len(tied) > MAX_TIED:
            raise LimitReached(f"the ties are too many to list ({len(tied):,} tie for a turn)")
        self.ties.depth += 1
        ends = []
        for first in firsts:
            rest = [actor for actor in tied if actor != first]
            for reached in self._act_before(first, rest, start):
                key = (tuple(rest), reached.identity())
                if key not in self.known:
                    self.known[key] = self.ends(rest, reached)
                ends += self.known[key]
        self.ties.depth -= 1
        return distinct(ends)

    def _while_forced(self, first: Actor, tied: Sequence[Actor], start: Progress) -> list[Progress]:
        """Without recursion, since hundreds may follow each other with no choice between them."""
        firsts, reached = [first], [start]
        while len(firsts) == len(reached) == 1:
            tied = [actor for actor in tied if actor != firsts[0]]
            reached = self._act_before(firsts[0], tied, reached[0])
            firsts = [] if self.view.is_over(reached[0]) else self._may_go_first(tied, reached[0])
        return distinct(end for each in reached for end in self.ends(tied, each))

    def _may_go_first(self, tied: Sequence[Actor], start: Progress) -> list[Actor]:
        """One of each likeness, among those whom nobody has preceded in an earlier pass."""
        follows: dict[Actor, set[Actor]] = {actor: set() for actor in tied}
        leads: dict[Actor, set[Actor]] = {actor: set() for actor in tied}
        for key in start.counts if self.order.remember else ():
            if key[0] is Count.PRECEDES and key[1] is self.order:
                leads.get(key[2], set()).add(key[3])
                follows.get(key[3], set()).add(key[2])
        among = set(tied)
        free = [actor for actor in tied if not follows[actor] & among]
        if not self.ties.symmetry or len(free) < 2:
            return free
        firsts: dict[Hashable, Actor] = {}
        for actor, likeness in zip(free, self.one_pass.likeness(free, start), strict=True):
            firsts.setdefault((likeness, frozenset(follows[actor]), frozenset(leads[actor])), actor)
        self.ties.symmetry.skips += len(firsts) < len(free)
        return list(firsts.values())

    def _act_before(self, first: Actor, rest: Sequence[Actor], start: Progress) -> list[Progress]:
        chosen = start.plus({})
        if self.order.remember:
            chosen.counts |= {(Count.PRECEDES, self.order, first, actor): 1 for actor in rest}
        return self._act(first, chosen)

    def _side_by_side(self, tied: Sequence[Actor], start: Progress) -> list[Progress] | None:
        """Every combination of what the parts do by themselves, if they leave each other alone."""
        parts = self.one_pass.parts(tied)
        alone = [self.ends(part, start) for part in parts]
        changes = [[end.since(start) for end in ends] for ends in alone]
        if not self._are_independent(tied, parts, changes, start):
            return None
        if (combinations := math.prod(map(len, alone))) > 1:
            self.ties.spend(combinations * len(parts))
        stories = [[end.story[len(start.story) :] for end in ends] for ends in alone]
        combined = []
        for choice in product(*map(zip, changes, stories)):
            end = start.plus({}, tuple(line for _, story in choice for line in story))
            for change, _ in choice:
                for key, amount in change.items():
                    end.add(key, amount)
            combined.append(end)
        return combined

    def _are_independent(
        self,
        tied: Sequence[Actor],
        parts: list[list[Actor]],
        changes: list[list[Counts]],
        start: Progress,
    ) -> bool:
        taken = [n for each in changes for one in each for n in _slots_taken(one).values()]
        if not taken:
            return True
        if min(taken) < 0:  # What is left of a slot may serve a later one better than the whole.
            return False
        most = [_envelope(each) for each in changes]
        if not all(map(lambda part, own: self.one_pass.only_crowds(part, tied, own), parts, most)):
            return False
        after_all = start.plus({})
        for key, amount in (item for own in most for item in own.items()):
            after_all.add(key, amount)
        # If no slot is left however the ties fall, it does not matter who is still on a list.
        ends_the_cycle = self.view.is_over(after_all) and all(
            _slots_taken(one) == _slots_taken(each[0]) for each in changes for one in each
        )
        ignored = (Count.DONE, Count.PRECEDES) if ends_the_cycle else ()
        runs_short = self.view.classes_left(after_all) < self.view.classes_left(start) or any(
            key[0] is Count.CONCURRENCY for own in most for key in own
        )
        for part, alone, own in zip(parts, changes, most, strict=True):
            last = after_all.plus(own, sign=-1)
            extremes = [last]
            # A lower limit keeps a submitter on its list, and a lack of slots takes it off.
            if runs_short and not ends_the_cycle:
                gone = _slots_taken(last.since(start))
                extremes += [start.plus(gone), last.plus(gone, sign=-1)]
            if self.one_pass.limits(part, start) != self.one_pass.limits(part, last):
                return False
            for extreme in extremes:
                there = [end.since(extreme) for end in self.ends(part, extreme)]
                if _effects(there, ignored) != _effects(alone, ignored):
                    return False
        return True


def _slots_taken(changes: Counts) -> Counts:
    """With the units of concurrency limits, which run out in the same way."""
    return {k: n for k, n in changes.items() if k[0] in (Count.SLOTS_TAKEN, Count.CONCURRENCY)}


def _effects(alternatives: list[Counts], ignored: tuple[Count, ...]) -> set[Hashable]:
    return {
        frozenset((key, amount) for key, amount in changes.items() if key[0] not in ignored)
        for changes in alternatives
    }


def _envelope(alternatives: list[Counts]) -> Counts:
    """For each count, the largest change that any of the alternatives makes."""
    most: Counts = {}
    for changes in alternatives:
        for key, amount in changes.items():
            most[key] = max(most.get(key, 0), amount, key=abs)
    return most
