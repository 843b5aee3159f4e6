import pytest

from protocol_model.errors import BadInput
from protocol_model.history.release import Release
from protocol_model.inputs.config import read_config
from protocol_model.inputs.config_slots import slot_layout

MACHINE = "NUM_CPUS = 8\nMEMORY = 8192\n"
TWO_TYPES = """
NUM_SLOTS_TYPE_2 = 2
SLOT_TYPE_2 = c=1, ram=1GB, disk=10%, GPUs=0
NUM_SLOTS_TYPE_1 = 1
SLOT_TYPE_1_PARTITIONABLE = True
"""


def figures(config):
    return [(t.number, t.count, t.partitionable, t.cpus, t.memory) for t in slot_layout(config)]


@pytest.mark.parametrize(
    ("text", "types"),
    [
        ("", [(0, 1, True, None, None)]),
        ("use FEATURE : StaticSlots", [(1, None, False, 1, None)]),
        (MACHINE + "use FEATURE : StaticSlots", [(1, 8, False, 1, 1024)]),
        (MACHINE + "use FEATURE : StaticSlots(2, 3, 25%)", [(2, 3, False, 2, 2048)]),
        (MACHINE + "use FEATURE : PartitionableSlot", [(1, 1, True, 8, 8192)]),
        (MACHINE + "STARTD.NUM_SLOTS = 1 + 1", [(0, 2, True, 4, 4096)]),
        (MACHINE + TWO_TYPES, [(1, 1, True, 6, 6144), (2, 2, False, 1, 1024)]),
        (
            MACHINE + "use FEATURE : PartitionableSlot\nuse FEATURE : PartitionableSlot(2)\n"
            "SLOT_TYPE_2_BACKFILL = true",
            [(1, 1, True, 8, 8192), (2, 1, True, 8, 8192)],
        ),
        (TWO_TYPES, [(1, 1, True, None, None), (2, 2, False, 1, 1024)]),
    ],
)
def test_layout(read, text, types):
    assert figures(read(text or "A = 1")) == types


def test_older_releases_have_a_static_slot_a_core():
    assert figures(read_config([], [], Release.V9_0)) == [(0, None, False, 1, None)]
    config = read_config([], ["NUM_CPUS=3"], Release.V7_8)
    assert figures(config) == [(0, 3, False, 1, None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("NUM_SLOTS = 9", ":1: NUM_CPUS is less than the slots need"),
        ("SLOT_TYPE_1 = cpus=1/0\nNUM_SLOTS_TYPE_1 = 1", ":3: SLOT_TYPE_1 has an amount"),
        ("NUM_SLOTS_TYPE_1 = -1", ":3: NUM_SLOTS_TYPE_1 must be from 0"),
    ],
)
def test_a_layout_that_the_startd_cannot_build_is_refused(read, text, message):
    with pytest.raises(BadInput, match=message):
        slot_layout(read(MACHINE + text))
