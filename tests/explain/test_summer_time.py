"""Logs that span a change of the clocks."""

from tests.explain.test_partial_logs import SHADOW

ENDS = "Shadow pid 1234567 for job 1.0 exited with status 107"


def sched_log(*runs):
    return "".join(f"{began} {SHADOW}\n{ended} {ENDS}\n" for began, ended in runs)


def events(*runs):
    return "".join(
        f"001 (001.000.000) {began} Job executing on host: <192.0.2.1:9618>\n...\n"
        f"004 (001.000.000) {ended} Job was evicted. Code 1014 Subcode 0\n...\n"
        for began, ended in runs
    )


def test_a_run_that_ends_before_it_began_by_the_clock(explained):
    runs = (
        ("2026-10-31 20:00:00", "2026-10-31 20:01:00"),
        ("2026-11-01 01:50:00", "2026-11-01 01:05:00"),
    )
    found = explained(sched_log(*runs), events(*runs))
    assert [(run.cause, run.ran) for run in found.evictions] == [("drain", 60), ("drain", 900)]


def test_only_one_log_keeps_summer_time(explained):
    times = ("2026-03-02", 10, 6), ("2026-03-04", 12, 6), ("2026-03-20", 9, 5)
    local = [(f"{d} {h:02}:00:00", f"{d} {h:02}:10:00") for d, h, _ in times]
    utc = [(f"{d}T{h + z}:00:00Z", f"{d}T{h + z}:10:00Z") for d, h, z in times]
    found = explained(sched_log(*local), events(*utc))
    assert [run.cause for run in found.evictions] == ["drain"] * 3
    assert "for part of the year" in found.warnings[0]


def test_a_job_that_runs_every_hour_shows_no_change_of_the_clocks(explained):
    runs = [(f"2026-03-04 {hour}:00:00", f"2026-03-04 {hour}:10:00") for hour in range(10, 15)]
    found = explained(sched_log(*runs), events(*runs[1:]))
    assert ([run.cause for run in found.evictions], found.warnings) == (
        ["unknown", *["drain"] * 4],
        [],
    )
