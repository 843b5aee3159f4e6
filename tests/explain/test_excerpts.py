"""Logs that are cut, repeated, of older releases, or filtered by what they do not name."""

import re

import pytest

from protocol_model.analyses.explain import explain, only
from protocol_model.inputs.logs.lines import as_text
from tests.explain.test_job_logs import EVICTED, EXECUTES, REMOVAL, event, held

ACCEPTED = (
    "05/04/26 08:01:00 (42.0) (7): Request to run on slot1@n <192.0.2.20:9618> was ACCEPTED\n"
)
LEAVES = "05/04/26 08:11:00 (42.0) (7): Job 42.0 is being evicted from slot1@n\n"


def causes_of(found):
    return sorted((run.job, run.cause) for run in found.evictions)


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        (held(34), ["job-limit"]),
        (held(21), ["preempt-expression"]),
        (held(15), []),
        (EXECUTES + event(7, 11, "Shadow exception!", "Error") + held(21), ["preempt-expression"]),
        (EXECUTES + event(9, 2, *REMOVAL) + EVICTED, ["user-command"]),
        (ACCEPTED + LEAVES, ["unknown"]),
        (LEAVES.replace(" from slot1@n", ""), ["unknown"]),
    ],
)
def test_an_end_is_one_entry(explained, text, causes):
    assert [run.cause for run in explained(text).evictions] == causes


@pytest.mark.parametrize(
    "text",
    [
        EXECUTES + event(6, 2, "Image size of job updated: 1", "1  -  Memory")[:-8] + EVICTED,
        ACCEPTED + LEAVES.replace("(42.0)", "ap1 (42.0)"),
        "05/04/26 08:01:00 Negotiating for owner: alice\n"
        "05/04/26 08:02:00 Shadow pid 7 died with signal 9\n",
    ],
)
def test_an_end_that_cannot_be_read_is_not_none(explained, text):
    found = explained(text)
    assert (found.evictions, found.unread_lines, found.is_complete) == ([], 1, False)


def test_dates_without_a_year_are_placed_by_the_history(recorded):
    folder = recorded / "whole-pools/busy-day-22"
    assert len(explain([folder / "EventLog", folder / "history.ads"]).evictions) == 10


def test_a_copy_or_an_excerpt_of_a_start_log_adds_nothing(recorded, explained):
    text = (recorded / "whole-pools/crashes/StartLog").read_text()
    excerpt = text[text.index("\n", len(text) // 2) + 1 :]
    assert causes_of(explained(text, excerpt, text)) == causes_of(explained(text))


def test_time_zones_are_found_without_slot_names(recorded, explained):
    folder = recorded / "whole-pools/busy-day-22"
    events = re.sub(r"\tSlotName: .*\n", "", (folder / "EventLog").read_text())
    startd = (folder / "StartLog").read_text().replace("/27 04:", "/27 06:")
    found = explained(events, startd)
    assert len(found.evictions) == 10
    assert "another time zone" in found.warnings[0]


def test_another_schedds_job_tells_of_no_clock(explained):
    ours = EXECUTES + event(4, 41, "Job was evicted.")
    theirs = ours.replace("2.20", "2.21").replace("08:01", "08:31").replace("08:41", "09:11")
    found = explained(ours, theirs)
    assert len(found.evictions) == 2
    assert not any("clock" in warning for warning in found.warnings)


@pytest.mark.parametrize(
    ("job", "slot"), [("042.000.000", None), ("042", None), (None, "192.0.2.20")]
)
def test_a_filter_takes_what_the_log_shows(explained, job, slot):
    assert len(only(explained(EXECUTES + EVICTED), job, slot).evictions) == 1


def test_a_filter_cannot_rule_out_what_no_log_names(cli, tmp_path):
    (path := tmp_path / "job.log").write_text(EXECUTES + EVICTED)
    assert "is unknown" in cli("explain", path, "--slot", "slot1").out
    assert "No job" in cli("explain", path, "--slot", "slot1", "--job", "7").out


def test_a_key_on_a_line_of_its_own_is_masked():
    assert as_text(b"0123456789abcdef" * 4 + b" was refused") == "... was refused"


def test_a_startds_history_has_one_run_in_each_ad(explained):
    ad = """ClusterId = 1\nProcId = 0\nJobStatus = 4\nJobState = "Exited"\nRemoteHost = "slot1@n"
JobCurrentStartDate = 1798776258\nCompletionDate = 1798776272\nNumJobStarts = 2
VacateReasonCode = 1019\n***\n"""
    assert [(run.cause, run.ran) for run in explained(ad).evictions] == [("user-priority", 14)]


def test_a_run_with_two_epoch_ads_is_one_entry(recorded):
    folder = recorded / "whole-pools/endings-static"
    assert len(explain([folder / "ShadowLog", folder / "epochs.ads"]).evictions) == 30


def test_the_other_files_of_a_log_folder_hide_nothing(explained):
    report = "The schedd ap1 restarted at 05/04/26 08:00:00.\n"
    procd = "05/04/26 08:00:00 : ProcAPI: read 2 pid entries in /proc\n"
    assert explained(EXECUTES, report, procd).is_complete
