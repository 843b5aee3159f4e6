"""The short cuts change no result, ties that matter are all listed, and size costs nothing."""

import re
from dataclasses import replace
from itertools import combinations

import pytest

from protocol_model.allocation.candidates import Candidates
from protocol_model.allocation.policy import Policy
from protocol_model.allocation.ties import Limits, Ties
from protocol_model.analyses.outcomes import outcomes, search
from protocol_model.analyses.outcomes.graph import Graph
from protocol_model.analyses.outcomes.ranges import bounds, ranges_over
from protocol_model.history.release import Release

from .pools import candidates_of, groups, random_modern_pool, random_pool, static, verdicts

RELEASES = [Release.V25, Release.V25, Release.V7_8, Release.V8_0, Release.V9_0]
SEEDS = 25
NEARLY_MISSED = [937]


def edges(candidates, **ties):
    return set(Graph(candidates, Ties(Limits(), **ties)).all_edges())


def test_trying_every_order_of_turns_gives_the_same_graph(scenario):
    for seed in [*range(SEEDS), *NEARLY_MISSED]:
        knobs, phases, factors = random_pool(seed)
        made = scenario(knobs, *phases, factors=factors)
        pool = candidates_of(made, RELEASES[seed % len(RELEASES)])
        assert edges(pool) == edges(pool, reduce=False), seed


def test_no_short_cut_changes_the_graph_of_a_modern_pool(scenario):
    for seed in range(SEEDS):
        knobs, phases, factors, more = random_modern_pool(seed)
        pool = candidates_of(scenario(knobs, *phases, factors=factors, **more))
        assert edges(pool) == edges(pool, reduce=False) == edges(one_at_a_time(pool)), seed


def one_at_a_time(candidates):
    """This looks at every cached slot again, and finds the default PREEMPTION_RANK unchanged."""
    pool = replace(candidates.pool, knobs=replace(candidates.knobs, rank_stable=False))
    return Candidates(Policy(pool, candidates.policy.rules))


def test_matching_one_job_at_a_time_gives_the_same_graph(scenario):
    for seed in range(200, 200 + SEEDS):
        knobs, phases, factors = random_pool(seed)
        pool = candidates_of(scenario(knobs, *phases, factors=factors))
        assert edges(pool) == edges(one_at_a_time(pool)), seed


def test_one_run_of_each_likeness_gives_the_same_ranges_and_bounds_contain_them(
    scenario, monkeypatch
):
    monkeypatch.setattr(search, "MAX_LISTED", 0)
    reduced = 0
    for seed in range(400, 400 + SEEDS):
        knobs, phases, _ = random_pool(seed)
        knobs = {knob: text for knob, text in knobs.items() if knob not in ("START", "RANK")}
        twins = [
            jobs | {f"{u}b": (n + seed % 2, *r) for u, (n, *r) in jobs.items()} for jobs in phases
        ]
        twins = [dict(list(jobs.items())[:: 1 if len(jobs) < 5 else 2][:4]) for jobs in twins]
        pool = candidates_of(scenario(knobs, *twins))
        found = search.search(pool, search.Budget(Limits(max_branches=3000)))
        if found.cut:
            continue
        whole = Graph(pool, Ties(Limits(max_branches=10**6)))
        exact = ranges_over(map(whole.view, whole.last), {})
        assert ranges_over(map(whole.view, found.graph.last), found.peers) == exact, seed
        sure = bounds(whole.view(whole.start))
        for name, spans in (exact.users | exact.groups).items():
            for key, (least, most) in spans.items():
                outer = (sure.users | sure.groups)[name][key]
                assert outer[0] <= least <= most <= outer[1], (seed, name, key)
        reduced += bool(found.peers)
    assert reduced >= SEEDS // 5


def test_any_of_several_equal_users_may_get_the_odd_slots(predict):
    users = [f"u{number}" for number in range(6)]
    prediction = predict(static(15), dict.fromkeys(users, 10))
    lucky = {tuple(u.name for u in end.users if u.running == 3) for end in prediction.outcomes}
    assert lucky == set(combinations(users, 3))


def test_many_equal_users_get_exact_ranges_and_verdicts(predict):
    prediction = predict(static(130), {f"u{number}": 10 + number for number in range(40)})
    assert {spans["running"] for spans in prediction.ranges.users.values()} == {(3, 4)}
    assert prediction.ranges.users["u7"]["idle"] == (13, 14)
    assert (prediction.settles, prediction.outcomes, prediction.complete) == (True, (), False)
    assert "unknown" not in verdicts(prediction).values()


def test_many_equal_groups_get_exact_ranges(predict):
    names = [f"g{number}" for number in range(20)]
    prediction = predict(
        static(9) | groups(**dict.fromkeys(names, 2)), {f"{g}.u": 5 for g in names}
    )
    assert {prediction.ranges.groups[name]["holds"] for name in names} == {(0, 2)}
    assert prediction.ranges.groups["<none>"]["holds"] == (9, 9)


def test_users_that_a_policy_names_are_not_alike(predict):
    knobs = static(3) | {"START": 'SlotID > 1 || TARGET.AccountingGroup == "u3"'}
    ranges = predict(knobs, {f"u{number}": 1 for number in range(4)}).ranges.users
    assert (ranges["u3"]["running"], ranges["u0"]["running"]) == ((1, 1), (0, 1))


def test_too_many_unlike_ties_give_bounds_and_no_partial_list(scenario):
    quotas = {f"g{number}": number for number in range(1, 13)}
    pool = scenario(static(30) | groups(**quotas), {f"{g}.u": n for g, n in quotas.items()})
    prediction = outcomes(pool, limits=Limits(max_branches=500))
    assert "too many to list" in prediction.cut
    assert (prediction.settles, prediction.outcomes, prediction.ranges.exact) == (None, (), False)
    assert prediction.ranges.groups["g12"]["holds"] == (0, 12)
    assert "holds" not in verdicts(prediction).values()
    assert sum(user.running for user in prediction.example.users) == 30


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
    caps = {f"MAX_JOBS_{each}": 2 * slots for each in ("RUNNING", "PER_OWNER", "PER_SUBMISSION")}
    pool = scenario(static(slots) | caps, jobs, configs=(config,))
    prediction = outcomes(pool, limits=Limits(max_branches=0))
    (outcome,) = prediction.outcomes
    assert len(outcome.groups) == 1 + 37
    assert outcome.jobs["group_ALICE.alice.user"]["running"] == slots // 100
    assert outcome.jobs["group_NONLHC.zeus.user"]["running"] == 0


def test_the_order_of_a_sum_can_decide_whether_a_crumb_of_pie_buys_a_slot(predict):
    factors = dict(zip(["a.u1", "a.u2", "a.u3"], (100, 200, 1800), strict=True))
    prediction = predict(static(3) | groups(a=1), dict.fromkeys(factors, 1), factors=factors)
    assert [outcome.groups[1].running for outcome in prediction.outcomes] == [2, 1]
