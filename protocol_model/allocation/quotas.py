"""Dividing the pool among the groups (GroupEntry.cpp).

The order of the floating-point operations is HTCondor's, because the result is then truncated.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from protocol_model.history import changes
from protocol_model.history.release import Release
from protocol_model.site.groups import Group


class Quota(NamedTuple):
    own: float = 0.0
    """What the group's own submitters may use."""
    subtree: float = 0.0
    """What the group and its subgroups may use together."""


def assign_quotas(
    group: Group, quota: float, oversubscription: bool, release: Release
) -> dict[Group, Quota]:
    """hgq_assign_quotas: static quotas come first, and dynamic ones divide the rest."""
    if quota <= 0:
        return dict.fromkeys(group.subtree(), Quota())
    static = total([child.configured for child in group.children if child.static])
    dynamic = total([child.configured for child in group.children if not child.static])
    for_static = static if oversubscription else min(static, quota)
    static_scale = for_static / (static or 1)
    dynamic_scale = max(0.0, quota - for_static) / max(dynamic, 1.0)
    quotas: dict[Group, Quota] = {}
    for child in group.children:
        share = child.configured * (static_scale if child.static else dynamic_scale)
        quotas |= assign_quotas(child, share, oversubscription, release)
    keeps_all = oversubscription and (
        group.parent is not None or not release.has(changes.ROOT_GIVES_QUOTA_AWAY)
    )
    given = total([quotas[child].subtree for child in group.children])
    return quotas | {group: Quota(quota if keeps_all else max(quota - given, 0.0), quota)}


def total(numbers: list[float]) -> float:
    """A sum with C's rounding errors, which Python's `sum` corrects."""
    result = 0.0
    for number in numbers:
        result += number
    return result


@dataclass(eq=False)
class Account:
    """One group's figures during an allocation round."""

    group: Group
    quota: Quota
    requested: float
    """The demand that is not met yet."""
    allocated: float = 0.0
    subtree_requested: float = 0.0
    """The same, with that of the subgroups that accept surplus."""
    children: list[Account] = field(default_factory=list)

    def claimants(self) -> list[Claimant]:
        """Who wants a part of this group's surplus: the subgroups that accept it, then itself."""
        claimants = [
            Claimant(child, child.quota.subtree, child.subtree_requested)
            for child in self.children
            if child.group.accepts_surplus
        ]
        claimants.append(Claimant(self, self.quota.own, self.requested))
        return [claimant for claimant in claimants if claimant.wants > 0]

    def receive(self, amount: float) -> None:
        self.allocated += amount
        self.requested -= amount


@dataclass(eq=False)
class Claimant:
    account: Account
    weight: float
    wants: float
    gets: float = 0.0

    def give(self, amount: float) -> float:
        amount = min(amount, self.wants)
        self.gets += amount
        self.wants -= amount
        return amount


def open_accounts(
    root: Group, quotas: Mapping[Group, Quota], demand: Mapping[Group, float]
) -> dict[Group, Account]:
    accounts = {group: Account(group, quotas[group], demand[group]) for group in root.subtree()}
    for group, account in accounts.items():
        account.children = [accounts[child] for child in group.children]
    return accounts


def allocate(account: Account, share_surplus: bool) -> float:
    """hgq_fairshare: give each group its demand up to its quota, and return what is left over."""
    account.receive(min(account.requested, account.quota.own))
    account.subtree_requested = account.requested
    surplus = account.quota.own - account.allocated
    for child in account.children:
        surplus += allocate(child, share_surplus)
        if child.group.accepts_surplus:
            account.subtree_requested += child.subtree_requested
    return _allocate_surplus(account, surplus) if account.children and share_surplus else surplus


def _allocate_surplus(account: Account, surplus: float) -> float:
    """hgq_allocate_surplus: by quota first, then equally among those that have no quota."""
    if surplus <= 0 or account.subtree_requested <= 0:
        return max(surplus, 0.0)
    claimants = account.claimants()
    if surplus >= account.subtree_requested:
        for claimant in claimants:
            claimant.give(claimant.wants)
        surplus -= account.subtree_requested
        account.subtree_requested = 0.0
    else:
        surplus = _split(account, claimants, surplus)
        for claimant in claimants:
            claimant.weight = 1.0
        surplus = _split(account, claimants, surplus)
    for claimant in claimants:
        if claimant.account is account:
            account.receive(claimant.gets)
        else:
            _allocate_surplus(claimant.account, claimant.gets)
    return surplus


def _split(account: Account, claimants: list[Claimant], surplus: float) -> float:
    """hgq_allocate_surplus_loop: in proportion to weight, and again with what exceeds a demand."""
    while surplus > 0:
        wanting = [claimant for claimant in claimants if claimant.wants > 0]
        if (weight := total([claimant.weight for claimant in wanting])) <= 0:
            break
        offers = {claimant: surplus * (claimant.weight / weight) for claimant in wanting}
        exceeds = any(offer > claimant.wants for claimant, offer in offers.items())
        given = total([claimant.give(offer) for claimant, offer in offers.items()])
        account.subtree_requested -= given
        surplus = max(surplus - given, 0.0) if exceeds else 0.0
    return surplus
