"""Puts each job's runs together as its story."""

from collections.abc import Iterable, Sequence

from protocol_model.analyses.explain.accounts import Account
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
    statuses: dict[str, tuple[float, str, str | None]] = {}
    for account in accounts:
        for job, (seconds, status, reason) in account.statuses.items():
            if job not in statuses or seconds - account.ahead > statuses[job][0] + _SLACK:
                statuses[job] = seconds - account.ahead, status, reason
    stopped = {job for job, (_, status, _) in statuses.items() if status != REQUEUED}
    by_id: dict[str, list[Run]] = {}
    notable = set(stopped)
    for run in runs:
        if run.job and run.outcome is UNRETIRED:
            notable.add(run.job)
        elif run.job and by_id.setdefault(run.job, same := [run]) is not same:
            by_id[run.job].append(run)
    shared = {job for account in accounts for job in account.shared if job}
    stories, split = [], set()
    for job, same in by_id.items():
        if len(same) == 1:
            if same[0].why or job in notable:
                stories.append(_story(job, same))
        elif len(jobs := by_origin(same)) > 1 or job in shared:
            split.add(job)
            told = (each for own in jobs for each in _by_user(own))
            stories += (_story(job, own) for own in told if any(run.why for run in own))
        elif job in notable or any(run.why for run in same):
            stories += (_story(job, own) for own in _by_user(same))
    mark_mixed(stories, shared, split)
    for job in split | shared:  # A status is known only by the id.
        statuses.pop(job, None)
    stories += (Story(j, None, []) for j in statuses if j in stopped and j not in by_id)
    for story in stories if statuses else ():
        last, latest = story.runs[-1] if story.runs else None, statuses.get(story.job)
        if latest and (not last or latest[0] > (last.began or last.seconds - FOLLOWS)):
            _, story.status, story.reason = latest
    return stories


def _by_user(runs: list[Run]) -> Iterable[list[Run]]:
    """Another user's job with the same id is another schedd's."""
    jobs: dict[str | None, list[Run]] = {}
    for run in runs:
        jobs.setdefault(run.user, []).append(run)
    return jobs.values()


def _story(job: str, runs: list[Run]) -> Story:
    total: float = 0
    for run in runs:
        lost = run.lost_in_all or run.ran
        if lost and not run.is_saved and (run.evicted or run.is_cut_short):
            total = round(total + lost, 3) if total else lost
    status = run.fate or (_GOES_ON if run.outcome in _UNENDED else None)
    return Story(job, run.user, runs, total, status)
