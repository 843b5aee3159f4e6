"""The long run, in which jobs end and others like them take their place in the queue.

It is one seeded simulation of the exact cycle. It can show a violation, but prove nothing.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from random import Random
from statistics import fmean

from protocol_model.allocation.candidates import Candidates
from protocol_model.allocation.expressions import Question
from protocol_model.allocation.policy import Policy
from protocol_model.allocation.pool import NOBODY, Slot, SlotType, State, as_slots
from protocol_model.allocation.ties import LimitReached, Limits, Ties
from protocol_model.allocation.view import View
from protocol_model.analyses.outcomes import properties
from protocol_model.analyses.outcomes.defrag import RATE, Defrag, with_draining_kinds
from protocol_model.analyses.outcomes.graph import Graph, cycles
from protocol_model.analyses.outcomes.knobs import Values
from protocol_model.analyses.outcomes.overview import Overview
from protocol_model.analyses.outcomes.pool import LEAST_PRIORITY
from protocol_model.analyses.outcomes.prediction import scope_of
from protocol_model.analyses.outcomes.request import Request
from protocol_model.analyses.outcomes.schedd_limits import too_many_running
from protocol_model.analyses.results import Result, Verdict
from protocol_model.wording import counted

GENERATIONS = 24
"""The simulation lasts so many times as long as a job. Its first half is not counted."""
LARGE_JOBS_START = "large-jobs-start", "A job that fits a machine does not starve on its fragments."
_WORKLIFE = Question("MY.CLAIM_WORKLIFE", "CLAIM_WORKLIFE")


@dataclass(frozen=True)
class Holding:
    mean: float
    least: float
    most: float
    quota: float | None = None


@dataclass(frozen=True)
class Turnover:
    hours: float
    """How much time was simulated."""
    seed: int
    drains: int
    groups: dict[str, Holding]
    users: dict[str, Holding]
    results: tuple[Result, ...]
    scope: str
    gaps: tuple[str, ...]


def turnover(request: Request, limits: Limits, job_hours: float = 1.0, seed: int = 0) -> Turnover:
    run = _Simulation(request, limits, job_hours * 3600, Random(seed))
    with suppress(LimitReached):
        run.simulate()
    hours, late = len(run.history) * run.interval / 3600, run.history[len(run.history) // 2 :]
    assumed = (
        f"a simulation of {hours:g} hours with seed {seed}, and not exact",
        f"jobs end at random after {job_hours:g} h on average, and are replaced by their like",
        "real priorities follow usage",
    )
    pool = replace(run.pool, assumptions=run.pool.assumptions[1:])
    scope = scope_of(pool, request.rules, assumed)
    capped = too_many_running(pool, (each.state for each in dict.fromkeys(run.history)))
    gaps = tuple(dict.fromkeys([*run.gaps, *capped, *run.policy.evaluator.gaps.values()]))
    is_long_enough = hours >= GENERATIONS * job_hours / 2

    def result(name: str, description: str, failures: Iterator[str]) -> Result:
        if gaps or not is_long_enough:
            return Result(name, description, Verdict.UNKNOWN, scope, notes=gaps or (_TOO_SHORT,))
        found = tuple(f"In the simulation, {each}." for each in failures)
        verdict = Verdict.VIOLATED if found else Verdict.UNKNOWN
        return Result(name, description, verdict, scope, notes=found or (_NOT_SEEN,))

    def holding(figures: list[float], quota: float | None = None) -> Holding:
        return Holding(fmean(figures), min(figures), max(figures), quota)

    last = Overview(run.view(late[-1].state if late else pool.first))
    ledgers = [each.ledger for each in late] or [last.ledger]
    reachable = next(each for each in properties.builtin() if each.name == "quota-reachable")
    return Turnover(
        hours,
        seed,
        run.defrag.drains,
        {
            group.name: holding([each.subtree_usage[group] for each in ledgers], last.quota(group))
            for group in (pool.root.subtree() if last.groups else ())
        },
        {s.name: holding([each.usage[s] for each in ledgers]) for s in pool.submitters},
        (
            result(reachable.name, reachable.description, run.lasting(reachable, late)),
            result(*LARGE_JOBS_START, run.starved(late)),
        ),
        scope,
        gaps,
    )


_NOT_SEEN = "The simulation shows no violation, which is no proof."
_TOO_SHORT = "The time ran out before enough was simulated."


class _Cycle:
    def __init__(self, after: View, fitted: set[int], has_started: bool) -> None:
        self.state, self.ledger = after.state, Overview(after).ledger
        self.fitted = fitted | {batch for batch, count in after.running.items() if count}
        """The batches that ran, or for which a slot was free."""
        self.has_started = has_started


class _Simulation:
    def __init__(self, request: Request, limits: Limits, job_seconds: float, draw: Random) -> None:
        # A pool of its own, since the priorities will move.
        own = replace(request, long_run=True).pool
        self.pool = replace(with_draining_kinds(own), keeps_children=True)
        self.gaps = [gap for gap in self.pool.gaps if RATE not in gap and "HALFLIFE" not in gap]
        self.policy, self.job_seconds, self.draw = (
            Policy(self.pool, request.rules),
            job_seconds,
            draw,
        )
        self.candidates = Candidates(self.policy)
        self.ties = Ties(replace(limits, progress=self._tell), draw=draw)
        self.progress = limits.progress
        self.defrag = Defrag(request.site, self.policy, self.gaps)
        negotiator = Values(request.site.negotiators[0], self.gaps)
        self.interval = max(negotiator.number("NEGOTIATOR_INTERVAL", 0) or 60, 20)
        self.half_life = negotiator.number("PRIORITY_HALFLIFE", 0) or 86400
        self.history: list[_Cycle] = []

    def _tell(self, _: str) -> None:
        self.progress(f"hours simulated: {len(self.history) * self.interval / 3600:.1f}")

    def view(self, state: State) -> View:
        return View(self.candidates, state)

    def simulate(self) -> None:
        state, is_quiet = Graph(self.candidates, self.ties).last[0], False
        steps = round(GENERATIONS * self.job_seconds / self.interval)
        every = max(1, round(self.job_seconds / self.interval))
        for step in range(steps):
            self.ties.spend()
            slots = self._after_jobs_end(state)
            self.defrag.act(slots, self.interval)
            ended = state._replace(slots=as_slots(slots))
            if step % every == every - 1:
                self._update_priorities(self.view(ended), every * self.interval)
            elif is_quiet and ended == state:
                self.history.append(self.history[-1])
                continue
            free = [slot for slot, _ in ended.slots if slot.is_free]
            unlike = set(map(self.policy.like_batch, range(len(self.pool.batches))))
            fitted = {b for b in unlike if any(self.policy.matches(slot, b) for slot in free)}
            (edge,) = cycles(self.candidates, self.ties, ended)
            state, is_quiet = edge.target, edge.target == ended
            self.history.append(_Cycle(self.view(state), fitted, bool(edge.served)))

    def _update_priorities(self, view: View, seconds: float) -> None:
        """Accountant::UpdateOnePriority."""
        kept = 0.5 ** (seconds / self.half_life)
        for each in self.pool.submitters:
            real = kept * each.priority / each.factor + (1 - kept) * view.usage(each)
            each.priority = max(real, LEAST_PRIORITY) * each.factor
        self.candidates = Candidates(self.policy)

    def _after_jobs_end(self, state: State) -> Counter[Slot]:
        slots: Counter[Slot] = Counter()
        for slot, count in state.slots:
            if slot.type is SlotType.STATIC and not slot.is_free:
                slots.update(self._later(slot, count, False))
            elif slot.type is not SlotType.DYNAMIC:
                for _ in range(count):
                    machine = self._machine_later(slot) if slot.children else slot
                    slots.update({machine: 1, **dict(machine.children)})
        return slots

    def _machine_later(self, slot: Slot) -> Slot:
        children: Counter[Slot] = Counter()
        for child, count in slot.children:
            children.update(self._later(child, count, self.defrag.is_draining(slot)))
        free = tuple((child, count) for child, count in children.items() if child.is_free)
        machine = slot._replace(children=as_slots(children))
        return machine.merged(free) if free else machine

    def _later(self, slot: Slot, count: int, is_draining: bool) -> dict[Slot, int]:
        """A claim goes on to the next job until CLAIM_WORKLIFE is over, or another claim waits."""
        policy, seconds = self.policy, self.job_seconds
        if is_draining:
            seconds = min(seconds, policy.retirement_left(slot) if policy.retires(slot) else 0)
        elif slot.pending == NOBODY:
            worklife = policy.evaluator.number(_WORKLIFE, policy.slot_ad(slot), {})
            seconds += float("inf") if worklife is None or worklife < 0 else worklife
        chance = self.interval / seconds if seconds else 1
        ended = sum(self.draw.random() < chance for _ in range(count))
        is_freed = is_draining or slot.pending == NOBODY
        after = slot.bare if is_freed else policy.claimed(slot, slot.pending)
        return {slot: count - ended, after: ended}

    def lasting(self, checked: properties.QuotaProperty, late: list[_Cycle]) -> Iterator[str]:
        """The breaches that there are whenever it looks."""
        found: dict[Hashable, str] | None = None
        for cycle in late[:: len(late) // 40 + 1]:
            breaches = (
                checked.breaches(Overview(self.view(cycle.state))) if checked.breaches else ()
            )
            found = {b.about: b.text for b in breaches if found is None or b.about in found}
        yield from (found or {}).values()

    def starved(self, late: list[_Cycle]) -> Iterator[str]:
        pool = Overview(self.view(late[-1].state))
        fitted = set[int]().union(*(cycle.fitted for cycle in late))
        starts = sum(cycle.has_started for cycle in dict.fromkeys(late))
        for batch in pool.waiting if starts else ():
            whole = [
                slot for kind in pool.whole_slots if (slot := pool.whole_slot_for(kind, batch))
            ]
            cut = [slot for slot in whole if slot.type is SlotType.PARTITIONABLE]
            has_fitted = {batch, self.policy.like_batch(batch)} & fitted
            if cut and not has_fitted and pool.quota_allows(cut[0], batch):
                yield (
                    f"{counted(pool.view.idle(batch), 'job')} of {pool.view.submitter(batch).name}"
                    " never started, while smaller jobs took each fragment that came free;"
                    f" {RATE} would put fragments together"
                )
