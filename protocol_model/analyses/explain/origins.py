"""Divides the runs under one id among the jobs of several schedds, or says that it cannot."""

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import combinations, pairwise

from protocol_model.analyses.explain.causes import FAILURE, LEASE_EXPIRED, VANISHED
from protocol_model.analyses.explain.results import NO_ORIGIN, Origin, Run, Story
from protocol_model.inputs.logs.lines import may_repeat

_MAY_BE_LOST = FAILURE, LEASE_EXPIRED
_SLACK = 10
"""Seconds by which two runs of one job may seem to overlap."""


def by_origin(runs: list[Run]) -> list[list[Run]]:
    """Where there are several jobs, runs that may be of any stay by themselves."""
    origins = dict.fromkeys(run.origin for run in runs)
    if not any(one.is_same(other) is False for one, other in combinations(origins, 2)):
        return [runs]
    leaders: dict[Origin, Origin] = {}
    for origin in sorted(origins, key=lambda origin: [not part for part in origin]):
        leaders[origin] = next((leaders[o] for o in leaders if o.is_same(origin)), origin)
    jobs: dict[Origin, list[Run]] = {}
    for run in runs:
        jobs.setdefault(leaders[run.origin], []).append(run)
    return list(jobs.values())


def mark_mixed(stories: Iterable[Story], shared: Container[object], split: Container[str]) -> None:
    """Once one id shows that there are several schedds, any other may hide two jobs too."""
    unnamed = [
        story
        for story in stories
        if len(story.runs) > 1
        and not any(r.origin.global_id or r.origin.schedd for r in story.runs)
    ]
    are_several = any(_overlap(story.runs) for story in unnamed)
    for story in unnamed:
        is_left_over = story.job in split and story.runs[0].origin == NO_ORIGIN
        story.is_mixed = are_several or is_left_over or story.job in shared


def _overlap(runs: Sequence[Run]) -> bool:
    """Whether two went on at once. On a startd, a lost run may outlast the start of the next."""
    spans = sorted(
        (run.startd or "", run.began, run.seconds)
        for run in runs
        if run.began and run.started_at and not (run.startd and run.cause in _MAY_BE_LOST)
    )
    for (startd, _, until), (other, began, _) in pairwise(spans):
        if startd == other and began < until - (0 if startd else _SLACK) and not may_repeat(began):
            return True
    # In one log, that reads as two starts and then two ends.
    return any(
        first.why is VANISHED and third.evicted and third.began is None
        for first, third in zip(runs, runs[2:], strict=False)
    )


def warnings(stories: Sequence[Story]) -> Iterator[str]:
    if mixed := list(dict.fromkeys(story.job for story in stories if story.is_mixed)):
        yield (
            "Jobs of several schedds seem to have the same id, and these logs do not tell them "
            f"apart: {', '.join(mixed[:5])}{' and others' * (len(mixed) > 5)}. Their stories may "
            "mix runs, and no restart loop is sought in them. Each job's own event log would tell."
        )
