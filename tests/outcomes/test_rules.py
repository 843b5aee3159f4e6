"""Rules that no recording shows. The expected figures are worked out from HTCondor's source."""

from dataclasses import replace

import pytest

from protocol_model.analyses.outcomes import Limits, Request, outcomes
from protocol_model.analyses.outcomes.prediction import predict as predict_pool
from protocol_model.history.release import LANDMARKS, Release
from protocol_model.inputs.scenario import Machines

from .pools import PRIORITY_TEST, QUOTA_TEST, groups, partitionable, running, static, verdicts

BY_PRIORITY = {"PREEMPTION_REQUIREMENTS": PRIORITY_TEST}
SURPLUS = {"GROUP_ACCEPT_SURPLUS": True}


def test_a_group_limit_is_truncated_after_floating_point_arithmetic(predict):
    assert running(predict(static(100) | groups(a=0.29), {"a.u": 50})) == [[28]]


def test_fractions_of_quotas_leave_a_slot_idle(predict):
    prediction = predict(static(5) | groups(a=0.5, b=0.5) | SURPLUS, {"a.u": 9, "b.u": 9})
    assert running(prediction) == [[2, 2]]
    assert verdicts(prediction)["no-slot-left-idle"] == "violated"


def test_without_slot_weights_the_fractions_are_dealt_out(predict):
    knobs = static(5) | groups(a=0.5, b=0.5) | SURPLUS | {"NEGOTIATOR_USE_SLOT_WEIGHTS": False}
    assert running(predict(knobs, {"a.u": 9, "b.u": 9})) == [[3, 2], [2, 3]]


def test_before_9_0_a_fractional_limit_is_rounded_up_only_for_nearly_a_slot(predict):
    knobs = static(5) | groups(a=0.5, b=0.5)
    assert running(predict(knobs, {"a.u": 9, "b.u": 9}, release=Release.V8_0)) == [[2, 2]]


def test_a_round_robin_rate_shares_an_oversubscribed_pool(predict):
    knobs, jobs = static(6) | groups(a=6, b=6), {"a.u": 9, "b.u": 9}
    assert running(predict(knobs, jobs)) == [[6, 0], [0, 6]]
    assert running(predict(knobs | {"GROUP_QUOTA_ROUND_ROBIN_RATE": 1}, jobs)) == [[3, 3]]


def test_a_later_round_passes_on_what_a_group_cannot_use(predict):
    knobs = static(6) | groups(a=3, b=3) | SURPLUS
    jobs = {"b.u": 9, "a.u": (9, "requirements = false")}
    assert running(predict(knobs, jobs)) == [[0, 6]]
    assert running(predict(knobs | {"GROUP_QUOTA_MAX_ALLOCATION_ROUNDS": 1}, jobs)) == [[0, 3]]


def test_group_sort_expr_breaks_the_tie(predict):
    knobs = static(6) | groups(a=6, b=5) | {"GROUP_SORT_EXPR": "GroupQuota"}
    assert running(predict(knobs, {"a.u": 9, "b.u": 9})) == [[1, 5]]


def test_a_priority_factor_is_at_least_one(predict):
    """As on real daemons."""
    knobs = static(12) | groups(a=0, b=0) | {"GROUP_AUTOREGROUP": True}
    knobs |= {"GROUP_PRIO_FACTOR_a": 0.2, "GROUP_PRIO_FACTOR_b": 2, "DEFAULT_PRIO_FACTOR": 0.5}
    assert running(predict(knobs, {"a.u": 14, "b.u": 14})) == [[8, 4]]
    assert running(predict(knobs, {"b.u": 14, "c": 14})) == [[4, 8]]
    knobs |= {"GROUP_PRIO_FACTOR_a": "10 * 3", "DEFAULT_PRIO_FACTOR": "10 * 100"}
    assert running(predict(knobs, {"a.u": 14, "c": 14})) == [[3, 9]]


@pytest.mark.parametrize(
    ("knobs", "second"),
    [({}, 2), ({"START": "Shared"}, 4), ({"NEGOTIATOR_CONSIDER_PREEMPTION": True}, 4)],
)
def test_without_preemption_the_pool_size_is_asked_of_brief_ads(predict, knobs, second):
    """As on real daemons: a claimed slot lacks Shared, unless its Requirements read it."""
    site = static(8) | groups(a=0.5, b=0.5) | {"Shared": True, "STARTD_ATTRS": "Shared"}
    site["NEGOTIATOR_SLOT_POOLSIZE_CONSTRAINT"] = "Shared =?= true"
    site["NEGOTIATOR_CONSIDER_PREEMPTION"] = False
    assert running(predict(site | knobs, {"a.u": 8}, {"b.u": 8})) == [[4, second]]


def test_group_names_are_case_blind_and_unknown_groups_have_what_is_left(predict):
    prediction = predict(static(5) | groups(Physics=3), {"physics.sub.u": 9, "other.u": 9})
    assert [(u.group, u.running) for u in prediction.outcomes[0].users] == [
        ("<none>", 2),
        ("Physics", 3),
    ]


@pytest.mark.parametrize(
    ("knobs", "taken"),
    [
        ({}, 4),
        ({"NEGOTIATOR_MATCHLIST_CACHING": False}, 2),
        ({"PREEMPTION_REQUIREMENTS_STABLE": False}, 2),
    ],
)
def test_the_cache_does_not_look_at_the_policy_again(predict, knobs, taken):
    policy = {"PREEMPTION_REQUIREMENTS": f"SubmitterUserResourcesInUse < 2 && {PRIORITY_TEST}"}
    prediction = predict(static(6) | policy | knobs, {"a": 6}, {"b": 4}, factors={"b": 10})
    assert running(prediction) == [[6 - taken, taken]]


def test_a_group_takes_back_its_quota_by_the_injected_attributes(predict):
    knobs = static(6) | groups(a=3, b=3) | SURPLUS | {"PREEMPTION_REQUIREMENTS": QUOTA_TEST}
    knobs["NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION"] = False
    factors = {"a.u": 1000, "b.u": 10}
    for release in LANDMARKS:
        prediction = predict(knobs, {"a.u": 6}, {"b.u": 4}, factors=factors, release=release)
        # 7.8 gives RemoteGroupQuota the last allocation of the cycle before, surplus and all.
        assert running(prediction) == [[6, 0] if release is Release.V7_8 else [3, 3]], release


@pytest.mark.parametrize(("release", "settles"), [(Release.V8_0, True), (Release.V9_0, False)])
def test_the_priority_test_went_in_8_7_9(predict, release, settles):
    knobs = static(4) | {"PREEMPTION_REQUIREMENTS": True}
    prediction = predict(knobs, {"a": 4}, {"b": 2}, factors={"a": 1000, "b": 10}, release=release)
    assert prediction.settles is settles


def test_real_priorities_count_like_factors(predict):
    prediction = predict(static(4), {"a": 9, "b": 9}, real_priorities={"a": 1.5})
    assert running(prediction) == [[1, 3]]
    assert "as the scenario gives them" in prediction.scope


def test_a_slot_costs_its_weight(predict):
    knobs = {"NUM_CPUS": 8, "SLOT_TYPE_1": "cpus=2", "NUM_SLOTS_TYPE_1": 4} | groups(a=4)
    assert running(predict(knobs, {"a.u": 9})) == [[2]]


def test_leftovers_take_a_group_past_its_quota(predict):
    knobs = partitionable(8) | groups(a=2)
    prediction = predict(knobs, {"a.u": 9})
    assert (running(prediction), verdicts(prediction)["quota-respected"]) == ([[8]], "violated")
    assert running(predict(knobs | {"CLAIM_PARTITIONABLE_LEFTOVERS": False}, {"a.u": 9})) == [[2]]


def test_memory_is_rounded_up_and_runs_out(predict):
    assert running(predict(partitionable(8, 1000), {"u": (8, "request_memory = 130")})) == [[4]]


def test_a_preempted_dynamic_slot_keeps_its_size(predict):
    phases = {"a": (2, "request_cpus = 2")}, {"b": 3}
    prediction = predict(partitionable(4) | BY_PRIORITY, *phases, factors={"b": 1})
    assert running(prediction) == [[0, 2]]


def test_a_dynamic_slot_may_refuse_the_job_for_ever(predict):
    knobs = partitionable(2) | {"START": "MY.Memory >= 1024"}
    prediction = predict(knobs, {"u": (1, "request_memory = 512")})
    assert prediction.settles
    assert prediction.outcomes[0].users[0].limits[0].code == "slot-start"


def test_machines_have_their_own_settings(predict):
    machines = (Machines(3), Machines(2, settings=('START = TARGET.AccountingGroup == "b"',)))
    assert running(predict(static(2), {"a": 20}, machines=machines)) == [[6]]


def test_a_policy_may_tell_slots_apart_by_their_id(predict):
    assert running(predict(static(5) | {"START": "SlotID > 3"}, {"a": 9})) == [[2]]


def test_jobs_of_higher_priority_are_offered_first(predict):
    jobs = "request_cpus = 1\nqueue 4\nrequest_cpus = 4\npriority = 5\nqueue\n"
    assert running(predict(partitionable(4), jobs)) == [[1]]


def test_a_nice_user_has_no_retirement(predict):
    knobs = static(1) | BY_PRIORITY | {"MAXJOBRETIREMENTTIME": 86400}
    assert running(predict(knobs, "nice_user = true\nqueue", {"alice": 1})) == [[1, 0]]


def test_a_user_has_a_turn_at_each_schedd_but_one_share(scenario):
    request = Request(scenario(static(6), {"a": 9, "b": 9}))
    a, b = request.pool.batches
    a.submitter.batches.append(2)
    pool = replace(request.pool, batches=(a, b, replace(a, schedd="second")))
    assert running(predict_pool(pool, request.rules)) == [[3, 3]]


@pytest.mark.parametrize(("schedd", "started"), [("", 3), ("second", 1)])
def test_leftovers_go_only_to_jobs_of_the_same_schedd(scenario, schedd, started):
    """The negotiator asks for none of the first file's jobs."""
    knobs = partitionable(4) | {"NEGOTIATOR_JOB_CONSTRAINT": "Early =!= 1"}
    made = scenario(knobs, {"u": (2, "+Early = 1")}, {"u": 1})
    phases = made.phases[0], replace(made.phases[1], schedd=schedd)
    assert running(outcomes(replace(made, phases=phases))) == [[started]]


def test_a_concurrency_limit_may_depend_on_the_slot(predict):
    jobs = {"u": (9, 'concurrency_limits_expr = strcat("net_", TARGET.Net)')}
    machines = tuple(Machines(settings=(f'Net = "{name}"',)) for name in "ab")
    knobs = static(4) | {"STARTD_ATTRS": "Net", "NET_A_LIMIT": 1, "NET_B_LIMIT": 3}
    assert running(predict(knobs, jobs, machines=machines)) == [[4]]


@pytest.mark.parametrize(("disk", "preempted"), [("5GB", 0), ("1GB", 1)])
def test_a_dynamic_slot_may_have_too_little_disk_for_its_preemptor(predict, disk, preempted):
    phases = {"a": 2}, {"b": (1, f"request_disk = {disk}")}
    prediction = predict(partitionable(2) | BY_PRIORITY, *phases, factors={"b": 10})
    assert running(prediction) == [[2 - preempted, preempted]]


def test_the_demand_of_idle_jobs_is_by_the_schedds_weight_whatever_the_machines(predict):
    slow, others = Machines(1, settings=("SLOT_WEIGHT = Cpus * 0.5",)), Machines(1)
    knobs, jobs = static(4) | groups(a=0.5, b=0.5) | SURPLUS, {"a.u": 20, "b.u": 2}
    first, last = (
        running(predict(knobs, jobs, machines=m)) for m in [(slow, others), (others, slow)]
    )
    assert first == last
    assert first[0][0] > 0


def test_jobs_of_mixed_size_that_all_fit_are_no_branch(scenario):
    jobs = "request_memory = $(m)\nqueue m in " + " ".join(["1000 2000 3000"] * 20)
    made = scenario(partitionable(16, 64000), jobs, machines=(Machines(12),))
    assert running(outcomes(made, limits=Limits(max_branches=0))) == [[60]]


def test_a_pool_may_start_with_jobs_that_run(scenario):
    request = Request(scenario(static(4) | BY_PRIORITY, {"a": 4, "b": 4}, factors={"b": 10}))
    pool, ((free, _),) = request.pool, request.pool.slots
    protected = free._replace(holder=0, seen=0)
    live = replace(
        pool,
        phases=(),
        batches=tuple(replace(batch, submitted=(4,)) for batch in pool.batches),
        slots=((free._replace(holder=0), 3), (protected, 1)),
        seen_claims=({"retirementtimeremaining": "86400"},),
    )
    assert running(predict_pool(live, request.rules)) == [[1, 3]]
