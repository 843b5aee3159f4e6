"""Nothing that names a program, a path or a host gets from the input to a daemon."""

import pytest

from protocol_model.analyses.reproduce import admission, reproduce
from protocol_model.analyses.reproduce.results import CannotStage
from protocol_model.errors import BadInput
from protocol_model.inputs.config import read_config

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
    assert admission.knobs_set_by(settings) == changed


def test_only_policy_is_admitted_even_if_the_rest_is_published():
    settings = [f"{knob}=mine" for knob in NOT_POLICY if knob != "DAEMON_LIST"]
    settings += ["Floor=3", 'MyAddress="<127.0.0.1:1>"', "HOUR=3600", "RANK=$(HOUR)"]
    settings += ["STARTD_ATTRS=Floor STARTER MyAddress USER_JOB_WRAPPER"]
    knobs = admission.admitted(read_config([], settings), "STARTD")
    assert knobs == {"FLOOR": "3", "RANK": "3600", "STARTD_ATTRS": "Floor"}


@pytest.mark.parametrize("text", ["1\nSTARTER = mine", "$(LOG)", "$$(Name)", "1 \\"])
def test_a_value_cannot_expand_or_begin_another_line(text):
    with pytest.raises(CannotStage):
        admission.checked("RANK", text)


def test_a_job_keeps_only_what_is_matched_on():
    ad = {"cmd": '"mine"', "precmd": '"mine"', "iwd": '"/"', "urgency": "1", "requestcpus": "2"}
    assert admission.job_attributes(ad) == {"urgency": "1", "requestcpus": "2"}
    with pytest.raises(CannotStage):
        admission.job_attributes({"mine": '"/opt/mine"'})


def test_a_scenario_runs_our_job_under_its_own_policy(tmp_path):
    config = "LOG = /opt/mine\nRANK = TARGET.Urgency"
    folder = scenario(tmp_path, config, "+Urgency = 2\nlog = /opt/mine.log")
    files = reproduce(folder, settings=["RANK=2 * $(RANK)"], prepare_only=True).files
    assert "RANK = 2 * TARGET.Urgency" in files["startd.conf"]
    assert "MY.urgency = 2" in files["phase1-schedd.sub"]
    assert not any("mine" in text for text in files.values())
    assert files["startd.conf"].endswith("include : private.conf\n")


def test_a_policy_that_reads_the_owner_cannot_be_staged(tmp_path):
    result = reproduce(scenario(tmp_path, 'START = Owner != "bob"'), prepare_only=True)
    assert (result.is_prepared, result.reproduced) == (False, None)
    assert "START reads a job's owner" in result.judgement.reason
