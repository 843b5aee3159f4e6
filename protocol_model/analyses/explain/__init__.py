"""Says why each job's runs ended, from the logs at hand, and holds StartLogs to the model."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from protocol_model.analyses.explain import (
    attribution,
    causes,
    findings,
    joining,
    origins,
    retries,
    sources,
    stories,
    users,
)
from protocol_model.analyses.explain.accounts import Account
from protocol_model.analyses.explain.automaton import Automaton
from protocol_model.analyses.explain.clocks import Clocks
from protocol_model.analyses.explain.history import Reaction
from protocol_model.analyses.explain.matches import Matches
from protocol_model.analyses.explain.reactions import reactions
from protocol_model.analyses.explain.results import Explanation, Filter, Run
from protocol_model.analyses.explain.startd import Startd
from protocol_model.analyses.explain.steps import Steps
from protocol_model.analyses.explain.timelines import timelines_of
from protocol_model.history import changes
from protocol_model.history.release import LANDMARKS, Release, Version, chosen_release
from protocol_model.inputs.logs.lines import as_text, is_same_host
from protocol_model.inputs.logs.parts import Kind
from protocol_model.inputs.logs.start_log import parent_of
from protocol_model.site.options import SiteOptions
from protocol_model.spec import Variant

if TYPE_CHECKING:
    from protocol_model.site.description import Site

VERSIONS: dict[Version, Release] = {(7, 1, 4): Release.V7_6} | {r.version: r for r in LANDMARKS}
VERSIONS[changes.CLEANING.since] = Release.V25
"""The oldest release also stands for those before it, and the newest for those after it."""
_as_notes = cache(lambda doubt: (doubt,))  # Shared by all the runs that have it.
_PREEMPTIONS = causes.RANK, causes.USER_PRIORITY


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
    site, host = _site(described), host and as_text(os.fsencode(host))
    with ExitStack() as opened, without_garbage_collection():
        logs, unreadable = sources.open_all(paths, opened, progress)
        versions = frozenset(v for v, known in VERSIONS.items() if asked in (None, known))
        versions = versions or frozenset({chosen_release(asked).version})
        chains = sources.chains(logs)
        compares = len({log.kind for log in logs} - sources.UNUSED) > 1
        startds = []
        for chain in chains.pop(Kind.START, ()):
            while chain:
                automaton = automaton_for(tuple(variants), timelines)
                startds.append(startd := Startd(automaton, versions, release is None, compares))
                chain = startd.read_until_a_gap(chain)
        accounts = sources.accounts(chains, bool(startds))
        clocks, matches = Clocks(), Matches(startds, host)
        matches.read([log for log in logs if log.kind in sources.OF_MATCHES and startds], clocks)
        unread = sources.finish(logs, startds, accounts, unreadable)
        of_startds = [_account(startd, matches, host) for startd in startds]
        sources.drop_repeats(of_startds)
        accounts += of_startds
        fitting = sorted(version for startd in startds for version in startd.fitting)
        if site and fitting and (found := asked or _release_of(fitting[-1])) != site.release:
            site = _site(replace(described, release=found))
        runs = _runs(accounts, matches, clocks, attribution.rules_of(site))
        evictions = [run for run in runs if run.why]
        jobs = stories.stories_of(runs, accounts)
        restarted = [story for story in jobs if len(story.runs) > 1]
        unmixed = [story for story in restarted if not story.is_mixed]
        misfit_count = sum(startd.misfit_count for startd in startds)
        releases = [_release_of(version) for version in fitting]
        return Explanation(
            files=sources.kinds(logs),
            line_count=sum(log.line_count for log in logs),
            slots=tuple(slot.name for startd in startds for slot in startd.histories.values()),
            releases=() if misfit_count else tuple(dict.fromkeys(r.name for r in releases)),
            evictions=evictions,
            jobs=jobs,
            unexplained=[misfit for startd in startds for misfit in startd.misfits],
            unexplained_count=misfit_count,
            findings=[
                *findings.restart_loops(unmixed),
                *findings.mutual_evictions(evictions),
                *findings.failing_jobs(evictions, unmixed),
                *retries.retried_nodes(each for account in accounts for each in account.retries),
                *(f for startd in startds for f in findings.refusal_loops(startd, matches)),
                *(f for startd in startds for f in findings.never_requested(startd, matches)),
            ],
            knobs={
                cause: attribution.knobs_of(cause, site)
                for cause in set(map(attrgetter("why.cause"), evictions))
            },
            unread_lines=sum(each.count for each in unread),
            unread=[line for each in unread for line in each.examples],
            unread_may_hide=bool(unreadable) or any(each.hiding for each in unread),
            warnings=[
                *(
                    f"{error}. It was not used, and may tell of an eviction."
                    for error in unreadable
                ),
                *sources.warnings(logs, bool(startds)),
                *origins.warnings(restarted),
                *clocks.warnings.values(),
                *dict.fromkeys(filter(None, (each.warning for each in releases))),
            ],
            out_of_touch=stories.out_of_touch(runs, accounts),
            timelines=[*timelines_of(startds, of_startds, runs)] if timelines else [],
        )


def only(explanation: Explanation, job: str | None, slot: str | None) -> Explanation:
    """What concerns a job or cluster, and a slot or its dynamic slots. Misfits all stay."""
    name, _, host = (slot or "").lower().partition("@")
    job = job and ".".join(part.lstrip("0") or "0" for part in job.split(".")[:2])  # 042.000.000

    def on_slot(slots: Sequence[str | None], machine: str | None = None) -> bool:
        names = (each for s in slots if s for each in (s.lower(), parent_of(s).lower()))
        is_machine = not host and f"{machine}.".lower().startswith(f"{name}.")
        return not slot or is_machine or (name in names and is_same_host(host, machine))

    def of_job(jobs: Sequence[str | None]) -> bool:
        return not job or any(j and job in (j, j.partition(".")[0]) for j in jobs)

    if not (job or slot):
        return explanation
    shown = replace(
        explanation,
        evictions=[
            e for e in explanation.evictions if on_slot([e.slot], e.machine) and of_job([e.job])
        ],
        jobs=[
            story
            for story in explanation.jobs
            if of_job([story.job])
            and (not slot or any(on_slot([run.slot], run.machine) for run in story.runs))
        ],
        findings=[f for f in explanation.findings if on_slot(f.slots) and of_job(f.jobs)],
        out_of_touch=[
            r for r in explanation.out_of_touch if on_slot([r.slot], r.machine) and of_job([r.job])
        ],
        timelines=[
            t
            for t in explanation.timelines
            if on_slot([t.slot], t.machine) and of_job([span.job for span in t.spans])
        ],
    )
    shown.filter = Filter(
        job,
        slot,
        len(explanation.evictions) - len(shown.evictions),
        len(explanation.findings) - len(shown.findings),
        len(explanation.timelines) - len(shown.timelines),
        sum(
            (not e.job or of_job([e.job])) and on_slot([e.slot or name], e.machine)
            for e in explanation.evictions
        )
        - len(shown.evictions),
    )
    return shown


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
    return VERSIONS.get(version) or max(Release(version), Release((7, 6, 0)))


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """It would search every run for cycles again and again, and take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _account(startd: Startd, matches: Matches, host: str | None) -> Account:
    hosts = matches.hosts[startd.name]
    startd.machine = startd.host or host or (next(iter(hosts)) if len(hosts) == 1 else None)
    runs = startd.all_runs()
    for order, run in enumerate(runs):
        run.machine, run.order = startd.machine, order
    ends = startd.clock(startd.logs[-1].last_line)
    return Account(startd.name, Kind.START, runs, ends, parallel=startd.parallel)


def _runs(
    accounts: Sequence[Account], matches: Matches, clocks: Clocks, rules: attribution.Rules
) -> list[Run]:
    """In order of time, each with all that the logs and the config say of it."""
    are_several = len(accounts) > 1 or bool(matches.records) or bool(accounts[0].users)
    names = users.submitters(accounts, matches) if are_several else {}
    runs = joining.joined(accounts, clocks)
    runs.sort(key=attrgetter("seconds", "order") if are_several else attrgetter("seconds"))
    for run in runs:
        if are_several and run.fate:
            joining.settle(run)
        if why := run.why:
            if why.cause in _PREEMPTIONS or why is causes.MADE_ROOM:
                attribution.attribute(run, why, matches, rules)
            if why.doubt and why is run.why:
                run.notes += _as_notes(why.doubt)
    if are_several:
        users.rename(runs, names)
    return runs
