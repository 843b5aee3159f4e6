"""What the model's states and actions mean for the job that runs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from protocol_model.analyses.audit.moves import (
    EQUAL_RANK,
    HOLDER,
    NEWCOMER,
    THE_SLOT,
    Answers,
    Call,
    Mover,
    Oracle,
    by_default,
    last_entered,
)
from protocol_model.errors import BadInput
from protocol_model.protocol import ads, events, machine, match_record, negotiator, schedd, slot
from protocol_model.protocol.pool import Feature, Pool
from protocol_model.protocol.startd import advertising, policy_rows
from protocol_model.protocol.vocabulary import (
    NEGOTIATOR,
    Activity,
    Approval,
    Cause,
    Id,
    Job,
    JobStatus,
    Layout,
    Stage,
    State,
)
from protocol_model.spec import Action, Expr, Variant, require, terms
from protocol_model.spec.oracle import Branch, Cells

Rule = Callable[[], None]

s = THE_SLOT
_JOBS = {number: Expr(terms.const(Job, number)) for number in (HOLDER, NEWCOMER)}


class View(NamedTuple):
    """What tells the states of a running job apart. Those with one view share their clocks."""

    activity: Activity
    waits: bool
    """A claim is pending, and the retirement can still be undone."""
    must_retire_for: Cause
    preempt_was_true: bool
    shutting_down: bool
    draining: bool


class Stopped(NamedTuple):
    cause: Cause
    """NONE if the job stops without an eviction that the startd knows of."""
    status: JobStatus


class Move(NamedTuple):
    action: Action
    answers: Answers
    outcome: View | Stopped
    after: Cells
    changed_activity: bool


class Steps:
    def __init__(self, pool: Pool, layout: Layout, variants: Sequence[Variant]) -> None:
        self._make = partial(Mover, pool, layout, variants)
        self._movers: dict[Feature | None, Mover] = {}
        self.quiet = self.mover(None)
        self._unclaimed = _after(self.quiet.surely(frozenset(), _bring_up))
        match = partial(_hand_out, HOLDER, Approval.FREE_SLOT, Id.CURRENT, 0)
        self.idle = self._lead_to(self._unclaimed, self._unclaimed, match, Stage.GRANTED)
        self.running = self._lead_to(self.idle, self.idle, lambda: None, Stage.RUNNING)
        self.first_view: View = self.quiet.look(self.running, _view).result

    def mover(self, feature: Feature | None) -> Mover:
        if feature not in self._movers:
            self._movers[feature] = self._make(feature)
        return self._movers[feature]

    def view(self, state: Cells) -> View | None:
        """None if the job does not run."""
        view: View | None = self.quiet.look(state, _view).result
        return view

    def moves(self, mover: Mover, state: Cells, call: Call, oracle: Oracle) -> Iterator[Move]:
        """All but those in which the job ends by itself."""
        for step in mover.steps(state, call, oracle):
            if any(event is events.job_completes for event, _ in step.events):
                continue
            after = frozenset(each for each in _after(step) if each[0][0] is not slot.retirement)
            causes = [list(Cause)[a[1]] for event, a in step.events if event is events.job_evicted]
            outcome = (None if causes else self.view(after)) or Stopped(
                causes[0] if causes else Cause.NONE, self.quiet.look(after, _job_status).result
            )
            yield Move(call.action, step.answers, outcome, after, bool(last_entered(step.events)))

    def requests(
        self, state: Cells, approval: Approval, rank: int, oracle: Oracle
    ) -> Iterator[Move]:
        """What a match of the newcomer comes to, if the claim has this rank against it."""
        if self.quiet.look(state, _STAGES[NEWCOMER]).result is not Stage.NONE:
            return
        shown = self._unclaimed if approval is Approval.FREE_SLOT else self.idle
        match = partial(_hand_out, NEWCOMER, approval, Id.PREEMPTING, rank)
        calls = [
            c for c in self.quiet.calls if c.concerns(NEWCOMER) or c.action in self.quiet.added
        ]
        pending = [self._matched(state, shown, match)]
        seen = set(pending)
        while pending:
            sent = pending.pop()
            for call in calls:
                for move in self.moves(self.quiet, sent, call, oracle):
                    answered = (
                        self.quiet.look(move.after, _STAGES[NEWCOMER]).result is not Stage.REQUESTED
                    )
                    if answered or move.outcome != self.view(state):
                        yield move._replace(after=_after(self.quiet.look(move.after, _level_ranks)))
                    elif move.after not in seen:
                        seen.add(move.after)
                        pending.append(move.after)

    def activations(self, oracle: Oracle) -> list[Answers]:
        calls = (call for call in self.quiet.calls if call.concerns(HOLDER))
        steps = (step for call in calls for step in self.quiet.steps(self.idle, call, oracle))
        return list(dict.fromkeys(step.answers for step in steps if self.view(_after(step))))

    def reuses(self, oracle: Oracle) -> list[Answers]:
        """When the policy leaves a claim open for another job."""
        branches = self.quiet.branches(self.idle, _keep_used_claim, oracle)
        return [each.answers for each in branches if each.after is not None]

    def matches(
        self, activity: Activity | None, rank: int, oracle: Oracle
    ) -> Iterator[tuple[Approval, Answers]]:
        """Of the newcomer, to the ad of a Busy or an Idle claim, or of no claim."""
        state = {Activity.BUSY: self.running, Activity.IDLE: self.idle, None: self._unclaimed}
        for each in self.quiet.branches(state[activity], partial(_match, rank), oracle):
            if each.after is not None:
                yield each.result, each.answers

    def _matched(self, state: Cells, shown: Cells, match: Rule) -> Cells:
        """`state` once the negotiator has made a match from the ad that `shown` sends."""
        ad = _of_negotiator(_after(self.quiet.look(shown, _fetch)))
        after = _after(self.quiet.surely(state | ad, match))
        return after - _of_negotiator(after)

    def _lead_to(self, state: Cells, shown: Cells, match: Rule, stage: Stage) -> Cells:
        reached = [self._matched(state, shown, match)]
        for each in reached:
            if self.quiet.look(each, _STAGES[HOLDER]).result is stage:
                return each
            calls = (call for call in self.quiet.calls if call.concerns(HOLDER))
            steps = (step for call in calls for step in self.quiet.steps(each, call, by_default))
            reached += (new for new in dict.fromkeys(map(_after, steps)) if new not in reached)
        raise BadInput("with these rules no job starts on a free slot, so there is none to audit")


def steps_of(pool: Pool, layout: Layout, variants: Sequence[Variant]) -> Steps:
    """What the runs of the model's rules have shown is kept for the next audit."""
    if (key := (repr(pool), layout, *variants)) not in _KNOWN:
        _KNOWN[key] = Steps(pool, layout, variants)
    return _KNOWN[key]


_KNOWN: dict[object, Steps] = {}


def _after(branch: Branch) -> Cells:
    assert branch.after is not None
    return branch.after


def _of_negotiator(state: Cells) -> Cells:
    return frozenset(each for each in state if each[0][0].owner == NEGOTIATOR)


def _view() -> View | None:
    if not (slot.state[s] == State.CLAIMED and slot.has_starter[s]):
        return None
    must_retire_for = slot.must_retire_for[s].which(Cause)
    return View(
        slot.activity[s].which(Activity),
        must_retire_for is Cause.NONE and bool(slot.pending[s]),
        must_retire_for,
        bool(slot.preempt_was_true[s]),
        bool(machine.is_shutting_down(s)),
        bool(machine.is_draining(s)),
    )


def _job_status() -> JobStatus:
    return match_record.job_status[_JOBS[HOLDER]].which(JobStatus)


_STAGES = {n: lambda j=j: match_record.stage[j].which(Stage) for n, j in _JOBS.items()}


def _bring_up() -> None:
    slot.state[s], slot.cpus[s] = State.UNCLAIMED, 1


def _fetch() -> None:
    ads.fetched[s] = advertising.ad_of(s)


def _hand_out(job: int, approval: Approval, claim_id: Id, rank: int) -> None:
    ads.fetched.claim_id[s] = claim_id
    if job == NEWCOMER:
        slot.current_rank[s] = rank
    schedd.receive_match(s, _JOBS[job], approval)


def _level_ranks() -> None:
    slot.current_rank[s] = EQUAL_RANK


def _keep_used_claim() -> None:
    slot.was_activated[s] = True
    require(policy_rows.suggest(s) is None)


def _match(rank: int) -> Approval:
    slot.current_rank[s] = rank
    _fetch()
    require(negotiator.is_candidate(s))
    approval = negotiator.approve(s, _JOBS[NEWCOMER])
    require(approval is not Approval.NONE)
    return approval
