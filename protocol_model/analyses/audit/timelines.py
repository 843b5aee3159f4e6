"""Every timeline of one job, of any length: the model's steps, with the real policy and clocks."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from protocol_model.analyses.audit import answers, endings, other_ads
from protocol_model.analyses.audit.claim import (
    Alternative,
    Alternatives,
    Claim,
    Clocks,
    Consultation,
    happens,
)
from protocol_model.analyses.audit.context import NO_JOB, Test
from protocol_model.analyses.audit.graph import (
    RUN_TIME,
    Ending,
    Graph,
    Moved,
    Problem,
    Status,
    Stay,
    Step,
)
from protocol_model.analyses.audit.matches import (
    NEVER_SUSPENDED,
    SUSPENDABLE_FROM,
    Match,
    rank_orders,
)
from protocol_model.analyses.audit.orders import PROVOCATIONS, Order, drain_by
from protocol_model.analyses.audit.results import Cause
from protocol_model.analyses.audit.solving import Solver
from protocol_model.analyses.audit.stale_ads import StaleAds
from protocol_model.analyses.audit.steps import Move, Stopped
from protocol_model.inputs.classad.logic import Condition, all_of, negate
from protocol_model.protocol import vocabulary
from protocol_model.protocol.startd import leases, lifecycle, shutdown
from protocol_model.protocol.vocabulary import ADMIN, STARTD, Approval
from protocol_model.spec import Action, Fairness
from protocol_model.spec.oracle import Cells

_STORIES = {
    lifecycle.policy_is_polled: "The startd evaluates its policy",
    leases.hang_up_is_noticed: "The waiting schedd gives up",
    leases.lease_expires: "The claim's lease runs out",
    shutdown.daemon_shuts_itself_down: "The startd shuts itself down",
    shutdown.graceful_shutdown_times_out: (
        "SHUTDOWN_GRACEFUL_TIMEOUT passes, and the shutdown turns fast"
    ),
}


class Timelines:
    def __init__(self, claim: Claim, stale_ads: StaleAds) -> None:
        self.claim, self.context, self.stale_ads = claim, claim.context, stale_ads
        self.stays: dict[Status, Stay] = {}
        self.steps: list[Step] = []
        self.start = happens(*claim.prelude)
        self._shutdown = claim.time("shutdown")
        self._solver = Solver([self.start])
        self._matches: dict[Stay, Match] = {}
        self._feasible: dict[tuple[str, frozenset[object]], bool] = {}
        self._unexplored: deque[tuple[Stay, Cells]] = deque()
        self._seen: set[tuple[Status, Cells]] = set()
        self.first = self._reach(Status(claim.steps.first_view), claim.steps.running)
        self.starts = self._is_feasible(self.first, self.first.premises)
        """Whether the job can start on this slot at all."""
        while self.starts and self._unexplored:
            self._explore(*self._unexplored.popleft())
        for stay in self.stays.values() if self.starts else ():
            own = [step for step in self.steps if step.source is stay]
            for ending, alternative in endings.outside_the_model(claim, stay, own):
                self._add(stay, alternative.story, ending, [[alternative]])
        self.graph = Graph(self.stays, self.steps, self.first)

    @cached_property
    def unprovoked(self) -> list[Step]:
        return [step for step in self.steps if not (step.enters or step.source.status).provoked]

    def ending_in(self, cause: Cause, *, graceful: bool = False) -> list[Step]:
        return [
            step
            for step in self.steps
            if isinstance(end := step.outcome, Ending)
            and (end.cause, end.graceful) == (cause, graceful)
        ]

    def problem(self, ends: list[Step]) -> Problem:
        return self._problem(ends, self._suspensions)

    def solver(self, problem: Problem, *more: Condition) -> Solver:
        return Solver([*self.context.facts, *problem.conditions, *more])

    def _problem(self, ends: list[Step], suspensions: Condition) -> Problem:
        problem = self.graph.problem(ends)
        problem.conditions.extend((self.start, suspensions, *self.context.slot_numbers))
        return problem

    @cached_property
    def _suspensions(self) -> Condition:
        """A loop cannot pause the job before anything can."""
        ends = [
            Step(s.name, s.source, endings.ANY, s.parts, s.condition, s.taken)
            for s in self.steps
            if s.enters and s.enters.suspended and not s.source.status.suspended
        ]
        if not (
            least := ends and self.solver(self._problem(ends, NEVER_SUSPENDED)).least(RUN_TIME)
        ):
            return NEVER_SUSPENDED
        return all_of(negate(NEVER_SUSPENDED), least.bound == SUSPENDABLE_FROM)

    def _reach(self, status: Status, state: Cells) -> Stay:
        if status not in self.stays:
            claim, name = self.claim, str(status)
            clocks = Clocks(*(claim.time(f"{clock}/{name}") for clock in Clocks._fields))
            at = claim.running(name, status.view.activity, clocks)
            position, looped = claim.time(f"position/{name}"), claim.flag(f"looped/{name}")
            premises = claim.premises.while_running(self.context, at)
            self.stays[status] = Stay(status, clocks, at, position, looped, premises)
        if (status, state) not in self._seen:
            self._seen.add((status, state))
            self._unexplored.append((self.stays[status], state))
        return self.stays[status]

    def _is_feasible(self, stay: Stay, condition: Condition) -> bool:
        given = all_of(*self.context.givens, stay.clocks.fit(stay.status.suspended))
        return self._solver.may_be(given, condition)

    def _explore(self, stay: Stay, state: Cells) -> None:
        steps, status = self.claim.steps, stay.status
        asking = Consultation(self.claim, stay.at, stay.clocks.run_time, NO_JOB)
        mover = steps.mover(status.order.feature if status.order else None)
        for call in mover.calls:
            if _is_followed(call.action, status, call.action in mover.added):
                story = _STORIES.get(call.action) or call.action.description.rstrip(".")
                moves = steps.moves(mover, state, call, asking)
                self._take(stay, story, ((m, Test(True)) for m in moves), asking, status)
        view = status.view
        if status.order or view.waits or view.must_retire_for is not vocabulary.Cause.NONE:
            return  # The job retires already, and has no more to lose.
        self._requests(stay, state)
        drains = map(drain_by, self.context.placement.defrags)
        for order in (*drains, *(PROVOCATIONS if stay is self.first else ())):
            self._obey(stay, state, order, asking)

    def _obey(self, stay: Stay, state: Cells, order: Order, asking: Consultation) -> None:
        steps = self.claim.steps
        mover = steps.mover(order.feature)
        call = next(each for each in mover.calls if each.action is order.action)
        given = Test(True)
        if order.defrag:
            given = other_ads.is_picked_by(self.context, order.defrag, stay.at)
        moves = ((move, given) for move in steps.moves(mover, state, call, asking))
        self._take(stay, order.story, moves, asking, stay.status._replace(order=order))

    def _requests(self, stay: Stay, state: Cells) -> None:
        claim = self.claim
        if stay not in self._matches:
            self._matches[stay] = Match(claim, str(stay.status), stay.clocks, self.stale_ads)
        match = self._matches[stay]
        asking = Consultation(claim, stay.at, stay.clocks.run_time, match.newcomer)
        for approval in match.approvals:
            new_rank = answers.rank(self.context, stay.at, match.newcomer)
            moves = (
                (move, order)
                for rank, order in rank_orders(new_rank, claim.rank)
                for move in claim.steps.requests(state, approval, rank, asking)
            )
            status = stay.status._replace(pending=approval)
            self._take(stay, "Its request reaches the startd", moves, asking, status, match)

    def _take(
        self,
        stay: Stay,
        story: str,
        moves: Iterable[tuple[Move, Test]],
        asking: Consultation,
        meant: Status,
        match: Match | None = None,
    ) -> None:
        """`meant` has the approval and the order that these moves come under."""
        by_outcome: dict[Moved | Ending, list[tuple[Move, Test]]] = defaultdict(list)
        for move, given in moves:
            outcome = self._outcome(move, meant)
            if outcome == Moved(stay.status, changed_activity=False):
                self._reach(stay.status, move.after)
            else:
                by_outcome[outcome].append((move, given))
        for outcome, ways in by_outcome.items():
            kind = meant.pending.value if match else story
            key = (f"{stay.status}: {kind}: {outcome}", frozenset(m.answers for m, _ in ways))
            if key not in self._feasible:
                action, now = ways[0][0].action, stay.clocks.now
                parts = [
                    *(match.approvals[meant.pending] if match else ()),
                    [Alternative(Test(self._is_due(stay, action, outcome)), now)],
                    [asking.alternative(move.answers, now, story, given) for move, given in ways],
                ]
                self._feasible[key] = self._add(stay, kind, outcome, parts, action, match)
            if self._feasible[key] and isinstance(outcome, Moved):
                for move, _ in ways:
                    self._reach(outcome.status, move.after)

    def _outcome(self, move: Move, meant: Status) -> Moved | Ending:
        if isinstance(move.outcome, Stopped):
            is_added = move.action in self.claim.steps.quiet.added
            return endings.of_the_model(move.outcome, meant, move.action if is_added else None)
        pending = meant.pending if move.outcome.waits else Approval.NONE
        return Moved(Status(move.outcome, pending, meant.order), move.changed_activity)

    def _is_due(self, stay: Stay, action: Action, outcome: Moved | Ending) -> Condition:
        """One timer is known. Any other action may come at any time."""
        if action is shutdown.graceful_shutdown_times_out:
            timeout = self.context.placement.graceful_timeout(stay.status.provoked)
            return stay.clocks.now >= self._shutdown + timeout
        begins = isinstance(outcome, Moved) and outcome.status.view.shutting_down
        return not begins or stay.status.view.shutting_down or self._shutdown == stay.clocks.now

    def _add(
        self,
        stay: Stay,
        kind: str,
        outcome: Moved | Ending,
        parts: Sequence[Alternatives],
        action: Action | None = None,
        match: Match | None = None,
    ) -> bool:
        if not self._is_feasible(stay, condition := all_of(stay.premises, happens(*parts))):
            return False
        name = next(n for n in _names(stay, kind, outcome) if all(n != s.name for s in self.steps))
        step = Step(name, stay, outcome, parts, condition, self.claim.flag(name), action, match)
        self.steps.append(step)
        return True


def _is_followed(action: Action, status: Status, is_added: bool) -> bool:
    """No one gives a second command. After the first, only what it must bring about counts."""
    if action.actor == ADMIN:
        return False
    if not status.provoked or action is shutdown.graceful_shutdown_times_out:
        return True
    return is_added or (action.actor == STARTD and action.fairness is not Fairness.NONE)


def _names(stay: Stay, kind: str, outcome: Moved | Ending) -> Iterator[str]:
    end = outcome if isinstance(outcome, Moved) else (outcome.cause, outcome.fate)
    name = f"{stay.status}: {kind}: {end[0]}, {end[1]}"
    while True:
        yield name
        name += "'"
