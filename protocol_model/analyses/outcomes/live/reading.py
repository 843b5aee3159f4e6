"""Which attributes of a snapshot's ads an expression may read. No others tell two ads apart."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from protocol_model.allocation.expressions import Definitions, number_in
from protocol_model.allocation.knobs import (
    JOB_CONSTRAINT,
    SLOT_CONSTRAINT,
    SUBMITTER_CONSTRAINT,
    Knobs,
)
from protocol_model.allocation.policy import ASKED, MATCHING
from protocol_model.analyses.outcomes.clock import at_time
from protocol_model.analyses.outcomes.live.startds import Startds
from protocol_model.analyses.outcomes.live.windows import Changes, Windows
from protocol_model.analyses.outcomes.pool import gaps_in_reading, read_in_the_long_run
from protocol_model.inputs.ads import Ad, is_literal, value_of
from protocol_model.inputs.classad.syntax import spell
from protocol_model.site.derived import OUTRANKS, RANKS_NO_LOWER
from protocol_model.site.description import Site
from protocol_model.site.expression import reads
from protocol_model.site.snapshot.claims import Claims
from protocol_model.site.snapshot.columns import Columns, Part, Projection, items_of
from protocol_model.site.snapshot.queue import SeenJob, Status

_FITS_ON_DISK = re.compile(
    r"(?i)TARGET\.Disk >= RequestDisk|MY\.Disk > 0|TARGET\.RequestDisk <= MY\.Disk"
)
_OF_EVERY_JOB = "User + AccountingGroup + RequestCpus"


class Reading:
    """`long_run` is the site, if jobs are to end."""

    def __init__(
        self, claims: Claims, startds: Startds, knobs: Knobs, long_run: Site | None, now: int
    ) -> None:
        self.now, self.long_run, self._startds = now, bool(long_run), startds
        self.reads_clock, self._unfrozen = False, knobs
        self.knobs = knobs = replace(
            knobs,
            expressions={k: text and self.frozen(text) for k, text in knobs.expressions.items()},
            constraints={k: self.frozen(text) for k, text in knobs.constraints.items()},
        )
        self.keeps_children = knobs.pslot_preemption or self.long_run
        self.waiting = [
            job
            for job in claims.jobs
            if job.status == Status.IDLE
            and job not in claims.running
            and not job.universe_without_a_slot
        ]
        self._slot_ads = [
            (each.ad, startds.of[slot].changes)
            for slot in claims.slots
            for each in (slot, *slot.children)
        ]
        self.slots = Columns(ad for ad, _ in self._slot_ads)
        self.evicts = self.long_run or self._may_evict()
        whole = [*self.waiting, *(claims.running if self.evicts else ())]
        self._jobs = Columns(job.ad for job in whole)
        constraints = [t for k, t in knobs.constraints.items() if k != SUBMITTER_CONSTRAINT]
        chosen = [t for k, t in knobs.expressions.items() if t and k not in knobs.at_default]
        cuts = [
            t for each in startds.all for sized in each.template.requests for t in sized.values()
        ]
        cuts += [f"Request{name} + Consumption{name}" for name in claims.resources]
        self._chosen = [
            *chosen,
            *constraints,
            *(read_in_the_long_run(long_run) if long_run else ()),
        ]
        asked = [MATCHING, _OF_EVERY_JOB, *ASKED, *self._chosen, *cuts]
        self._project = Projection(self._through(asked, self._jobs))
        self._ads: dict[Part, dict[str, str]] = {}
        self._amounts: dict[object, str] = {}
        self._unlike = {id(ad): ad for ad in map(self.job_ad, whole)}.values()
        self._definitions = Definitions(self._unlike)
        self.by_the_site = self._after_requests(asked)
        """All but what only the negotiator's default ranks read."""
        self.all = self._after_requests([*asked, *filter(None, knobs.expressions.values())])
        self.in_matching = self._after_requests([MATCHING])
        lasting = [*ASKED, *constraints, "ConcurrencyLimits", _OF_EVERY_JOB]
        running = Columns(job.ad for job in claims.running)
        self.of_a_claim = self.by_the_site if self.evicts else self._through(lasting, running)
        """What is read of a slot and a job that run together."""

    def frozen(self, text: str) -> str:
        """With the snapshot's time in place of the clock."""
        stopped = at_time(text, self.now) if self.now else text
        self.reads_clock |= stopped != text
        return stopped

    def windows(self, waiting: Iterable[SeenJob]) -> Iterator[str]:
        """Those between these jobs and any slot."""
        if not self.reads_clock:
            return
        windows = Windows(self.now, self._slot_texts, self._jobs.expressions)
        others = dict(self._unfrozen.constraints)
        of_jobs, of_slots = others.pop(JOB_CONSTRAINT, "true"), others.pop(SLOT_CONSTRAINT, "true")
        further = list(others.values())
        if self.evicts:
            by_priority = self._unfrozen.expressions["PREEMPTION_REQUIREMENTS"] or "true"
            further += [by_priority, OUTRANKS, RANKS_NO_LOWER]
        jobs: list[tuple[Ad, Changes]] = [(job.ad, {}) for job in waiting]
        for test in ("true", *filter(windows.reads_clock, further)):
            yield from windows.between(jobs, self._slot_ads, of_jobs, f"({of_slots}) && ({test})")

    def _through(self, texts: Iterable[str], jobs: Columns) -> set[str]:
        return set(reads(texts, self._slot_texts, jobs.expressions).attributes)

    def _after_requests(self, texts: Iterable[str]) -> set[str]:
        return set(reads(texts, self._slot_texts, self._job_texts).attributes)

    def _slot_texts(self, name: str) -> Iterator[str]:
        yield from (*self.slots.expressions(name), *self._startds.texts(name))

    def _job_texts(self, name: str) -> Iterable[str]:
        return self._definitions.texts.get(name, ())

    def _may_evict(self) -> bool:
        ranks = {*self.slots.distinct("rank"), *self.slots.distinct("currentrank")}
        ranks |= set(self._startds.texts("rank"))
        varies = any(not is_literal(text) or value_of(text) for text in ranks)
        test = (self.knobs.expressions["PREEMPTION_REQUIREMENTS"] or "true").lower()
        return self.knobs.consider_preemption and (varies or test != "false")

    def job_ad(self, job: SeenJob) -> dict[str, str]:
        """One object for all the jobs that agree in what is read, with each request as a number."""
        if (ad := self._ads.get(part := self._project(job.ad))) is None:
            ad = self._ads[part] = {name: self.frozen(text) for name, text in items_of(part)}
            for name in [each for each in ad if each.startswith("request")]:
                ad[name] = self._amount(ad[name], ad)
        return ad

    def _amount(self, text: str, ad: dict[str, str]) -> str:
        if is_literal(text) or "target" in text.lower():
            return text
        read = reads([text], ad)
        own = {name: ad[name] for name in sorted(read.attributes) if name in ad}
        if (key := (text, *own.items())) not in self._amounts:
            is_own = not (read.attributes.keys() - own.keys() - {"memoryusage"}) & self.slots.names
            amount = number_in(own, text) if is_own and not read.impure else None
            whole = int(amount) if amount is not None and amount.is_integer() else amount
            self._amounts[key] = text if whole is None else spell(whole)
        return self._amounts[key]

    @cached_property
    def disk_requests(self) -> list[int] | None:
        """All that there are, if no expression asks more of a slot's disk than whether they fit."""
        texts = [t for n in self.all for t in (*self._slot_texts(n), *self._job_texts(n))]
        others = _FITS_ON_DISK.sub("", " ".join([*texts, *self._chosen]))
        requests = [value_of(ad.get("requestdisk", "")) for ad in self._unlike]
        amounts = {-int(-each // 1) for each in requests if isinstance(each, int | float)}
        is_asked = re.search(r"(?i)\b(totalslot)?disk\b", others)
        is_plain = all(isinstance(each, int | float) for each in requests)
        sizing = ("consumptiondisk", "diskquantum")
        is_resized = any(n in self.slots.names or any(self._slot_texts(n)) for n in sizing)
        is_usual = self._startds.round_disk_by_default and not (is_asked or is_resized)
        return sorted(amounts | {0, 1}) if is_plain and is_usual else None

    @property
    def gaps(self) -> Iterator[str]:
        return gaps_in_reading({name: name for name in self.in_matching}, self.knobs)
