"""The short cuts change no result, ties that matter are all listed, and size costs nothing."""

import re
from itertools import combinations

import pytest

from protocol_model.allocation.ties import Limits
from protocol_model.analyses.outcomes import outcomes
from protocol_model.history.release import Release

from .pools import graph_of, groups, random_pool, static

RELEASES = [Release.V25, Release.V25, Release.V7_8, Release.V8_0, Release.V9_0]
NEARLY_MISSED = [937]


def edges(scenario, release, reduce=True):
    return set(graph_of(scenario, release, reduce=reduce).all_edges())


def test_trying_every_order_of_turns_gives_the_same_graph(scenario):
    for seed in [*range(120), *NEARLY_MISSED]:
        knobs, phases, factors = random_pool(seed)
        pool, release = scenario(knobs, *phases, factors=factors), RELEASES[seed % len(RELEASES)]
        assert edges(pool, release) == edges(pool, release, reduce=False), seed


def test_matching_one_job_at_a_time_gives_the_same_graph(scenario):
    for seed in range(200, 260):
        knobs, phases, factors = random_pool(seed)
        in_bulk = edges(scenario(knobs, *phases, factors=factors), Release.V25)
        # This looks at every cached slot again, and finds the default PREEMPTION_RANK unchanged.
        knobs["PREEMPTION_RANK_STABLE"] = False
        assert in_bulk == edges(scenario(knobs, *phases, factors=factors), Release.V25), seed


def test_any_of_several_equal_users_may_get_the_odd_slots(predict):
    users = [f"u{number}" for number in range(6)]
    prediction = predict(static(15), dict.fromkeys(users, 10))
    lucky = {tuple(u.name for u in end.users if u.running == 3) for end in prediction.outcomes}
    assert lucky == set(combinations(users, 3))


def test_too_many_ties_are_unknown_and_no_partial_list(scenario):
    names = [f"g{number}" for number in range(12)]
    pool = scenario(static(6) | groups(**dict.fromkeys(names, 1)), {f"{g}.u": 1 for g in names})
    prediction = outcomes(pool, limits=Limits(max_branches=500))
    assert "too many to list" in prediction.cut
    assert (prediction.settles, prediction.outcomes) == (None, ())
    assert {result.verdict for result in prediction.results} == {"unknown"}
    assert sum(user.running for user in prediction.example.users) == 6


@pytest.mark.parametrize("limits", [Limits(max_states=1), Limits(timeout=0)])
def test_a_search_that_is_cut_holds_nothing(scenario, limits):
    prediction = outcomes(scenario(static(2), {"alice": 1}), limits=limits)
    assert prediction.cut
    assert {result.verdict for result in prediction.results} == {"unknown"}


@pytest.mark.parametrize("slots", [50_000, 500_000])
def test_a_real_quota_tree_on_a_large_pool_needs_no_branch(shared, scenario, slots):
    config = shared / "site-configs" / "gridpp-group-quotas.conf"
    leaves = sorted(set(re.findall(r"\bgroup_\w+\.\w+", config.read_text())))
    jobs = {f"{leaf}.user": 2 * slots // len(leaves) for leaf in leaves}
    pool = scenario(static(slots), jobs, configs=(config,))
    prediction = outcomes(pool, limits=Limits(max_branches=0))
    (outcome,) = prediction.outcomes
    assert len(outcome.groups) == 1 + 37
    assert outcome.jobs["group_ALICE.alice.user"]["running"] == slots // 100
    assert outcome.jobs["group_NONLHC.zeus.user"]["running"] == 0


def test_the_order_of_a_sum_can_decide_whether_a_crumb_of_pie_buys_a_slot(predict):
    factors = dict(zip(["a.u1", "a.u2", "a.u3"], (100, 200, 1800), strict=True))
    prediction = predict(static(3) | groups(a=1), dict.fromkeys(factors, 1), factors=factors)
    assert [outcome.groups[1].running for outcome in prediction.outcomes] == [2, 1]
