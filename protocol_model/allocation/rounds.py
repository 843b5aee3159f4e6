"""One allocation round: each group's limit, and the groups' turns in order."""

import math
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property

from protocol_model.allocation.expressions import Question
from protocol_model.allocation.order import Order, in_one_order
from protocol_model.allocation.progress import Count, Counts, Progress, distinct, matches_in
from protocol_model.allocation.quotas import Quota, allocate, open_accounts, total
from protocol_model.allocation.remainders import Remainders
from protocol_model.allocation.spins import negotiate_with_group
from protocol_model.allocation.symmetry import Likeness
from protocol_model.allocation.ties import Choose, Ties, single, tiers
from protocol_model.allocation.view import Negotiating, View
from protocol_model.history import changes
from protocol_model.inputs.classad.syntax import spell
from protocol_model.site.groups import Group

NOT_A_NUMBER = -(2**31)
"""What 0/0 becomes when HTCondor converts it to an int on x86."""


class Round:
    """The body of the loop in hgq_negotiate_with_all_groups."""

    def __init__(
        self,
        view: View,
        demand: Mapping[Group, float],
        start: Progress,
        number: int,
        choose: Choose,
    ) -> None:
        self.view, self.start, self.root = view, start, view.pool.root
        self.knobs, self.release = view.knobs, view.rules.release
        self.quotas = dict(view.quotas)
        # Autoregroup gives the root the whole pool, and later rounds take that for surplus.
        whole = Quota(size := self.quotas[self.root].subtree, size)
        regroups = self.root.autoregroup
        keeps_pool = regroups and self.release.has(changes.AUTOREGROUP_KEEPS_POOL)
        if keeps_pool and number > 1:
            self.quotas[self.root] = whole
        self.accounts = open_accounts(self.root, self.quotas, demand)
        allocate(self.accounts[self.root], share_surplus=keeps_pool or not regroups)
        last_served = view.state.memory.last_served or [0] * len(self.accounts)
        remainders = Remainders(dict(zip(self.accounts, last_served, strict=True)), choose)
        if not self.knobs.use_slot_weights:
            remainders.recover(self.accounts[self.root])
        self.served = frozenset(remainders.served)
        if regroups:
            self.accounts[self.root].allocated = size
        if keeps_pool:
            self.quotas[self.root] = whole
        self.allocated = {group: account.allocated for group, account in self.accounts.items()}
        self.usage = {group: view.usage(group, start) for group in self.accounts}

    @cached_property
    def published_quotas(self) -> dict[Group, float]:
        """groupQuotasHash."""
        if not self.release.has(changes.PUBLISHES_QUOTA):
            return self.allocated
        return {group: self.quotas[group].own for group in self.accounts}

    def negotiating(self, group: Group) -> Negotiating:
        """The slots' ads got their quota before the first round, from the cycle before."""
        earlier = self.view.state.memory.published_quotas
        remote = (
            dict(zip(self.accounts, earlier, strict=True)) if earlier else self.published_quotas
        )
        return Negotiating(group, self.published_quotas, remote)

    def target(self, group: Group) -> float:
        if self.release.has(changes.GROUP_AIMS_AT_QUOTA):
            return max(self.allocated[group], self.quotas[group].own)
        return self._aim(group)

    def _aim(self, group: Group) -> float:
        by_allocation = self.knobs.any_accepts_surplus or not self.release.has(
            changes.QUOTA_WITHOUT_SURPLUS
        )
        return self.allocated[group] if by_allocation else self.quotas[group].own

    @cached_property
    def largest_shortfall(self) -> float:
        return max(0.0, *(self._aim(group) - usage for group, usage in self.usage.items()))

    def is_skipped(self, group: Group) -> bool:
        full = self.usage[group] >= self.allocated[group] and not self.knobs.consider_preemption
        return self.allocated[group] <= 0 or full or not self.view.members[group]

    def limit(self, group: Group, progress: Progress, step: float = math.inf) -> float | None:
        """The group's limit once `step` of the largest shortfall is dealt; None if it gets none."""
        usage, limit = self.usage[group], self.target(group)
        if limit > usage:
            if not self.largest_shortfall:
                return NOT_A_NUMBER
            part = min(step, self.largest_shortfall) / self.largest_shortfall
            limit = min(usage + (limit - usage) * part, limit)
        if not self.knobs.use_slot_weights:
            limit = math.floor(limit)
        if self.knobs.strict_quota:
            if limit < usage and not self.release.has(changes.GROUP_OVER_LIMIT_NEGOTIATES):
                return None
            limit = min([limit - usage, *self._room(group, progress)]) + usage
        return self.view.rules.group_limit(limit)

    def _room(self, group: Group, progress: Progress) -> list[float]:
        """strict_enforce_quota: what is unused of each quota above the group that binds it."""
        return [
            max(self._cap(each) - self.view.subtree_usage(each, progress), 0.0)
            for each in filter(self.view.rules.caps_subgroups, group.lineage())
        ]

    def _cap(self, group: Group) -> float:
        return group.configured if group.static else self.quotas[group].subtree

    def _sort_key(self, group: Group) -> tuple[bool, float]:
        """group_order."""
        ad = {
            "accountinggroup": spell(group.name),
            "groupquota": spell(float(self.quotas[group].own)),
            "groupresourcesallocated": spell(float(self.allocated[group])),
            "groupresourcesinuse": spell(float(self.usage[group])),
        }
        key = self.view.policy.evaluator.number(Question(self.knobs.group_sort), ad, {})
        key = single(3.4028234e38) if key is None else key
        last = group is self.root and group.autoregroup
        return last, key if self.release.has(changes.DOUBLE_SORT_KEY) else single(key)

    def negotiate(self, ties: Ties) -> list[Progress]:
        """One pass over the groups, or with GROUP_QUOTA_ROUND_ROBIN_RATE several small ones."""
        if self.view.is_over(self.start):
            return [self.start]
        groups = tiers([g for g in self.accounts if not self.is_skipped(g)], self._sort_key)

        def passes(order: Order) -> list[Progress]:
            reached, number, step = [self.start], 0, 0.0
            while not number or step < self.largest_shortfall:
                ties.spend()
                number, step = number + 1, step + self.knobs.round_robin_rate
                one_pass = _GroupPass(self, ties, step)
                reached = distinct(
                    end
                    for each in reached
                    for end in order.go_through(number, one_pass, groups, each)
                )
            return reached

        return in_one_order(ties, passes)

    def demand_after(self, end: Progress) -> dict[Group, float]:
        """A group that did not use its allocation is taken to want no more than it has."""
        return {
            group: usage
            if (usage := self.view.usage(group, end)) < account.allocated
            else account.requested + account.allocated
            for group, account in self.accounts.items()
        }

    def is_used_up(self, end: Progress) -> bool:
        used = [min(self.view.usage(group, end), most) for group, most in self.allocated.items()]
        return total(used) >= total(list(self.allocated.values()))


class _GroupPass:
    """An `order.Pass` over groups."""

    def __init__(self, allocation: Round, ties: Ties, step: float) -> None:
        self.round, self.view, self.ties, self.step = allocation, allocation.view, ties, step

    def _limit(self, group: Group, progress: Progress) -> float | None:
        return self.round.limit(group, progress, self.step)

    def _waiting(self, group: Group, progress: Progress) -> int:
        return sum(
            any(self.view.requests(batch, progress) for batch in ad.batches)
            for ad in self.view.members[group]
            if not progress[Count.DONE, group, ad]
        )

    def act(self, actor: Group, progress: Progress) -> list[Progress]:
        if (limit := self._limit(actor, progress)) is None:
            return [progress]
        return negotiate_with_group(
            self.view, self.ties, self.round.negotiating(actor), limit, progress
        )

    def is_inert(self, actor: Group, progress: Progress) -> bool:
        if not self._waiting(actor, progress):
            return True
        limit = self._limit(actor, progress)
        full = limit is None or self.view.usage(actor, progress) >= limit
        return full and not self.view.offers_claimed_slots

    def parts(self, tied: Sequence[Group]) -> list[list[Group]]:
        """By the branch of the tree, since the groups in one may share a parent's quota."""
        paths = {group: list(group.lineage())[::-1] for group in tied}
        depth, parts = 1, [list(tied)]
        while len(parts) == 1:
            branches: dict[tuple[Group, ...], list[Group]] = {}
            for group, path in paths.items():
                branches.setdefault(tuple(path[depth : depth + 1]), []).append(group)
            depth, parts = depth + 1, list(branches.values())
        return parts

    def only_crowds(self, part: Sequence[Group], tied: Sequence[Group], changes: Counts) -> bool:
        """Preemption stays inside each group, and no policy compares the groups' usage."""
        submitter = self.view.submitter
        return not self.view.weighs_usage and all(
            match.slot.is_free or submitter(match.slot.holder).group is submitter(match.batch).group
            for match, _ in matches_in(changes)
        )

    def limits(self, part: Sequence[Group], progress: Progress) -> object:
        """A lone submitter gets no less from a higher limit; one of several may, by rounding."""
        alone = len(part) == 1 and len(self.view.members[part[0]]) == 1
        return None if alone else [self._limit(group, progress) for group in part]

    def likeness(self, tied: Sequence[Group], progress: Progress) -> list[Hashable]:
        found = Likeness(self.view, self.ties.symmetry).of_groups(tied, progress)
        accounts, usage = self.round.accounts, self.round.usage
        return [
            (likeness, accounts[group].allocated, accounts[group].requested, usage[group])
            for group, likeness in zip(tied, found, strict=True)
        ]
