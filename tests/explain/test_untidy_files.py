"""Files that are joined, prefixed, damaged, unknown, or on another clock."""

import json
import re

import pytest

from benchmarks.explain import WRITERS
from protocol_model.analyses.explain import explain
from protocol_model.inputs.logs.lines import as_text
from tests.explain.scripts import FREE, PREEMPT, RUNS, hand_over, log
from tests.explain.test_reading import STAMP, formatted, restamped

NAMES = ("StartLog", "EventLog", "NegotiatorLog", "SchedLog", "ShadowLog", "history.ads")


def answer(found):
    return (
        found.conforms,
        found.unread_lines,
        sorted(
            (e.job, e.slot or "", e.cause, e.evicted, e.user or "", e.ran or 0)
            for e in found.evictions
        ),
        sorted((each.code, each.count) for each in found.findings),
    )


@pytest.fixture(scope="module")
def pool(recorded):
    folder = recorded / "whole-pools/busy-day-21"
    texts = {name: (folder / name).read_text() for name in NAMES}
    for kind, other in ("xml", "crashes"), ("json", "endings-dynamic"):
        texts[kind] = (folder.parent / other / "EventLog").read_text()
    return texts


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "form", [str, str.rstrip, "\ufeff{}".format], ids=["plain", "glued", "marked"]
)
def test_logs_of_several_kinds_may_be_joined(explained, pool, order, form):
    names = ("StartLog", "NegotiatorLog", "SchedLog", "ShadowLog") if form is str.rstrip else NAMES
    texts = [pool[name] for name in names][::order]
    assert answer(explained("".join(map(form, texts)))) == answer(explained(*texts))


@pytest.mark.parametrize(
    ("name", "joint"),
    [
        ("StartLog", "\n"),
        ("ShadowLog", "\n"),
        ("EventLog", "...\n"),
        ("xml", "\n</c>\n"),
        ("json", "\n}\n"),
    ],
)
def test_a_rotated_log_may_be_joined_newest_first(explained, pool, name, joint):
    text, whole = pool[name], answer(explained(pool[name]))
    for share in 0.3, 0.5, 0.7:
        place = text.index(joint, int(len(text) * share)) + len(joint)
        assert answer(explained(text[place:] + text[:place])) == whole, share
        assert answer(explained(text[place:], text[:place])) == whole, share


@pytest.mark.parametrize("name", WRITERS)
def test_a_joint_deep_in_a_long_file(tmp_path, name):
    count = WRITERS[name][0](tmp_path / "long", 700_000, 0.5)
    alone = explain([tmp_path / "long"])
    assert len({run.job for run in alone.evictions}) >= count - 64
    other = re.sub("slot1", "slot99", log("25.7.2", RUNS, PREEMPT, "! Swap space: 0\n" * 3000))
    (tmp_path / "both").write_text((tmp_path / "long").read_text() + other)
    found = explain([tmp_path / "both"])
    (last,) = (run for run in found.evictions if run.slot == "slot99")
    assert (found.conforms, found.unread_lines) == (True, 0)
    assert len(found.evictions) == len(alone.evictions) + 1
    assert last.lines[-1].number == alone.line_count + 16


@pytest.mark.parametrize("shift", [0, 600])
def test_two_machines_may_be_joined(explained, shift):
    one = log("25.7.2", RUNS, PREEMPT, hand_over("bob@pool.example", "8.0"))
    other = restamped(one.replace("192.0.2.1", "192.0.2.2"), formatted("%m/%d/%y %H:%M:%S"), shift)
    found = explained(one + other)
    assert (found.conforms, [e.machine for e in found.evictions]) == (
        True,
        ["192.0.2.1", "192.0.2.2"],
    )


def test_the_end_of_summer_time_is_no_joint(explained):
    before = STAMP.sub("10/25/26 02:50:00", log(None, PREEMPT.split("* claim ret")[0]))
    after = STAMP.sub(
        "10/25/26 02:05:00", log(None, "* claim ret" + PREEMPT.split("* claim ret")[1])
    )
    found = explained(STAMP.sub("10/24/26 20:00:00", log("25.7.2", RUNS)) + before + after)
    assert (found.conforms, [e.job for e in found.evictions]) == (True, ["7.0"])


@pytest.mark.parametrize(
    ("name", "pattern", "prefix"),
    [
        ("StartLog", "(?m)^(?=.)", "Jan  1 04:04:04 node1 condor_startd[12]: "),
        ("StartLog", r"(?m)^01/01/27 (\S+) ", r"Jan  1 \1 node1 htcondor[12]: "),
        ("ShadowLog", r"(?m)^01/01/27 (\S+) ", r"2027-01-01T\1.000001+00:00 node1 htcondor: "),
        ("EventLog", "(?m)^(?=.)", "Jan  1 04:04:04 node1 condor[12]: "),
        ("StartLog", "(?m)^(?=.)", "<30>1 2027-01-01T04:04:04.5Z node1 condor_startd 12 - - "),
        (
            "ShadowLog",
            r"(?m)^01/01/27 (\S+) ",
            r'<30>1 2027-01-01T\1Z node1 htcondor - - [a b="c"] ',
        ),
        ("EventLog", "(?m)^(?=.)", "<30>1 2027-01-01T04:04:04+01:00 node1 EventLog - - - "),
        ("EventLog", "(?m)^(?=.)", "> "),
        ("EventLog", "(?m)^(?=.)", "    "),
    ],
)
def test_a_prefix_changes_nothing(explained, pool, name, pattern, prefix):
    text = pool[name] if name == "EventLog" else re.sub(r"(?m)^(?!01/).*\n", "", pool[name])
    assert answer(explained(re.sub(pattern, prefix, text))) == answer(explained(text))


@pytest.mark.parametrize("hours", [-8, 1, 5.5])
@pytest.mark.parametrize("name", ["StartLog", "NegotiatorLog", "ShadowLog"])
def test_a_log_from_another_time_zone(explained, pool, name, hours):
    moved = pool | {name: restamped(pool[name], formatted("%m/%d/%y %H:%M:%S"), hours * 3600)}
    found = explained(*(moved[each] for each in NAMES[:5]))
    assert answer(found) == answer(explained(*(pool[each] for each in NAMES[:5])))
    assert "another time zone" in found.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        log("25.7.2", RUNS) + re.sub("(?m)^(?=.)", "node1| ", log(None, "+20", PREEMPT)),
        "000 (001.000.000) 05/04 08:00:00 Job submitted\n...\n4 (1.0) Job was evicted.\n...\n",
        "000 (001.000.000) 05/04 08:00:00 Job submitted\n...\n\t(0) CPU times\n...\n",
        '{\n"EventTime": "2026-05-04T08:00:00", "EventTypeNumber": 0\n}\n{\n"EventTypeNumber": 4,',
        'ClusterId = 1\nProcId = 0\nJobStatus = 1\n\nClusterId = 2\nJobStatus = "\n\n',
    ],
    ids=["prefix", "damaged event", "lost header", "cut JSON", "damaged ad"],
)
def test_lines_that_could_hide_an_eviction_are_never_none(cli, tmp_path, text):
    (tmp_path / "log").write_text(text)
    run = cli("explain", tmp_path / "log", "--out", tmp_path / "page")
    assert run.status == 3
    for output in run.out, (tmp_path / "page/index.html").read_text():
        assert "could not be read" in output
        assert "No job was evicted" not in output
    assert cli("explain", tmp_path / "log", "--format", "json").json["unread_lines"] > 0


def test_a_host_that_is_not_utf_8_is_spelt_out(cli, tmp_path):
    (tmp_path / "log").write_text(log("25.7.2", RUNS, PREEMPT).replace("DaemonCore", "Other"))
    answer = cli("explain", tmp_path / "log", "--host", "n\udcff", "--format", "json").json
    assert answer["evictions"][0]["machine"] == "n\\xff"


def test_the_history_may_be_on_one_line(recorded, explained):
    text = (recorded / "whole-pools/crashes/history.json").read_text()
    assert answer(explained(json.dumps(json.loads(text)))) == answer(explained(text))


def test_prose_is_counted_and_hides_nothing(cli, tmp_path):
    (tmp_path / "log").write_text(f"Hello all,\n\n{log('25.7.2', FREE)}Thanks\n")
    run = cli("explain", tmp_path / "log")
    assert run.status == 0
    assert "2 lines could not be read" in run.out
    assert "log:1: Hello all," in run.out
    assert "No job was evicted" in run.out


def test_other_files_do_not_cost_the_answer(explained):
    master = "12/31/26 21:05:07 ** condor_master (CONDOR_MASTER) STARTING UP\n"
    found = explained(log("25.7.2", RUNS, PREEMPT), master, "", "a,b\n1,2\n")
    assert (len(found.evictions), len(found.warnings), found.unread_lines) == (1, 3, 2)


@pytest.mark.parametrize(
    "claim_id",
    [
        "<192.0.2.1:9618>#1798750681#12#SECRET",
        '<192.0.2.1:9618?a=b>#1798750681#12#[Encryption="YES";ValidCommands="1,2";]SECRET',
        '<192.0.2.1:9618>#1798750681#12#[Encryption=\\"YES\\"; Integrity=\\"YES\\";] SECRET',
        "<192.0.2.1:9618>#1798750681#12#...SECRET",
        "%3C192.0.2.1:9618%3E%231798750681%2312%23SECRET",
        'node1:12:1798750681:7#[Encryption="YES";]SECRET',
        'YES";]SECRET',
        "node1:12:1798750681#SECRET",
        "<192.0.2.1:9618>#SECRET",
    ],
)
@pytest.mark.parametrize("secret", ["feedface" * 4, "1234567890123456"])
def test_every_form_of_claim_id_is_masked(claim_id, secret):
    shown = as_text(f"ClaimId ({claim_id.replace('SECRET', secret)}) is gone".encode())
    assert shown.endswith("...) is gone")
    assert secret[-8:] not in shown


def test_names_that_are_not_utf_8_stay_apart(tmp_path):
    turns = (PREEMPT + hand_over(f"j{c}rg@pool", f"{n}.0") for n, c in enumerate("öäöä"))
    (tmp_path / "log").write_bytes(log("25.7.2", RUNS, *turns).encode("latin-1"))
    found = explain([tmp_path / "log"])
    assert len({run.user for run in found.evictions}) == 3
    assert [each.code for each in found.findings] == ["mutual-eviction"]
    ad = 'ClusterId = {}\nProcId = 0\nJobStatus = 1\nJobCurrentStartDate = 9\nOwner = "j{}rg"\n\n'
    (tmp_path / "ads").write_bytes((ad.format(1, "ö") + ad.format(2, "ä")).encode("latin-1"))
    assert len({run.user for run in explain([tmp_path / "ads"]).evictions}) == 2
