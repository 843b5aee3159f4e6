"""One file adds state, actions and properties, and every analysis takes them in."""

from pathlib import Path

import pytest

from protocol_model import protocol
from protocol_model.report.state_page import page
from protocol_model.spec.catalogue import modules_of, variables_in

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLES = DOCS / "examples"
COUNTER = '''
from protocol_model.protocol import events, slot
from protocol_model.protocol.vocabulary import STARTD, Slot
from protocol_model.spec import Counter, Liveness, Safety, Variant, at, in_state

variant = Variant("count-starts", "A slot counts the jobs that it starts.")
starts = Counter("slot.starts", Slot, top=2, owner=STARTD)

@variant.on(events.job_starts)
def count(s, j):
    if {when}:
        starts[s] += 1

@in_state(Slot)
def started(s):
    """A slot has started a job."""
    return starts[s] > 0

@in_state(Slot)
def too_many(s):
    """A slot has started too many jobs."""
    return starts[s] > {most}

Safety("few-starts", "A slot starts few jobs.", [too_many], started)
'''


def counting(cli, tmp_path, command, *more, most, when="True"):
    (tmp_path / "mine.py").write_text(COUNTER.format(most=most, when=when))
    pool = ["--jobs", "1", "--in-flight", "1", "--bug", tmp_path / "mine.py"]
    engine = ["--engine", "graph"] * (command == "check")
    return cli(command, *pool, *engine, *(more or ["--property", "few-starts"]))


def test_a_trace_shows_a_counter(cli, tmp_path):
    run = counting(cli, tmp_path, "check", most=1)
    assert run.status == 1
    assert "slot.starts[slot1]: 1 -> 2" in run.out


@pytest.mark.parametrize("command", ["check", "prove"])
def test_nothing_holds_past_a_counters_top(cli, tmp_path, command):
    run = counting(cli, tmp_path, command, most=2)
    assert run.status == 3
    assert "slot.starts would pass its top of 2" in " ".join(run.out.split())
    assert counting(cli, tmp_path, command, most=2, when="starts[s] < 2").status == 0


def test_the_run_to_a_top_can_be_shown(cli, tmp_path):
    run = counting(cli, tmp_path, "check", "--property", "numbers-stay-in-range", most=2)
    assert run.status == 1
    assert "Here slot.starts would pass its top of 2." in " ".join(run.out.split())


def test_progress_does_not_hold_past_a_top_once_safety_is_settled(cli, tmp_path):
    asked = ["--property", "few-starts", "--property", "waiting-states-end", "--format", "json"]
    run = counting(cli, tmp_path, "check", *asked, "--engine", "compiled", most=0)
    assert [each["verdict"] for each in run.json["results"]] == ["violated", "unknown"]


def test_a_top_does_not_invent_a_lack_of_progress(cli, tmp_path):
    run = counting(cli, tmp_path, "check", "--format", "json", most=2)
    assert {each["verdict"] for each in run.json["results"]} == {"unknown"}


MESSAGE = """
from protocol_model.protocol import events, machine, match_record, policy, slot
from protocol_model.protocol.vocabulary import *
from protocol_model.spec import *

class Started(Record):
    job = Field(Job)

variant = Variant("tell-negotiator", "A slot tells the negotiator of each job that it starts.")
started = Channel("started", Started, Slot)
heard = Variable("heard", Job, Slot, owner=NEGOTIATOR)
has_told = Variable("has_told", bool, Slot, {owner})

@variant.on(events.job_starts)
def tell_negotiator(s, j):
    started.send(s, Started(job=j), STARTD, NEGOTIATOR, f"STARTED {{j}}")
    has_told[s] = True

@variant.adds
@action(Slot, by=NEGOTIATOR)
def negotiator_hears(s):
    heard[s] = started.receive(s).job

@in_state(Slot)
def forgotten(s):
    return heard[s] and not has_told[s]

Safety("remembers", "A slot knows what it has told.", [forgotten], forgotten)
"""


def restarting(cli, tmp_path, owner):
    (tmp_path / "mine.py").write_text(MESSAGE.format(owner=owner))
    (tmp_path / "pool.toml").write_text(
        'version = 1\n[pool]\nfeatures = ["startd-failure", "startd-restart"]\nin_flight = 1\n'
        '[[pool.job]]\nsubmitter = "alice"\n'
    )
    files = ["--scenario", tmp_path / "pool.toml", "--bug", tmp_path / "mine.py"]
    return cli(*files, "--property", "remembers", "--engine", "graph", "--format", "json")


def test_a_trace_draws_a_new_message_and_a_restart_resets_a_new_variable(cli, tmp_path):
    steps = restarting(cli, tmp_path, "owner=STARTD").json["results"][0]["trace"]["steps"]
    actions = [step["action"] for step in steps]
    assert "startd-restarts" in actions
    (message,) = (m for step in steps for m in step["messages"] if "STARTED" in m["text"])
    assert (message["sender"], message["receiver"]) == ("startd", "negotiator")
    assert message["arrives"] == actions.index("negotiator-hears")


def test_a_restart_spares_what_survives_and_needs_every_owner(cli, tmp_path):
    kept = restarting(cli, tmp_path, "owner=STARTD, survives_restart=True")
    assert kept.json["results"][0]["verdict"] == "vacuous"
    assert "mine.py:12: the startd restarts in this pool" in restarting(cli, tmp_path, "").err


RACE = ["--collectors", "2", "--jobs", "2", "--in-flight", "1"]
RACE += ["--property", "no-preempting-secret-on-unclaimed"]


@pytest.mark.parametrize(
    ("file", "pool"),
    [
        ("sequence_number.py", RACE),
        ("rank_must_be_higher.py", ["--scenario", EXAMPLES / "rank-and-rm.toml"]),
    ],
)
def test_a_worked_example_repairs_its_fault(cli, file, pool):
    search = ["--engine", "compiled", "--workers", "1"]
    assert cli("check", *pool, *search).status == 1
    for command in (["check", *search], ["prove"]):
        run = cli(*command, *pool, "--bug", EXAMPLES / file, "--format", "json")
        assert [each["verdict"] for each in run.json["results"]] == ["holds"]


def test_list_names_what_can_be_replaced(cli):
    rules = {each["name"]: each for each in cli("list", "--format", "json").json["rules"]}
    assert rules["requests.is_willing"]["module"] == "protocol_model.protocol.startd.requests"
    assert rules["negotiator.match"]["parameters"] == "s, j"
    assert rules["rules.submitter_limit"]["module"] == "protocol_model.allocation.rules"


def test_a_rule_of_the_quota_arithmetic_must_return_its_value(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from protocol_model.allocation import rules\nfrom protocol_model.spec import Variant\n"
        'variant = Variant("mine", "")\nvariant.replaces(rules.caps_subgroups)(lambda *_: None)\n'
    )
    run = cli("outcomes", "siblings-under-a-full-parent", "--bug", tmp_path / "mine.py")
    assert run.status == 2
    assert "mine.py:4: in place of caps-subgroups, this must return a value" in run.err


def test_every_variable_has_an_owner():
    assert [each for each in variables_in(modules_of(protocol)) if not each.owner] == []


def test_the_page_of_state_and_actions_is_fresh():
    hint = "python -m protocol_model.report.state_page > docs/state-and-actions.md"
    assert (DOCS / "state-and-actions.md").read_text() == page(), hint
