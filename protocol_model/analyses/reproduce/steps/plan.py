"""Derives from a trace's steps what to do to a real pool, and what its logs must then show.

Each action of the model has one translation. Nothing here knows of any fault.
"""

import signal
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from protocol_model.analyses.reproduce.daemons.layout import Layout
from protocol_model.analyses.reproduce.daemons.relay import Command
from protocol_model.analyses.reproduce.results import CannotStage
from protocol_model.analyses.reproduce.steps import claims, cues, layout, messages, signs
from protocol_model.analyses.reproduce.steps.choices import Choices
from protocol_model.analyses.reproduce.steps.cycles import Cycles
from protocol_model.analyses.reproduce.steps.inexact import inexact
from protocol_model.analyses.reproduce.steps.jobs import Jobs
from protocol_model.analyses.reproduce.steps.reading import (
    Reading,
    makes_match,
    place_of,
    sends_request,
    taker,
)
from protocol_model.analyses.reproduce.steps.retirement import RetirementTimes
from protocol_model.analyses.reproduce.steps.signs import Sign
from protocol_model.analyses.reproduce.steps.stage import Cue
from protocol_model.analyses.results import Step, Trace
from protocol_model.protocol.pool import Pool, Updates
from protocol_model.protocol.vocabulary import Approval, Stage

TURNS, SECONDS_PER_TURN = 4, 10
MOST_STEPS = 200

_BY_ITSELF = {
    "slot-starts", "slot-obeys-order", "policy-is-polled", "final-draining-starts",
    "daemon-shuts-itself-down", "graceful-shutdown-times-out", "match-times-out", "startd-exits",
    "slot-vanishes", "release-claim", "walk-begins", "victim-is-picked", "victim-is-killed",
    "room-is-made", "slot-is-vacated", "first-query", "second-query", "request-times-out",
    "keep-claim-idle", "stop-keeping-claim", "retirement-time-passes", "retirement-time-changes",
    "claim-leftovers",
}  # fmt: skip
_STARTD_TOOLS = {
    "condor-drain": "condor_drain -graceful ADDRESS",
    "condor-drain-quick": "condor_drain -quick ADDRESS",
    "condor-drain-fast": "condor_drain -fast ADDRESS",
    "condor-drain-cancel": "condor_drain -cancel ADDRESS",
    "condor-vacate-all": "condor_vacate -addr ADDRESS",
    "condor-vacate-all-fast": "condor_vacate -fast -addr ADDRESS",
}
_SLOT_TOOLS = {"condor-vacate": "-graceful", "condor-vacate-fast": "-fast"}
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
    inexact: str | None = None
    """What it needs that its cues do not ensure."""

    @property
    def expected(self) -> list[cues.Expect]:
        return [each for each in self.before if isinstance(each, cues.Expect)]

    @property
    def sends_request(self) -> bool:
        return any(isinstance(each, claims.HoldRequest) for each in self.before)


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
    if layout.keeps_claims(trace.steps):
        _demand_one_slot_for_each_job(trace)
    planner = _Planner(Reading(pool, trace))
    moves = tuple(map(planner.move, range(len(planner.run.steps))))
    real = layout.layout_of(pool, trace, planner.choices.first, planner.late_lanes)
    return Plan(real, moves, trace, planner.run.factors())


def _demand_one_slot_for_each_job(trace: Trace) -> None:
    """A real schedd would give a kept claim to any idle job, so each job is bound to its slot."""
    takes = (each for each in trace.steps if makes_match(each) or each.action == "reuse-claim")
    places = {(taker(each), each.arguments["s"]) for each in takes}
    releases = any(each.action == "release-claim" for each in trace.steps)
    if trace.loop is not None or releases or len(places) > len(dict(places)):
        raise CannotStage("a claim is kept idle, and it loops, releases a claim or moves a job")


def _sends(step: Step, sender: str, receiver: str, text: str) -> bool:
    return any((m.sender, m.receiver, m.text) == (sender, receiver, text) for m in step.messages)


class _Planner:
    def __init__(self, run: Reading) -> None:
        self.run, self.pool = run.repeated(TURNS), run.pool
        self.jobs, self.choices = Jobs(self.run), Choices(self.run)
        self.cycles = Cycles(self.run, self.jobs)
        self.retirement = RetirementTimes(self.run, self.jobs)
        self.slots = signs.DynamicSlots()
        self.delayed: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.hung_up: dict[str, str] = {}
        """For each slot, the last job whose request was given up there."""
        self.late_lanes = 0

    def move(self, at: int) -> Move:
        step, run = self.run.steps[at], self.run
        before = [*self._begin_loop(at)] if at == run.loop else []
        chosen, undone = self.choices.cues(at, is_shown=step.action in _BY_ITSELF)
        before += self.retirement.catch_up(at)
        before += [*chosen, *self.cycles.cues(at), *self._cues(at, step), *self._answers(at, step)]
        shown = tuple(map(self.slots.named, self._signs(at, step)))
        after = [*self._after(at, step), *undone]
        if run.ends_a_turn(at):
            after.append(cues.Turn(SECONDS_PER_TURN))
        return Move(
            run.number(at),
            step.text,
            tuple(before),
            shown,
            tuple(after),
            inexact(run, at) or self.cycles.inexact(at),
        )

    def _cues(self, at: int, step: Step) -> Iterator[Cue]:
        given = step.arguments
        startd = given.get("m") or place_of(given.get("s", ""))[0]
        match step.action:
            case _ if makes_match(step):
                yield from self._match(at, step, startd)
            case "request-arrives" | "request-cuts-dynamic-slot" | "request-names-victims":
                yield from self._before_leftovers(at, step)
                yield claims.Deliver(given["j"], startd, Command.REQUEST_CLAIM)
            case "match-notice-arrives":
                yield claims.Deliver(given["s"], startd, Command.MATCH_INFO)
            case "activate" | "reuse-claim":
                yield from self.jobs.submit(at, taker(step))
                yield from self.retirement.begin(at, given["s"], taker(step))
                yield claims.Deliver(taker(step), startd, Command.ACTIVATE_CLAIM, given["j"])
            case "release-arrives":
                yield claims.Deliver(given["s"], startd, Command.RELEASE_CLAIM)
            case "hang-up-is-noticed" if given["s"] in self.hung_up:
                yield claims.HangUp(self.hung_up.pop(given["s"]), is_held=False)
            case "job-completes":
                matched = self.cycles.already_matched(at)
                yield from self.jobs.complete(at, given["s"], given["j"], matched)
            case "failed-job-is-requeued":
                yield cues.TellJob(self.jobs.running[given["s"]], "fail")
            case "stopped-job-exits":
                if self.run.is_claimed(at, given["s"]):
                    yield from self.jobs.line_up(at, given["s"], self.cycles.already_matched(at))
                if not self.run.exits_by_itself(at):
                    yield cues.TellJob(self.jobs.running[given["s"]], "stop")
            case "update-arrives-promptly" if at in self.cycles.kept_updates:
                yield self.cycles.keep_update(startd, given["c"])
            case "update-arrives-promptly":
                if not self.run.flows(at, startd, given["c"]):
                    yield self._update(startd, given["c"])
            case "update-is-delayed" | "delayed-update-arrives" | "delayed-update-is-lost":
                yield from self._delay(step, startd, given["c"])
            case action if action in _STARTD_TOOLS:
                tool, *options = _STARTD_TOOLS[action].split()
                admits_jobs = any(answer and "START" in asked for asked, answer in step.choices)
                yield cues.Tool(startd, (tool, *("-start", "true") * admits_jobs, *options))
            case action if action in _SLOT_TOOLS and "_" not in given["s"]:
                words = (
                    _SLOT_TOOLS[action],
                    "-constraint",
                    f'Name=="{layout.real_name(given["s"])}"',
                )
                yield cues.Tool(self.run.collectors[0], ("condor_vacate", *words))
            case action if action in _JOB_TOOLS and taker(step) == given["j"]:
                yield from self._job_tool(at, step)
            case action if action in _SIGNALS:
                yield cues.Signal(startd, _SIGNALS[action])
            case action if action not in _BY_ITSELF:
                raise CannotStage(f"step {self.run.number(at)}, {action}, cannot be brought about")

    def _after(self, at: int, step: Step) -> Iterator[Cue]:
        given = step.arguments
        for job, (stage, slot) in self.run.records_ended(at).items():
            startd, schedd = place_of(slot)[0], self.run.schedd_of(job)
            if stage is not Stage.RUNNING and _sends(step, startd, schedd, "RELEASE_CLAIM"):
                yield claims.EndClaim(job, startd)
        if heir := self.run.takes_leftovers(at):
            schedd, startd = self.run.schedd_of(heir), place_of(given["s"])[0]
            yield claims.HoldRequest(heir, startd, schedd=schedd, jobs=(self.jobs.queued[heir],))
        if step.action == "slot-starts":
            startd = place_of(given["s"])[0]
            if step is self.run.last_start(startd):
                yield from (self._update(startd, each) for each in self.run.collectors)
        elif step.action in ("activate", "reuse-claim") and any("> Busy" in x for x in step.log):
            self.jobs.running[given["s"]] = self.jobs.queued[taker(step)]
            yield cues.TellJob(self.jobs.running[given["s"]], "")

    def _signs(self, at: int, step: Step) -> Iterator[Sign]:
        given = step.arguments
        startd, slot = place_of(given.get("s", ""))
        if makes_match(step):
            approval = self.run.approval(at) or Approval.FREE_SLOT
            yield signs.match(startd, slot, self.jobs.queued[given["j"]], approval)
        for sign in self.run.signs(at):
            if step.action in ("activate", "reuse-claim") and sign.text == "Idle -> Busy":
                yield signs.job_starts(startd, sign.subject, self.jobs.queued[taker(step)])
            yield sign

    def _match(self, at: int, step: Step, startd: str) -> Iterator[Cue]:
        if step.action == layout.PASSES_MATCH_ON:
            yield from self.jobs.submit(at, taker(step))
            yield messages.EndCycle(self.run.schedd_of(taker(step)))
        if sends_request(step):
            jobs = tuple(self.jobs.queued[job] for job in self.cycles.requests_from(at))
            schedd = self.run.schedd_of(taker(step))
            yield claims.HoldRequest(taker(step), startd, schedd=schedd, jobs=jobs)
        if self.pool.informs_startd:
            yield claims.Hold(step.arguments["s"], startd, Command.MATCH_INFO)

    def _job_tool(self, at: int, step: Step) -> Iterator[Cue]:
        job = step.arguments["j"]
        yield from self.jobs.submit(at, job)
        if slot := self.run.aborts(at, Stage.WAITING):
            self.hung_up[slot] = job
            yield claims.HangUp(job, is_held=True)
        yield self.jobs.tool(_JOB_TOOLS[step.action], job)
        if step.action == "condor-vacate-job":
            yield self.jobs.deactivation(step.arguments["s"])
            yield cues.TellJob(self.jobs.running[step.arguments["s"]], "stop")
        elif (slot := self.run.aborts(at, Stage.RUNNING)) and self.run.is_claimed(at, slot):
            yield self.jobs.deactivation(slot)

    def _before_leftovers(self, at: int, step: Step) -> Iterator[Cue]:
        """A real schedd gives them to any idle job, as soon as it hears of the grant."""
        run, job = self.run, step.arguments["j"]
        if not self.pool.claims_leftovers or step.action == "request-arrives":
            return
        grant = run.next("room-is-made", at) if step.action == "request-names-victims" else at
        heir = run.takes_leftovers(grant) if grant < len(run.steps) else None
        matched = self.cycles.already_matched(at)
        if heir and (heir in matched or not run.is_idle(at, heir)):
            raise CannotStage(f"a job must wait for the leftovers of step {run.number(at)}")
        owner = run.class_of(job).submitter
        others = (each for each in run.jobs if run.class_of(each).submitter != owner)
        yield from self.jobs.park(at, [heir, *matched, *others])
        yield from self.jobs.submit(at, heir) if heir else ()

    def _answers(self, at: int, step: Step) -> Iterator[Cue]:
        """What follows for a schedd that loses a match record."""
        for job, (stage, slot) in self.run.records_ended(at).items():
            schedd, startd = self.run.schedd_of(job), place_of(slot)[0]
            if _sends(step, startd, schedd, "NOT_OK"):
                yield self.jobs.refusal(job)
            elif step.action == "release-claim":
                yield claims.Hold(slot, startd, Command.RELEASE_CLAIM, job)
            elif step.action == "request-times-out":
                if stage is not Stage.WAITING:
                    raise CannotStage("a request must time out that no slot has pending")
                self.hung_up[slot] = job
                yield from (claims.HangUp(job, is_held=True), self.jobs.timeout(job))

    def _begin_loop(self, at: int) -> Iterator[Cue]:
        """Nothing may starve only because we hold it back: every job is queued, and a link on
        which the loop needs no update stays open."""
        run = self.run
        for job in run.queued_in_loop():
            yield from self.jobs.submit(at, job)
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
