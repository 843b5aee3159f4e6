"""`check` on pools that enumeration does not finish. Its limit is lowered, to keep them small."""

from contextlib import nullcontext
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from unittest.mock import Mock

import pytest

from protocol_model.analyses.check import CheckOptions, check, enumeration, portfolio, smaller
from protocol_model.analyses.check.evidence import Evidence
from protocol_model.analyses.check.larger import larger_pool
from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.engines import backward
from protocol_model.engines.proof.guesses import Guesser
from protocol_model.engines.proof.prover import Prover, Stuck
from protocol_model.protocol import slot
from protocol_model.protocol.pool import Answer
from protocol_model.protocol.vocabulary import Slot, State
from protocol_model.spec import Safety, in_state

SECRET, WAITING = "no-preempting-secret-on-unclaimed", "waiting-states-end"
THREE_SLOTS = Path(__file__).parents[1] / "prove/three_slots.py"
JSON = ("--format", "json")


@pytest.fixture
def cut_short(monkeypatch):
    monkeypatch.setattr(enumeration, "LIVENESS_LIMIT", 500)
    monkeypatch.setattr(smaller, "MOST_STATES", 20_000)
    monkeypatch.setattr(enumeration, "states_in_memory", lambda system: 1000)


def test_a_proof_settles_what_enumeration_cannot_and_its_lemmas_are_kept(
    cut_short, tmp_path, monkeypatch
):
    pool = PoolOptions(fix="atomic-fetch", slots=3, jobs=2)
    options = CheckOptions([SECRET, WAITING], workers=1, lemma_folder=tmp_path)
    secret, waiting = check(pool, options).results
    assert (secret.verdict, secret.method, waiting.verdict) == ("holds", "induction", "unknown")
    assert "The largest pool decided has --slots 1 --in-flight 1; there it holds." in waiting.scope
    assert "try --slots 1" in waiting.scope
    monkeypatch.setattr(Guesser, "guesses", lambda *_: pytest.fail("the lemmas were forgotten"))
    again = CheckOptions([SECRET], engine="induction", lemma_folder=tmp_path)
    assert check(pool, again).results[0].verdict == "holds"


def test_the_lemmas_of_one_pool_are_kept_and_a_damaged_file_only_costs_time(tmp_path, monkeypatch):
    pool = PoolOptions(fix="atomic-fetch", jobs=2, in_flight=1)
    options = CheckOptions([SECRET], engine="induction", lemma_folder=tmp_path)
    first = check(pool, options).results
    (file,) = tmp_path.iterdir()
    file.write_text("[[], [[999, [1]]]]")
    assert check(pool, options).results == first
    monkeypatch.setattr(backward, "Samples", lambda *_: pytest.fail("the lemmas were forgotten"))
    assert check(pool, options).results == first
    assert first[0].verdict == "holds"


def test_a_goal_whose_lemmas_sprawl_goes_on_if_a_proof_for_any_size_fails(monkeypatch):
    monkeypatch.setattr(backward, "_WIDE", 0)
    monkeypatch.setattr(backward, "_MANY_WIDE", 1)
    asked = Mock(return_value=Stuck("", None))
    monkeypatch.setattr(Prover, "rule_out", asked)
    pool = PoolOptions(fix="atomic-fetch", jobs=2, in_flight=1)
    (result,) = check(pool, CheckOptions([SECRET], engine="induction")).results
    assert (result.verdict, asked.call_count) == ("holds", 1)


def test_a_single_job_is_tried_where_the_least_bounds_are_too_large(cut_short, monkeypatch):
    monkeypatch.setattr(smaller, "MOST_STATES", 200)
    (result,) = check(PoolOptions(), CheckOptions(["pool-never-gets-stuck"], workers=1)).results
    assert result.scope.endswith("decided has --in-flight 1 --jobs 1; there it holds.")


def test_the_largest_pool_decided_is_one_that_the_user_can_ask_for(cut_short):
    """With room for fewer dynamic slots than it has CPUs, a partitionable one would stay idle."""
    pool = PoolOptions(settings=["SLOT_TYPE_1_PARTITIONABLE = True"], slots=3, jobs=2, in_flight=1)
    (result,) = check(pool, CheckOptions(["no-idle-slot-beside-a-waiting-job"], workers=1)).results
    assert result.verdict == "unknown"
    assert result.scope.endswith("The largest pool decided has --slots 1; there it holds.")


def test_a_smaller_pool_with_an_unread_file_was_not_decided(cut_short, tmp_path):
    (tmp_path / "config").write_text("NUM_CPUS = 2\nNUM_SLOTS_TYPE_1 = 2\ninclude : missing\n")
    pool = PoolOptions(configs=[tmp_path / "config"], slots=2, jobs=2, in_flight=1)
    (result,) = check(pool, CheckOptions([WAITING], workers=1)).results
    assert "try --slots 1" in result.scope
    assert "The largest pool" not in result.scope


@pytest.mark.parametrize(
    "settings",
    [
        ["START = TotalCpus == 2"],
        ["START = $(NUM_CPUS) == 2"],
        ["START = SlotID == 2"],
        ["START = TotalCpus == 2", "SLOT_TYPE_1_PARTITIONABLE = True"],
        ["START = TotalSlotCpus == 2", "SLOT_TYPE_1_PARTITIONABLE = True"],
    ],
)
def test_a_policy_reads_the_size_that_is_checked(settings):
    def may_start(setup):
        return setup.pool.slot_classes[0].treats["a.u1"].answers["START"] is not Answer.NO

    pool = PoolOptions(settings=settings)
    assert not may_start(set_up(pool))
    assert may_start(set_up(replace(pool, slots=2)))
    assert may_start(set_up(pool, of_any_size=True))


def test_a_large_partitionable_slot_is_proved_in_the_pool_itself(monkeypatch):
    monkeypatch.setattr(portfolio, "by_induction", lambda *_: pytest.fail("this takes minutes"))
    pool = PoolOptions(settings=["SLOT_TYPE_1_PARTITIONABLE = True"], slots=7, jobs=1, in_flight=1)
    options = CheckOptions(["numbers-stay-in-range"], engine="induction")
    assert check(pool, options).results[0].verdict == "holds"


def test_a_smaller_pools_trace_is_one_of_the_pool_asked_for(cut_short, cli, tmp_path):
    asked = ("--fix", "none", "--slots", 4, "--property", SECRET, "--out", tmp_path, *JSON)
    one, two = (cli(*asked, "--workers", workers).json["results"] for workers in (1, 2))
    assert one == two
    assert "4 static slots" in one[0]["scope"]
    assert "found in a smaller pool" in one[0]["scope"]
    assert "not known to be a shortest one" in one[0]["scope"]
    assert cli("replay", tmp_path / f"{SECRET}.trace.json").status == 0


def test_random_runs_find_a_violation_and_never_give_a_pass(monkeypatch):
    monkeypatch.setattr("protocol_model.engines.runs.walkers.ROUNDS", 1)
    options = CheckOptions([SECRET], engine="random", seed=7)
    first, again = (check(PoolOptions(fix="none", slots=2), options).results for _ in "ab")
    assert first == again
    assert (first[0].verdict, first[0].method) == ("violated", "random")
    assert check(PoolOptions(fix="atomic-fetch"), options).results[0].verdict == "unknown"


def test_a_proof_is_no_pass_where_the_premise_needs_a_larger_pool():
    pool, name = PoolOptions(fix="atomic-fetch", jobs=1), "preemption-has-a-beneficiary"
    assert check(pool, CheckOptions([name])).results[0].verdict == "vacuous"
    assert check(pool, CheckOptions([name], engine="induction")).results[0].verdict != "holds"


def test_a_fault_that_one_slot_hides_is_found_for_a_config(cli, tmp_path):
    lines = "NUM_CPUS = 8\nNUM_SLOTS_TYPE_1 = 8\nPREEMPTION_REQUIREMENTS = True\n"
    (tmp_path / "config").write_text(lines)
    asked = ("--config", tmp_path / "config", "--fix", "atomic-fetch", "--bug", THREE_SLOTS)
    assert cli(*asked, "--property", SECRET, "--slots", 1).status == 0
    (result,) = cli(*asked, "--property", SECRET, *JSON).json["results"]
    assert (result["verdict"], result["method"]) == ("violated", "random")
    assert "3 static slots" in result["scope"]


@in_state(Slot, Slot, Slot, Slot)
def four_are_claimed(a, b, c, d):
    """Four slots are Claimed."""
    slots = a, b, c, d
    are_four = all(one != other for one, other in combinations(slots, 2))
    return are_four and all(slot.state[each] == State.CLAIMED for each in slots)


def test_what_the_larger_pool_is_too_small_for_is_not_called_proved(tmp_path):
    (tmp_path / "config").write_text("NUM_CPUS = 8\nNUM_SLOTS_TYPE_1 = 8\nSTART = True\n")
    few = Safety("at-most-three", "", [four_are_claimed], in_state()(lambda: True))
    pool = PoolOptions(configs=[tmp_path / "config"], jobs=1, in_flight=1)
    (result,) = check(pool, CheckOptions([few], steady_too=False)).results
    assert result.verdict == "holds"
    assert "any number" not in result.scope


def test_the_larger_pool_keeps_the_jobs_that_a_scenario_lists(tmp_path):
    (tmp_path / "config").write_text("NUM_CPUS = 8\nNUM_SLOTS_TYPE_1 = 8\n")
    (tmp_path / "pool.toml").write_text('version = 1\n[[pool.job]]\nsubmitter = "alice"\n')
    pool = PoolOptions(configs=[tmp_path / "config"], scenario=tmp_path / "pool.toml")
    assert len(larger_pool(pool, set_up(pool)).pool.jobs) == 1


def test_a_steady_pool_that_is_cut_short_leaves_a_verdict_of_safety_standing(monkeypatch):
    gather, first = portfolio.gather, iter([True])
    monkeypatch.setattr(
        portfolio, "gather", lambda *a, **k: gather(*a, **k) if next(first, False) else Evidence()
    )
    pool = PoolOptions(settings=["START = LoadAvg < 1"], fix="atomic-fetch", jobs=2, in_flight=1)
    options = CheckOptions(["claims-run-the-right-jobs", WAITING], cross_check=False)
    assert [each.verdict for each in check(pool, options).results] == ["holds", "unknown"]


def test_the_time_limit_binds_the_building_of_the_model(cli):
    run = cli("--slots", 16, "--jobs", 32, "--with", "drain", "--timeout", 0.2, *JSON)
    assert run.status == 3
    assert all("while the model was being built" in each["scope"] for each in run.json["results"])


@pytest.mark.parametrize("command", ["check", "prove"])
def test_the_time_limit_binds_the_reading_of_a_config(cli, command, tmp_path):
    (file := tmp_path / "pool.toml").write_text(
        f'version = 1\nset = ["START = LoadAvg < 1"]\n[pool]\nproperties = ["{SECRET}"]\n'
    )
    run = cli(command, "--scenario", file, "--timeout", 0, *JSON)
    (result,) = run.json["results"]
    assert (run.status, result["property"], result["verdict"]) == (3, SECRET, "unknown")
    assert result["scope"].startswith("No pool, as the config was still being read")


def test_methods_that_contradict_each_other_are_a_fault(cli, monkeypatch):
    gather = portfolio.gather
    wrong = Evidence(never={0: "induction"})
    monkeypatch.setattr(portfolio, "gather", lambda *a, **k: gather(*a, **k) | wrong)
    assert cli("--fix", "none", "--property", SECRET, "--jobs", 2).status == 4


def test_a_time_limit_that_no_lock_can_wait_for_is_no_fault(cli):
    asked = ("--jobs", 1, "--property", "one-id-one-taker", "--workers", 2)
    assert cli(*asked, "--timeout", "inf").status == 0


def test_a_worker_that_reads_another_pool_is_refused(cli, tmp_path, monkeypatch):
    def elsewhere(address, tasks, seconds):
        (tmp_path / "local").unlink()
        return nullcontext(task.work() for task in tasks)

    (tmp_path / "local").write_text("PREEMPT = True")
    (config := tmp_path / "config").write_text(f"include ifexist : {tmp_path / 'local'}")
    monkeypatch.setattr("protocol_model.analyses.check.spread.on_cluster", elsewhere)
    asked = ("--slots", 1, "--jobs", 1, "--property", "no-evict-and-restart-loop")
    run = cli("--config", config, *asked, "--scheduler", "unused")
    assert (run.status, "a worker reads another pool" in run.err) == (2, True)


def test_a_scheduler_gives_the_same_results(cli):
    distributed = pytest.importorskip("distributed")
    asked = ("--fix", "none", "--slots", 3, "--property", SECRET, "--max-states", 100, *JSON)
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **settings) as cluster:
        spread = cli(*asked, "--scheduler", cluster.scheduler_address)
        small = cli("--jobs", 2, "--scheduler", cluster.scheduler_address, *JSON)
    with distributed.LocalCluster(n_workers=0, **settings) as cluster:
        unanswered = cli(*asked, "--scheduler", cluster.scheduler_address, "--timeout", 1)
    assert unanswered.status == 3
    assert spread.status == 1
    assert "found in a smaller pool" in spread.json["results"][0]["scope"]
    assert small.json == cli("--jobs", 2, *JSON).json
