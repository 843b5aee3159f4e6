"""The negotiator matches another job to the slot, from an ad of any age."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import z3

from protocol_model.analyses.audit import answers, other_ads
from protocol_model.analyses.audit.answers import Amount
from protocol_model.analyses.audit.claim import (
    Alternative,
    Alternatives,
    Claim,
    Clocks,
    Consultation,
    if_positive,
    in_order,
)
from protocol_model.analyses.audit.context import EARLIER_JOB, JOB_START, AdAt, Test, both
from protocol_model.analyses.audit.moves import EQUAL_RANK
from protocol_model.analyses.audit.solving import settled
from protocol_model.analyses.audit.stale_ads import StaleAds
from protocol_model.inputs.classad.logic import Condition, all_of, any_of, either, negate
from protocol_model.inputs.classad.syntax import UNDEFINED, spell
from protocol_model.inputs.classad.terms import first
from protocol_model.protocol import policy
from protocol_model.protocol.startd import retirement
from protocol_model.protocol.vocabulary import Activity, Approval
from protocol_model.site.attributes import OF_A_CLAIM

SUSPENDABLE_FROM = z3.Int("timeline: least run time at a suspension")
NEVER_SUSPENDED = z3.Bool("timeline: never suspended")


def may_have_paused(run_time: z3.ArithRef) -> Condition:
    return all_of(negate(NEVER_SUSPENDED), run_time >= SUSPENDABLE_FROM)


def rank_orders(new: Amount, old: Amount) -> Iterator[tuple[int, Test]]:
    """Each rank that the model's claim can have against its newcomer's, and when it has it."""
    orders = (new.value > old.value, new.value == old.value, new.value < old.value)
    for rank, order in enumerate(map(settled, orders), EQUAL_RANK - 1):
        if order is not False:
            yield rank, Test(order, (*new.readings, *old.readings))


class Match:
    """One match, whose request reaches the startd when its clocks show `arrival`."""

    def __init__(self, claim: Claim, status: str, arrival: Clocks, stale: StaleAds) -> None:
        self.claim, self.arrival = claim, arrival
        self.newcomer = f"new job/{status}"
        self._instant = f"ad/{status}"
        self.time = claim.time(f"match/{status}")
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
        before = AdAt(f"earlier/{self._instant}", self._started, occupant=EARLIER_JOB)
        self._earlier_rank = answers.rank(claim.context, before, EARLIER_JOB)
        rank = either(self.of_this_job, claim.rank.value, self._earlier_rank.value)
        self._rank = claim.rank._replace(value=rank)
        self._of_this_claim = not stale.of_earlier_claim or claim.flag(f"same claim/{status}")
        figures = {
            "CurrentRank": self._rank.value,
            "RetirementTimeRemaining": self._retirement_left,
        }
        self.ad = replace(
            self._as_sent, now=self.time, figures={**self._as_sent.figures, **figures}
        )
        self.approvals = self._approvals(stale)

    @property
    def preferences(self) -> list[Condition]:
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

    def _claimed_ad(self) -> AdAt:
        cases = ((self.idle, "Idle"), (self.suspended, "Suspended"), (self.retiring, "Retiring"))
        ad = self.claim.running(self._instant, first(*cases, otherwise="Busy"), self.sent)
        suspended_time = self.sent.now - self._started - self.sent.run_time
        figures = {
            "JobStart": first((self.idle, UNDEFINED), otherwise=self._started),
            "TotalJobSuspendTime": if_positive(suspended_time),
            "TotalClaimRunTime": if_positive(self._claim_run),
            "TotalClaimSuspendTime": if_positive(self._claim_suspension),
        }
        return replace(ad, figures={**ad.figures, **figures}, occupant=EARLIER_JOB)

    def _claimed_ads(self) -> Alternatives:
        """The preempting claim id outlives each job, so an ad from before this one still works."""
        claim, sent, arrival = self.claim, self.sent, self.arrival
        left = answers.retirement_left(claim.context, self._as_sent, sent.run_time)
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
            Alternative(Test(current, left.readings), sent.now, story),
            Alternative(Test(all_of(earlier, idle), ranked), sent.now, says_idle, earlier=1),
            Alternative(
                Test(all_of(earlier, busy), ranked),
                sent.now,
                f"{story} about an earlier job",
                earlier=1,
            ),
        ]

    def _approvals(self, stale: StaleAds) -> dict[Approval, list[Alternatives]]:
        found = defaultdict(list)
        crossed = self._from_earlier_claim() if stale.of_earlier_claim else ()
        for approval, alternative in (*self._from_claimed_ad(), *self._through_parent(), *crossed):
            found[approval].append(alternative)
        timely = [
            Alternative(Test(in_order(self.sent.now, self.time, self.arrival.now)), self.time)
        ]
        earlier = Test(all_of(negate(self._of_this_claim), self.sent.now <= self.claim.began))
        story = "The slot sends an ad about an earlier claim, to be joined to a later claim id"
        ads = (
            [*self._claimed_ads(), Alternative(earlier, self.sent.now, story, earlier=3)]
            if found
            else []
        )
        approvals: dict[Approval, list[Alternatives]] = {
            approval: [timely, ads, matches] for approval, matches in found.items()
        }
        if stale.unclaimed:
            story = "The slot sends an ad that says Unclaimed"
            sent = [
                Alternative(
                    Test(self.sent.now <= self.claim.began), self.sent.now, story, earlier=3
                )
            ]
            approvals[Approval.FREE_SLOT] = [timely, sent, list(self._from_unclaimed_ad())]
        return approvals

    def _matches(
        self, activity: Activity, rank: int, asking: Consultation, given: Test
    ) -> Iterator[tuple[Approval, Alternative]]:
        for approval, answered in self.claim.steps.matches(activity, rank, asking):
            story = f"From that ad the negotiator matches another job, as {approval.value}"
            yield approval, asking.alternative(answered, self.time, story, given)

    def _asking(self, ad: AdAt) -> Consultation:
        return Consultation(self.claim, ad, self.sent.run_time, self.newcomer)

    def _from_claimed_ad(self) -> Iterator[tuple[Approval, Alternative]]:
        asking = self._asking(self.ad)
        asking.given[retirement.HAS_RETIREMENT_LEFT] = Test(self._retirement_left > 0)
        # The ad does not tell how its retirement time compares with the vacate time.
        asking.given[retirement.OUTLASTS_VACATE_TIME] = Test(True)
        new_rank = answers.rank(self.claim.context, self.ad, self.newcomer)
        for rank, order in rank_orders(new_rank, self._rank):
            for activity in (Activity.IDLE, Activity.BUSY):
                shown = Test(all_of(self._of_this_claim, self.idle == (activity is Activity.IDLE)))
                yield from self._matches(activity, rank, asking, both(order, shown))

    def _from_earlier_claim(self) -> Iterator[tuple[Approval, Alternative]]:
        """Nothing is known of that claim: it may have been anyone's, for any time."""
        context, holder = self.claim.context, f"earlier claim's job/{self._instant}"
        before = AdAt(f"earlier claim/{self._instant}", self.sent.now, occupant=holder)
        old_rank = answers.rank(context, before, holder)
        figures = {"State": spell("Claimed"), "CurrentRank": old_rank.value}
        ad = AdAt(f"crossed {self._instant}", self.time, figures, occupant=holder)
        crossed = Test(all_of(negate(self._of_this_claim), self.time >= self.claim.began))
        for rank, order in rank_orders(answers.rank(context, ad, self.newcomer), old_rank):
            yield from self._matches(Activity.IDLE, rank, self._asking(ad), both(order, crossed))

    def _through_parent(self) -> Iterator[tuple[Approval, Alternative]]:
        """RANK is then evaluated in the partitionable slot's ad, and PREEMPTION_REQUIREMENTS, by
        release, in either slot's. (matchmaker.cpp: pslotMultiMatch)"""
        context, placement = self.claim.context, self.claim.context.placement
        allowed = placement.negotiator.may_be_on("ALLOW_PSLOT_PREEMPTION", False)
        if not (allowed and context.slot.type.partitionable):
            return
        parent = other_ads.parent(context.slot, self.ad, hosts_the_job=True)
        tests = [
            answers.passes(context, placement.may_preempt, ad, self.newcomer)
            for ad in (self.ad, parent)
        ]
        asking = self._asking(parent)
        asking.given[policy.PREEMPTION_REQUIREMENTS] = both(*map(Test.negated, tests)).negated()
        asking.given[policy.START] = Test(True)  # It sees the resources that would be freed.
        story = "With ALLOW_PSLOT_PREEMPTION, the negotiator matches another job through the parent"
        for rank, order in rank_orders(answers.rank(context, parent, self.newcomer), self._rank):
            for approval, each in self._matches(Activity.IDLE, rank, asking, order):
                yield approval, replace(each, story=f"{story} slot, as {approval.value}")

    def _from_unclaimed_ad(self) -> Iterator[Alternative]:
        figures = {**dict.fromkeys(OF_A_CLAIM, "undefined"), "State": spell("Unclaimed")}
        ad = AdAt(f"unclaimed {self._instant}", self.time, figures, occupant=None)
        asking, late = self._asking(ad), Test(self.time >= self.claim.began)
        story = (
            "The negotiator joins that ad to the preempting claim id of a later one, "
            "and matches another job as if to a free slot"
        )
        for approval, answered in self.claim.steps.matches(None, EQUAL_RANK, asking):
            if approval is Approval.FREE_SLOT:
                yield asking.alternative(answered, self.time, story, late)
