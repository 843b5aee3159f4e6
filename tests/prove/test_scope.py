from protocol_model.analyses.pools import PoolOptions
from protocol_model.analyses.prove import ProveOptions, prove
from protocol_model.protocol import slot
from protocol_model.protocol.vocabulary import Slot
from protocol_model.spec import Safety, in_state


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
