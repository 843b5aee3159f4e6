"""How limits, the schedd's cap, failing jobs and periodic policies get into a pool."""

import pytest

from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.analyses.simulate import SimulateOptions, simulate
from protocol_model.errors import BadInput
from protocol_model.protocol.model import define_pool
from protocol_model.protocol.pool import Feature
from tests.protocol.running import results


def pool_of(*settings, **options):
    return set_up(PoolOptions(settings=settings, **options)).pool


def scenario_with(tmp_path, job):
    path = tmp_path / "scenario.toml"
    path.write_text(f'version = 1\n[[pool.job]]\nsubmitter = "alice"\n{job}\n')
    return path


def test_what_is_not_switched_on_has_no_variable():
    names = " ".join(each.name for each in define_pool(pool_of()).variables)
    for word in ("accountant", "limits", "holder", "requested", "exceptions", "evicted", "lacks"):
        assert word not in names


@pytest.mark.parametrize(
    ("settings", "limits"),
    [
        (["MATLAB_LIMIT = 30", "DB_LIMIT = 7"], {"db": 1}),
        (["MATLAB_LIMIT = 0"], {"matlab": 0}),
        (["CONCURRENCY_LIMIT_DEFAULT_small = 2"], {"small.any": 1}),
        (["RUN_LIMIT = 600", "PREEMPT = TotalJobRunTime > $(RUN_LIMIT)"], {}),
        (["CGROUP_LOW_MEMORY_LIMIT = 5"], {}),
    ],
)
def test_a_configs_tightest_limit_is_checked(settings, limits):
    assert pool_of(*settings).concurrency_limits == limits


def test_a_scenarios_jobs_name_their_own_limits(tmp_path):
    scenario = scenario_with(tmp_path, 'concurrency_limits = "Matlab, big.db:2 other"')
    pool = pool_of("MATLAB_LIMIT = 3", "CONCURRENCY_LIMIT_DEFAULT_big = 4.5", scenario=scenario)
    assert pool.job_classes[0].limits == {"matlab": 1, "big.db": 2, "other": 1}
    assert pool.concurrency_limits == {"matlab": 3, "big.db": 4, "other": 2308032}
    undecided = set_up(PoolOptions(scenario=scenario, settings=["MATLAB_LIMIT = $ENV(SEATS:3)"]))
    assert [gap.split()[0] for gap in undecided.gaps] == ["MATLAB_LIMIT"]


@pytest.mark.parametrize("line", ['concurrency_limits = "db:0.5"', 'fails = ["often"]'])
def test_what_cannot_be_modelled_is_refused(tmp_path, line):
    with pytest.raises(BadInput, match=line.split()[0]):
        pool_of(scenario=scenario_with(tmp_path, line))


@pytest.mark.parametrize(("value", "cap"), [(2, 2), (200, 200), (0, 0)])
def test_a_cap_that_is_set_counts_since_a_proof_has_any_number_of_jobs(value, cap):
    assert pool_of(f"MAX_JOBS_RUNNING = {value}").max_jobs_running == cap


@pytest.mark.parametrize(
    ("setting", "features"),
    [
        ("SYSTEM_PERIODIC_HOLD = NumJobStarts > 3", {Feature.CONDOR_HOLD}),
        ("SYSTEM_PERIODIC_REMOVE = JobStatus == 1", {Feature.CONDOR_RM}),
        ("SYSTEM_PERIODIC_REMOVE = JobStatus == 5", set()),
        ("SYSTEM_PERIODIC_VACATE = NumJobStarts == 1", {Feature.CONDOR_VACATE_JOB}),
        ("SYSTEM_PERIODIC_RELEASE = NumJobStarts < 3", {Feature.PERIODIC_RELEASE}),
        ("SYSTEM_PERIODIC_RELEASE = False", set()),
    ],
)
def test_a_periodic_policy_switches_on_what_it_does(setting, features):
    setup = set_up(PoolOptions(settings=[setting]))
    assert (setup.pool.features, setup.gaps, setup.progress_gaps) == (features, (), ())


@pytest.mark.parametrize(
    ("feature", "name", "verdict"),
    [
        (Feature.CONCURRENCY_LIMIT, "limits-hold", "holds"),
        (Feature.MAX_JOBS_RUNNING, "limits-hold", "holds"),
        (Feature.JOB_FAILURE, "failing-job-stops-evicting", "violated"),
    ],
)
def test_with_switches_it_on_in_the_default_pool(feature, name, verdict):
    assert results(name, features=(feature,), jobs=2, in_flight=1)[name].verdict == verdict


def test_a_failing_job_that_stays_on_hold_stops_evicting():
    name = "failing-job-stops-evicting"
    assert results(name, scenario="failing-job-is-held")[name].verdict == "holds"


def test_leftovers_pass_a_limit_if_the_schedd_is_told_to_ignore_it():
    settings = ("CLAIM_RECYCLING_CONSIDER_LIMITS = False",)
    found = results("limits-hold", scenario="leftovers-under-a-limit", settings=settings)
    assert "claim-leftovers" in [step.action for step in found["limits-hold"].trace.steps]


def test_a_match_goes_to_another_job_only_if_the_first_was_idle_when_the_cycle_began():
    name = "preemption-is-justified"
    steps = results(name, scenario="match-goes-to-another-job")[name].trace.steps
    actions = [step.action for step in steps]
    given_away = actions.index("match-goes-to-another-job")
    assert actions[given_away - 2 : given_away] == ["second-query", "condor-rm"]


@pytest.mark.parametrize(("release", "verdict"), [("25.8.2", "violated"), ("25.10.1", "holds")])
def test_a_match_on_ones_own_slot_is_charged_from_25_10(release, verdict):
    found = results("limits-hold", scenario="own-preemption-exceeds-limit", release=release)
    assert found["limits-hold"].verdict == verdict


@pytest.mark.parametrize(("release", "keeps"), [("10.0.9", True), ("23.0.28", False), ("25", True)])
def test_some_releases_forget_the_limits_of_a_granted_claim(tmp_path, release, keeps):
    scenario = scenario_with(tmp_path, 'concurrency_limits = "db"\ncount = 2')
    # Without the bug of 23.0 that ignores limits which are an expression.
    scenario.write_text(scenario.read_text().replace("[[", "[pool]\nrelease_bugs = false\n[[", 1))
    pool = PoolOptions(scenario=scenario, settings=["DB_LIMIT=1"], release=release, in_flight=1)
    runs = (simulate(pool, SimulateOptions(seed=seed, steps=60)).trace for seed in range(5))
    assert any("reuses the claim" in step.text for run in runs for step in run.steps) is keeps
