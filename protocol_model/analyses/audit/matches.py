"""The negotiator matches another job to the slot, from an ad of any age."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import z3

from protocol_model.analyses.audit import answers, steps
from protocol_model.analyses.audit.answers import Amount
from protocol_model.analyses.audit.claim import (
    JOB_START,
    Alternatives,
    Claim,
    Clocks,
    Episode,
    if_positive,
    in_order,
)
from protocol_model.analyses.audit.rules import NEWCOMERS_RANK, Asked, Evicted, Oracle
from protocol_model.analyses.audit.scene import EARLIER_JOB, Moment, Test, both
from protocol_model.analyses.audit.solving import settled
from protocol_model.analyses.pools.from_site import may_be_on
from protocol_model.inputs.classad.decide import decide, truth
from protocol_model.inputs.classad.logic import Condition, all_of, any_of, either, negate
from protocol_model.inputs.classad.syntax import UNDEFINED, spell
from protocol_model.inputs.classad.terms import first
from protocol_model.protocol import policy
from protocol_model.protocol.startd import retirement
from protocol_model.protocol.vocabulary import Approval
from protocol_model.site.attributes import OF_A_CLAIM

SUSPENDABLE_FROM = z3.Int("timeline: least run time at a suspension")
NEVER_SUSPENDED = z3.Bool("timeline: never suspended")


def may_have_paused(run_time: z3.ArithRef) -> Condition:
    return all_of(negate(NEVER_SUSPENDED), run_time >= SUSPENDABLE_FROM)


def rank_orders(new: Amount, old: Amount) -> Iterator[tuple[int, Test]]:
    """Each rank that the model's claim can have against its newcomer's, and when it has it."""
    orders = (new.value > old.value, new.value == old.value, new.value < old.value)
    for rank, order in enumerate(map(settled, orders), NEWCOMERS_RANK - 1):
        if order is not False:
            yield rank, Test(order, (*new.readings, *old.readings))


class Races(NamedTuple):
    """What the negotiator may join to the preempting claim id, besides an ad of the same claim."""

    unclaimed_ad: bool
    earlier_claims_ad: bool


class Match:
    """One match, whose request reaches the startd when its clocks show `arrival`."""

    def __init__(self, claim: Claim, place: str, arrival: Clocks, races: Races) -> None:
        self.claim, self.arrival = claim, arrival
        self.newcomer = f"new job/{place}"
        self._instant = f"ad/{place}"
        self.time = claim.time(f"match/{place}")
        self.sent = Clocks(*(claim.time(f"{name}/{self._instant}") for name in Clocks._fields))
        flags = ("of this job", "idle", "suspended", "retiring")
        self.of_this_job, self.idle, self.suspended, self.retiring = (
            claim.flag(f"{name}/{self._instant}") for name in flags
        )
        self._started = claim.time(f"job start/{self._instant}")
        self._retirement_left = claim.time(f"retirement left/{self._instant}")
        self._claim_run = claim.time(f"claim run time/{self._instant}")
        self._claim_suspension = claim.time(f"claim suspension/{self._instant}")
        self._as_sent = self._claimed_ad()
        before = Moment(f"earlier/{self._instant}", self._started, occupant=EARLIER_JOB)
        self._earlier_rank = answers.rank(claim.scene, before, EARLIER_JOB)
        rank = either(self.of_this_job, claim.rank.value, self._earlier_rank.value)
        self._rank = claim.rank._replace(value=rank)
        self._of_this_claim = not races.earlier_claims_ad or claim.flag(f"same claim/{place}")
        figures = {
            "CurrentRank": self._rank.value,
            "RetirementTimeRemaining": self._retirement_left,
        }
        self.ad = replace(
            self._as_sent, now=self.time, figures={**self._as_sent.figures, **figures}
        )
        self.approvals = self._approvals(races)

    @property
    def wishes(self) -> list[Condition]:
        """For a witness: the freshest ad that will do."""
        return [
            self._of_this_claim,
            self.of_this_job,
            self.time == self.arrival.now,
            self.sent.now == self.time,
            negate(self.suspended),
            negate(self.retiring),
            self.idle,
            self.sent.now == JOB_START,
            self.sent.entered_activity == self._started,
        ]

    def _claimed_ad(self) -> Moment:
        cases = ((self.idle, "Idle"), (self.suspended, "Suspended"), (self.retiring, "Retiring"))
        ad = self.claim.running(self._instant, first(*cases, otherwise="Busy"), self.sent)
        suspended_time = self.sent.now - self._started - self.sent.run_time
        figures = {
            "JobStart": first((self.idle, UNDEFINED), otherwise=self._started),
            "TotalJobSuspendTime": if_positive(suspended_time),
            "TotalClaimRunTime": if_positive(self._claim_run),
            "TotalClaimSuspendTime": if_positive(self._claim_suspension),
        }
        return replace(ad, figures={**ad.figures, **figures})

    def _claimed_ads(self) -> Alternatives:
        """The preempting claim id outlives each job, so an ad from before this one still works."""
        claim, sent, arrival = self.claim, self.sent, self.arrival
        left = answers.retirement_left(claim.scene, self._as_sent, sent.run_time)
        current = all_of(
            self._of_this_claim,
            self.of_this_job,
            negate(self.idle),
            self._started == JOB_START,
            sent.fit(self.suspended),
            sent.run_time <= arrival.run_time,
            sent.suspended_time <= arrival.suspended_time,
            any_of(negate(self.suspended), may_have_paused(sent.run_time)),
            self._claim_run == claim.earlier_run + sent.run_time,
            self._claim_suspension == claim.earlier_suspension + sent.suspended_time,
            self._retirement_left == left.value,
        )
        earlier = all_of(
            self._of_this_claim,
            negate(self.of_this_job),
            in_order(claim.began, self._started, sent.entered_activity, sent.now, JOB_START),
            in_order(0, sent.run_time, self._claim_run, claim.earlier_run),
            in_order(0, self._claim_suspension, claim.earlier_suspension),
            self._claim_run + self._claim_suspension <= sent.now - claim.began,
        )
        idle = all_of(self.idle, sent.run_time == 0, self._retirement_left == 0)
        busy = all_of(
            negate(self.idle),
            claim.reused,
            sent.now <= claim.idle_since,
            sent.run_time <= sent.now - self._started,
            self._retirement_left >= 0,
        )
        story, ranked = "The slot sends an ad", self._earlier_rank.readings
        says_idle = f"{story} that says Claimed/Idle, with no retirement time left"
        return [
            Episode(Test(current, left.readings), sent.now, story),
            Episode(Test(all_of(earlier, idle), ranked), sent.now, says_idle, earlier=1),
            Episode(
                Test(all_of(earlier, busy), ranked),
                sent.now,
                f"{story} about an earlier job",
                earlier=1,
            ),
        ]

    def _approvals(self, races: Races) -> dict[Approval, list[Alternatives]]:
        found = defaultdict(list)
        crossed = self._from_earlier_claim() if races.earlier_claims_ad else ()
        for approval, episode in (*self._from_claimed_ad(), *self._through_parent(), *crossed):
            found[approval].append(episode)
        timely = [Episode(Test(in_order(self.sent.now, self.time, self.arrival.now)), self.time)]
        earlier = Test(all_of(negate(self._of_this_claim), self.sent.now <= self.claim.began))
        story = "The slot sends an ad about an earlier claim, to be joined to a later claim id"
        ads = (
            [*self._claimed_ads(), Episode(earlier, self.sent.now, story, earlier=3)]
            if found
            else []
        )
        approvals: dict[Approval, list[Alternatives]] = {
            approval: [timely, ads, matches] for approval, matches in found.items()
        }
        if races.unclaimed_ad:
            story = "The slot sends an ad that says Unclaimed"
            stale = [
                Episode(Test(self.sent.now <= self.claim.began), self.sent.now, story, earlier=3)
            ]
            approvals[Approval.FREE_SLOT] = [timely, stale, list(self._from_unclaimed_ad())]
        return approvals

    def _matches(
        self, rank: int, oracle: Oracle, given: Test, *, running: bool
    ) -> Iterator[tuple[Approval, Episode]]:
        step = partial(steps.match_claimed, rank, running=running)
        for approval, ways in self.claim.rules.ways(step, oracle).items():
            assert not isinstance(approval, Evicted)
            story = f"From that ad the negotiator matches another job, as {approval.value}"
            for way in ways:
                yield approval, Episode(both(given, way.test), self.time, story, way.answers)

    def _from_claimed_ad(self) -> Iterator[tuple[Approval, Episode]]:
        of_policy = self.claim.oracle(self.ad, self.sent.run_time, self.newcomer)

        def oracle(asked: Asked) -> Test:
            if asked.question == retirement.HAS_RETIREMENT_LEFT:
                return Test(self._retirement_left > 0)
            # The ad does not tell how its retirement time compares with the vacate time.
            return (
                Test(True)
                if asked.question == retirement.OUTLASTS_VACATE_TIME
                else of_policy(asked)
            )

        new_rank = answers.rank(self.claim.scene, self.ad, self.newcomer)
        for rank, order in rank_orders(new_rank, self._rank):
            for running in (False, True):
                shown = Test(all_of(self._of_this_claim, self.idle != running))
                yield from self._matches(rank, oracle, both(order, shown), running=running)

    def _from_earlier_claim(self) -> Iterator[tuple[Approval, Episode]]:
        """Nothing is known of that claim: it may have been anyone's, for any time."""
        scene, holder = self.claim.scene, f"earlier claim's job/{self._instant}"
        before = Moment(f"earlier claim/{self._instant}", self.sent.now, occupant=holder)
        old_rank = answers.rank(scene, before, holder)
        figures = {"State": spell("Claimed"), "CurrentRank": old_rank.value}
        ad = Moment(f"crossed {self._instant}", self.time, figures, occupant=holder)
        oracle = self.claim.oracle(ad, self.sent.run_time, self.newcomer)
        crossed = Test(all_of(negate(self._of_this_claim), self.time >= self.claim.began))
        for rank, order in rank_orders(answers.rank(scene, ad, self.newcomer), old_rank):
            yield from self._matches(rank, oracle, both(order, crossed), running=False)

    def _through_parent(self) -> Iterator[tuple[Approval, Episode]]:
        """The tests then see an ad merged from several slots, which we do not follow."""
        scene = self.claim.scene
        if not (
            scene.slot.type.partitionable
            and may_be_on(scene.site.config, "ALLOW_PSLOT_PREEMPTION", False)
        ):
            return
        requirements, ranking = scene.site.preemption_requirements, scene.policy("RANK")
        allowed = bool(requirements.doubt) or truth(requirements.text, {}, {}) is not False
        varies = ranking.doubt or decide(ranking.text, {}, {}) is None
        doubt = "with ALLOW_PSLOT_PREEMPTION, the negotiator's tests may have any value"

        def oracle(asked: Asked) -> Test:
            return Test(allowed or asked.question is not policy.PREEMPTION_REQUIREMENTS)

        for rank in range(NEWCOMERS_RANK - bool(varies), NEWCOMERS_RANK + 1):
            for approval, episode in self._matches(rank, oracle, Test(True), running=False):
                yield approval, replace(episode, doubt=doubt)

    def _from_unclaimed_ad(self) -> Iterator[Episode]:
        figures = {**dict.fromkeys(OF_A_CLAIM, "undefined"), "State": spell("Unclaimed")}
        ad = Moment(f"unclaimed {self._instant}", self.time, figures, occupant=None)
        oracle = self.claim.oracle(ad, self.sent.run_time, self.newcomer)
        story = (
            "The negotiator joins that ad to the preempting claim id of a later one, "
            "and matches another job as if to a free slot"
        )
        for way in self.claim.rules.ways(steps.match_unclaimed, oracle).get(Approval.FREE_SLOT, ()):
            yield Episode(
                both(way.test, Test(self.time >= self.claim.began)), self.time, story, way.answers
            )
