"""Which daemons a site has, and which files each of them reads."""

import pytest

from protocol_model.errors import BadInput
from protocol_model.inputs.scenario import load_scenario
from protocol_model.site.options import SiteOptions


def starts(site):
    return [slot.ad["start"].text for slot in site.slots]


def dump(version):
    return (
        f"# Configuration from machine: n\n\n# Parameters with names that match :\n"
        f"CONDOR_VERSION = {version}\n# Contributing configuration file(s):\n#\t/etc/condor/c\n"
    )


def test_a_role_reads_the_common_config_then_its_own_then_the_settings(site):
    read = site(
        "START = 1",
        ep=["START = $(START) + 2", "RANK = 0"],
        cm=["START = 9"],
        settings=["START = $(START) + 3"],
    )
    assert starts(read) == ["1 + 2 + 3", "1 + 3"]
    assert read.negotiators[0].text("START") == "9 + 3"


def test_a_central_manager_that_starts_a_startd_is_a_machine_too(site):
    manager = "DAEMON_LIST = MASTER NEGOTIATOR STARTD\nSTART = 9"
    assert starts(site(ep=["START = 1"], cm=[manager])) == ["1", "9"]


def test_a_daemon_that_no_list_names_runs_elsewhere(site):
    read = site(
        "DAEMON_LIST = MASTER STARTD\nGPU = $(NEGOTIATOR)\nGPU_ARGS = -local-name GPU\n"
        "GPU.PREEMPTION_REQUIREMENTS = True"
    )
    found = [(n.name, n.is_listed, n.text("PREEMPTION_REQUIREMENTS")) for n in read.negotiators]
    assert found == [("NEGOTIATOR", False, "False"), ("GPU", False, "True")]


def test_the_release_of_one_dump_holds_for_every_role(site):
    read = site(ep=["RANK = 0"], cm=[dump("10.0.9")])
    assert str(read.release) == "10.0.9"
    assert not read.slots[0].type.partitionable


def test_dumps_of_two_releases_need_the_option(site):
    dumps = {"ep": [dump("23.0.3")], "cm": [dump("24.0.1")]}
    with pytest.raises(BadInput, match=r"23\.0\.3 and 24\.0\.1.*--release"):
        site(**dumps)
    assert str(site(**dumps, release="24.0.1").release) == "24.0.1"


def test_one_kind_of_machine_may_have_several_paths():
    assert [len(kind) for kind in SiteOptions(ep=["wn", "wn, gpu"]).kinds_of_ep] == [1, 2]


def test_a_release_that_toml_takes_for_a_number_keeps_its_last_zero(tmp_path):
    (tmp_path / "s.toml").write_text("release = 23.10")
    assert load_scenario(tmp_path / "s.toml").release.version[:2] == (23, 10)
