import re

import pytest

from .pools import submit_text


def test_json_follows_the_interface(cli):
    run = cli("outcomes", "newcomers-in-full-groups", "--release", "7.6", "--format", "json")
    assert (run.status, run.json["settles"]) == (1, True)
    assert run.json["outcomes"][0]["jobs"]["a.u2"] == {"running": 1, "idle": 1}
    violated = run.json["results"][-1]
    assert (violated["property"], violated["verdict"]) == ("full-group-can-preempt", "violated")
    assert "real priorities stay at 0.5" in violated["scope"]
    assert run.json["ranges"]["groups"]["a"]["holds"] == [5, 5]
    assert run.json["ranges"]["users"]["a.u2"]["running"] == [1, 1]
    assert violated["trace"]["steps"][violated["trace"]["loop"]]["text"] == "Cycle 3: no match"


def test_the_table_has_groups_users_and_limits(cli):
    run = cli("outcomes", "newcomers-in-full-groups")
    rows = [line.split() for line in run.out.splitlines()]
    assert run.status == 0
    assert ["a", "5", "6", "5", "50.0%", "5", "1"] in rows
    assert ["a.u1", "5", "0.45", "4", "3", "30.0%", "3", "1"] in rows
    assert "a.u1 has 1 idle job: group a's quota of 5" in run.out


def test_endless_preemption_is_shown_as_a_loop(cli):
    run = cli("outcomes", "newcomers-in-full-groups", "--release", "25", "--set", "GROUP_NAMES=")
    assert run.status == 1
    assert run.out.startswith("Preemption can go on for ever")
    assert "preempts" in run.out.partition("repeat for ever:")[2]


def test_unknown_has_its_own_status(cli):
    run = cli("outcomes", "three-users-one-slot", "--max-states", "1")
    assert (run.status, run.out.startswith("Unknown: the states are too many")) == (3, True)


def test_a_users_name_stays_text(cli, tmp_path):
    (tmp_path / "jobs.sub").write_text(submit_text({"[red]\x1b[2J<i>": 2}))
    (tmp_path / "s.toml").write_text('set = "NUM_CPUS = 1"\n[[phase]]\nsubmit = "jobs.sub"')
    out = cli("outcomes", tmp_path / "s.toml", "--out", tmp_path).out
    assert "<i>" not in (tmp_path / "index.html").read_text()
    assert "[red]\\x1b[2J" in out
    assert "\x1b" not in out


def test_bad_input_has_status_2(cli):
    for arguments, cause in [
        ((), "name one scenario"),
        (("missing.toml",), "no such file"),
        (("three-users-one-slot", "--bug", "typo"), "shares-round-to-zero"),
    ]:
        run = cli("outcomes", *arguments)
        assert (run.status, cause in run.err) == (2, True)


NESTED = """
NUM_CPUS = 10
use FEATURE : StaticSlots
GROUP_NAMES = a, a.x, a.y, b
GROUP_ACCEPT_SURPLUS = True
GROUP_QUOTA_DYNAMIC_a = 0.8
GROUP_QUOTA_DYNAMIC_a.x = 0.75
GROUP_QUOTA_DYNAMIC_a.y = 0.25
GROUP_QUOTA_DYNAMIC_b = 0.2
"""
OVERSUBSCRIPTION = "NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION"


@pytest.fixture
def nested(tmp_path):
    """A real pool gave this five ways, and ran 3, 5 and 2 jobs once oversubscription was off."""
    (tmp_path / "pool.conf").write_text(NESTED)
    (tmp_path / "jobs.sub").write_text(submit_text({"a.x.u": 3, "a.y.u": 8, "b.u": 8}))
    (tmp_path / "s.toml").write_text('config = "pool.conf"\n[[phase]]\nsubmit = "jobs.sub"')
    return tmp_path / "s.toml"


def test_many_outcomes_make_one_table_and_name_the_knob(cli, nested):
    out = cli("outcomes", nested).out
    assert (out.count("group / user"), "one of 5 ways" in out) == (1, True)
    assert re.search(r"\n    a\.y +2 +8 +0 to 8 ", out)
    assert f"Knob: {OVERSUBSCRIPTION}" in out


def test_the_page_has_the_table_and_a_chart(cli, nested, tmp_path):
    cli("outcomes", nested, "--out", tmp_path / "out")
    page = (tmp_path / "out" / "index.html").read_text()
    assert "<td>0 to 8</td>" in page
    assert page.count('<div class="quota"') == 4
    assert OVERSUBSCRIPTION in page


def test_each_suggestion_makes_the_same_command_pass(cli, nested):
    found = cli("outcomes", nested, "--suggest", "--format", "json").json["suggestions"]
    assert found[0]["set"] == [f"{OVERSUBSCRIPTION}=False"]
    for each in found:
        assert cli("outcomes", nested, *(f"--set={one}" for one in each["set"])).status == 0


def test_against_gives_what_each_group_gains_and_loses(cli, nested):
    options = ["--set", f"{OVERSUBSCRIPTION}=False", "--against", nested.with_name("pool.conf")]
    groups = cli("outcomes", nested, *options, "--format", "json").json["against"]["groups"]
    assert groups["a.y"] == {"before": [0, 8], "after": [5, 5], "change": [-3, 5]}
    assert groups["<none>"]["change"] == [0, 0]
    assert re.search(r"a\.y +0 to 8 +5 +-3 to \+5", cli("outcomes", nested, *options).out)


def test_against_finds_no_difference_only_if_all_is_modelled(cli, nested):
    same = ["outcomes", nested, "--against", nested.with_name("pool.conf")]
    assert "gives and takes nothing" in cli(*same).out
    assert "anything is unknown" in cli(*same, "--set", "USE_GLOBAL_JOB_PRIOS=True").out


VARIANT = """
from protocol_model.allocation import rules
from protocol_model.spec import Variant

one_less = Variant("one-less", "A group gets one slot less than its limit.")


@one_less.replaces(rules.group_limit)
def less(release, limit):
    return rules.group_limit.original(release, limit) - 1
"""


def test_a_variant_file_changes_the_arithmetic_and_its_trace_needs_it(cli, nested, tmp_path):
    (file := tmp_path / "variant.py").write_text(VARIANT)
    options = ["--set", f"{OVERSUBSCRIPTION}=False", "--bug", file]
    run = cli("outcomes", nested, *options, "--out", tmp_path, "--format", "json")
    assert run.json["ranges"]["groups"]["b"]["holds"] == [1, 1]
    assert cli("check", "--scenario", nested, *options, "--format", "json").json == run.json
    trace = tmp_path / "no-slot-left-idle.trace.json"
    assert [cli("replay", trace, *more).status for more in ([], ["--bug", file])] == [2, 0]
    file.write_text(VARIANT.replace("- 1", "/ 0"))
    assert "variant.py:10: ZeroDivisionError" in cli("outcomes", nested, "--bug", file).err
