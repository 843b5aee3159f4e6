"""Puts each job's runs together as its story."""

from collections.abc import Sequence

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
    by_id: dict[str, Story] = {}
    notable, unsettled = set(stopped), {}
    for run in runs:  # Most jobs have one run, and it settles their story.
        if not run.job:
            continue
        job = run.job
        if run.outcome is UNRETIRED:
            notable.add(job)
        elif story := by_id.get(job):
            story.runs.append(run)
            unsettled[job] = story.runs
        else:
            by_id[job] = story = _story(job, [run])
            if not run.why:
                unsettled[job] = story.runs
    shared = {job for account in accounts for job in account.shared if job}
    namesakes: list[Story] = []
    split = set()
    for job, same in unsettled.items():
        if len(jobs := by_origin(same)) > 1 or job in shared:
            split.add(job)
            told = [each for own in jobs for each in _by_user(own) if any(run.why for run in each)]
        else:
            told = _by_user(same) if job in notable or any(run.why for run in same) else []
        if told:
            by_id[job] = _story(job, told[0])
            namesakes += (_story(job, own) for own in told[1:])
        else:
            del by_id[job]
    stories = [*by_id.values(), *namesakes]
    mark_mixed([*(by_id[job] for job in unsettled if job in by_id), *namesakes], shared, split)
    for job in split | shared:  # A status is known only by the id.
        statuses.pop(job, None)
    stories += (Story(j, None, []) for j in statuses if j in stopped and j not in by_id)
    for story in stories if statuses else ():
        last, latest = story.runs[-1] if story.runs else None, statuses.get(story.job)
        if latest and (not last or latest[0] > (last.began or last.seconds - FOLLOWS)):
            _, story.status, story.reason = latest
    return stories


def _by_user(runs: list[Run]) -> list[list[Run]]:
    """Another user's job with the same id is another schedd's."""
    jobs: dict[str | None, list[Run]] = {}
    for run in runs:
        jobs.setdefault(run.user, []).append(run)
    return list(jobs.values())


def _story(job: str, runs: list[Run]) -> Story:
    total: float = 0
    for run in runs:
        lost = run.lost_in_all or run.ran
        if lost and not run.is_saved and (run.evicted or run.is_cut_short):
            total = round(total + lost, 3) if total else lost
    status = run.fate or (_GOES_ON if run.outcome in _UNENDED else None)
    return Story(job, run.user, runs, total, status)
