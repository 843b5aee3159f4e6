"""Holds real daemon logs to the model, and says why each job was evicted."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from protocol_model.analyses.explain import attribution, findings
from protocol_model.analyses.explain.automaton import Automaton
from protocol_model.analyses.explain.history import Reaction, reactions
from protocol_model.analyses.explain.matches import Matches
from protocol_model.analyses.explain.results import Eviction, Explanation, Timeline
from protocol_model.analyses.explain.startd import Startd
from protocol_model.analyses.explain.steps import Steps
from protocol_model.errors import BadInput
from protocol_model.history import changes
from protocol_model.history.release import LANDMARKS, Release, Version, chosen_release
from protocol_model.inputs.logs.files import Log
from protocol_model.inputs.logs.lines import Clock, has_year
from protocol_model.inputs.logs.start_log import parent_of
from protocol_model.site.options import SiteOptions
from protocol_model.spec import Variant

if TYPE_CHECKING:
    from protocol_model.site.description import Site

VERSIONS: dict[Version, Release] = {(7, 1, 4): Release.V7_6} | {r.version: r for r in LANDMARKS}
VERSIONS[changes.CLEANING.since] = Release.V25
"""The oldest release also stands for those before it, and the newest for those after it."""
LONGEST_GAP = 3600
"""Seconds between two files that are taken for one rotated log."""


def explain(
    paths: Sequence[Path],
    release: Release | str | None = None,
    configs: Sequence[Path] = (),
    settings: Sequence[str] = (),
    *,
    ep: Sequence[Path | str | Sequence[Path]] = (),
    cm: Sequence[Path] = (),
    ap: Sequence[Path] = (),
    variants: Sequence[Variant] = (),
    host: str | None = None,
    timelines: bool = False,
    progress: Callable[[int], None] = lambda _: None,
) -> Explanation:
    """`progress` is told of the bytes read. `host` names the machine, if its log does not."""
    asked = None if release is None else chosen_release(release)
    described = SiteOptions(release=asked, configs=configs, settings=settings, ep=ep, cm=cm, ap=ap)
    site = _site(described)
    with ExitStack() as opened:
        logs = _open(paths, opened, progress)
        others = [log for log in logs if not log.is_start_log]
        if len(others) == len(logs):
            cause = "is no StartLog. Give one too: only it shows what happened on a slot"
            raise BadInput(cause, logs[0].name)
        versions = frozenset(v for v, known in VERSIONS.items() if asked in (None, known))
        versions = versions or frozenset({chosen_release(asked).version})
        automaton = automaton_for(tuple(variants), timelines)
        new = partial(Startd, automaton, versions, release is None, bool(others))
        startds = _follow([log for log in logs if log.is_start_log], new)
        if not any(log.says_anything for startd in startds for log in startd.logs):
            raise BadInput(
                "no line is about a slot. Give the StartLog before it too", startds[0].name
            )
        matches = Matches(startds, host)
        matches.read(others)
    fitting = sorted(version for startd in startds for version in startd.fitting)
    if site and fitting and (found := asked or _release_of(fitting[-1])) != site.release:
        site = _site(replace(described, release=found))
    evictions = _evictions(startds, matches, site)
    misfit_count = sum(startd.misfit_count for startd in startds)
    names = (VERSIONS[v].name if v in VERSIONS else ".".join(map(str, v)) for v in fitting)
    return Explanation(
        files={log.name: "StartLog" if log.is_start_log else "matches" for log in logs},
        line_count=sum(log.line_count for log in logs),
        slots=tuple(slot.name for startd in startds for slot in startd.histories.values()),
        releases=() if misfit_count else tuple(dict.fromkeys(names)),
        evictions=evictions,
        unexplained=[misfit for startd in startds for misfit in startd.misfits],
        unexplained_count=misfit_count,
        findings=[
            *findings.restart_loops(evictions),
            *findings.mutual_evictions(evictions),
            *(each for startd in startds for each in findings.refusal_loops(startd, matches)),
            *(each for startd in startds for each in findings.never_requested(startd, matches)),
        ],
        knobs={c: attribution.knobs_of(c, site) for c in {each.cause for each in evictions}},
        timelines=[each for startd in startds for each in _timelines(startd)],
    )


def only(explanation: Explanation, job: str | None, slot: str | None) -> Explanation:
    """What concerns a job or cluster, and a slot or its dynamic slots. Misfits all stay."""
    name = (slot or "").partition("@")[0].lower()

    def concerns(slots: Sequence[str], jobs: Sequence[str | None]) -> bool:
        on_slot = not slot or any(name in (s.lower(), parent_of(s).lower()) for s in slots)
        return on_slot and (not job or any(j and job in (j, j.partition(".")[0]) for j in jobs))

    if not (job or slot):
        return explanation
    return replace(
        explanation,
        evictions=[e for e in explanation.evictions if concerns([e.slot], [e.victim.job])],
        findings=[each for each in explanation.findings if concerns(each.slots, each.jobs)],
        timelines=[
            t for t in explanation.timelines if concerns([t.slot], [s.job for s in t.spans])
        ],
    )


@cache
def steps_for(variants: tuple[Variant, ...]) -> Steps:
    return Steps(variants)


@cache
def automaton_for(variants: tuple[Variant, ...], draws: bool) -> Automaton[tuple[Reaction, ...]]:
    return Automaton(steps_for(variants), partial(reactions, draws=draws))


def _site(options: SiteOptions) -> "Site | None":
    if not (options.has_files or options.settings):
        return None
    from protocol_model.site.reader import read_site  # It takes a while to load.

    return read_site(options)


def _release_of(version: Version) -> Release:
    return VERSIONS.get(version, Release(version))


def _open(paths: Sequence[Path], opened: ExitStack, progress: Callable[[int], None]) -> list[Log]:
    """Oldest first. Dates without a year are placed near those of a log that has one."""
    logs = [Log(path, opened, progress) for path in {p.resolve(): p for p in paths}.values()]
    dated = next((log for log in logs if has_year(log.first_line)), logs[0])
    near = Clock()(dated.first_line)
    for log in logs:
        log.clock = Clock(near)
    return sorted(logs, key=lambda log: (log.clock(log.first_line), not log.looks_older))


def _follow(logs: Sequence[Log], new: Callable[[], Startd]) -> list[Startd]:
    """A file goes on from one that ends just before it, best in its own folder."""
    startds: list[Startd] = []
    for log in logs:
        begins, folder = log.clock(log.first_line), Path(log.name).parent
        before = [s for s in startds if 0 <= begins - s.clock(s.logs[-1].last_line) <= LONGEST_GAP]
        before.sort(key=lambda startd: Path(startd.logs[-1].name).parent != folder)
        startd = before[0] if before else new()
        startds += [] if before else [startd]
        startd.read(log)
    for startd in startds:
        startd.finish()
    return startds


def _evictions(startds: Sequence[Startd], matches: Matches, site: "Site | None") -> list[Eviction]:
    evictions = [each for startd in startds for each in startd.evictions]
    suspects = (each for startd in startds for each in startd.deactivated)
    evictions += (each for each in suspects if attribution.confirm_vacate_job(each, matches))
    gaps = attribution.gaps_of(site) if site else ()
    forbidden = attribution.forbidden_by(site) if site and not gaps else None
    for eviction in evictions:
        attribution.attribute(eviction, matches, forbidden)
        if attribution.UNSETTLED in eviction.notes:
            eviction.notes += gaps
    return sorted(evictions, key=attrgetter("seconds"))


def _timelines(startd: Startd) -> list[Timeline]:
    ends = startd.lives[-1].exits or startd.clock(startd.logs[-1].last_line)
    slots = startd.histories.values()
    return [Timeline(startd.name, slot.name, slot.spans, ends) for slot in slots if slot.spans]
