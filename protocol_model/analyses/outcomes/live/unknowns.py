"""What a snapshot leaves unknown, what it has that is not modelled, and what is assumed."""

from collections import Counter
from collections.abc import Iterable, Iterator

from protocol_model.allocation.ads import CLOCK_CURE, CLOCKS, MODELLED
from protocol_model.analyses.outcomes.live.jobs import Queue
from protocol_model.analyses.outcomes.live.reading import Reading
from protocol_model.inputs.ads import Ad
from protocol_model.site.account import Question
from protocol_model.site.description import Site
from protocol_model.site.groups import ROOT
from protocol_model.site.options import SiteOptions
from protocol_model.site.snapshot import Snapshot
from protocol_model.site.snapshot.claims import Claims
from protocol_model.site.snapshot.columns import Columns
from protocol_model.site.snapshot.files import releases_of
from protocol_model.site.snapshot.gaps import gaps_in_jobs, gaps_in_slots
from protocol_model.site.snapshot.queue import Status
from protocol_model.wording import counted

NO_SLOTS = "there are no slot ads, so nothing is known of the machines: add condor_status -long"
_EVERY_QUEUE = "add condor_q -global -allusers -long"


def groups_in(snapshot: Snapshot) -> list[Ad]:
    return [ad for ad in snapshot.accounts if ad.text("isaccountinggroup") == "true"]


def missing(claims: Claims, options: SiteOptions, names_groups: bool) -> Iterator[str]:
    snapshot = claims.snapshot
    groups = [ad.string("name") for ad in groups_in(snapshot) if ad.string("name") != ROOT]
    if not (options.configs or options.cm):
        yield (
            "the central manager's config is not given, so its quotas, limits and preemption are"
            " guessed: add --cm PATH, or --cm /dev/null if it has the defaults"
        )
    elif groups and not names_groups:
        yield f"the pool has groups ({_some(groups)}), but the config has none: add --cm PATH"
    if not snapshot.slots:
        yield NO_SLOTS
    if not snapshot.accounts and (claims.jobs or claims.running):
        yield (
            "there are no priorities, ceilings or floors, so the defaults are guessed: add"
            " condor_userprio -long -modular -allusers"
        )
    for name in snapshot.silent_schedds:
        yield f"the schedd {name} did not answer, so its idle jobs are not known"
    if not (snapshot.jobs or snapshot.submitters or snapshot.manifests):
        yield f"there are no job ads, so it is not known who waits: {_EVERY_QUEUE}"
    elif lacking := list(_with_unseen_jobs(claims)):
        yield f"the job ads lack the idle jobs of {_some(lacking)}: {_EVERY_QUEUE}"
    names = {ad.string("negotiatorname") for ad in snapshot.accounts} - {""}
    if max(len(names), len(snapshot.negotiators)) > 1:
        yield "the ads are of several negotiators, and only one is modelled"


def _with_unseen_jobs(claims: Claims) -> Iterator[str]:
    """The submitters at a schedd whose queue may have been asked in part, if they report idle jobs
    there, or report nothing but hold a slot."""
    snapshot = claims.snapshot
    shown = {(job.submitter, job.schedd) for job in claims.jobs}
    users = Counter(schedd for _, schedd in {(job.ad["user"], job.schedd) for job in claims.jobs})
    asked = {ad.string("name") for ad in snapshot.schedds} if snapshot.manifests else set()
    may_wait = {(job.submitter, job.schedd): True for job in claims.running if not job.id}
    for ad in snapshot.submitters:
        may_wait[ad.string("name"), ad.string("scheddname")] = ad.number("idlejobs") > 0
    for (name, schedd), waits in may_wait.items():
        is_seen = schedd in asked or users[schedd] > 1 or {(name, schedd), (name, "")} & shown
        if waits and not is_seen:
            yield name


def _some(names: Iterable[str], most: int = 5) -> str:
    listed = list(dict.fromkeys(names))
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def left_out(snapshot: Snapshot, queue: Queue, reading: Reading) -> Iterator[str]:
    jobs = Columns(job.ad for job in queue.jobs if job.id)
    yield from map(str, gaps_in_slots(reading.slots, Question.ALLOCATION))
    yield from map(str, gaps_in_jobs(jobs, Question.ALLOCATION))
    waiting = Columns(job.ad for job in reading.waiting)
    for ad in waiting.distinct("jobcooldownexpiration").values():
        if ad.number("jobcooldownexpiration") > snapshot.now:
            yield f"{ad.file}:{ad.line}: this job is cooling down, which is not modelled"
            break


def open_attributes(snapshot: Snapshot, reading: Reading) -> tuple[dict[str, str], dict[str, str]]:
    """Those of slots, and those of jobs."""
    uncollected = set() if snapshot.collected is None else reading.all - snapshot.collected
    in_jobs = dict.fromkeys(uncollected - MODELLED - {"currenttime"}, "`snapshot` did not store it")
    clocks = (
        reading.in_matching & CLOCKS - {"currenttime"} if snapshot.now else reading.all & CLOCKS
    )
    cut = (n for n in reading.all if n.startswith(("child", "available", "numdynamicslots")))
    changing = dict.fromkeys(reading.slots.names.intersection(cut), "it changes as slots are cut")
    return in_jobs | dict.fromkeys(clocks, CLOCK_CURE) | changing, in_jobs


def assumptions(
    snapshot: Snapshot, site: Site, options: SiteOptions, queue: Queue, reading: Reading
) -> Iterator[str]:
    new = f", and are 0.5 for {_some(queue.newcomers)}" if queue.newcomers else ""
    yield f"real priorities stay as in the snapshot{new}"
    yield "ads change only as jobs start and stop"
    if not (snapshot.submitters or snapshot.manifests):
        yield "the job ads are those of every queue"
    if reading.reads_clock:
        yield "the clock stands at the time of the snapshot"
    if not (options.configs or options.ep):
        yield "the startds evict nobody by themselves, and cut slots as they do by default"
    if not (options.configs or options.ap):
        yield "the schedds have the default config"
    yield from (sentence.removesuffix(".") for sentence in site.assumptions)


def notes(claims: Claims, site: Site) -> Iterator[str]:
    others = Counter(
        "held" if job.status == Status.HELD else job.universe_without_a_slot
        for job in claims.jobs
        if job.status not in (Status.REMOVED, Status.COMPLETED)
    )
    for what, count in others.items():
        if what:
            kind = what if what == "held" else f"{what} universe"
            yield f"the table leaves out {counted(count, f'{kind} job')}"
    snapshot = claims.snapshot
    stated = releases_of([*snapshot.slots, *snapshot.submitters, *snapshot.negotiators])
    if len(stated) > 1:
        releases = _some(map(str, stated))
        yield f"the ads are of HTCondor {releases}; all follow the rules of {site.release} here"
