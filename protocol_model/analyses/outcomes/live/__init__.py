"""From a snapshot and its config to the pool of values that `outcomes` and `why` explore."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

from protocol_model.allocation.pool import Pool
from protocol_model.analyses.outcomes.knobs import (
    Values,
    note_undecided_limits,
    read_groups,
    read_knobs,
)
from protocol_model.analyses.outcomes.live import unknowns
from protocol_model.analyses.outcomes.live.holds import releases
from protocol_model.analyses.outcomes.live.jobs import Queue
from protocol_model.analyses.outcomes.live.periodic import Periodic
from protocol_model.analyses.outcomes.live.reading import Reading
from protocol_model.analyses.outcomes.live.slots import Slots
from protocol_model.analyses.outcomes.live.startds import Startds
from protocol_model.analyses.outcomes.schedd_limits import most_running
from protocol_model.analyses.outcomes.unknowns import SOON
from protocol_model.inputs.config import SET_OPTION
from protocol_model.site import account
from protocol_model.site.groups import ROOT
from protocol_model.site.options import SiteOptions
from protocol_model.site.snapshot import Snapshot
from protocol_model.site.snapshot.claims import Claims
from protocol_model.site.snapshot.policies import site_for
from protocol_model.site.snapshot.queue import SeenJob


class LivePool:
    """The slot ads give the startds' policy, but for what `options` has otherwise than `rival`,
    which is by default the same without its settings. In the `long_run`, jobs end."""

    def __init__(
        self,
        snapshot: Snapshot,
        options: SiteOptions,
        rival: SiteOptions | None = None,
        long_run: bool = False,
    ) -> None:
        self.snapshot, self.long_run = snapshot, long_run
        self.options = _with_stored_config(options, snapshot)
        groups = () if self.options.has_files else tuple(_published_groups(snapshot))
        self.site = site_for(snapshot, self.options, groups)
        if rival is None and options.settings:
            rival = replace(options, settings=())
        self._rival = site_for(snapshot, rival) if rival else self.site

    @cached_property
    def claims(self) -> Claims:
        return Claims(self.snapshot)

    @property
    def pool(self) -> Pool:
        return self._made[0]

    @property
    def queue(self) -> Queue:
        return self._made[1]

    def windows(self, job: SeenJob) -> Iterator[str]:
        """Where the clock may let this job match for a while only."""
        return self._made[2].windows([job])

    @cached_property
    def releases(self) -> dict[SeenJob, str]:
        """The held jobs that may soon be idle again, each with the cause."""
        return dict(releases(self.claims.jobs, self.snapshot, self.site))

    @cached_property
    def _made(self) -> tuple[Pool, Queue, Reading]:
        return self._at(self.snapshot.now)

    def _at(self, now: int) -> tuple[Pool, Queue, Reading]:
        site, claims, snapshot = self.site, self.claims, self.snapshot
        gaps = list(map(str, account.gaps(site, account.Question.ALLOCATION)))
        warnings = list(claims.notes)
        negotiator = Values(site.negotiators[0], gaps)
        root = read_groups(negotiator, warnings)
        startds = Startds(site, self._rival, claims, gaps, warnings)
        knobs = read_knobs(site, negotiator, root)
        reading = Reading(claims, startds, knobs, site if self.long_run else None, now)
        queue = Queue(claims, reading, negotiator, root, site)
        note_undecided_limits(negotiator, queue.batches)
        slots = Slots(claims, reading, startds, queue)
        has_later = reading.reads_clock and now == snapshot.now and not self.long_run
        names_groups = any(s.negotiators[0].is_set("GROUP_NAMES") for s in (site, self._rival))
        gaps[:0] = unknowns.missing(claims, self.options, names_groups)
        gaps += [*unknowns.left_out(snapshot, queue, reading), *reading.gaps]
        periodic = Periodic(snapshot, site, queue, reading)
        gaps += islice(periodic.gaps(), 1)
        gaps += islice(reading.windows(reading.waiting), has_later and bool(reading.waiting))
        gaps += islice(self.releases.values(), 1)
        in_slots, in_jobs = unknowns.open_attributes(snapshot, reading)
        pool = Pool(
            replace(reading.knobs, domain=queue.domain),
            root,
            tuple(slots.kinds),
            slots.counts,
            queue.submitters,
            queue.batches,
            resources=claims.resources,
            seen_claims=tuple(map(dict, slots.seen)),
            now=now or None,
            later=self._at(now + SOON)[0] if has_later else None,
            keeps_children=reading.keeps_children,
            open_in_slots=in_slots,
            open_in_jobs=in_jobs,
            max_jobs_running={name: self._most_running(name) for name in queue.schedds},
            gaps=tuple(dict.fromkeys(gaps)),
            gaps_once_evicted=tuple(islice(periodic.in_a_new_run(evicted=True), reading.evicts)),
            assumptions=(
                *unknowns.assumptions(snapshot, site, self.options, queue, reading),
                *periodic.assumptions,
            ),
            warnings=tuple(dict.fromkeys([*warnings, *unknowns.notes(claims, site)])),
        )
        return pool, queue, reading

    def _most_running(self, schedd: str) -> int | None:
        """What the schedd's ad says, unless that is to change."""
        given, before = (most_running(each, schedd) for each in (self.site, self._rival))
        origin = self.site.schedds[0].origin("MAX_JOBS_RUNNING")
        if given == before and not (origin and origin.file == SET_OPTION):
            for ad in self.snapshot.schedds:
                if ad.string("name") == schedd and "maxjobsrunning" in ad:
                    return int(ad.number("maxjobsrunning"))
        return given


def _with_stored_config(options: SiteOptions, snapshot: Snapshot) -> SiteOptions:
    """The knobs that `snapshot` got from the negotiator serve where the user gives none."""
    return options if options.configs or options.cm else replace(options, cm=snapshot.configs)


def _published_groups(snapshot: Snapshot) -> Iterator[str]:
    """The quotas of the last cycle, as settings. They make a guess without a config a good one."""
    groups = {ad.string("name"): ad for ad in unknowns.groups_in(snapshot)}
    names = [name for name in groups if name.replace(".", "_").isidentifier() and name != ROOT]
    yield f"GROUP_NAMES={' '.join(filter(str.isascii, names))}"
    for name in filter(str.isascii, names):
        policy = groups[name].string("surpluspolicy")
        yield f"GROUP_QUOTA_{name}={max(groups[name].number('subtreequota'), 0)}"
        yield f"GROUP_ACCEPT_SURPLUS_{name}={policy == 'byquota'}"
        yield f"GROUP_AUTOREGROUP_{name}={policy == 'regroup'}"
