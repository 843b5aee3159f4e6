"""What is audited: a site, its jobs, and each way to place one of them on a slot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path

from protocol_model.analyses.audit.placement import ANYTHING, Placement
from protocol_model.analyses.pools import PoolOptions
from protocol_model.analyses.pools.from_site import with_central_manager
from protocol_model.analyses.pools.table import PoolTable, read_pool_table
from protocol_model.errors import BadInput
from protocol_model.protocol.bugs import BUGS
from protocol_model.protocol.pool import Pool, default_pool
from protocol_model.site.daemon import Daemon
from protocol_model.site.description import AccessPoint, Machine, Site
from protocol_model.site.expression import Expression
from protocol_model.site.jobs import Job, any_job, read_jobs
from protocol_model.spec import Variant
from protocol_model.spec.bug import with_bugs_of

MAX_KINDS_OF_JOB = 50


@dataclass(frozen=True, eq=False)
class Subject:
    site: Site
    options: PoolOptions
    submit: Path | None
    asked_variants: tuple[Variant, ...]
    assumed: Sequence[Expression]

    @property
    def variants(self) -> tuple[Variant, ...]:
        return with_bugs_of(self.site.release, BUGS.values(), self.asked_variants)

    @cached_property
    def jobs(self) -> dict[AccessPoint, list[Job]]:
        readers = list(self.site.daemons)
        return {
            each: read_jobs(self.submit, each.submit, each.schedd, None, readers)
            if self.submit
            else [any_job(each.submit, each.schedd)]
            for each in self.site.access_points
        }

    @cached_property
    def placements(self) -> list[Placement]:
        """But for those that differ from an earlier one only in what no policy reads."""
        return list(dict.fromkeys(self.alike.values()))

    @cached_property
    def alike(self) -> dict[Placement, Placement]:
        """Each placement, with the first that the policy cannot tell from it."""
        if not self.site.slots:
            raise self.site.machines[0].startd.error("NUM_SLOTS", "gives the machine no slots")
        found = {}
        for site, machine, negotiator, pool in self._pools():
            for slot, (point, jobs) in product(machine.slots, self.jobs.items()):
                kinds: dict[object, Placement] = {}
                for job in jobs:
                    each = Placement(site, machine, slot, negotiator, point, job, pool)
                    found[each] = kinds.setdefault(self._as_seen(each), each)
                    if len(kinds) > MAX_KINDS_OF_JOB:
                        many = f"over {MAX_KINDS_OF_JOB} kinds of its jobs"
                        raise BadInput(f"the policy tells {many} apart; queue fewer", self.submit)
        return found

    def _pools(self) -> Iterator[tuple[Site, Machine, Daemon, Pool]]:
        site, options = self.site, self.options
        table = read_pool_table(site.scenario) if site.scenario else PoolTable()
        tree = table.tree if options.tree is None else options.tree
        for machine, negotiator in product(site.machines, site.negotiators):
            part = replace(site, machines=(machine,), negotiators=(negotiator,))
            pool = with_central_manager(part, default_pool(site.release), tree)
            chosen = {
                name: getattr(options, name) or getattr(table, name) or getattr(pool, name)
                for name in ("fix", "collectors", "updates")
            }
            yield site, machine, negotiator, replace(pool, **chosen)

    def _as_seen(self, each: Placement) -> object:
        read = each.attributes_read.union(*map(each.mentions, self.assumed))
        for name, size in each.slot.resources.items():
            if size or any(name.lower() in key for key in read):
                read |= each.mentions(Expression("", f"Request{name}"))
        return (
            each.job.running.is_whole,
            each.job.running.admitted,
            *(
                frozenset(item for item in part.items() if item[0] in read or ANYTHING in read)
                for job in (each.job.running, each.job_at_startd)
                for part in (job.ad, job.open)
            ),
        )
