"""General properties find faults that they were not written for."""

from pathlib import Path

import pytest

from protocol_model.analyses.check import CheckOptions, check
from protocol_model.analyses.pools import PoolOptions, Setup, set_up
from protocol_model.inputs.python_files import builtin_properties
from protocol_model.protocol import negotiator, schedd
from protocol_model.protocol.ads import fetched
from protocol_model.protocol.bugs import BUGS
from protocol_model.protocol.startd import retirement
from protocol_model.protocol.vocabulary import Approval, CycleStep
from protocol_model.spec import Variant, require
from tests.protocol.running import RACE, results, with_verdict
from tests.protocol.test_variant_files import CAUGHT

CAUGHT_BY = {
    "pending-claim-overwritten": {
        "preemption-is-justified", "one-id-one-taker", "claims-end-for-a-reason",
    },
    "orphan-preempt-id": {"ads-are-honest", "no-idle-slot-beside-a-waiting-job"},
    "abandoned-request-stays-pending": {"preemption-has-a-beneficiary", "both-ends-agree"},
    "idle-claim-not-preempted": {
        "waiting-states-end", "rank-wins", "no-job-starts-on-a-retiring-claim",
    },
    "stale-current-rank": {"preemption-is-justified"},
    "shutdown-slot-still-offered": {"ads-are-honest"},
    "match-notice-while-drained": {"every-message-is-handled"},
    "stuck-killing-after-lease": {"waiting-states-end"},
    "pslot-oversplit": {"resources-are-conserved"},
    "refused-claimant-releases": {"claims-end-for-a-reason"},
    "request-outlives-job": {"preemption-has-a-beneficiary"},
    "schedd-ignores-lease": {"cut-off-claims-end"},
    "pending-requests-not-counted": {"limits-hold"},
    "leftovers-bypass-limit": {"limits-hold"},
    "limit-usage-forgotten": {"limits-hold", "accounts-are-true"},
    "pslot-holds-limit-token": {
        "accounts-are-true", "no-idle-slot-beside-a-waiting-job", "progress-needs-no-slow-timer",
    },
    "reconnected-claim-never-released": {"no-claim-is-left-to-nobody", "both-ends-agree"},
    "pslot-stuck-matched": {"waiting-states-end", "pool-never-gets-stuck"},
    "slot-matched-twice": {"one-id-one-taker"},
    "spared-dslot-preempted": {"preemption-is-justified", "preemption-stays-in-group"},
    "relay-filter-drops-new-id": {"progress-needs-no-slow-timer"},
    "ids-outlive-final-drain": {"final-draining-is-final"},
    "null-claim-match": {"matched-job-starts-or-is-offered-again", "pool-never-gets-stuck"},
}  # fmt: skip

IN_TODAYS_RULES = {
    "stale-ad-race-with-two-collectors": {RACE[0], RACE[2]},
    "evict-and-restart": {"no-evict-and-restart-loop"},
    "dynamic-slot-refuses-job": {
        "ads-are-honest", "no-idle-slot-beside-a-waiting-job", "pool-never-gets-stuck",
        "progress-needs-no-slow-timer",
    },
    "rank-match-meets-next-job": {"rank-preemption-hits-a-lower-rank"},
    "match-goes-to-another-job": {"preemption-is-justified", "rank-preemption-hits-a-lower-rank"},
    "late-match-notice": {"claims-end-for-a-reason"},
    "short-jobs-keep-rank-out": {"rank-wins", "rank-wins-despite-retirement"},
    "failing-job-bounces": {"failing-job-stops-evicting"},
    "failing-job-is-released": {"failing-job-stops-evicting"},
    "preemptor-inherits-limit": {"accounts-are-true", "no-idle-slot-beside-a-waiting-job"},
    "own-preemption-exceeds-limit": {"limits-hold"},
    "kept-claim-exceeds-cap": {"limits-hold"},
    "stale-ad-exceeds-limit": {"limits-hold-despite-stale-ads"},
    "relay-hides-preempting-ids": {"rank-wins"},
    "drain-leaves-no-retirement": {"retirement-is-honoured"},
    "shutdown-cuts-retirement-short": {"retirement-is-honoured"},
    "drain-cancelled-early": {"every-message-is-handled"},
    "drain-offers-what-it-refuses": {"ads-are-honest"},
    "partitionable-slot-stays-matched": {
        "waiting-states-end", "no-idle-slot-beside-a-waiting-job", "pool-never-gets-stuck",
        "progress-needs-no-slow-timer",
    },
    "victim-outranks-the-preemptor": {"preemption-is-justified"},
    "relay-filter-ignores-ids-again": {"progress-needs-no-slow-timer"},
    "vacate-while-cleaning": {"condor-vacate-ends-the-claim"},
    "job-loses-every-race": {"no-job-loses-every-race"},
}  # fmt: skip


def mutant(rule, replacement):
    variant = Variant("mutant", "")
    variant.replaces(rule)(replacement)
    return variant


def activate_only_while_matching(s, j):
    require(negotiator.phase.value == CycleStep.MATCHING)
    schedd.activate.original(s, j)


def approve_anything(s, j):
    approval = negotiator.approve.original(s, j)
    return Approval.PRIORITY if approval is Approval.NONE and fetched.user[s] else approval


MUTANTS = {
    "retirement-is-honoured": mutant(retirement.has_expired, lambda s: True),
    "claim-needs-no-central-manager": mutant(schedd.activate, activate_only_while_matching),
    "one-id-one-taker": mutant(negotiator.remove_from_cycle, lambda s: None),
}


@pytest.mark.parametrize("bug", BUGS)
def test_a_past_bug_violates_what_holds_without_it(bug):
    fixed = results(scenario=BUGS[bug].scenario)
    assert with_verdict("holds", fixed) >= CAUGHT_BY[bug]
    assert not with_verdict("violated", fixed) | with_verdict("unknown", fixed)
    faulty = results(*sorted(CAUGHT_BY[bug]), scenario=BUGS[bug].scenario, bugs=(bug,))
    assert with_verdict("violated", faulty) == CAUGHT_BY[bug]


@pytest.mark.parametrize("scenario", IN_TODAYS_RULES)
def test_faults_in_todays_rules(scenario):
    assert with_verdict("violated", results(scenario=scenario)) == IN_TODAYS_RULES[scenario]


@pytest.mark.parametrize("fix", ["atomic-fetch", "claim-id-join"])
def test_a_rank_match_meets_the_next_job_under_every_fix(fix):
    name = "rank-preemption-hits-a-lower-rank"
    trace = results(name, scenario="rank-match-meets-next-job", fix=fix)[name].trace
    assert "reuse-claim" in [step.action for step in trace.steps]
    assert any("based on user priority" in line for line in trace.steps[-1].log)


@pytest.mark.parametrize("name", MUTANTS)
def test_a_mutant_rule_is_caught(name):
    pool = set_up(PoolOptions(scenario="preemptor-times-out")).pool
    caught = check(Setup(pool, (MUTANTS[name],)), CheckOptions([name], cross_check=False))
    assert caught.results[0].verdict == "violated"
    assert results(*MUTANTS, scenario="preemptor-times-out")[name].verdict == "holds"


def test_a_negotiator_that_ignores_the_policy_is_caught():
    pool = set_up(PoolOptions(jobs=2, settings=["PREEMPTION_REQUIREMENTS = False"])).pool
    setup = Setup(pool, (mutant(negotiator.approve, approve_anything),))
    options = CheckOptions(["preemption-is-justified"], cross_check=False)
    assert check(setup, options).results[0].verdict == "violated"


def test_two_slots_make_progress_whichever_the_negotiator_prefers():
    name = "no-idle-slot-beside-a-waiting-job"
    assert results(name, slots=2, in_flight=1, fix="atomic-fetch")[name].verdict == "holds"


def test_every_property_has_a_fault_that_breaks_it():
    broken = {*RACE, *MUTANTS}.union(*CAUGHT_BY.values(), *IN_TODAYS_RULES.values())
    broken |= {name for name, *_ in CAUGHT.values()}
    assert broken >= {each.name for each in builtin_properties()}


def test_no_property_mentions_a_bug():
    files = (Path(__file__).parents[2] / "properties").rglob("*.py")
    assert "bug" not in "".join(path.read_text().lower() for path in files)


def test_an_evicted_job_is_matched_and_started_again_inside_the_loop():
    trace = results(scenario="evict-and-restart")["no-evict-and-restart-loop"].trace
    loop = trace.steps[trace.loop :]
    assert {"match", "activate", "stopped-job-exits"} <= {step.action for step in loop}
    assert any(("PREEMPT is true", True) in step.choices for step in loop)


@pytest.mark.parametrize(
    ("scenario", "verdicts"),
    {
        "which-causes-honour-it": ["violated", "violated"],
        "can-pending-claim-be-displaced": ["violated"],
        "can-waiting-job-use-another-slot": ["violated"],
        "preemptor-backs-off": ["holds", "violated"],
        "does-claim-need-negotiator": ["holds"],
        "does-higher-rank-start-first": ["violated"],
        "is-pending-claim-charged": ["violated"],
        "when-is-vacate-signal-sent": ["holds", "violated"],
        "does-claim-outlive-rm-or-vacate": ["violated", "holds"],
    }.items(),
)
def test_the_questions_about_retirement_are_answered(scenario, verdicts):
    assert [r.verdict for r in results(scenario=f"retirement-{scenario}").values()] == verdicts
