"""Red Hat bug 748053 and the historical bugs, and the replay of their traces."""

import json

import pytest

from protocol_model.allocation.bugs import BUGS
from protocol_model.analyses.outcomes import outcomes
from protocol_model.history.release import LANDMARKS, Release
from protocol_model.inputs.scenario import load_scenario

from .pools import groups, static

BREAKS = {
    "rank-blocked-by-share": "rank-wins",
    "shares-round-to-zero": "no-slot-left-idle",
    "parent-quota-overshoot": "quota-respected",
    "null-claim-match": "quota-reachable",
}
pytestmark = pytest.mark.usefixtures("scenario")


def traces(prediction):
    return {result.property: result.trace for result in prediction.results if result.trace}


def red_hat(release, *settings):
    prediction = outcomes(load_scenario("newcomers-in-full-groups"), release, settings=settings)
    running = [[user.running for user in outcome.users] for outcome in prediction.outcomes]
    return running, list(traces(prediction))


def test_7_8_gives_the_three_results_of_the_report():
    assert red_hat(Release.V7_8) == ([[3, 2, 3, 2]], [])
    assert red_hat(Release.V7_8, "PREEMPTION_REQUIREMENTS = False") == ([[4, 1, 4, 1]], [])
    without_groups = [[4, 2, 2, 2], [3, 2, 3, 2], [2, 2, 4, 2]]
    assert red_hat(Release.V7_8, "GROUP_NAMES =") == (without_groups, [])


def test_7_6_gives_the_bug():
    assert red_hat(Release.V7_6) == ([[4, 1, 4, 1]], ["full-group-can-preempt"])
    assert red_hat(Release.V7_6, "PREEMPTION_REQUIREMENTS = False") == ([[4, 1, 4, 1]], [])


@pytest.mark.parametrize("name", BUGS)
def test_each_bug_breaks_its_property_and_its_trace_needs_the_bug(name, cli, tmp_path):
    scenario, broken = load_scenario(BUGS[name].scenario), BREAKS[name]
    assert not traces(outcomes(scenario))
    assert list(traces(outcomes(scenario, bugs=[name]))) == [broken]
    cli("outcomes", scenario.name, "--bug", name, "--out", tmp_path)
    file = tmp_path / f"{broken}.trace.json"
    stored = json.loads(file.read_text())
    changes = [
        {},
        {"bugs": []},
        {"steps": stored["steps"][:-1]},
        {"property": "preemption-settles"},
    ]
    statuses = []
    for change in changes:
        file.write_text(json.dumps(stored | change))
        statuses.append(cli("replay", file).status)
    assert statuses == [0, 1, 1, 1]


@pytest.mark.parametrize("options", [{"bugs": ["null-claim-match"]}, {"release": Release.V9_0}])
def test_lost_matches_shrink_the_demand_until_the_group_starves(options):
    prediction = outcomes(load_scenario("group-loses-its-matches"), **options)
    states = traces(prediction)["quota-reachable"].states
    assert [state["a.alice demand"] for state in states[1:4]] == [6, 3, 0]
    group = prediction.outcomes[0].groups[1]
    assert (group.name, group.quota, group.demand, group.running, group.idle) == ("a", 3, 0, 0, 6)


def test_borrowed_surplus_passes_the_parents_quota_only_before_strict_enforcement(scenario):
    knobs = static(3) | groups(g=2, g_a=1, g_b=1) | {"PREEMPTION_REQUIREMENTS": False}
    knobs |= {"GROUP_ACCEPT_SURPLUS": True, "GROUP_ACCEPT_SURPLUS_g": False}
    pool = scenario(knobs, {"g.a.u": 2}, {"g.b.u": 1})
    overshoots = [each for each in LANDMARKS if "quota-respected" in traces(outcomes(pool, each))]
    assert overshoots == [Release.V7_6, Release.V7_8]


@pytest.mark.parametrize(("release", "running"), [("25.7.2", 1), ("25.13.2", 0)])
def test_from_25_10_a_victim_keeps_its_usage_in_the_cycle(scenario, release, running):
    """As real pools of both releases did."""
    knobs = static(7) | groups(a=0.6, a_x=0.3, a_y=0.6, b=0.6) | {"RANK": "TARGET.Tier"}
    first = {"a.u0": (3, "+Tier = 0"), "a.u1": (1, "+Tier = 2")}
    second = {"a.x.u2": (2, "+Tier = 2"), "b.u3": (1, "+Tier = 2")}
    factors = {"a.u0": 5396, "a.u1": 5686, "a.x.u2": 5342, "b.u3": 6337}
    (outcome,) = outcomes(scenario(knobs, first, second, factors=factors), release).outcomes
    assert outcome.jobs["a.u0"]["running"] == running
