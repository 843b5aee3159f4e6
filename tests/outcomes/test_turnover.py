"""The simulation of the long run."""

import pytest

from protocol_model.analyses.outcomes import Limits, Request
from protocol_model.analyses.outcomes.turnover import turnover
from protocol_model.inputs.scenario import Machines

from .pools import groups, partitionable, static, verdicts

SURPLUS = groups(a=8, b=8) | {"GROUP_ACCEPT_SURPLUS": True, "NEGOTIATOR_INTERVAL": 120}
MIXED = {"a.u": 32}, {"b.u": (2, "request_cpus = 8")}


@pytest.fixture
def simulate(scenario):
    def run(knobs, *phases, limits=Limits(), **more):  # noqa: B008
        return turnover(Request(scenario(SURPLUS | knobs, *phases, **more)), limits)

    return run


def test_surplus_comes_back_as_claims_end_and_that_is_no_proof(simulate):
    found = simulate(static(16), {"a.u": 32}, {"b.u": 32})
    assert [found.groups[name].mean for name in "ab"] == [8, 8]
    assert set(verdicts(found).values()) == {"unknown"}
    assert "simulation" in found.scope


def test_a_claim_that_never_ends_keeps_the_surplus(simulate):
    found = simulate(static(16) | {"CLAIM_WORKLIFE": -1}, {"a.u": 32}, {"b.u": 32})
    assert (found.groups["b"].most, verdicts(found)["quota-reachable"]) == (0, "violated")


def test_large_jobs_starve_until_defrag_drains_a_machine(simulate):
    pool = partitionable(8), {"machines": (Machines(2),)}
    starved = simulate(pool[0], *MIXED, **pool[1])
    assert (starved.groups["b"].most, verdicts(starved)["large-jobs-start"]) == (0, "violated")
    drained = simulate(pool[0] | {"DEFRAG_DRAINING_MACHINES_PER_HOUR": 0.5}, *MIXED, **pool[1])
    assert (drained.gaps, drained.drains > 0, drained.groups["b"].most) == ((), True, 8)
    assert "violated" not in verdicts(drained).values()


def test_the_same_seed_gives_the_same_run_and_a_cut_one_no_verdict(simulate):
    jobs = {"a.u": (9, "request_cpus = 3"), "b.u": 9}
    assert simulate(partitionable(16), jobs) == simulate(partitionable(16), jobs)
    cut = simulate(partitionable(16), *MIXED, limits=Limits(timeout=0))
    assert set(verdicts(cut).values()) == {"unknown"}
