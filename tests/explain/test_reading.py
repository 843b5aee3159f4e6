"""Logs as they are really kept, and what the command writes."""

import calendar
import gzip
import re
import time
import tracemalloc

import pytest

from benchmarks.explain import write_log
from protocol_model.analyses.explain import explain
from tests.explain.scripts import OLD_RUNS, PREEMPT, RUNS, WAIT, entries, log, stamp

STAMP = re.compile(r"(?m)^\d\d/\d\d/\d\d \d\d:\d\d:\d\d")
LOOP = [("preempt-expression", True)] * 4


def restamped(text, write, shift=0):
    def rewrite(found):
        return write(calendar.timegm(time.strptime(found[0], "%m/%d/%y %H:%M:%S")) + shift)

    return STAMP.sub(rewrite, text)


def formatted(pattern):
    return lambda seconds: time.strftime(pattern, time.gmtime(seconds))


@pytest.fixture
def loop(recordings):
    return (recordings / "preempt-expression-loop" / "StartLog").read_text()


FORMS = {
    "no year": lambda text: restamped(text, formatted("%m/%d %H:%M:%S")),
    "epoch": lambda text: restamped(text, str),
    "old epoch": lambda text: restamped(text, "({})".format),
    "epoch and sub-seconds": lambda text: restamped(text, "{}.250".format),
    "ISO": lambda text: restamped(text, formatted("%Y-%m-%dT%H:%M:%S")),
    "decorated": lambda text: STAMP.sub(r"\g<0>.5 (fd:9) (pid:12) (D_ALWAYS:2|D_ERROR)", text),
    "job ids": lambda text: text.replace("slot1: ", "slot1[1.0]: "),
    "no slot name": lambda text: text.replace("slot1: ", ""),
    "CRLF and a mark": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no last newline": str.rstrip,
    "full debug": lambda text: STAMP.sub(r"\g<0> Rank of this claim is: 0\nState = 1\n\g<0>", text),
    "mailed": lambda text: re.sub(r"(?m)^(?:(.{1,70})(?: |$))", r"> \1\n", text).replace(
        "\n\n", "\n"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_log_gives_the_same(explained, loop, form):
    plain, found = explained(loop), explained(FORMS[form](loop))
    assert found.conforms
    assert [(e.slot, e.cause, e.victim.job, e.ran) for e in found.evictions] == [
        (e.slot, e.cause, e.victim.job, e.ran) for e in plain.evictions
    ]
    assert entries(found) == LOOP


@pytest.mark.parametrize("pattern", ["%m/%d %H:%M:%S", "%m/%d/%y %H:%M:%S"])
def test_new_year_in_a_rotated_log(explained, loop, pattern):
    first = explained(loop).evictions[0]
    shift = calendar.timegm((2027, 1, 1, 0, 0, 3)) - int(first.seconds)
    text = restamped(loop, formatted(pattern), shift)
    midnight = text.index("\n01/01") + 1
    found = explained(text[midnight:], text[:midnight])
    assert (found.conforms, entries(found), found.evictions[0].ran) == (True, LOOP, first.ran)


def test_logs_with_and_without_a_year_are_compared(recordings, explained):
    start, negotiator = (
        (recordings / "two-collectors-race" / n).read_text() for n in ("StartLog", "NegotiatorLog")
    )
    assert entries(explained(FORMS["no year"](start), negotiator)) == [("stale-ad-race", True)]


@pytest.mark.parametrize("name", ["drain-graceful", "match-notice", "dynamic-slot-refuses-job"])
def test_a_log_may_start_and_stop_at_any_line(recordings, explained, name):
    lines = (recordings / name / "StartLog").read_text().splitlines(keepends=True)[:140]
    changes = [place for place, line in enumerate(lines) if "State change" in line]
    for place in range(changes[0], changes[-1]):
        assert explained("".join(lines[place:])).unexplained == [], place
        assert explained("".join(lines[: place + 1])).unexplained == [], place


def test_a_log_may_stop_within_a_line(explained, loop):
    assert explained(loop[: loop.rindex("Idle -> Busy") + 3]).conforms


def test_rotated_and_gzipped_files_are_one_log(tmp_path, loop):
    lines = loop.splitlines(keepends=True)
    paths = [tmp_path / "StartLog", tmp_path / "StartLog.old.gz"]
    for place in range(40, len(lines) - 5, 3):
        paths[0].write_text("".join(lines[place:]))
        paths[1].write_bytes(gzip.compress("".join(lines[:place]).encode()))
        found = explain(paths)
        assert (found.conforms, entries(found)) == (True, LOOP)
        assert {each.victim.job for each in found.evictions} == {"1.0"}


@pytest.mark.parametrize("name", ["StartLog", "NegotiatorLog", "SchedLog"])
def test_a_rotated_file_may_hold_only_debug_lines(explained, name):
    quiet = f"{stamp(20)} Now in new log file /var/log/condor/{name}\n{stamp(21)} Swap space: 0\n"
    found = explained(log("25.7.2", RUNS), quiet, log(None, "+30", PREEMPT))
    assert (found.conforms, found.evictions[0].victim.job) == (True, "7.0")


def test_hours_of_debug_lines_do_not_part_a_rotated_log(explained):
    quiet = "".join(f"{stamp(seconds)} Swap space: 0\n" for seconds in range(20, 20_000))
    found = explained(log("25.7.2", RUNS), quiet + log(None, "+20000", PREEMPT))
    assert (found.conforms, found.evictions[0].victim.job) == (True, "7.0")


def test_a_restart_may_bring_a_new_release(explained):
    found = explained(log("9.0.17", OLD_RUNS, WAIT) + log("25.7.2", RUNS, "+60", PREEMPT))
    assert (found.conforms, found.releases) == (True, ("9.0", "25"))
    assert entries(found) == [("user-priority", False), ("user-priority", True)]


def test_two_machines_are_kept_apart(explained, loop):
    found = explained(*(loop.replace("node1.", f"node{number}.") for number in (1, 2)))
    assert (found.conforms, entries(found)) == (True, LOOP * 2)
    assert found.findings[0].count == 8


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"hello\n",
        b"12/31/26 21:05:07 ** $CondorVersion: 25.7.2 $\n12/31/26 21:05:07 Started process\n",
        b"\x00\xff" * 1000,
        gzip.compress(log("25.7.2", RUNS).encode())[:20],
        b"12/31/26 21:05:07 ---------- Started Negotiation Cycle ----------\n",
        b"12/31/26 21:05:07 Now in new log file /var/log/condor/StartLog\n",
        None,
    ],
    ids=[
        "empty",
        "text",
        "another daemon",
        "binary",
        "cut gzip",
        "no StartLog",
        "quiet",
        "missing",
    ],
)
def test_bad_input(cli, tmp_path, content):
    if content is not None:
        (tmp_path / "some.log").write_bytes(content)
    run = cli("explain", tmp_path / "some.log", "--format", "json")
    assert (run.status, run.out) == (2, "")
    assert "some.log: " in run.err


def test_a_wrapped_analysis_of_a_refusal_is_read(explained):
    analysis = "      TARGET.RequestDisk <= MY.Disk)\n  Job 1.0 has the following attributes:\n"
    assert explained(log("25.7.2", RUNS) + analysis).unread_lines == 0


def test_the_audit_log_beside_the_others_casts_no_doubt(cli, tmp_path):
    (tmp_path / "StartLog").write_text(log("25.7.2", RUNS))
    (tmp_path / "SchedAuditLog").write_text(
        "01/15/27 08:00:00 (pid:1) (cid:9) Command=ACT_ON_JOBS, peer=<192.0.2.1:33267>\n"
        "01/15/27 08:00:00 (pid:1) (cid:9) Vacate jobs 1.0\n"
    )
    run = cli("explain", *tmp_path.iterdir())
    assert (run.status, "could not be read" in run.out) == (0, False)


def test_secrets_and_markup_never_reach_the_output(cli, tmp_path):
    claim_id = '<192.0.2.1:9618>#1798750681#12#[Encryption="YES"; Integrity="YES";]feedface'
    text = log(
        "25.7.2",
        RUNS.replace("alice", f"<script>\x1b[2J{claim_id} "),
        WAIT,
        f"Request claim socket closed prematurely for claim {claim_id}.",
        f"* {claim_id}",
    )
    (tmp_path / "log").write_text(text)
    outputs = [
        cli("explain", tmp_path / "log", "--out", tmp_path, "--format", f) for f in ("text", "json")
    ]
    page = (tmp_path / "index.html").read_text()
    for output in (*(run.out + run.err for run in outputs), page):
        assert "#1798750681#12#..." in output
        assert not re.search("feedface|Integrity|\x1b", output)
    assert "<script>" not in page


def test_filters_summary_and_timeline(recordings, cli, tmp_path):
    start = recordings / "drain-graceful" / "StartLog"
    whole = cli("explain", start, "--format", "json").json
    assert whole["summary"] == {"by_cause": {"drain": 2}, "by_slot": {"slot1": 1, "slot2": 1}}
    for option, jobs in {
        ("--job", "1.1"): ["1.1"],
        ("--job", "1"): ["1.0", "1.1"],
        ("--job", "11"): [],
        ("--slot", "slot1@node1.pool.example"): ["1.0"],
    }.items():
        run = cli("explain", start, *option, "--format", "json")
        assert [each["job"] for each in run.json["evictions"]] == jobs
    assert cli("explain", start, "--job", "alice").status == 2
    assert "1 more run" in cli("explain", start, "--limit", 1, "--out", tmp_path).out
    page = (tmp_path / "index.html").read_text()
    assert page.count('class="track"') == 3
    assert 'title="12/31/26 21:06:13 Claimed/Retiring, job 1.1"' in page


def test_memory_does_not_grow_with_the_log(tmp_path):
    def peak(size):
        write_log(tmp_path / "log", size, evicted_share=0)
        read = []
        tracemalloc.start()
        assert explain([tmp_path / "log"], progress=read.append).conforms
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert sum(read) == (tmp_path / "log").stat().st_size
        return most

    peak(10**5)  # The automaton is built once.
    assert peak(8 * 10**6) < 1.2 * peak(10**6)
