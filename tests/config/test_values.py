import pickle
import subprocess
import sys

import pytest

from protocol_model.errors import BadInput
from protocol_model.history.release import Release
from protocol_model.inputs.config import Origin, read_config


def test_values_and_origins(write):
    path = write(
        "main.conf",
        "START = True\nRANK = 1 + \\\n  2\nSTARTD.Rank = 9\nKILL =\n"
        "use FEATURE : StaticSlots\nCLAIM_WORKLIFE = 2 * $(HOUR)\n",
    )
    config = read_config([path], ["PREEMPT = $(PREEMPT) || x"])
    assert config.get("rank") == "1 + 2"
    assert config.get("RANK", "STARTD") == "9"
    assert config.get("CLAIM_WORKLIFE") == "2 * 3600"
    assert config.get("PREEMPT") == "False || x"
    assert config.origin("RANK") == Origin(str(path), 2)
    assert config.origin("RANK", "STARTD").line == 4
    assert config.origin("NUM_SLOTS_TYPE_1").line == 6
    assert config.origin("PREEMPT").file == "--set"
    assert config.is_set("START"), "although to its default"
    assert config.is_set("KILL") and config.get("KILL") is None
    assert not config.is_set("SUSPEND") and config.get("SUSPEND") == "False"
    assert "START" in config.names() and "SUSPEND" not in config.names()
    assert pickle.loads(pickle.dumps(config)) == config


def test_typed_values(read):
    config = read(
        "A = 11 * 3600\nB = $(A) > 5\nC = 2.9\nD = 010\nE = a,b  c ,d\nF = 1e10\nG = TRUE"
    )
    assert [config.integer(knob, -1) for knob in "ABCDZ"] == [39600, 1, 2, 10, -1]
    assert [config.boolean(knob, None) for knob in "BGZ"] == [True, True, None]
    assert [config.number(knob, None) for knob in "CF"] == [2.9, 1e10]
    assert config.items("E") == ["a", "b", "c", "d"]


def test_a_malformed_typed_value_is_placed_but_not_quoted(read):
    values = ["hunter2", '"hunter2"', "1 +", "1 2", "1/0", "{1}", "(" * 1990, "(" * 9000]
    config = read("".join(f"K{line} = {value}\n" for line, value in enumerate(values, start=1)))
    for line in range(1, len(values) + 1):
        with pytest.raises(BadInput, match=f"main.conf:{line}: K{line} must be") as caught:
            config.integer(f"K{line}", 0)
        assert "hunter2" not in str(caught.value)
    assert "hunter2" not in repr(config)


def test_a_broken_knob_fails_only_who_asks_for_it(read):
    config = read("A = $INT(C)\nB = 1\nC = no number")
    assert config.get("B") == "1"
    with pytest.raises(BadInput, match=r"main\.conf:1: A has a macro function"):
        config.get("A")


def test_what_the_machine_or_chance_decides_is_marked_and_repeatable(read):
    text = (
        "A = $RANDOM_INTEGER(10, 9999)\nNAME = A\nB = $($(NAME))\nC = $INT(NUM_CPUS)\n"
        "D = $ENV(HOME)\nE = $RANDOM_CHOICE(1,2,3,4,5,6,7,8,9)\nF = $SUBSTR(HOSTNAME,0,4)\n"
        "G = $(DETECTED_MEMORY)\n"
    )
    config = read(text)
    assert config == read(text)
    assert [config.get(knob) for knob in "BCDF"] == ["10", "4", "UNDEFINED", "this"]
    assert [cause for knob in "BCDEFG" for cause in config.depends_on(knob)] == [
        *("$RANDOM", "detected cores", "$ENV", "$RANDOM", "the machine", "detected memory")
    ]
    assert config.depends_on("PERIODIC_CHECKPOINT") == ("$RANDOM",)
    assert config.depends_on("NAME") == ()
    assert read(text, "DETECTED_CPUS=16").depends_on("C") == ()


def test_both_branches_of_an_undecided_if_are_marked(read):
    config = read(
        "if $ENV(DESKTOP:false)\n use POLICY : Desktop\n STARTD.X = 1\n include : more\n"
        "else\n RANK = 1\nendif\nX = 2\nY = $(RANK)\nZ = 3"
    )
    assert [config.get(knob, "STARTD") for knob in ("PREEMPT", "X", "Y")] == ["False", "2", "1"]
    assert all(config.depends_on(knob, "STARTD") == ("$ENV",) for knob in ("PREEMPT", "X", "Y"))
    assert config.depends_on("Z") == config.depends_on("X") == ()
    assert config.skipped[0].origin.line == 4


def test_an_older_release_has_its_own_defaults(read):
    text = "A = $(DEFAULT_PRIO_FACTOR)\nPREEMPTION_RANK = $(PREEMPTION_RANK) + 1\n"
    text += "if version >= 8.0\n B = new\nelif ! version == 7.8.7\n B = older\nendif"
    config = read(text, release=Release.V7_6)
    assert (config.get("A"), config.get("B")) == ("1", "older")
    assert config.get("PREEMPTION_RANK").endswith("TARGET.ImageSize + 1")
    assert "(time() - EnteredCurrentState) > (1 * (60 * 60))" in config.get(
        "PREEMPTION_REQUIREMENTS"
    )
    assert config.get("CLAIM_WORKLIFE") is None
    assert (config.get("START"), config.get("IS_OWNER")) == ("True", "START =?= False")
    assert config.get("SLOT_WEIGHT") == "Cpus"
    assert not config.boolean("UPDATE_COLLECTOR_WITH_TCP", True)
    assert not config.is_set("DEFAULT_PRIO_FACTOR")
    assert read(text, release=Release.V7_8).get("B") is None
    assert read(text, release=Release.V9_0).get("A") == "1000"


def test_nothing_of_this_machine_leaks_in(read, write, monkeypatch, tmp_path):
    write(".condor/user_config", "PREEMPT = leaked")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CONDOR_CONFIG", str(write("own.conf", "SUSPEND = leaked")))
    monkeypatch.setenv("_CONDOR_KILL", "leaked")
    config = read("A = $ENV(_CONDOR_KILL:no)")
    assert [config.get(knob) for knob in ("PREEMPT", "SUSPEND", "KILL")] == ["False"] * 3
    assert config.get("A") == "no"


def test_importing_the_reader_needs_no_htcondor():
    code = "import sys, protocol_model.inputs.config_slots; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"htcondor2", "classad2"} & set(modules)


def test_raw_text_references_and_defaults(read):
    config = read("PREEMPT = $(PREEMPT) || $(Old) || $(None:1)\nOld = $(ActivationTimer) > $(HOUR)")
    assert config.raw("PREEMPT") == "False || $(Old) || $(None:1)"
    assert set(config.references("PREEMPT")) == {"Old", "None", "ActivationTimer", "HOUR"}
    assert config.empty_references("PREEMPT") == ("ActivationTimer",)
    assert (config.default("PREEMPT"), config.default("Old")) == ("False", None)
    assert not read("PREEMPT = $(ActivationTimer)", release="10.0").empty_references("PREEMPT")


def test_daemons_and_local_names(read):
    config = read(
        "use ROLE : CentralManager\nDAEMON_LIST = $(DAEMON_LIST), gpu, Second\n"
        "GPU = $(NEGOTIATOR)\nSECOND = $(NEGOTIATOR)\nSECOND_ARGS = -f -local-name Other\n"
        "SPARE = $(SCHEDD)\nNEGOTIATOR_OFF.A = 0\n"
        "NEGOTIATOR.A = 1\nGPU.A = $(A) 2\nOTHER.B = $(LOCALNAME) $(SUBSYSTEM)\nKBDD.A = 3"
    )
    assert config.daemons("NEGOTIATOR") == ("NEGOTIATOR", "GPU", "OTHER")
    assert (config.daemons("SCHEDD"), config.local_daemons("SCHEDD")) == ((), ("SPARE",))
    assert config.local_daemons("NEGOTIATOR") == ("NEGOTIATOR_OFF",)
    assert [config.get("A", each) for each in ("GPU", "OTHER", "KBDD", None)] == [
        *("1 2", "1", "3", None)
    ]
    assert config.get("B", "OTHER") == "OTHER NEGOTIATOR"
    assert "A" in config.names("GPU")


def test_a_template_that_the_schedd_uses_unasked_keeps_the_user_s_origin(read):
    config = read("\nJOB_TRANSFORM_NAMES = Mine")
    assert config.items("JOB_TRANSFORM_NAMES", "SCHEDD") == ["Mine", "PelicanRetry"]
    assert config.origin("JOB_TRANSFORM_NAMES", "SCHEDD").line == 2
    assert not config.is_set("SYSTEM_ON_VACATE_COOL_DOWN", "SCHEDD")
    assert not read_config([], release="25.0").get("JOB_TRANSFORM_NAMES", "SCHEDD")


@pytest.mark.parametrize(
    ("knob", "values"),
    [
        ("SLOT_TYPE_0_PARTITIONABLE", {"10.9": "false", "23.0": None}),
        ("MAX_SHADOW_EXCEPTIONS", {"23.0": "5", "24.0": "2"}),
        ("CLAIM_WORKLIFE", {"8.0": None, "8.1.5": "3600", "8.8": "1200"}),
        ("IS_OWNER", {"8.2.1": "START =?= False", "8.6": "(START =?= False)", "8.8": "False"}),
        ("JOB_DEFAULT_REQUESTDISK", {"24.0": "DiskUsage", "25.0": "DiskUsage"}),
        ("JOB_DEFAULT_REQUESTMEMORY", {"25.2": "128", "99.0": "128"}),
    ],
)
def test_defaults_by_release(knob, values):
    assert {name: read_config([], release=name).get(knob) for name in values} == values


def test_a_template_is_that_of_the_release(read):
    text = "use POLICY : Hold_If_Memory_Exceeded"
    assert ",0,0)" in read(text, release="8.8.2").get("MAXJOBRETIREMENTTIME")
    assert ",-1,0)" in read(text, release="8.8.3").get("MAXJOBRETIREMENTTIME")
    assert "not modelled" in read(text, release="8.4").skipped[0].sentence
    newer = read("use FEATURE : StaticSlots", release="10.0")
    assert newer.get("SLOT_TYPE_1_PARTITIONABLE") == "false"
    assert newer.newer_templates == ["`use FEATURE : StaticSlots`"]
