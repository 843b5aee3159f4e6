"""The real logs conform, and give the evictions that were observed."""

import json

import pytest

from protocol_model.analyses.explain import explain
from protocol_model.history.release import Release
from tests.explain.scripts import entries

LOGS = ("StartLog", "NegotiatorLog", "SchedLog")


def everything(folder):
    return explain([folder / name for name in LOGS])


def test_every_recording_gives_its_evictions(recordings, cli):
    folders = [path.parent for path in sorted(recordings.glob("*/StartLog"))]
    assert len(folders) == 61
    for folder in folders:
        expected = json.loads((folder / "evictions.json").read_text())
        config = ("--config", folder / "condor_config") if expected else ()
        run = cli("explain", *(folder / name for name in LOGS), *config, "--format", "json")
        if folder.name == "vacate-job-command":  # Its SchedLog shows what its StartLog cannot.
            expected = [
                {
                    "time": "12/31/26 21:03:15",
                    "slot": "slot1",
                    "cause": "vacate-command",
                    "evicted": True,
                }
            ]
        keys = ("time", "slot", "cause", "evicted")
        found = [{key: each[key] for key in keys} for each in run.json["evictions"]]
        assert (run.status, run.json["conforms"], run.json["unexplained"]) == (0, True, []), folder
        assert found == expected, folder


def test_findings_are_where_the_recordings_have_loops(recordings):
    found = {
        path.parent.name: codes
        for path in recordings.glob("*/StartLog")
        if (codes := {each.code for each in everything(path.parent).findings})
    }
    endless = {"evict-and-restart", "mutual-eviction"}
    assert found == {
        "at-quota-newcomer-large-demand": endless,
        "bz748053-no-groups": endless,
        "priority-preemption-true": endless,
        "preempt-expression-loop": {"evict-and-restart"},
        "dynamic-slot-refuses-job": {"matched-and-refused"},
    }


def test_an_eviction_names_both_jobs_and_the_time_run(recordings):
    (eviction,) = everything(recordings / "pending-claim-displaced").evictions
    assert (eviction.victim.job, eviction.victim.user) == ("1.0", "alice@pool.example")
    assert (eviction.gainer.job, eviction.gainer.user) == ("3.0", "carol@pool.example")
    assert eviction.ran == 65
    assert [line.number for line in eviction.lines] == [210, 112, 54, 56, 57, 59, 60, 63, 66, 67]


@pytest.mark.parametrize("name", ["stale-ad-race-eviction", "two-collectors-race"])
def test_the_race_needs_a_match_or_a_config(recordings, name):
    folder = recordings / name
    (alone,) = explain([folder / "StartLog"]).evictions
    assert alone.cause == "user-priority"
    assert "would settle it" in alone.notes[0]
    for found in (
        explain([folder / "StartLog", folder / "NegotiatorLog"]),
        explain([folder / "StartLog"], configs=[folder / "condor_config"]),
    ):
        assert [(e.cause, e.logged_cause) for e in found.evictions] == [
            ("stale-ad-race", "user-priority")
        ]


def test_a_logged_preemption_outweighs_a_config_that_forbids_it(recordings):
    folder = recordings / "priority-preemption"
    found = explain([folder / name for name in LOGS], settings=["PREEMPTION_REQUIREMENTS=False"])
    assert entries(found) == [("user-priority", True)] * 2
    assert "not the config that it ran with" in found.evictions[0].notes[0]


def test_a_config_that_forbids_priority_preemption_allows_rank(recordings):
    folder = recordings / "rank-preemption"
    found = explain([folder / "StartLog"], configs=[folder / "condor_config"])
    assert entries(found) == [("rank", True)] * 2


@pytest.mark.parametrize(
    ("name", "expected", "findings"),
    [
        ("2014-race", [("stale-ad-race", True)], []),
        ("2014-retiring-as-mailed", [("stale-ad-race", False)], []),
        (
            "7.1-preempt-loop",
            [("preempt-expression", True)] * 2,
            [("evict-and-restart", ("46.0",))],
        ),
        ("8.4-normal-completion", [], []),
    ],
)
def test_old_logs(shared, recordings, name, expected, findings):
    config = recordings / "stale-ad-race-eviction" / "condor_config"
    found = explain([shared / "old-logs" / f"startd-{name}.log"], configs=[config])
    assert found.conforms
    assert entries(found) == expected
    assert [(each.code, each.jobs) for each in found.findings] == findings
    assert found.releases == (("7.6",) if "7.1" in name else ("7.6", "7.8", "8.0", "9.0"))


def test_the_release_asked_for_wins(shared, recordings):
    old, new = shared / "old-logs" / "startd-2014-race.log", recordings / "autoregroup" / "StartLog"
    assert explain([old], Release.V8_0).releases == ("8.0",)
    assert not explain([old], Release.V25).conforms
    assert not explain([new], Release.V8_0).conforms
