from unittest.mock import Mock

from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.analyses.prove import ProveOptions, prove
from protocol_model.analyses.scope import describe_any_size
from protocol_model.protocol import slot
from protocol_model.protocol.vocabulary import Slot
from protocol_model.spec import Safety, in_state
from protocol_model.spec.deadline import OutOfTime


def test_a_proof_covers_a_partitionable_slot_of_any_size():
    pool = PoolOptions(scenario="partitionable-leftovers")
    (result,) = prove(pool, ProveOptions(["resources-are-conserved"])).results
    assert result.verdict == "holds"
    assert "a partitionable slot has any number of CPUs" in result.scope


def test_what_is_true_only_of_small_partitionable_slots_is_not_proved():
    few = Safety(
        "few", "", [in_state(Slot)(lambda s: slot.cpus[s] > 100)], in_state()(lambda: True)
    )
    pool = PoolOptions(scenario="partitionable-leftovers")
    assert prove(pool, ProveOptions([few])).results[0].verdict == "unknown"


def test_a_proof_covers_a_concurrency_limit_of_any_size():
    pool = PoolOptions(scenario="leftovers-under-a-limit", settings=["LICENSE_LIMIT = 100"])
    (result,) = prove(pool, ProveOptions(["accounts-are-true"])).results
    assert result.verdict == "holds"
    assert "any LICENSE_LIMIT" in result.scope


def test_a_proof_says_where_a_config_fixes_the_size_that_a_policy_reads():
    def scope(*settings):
        return describe_any_size(set_up(PoolOptions(settings=settings), of_any_size=True))

    assert "finds the config's" in scope("SLOT_TYPE_1_PARTITIONABLE = True", "NUM_CPUS = 8")
    assert "finds the config's" not in scope("SLOT_TYPE_1_PARTITIONABLE = True")


def test_a_proof_needs_no_room_for_a_scenarios_cpus(tmp_path, monkeypatch):
    (file := tmp_path / "pool.toml").write_text(
        'version = 1\nset = ["SLOT_TYPE_1_PARTITIONABLE = True"]\n[pool]\ncpus = 3\n'
    )
    monkeypatch.setattr("protocol_model.analyses.prove.definition_of", Mock(side_effect=OutOfTime))
    assert "any number of CPUs" in prove(PoolOptions(scenario=file, slots=3)).results[0].scope
