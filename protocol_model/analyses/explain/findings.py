"""Loops, and matches that came to nothing."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from operator import attrgetter

from msgspec.structs import replace

from protocol_model.analyses.explain.causes import (
    FAILURE,
    NODE_STOPPED,
    RANK,
    REPEATED,
    STALE_AD_RACE,
    UNKNOWN,
    USER_COMMAND,
    USER_PRIORITY,
)
from protocol_model.analyses.explain.matches import REQUEST_DELAY, Matches, Record, between
from protocol_model.analyses.explain.requests import ANY_SLOT, REFUSALS_IN_A_LOOP
from protocol_model.analyses.explain.results import Finding, Pattern, Run, Story
from protocol_model.analyses.explain.startd import Startd
from protocol_model.analyses.explain.stories import repeated_ids
from protocol_model.inputs.logs.lines import SKEW, Line, stamp_of
from protocol_model.inputs.logs.match_logs import Kind
from protocol_model.inputs.logs.start_log import parent_of

TURNS_IN_A_LOOP = 3
HAND_OVER = 30
"""Seconds between an eviction and the start of the job that it made room for, in an event log."""
GRACE = 10
"""Seconds that the logs must go on after a match for its request to count as missing."""
LONGEST_SILENCE = 3600
"""Seconds after its last line for which a StartLog is taken to be the current one."""
REFUSAL_ADVICE = (
    "Nothing remembers a refusal, so it can go on for ever. Compare START with the job; on a "
    "partitionable slot START must also hold for the dynamic slot, cut to the job's size."
)


def _finding(
    code: Pattern,
    message: str,
    lines: Sequence[Line],
    slots: Iterable[str],
    jobs: Iterable[str | None],
    count: int = 0,
) -> Finding:
    known = tuple(dict.fromkeys(filter(None, jobs)))
    ends = tuple(dict.fromkeys((lines[0], lines[-1])))
    return Finding(code, message, count or len(lines), tuple(dict.fromkeys(slots)), known, ends)


def _about(code: Pattern, message: str, evictions: Sequence[Run]) -> Finding:
    lines = evictions[0].lines[-1], evictions[-1].lines[-1]
    slots, jobs = map(attrgetter("slot"), evictions), map(attrgetter("job"), evictions)
    return _finding(code, message, lines, filter(None, slots), jobs, len(evictions))


def restart_loops(stories: Sequence[Story]) -> Iterator[Finding]:
    for story in stories:
        same = [run for run in story.runs if run.evicted and run.cause != USER_COMMAND]
        same = [run for run in same if run.why not in (REPEATED, NODE_STOPPED)]
        same[1:] = [run for before, run in pairwise(same) if not _are_nodes(before, run)]
        if len(same) > 1:
            causes = ", ".join(dict.fromkeys(str(each.cause) for each in same))
            message = f"Job {story.job} was evicted, started again and evicted: {len(same)} times"
            yield _about(Pattern.RESTART_LOOP, f"{message} in all ({causes}).", same)


def _are_nodes(one: Run, other: Run) -> bool:
    """Of a parallel job, which start together on several slots."""
    if one.slot == other.slot or not (one.slot and other.slot and one.began and other.began):
        return False
    return abs(one.began - other.began) < min(one.seconds, other.seconds) - other.began - 1


def failing_jobs(evictions: Sequence[Run], stories: Sequence[Story]) -> Iterator[Finding]:
    """A job that takes slot after slot, and is not itself evicted from them, must be failing."""
    suspects = repeated_ids((run.gainer.job for run in evictions if run.gainer), TURNS_IN_A_LOOP)
    failures = {
        story.job: failed
        for story in stories
        if len(story.runs) >= TURNS_IN_A_LOOP
        and len(failed := [run for run in story.runs if run.cause == FAILURE]) >= TURNS_IN_A_LOOP
    }
    if not (suspects or failures):
        return
    victims: dict[str | None, list[Run]] = defaultdict(list)
    evicted: Counter[str | None] = Counter()
    successors: dict[tuple[object, ...], list[Run]] = defaultdict(list)
    for run in chain.from_iterable(failures.values()):
        if run.began is not None:
            successors[run.machine, run.slot, run.began // HAND_OVER].append(run)
    for run in evictions:
        evicted[run.job] += run.evicted and run.cause != FAILURE
        may_be = run.cause == UNKNOWN and run.slot  # Else any job on its machine would fit.
        if run.evicted and (may_be or run.cause in (RANK, USER_PRIORITY, STALE_AD_RACE)):
            victims[run.gainer.job if run.gainer else _successor(run, successors)].append(run)
    for job in sorted(suspects | failures.keys()):
        lost = victims[job]
        if len(lost) >= TURNS_IN_A_LOOP and (job in failures or evicted[job] < len(lost) / 2):
            message = (
                f"Job {job} keeps failing and going back to the queue, and has evicted "
                f"{len(lost)} other jobs to start again. Hold it. To stop this in general, limit "
                "NumJobStarts in SYSTEM_PERIODIC_HOLD."
            )
            found = _about(Pattern.FAILING_JOB, message, lost)
            yield replace(found, jobs=(job, *found.jobs))


def _successor(run: Run, starting: Mapping[tuple[object, ...], list[Run]]) -> str | None:
    turn = (run.ended or run.seconds) // HAND_OVER
    near = (starting.get((run.machine, run.slot, turn + step), ()) for step in (-1, 0, 1))
    for other in chain.from_iterable(near):
        if other.job != run.job and -5 <= (other.began or 0) - (run.ended or 0) <= HAND_OVER:
            return other.job
    return None


@dataclass(slots=True)
class _Feud:
    """Two users' evictions of each other, summed up in one pass since there may be very many."""

    first: Run
    last: Run
    turns: int = 1
    jobs: list[str | None] = field(default_factory=list)
    slots: list[str | None] = field(default_factory=list)


def mutual_evictions(evictions: Sequence[Run]) -> Iterator[Finding]:
    feuds: dict[tuple[str, str], _Feud] = {}
    for run in filter(attrgetter("gainer"), evictions):
        loser, winner = run.user, run.gainer and run.gainer.user
        if run.evicted and loser and winner and loser != winner:
            pair = (loser, winner) if loser < winner else (winner, loser)
            feud = feuds.get(pair) or feuds.setdefault(pair, _Feud(run, run))
            if feud.turns < TURNS_IN_A_LOOP and feud.last.user != loser:
                feud.turns += 1
            feud.last = run
            feud.jobs.append(run.job)
            feud.slots.append(run.slot)
    for (one, other), feud in feuds.items():
        if feud.turns >= TURNS_IN_A_LOOP:
            count, lines = len(feud.jobs), (feud.first.lines[-1], feud.last.lines[-1])
            message = (
                f"{one} and {other} evict each other in turn: {count} evictions. A margin in "
                "PREEMPTION_REQUIREMENTS, such as RemoteUserPrio > SubmitterUserPrio * 1.2, "
                "stops that for priority preemption."
            )
            slots = filter(None, feud.slots)
            yield _finding(Pattern.MUTUAL_EVICTION, message, lines, slots, feud.jobs, count)


def refusal_loops(startd: Startd, matches: Matches) -> Iterator[Finding]:
    """Those that the StartLog shows, then any that only the SchedLog does."""
    told: set[tuple[str, str]] = set()
    for run in startd.requests.loops:
        records = matches.family(Kind.REFUSAL, startd.name, run.slot) or matches.family(
            Kind.MATCH, startd.name, run.slot
        )
        jobs = [each.job for each in between(records, run.begins - 2, run.ends + 2)]
        told |= {(run.slot, job) for job in jobs}
        whose = f" for job {', '.join(list(dict.fromkeys(jobs))[:5])}" if jobs else ""
        message = f"{run.slot} was matched and refused {run.count} requests in a row{whose}."
        lines = run.first, run.last
        yield _finding(
            Pattern.REFUSAL_LOOP, f"{message} {REFUSAL_ADVICE}", lines, [run.slot], jobs, run.count
        )
    for slot, refusals in _by_job(Kind.REFUSAL, startd, matches):
        job, lines_of_job = refusals[0].job, [each.line for each in refusals]
        if len(refusals) >= REFUSALS_IN_A_LOOP and (parent_of(slot), job) not in told:
            message = f"Job {job} was matched with {slot} and refused {len(refusals)} times."
            yield _finding(
                Pattern.REFUSAL_LOOP, f"{message} {REFUSAL_ADVICE}", lines_of_job, [slot], [job]
            )


def _by_job(kind: Kind, startd: Startd, matches: Matches) -> Iterator[tuple[str, list[Record]]]:
    groups: dict[tuple[str, str, str], list[Record]] = defaultdict(list)
    for slot in _slots(kind, startd, matches):
        for each in matches.of(kind, startd.name, slot):
            groups[slot, each.job, each.submitter].append(each)
    return ((slot, records) for (slot, *_), records in groups.items())


def _slots(kind: Kind, startd: Startd, matches: Matches) -> list[str]:
    return [slot for k, machine, slot in matches.records if (k, machine) == (kind, startd.name)]


def never_requested(startd: Startd, matches: Matches) -> Iterator[Finding]:
    last = startd.logs[-1].last_line
    ends = startd.clock(last)
    begins = startd.lives[0].begins
    covered = min(
        max(ends, matches.negotiator_ends[startd.name]) - GRACE,
        startd.lives[-1].exits or ends + LONGEST_SILENCE,
    )
    lost: dict[tuple[str, str], list[tuple[str, Record]]] = defaultdict(list)
    for slot in dict.fromkeys(map(parent_of, _slots(Kind.MATCH, startd, matches))):
        answers = [
            *startd.requests.times[slot],
            *startd.requests.times[ANY_SLOT],
            *(r.seconds for r in matches.family(Kind.REFUSAL, startd.name, slot)),
        ]
        shadows = matches.family(Kind.SHADOW_STARTS, startd.name, slot)
        made = matches.family(Kind.MATCH, startd.name, slot)
        for match in _unanswered(_by_outcome(made, slot, matches.starts[startd.name]), answers):
            ran = match.seconds > ends and between(shadows, match.seconds, match.seconds + SKEW)
            if begins <= match.seconds <= covered and not ran:
                lost[match.job, match.submitter].append((slot, match))
    for (job, submitter), found in lost.items():
        slots, records = zip(*found, strict=True)
        caveat = f", which ends at {stamp_of(last)}" if records[0].seconds > ends else ""
        message = (
            f"Job {job} of {submitter} was matched with {', '.join(dict.fromkeys(slots))}, but no "
            f"request for the claim is in the StartLog{caveat}. The schedd dropped the match or "
            "could not connect. If the job stays idle with Matched = true, it was given a null "
            "claim id: look for WantClaiming = false or an offline ad."
        )
        yield _finding(Pattern.NEVER_REQUESTED, message, [r.line for r in records], slots, [job])


def _by_outcome(
    matches: list[Record], slot: str, starts: Mapping[Hashable, list[float]]
) -> tuple[list[Record], list[Record]]:
    """Those whose job then began on the slot, and the rest."""
    by_job: dict[str, list[Record]] = defaultdict(list)
    for match in matches:
        by_job[match.job].append(match)
    idle = {
        match
        for job, same in by_job.items()
        for match in _pair_off(same, sorted(starts.get((job, slot), ())), 1, SKEW)[0]
    }
    return [m for m in matches if m not in idle], [m for m in matches if m in idle]


def _unanswered(groups: Iterable[list[Record]], requests: list[float]) -> Iterator[Record]:
    """A request names no job, so the likelier group of matches has first pick. Prompt requests
    are paired off first, then those on a skewed clock, then slow ones."""
    for matches in groups:
        for early, late in ((0, GRACE), (1, GRACE), (SKEW, SKEW), (1, REQUEST_DELAY)):
            matches, requests = _pair_off(matches, sorted(requests), early, late)
        yield from matches


def _pair_off(
    matches: list[Record], requests: list[float], early: float, late: float
) -> tuple[list[Record], list[float]]:
    """What is left if each request answers the last match that it is not too early or late for."""
    waiting: list[Record] = []
    spare: list[float] = []
    upcoming = matches[::-1]
    for asked in requests:
        while upcoming and upcoming[-1].seconds <= asked + early:
            waiting.append(upcoming.pop())
        if waiting and asked - waiting[-1].seconds <= late:
            waiting.pop()
        else:
            spare.append(asked)
    return waiting + upcoming[::-1], spare
