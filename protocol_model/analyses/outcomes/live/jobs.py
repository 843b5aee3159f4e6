"""A snapshot's jobs, as submitters with batches of equal jobs."""

from functools import cache
from itertools import groupby

from protocol_model.allocation.ads import job_weight
from protocol_model.allocation.pool import Batch, Submitter
from protocol_model.analyses.outcomes.jobs import ORDER
from protocol_model.analyses.outcomes.knobs import Values, default_factor
from protocol_model.analyses.outcomes.live.reading import Reading
from protocol_model.analyses.outcomes.pool import LEAST_PRIORITY
from protocol_model.inputs.ads import value_of
from protocol_model.site.description import Site
from protocol_model.site.groups import Group
from protocol_model.site.snapshot.claims import Claims
from protocol_model.site.snapshot.columns import Part, Projection, items_of
from protocol_model.site.snapshot.queue import SeenJob, without_domain

_REQUESTS = ("requestcpus", "requestmemory", "requestdisk")


class Queue:
    def __init__(
        self, claims: Claims, reading: Reading, negotiator: Values, root: Group, site: Site
    ) -> None:
        self._claims, self._reading, self._negotiator = claims, reading, negotiator
        self._accounts = {ad.string("name"): ad for ad in claims.snapshot.accounts}
        self._slot_weight = site.schedds[0].expression("SLOT_WEIGHT", "Cpus").valid().text
        self._of_a_claim = Projection(reading.of_a_claim)
        self._priorities = Projection(ORDER)
        self._numbers: dict[object, int] = {}
        self._ads: list[dict[str, str]] = []
        self._place, self._weight = cache(_place), cache(self._weight_of)
        self.jobs = [*claims.running, *reading.waiting]
        by_name: dict[str, list[SeenJob]] = {}
        for job in self.jobs:
            by_name.setdefault(job.submitter, []).append(job)
        domains = {name[len(without_domain(name)) + 1 :] for name in by_name}
        self.domain = domains.pop() if len(domains) == 1 else ""
        self.by_name = {name: self._submitter(name, root) for name in sorted(by_name)}
        """By the name with its domain."""
        self.submitters = tuple(self.by_name.values())
        self.batch_of: dict[SeenJob, int] = {}
        self.members: list[list[SeenJob]] = []
        """Those of each batch, in the order in which their schedd offers them."""
        batches: list[Batch] = []
        for name, each in self.by_name.items():
            for (schedd, number), equal in groupby(self._in_order(by_name[name]), lambda e: e[:2]):
                jobs, ad = [job for *_, job in equal], self._ads[number]
                weight = self._weight(*map(ad.get, _REQUESTS)) if jobs[0].id else 0
                each.batches.append(len(batches))
                self.batch_of |= dict.fromkeys(jobs, len(batches))
                self.members.append(jobs)
                batches.append(Batch(each, ad, number, (len(jobs),), weight, schedd))
        self.batches = tuple(batches)

    @property
    def newcomers(self) -> list[str]:
        return [each.name for name, each in self.by_name.items() if name not in self._accounts]

    @property
    def schedds(self) -> set[str]:
        return {each.schedd for each in self.batches}

    def _submitter(self, full_name: str, root: Group) -> Submitter:
        bare = without_domain(full_name)
        name, group = bare if self.domain else full_name, root.assigned_to(bare)
        if not (account := self._accounts.get(full_name)):
            factor = default_factor(self._negotiator, bare, group)
            return Submitter(name, group, LEAST_PRIORITY * factor, factor=factor)
        if (priority := account.number("priority")) <= 0:
            raise account.error("Priority must be a positive number")
        ceiling, floor = int(account.number("ceiling", -1)), int(account.number("floor"))
        factor = account.number("priorityfactor") or 1
        return Submitter(
            name, group, priority, [], ceiling if ceiling >= 0 else None, floor, factor
        )

    def _in_order(self, jobs: list[SeenJob]) -> list[tuple[str, int, SeenJob]]:
        """Each with its schedd and its autocluster. A job that will never be offered again has no
        place in the order, and differs from its like only in what is read of a claim."""
        running, evicts = self._claims.running, self._reading.evicts
        placed: list[tuple[tuple[object, ...], int, SeenJob]] = []
        for job in jobs:
            ad = job.ad
            if job.id and (evicts or job not in running):
                number = self._autocluster(self._reading.job_ad(job))
                ids = ad.number("clusterid"), ad.number("procid")
                placed.append(
                    ((job.schedd, 1, self._place(self._priorities(ad)), ids), number, job)
                )
            else:
                number = self._as_holder(self._of_a_claim(ad))
                placed.append(((job.schedd, 0, number), number, job))
        placed.sort(key=lambda each: each[0])
        return [(job.schedd, number, job) for _, number, job in placed]

    def _autocluster(self, ad: dict[str, str]) -> int:
        if id(ad) not in self._numbers:
            self._numbers[id(ad)] = self._numbered({n: ad[n] for n in ad if n in self._reading.all})
        return self._numbers[id(ad)]

    def _as_holder(self, part: Part) -> int:
        if part not in self._numbers:
            ad = {name: self._reading.frozen(text) for name, text in items_of(part)}
            self._numbers[part] = self._numbered(ad | {"requirements": "false"})
        return self._numbers[part]

    def _numbered(self, ad: dict[str, str]) -> int:
        number = self._numbers.setdefault(frozenset(ad.items()), len(self._ads))
        if number == len(self._ads):
            self._ads.append(ad)
        return number

    def _weight_of(self, *requests: str | None) -> int:
        asked = {name: text for name, text in zip(_REQUESTS, requests, strict=True) if text}
        return job_weight(asked, self._slot_weight)


def _place(priorities: Part) -> tuple[float, ...]:
    given = {name: value_of(text) for name, text in items_of(priorities)}
    return tuple(-n if isinstance(n := given.get(name), int | float) else 0 for name in ORDER)
