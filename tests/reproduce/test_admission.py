"""Nothing that names a program, a path or a host gets from the input to a daemon."""

import re
import tomllib
from pathlib import Path

import pytest

from protocol_model.analyses.reproduce import admission, reproduce
from protocol_model.analyses.reproduce.results import CannotStage
from protocol_model.errors import BadInput
from protocol_model.inputs.config import read_config
from protocol_model.site.account.table import table

from .conftest import RUNS

NOT_POLICY = [
    "STARTER", "SHADOW", "USER_JOB_WRAPPER", "STARTD_CRON_JOBLIST", "COLLECTOR_HOST",
    "CONDOR_VIEW_HOST", "STARTD.NETWORK_INTERFACE", "SLOT1_EXECUTE", "SLOT1_USER",
    "SLOT_TYPE_1_STARTER", "LOG", "ALLOW_WRITE", "FLOCK_TO", "MACHINE_RESOURCE_INVENTORY_GPUs",
    "JOB_TRANSFORM_NAMES", "SUBMIT_ATTRS", "STARTD_JOB_HOOK_KEYWORD", "NEGOTIATOR_HOST",
    "NEGOTIATOR_LOG", "LOCAL_CONFIG_FILE", "DAEMON_LIST", "UID_DOMAIN",
]  # fmt: skip


def scenario(folder, config="", submit=""):
    (folder / "pool.conf").write_text(f"NUM_CPUS = 2\nuse FEATURE : StaticSlots\n{config}\n")
    (folder / "jobs.sub").write_text(f"executable = /opt/mine\n{submit}\nqueue 3\n")
    (folder / "scenario.toml").write_text('config = "pool.conf"\n[[phase]]\nsubmit = "jobs.sub"\n')
    return folder


@pytest.mark.parametrize("knob", [*NOT_POLICY, "CLAIM_WORKLIF"])
def test_set_refuses_what_is_no_policy(knob):
    with pytest.raises(BadInput, match="no knob of matchmaking or policy"):
        admission.knobs_set_by([f"{knob}=mine"])


def test_set_takes_policy_and_macros():
    settings = [
        "claim_worklife=20",
        "NEGOTIATOR.HAD_USE_PRIMARY=true",
        "GROUP_QUOTA_a.b=1",
        "Soon=9",
        "KILL=$(Soon)",
    ]
    changed = {"CLAIM_WORKLIFE", "HAD_USE_PRIMARY", "GROUP_QUOTA_A.B", "SOON", "KILL"}
    assert admission.knobs_set_by(settings).keys() == changed
    assert admission.knobs_set_by(settings)["KILL"] == "9"


def test_only_policy_is_admitted_even_if_the_rest_is_published():
    settings = [f"{knob}=mine" for knob in NOT_POLICY if knob != "DAEMON_LIST"]
    settings += ["Floor=3", 'MyAddress="<127.0.0.1:1>"', "HOUR=3600", "RANK=$(HOUR)"]
    settings += ["STARTD_ATTRS=Floor STARTER MyAddress USER_JOB_WRAPPER"]
    knobs = admission.admitted(read_config([], settings), "STARTD")
    assert knobs == {"FLOOR": "3", "RANK": "3600", "STARTD_ATTRS": "Floor"}


@pytest.mark.parametrize(
    "knob", ["SLOT1_USER", "SLOT1_CPU_AFFINITY", "SLOT_TYPE_1_BACKFILL", "STARTER_USE_SHARED_PORT"]
)
def test_publishing_an_attribute_does_not_admit_a_knob_that_is_built_from_it(knob):
    published = f"STARTD_ATTRS={re.sub('SLOT(_TYPE_)?1_', '', knob)}"
    assert knob not in admission.admitted(read_config([], [f"{knob}=1", published]), "STARTD")


@pytest.mark.parametrize("text", ["1\nSTARTER = mine", "$(LOG)", "$$(Name)", "1 \\"])
def test_a_value_cannot_expand_or_begin_another_line(text):
    with pytest.raises(CannotStage):
        admission.checked("RANK", text)


def test_a_job_keeps_only_what_is_matched_on():
    ad = {"urgency": "1", "requestcpus": "2", "rank": 'A == "a" ? Memory / 2 : B == "b"'}
    assert admission.job_attributes(ad | {"user": '"bob@mine"', "imagesize": "1"}) == ad


@pytest.mark.parametrize(
    "name", ["cmd", "precmd", "iwd", "requestedchroot", "shell", "collectorhost", "useparrot"]
)
def test_a_job_has_no_attribute_that_names_a_place(name):
    with pytest.raises(CannotStage):
        admission.job_attributes({name: '"mine"'})


@pytest.mark.parametrize("text", ["/opt/mine", "a, ../mine", '"/opt/mine"', '"<127.0.0.1:1>"'])
def test_no_value_holds_a_place(text):
    for name in ("mine", "requestmine"):
        with pytest.raises(CannotStage):
            admission.job_attributes({name: text})
    with pytest.raises(CannotStage):
        admission.admitted(read_config([], [f"MACHINE_RESOURCE_mine={text}"]), "STARTD")


def test_modelling_a_knob_does_not_admit_it_unseen():
    names = {name.upper() for row in table("knobs").rows for name in row.names}
    examples = {name: name.replace("*", "X").replace("#", "1") for name in names}
    always, plain = (
        {name for name in names if admission.is_policy(examples[name], text)} for text in "x1"
    )
    reviewed = tomllib.loads(Path(__file__).with_name("admitted.toml").read_text())
    assert always == set(reviewed["with_any_value"].split())
    assert plain - always == set(reviewed["as_a_number_or_switch"].split())


def test_a_slots_attribute_cannot_replace_a_macro_of_the_private_pool():
    files = reproduce(RUNS / "two-collectors/run.trace.json", prepare_only=True).files
    configs = "".join(text for name, text in files.items() if name.endswith(".conf"))
    macros = {"SBIN", "BIN", *re.findall(r"\$\((\w+)\)", configs)}
    settings = [*(f"{name}=mine" for name in macros), f"STARTD_ATTRS={' '.join(macros)}"]
    assert admission.admitted(read_config([], settings), "STARTD") == {"STARTD_ATTRS": ""}


@pytest.mark.parametrize(
    ("config", "submit", "cause"),
    [
        ("STARTD_ATTRS = HasDir\nHasDir = true", "requirements = HasDir", "slots' HASDIR"),
        ('START = TARGET.JobBatchName =?= "a"', "batch_name = a", "jobs' jobbatchname"),
        ("", 'requirements = Owner == "bob"', "owner"),
    ],
)
def test_what_is_read_is_never_left_out_in_silence(tmp_path, config, submit, cause):
    result = reproduce(scenario(tmp_path, config, submit), prepare_only=True)
    assert (result.is_prepared, result.reproduced) == (False, None)
    assert cause in result.judgement.reason


@pytest.mark.parametrize("name", ["pool", "hasdisk"])
def test_a_trace_publishes_a_slots_attribute_or_is_refused(tmp_path, name):
    text = (RUNS / "quota-overshoot/run.trace.json").read_text()
    (path := tmp_path / "sent.json").write_text(
        text.replace('"start":', f'"{name}": "7", "start":')
    )
    files = reproduce(path, prepare_only=True).files
    assert "HASDISK = 7" in files["startd.conf"] if name == "hasdisk" else not files


def test_a_scenario_runs_our_job_under_its_own_policy(tmp_path):
    config = "LOG = /opt/mine\nRANK = TARGET.Urgency\nCONSUMPTION_CPUS = 2"
    folder = scenario(tmp_path, config, "+Urgency = 2\nlog = /opt/mine.log")
    files = reproduce(folder, settings=["RANK=2 * $(RANK)"], prepare_only=True).files
    assert "RANK = 2 * TARGET.Urgency" in files["startd.conf"]
    assert "CONSUMPTION_CPUS = 2" in files["startd.conf"]
    assert "MY.urgency = 2" in files["phase1-batch0.sub"]
    assert not any("mine" in text for text in files.values())
    assert files["startd.conf"].endswith("include : private.conf\n")


def test_an_attribute_that_a_batch_lacks_is_absent_and_not_undefined(tmp_path):
    """A preemptor inherits its victim's limits only if it has no ConcurrencyLimits at all."""
    folder = scenario(tmp_path, submit="queue\nconcurrency_limits = a\nqueue\nconcurrency_limits =")
    files = reproduce(folder, settings=["A_LIMIT=1"], prepare_only=True).files
    texts = [text for name, text in files.items() if name.endswith(".sub")]
    assert {'MY.concurrencylimits = "a"' in text for text in texts} == {True, False}
    assert not any("undefined" in text for text in texts)


def test_set_changes_the_groups_of_a_trace():
    trace = RUNS / "quota-overshoot/run.trace.json"
    files = reproduce(trace, settings=["GROUP_ACCEPT_SURPLUS=True"], prepare_only=True).files
    assert re.findall("GROUP_ACCEPT_SURPLUS.*= (.*)", files["negotiator.conf"]) == ["True"]


def test_a_policy_that_reads_the_owner_cannot_be_staged(tmp_path):
    result = reproduce(scenario(tmp_path, 'START = Owner != "bob"'), prepare_only=True)
    assert (result.is_prepared, result.reproduced) == (False, None)
    assert "START reads a job's owner" in result.judgement.reason


def test_the_state_owner_is_not_a_jobs_owner():
    assert not admission.reads_owner('State != "Owner" && Kind == "user"')
    assert admission.reads_owner('State != "Owner" && TARGET.Owner == "bob"')


@pytest.mark.parametrize(("config", "disk"), [("", 2**41), ("DISK = 2000000", 2000000)])
def test_a_machine_has_enough_disk_unless_its_config_says_otherwise(tmp_path, config, disk):
    files = reproduce(scenario(tmp_path, config, "request_disk = 500G"), prepare_only=True).files
    assert re.findall(r"(?m)^DISK = (.*)", files["startd.conf"]) == [str(disk)]


def test_a_traces_disk_is_no_custom_resource():
    """The startd would refuse to start."""
    committed = RUNS.parents[2] / "counterexamples/quota-overshoot/quota-respected.trace.json"
    config = reproduce(committed, prepare_only=True).files["startd.conf"]
    assert f"\nDISK = {10 * 2**34}\n" in config
    assert "MACHINE_RESOURCE_DISK" not in config
    assert "SLOT_TYPE_1 = cpus=1, memory=4096\n" in config
