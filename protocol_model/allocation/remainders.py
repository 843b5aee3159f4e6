"""With slot weights off, fractions of an allocation are pooled and dealt out as whole slots."""

import math
from collections.abc import Iterator, Mapping

from protocol_model.allocation.quotas import Account, Claimant
from protocol_model.allocation.ties import Choose
from protocol_model.site.groups import Group


class Remainders:
    def __init__(self, last_served: Mapping[Group, int], choose: Choose) -> None:
        self.last_served = last_served
        self.choose = choose
        self.longest_wait: dict[Account, float] = {}
        self.served: set[Group] = set()

    def recover(self, account: Account) -> float:
        """hgq_recover_remainders. Returns what nobody in the subtree can use."""
        surplus = account.allocated - math.floor(account.allocated)
        account.receive(-surplus)
        account.allocated = math.floor(0.5 + account.allocated)
        account.subtree_requested = account.requested = math.floor(0.5 + account.requested)
        waits = [self.last_served[account.group] if account.requested > 0 else math.inf]
        for child in account.children:
            surplus += self.recover(child)
            if child.group.accepts_surplus and child.subtree_requested > 0:
                account.subtree_requested += child.subtree_requested
                waits.append(self.longest_wait[child])
        self.longest_wait[account] = min(waits)
        return self._deal(account, surplus) if account.children else surplus

    def _deal(self, account: Account, surplus: float) -> float:
        """hgq_round_robin."""
        claimants = account.claimants()
        order: list[Claimant] = []
        while surplus >= 1 and (wanting := sum(claimant.wants > 0 for claimant in claimants)):
            most = max(1, math.floor(surplus / wanting))
            for claimant in self._in_turn(account, claimants, order):
                surplus -= claimant.give(most)
                if surplus < most:
                    break
        for claimant in (claimant for claimant in claimants if claimant.gets > 0):
            self.served.add(claimant.account.group)
            if claimant.account is account:
                account.receive(claimant.gets)
            else:
                self._deal(claimant.account, claimant.gets)
        account.subtree_requested = sum(claimant.wants for claimant in claimants)
        return surplus

    def _in_turn(
        self, account: Account, claimants: list[Claimant], order: list[Claimant]
    ) -> Iterator[Claimant]:
        """ord_by_rr_time. `order` grows only as far as it is needed, to keep the ties few."""

        def key(claimant: Claimant) -> tuple[float, float, float]:
            own = claimant.account is account
            wait = self.last_served[account.group] if own else self.longest_wait[claimant.account]
            return wait, -claimant.weight, -(claimant.wants + claimant.gets)

        yield from order
        while rest := [claimant for claimant in claimants if claimant not in order]:
            first = min(map(key, rest))
            order.append(self.choose([claimant for claimant in rest if key(claimant) == first]))
            yield order[-1]
