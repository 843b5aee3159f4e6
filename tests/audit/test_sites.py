"""Roles, what was not read, assumptions, and rules that a variant adds."""

import pytest

from protocol_model.analyses.audit import audit
from protocol_model.analyses.pools import PoolOptions
from protocol_model.errors import BadInput
from protocol_model.protocol import match_record, network, slot
from protocol_model.protocol.pool import Updates
from protocol_model.protocol.startd import requests, starter, state_machine
from protocol_model.protocol.vocabulary import (
    SCHEDD,
    STARTD,
    Activity,
    Approval,
    Cause,
    ReleaseInFlight,
    Slot,
    State,
)
from protocol_model.spec import Variable, Variant, action, require

GUESTS = 'PREEMPT = TARGET.AcctGroup =?= "guest" && TotalJobRunTime > 60'


def test_each_kind_of_machine_counts(write):
    manager = write("DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR; START = false")
    calm, strict = write("START = true"), write("PREEMPT = TotalJobRunTime > 600")
    assert audit(PoolOptions(ep=[calm, strict], cm=[manager])).guaranteed_runtime == 601
    assert audit(PoolOptions(ep=[calm], cm=[manager])).guarantees(3600) == "holds"


def test_each_negotiator_counts(earliest):
    assert earliest(
        """GPU = $(NEGOTIATOR); GPU_ARGS = -local-name GPU; GPU.PREEMPTION_REQUIREMENTS = true;
        DAEMON_LIST = MASTER NEGOTIATOR GPU STARTD"""
    ) == {"user-priority": 0}


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("RANK = 0; LOCAL_CONFIG_DIR = /no/such/folder", ".conf:2"),
        ("RANK = 0; JOB_DEFAULT_LEASE_DURATION = 1", ".conf:2"),
        ("START = false", "No job can start"),
    ],
)
def test_a_gap_leaves_no_pass(cli, write, config, words):
    run = cli("audit", write(config), "--require-runtime", "1h", "--format", "json")
    assert (run.status, run.json["required_runtime"]["verdict"]) == (3, "unknown")
    assert (run.json["guaranteed_runtime"], run.json["causes"]["rank"]["possible"]) == (0, None)
    assert words in run.json["gaps"][0]


def test_a_job_that_fits_no_slot_is_guaranteed_nothing(audited):
    result = audited(
        "MEMORY = 99; NUM_CPUS = 1; NUM_SLOTS_TYPE_1 = 1", "request_memory = 2000; queue"
    )
    assert "can start on no slot" in result.gaps[0]


def test_an_assumption_narrows_the_jobs(write):
    pool = PoolOptions(configs=[write(GUESTS)])
    assert audit(pool).guaranteed_runtime == 61
    assert audit(pool, assume=['TARGET.AcctGroup == "staff"']).guaranteed_runtime is None


def test_an_assumption_holds_throughout_the_run(write):
    pool = PoolOptions(configs=[write("PREEMPT = KeyboardIdle < 60")])
    assert audit(pool, assume=["KeyboardIdle > 900"]).guaranteed_runtime is None


@pytest.mark.parametrize(
    "text",
    [
        "false",
        "Memory < 0",
        'Activity == "Busy"',
        "1 +",
        "time() - QDate < 9",
        "RemoteWallClockTime == 0",
        "!PREEMPT",
    ],
)
def test_an_assumption_that_would_hide_everything_is_refused(write, text):
    with pytest.raises(BadInput, match="--assume"):
        audit(PoolOptions(configs=[write(GUESTS)]), assume=[text])


def test_an_assumption_that_no_well_behaved_job_meets_guarantees_it_nothing(write):
    pool = PoolOptions(configs=[write("PREEMPT = MemoryUsage > Memory")])
    greedy = ["TARGET.MemoryUsage > TARGET.RequestMemory"]
    assert audit(pool, assume=greedy).well_behaved_runtime == 0
    with pytest.raises(BadInput, match="no well-behaved job"):
        audit(pool, assume=greedy, well_behaved=True)


def test_the_modern_site_says_first_that_jobs_are_held_after_four_hours(cli, shared):
    site = shared / "pools" / "modern-site"
    roles = ["--cm", site / "cm", "--ap", site / "ap", "--ep", site / "wn"]
    run = cli("audit", site / "common", *roles, "--ep", f"{site / 'wn'},{site / 'gpu'}")
    assert run.status == 0
    assert " ".join(run.out.split()).startswith(
        "A well-behaved job can be held after 14,401 s (4h1s), by SYSTEM_PERIODIC_HOLD"
    )


def adding(*bodies, by=STARTD):
    variant = Variant("added", "More can happen.")
    for body in bodies:
        variant.adds(action(Slot, by=by)(body))
    return [variant]


def runs(s):
    require(slot.state[s] == State.CLAIMED, slot.has_starter[s])


marked = Variable("marked", bool, Slot, owner=STARTD)


def kill(s):
    runs(s)
    state_machine.kill_claim(s, Cause.VACATE_COMMAND)


def retire(s):
    runs(s)
    state_machine.retire_claim(s, Cause.PREEMPT_EXPRESSION)


def mark(s):
    runs(s)
    marked[s] = True


def lose_marked_job(s):
    runs(s)
    require(marked[s])
    starter.starter_exited(s)


def release(s):
    runs(s)
    network.release.kind[s] = ReleaseInFlight.RELEASE


def mark_idle_claim(s):
    require(slot.is_in(s, State.CLAIMED, Activity.IDLE))
    marked[s] = True


@pytest.mark.parametrize(
    ("variants", "expected"),
    [
        (adding(kill), {"changed-rule": 0}),
        (adding(retire), {"preempt-expression": 400}),
        (adding(mark, lose_marked_job), {"changed-rule": 0}),
        (adding(release, by=SCHEDD), {"changed-rule": 0}),
        (adding(mark), {}),
    ],
)
def test_an_added_action_is_followed(audited, variants, expected):
    result = audited("MAXJOBRETIREMENTTIME = 1000", variants=variants)
    assert {cause: result.causes[cause].earliest for cause in result.short_of(10**9)} == expected
    assert result.exit_status() == 0


def test_an_added_action_that_is_not_followed_leaves_no_pass(audited):
    result = audited("RANK = 0", variants=adding(mark_idle_claim, lose_marked_job))
    assert result.guarantees(60) == "unknown"
    assert "mark-idle-claim" in result.gaps[0]


def test_a_startd_that_checks_the_approval_ends_the_race(earliest):
    variant = Variant("checks", "A match meant for a free slot never preempts.")

    @variant.replaces(requests.request_arrives)
    def refuse(s, j):
        if match_record.approval[j] == Approval.FREE_SLOT and slot.has_claim(s):
            match_record.delete(j)
        else:
            requests.request_arrives.original(s, j)

    config, updates = "use FEATURE : StaticSlots", Updates.REORDERED
    assert earliest(config, updates=updates) == {"stale-ad-race": 0}
    assert earliest(config, updates=updates, variants=[variant]) == {}


def test_the_old_config_takes_the_place_of_the_only_role(write):
    new, old = write("PREEMPT = false"), write("PREEMPT = true")
    assert audit(PoolOptions(ep=[new]), against=[old]).differences
    with pytest.raises(BadInput, match="--against"):
        audit(PoolOptions(ep=[new], cm=[new]), against=[old])


def test_a_gate_entry_takes_the_audits_options(cli, write):
    config = write(f"{GUESTS}; use POLICY : HOLD_IF_MEMORY_EXCEEDED")
    entry = f"""version = 1; [[check]]; name = "staff"; command = "audit"; config = "{config.name}";
        require-runtime = "1h"; assume = 'TARGET.AcctGroup == "staff"'"""
    assert cli("gate", write(f"{entry}; well-behaved = true", "toml")).status == 0
    assert cli("gate", write(entry, "toml")).status == 1
