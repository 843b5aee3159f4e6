"""Derives from a trace's steps what to do to a real pool, and what its logs must then show.

Each action of the model has one translation. Nothing here knows of any fault.
"""

import re
import signal
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from protocol_model.analyses.reproduce.daemons.layout import CLUSTERS_PER_SCHEDD, Layout
from protocol_model.analyses.reproduce.daemons.relay import Command
from protocol_model.analyses.reproduce.results import CannotStage
from protocol_model.analyses.reproduce.steps import cues, layout, messages, policy, signs
from protocol_model.analyses.reproduce.steps.reading import Reading, makes_match, place_of
from protocol_model.analyses.reproduce.steps.signs import Sign
from protocol_model.analyses.reproduce.steps.stage import Cue
from protocol_model.analyses.results import Step, Trace
from protocol_model.protocol.pool import Pool, Updates
from protocol_model.protocol.vocabulary import Approval

TURNS, SECONDS_PER_TURN = 4, 10
MOST_STEPS = 200

_BY_ITSELF = {
    "slot-starts", "slot-obeys-order", "policy-is-polled", "final-draining-starts",
    "daemon-shuts-itself-down", "graceful-shutdown-times-out", "match-times-out", "startd-exits",
    "slot-vanishes", "release-claim", "walk-begins", "victim-is-picked", "victim-is-killed",
    "room-is-made", "slot-is-vacated",
}  # fmt: skip
_STARTD_TOOLS = {
    "condor-drain": "condor_drain -graceful ADDRESS",
    "condor-drain-quick": "condor_drain -quick ADDRESS",
    "condor-drain-fast": "condor_drain -fast ADDRESS",
    "condor-drain-cancel": "condor_drain -cancel ADDRESS",
    "condor-vacate-all": "condor_vacate -addr ADDRESS",
    "condor-vacate-all-fast": "condor_vacate -fast -addr ADDRESS",
}
_JOB_TOOLS = {
    "condor-rm": "condor_rm",
    "condor-hold": "condor_hold",
    "condor-release": "condor_release",
    "condor-vacate-job": "condor_vacate_job",
}
_SIGNALS = {"condor-off": signal.SIGTERM, "condor-off-fast": signal.SIGQUIT}


@dataclass(frozen=True)
class Move:
    """One step of the trace. One that is in its loop comes several times."""

    number: int
    text: str
    before: tuple[Cue, ...]
    signs: tuple[Sign, ...]
    after: tuple[Cue, ...]
    is_exact: bool = True
    """False if its cues let more happen than the step has."""


@dataclass(frozen=True)
class Plan:
    layout: Layout
    moves: tuple[Move, ...]
    trace: Trace
    factors: Mapping[str, int] = field(default_factory=dict)
    """The users' priority factors."""

    def in_words(self) -> Iterator[str]:
        for move in self.moves:
            shown = f"The logs must show: {'; '.join(map(str, move.signs))}." * bool(move.signs)
            parts = (f"Step {move.number}: {move.text}", *move.before, shown, *move.after)
            yield " ".join(filter(None, map(str, parts)))


def plan_of(pool: Pool, trace: Trace) -> Plan:
    if trace.loop == len(trace.steps):
        raise CannotStage("it ends in a state where nothing happens, which no log can show")
    if len(trace.steps) > MOST_STEPS:
        raise CannotStage(f"it has more than {MOST_STEPS} steps")
    planner = _Planner(Reading(pool, trace))
    moves = tuple(map(planner.move, range(len(planner.run.steps))))
    real = layout.layout_of(pool, trace.steps, planner.first_choices, planner.late_lanes)
    return Plan(real, moves, trace, planner.run.factors())


class _Planner:
    def __init__(self, run: Reading) -> None:
        self.run, self.pool = run.repeated(TURNS), run.pool
        self.queued: dict[str, str] = {}
        """The real job that stands for each of the model's. The others are yet to be submitted."""
        self.running: dict[str, str] = {}
        """The real job on each slot."""
        self.submitted: Counter[str] = Counter()
        self.first_choices: dict[str, dict[str, bool]] = defaultdict(dict)
        self.delayed: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.lasting: dict[tuple[str, str], bool] = {}
        self.parked: set[str] = set()
        self.late_lanes = 0

    def move(self, at: int) -> Move:
        step, run = self.run.steps[at], self.run
        before = [*self._begin_loop(at)] if at == run.loop else []
        chosen, undone = self._choices(at)
        before += [*chosen, *self._cues(at, step)]
        shown = tuple(self._signs(at, step))
        after = [*self._after(step), *undone]
        if run.ends_a_turn(at):
            after.append(cues.Turn(SECONDS_PER_TURN))
        return Move(
            run.number(at), step.text, tuple(before), shown, tuple(after), not run.spills(at)
        )

    def _cues(self, at: int, step: Step) -> Iterator[Cue]:
        given = step.arguments
        startd = given.get("m") or place_of(given.get("s", ""))[0]
        match step.action:
            case "first-query" | "second-query":
                yield from self._query(at, step)
            case _ if makes_match(step):
                yield from self._after_match(at, step, startd)
            case "request-arrives" | "request-cuts-dynamic-slot":
                yield messages.Deliver(
                    given["j"], startd, Command.REQUEST_CLAIM, not self.run.has_signs(at)
                )
            case "request-names-victims":
                yield messages.Deliver(given["j"], startd, Command.REQUEST_CLAIM)
            case "match-notice-arrives":
                yield messages.Deliver(given["s"], startd, Command.MATCH_INFO)
            case "activate" | "reuse-claim":
                job = given.get("next_job", given["j"])
                yield from self._submit(at, job)
                yield messages.Activate(job, startd, given["j"])
            case "release-arrives":
                yield messages.Deliver(given["s"], startd, Command.RELEASE_CLAIM)
            case "job-completes":
                yield from self._complete(at, given["s"], given["j"])
            case "failed-job-is-requeued":
                yield cues.TellJob(self.running[given["s"]], "fail")
            case "stopped-job-exits":
                if not self.run.is_killed(at):
                    yield cues.TellJob(self.running[given["s"]], "stop")
            case "update-arrives-promptly":
                if not self.run.flows(at, startd, given["c"]):
                    yield self._update(startd, given["c"])
            case "update-is-delayed" | "delayed-update-arrives" | "delayed-update-is-lost":
                yield from self._delay(step, startd, given["c"])
            case action if action in _STARTD_TOOLS:
                tool, *options = _STARTD_TOOLS[action].split()
                admits_jobs = any(answer and "START" in asked for asked, answer in step.choices)
                yield cues.Tool(startd, (tool, *("-start", "true") * admits_jobs, *options))
            case action if action in _JOB_TOOLS:
                yield from self._submit(at, given["j"])
                yield cues.Tool(
                    self.run.schedd_of(given["j"]), (_JOB_TOOLS[action], self.queued[given["j"]])
                )
            case action if action in _SIGNALS:
                yield cues.Signal(startd, _SIGNALS[action])
            case action if action not in _BY_ITSELF:
                raise CannotStage(f"step {self.run.number(at)}, {action}, cannot be brought about")

    def _after(self, step: Step) -> Iterator[Cue]:
        given = step.arguments
        if step.action == "slot-starts":
            startd = place_of(given["s"])[0]
            if step is self.run.last_start(startd):
                yield from (self._update(startd, each) for each in self.run.collectors)
        elif step.action in ("activate", "reuse-claim") and any("> Busy" in x for x in step.log):
            self.running[given["s"]] = self.queued[given.get("next_job", given["j"])]
            yield cues.TellJob(self.running[given["s"]], "")

    def _signs(self, at: int, step: Step) -> Iterator[Sign]:
        given = step.arguments
        startd, slot = place_of(given.get("s", ""))
        if makes_match(step):
            approval = self.run.approval(at) or Approval.FREE_SLOT
            yield signs.match(startd, slot, self.queued[given["j"]], approval)
        for sign in self.run.signs(at):
            if step.action in ("activate", "reuse-claim") and sign.text == "Idle -> Busy":
                yield signs.job_starts(startd, slot, self.queued[given.get("next_job", given["j"])])
            yield sign

    def _query(self, at: int, step: Step) -> Iterator[Cue]:
        """Jobs are submitted as late as they can be, so that no others get the trace's matches."""
        run, is_first = self.run, step.action == "first-query"
        first = at if is_first else run.last("first-query", at)
        second = run.next("second-query", first)
        if not run.cycle_matters(first) or (not is_first and second == first + 1):
            return
        row = [at, second] if is_first and second == at + 1 else [at]
        if second in row:
            yield from self._park(at, run.wanted_in_cycle(second))
            for job in run.wanted_in_cycle(second):
                yield from self._submit(at, job)
                submitter, schedd = run.class_of(job).submitter, run.schedd_of(job)
                yield from (
                    cues.AwaitDemand(submitter, schedd, c) for c in sorted(run.will_do(second))
                )
        yield messages.Query(tuple(map(run.will_do, row)), is_first)

    def _after_match(self, at: int, step: Step, startd: str) -> Iterator[Cue]:
        self.run.demand_timely_match(at)
        if any("REQUEST_CLAIM" in each.text for each in step.messages):
            yield messages.Hold(step.arguments["j"], startd, Command.REQUEST_CLAIM)
        if self.pool.informs_startd:
            yield messages.Hold(step.arguments["s"], startd, Command.MATCH_INFO)

    def _complete(self, at: int, slot: str, job: str) -> Iterator[Cue]:
        """The job that is to reuse the claim must be in the queue before this one ends."""
        self.queued.pop(job)
        heirs = [
            self.run.heir(at),
            job if self.run.is_in_loop(at) and self.pool.endless_jobs else None,
        ]
        matched = self.run.wanted_in_cycle(self.run.last("second-query", at))
        yield from self._park(at, [*heirs, *matched])
        for each in filter(None, heirs):
            yield from self._submit(at, each)
        yield cues.TellJob(self.running[slot], "complete")

    def _park(self, at: int, wanted: Collection[str | None]) -> Iterator[Cue]:
        """Before the loop, an idle job that the trace passes over is put on hold."""
        for job in () if self.run.is_in_loop(at) else self.queued:
            if job not in wanted and job not in self.parked and self.run.is_idle(at, job):
                self.parked.add(job)
                yield cues.Tool(self.run.schedd_of(job), ("condor_hold", self.queued[job]))

    def _submit(self, at: int, job: str) -> Iterator[Cue]:
        if job in self.parked:
            self.parked.remove(job)
            yield cues.Tool(self.run.schedd_of(job), ("condor_release", self.queued[job]))
        if job not in self.queued:
            schedd = self.run.schedd_of(job)
            self.submitted[schedd] += 1
            first = layout.numbered("schedd", self.pool.schedds).index(schedd) * CLUSTERS_PER_SCHEDD
            self.queued[job] = f"{first + self.submitted[schedd]}.0"
            file = layout.submit_file_of(self.pool, self.run.class_of(job))
            slot = layout.real_name(self.run.next_slot(at, job))
            yield cues.Submit(self.queued[job], schedd, file, slot)

    def _begin_loop(self, at: int) -> Iterator[Cue]:
        """Nothing may starve only because we hold it back: every job is queued, and a link on
        which the loop needs no update stays open."""
        run = self.run
        for job in run.queued_in_loop():
            yield from self._submit(at, job)
        for startd in layout.numbered("startd", len(self.pool.machines)):
            for collector in run.collectors:
                if run.flows(at, startd, collector):
                    yield self._update(startd, collector, stays_open=True)
        yield cues.Turn(0)

    def _update(self, startd: str, collector: str, *, stays_open: bool = False) -> Cue:
        hop = layout.first_hop(self.pool, collector)
        return messages.Update(
            layout.updates(startd, collector), startd, hop, stays_open, self.pool.relay_filters
        )

    def _delay(self, step: Step, startd: str, collector: str) -> Iterator[Cue]:
        on_the_way = self.delayed[step.arguments["s"], collector]
        if step.action == "update-is-delayed":
            self.late_lanes += self.pool.updates is Updates.REORDERED or bool(on_the_way)
            lane = self.late_lanes if self.pool.updates is Updates.REORDERED or on_the_way else 0
            on_the_way.append(layout.updates(startd, collector, lane))
            yield messages.DelayUpdate(on_the_way[-1])
            return
        link = on_the_way.pop(int(step.arguments["p"]) - 1)
        if step.action == "delayed-update-arrives":
            yield messages.DeliverUpdate(link, collector)

    def _choices(self, at: int) -> tuple[list[Cue], list[Cue]]:
        """The cues that give this step's answers, and those that take them back."""
        step, chosen, undone = self.run.steps[at], [], []
        usual = policy.AT_REST | policy.LASTING
        for knob, slot, answer in self.run.choices(at):
            startd, name = place_of(slot)
            attribute = policy.chosen(knob, int(re.sub(r"\D", "", name)))
            if step.action == "slot-starts":
                self.first_choices[startd][attribute] = answer
            elif answer != self.lasting.get((startd, attribute), usual[knob]):
                chosen.append((startd, attribute, answer))
                undone += [] if knob in policy.LASTING else [(startd, attribute, not answer)]
            if knob in policy.LASTING:
                self.lasting[startd, attribute] = answer
        ends_startd = step.action == "daemon-shuts-itself-down"
        is_shown = step.action in _BY_ITSELF
        return _choose(chosen, not is_shown), [] if ends_startd else _choose(undone, True)


def _choose(answers: list[tuple[str, str, bool]], is_confirmed: bool) -> list[Cue]:
    by_startd: dict[str, dict[str, bool]] = defaultdict(dict)
    for startd, attribute, answer in answers:
        by_startd[startd][attribute] = answer
    return [cues.Choose(startd, each, is_confirmed) for startd, each in by_startd.items()]
