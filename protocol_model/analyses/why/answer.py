"""What becomes of one job when the pool settles."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from protocol_model.allocation.bugs import rules_of
from protocol_model.allocation.candidates import Candidates
from protocol_model.allocation.policy import Policy
from protocol_model.allocation.pool import NOBODY, Pool
from protocol_model.allocation.rules import Rules
from protocol_model.allocation.ties import Limits
from protocol_model.allocation.view import View
from protocol_model.analyses.outcomes.live import LivePool
from protocol_model.analyses.outcomes.live.unknowns import NO_SLOTS
from protocol_model.analyses.outcomes.overview import Overview
from protocol_model.analyses.outcomes.prediction import STARTS_LATER, Prediction, predict, scope_of
from protocol_model.analyses.outcomes.reasons import Code, obstacles, reasons_for
from protocol_model.analyses.why.bounds import stays_as_it_is
from protocol_model.analyses.why.wording import Reason, told
from protocol_model.errors import BadInput
from protocol_model.site import account
from protocol_model.site.options import SiteOptions
from protocol_model.site.snapshot import Snapshot
from protocol_model.site.snapshot.columns import Columns
from protocol_model.site.snapshot.gaps import gaps_in_jobs
from protocol_model.site.snapshot.queue import SeenJob, Status
from protocol_model.site.snapshot.secrets import without_arguments

__all__ = ["Answer", "Case", "Cure", "Reason"]

_JOB = re.compile(r"(?:(.*?)#)??0*([0-9]+)(?:\.0*([0-9]+))?(?:#[0-9]+)?")


@dataclass(frozen=True)
class Cure:
    """With all of these, the model has the job start."""

    set: tuple[str, ...]
    commands: tuple[str, ...]


@dataclass(frozen=True)
class Answer:
    job: str
    starts: bool | None
    """Whether it runs once the pool has settled. None if a tie decides that, or it is unknown."""
    reasons: tuple[Reason, ...] = ()
    """The one to act on first."""
    cures: tuple[Cure, ...] = ()
    unknowns: tuple[str, ...] = ()
    """With any of these the answer is unknown, and the reasons are only likely."""
    likely: bool | None = None
    """What `starts` would be, if the unknowns changed nothing."""
    scope: str = ""
    notes: tuple[str, ...] = ()
    last: Overview | None = field(default=None, repr=False, compare=False)
    """The state that the reasons are of."""

    @property
    def exit_status(self) -> int:
        return 3 if self.unknowns else 0


def _first(pool: Pool, rules: Rules) -> Overview:
    return Overview(View(Candidates(Policy(pool, rules)), pool.first))


class Case:
    def __init__(self, name: str, snapshot: Snapshot, options: SiteOptions) -> None:
        self.name, self.snapshot, self.options = name.strip(), snapshot, options
        self.live = LivePool(snapshot, options)

    @cached_property
    def job(self) -> SeenJob:
        if not (named := _JOB.fullmatch(self.name)):
            raise BadInput(f"{self.name!r} is no job; name one as condor_q does, such as 2.0")
        schedd, wanted = named[1], f"{named[2]}.{named[3] or 0}"
        found = [j for j in self.live.claims.jobs if j.id == wanted and schedd in (None, j.schedd)]
        if len(found) > 1:
            names = ", ".join(f"{each.schedd}#{each.id}" for each in found)
            raise BadInput(f"several schedds have a job {wanted}; name one of {names}")
        if not found:
            silent = "".join(f"; {name} did not answer" for name in self.snapshot.silent_schedds)
            none = "" if self.snapshot.jobs else ", and no job ad at all: add condor_q -long"
            raise BadInput(f"the snapshot has no job {self.name}{none}{silent}")
        return found[0]

    @property
    def batch(self) -> int:
        return self.live.queue.batch_of[self.job]

    @cached_property
    def ahead(self) -> int:
        """How many idle jobs of its batch the schedd offers before it."""
        members = self.live.queue.members[self.batch]
        return sum(j not in self.live.claims.running for j in members[: members.index(self.job)])

    def answer(self, limits: Limits) -> Answer:
        if self.job not in self.live.queue.batch_of:
            return self._not_waiting()
        pool, rules = self.live.pool, rules_of(self.live.site.release)
        first = _first(pool, rules)
        if not self.snapshot.slots:
            return Answer(self.name, None, unknowns=(NO_SLOTS,))
        if self._is_ruled_out(first):
            # No config of the central manager's and no other job can change this.
            reasons = tuple(self._reasons(first))
            unknowns = (*first.policy.evaluator.gaps.values(), *self._flocking)
            if pool.later and not self._is_ruled_out(_first(pool.later, rules)):
                unknowns += (STARTS_LATER,)
            unknowns += tuple(islice(self.live.windows(self.job), 1))
            found = Answer(self.name, False, reasons, scope=scope_of(pool, rules, ()), last=first)
        else:
            prediction = predict(pool, rules, limits, with_verdicts=False)
            found, unknowns = self._predicted(prediction, first)
        starts = None if unknowns else found.starts
        return replace(
            found, starts=starts, likely=found.starts, unknowns=unknowns, notes=pool.warnings
        )

    def _not_waiting(self) -> Answer:
        job, ad = self.job, self.job.ad
        if job.status == Status.HELD:
            cause = without_arguments(ad.string("holdreason")) or "the snapshot does not say why"
            held = (Reason(Code.HELD, f"It is on hold: {cause.rstrip('.')}."),)
            if release := self.live.releases.get(job):
                return Answer(self.name, None, held, unknowns=(release,), likely=False)
            return Answer(self.name, False, held)
        starts = job.status not in (Status.REMOVED, Status.COMPLETED)
        text = "It has left the queue, or is about to."
        if starts and (universe := job.universe_without_a_slot):
            text = f"It is of the {universe} universe, which needs no slot and no match."
            if job.status == Status.IDLE:
                why = (f"the {universe} universe is not modelled",)
                return Answer(self.name, None, (Reason(Code.NOT_IDLE, text),), unknowns=why)
        elif starts:
            where = ad.string("remotehost") or "a slot"
            text = f"The queue has it running on {where}, though no slot ad does."
        return Answer(self.name, starts, (Reason(Code.NOT_IDLE, text),), likely=starts)

    @property
    def _flocking(self) -> Iterator[str]:
        """The slots of other pools are not in the snapshot."""
        gaps = [
            *account.gaps(self.live.site, account.Question.ALLOCATION),
            *gaps_in_jobs(Columns([self.job.ad]), account.Question.ALLOCATION),
        ]
        return (str(gap) for gap in gaps if gap.name.lower().startswith("flock"))

    def _is_ruled_out(self, first: Overview) -> bool:
        fits = any(first.whole_slot_for(kind, self.batch) for kind in first.whole_slots)
        matches = (first.policy.matches(slot, self.batch) for slot, _ in first.view.state.slots)
        return self.job not in self.live.claims.running and not fits and not any(matches)

    def _predicted(self, prediction: Prediction, first: Overview) -> tuple[Answer, tuple[str, ...]]:
        submitter, peers = first.view.submitter(self.batch), prediction.peers
        place = submitter.batches.index(self.batch)
        key = peers.get(submitter, submitter)
        alike = [s.batches[place] for s in prediction.pool.submitters if peers.get(s, s) == key]
        fates = {
            fate for end in prediction.ends for b in alike for fate in self._fates(first, end, b)
        }
        idle = (end for end in prediction.ends if False in self._fates(first, end, self.batch))
        last = Overview(end) if (end := next(idle, None)) else None
        unknowns = prediction.gaps
        is_running = self.job in self.live.claims.running
        if not prediction.ranges.exact and stays_as_it_is(first, self.batch, is_running):
            fates, last = {is_running}, last or first
        elif not prediction.ranges.exact:
            unknowns += (prediction.cut or "",)
        elif prediction.settles is False:
            fates = {True, False}
        if is_running:
            where = self.job.ad.string("remotehost")
            fate = "" if fates == {True} else ", but it can be evicted"
            text = f"It is running{f' on {where}' if where else ''}{fate}."
            reasons = [Reason(Code.NOT_IDLE, text)]
        elif last:
            reasons = list(self._reasons(last))
        else:
            text = "It competes with jobs that have an equal claim, or that preempt in turn."
            reasons = [Reason(Code.FAIR_SHARE, text)] if False in fates else []
        starts = fates.pop() if len(fates) == 1 else None
        return Answer(
            self.name, starts, tuple(reasons), scope=prediction.scope, last=last
        ), unknowns

    def _fates(self, first: Overview, end: View, batch: int) -> frozenset[bool]:
        """Equal jobs start in their order, after those of them that have been evicted."""
        kept = sum(n for slot, n in end.state.slots if slot.holder == batch and slot.seen != NOBODY)
        evicted, started = first.view.running[batch] - kept, end.running[batch] - kept
        if self.job in self.live.claims.running:
            is_sure, is_possible = started >= evicted, kept + started > 0
        else:
            is_sure, is_possible = started > self.ahead + evicted, started > self.ahead
        return frozenset({is_sure, is_possible})

    def _reasons(self, last: Overview) -> Iterator[Reason]:
        view, batch = last.view, self.batch
        started = view.running[batch] - sum(
            job in self.live.claims.running for job in self.live.queue.members[batch]
        )
        is_matched = self.ahead - started < view.pending[batch] or not view.unmatched(batch)
        first, *others = reasons_for(last, batch)[:1] if is_matched else obstacles(last, batch)
        # The fair share is what is left to blame, so it says nothing beside another reason.
        more = (each for each in others if each.code not in (first.code, Code.FAIR_SHARE))
        return (told(each, last, batch, self.live) for each in (first, *more))
