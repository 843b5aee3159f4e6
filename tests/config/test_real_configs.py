"""Judged by condor_config_val's recorded answers, and by htcondor2 as it normally starts."""

import json
import subprocess
import sys

import pytest

from protocol_model.inputs.config import read_config
from protocol_model.inputs.config_slots import slot_layout

JUDGE = """
import json, sys, htcondor2
htcondor2.set_subsystem("STARTD", htcondor2.SubsystemType.Startd)
htcondor2.reload_config()
values = {}
for knob in json.load(sys.stdin):
    htcondor2.param["JUDGED"] = f"[$({knob})]"
    values[knob] = htcondor2.param["JUDGED"][1:-1].strip() or None
print(json.dumps(values))
"""

TRICKY = """
use POLICY : Desktop
use POLICY : Limit_Job_Runtimes(3 * $(HOUR))
START = ($(START)) && \\
# a comment inside
   Owner != "nobody"
STARTD.RANK = $(RANK:7) + 1
NEGOTIATOR.PREEMPT = never seen
OLD_STYLE : 3
LIST = a, b, c
PICK = $CHOICE(1, LIST) $INT(HOUR) $SUBSTR(LIST, 0, 1) $(DOLLAR)x $$(Memory) $(NOTHING:$ENV(NO:no))
NAME = LIST
INDIRECT = $($(NAME))
LINES @=end
  one
  include : is only text here
@end
if $(IsStartd)
  WHO = startd
elif defined LIST
  WHO = other
endif
if version >= 8.2
  MODERN = yes
endif
AUTO_USE_FEATURE_PartitionableSlot = $(IsStartd)
"""


def judged(path, knobs):
    run = subprocess.run(
        [sys.executable, "-c", JUDGE],
        input=json.dumps(knobs),
        env={"CONDOR_CONFIG": str(path), "_CONDOR_NO_DNS": "true", "_CONDOR_USER_CONFIG_FILE": ""},
        capture_output=True,
        text=True,
        check=True,
    )
    return json.loads(run.stdout)


def test_site_configs_have_the_values_that_condor_config_val_gives(shared):
    folder = shared / "site-configs"
    expected = json.loads((folder / "expected.json").read_text())
    cases = [([folder / name], values) for name, values in expected["files"].items()]
    for paths, values in [([], expected["defaults"]), *cases]:
        config = read_config(paths)
        for subsystem in ("STARTD", "NEGOTIATOR"):
            got = {knob: config.get(knob, subsystem) for knob in values[subsystem]}
            assert got == values[subsystem], paths
        assert slot_layout(config)


def test_recordings_configs_are_read_line_for_line(shared):
    paths = sorted(shared.glob("recordings/*/condor_config"))
    assert paths
    for path in paths[::6]:
        config = read_config([path])
        knobs = config.names("STARTD")
        assert {knob: config.get(knob, "STARTD") for knob in knobs} == judged(path, knobs)
        for knob in knobs:
            line = path.read_text().splitlines()[config.origin(knob, "STARTD").line - 1]
            assert line.startswith((knob, "use "))
        assert all(kind.count and kind.cpus for kind in slot_layout(config))


@pytest.mark.parametrize("include", [False, True])
def test_the_config_language_is_read_as_htcondor_reads_it(write, include):
    path = write("tricky.conf", TRICKY)
    if include:
        path = write("top.conf", f"PART = {path}\nif True\n include : \\\n $(PART)\nendif\n")
    config = read_config([path])
    knobs = [knob for knob in config.names("STARTD") if not config.depends_on(knob, "STARTD")]
    assert {"WHO", "PICK", "SLOT_TYPE_1", "PREEMPT"} - set(knobs) == {"PICK"}
    knobs.append("PICK")
    assert {knob: config.get(knob, "STARTD") for knob in knobs} == judged(path, knobs)
