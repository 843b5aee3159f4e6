"""The account against HTCondor's own lists of knobs."""

from pathlib import Path

import pytest

from protocol_model.report import left_out
from protocol_model.site.account import is_known, table
from protocol_model.site.account.conditions import CONDITIONS
from protocol_model.site.account.installed import installed_knobs
from protocol_model.site.account.table import is_classed, knob_rows

HERE = Path(__file__).parent
LINES = (HERE / "knobs_by_release.txt").read_text().splitlines()
READERS = {name: set(rest[2:]) for name, *rest in map(str.split, LINES) if name != "#"}


def test_every_knob_of_every_release_is_classed():
    assert len(READERS) > 1900
    assert [name for name in READERS if not knob_rows(name)] == []


def test_every_knob_of_the_installed_package_is_classed():
    pytest.importorskip("classad2")
    names = {name.rpartition(".")[2] for name in installed_knobs()}
    assert len(names) > 800
    assert [name for name in names - READERS.keys() if not is_classed(name)] == []


def test_a_knob_that_is_left_out_is_looked_up_for_each_daemon_that_reads_it():
    missed = {}
    for name, readers in READERS.items():
        rows = [row for row in knob_rows(name) if row.read_by]
        if any(row.left_out_of for row in rows):
            missed[name] = readers.difference(*(row.read_by for row in rows))
    assert {name: readers for name, readers in missed.items() if readers} == {}


@pytest.mark.parametrize("name", ["knobs", "programs", "tools", "behaviour"])
def test_rows_are_well_formed(name):
    for row in table(name).rows:
        assert row.modelled <= row.bears_on, row.names
        assert set(row.when) <= CONDITIONS.keys(), row.names
        assert row.why.endswith("."), row.names


def test_no_knob_both_has_a_bearing_and_has_none():
    knobs = table("knobs")
    both = [n for n in knobs.names if len({bool(row.bears_on) for row in knobs.rows_for(n)}) > 1]
    assert both == []


@pytest.mark.parametrize(
    "name",
    [
        "MaxJobRetirementTime",
        "STARTD.PREEMPT",
        "NEGOTIATOR.GPU.PREEMPTION_RANK",
        "SLOT_TYPE_12_START",
        "GROUP_QUOTA_a.b.c",
        "JOB_TRANSFORM_Mine",
        "STARTD_CRON_PROBE_PERIOD",
    ],
)
def test_families_and_prefixes_are_known(name):
    assert is_known(name)


@pytest.mark.parametrize("name", ["PREMPT", "MAXJOBRETIRMENTTIME", "STARTD.KIL", "StartJobs"])
def test_other_names_are_macros(name):
    assert not is_known(name)


def test_the_page_of_what_is_left_out_is_fresh():
    page = (HERE.parents[1] / "docs/left-out.md").read_text()
    assert page == left_out.page(), f"remake it with: {left_out.COMMAND}"
