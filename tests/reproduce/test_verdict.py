"""The plan and the verdict, on recorded runs of real daemons."""

import gzip
import json
import re
from dataclasses import replace
from functools import cache, partial
from types import SimpleNamespace

import pytest

from protocol_model.analyses.outcomes import outcomes
from protocol_model.analyses.replay import replay, replay_protocol
from protocol_model.analyses.reproduce import _once, reproduce
from protocol_model.analyses.reproduce.daemons.health import Spoiled
from protocol_model.analyses.reproduce.daemons.relay import Call
from protocol_model.analyses.reproduce.queue.play import Cycle
from protocol_model.analyses.reproduce.queue.staging import CYCLES
from protocol_model.analyses.reproduce.queue.verdict import against_prediction, against_trace
from protocol_model.analyses.reproduce.results import CannotStage
from protocol_model.analyses.reproduce.steps.claims import HoldRequest
from protocol_model.analyses.reproduce.steps.cues import Choose
from protocol_model.analyses.reproduce.steps.plan import plan_of
from protocol_model.analyses.reproduce.steps.stage import Stage
from protocol_model.analyses.reproduce.steps.staging import (
    PROGRESS,
    in_slot_order,
    through_explain,
    with_fresh_ad,
)
from protocol_model.analyses.reproduce.steps.verdict import Progress, judge
from protocol_model.inputs.scenario import load_scenario
from protocol_model.traces.file import read_trace

from .conftest import RUNS, TRACES

RANK, SHORT = "rank-match-meets-next-job", "short-jobs-keep-rank-out"
DRAIN, LIMIT = "drain-offers-what-it-refuses", "preemptor-inherits-limit"
STALE, RETIRES = "stale-id-and-leftovers", "retirement-runs-out"


@cache
def replayed(name):
    return replay(RUNS / name / "run.trace.json")


@cache
def plan(name):
    stored, again = replayed(name).stored, partial(replay_protocol, files=(), bugs=())
    return plan_of(stored.pool.restored(), with_fresh_ad(stored, replayed(name).trace, again))


def plan_for(fault):
    run = replay(next(TRACES.glob(f"{fault}/*.trace.json")))
    return plan_of(run.stored.pool.restored(), run.trace)


def logs(name, run="plain"):
    packed = (RUNS / name / run).glob("*.gz")
    return {f"logs/{each.stem}": gzip.decompress(each.read_bytes()).decode() for each in packed}


def verdict(name, files, prop=None, changed=()):
    progress = Progress(**json.loads(files[PROGRESS]))
    return judge(plan(name), prop or replayed(name).stored.property, files, progress, changed)


def edited(name, log, old, new):
    files = logs(name)
    assert old in files[log]
    return files | {log: files[log].replace(old, new)}


def cycles(name, run="plain"):
    return [Cycle(**json.loads(line)) for line in logs(name, run)[CYCLES].splitlines()]


@pytest.mark.parametrize("name", [RANK, SHORT, "two-collectors", DRAIN, LIMIT, STALE, RETIRES])
def test_a_recorded_run_reproduces(name):
    assert verdict(name, logs(name)).reproduced


def test_the_real_schedd_drops_the_match_that_the_trace_drops():
    drops = [step for step in replayed(STALE).trace.steps if "drops the match" in step.text]
    assert len(drops) == logs(STALE)["logs/SchedLog"].count("pre-existing match") == 1


def test_a_trace_that_keeps_such_a_match_is_not_played(tmp_path):
    """As release 0.1.0 wrote it, with no choice."""
    stored = json.loads((RUNS / STALE / "run.trace.json").read_text())
    *before, match = stored["steps"][:8]
    stored["steps"] = [*before, match | {"choices": []}]
    (path := tmp_path / "run.trace.json").write_text(json.dumps(stored))
    result = reproduce(path, prepare_only=True)
    assert result.reproduced is None
    assert "in step 8 the schedd would drop the match" in result.judgement.reason


def test_retirement_is_cut_short_only_for_the_poll_that_evicts():
    moves = [m for m in plan(RETIRES).moves if any(isinstance(c, Choose) for c in m.before)]
    assert [list(map(str, move.before)) for move in moves] == [
        ["Set Chosen_Retirement_1 = 500 in the slots of startd."]
    ]
    assert "retirement ended" in moves[0].text
    assert not any(move.inexact for move in plan(RETIRES).moves)


def test_a_slot_may_be_cleaning_for_a_moment_where_the_trace_skips_that():
    name, log = "vacate-while-cleaning", "logs/StartLog"
    assert logs(name)[log].count("Busy -> Cleaning") == 4
    assert through_explain(verdict(name, logs(name)), logs(name)).reproduced
    before, _, after = logs(name)[log].rpartition("Cleaning -> Idle")
    ends = logs(name) | {log: f"{before}Claimed/Cleaning -> Preempting/Vacating{after}"}
    assert not verdict(name, ends).reproduced
    assert "“slot1: Claimed/Busy -> Preempting/Vacating” where" in verdict(name, ends).reason
    assert not verdict(name, logs(name) | {log: before}).reproduced


def test_explain_names_the_race():
    files = logs("two-collectors")
    judgement = through_explain(verdict("two-collectors", files), files)
    assert "explain: 1 eviction (stale-ad-race)" in judgement.evidence


def test_a_cured_run_leaves_the_trace_where_the_claim_ends():
    judgement = verdict(SHORT, logs(SHORT, "cured"))
    assert judgement.reproduced is False
    assert "Claimed/Idle -> Preempting/Vacating" in judgement.reason
    assert replayed(SHORT).trace.steps[judgement.left_at - 1].action == "reuse-claim"


@pytest.mark.parametrize(
    ("log", "old", "new", "action"),
    [
        ("logs/StartLog", "based on user priority", "based on machine rank", "request-arrives"),
        ("logs/StartLog", "Remote job ID is 2.0", "Remote job ID is 7.0", "reuse-claim"),
        ("logs/NegotiatorLog", "startd rank=1.00", "startd rank=0.00", "match"),
    ],
)
def test_an_eviction_that_is_not_the_failure_does_not_count(log, old, new, action):
    judgement = verdict(RANK, edited(RANK, log, old, new))
    assert judgement.reproduced is False
    assert replayed(RANK).trace.steps[judgement.left_at - 1].action == action


def test_the_end_of_another_dynamic_slot_does_not_count():
    """These daemons lack the trace's bug, and killed the slot that the policy does not protect."""
    name, kill = (
        "spared-dslot-preempted",
        r"slot1_2(?=: Changing .*-> (Preempting|Owner|Unclaimed))",
    )
    files = logs(name)
    assert "dynamic slot 2: Claimed/Idle -> Preempting/Killing" in verdict(name, files).reason
    assert verdict(name, files).reproduced is None
    files["logs/StartLog"] = re.sub(kill, "slot1_1", files["logs/StartLog"])
    assert verdict(name, files).reproduced


def test_a_loop_in_which_the_waiting_job_is_matched_does_not_count():
    match = "00:00:00 Matched 1001.0 bob <a> preempting alice <b> slot1@startd.pool.invalid\n"
    files = logs(SHORT)
    files["logs/NegotiatorLog"] += match
    assert verdict(SHORT, files).reproduced is False


def test_a_slot_that_moves_before_the_failure_leaves_the_trace():
    files = logs(RANK)
    before, *_ = files["logs/StartLog"].partition("slot1: Preempting claim has correct")
    files["logs/StartLog"] = f"{before}slot2: Changing activity: Busy -> Retiring\n"
    assert "which the trace has not" in verdict(RANK, files).reason


def test_following_every_step_is_not_enough():
    assert verdict(RANK, logs(RANK), prop="ads-are-honest").reproduced is None
    assert verdict(SHORT, logs(SHORT), changed={"RANK"}).reproduced is None
    assert verdict(SHORT, logs(SHORT), changed={"NEGOTIATOR_JOB_CONSTRAINT"}).reproduced is None


def concluded(judgement, changed=None, mishap=lambda: None):
    pool = SimpleNamespace(demand_alive=lambda: None, demand_no_mishap=mishap, logs=dict)
    staging = SimpleNamespace(perform=lambda *_: (judgement, {}))
    return _once(staging, pool, changed or {}, print)[0].reproduced


@pytest.mark.parametrize(
    ("knob", "text", "expected"),
    [
        ("CLAIM_WORKLIFE", "120", None),
        ("CLAIM_WORKLIFE", "2 * 60", None),
        ("SYSTEM_PERIODIC_VACATE", "NumJobStarts > 10", None),
        ("PREEMPT", "time() > 5", None),
        ("PREEMPT", "TotalClaimRunTime > 3600", None),
        ("PREEMPT", "MonitorSelfAge > 3600", None),
        ("CLAIM_WORKLIFE", "-1", True),
        ("MATCH_TIMEOUT", "5", True),
        ("PREEMPTION_REQUIREMENTS", "RemoteUserPrio > SubmitterUserPrio && TARGET.Tier > 1", True),
    ],
)
def test_a_cure_that_may_act_after_the_run_leaves_a_loop_undecided(knob, text, expected):
    assert concluded(verdict(SHORT, logs(SHORT)), {knob: text}) is expected
    assert concluded(verdict(RANK, logs(RANK)), {knob: text})


@pytest.mark.parametrize(
    ("name", "expected"), [("endless-preemption", None), ("quota-overshoot", True)]
)
def test_a_timer_leaves_only_a_lasting_fault_of_the_queue_undecided(name, expected):
    judgement = against_trace(replayed(name).stored, replayed(name).trace, cycles(name))
    assert concluded(judgement, {"MAXJOBRETIREMENTTIME": "10"}) is expected


def test_a_job_that_waits_beside_a_mishap_shows_no_starvation():
    def mishap():
        raise Spoiled("the schedd logged “PERMISSION DENIED”")

    assert concluded(verdict(SHORT, logs(SHORT)), mishap=mishap) is None


def test_slots_obey_an_order_in_the_startds_own_turn():
    (path,) = TRACES.glob("drain-cancelled-early/*.trace.json")
    stored = read_trace(path)
    _, renamed = in_slot_order(stored, stored, lambda run: SimpleNamespace(problem="", trace=run))
    turns = [step.arguments["s"] for step in renamed.steps if step.action == "slot-obeys-order"]
    assert turns[:2] == ["slot1", "slot2"]


def test_the_plan_holds_the_request_while_the_claim_moves_on():
    words = " ".join(plan(RANK).in_words())
    order = [
        "Hold back the REQUEST_CLAIM for 3.0",
        "Let job 1.0 complete",
        "Let the REQUEST_CLAIM for 3.0",
    ]
    assert sorted(order, key=words.index) == order


@pytest.mark.parametrize(
    ("name", "log", "line", "otherwise"),
    [
        (DRAIN, "logs/SchedLog", "NOT accepted", "accepted"),
        (LIMIT, "logs/NegotiatorLog", "license = 1.0", "license = 0.0"),
    ],
)
def test_a_failure_that_changes_no_state_must_be_in_a_log(name, log, line, otherwise):
    (cue,) = plan(name).moves[-1].expected
    assert len(re.findall(cue.pattern, logs(name)[log])) == cue.count
    before, _, after = logs(name)[log].rpartition(line)
    assert len(re.findall(cue.pattern, before + otherwise + after)) < cue.count


def test_a_refusal_on_an_old_ad_shows_no_dishonest_one():
    short = plan_of(replayed(DRAIN).stored.pool.restored(), replayed(DRAIN).trace)
    assert (
        judge(short, "ads-are-honest", logs(DRAIN), Progress(len(short.moves))).reproduced is None
    )


def test_a_run_that_our_own_delays_spoil_refutes_nothing():
    files, at = logs(SHORT, "cured"), Progress(5, "an update", is_bad_luck=True)
    timed_out = files | {"logs/SchedLog": "Timed out requesting claim slot1\n"}
    assert verdict(SHORT, timed_out).reproduced is None
    assert verdict(SHORT, timed_out, changed={"REQUEST_CLAIM_TIMEOUT"}).reproduced is False
    assert "spoiled at step 6" in judge(plan(RANK), "", logs(RANK), at).reason


@pytest.mark.parametrize(
    ("fault", "order"),
    [
        ("kept-claim-exceeds-cap", ["job 1.0 complete", "as job 2.0", "Let the negotiator query"]),
        ("match-goes-to-another-job", ["Hold it up", "condor_rm 1001.0", "matches reach schedd2"]),
        ("job-waits-for-retiring-slot", ["Hold back the end", "give up", "Let through the end"]),
        (LIMIT, ["REQUEST_CLAIM for 2.0 (bob) reach", "ended claim of 1.0", "count 1 of license"]),
    ],
)
def test_the_plan_keeps_the_order_of_the_trace(fault, order):
    words = " ".join(plan_for(fault).in_words())
    assert re.search(".*".join(map(re.escape, order)), words)


def test_limits_are_an_expression_only_where_the_trace_says_so():
    (bypass,) = plan_for("leftovers-bypass-limit").layout.jobs.values()
    assert 'ConcurrencyLimits = TARGET.SlotID > 0 ? "license:1" : undefined\n' in bypass
    assert 'ConcurrencyLimits = "license:1"\n' in "".join(plan(LIMIT).layout.jobs.values())


def test_a_job_that_is_next_on_a_claim_is_not_put_on_hold():
    words = " ".join(plan("heir-waits-through-a-cycle").in_words())
    assert "Let the ACTIVATE_CLAIM for 2.0" in words
    assert "condor_hold 2.0" not in words


def test_a_free_choice_that_nothing_steers_refutes_nothing():
    made = plan_for("null-claim-match")
    files = {"logs/StartLog": "slot1: Changing state: Owner -> Unclaimed", "logs/NegotiatorLog": ""}
    judgement = judge(made, "", files, Progress(3))
    assert judgement.reproduced is None
    assert "in step 4 the answer must be yes to “the job or the slot's ad" in judgement.reason


def test_the_user_who_is_served_first_in_a_loop_has_the_better_priority():
    assert plan_for("failing-job-bounces").factors == {"alice": 900}


@pytest.mark.parametrize(("real_order", "place"), [("1.0 2.0", 1), ("2.0 1.0", 2)])
def test_a_request_is_told_by_its_schedd_and_the_order_of_the_real_matches(real_order, place):
    calls = [Call(None, 0, sender=sender) for sender in ("schedd2", "schedd1", "schedd1")]
    pool = SimpleNamespace(
        relays={"to_startd": SimpleNamespace(held=lambda _: calls)},
        log=lambda _: "".join(f" Matched {job} alice\n" for job in real_order.split()),
    )
    stage = Stage(pool, lambda test, _: test())
    HoldRequest("alice", "startd", schedd="schedd1", jobs=("1.0", "2.0")).play(stage)
    assert list(stage.calls.values()) == [calls[place]]


def test_a_step_that_cannot_be_brought_about_is_named():
    trace = replayed(RANK).trace
    steps = (trace.steps[0], replace(trace.steps[0], action="schedd-dies"))
    with pytest.raises(CannotStage, match="step 2, schedd-dies"):
        plan_of(replayed(RANK).stored.pool.restored(), replace(trace, steps=steps))


@pytest.mark.parametrize("name", ["quota-overshoot", "endless-preemption"])
def test_a_property_of_quotas_is_judged_on_the_real_queue(name):
    stored, trace = replayed(name).stored, replayed(name).trace
    assert against_trace(stored, trace, cycles(name)).reproduced
    at_rest = [replace(cycles(name)[0], served=[])] * 4
    assert against_trace(stored, trace, at_rest).reproduced is False
    assert against_trace(stored, trace, cycles(name), {"MAX_JOBS_RUNNING"}).reproduced is None


def test_a_run_that_is_too_short_refutes_no_endless_preemption():
    run = replayed(name := "endless-preemption")
    assert against_trace(run.stored, run.trace, cycles(name)[:1]).reproduced is None


@pytest.mark.parametrize("settles", [True, False, None])
def test_a_queue_that_fills_slowly_is_no_endless_preemption(recordings, settles):
    prediction = replace(outcomes(load_scenario(recordings / "modern/pslots-1")), settles=settles)
    filling = [Cycle(1, [("startd", True, [1, 1], 0)] * n, [0]) for n in range(1, 13)]
    assert against_prediction(prediction, filling).reproduced is None
    looping = against_prediction(prediction, filling[:2] * 6).reproduced
    assert looping is (None if settles is None else not settles)


def test_a_scenario_must_settle_as_predicted(recordings):
    prediction, real = outcomes(load_scenario(recordings / "modern/pslots-1")), cycles("pslots-1")
    assert against_prediction(prediction, real).reproduced
    assert (
        against_prediction(prediction, [*real[:-1], replace(real[-1], slots=[])]).reproduced
        is False
    )
