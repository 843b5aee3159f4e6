"""What `explain` prints: the answer first, and what repeats only once."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import TypeVar

from rich.console import Console
from rich.table import Column, Table

from protocol_model.analyses.explain.results import Explanation, Run, Story
from protocol_model.inputs.logs.lines import Line
from protocol_model.report import explain as text
from protocol_model.report.terminal import plain
from protocol_model.wording import counted, duration

T = TypeVar("T")
FEW = 10
"""So many entries, or runs of a job, are told one by one."""
MOST_JOBS, MOST_FINDINGS, MOST_RUNS = 5, 3, 20
_PARTICULARS = re.compile(r"\S*[\d@]\S*")


def show(explanation: Explanation, out: Console, limit: int | None) -> None:
    """With a `limit`, so many of each list are printed, and none stands for others."""

    def say(*lines: str, style: str = "") -> None:
        for line in lines:
            out.print(plain(line.replace("\n", r"\n"), style))

    def quote(lines: Sequence[Line]) -> None:
        say(*(f"    {text.quoted(line)}" for line in lines), "", style="dim")

    def more(total: int, shown: int, noun: str) -> None:
        if total > shown:
            left = counted(total - shown, f"more {noun}")
            say(f"Not shown: {left}. Narrow with --job or --slot, or give --limit {total}.", "")

    say(text.answer(explanation), style="bold")
    if explanation.evictions:
        out.print(_table(explanation))
    say("")
    entries = _chosen(explanation.evictions, limit, FEW, _kind_of_entry, attrgetter("cause"))
    for *others, run in entries:
        say(f"{run.time} {text.where(run)}: {text.headline(run)}", style="bold")
        say(*(f"  {label:6}{detail}" for label, detail in text.details(run, explanation)))
        if others:
            since = f"since {others[0].time}{_lengths(others, 'after')}"
            say(f"  also  {len(others):,} more with this cause {since}{_of_jobs(others)}")
        quote(run.lines)
    noun = "eviction" if all(run.evicted for run in explanation.evictions) else "run"
    more(len(explanation.evictions), len(entries), noun)
    stories = text.stories(explanation)
    told = _chosen(stories, limit, MOST_JOBS, _kind_of_story)[: limit or MOST_JOBS]
    for story, *alike in told:
        say(text.story_line(story), style="bold")
        say(*(f"  {line}" for line in _runs(story.runs, limit)))
        if alike:
            say(f"  also {len(alike):,} more like it{_of_jobs(alike)}")
        say("")
    more(len(stories), len(told), "job")
    findings = text.findings(explanation)
    if limit is None:
        findings = [
            f for same in _alike(findings, attrgetter("code")) for f in same[:MOST_FINDINGS]
        ]
    for finding in findings[:limit]:
        say(f"{finding.code}: {finding.message}", style="yellow")
        quote(finding.lines)
    more(len(explanation.findings), len(findings[:limit]), "finding")
    misfits = explanation.unexplained[: FEW if limit is None else limit]
    for misfit in misfits:
        say(text.quoted(misfit.line), style="red")
        say(f"  {misfit.slot}: {text.problem(misfit)}. The model allows:")
        say(*(f"    {said}" for said in misfit.allowed), "")
    if left := explanation.unexplained_count - len(misfits):
        say(f"Not shown: {counted(left, 'more unexplained line')}. Raise --limit.", "")
    if explanation.unread_lines:
        say(text.unread(explanation), style="yellow")
        quote(explanation.unread[: 5 if limit is None else limit])
    say(*text.warnings(explanation), style="yellow")
    say(text.verdict(explanation), style="green" if explanation.is_complete else "bold red")


def _chosen(
    items: Sequence[T], limit: int | None, most: int, *kinds: Callable[[T], Hashable]
) -> list[list[T]]:
    """Lists of which one item is printed. The first of `kinds` to make at most `most` counts."""
    if limit is not None or len(items) <= most:
        return [[item] for item in items[:limit]]
    for kind in kinds:
        if len(groups := _alike(items, kind)) <= most:
            break
    return groups


def _alike(items: Iterable[T], kind: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[kind(item)].append(item)
    return list(groups.values())


def _kind_of_entry(run: Run) -> Hashable:
    return run.why, run.code, run.evicted, _gist(run.reason)


def _kind_of_story(story: Story) -> Hashable:
    if len(story.runs) > 1:
        return id(story)
    return tuple(map(text.ending, story.runs)), story.status, _gist(story.reason)


def _gist(reason: str | None) -> str | None:
    """Without the slot, the job and the figures that HTCondor puts in."""
    return reason and _PARTICULARS.sub("", reason)


def _of_jobs(items: Sequence[Run] | Sequence[Story]) -> str:
    jobs = list(dict.fromkeys(each.job for each in items if each.job))
    others = f" and {len(jobs) - 3:,} more" if len(jobs) > 3 else ""
    return f": job{'s' * (len(jobs) > 1)} {', '.join(jobs[:3])}{others}" if jobs else ""


def _runs(runs: Sequence[Run], limit: int | None) -> Iterator[str]:
    if limit is None and len(runs) > FEW:
        streaks = [list(same) for _, same in groupby(runs, text.ending)]
    else:
        streaks = [[run] for run in runs]
    most = FEW if limit is None else max(limit, MOST_RUNS)
    if earlier := sum(map(len, streaks[:-most])):
        yield f"... {counted(earlier, 'earlier run')}"
    yield from map(_streak, streaks[-most:])


def _streak(runs: Sequence[Run]) -> str:
    if len(runs) == 1:
        return text.run_line(runs[0])
    lengths = _lengths(runs, "for")
    span = f"from {runs[0].started_at or runs[0].time} to {runs[-1].evicted_at or runs[-1].time}"
    return f"{len(runs):,} runs {span}{lengths}, on {text.places(runs)}: {text.ending(runs[0])}"


def _lengths(runs: Sequence[Run], preposition: str) -> str:
    """Runs that all end after the same time point to a limit."""
    times = [run.ran for run in runs if run.ran is not None]
    if len(times) < len(runs):
        return ""
    ends = dict.fromkeys(map(duration, (min(times), max(times))))
    return f", {preposition} {' to '.join(ends)}{' each' * (len(runs) > 1)}"


def _table(explanation: Explanation) -> Table:
    counts = (Column(heading, justify="right", no_wrap=True) for heading in text.COUNTS)
    cause, where = Column("cause", no_wrap=True), Column("where", overflow="fold")
    table = Table(cause, *counts, where, box=None, pad_edge=False)
    for row in text.summary(explanation):
        table.add_row(*map(plain, row))
    return table
