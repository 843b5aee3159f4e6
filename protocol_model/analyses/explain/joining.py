"""Joins what several logs say of a run into one."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain

from protocol_model.analyses.explain import causes
from protocol_model.analyses.explain.accounts import Account, cluster_of
from protocol_model.analyses.explain.causes import COMPLETED, HELD, REMOVED, REQUEUED, Weight
from protocol_model.analyses.explain.clocks import NO_LEAD, Clocks
from protocol_model.analyses.explain.results import (
    EVICTED,
    EXITED,
    LOST,
    UNRETIRED,
    Origin,
    Run,
)
from protocol_model.inputs.logs.lines import (
    HOUR,
    SKEW,
    elapsed,
    is_number,
    is_same_host,
    may_repeat,
)
from protocol_model.inputs.logs.parts import Kind
from protocol_model.inputs.logs.start_log import parent_of

ORDER = (
    Kind.EVENTS, Kind.EVENT_ADS, Kind.SHADOW, Kind.SCHED, Kind.START, Kind.STARTER, Kind.JOB_ADS
)  # fmt: skip
"""The first account's clock is everyone's, and where accounts differ in a detail it is right."""
_SLACK = 10
"""Seconds by which two logs' spans of one run may miss each other, once their clocks agree."""
_NEIGHBOURS = 4
_ANY_SLOT = "*"
"""What a run is compared with if its log does not name the slot."""
_NO_ORDER = causes.UNKNOWN, causes.FAILURE


def joined(accounts: Sequence[Account], clocks: Clocks) -> list[Run]:
    """Every run once. It sets each account's `lead`."""
    first, *others = sorted(accounts, key=lambda account: ORDER.index(account.kind))
    if not others or first.kind is others[-1].kind is Kind.START:
        return list(chain(*(runs for a in (first, *others) for runs in (a.undated, a.runs))))
    known = _Known()
    for account in first, *others:
        runs = [run for run in account.runs if run.outcome is not UNRETIRED]
        if first.shared:  # The next start under such an id does not show that a run was lost.
            runs = [r for r in runs if not (r.why is causes.VANISHED and r.job in first.shared)]
        if account.kind is not first.kind or first.kind not in (Kind.START, Kind.STARTER):
            moments = (
                moment
                for run in runs
                if known.may_have(run)
                for moment in _moments(run, (run.slot, None) if run.slot else (_ANY_SLOT,))
            )
            account.lead = clocks.ahead(account.name, moments, first.name, known.moments) or NO_LEAD
        corrected = account.lead.corrected
        for run in (*account.runs, *account.undated) if account.lead != NO_LEAD else ():
            run.seconds = corrected(run.seconds)
            run.began = run.began and corrected(run.began)
            run.ended = run.ended and corrected(run.ended)
        has_codes = account.kind in (Kind.EVENTS, Kind.EVENT_ADS, Kind.JOB_ADS)
        for run in runs:
            if (
                run.why
                and run.why.weight is Weight.ACCESS_POINT
                and not (has_codes and run.evicted)
            ):
                run.why = run.why._replace(weight=Weight.INDIRECT)
        known.take(runs, corrected(account.ends))
        known.aside += (run for run in account.runs if run.outcome is UNRETIRED)
        known.take_undated(account.undated)
    if parallel := {cluster for account in accounts for cluster in account.parallel}:
        for nodes in _nodes(known.until, parallel):
            lead = max(nodes, key=_authority)  # The others were stopped because this one was.
            for node in nodes:
                if node is not lead:
                    _join(lead, node)
                    del known.until[node]
            lead.job = min(node.job or "" for node in nodes)
    return [*known.aside, *known.until]


def _nodes(until: Mapping[Run, float], parallel: Container[str]) -> list[list[Run]]:
    """Each run of a parallel job, as its slots saw it."""
    runs = [run for run in until if run.slot and cluster_of(run.job) in parallel]
    groups: dict[str, list[list[Run]]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.began or run.seconds):
        known = groups[cluster_of(run.job)]
        if known and _runs_beside(run, known[-1][0], until[known[-1][0]]):
            known[-1].append(run)
        else:
            known.append([run])
    return list(chain(*groups.values()))


def _runs_beside(node: Run, first: Run, until: float) -> bool:
    """A startd's history gives every node the first one's slot, so that cannot rule one out."""
    if node.origin.is_same(first.origin) is False:
        return False
    is_elsewhere = node.slot != first.slot or not is_same_host(node.machine, first.machine)
    if node.began is None or first.began is None:
        return is_elsewhere and node.seconds <= until + _SLACK
    starts_with_it = is_elsewhere and node.began == first.began
    return starts_with_it or node.began < min(until, first.began + SKEW)


def _moments(run: Run, slots: Sequence[str | None]) -> Iterator[tuple[Hashable, float]]:
    for side, seconds in enumerate((run.began, run.ended)):
        if seconds is not None and run.job:
            yield from (((run.job, slot, side), seconds) for slot in slots)


class _Known:
    def __init__(self) -> None:
        self.until: dict[Run, float] = {}
        """Each run's end, or the end of the log that leaves it running."""
        self.aside: list[Run] = []
        self.moments: dict[Hashable, list[float]] = defaultdict(list)
        self.by_job: dict[str | None, list[Run]] = defaultdict(list)
        self.by_slot: dict[str | None, list[Run]] = defaultdict(list)
        self._sorted: set[int] = set()

    def may_have(self, run: Run) -> bool:
        """Another schedd's job with the same id is on other machines, and tells of no clock."""
        return any(_may_be_one(run, other) for other in self.by_job.get(run.job, ()))

    def take(self, runs: Sequence[Run], log_ends: float) -> None:
        """The closest pairs are joined first, and no run is joined twice."""
        self._sorted.clear()
        pairs: list[tuple[float, int, Run, Run]] = []
        for run in runs:
            until = run.ended or log_ends
            others = self._near(self.by_job[run.job] if run.job else self.by_slot[run.slot], until)
            if run.job and self.by_job[None]:
                others += (o for o in self._near(self.by_slot[run.slot], until) if not o.job)
            for other in others:
                if (distance := _distance(run, until, other, self.until[other])) is not None:
                    pairs.append((distance, len(pairs), run, other))
        paired: set[Run] = set()
        for *_, run, other in sorted(pairs):
            if run not in paired and other not in paired:
                paired |= {run, other}
                if not other.job and run.job:
                    self.by_job[run.job].append(other)
                if not other.slot and run.slot:
                    self.by_slot[run.slot].append(other)
                _join(other, run)
                self.until[other] = other.ended or max(self.until[other], log_ends)
        for run in runs:
            if run not in paired:
                self.until[run] = run.ended or log_ends
                self.by_job[run.job].append(run)
                self.by_slot[run.slot].append(run)
                for key, seconds in _moments(run, (run.slot, _ANY_SLOT)):
                    self.moments[key].append(seconds)

    def _near(self, runs: list[Run], seconds: float) -> list[Run]:
        if len(runs) <= 2 * _NEIGHBOURS:
            return runs[:]
        if id(runs) not in self._sorted:
            self._sorted.add(id(runs))
            runs.sort(key=self.until.__getitem__)
        place = bisect_left(runs, seconds, key=self.until.__getitem__)
        return runs[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS]

    def take_undated(self, runs: Iterable[Run]) -> None:
        """They add nothing where other logs have as many early ends in their span."""
        by_job: dict[tuple[str | None, Origin], list[Run]] = defaultdict(list)
        for run in runs:
            by_job[run.job, run.origin].append(run)
        for (job, origin), vague in by_job.items():
            began, ended = vague[0].began or 0, vague[0].ended or 0
            since, until = began - HOUR * may_repeat(began), ended + HOUR * may_repeat(ended)
            told = [
                run
                for run in self.by_job[job]
                if since - 1 <= self.until[run] and (run.began or run.seconds) <= until + 1
                if run.origin.is_same(origin) is not False
            ]
            told.sort(key=lambda run: (run.began or run.seconds, self.until[run]))
            for last in [run for run in told if vague[0].lines[0] in run.lines][-1:]:
                told.remove(last)  # The ad's last run, with which the span ends.
            left = defaultdict(list)
            for run in vague:
                left[run.cause].append(run)
            spare = [run for run in told if not (left[run.cause] and left[run.cause].pop())]
            rest = [run for same in left.values() for run in same]
            rest.sort(key=lambda run: run.cause != causes.UNKNOWN)
            if len(rest) == len(spare) and len({run.why for run in rest}) == 1:
                for run, other in zip(spare, rest, strict=True):
                    if run.why and other.why and other.why.weight > run.why.weight:
                        run.why, run.code = other.why, other.code
            lost = (vague[0].lost_in_all or 0) - sum(run.ran or 0 for run in told)
            for run in rest[len(spare) :]:
                run.lost_in_all, lost = max(0, lost), 0
                self.until[run] = ended
                self.by_job[job].append(run)


def _may_be_one(one: Run, other: Run) -> bool:
    if one.origin.is_same(other.origin) is False:
        return False
    return is_same_host(one.machine, other.machine)


def _may_be_one_slot(one: str | None, other: str | None) -> bool:
    """An older schedd names the partitionable slot from which it had a dynamic one cut."""
    return not (one and other) or one in (other, parent_of(other)) or other == parent_of(one)


def _distance(one: Run, until: float, other: Run, other_until: float) -> float | None:
    """None unless they may be the same run."""
    if one.startd and other.startd:
        return None
    if not (_may_be_one_slot(one.slot, other.slot) and _may_be_one(one, other)):
        return None
    begins, other_begins = one.began or one.seconds, other.began or other.seconds
    # Where summer time ends, a run may end before it began.
    apart = max(min(begins, until) - other_until, min(other_begins, other_until) - until)
    is_vague = one.began is None or other.began is None
    if apart > (SKEW if is_vague else _SLACK):
        return None
    sides = (one.began, other.began), (one.ended, other.ended)
    gaps = [abs(mine - theirs) for mine, theirs in sides if mine and theirs]
    return max(apart, 0) * 10 + (sum(gaps) / len(gaps) if gaps else SKEW)


def _join(run: Run, other: Run) -> None:
    """A StartLog's entry keeps its times. Otherwise the earlier account's details stand."""
    teller = max(run, other, key=_authority)
    if teller.cause == causes.USER_COMMAND:
        teller = next(filter(_was_ended_by_its_machine, (run, other)), teller)
    timer = max(run, other, key=lambda r: (bool(r.startd and r.why), bool(r.why), bool(r.ended)))
    ender = timer if timer.evicted else teller if teller.is_cut_short else timer
    is_both = causes.MADE_ROOM in (run.why, other.why) and teller.cause == causes.USER_PRIORITY
    why = causes.PRIORITY_OR_RANK if is_both else teller.why
    if why and not timer.evicted and teller is not timer:
        timer.ends_for(why)
    run.why, run.seconds, run.time = why, timer.seconds, timer.time
    run.evicted_at = ender.evicted_at or run.evicted_at or other.evicted_at
    run.ran = next((r.ran for r in (ender, run, other) if r.ran is not None), None)
    run.evicted = run.evicted or other.evicted
    run.outcome = EVICTED if run.evicted else ender.outcome
    run.lines += other.lines
    run.origin = run.origin.joined(other.origin)
    run.notes += tuple(note for note in other.notes if note not in run.notes)
    if run.fate == REQUEUED and other.fate in (HELD, REMOVED):
        run.fate = other.fate
    if other.slot and run.slot == parent_of(other.slot):
        run.slot = other.slot
    if run.machine and other.machine and is_number(run.machine):
        run.machine = other.machine
    for detail in _DETAILS:
        if not getattr(run, detail):
            setattr(run, detail, getattr(other, detail))
    if run.ran is None and run.began and run.ended and run.outcome is not LOST:
        run.ran = elapsed(run.began, run.ended)


_DETAILS = (
    "job", "user", "machine", "slot", "began", "started_at", "ended", "retired_at", "fate", "code",
    "reason", "saved", "gainer", "startd", "was_stopped", "claimed_at", "requested_at",
    "order",
)  # fmt: skip


def _was_ended_by_its_machine(run: Run) -> bool:
    """Then a hold or a removal came too late to be the cause, though the run gets its code."""
    return run.evicted and not run.was_stopped and _authority(run)[1] is Weight.STARTD


def _authority(run: Run) -> tuple[bool, int]:
    """A cause for retiring gives way to any for the end."""
    return run.is_cut_short, run.why.weight if run.why else -1


def settle(run: Run) -> None:
    """What follows only from two logs together."""
    if run.fate == COMPLETED and run.why in (causes.UNTOLD, causes.EXITED) and not run.evicted:
        run.why, run.outcome = None, EXITED  # The signal or the error was its own.
    elif run.fate == COMPLETED and (run.evicted or run.why is causes.UNSIGNALLED) and run.startd:
        run.evicted, run.evicted_at = False, None
        run.outcome = "was told to leave, but ran to its end"
        run.why = run.why if run.retired_at or run.cause not in _NO_ORDER else None
    elif run.was_stopped and run.fate == REQUEUED and run.cause == causes.UNKNOWN:
        # A ShadowLog that has the eviction would have had the schedd's signal, and so a cause.
        is_unasked = run.began and any(b"is being evicted" in line.raw for line in run.lines)
        run.why = causes.VACATED_BY_SHADOW if is_unasked else causes.VACATED_BY_SCHEDD
