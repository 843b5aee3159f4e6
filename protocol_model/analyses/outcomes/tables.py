"""A settled state as tables of groups and users."""

from dataclasses import dataclass

from protocol_model.allocation.pool import Submitter
from protocol_model.analyses.outcomes.overview import Overview
from protocol_model.analyses.outcomes.reasons import Reason, reasons_for
from protocol_model.site.groups import Group


@dataclass(frozen=True)
class UserRow:
    name: str
    group: str
    priority: float
    running: int
    idle: int
    demand: float
    """As the schedd reports it, in slot weight like the figures that follow."""
    fair_share: float
    holds: float
    share: float
    """The fraction of the pool that it holds."""
    limits: tuple[Reason, ...]
    """What keeps its idle jobs from running."""


@dataclass(frozen=True)
class GroupRow:
    """The figures include the subgroups'."""

    name: str
    depth: int
    quota: float
    accepts_surplus: bool
    running: int
    idle: int
    demand: float
    holds: float
    share: float


@dataclass(frozen=True)
class Outcome:
    users: tuple[UserRow, ...]
    groups: tuple[GroupRow, ...]
    """Parents before their children, from the root down; empty if no group is configured."""

    @property
    def jobs(self) -> dict[str, dict[str, int]]:
        return {user.name: {"running": user.running, "idle": user.idle} for user in self.users}


def tabulate(pool: Overview) -> Outcome:
    users = {submitter: _user(pool, submitter) for submitter in pool.view.pool.submitters}
    below: dict[Group, list[UserRow]] = {group: [] for group in pool.root.subtree()}
    for submitter, row in users.items():
        for group in submitter.group.lineage():
            below[group].append(row)
    groups = sorted(below, key=lambda group: [g.last_part for g in group.lineage()][::-1])
    rows = tuple(_group(pool, group, below[group]) for group in groups if pool.groups)
    return Outcome(tuple(users.values()), rows)


def _user(pool: Overview, submitter: Submitter) -> UserRow:
    view = pool.view
    limits = (limit for batch in submitter.batches for limit in reasons_for(pool, batch))
    return UserRow(
        name=submitter.name,
        group=submitter.group.name,
        priority=submitter.priority,
        running=sum(view.running[batch] for batch in submitter.batches),
        idle=sum(map(view.idle, submitter.batches)),
        demand=view.demand_of(submitter),
        fair_share=pool.share(submitter, min(pool.group_limit(submitter.group), view.total_weight)),
        holds=pool.ledger.usage[submitter],
        share=pool.ledger.usage[submitter] / (view.total_weight or 1),
        limits=tuple(dict.fromkeys(limits)),
    )


def _group(pool: Overview, group: Group, users: list[UserRow]) -> GroupRow:
    holds = pool.holds(group)
    return GroupRow(
        name=group.name,
        depth=len(list(group.lineage())) - 1,
        quota=pool.quota(group),
        accepts_surplus=group.accepts_surplus,
        running=sum(user.running for user in users),
        idle=sum(user.idle for user in users),
        demand=sum(user.demand for user in users),
        holds=holds,
        share=holds / (pool.view.total_weight or 1),
    )
