"""Puts each job's runs together as its story."""

from collections.abc import Iterable, Sequence
from itertools import chain, compress, islice
from operator import attrgetter, eq

from protocol_model.analyses.explain.accounts import Account, cluster_of
from protocol_model.analyses.explain.causes import REQUEUED
from protocol_model.analyses.explain.origins import by_origin, mark_mixed
from protocol_model.analyses.explain.results import (
    RETIRING,
    RUNNING,
    UNRETIRED,
    Run,
    Story,
)
from protocol_model.analyses.explain.witness import FOLLOWS

_SLACK = 10
"""Seconds by which two logs may differ on when a job was held or removed."""
_GOES_ON, _UNENDED = "running", (RUNNING, RETIRING)


def stories_of(runs: Sequence[Run], accounts: Sequence[Account]) -> list[Story]:
    """For each job that has an entry, or was held or removed by a policy. `runs` are in order."""
    statuses = _statuses(accounts)
    stopped = {job for job, (_, status, _) in statuses.items() if status != REQUEUED}
    repeated, notable, stories = repeated_ids(map(attrgetter("job"), runs)), set(stopped), []
    by_id: dict[str, list[Run]] = {}
    for run in runs:
        if not run.job:
            continue
        if run.outcome is UNRETIRED:
            notable.add(run.job)
        elif run.job in by_id:
            by_id[run.job].append(run)
        elif run.job in repeated:
            stories.append(Story(run.job, run.user, by_id.setdefault(run.job, [run])))  # For now.
        elif run.why or run.job in stopped:
            stories.append(_story(run.job, (run,)))
    shared = {job for account in accounts for job in account.shared if job}
    split, settled = set(), {}
    for job, same in by_id.items():
        if len(jobs := by_origin(same)) > 1 or job in shared:
            split.add(job)
            told = [each for own in jobs for each in _by_user(own) if any(run.why for run in each)]
        else:
            told = _by_user(same) if job in notable or any(run.why for run in same) else []
        settled[job] = [_story(job, own) for own in told]
    parallel = {cluster for account in accounts for cluster in account.parallel}
    serial = (same for job, same in settled.items() if cluster_of(job) not in parallel)
    mark_mixed(chain.from_iterable(serial), shared, split)
    if settled:
        stories = [each for story in stories for each in settled.get(story.job, (story,))]
    for job in split | shared:  # A status is known only by the id.
        statuses.pop(job, None)
    if statuses:
        never_ran = stopped.difference(story.job for story in stories)
        stories += (Story(job, None, []) for job in statuses if job in never_ran)
        for story in stories:
            last, latest = story.runs[-1] if story.runs else None, statuses.get(story.job)
            if latest and (not last or latest[0] > (last.began or last.seconds - FOLLOWS)):
                _, story.status, story.reason = latest
    return stories


def out_of_touch(runs: Sequence[Run], accounts: Sequence[Account]) -> list[Run]:
    """The runs that were cut off from their shadow, and of which no log tells what came of it."""
    jobs = {job for account in accounts for job in account.out_of_touch}
    latest = {run.job: run for run in runs if run.job in jobs} if jobs else {}
    return [run for run in latest.values() if run.ended is None and not run.why]


def _statuses(accounts: Sequence[Account]) -> dict[str, tuple[float, str, str | None]]:
    statuses: dict[str, tuple[float, str, str | None]] = {}
    for account in accounts:
        for job, (seconds, status, reason) in account.statuses.items():
            when = account.lead.corrected(seconds)
            if job not in statuses or when > statuses[job][0] + _SLACK:
                statuses[job] = when, status, reason
    return statuses


def repeated_ids(jobs: Iterable[str | None], times: int = 2) -> set[str]:
    """Ids come nearly in order, so sorting them is quicker and smaller than counting them."""
    ids = sorted(filter(None, jobs))
    return set(compress(ids, map(eq, ids, islice(ids, times - 1, None))))


def _by_user(runs: list[Run]) -> list[list[Run]]:
    """Another user's job with the same id is another schedd's."""
    jobs: dict[str | None, list[Run]] = {}
    for run in runs:
        jobs.setdefault(run.user, []).append(run)
    return list(jobs.values())


def _story(job: str, runs: Sequence[Run]) -> Story:
    total: float = 0
    for run in runs:
        lost = run.lost_in_all or run.ran
        if lost and run.saved:
            lost = round(max(0, lost - run.saved), 3)
        if lost and (run.evicted or run.is_cut_short):
            total = round(total + lost, 3) if total else lost
    status = run.fate or (_GOES_ON if run.outcome in _UNENDED else None)
    return Story(job, run.user, runs, total, status)
