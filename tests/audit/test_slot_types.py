import pytest

from protocol_model.analyses.audit import Cause, audit
from protocol_model.analyses.pools import PoolOptions
from protocol_model.history.release import Release

SETTINGS = ["NUM_CPUS = 1", "NUM_SLOTS_TYPE_1 = 1", "PREEMPT = true", "SLOT_TYPE_1_PREEMPT = false"]


@pytest.mark.parametrize(("release", "earliest"), [(Release.V8_0, 0), (Release.V9_0, None)])
def test_a_slot_type_has_its_own_policy_only_after_8_0(release, earliest):
    found = audit(PoolOptions(settings=SETTINGS, release=release))
    assert found.causes[Cause.PREEMPT_EXPRESSION].earliest == earliest
