"""`outcomes --snapshot` on files as an admin has them: partial, out of step or in another form."""

import json
import re

import pytest

from protocol_model.inputs.classad.concrete import library

SECOND_JOB = r"^ClusterId = 2$"


def jobs(run):
    (outcome,) = run.json["outcomes"]
    return {name: (each["running"], each["idle"]) for name, each in outcome["jobs"].items()}


def test_names_order_form_and_repeats_of_the_files_change_nothing(pool):
    copy = pool("gpus-1")
    before = copy.outcomes().json
    for number, path in enumerate(sorted(copy.ads.iterdir())):
        ads = library().parseAds(path.read_text(), library().ParserType.Old)
        text = "[" + ",\n".join(ad.printJson() for ad in reversed(list(ads))) + "]"
        (copy.ads / str(9 - number)).write_text(text)
        if number % 2:
            path.unlink()
    assert copy.outcomes().json == before


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        (["slots"], "condor_status"),
        (["jobs"], "condor_q"),
        (["jobs", "submitters"], "condor_q"),
        (["userprio", "accounting"], "condor_userprio"),
    ],
)
def test_a_missing_file_leaves_the_outcome_unknown(pool, files, advice):
    copy = pool("idle-group-quota")
    for name in files:
        (copy.ads / f"{name}.ads").unlink()
    run = copy.outcomes()
    assert (run.status, run.json["complete"]) == (3, False)
    assert advice in run.json["doubts"][0]


def test_defaults_count_only_once_they_are_confirmed(pool, cli):
    ads = pool("idle-will-start").ads
    assert "--cm" in cli("outcomes", "--snapshot", ads, "--format", "json").json["doubts"][0]
    confirmed = cli("outcomes", "--snapshot", ads, "--cm", "/dev/null", "--format", "json")
    assert confirmed.json["complete"]
    assert "HTCondor 25.7.2" in confirmed.json["scope"]


def test_a_config_without_the_groups_of_the_pool_is_not_its_negotiators(pool, cli):
    run = cli(
        "outcomes", "--snapshot", pool("idle-group-quota").ads, "--cm", "/dev/null", "--set=A=1"
    )
    assert (run.status, "the pool has groups (a, b)" in run.out) == (3, True)


@pytest.mark.parametrize(
    ("file", "having", "change", "note"),
    [
        ("slots", '^Name = "slot1_1@', lambda ad: "", "do not show running yet"),
        ("jobs", '^RemoteHost = "slot1_1@', lambda ad: "", "no running job in the job ads"),
        ("jobs", '^RemoteHost = "slot1_1@', {"JobStatus": 1, "EnteredCurrentStatus": 1}, "to run"),
    ],
)
def test_files_that_are_a_minute_apart_give_the_same_pool(pool, file, having, change, note):
    copy = pool("idle-fragmented")
    before = jobs(copy.outcomes())
    copy.edit(file, having, change)
    run = copy.outcomes()
    assert (jobs(run), run.json["complete"]) == (before, True)
    assert note in run.json["notes"][0]


def test_a_job_that_no_slot_ad_shows_yet_takes_its_cores_from_its_machine(pool):
    copy = pool("idle-pool-full")
    copy.drop("slots", '^Name = "slot1_1@')
    copy.edit("slots", '^Name = "slot1@', {"Cpus": 1})
    assert jobs(copy.outcomes())["bob"] == (0, 1)


def test_later_slot_ads_show_that_a_job_has_ended(pool):
    copy = pool("idle-pool-full")
    copy.drop("slots", '^Name = "slot1_1@')
    copy.edit("slots", '^Name = "slot1@', {"Cpus": 1, "MyCurrentTime": 2_000_000_000})
    assert jobs(copy.outcomes())["bob"] == (1, 0)


def test_the_slot_of_a_job_that_has_since_been_held_is_free(pool):
    copy = pool("idle-pool-full")
    copy.edit("jobs", '^RemoteHost = "slot1_1@', {"JobStatus": 5})
    assert jobs(copy.outcomes())["bob"] == (1, 0)


@pytest.mark.parametrize(
    ("file", "having", "change"),
    [
        ("jobs", SECOND_JOB, {"DeferralTime": 2_000_000_000}),
        ("jobs", SECOND_JOB, {"PeriodicRemove": "time() - QDate > 600"}),
        ("slots", "PartitionableSlot = true", {"Offline": "true"}),
    ],
)
def test_what_an_ad_has_and_is_not_modelled_is_a_gap_at_its_line(pool, file, having, change):
    copy = pool("idle-will-start")
    copy.edit(file, having, change)
    (doubt,) = copy.outcomes().json["doubts"]
    assert f"{file}.ads:" in doubt and next(iter(change)) in doubt


def test_a_limit_that_is_far_off_is_no_gap(pool):
    copy = pool("idle-will-start")
    copy.edit("jobs", SECOND_JOB, {"PeriodicRemove": "time() - QDate > 86400"})
    assert copy.outcomes().json["complete"]


@pytest.mark.parametrize(("seconds", "complete"), [(60, False), (86400, True)])
def test_so_it_is_with_the_schedds_limits(pool, seconds, complete):
    limit = f"SYSTEM_PERIODIC_HOLD = JobStatus == 2 && time() - JobCurrentStartDate > {seconds}"
    assert pool("idle-will-start").outcomes("--set", limit).json["complete"] is complete


def test_submitters_of_several_domains_keep_them(pool):
    copy = pool("idle-will-start")
    copy.edit("jobs", SECOND_JOB, {"User": '"bob@other.example"'})
    copy.drop("submitters", "bob")
    assert jobs(copy.outcomes())["bob@other.example"] == (1, 0)


def test_retirement_and_the_clock_are_those_of_the_snapshot(pool):
    copy = pool("idle-pool-full")
    old = (
        "--set=PREEMPTION_REQUIREMENTS=time() - JobStart > {} && SubmitterUserPrio < RemoteUserPrio"
    )
    assert jobs(copy.outcomes(old.format(3600)))["bob"] == (0, 1)
    assert jobs(copy.outcomes(old.format(5)))["bob"] == (1, 0)
    copy.edit("slots", "DynamicSlot = true", {"RetirementTimeRemaining": 80_000})
    assert jobs(copy.outcomes(old.format(5)))["bob"] == (0, 1)
    copy.edit("slots", "DynamicSlot = true", {"RetirementTimeRemaining": 100})
    assert "MAXJOBRETIREMENTTIME may run out" in copy.outcomes(old.format(5)).json["doubts"][0]


@pytest.mark.parametrize(
    ("published", "settings", "is_reached"),
    [
        (None, [], False),
        (None, ["MAX_JOBS_RUNNING=1"], True),
        (None, ["DETECTED_MEMORY=1"], True),
        (1, [], True),
        (1, ["MAX_JOBS_RUNNING=50"], False),
        (50, ["MAX_JOBS_RUNNING=1"], True),
    ],
)
def test_a_schedds_cap_is_that_of_its_ad_unless_it_is_changed(
    pool, published, settings, is_reached
):
    copy = pool("idle-will-start")
    if published:
        ad = f'MyType = "Scheduler"\nName = "pool@node1.pool.example"\nMaxJobsRunning = {published}'
        (copy.ads / "schedd.ads").write_text(f"{ad}\n\n")
    found = copy.outcomes(*(f"--set={each}" for each in settings)).json
    assert any("MAX_JOBS_RUNNING" in each for each in found["doubts"]) == is_reached


def test_a_policy_that_may_read_any_attribute_may_release_a_job(pool):
    copy = pool("idle-will-start")
    held = {"JobStatus": 5, "HoldReasonCode": 3, "Again": "true"}
    copy.edit("jobs", SECOND_JOB, held | {"PeriodicRelease": 'eval("Again")'})
    assert "PeriodicRelease may release" in copy.outcomes().json["doubts"][0]


def test_a_change_of_the_startds_policy_takes_the_place_of_the_ads(pool):
    copy = pool("idle-start-refuses")
    assert jobs(copy.outcomes("--set", "START=True"))["bob"] == (1, 0)
    old = copy.folder / "old.conf"
    (copy.folder / "condor_config").rename(old)
    (copy.folder / "condor_config").write_text("NUM_CPUS = 8\nMEMORY = 16384\n")
    assert copy.outcomes("--against", old).json["against"]["users"]["bob"]["change"] == [1, 1]
    assert not copy.outcomes("--set", "NUM_CPUS=16").json["complete"]


@pytest.mark.parametrize("before", ["Cpus = ", "WithinResourceLimits = "])
def test_a_file_that_is_cut_in_its_first_ad_is_refused(pool, before):
    copy = pool("idle-will-start")
    path = copy.ads / "slots.ads"
    path.write_text(path.read_text().partition(f"\n{before}")[0] + "\n")
    run = copy.outcomes()
    assert (run.status, f"{path}:1: " in run.err, "cut off" in run.err) == (2, True, True)


def test_a_violation_on_a_snapshot_is_stored_and_replays(pool, cli, tmp_path):
    copy = pool("pslot-preemption-1")
    loop = "--set=PREEMPTION_REQUIREMENTS=time() >= JobStart"
    assert copy.outcomes(loop, "--out", tmp_path / "out").status == 1
    traces = list((tmp_path / "out").glob("*.trace.json"))
    assert traces and all(cli("replay", each).status == 0 for each in traces)


def test_a_gate_file_takes_a_snapshot(pool, cli):
    folder = pool("idle-will-start").folder
    common = 'snapshot = "snapshot"\nconfig = "condor_config"\n'
    (folder / "gate.toml").write_text(
        f'[[check]]\nname = "a"\ncommand = "outcomes"\n{common}property = "no-slot-left-idle"\n'
        f'[[check]]\nname = "b"\ncommand = "audit"\n{common}require-runtime = "1h"\n'
    )
    run = cli("gate", folder / "gate.toml", "--workers", "1", "--update")
    assert run.status == 0, run.out + run.err
    assert cli("gate", folder / "gate.toml", "--workers", "1").status == 0


def test_the_long_run_starts_from_the_snapshot(pool):
    found = json.loads(pool("idle-pool-full").outcomes("--turnover").out)["turnover"]["users"]
    assert found["bob"]["most"] == 1


@pytest.mark.parametrize(
    ("kind", "status", "name"),
    [("jobs", 5, "PeriodicRelease"), ("jobs", 1, "PeriodicHold"), ("slots", 1, "Start")],
)
@pytest.mark.parametrize(("opens", "is_known"), [(600, False), (6000, True)])
def test_a_policy_that_is_true_for_a_while_only(pool, kind, status, name, opens, is_known):
    copy = pool("idle-will-start")
    now = int(re.search(r"(?m)^QDate = (\d+)", (copy.ads / "jobs.ads").read_text())[1])
    copy.edit("jobs", SECOND_JOB, {"JobStatus": status, "HoldReasonCode": 3, "QDate": now})
    window = f"time() > {now + opens} && time() < {now + opens + 60}"
    copy.edit(kind, SECOND_JOB if kind == "jobs" else "^Start = ", {name: window})
    assert copy.outcomes().json["complete"] is is_known
