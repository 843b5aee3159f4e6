"""The model against a real 25.7.2 pool: where each run ended, and what each cycle matched."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from protocol_model.allocation.bugs import rules_of
from protocol_model.allocation.candidates import Candidates
from protocol_model.allocation.policy import Policy
from protocol_model.allocation.ties import Limits, Ties
from protocol_model.analyses.outcomes import outcomes
from protocol_model.analyses.outcomes.graph import Graph
from protocol_model.analyses.outcomes.pool import as_stored
from protocol_model.analyses.outcomes.prediction import predict
from protocol_model.history.release import Release
from protocol_model.inputs.scenario import load_scenario

RULES = rules_of(Release.V25)
RANDOM_RUNS = json.loads(Path(__file__).with_name("random_runs.json").read_text())
"""Random scenarios, each with what a pool of HTCondor 25.7.2 made of it."""
MATCHED = re.compile(r"Matched \S+ (\S+)@.* preempting (?:none|\S+ \(AccountingGroup=(\S+)@)")

# Groups that all start at no usage, and victims of equal priority.
REAL_TIES = {"nested-dynamic-quotas-surplus": 5, "bz748053-no-groups-priority-test": 3}


@pytest.fixture(scope="module")
def predictions(recorded_pools):
    return {folder: predict(pool, RULES) for folder, pool in recorded_pools.items()}


def test_the_recorded_outcome_is_predicted_and_is_the_only_one_but_for_ties(predictions):
    never_settle = 0
    for folder, prediction in predictions.items():
        recorded = json.loads((folder / "outcome.json").read_text())
        assert prediction.complete, folder.name
        assert prediction.settles is recorded.get("settles", True), folder.name
        never_settle += not prediction.settles
        if prediction.settles:
            assert recorded["jobs"] in [each.jobs for each in prediction.outcomes], folder.name
            assert len(prediction.outcomes) == REAL_TIES.get(folder.name, 1), folder.name
    assert (len(predictions), never_settle) == (42, 3)


def test_the_violations_are_those_that_the_recordings_show(predictions):
    violated = {}
    for folder, prediction in predictions.items():
        for result in prediction.results:
            if result.trace:
                violated.setdefault(result.property, set()).add(folder.name)
    assert violated == {
        "quota-respected": {
            "at-quota-newcomer",
            "at-quota-newcomer-large-demand",
            "at-quota-newcomer-priority-test",
            "quota-overshoot-free-slots",
        },
        "quota-reachable": {
            "at-quota-newcomer-large-demand",
            "at-quota-newcomer-priority-test",
            "nested-dynamic-quotas-surplus",
            "random-3",
            "surplus-reclaim-same-group",
        },
        "preemption-settles": {
            "at-quota-newcomer-large-demand",
            "bz748053-no-groups",
            "priority-preemption-true",
        },
    }


def test_every_user_with_idle_jobs_is_told_why(predictions):
    users = [user for each in predictions.values() for end in each.outcomes for user in end.users]
    assert all(bool(user.limits) == bool(user.idle) for user in users)


def test_factors_lose_the_digits_that_the_negotiator_logs(recorded_pools):
    logs = "".join((folder / "NegotiatorLog").read_text() for folder in recorded_pools)
    logged = set(map(float, re.findall(r"Setting the priority factor of \S+ to (\S+)", logs)))
    assert 9999.999997 in logged
    assert {as_stored(round(factor)) for factor in logged} == logged


def matched(pool, edge):
    found = Counter()
    for (batch, slot, *_), number in edge.matches:
        victim = "" if slot.is_free else pool.batches[slot.holder].submitter.name
        found[pool.batches[batch].submitter.name, victim] += number
    return found


def after_quiet_steps(graph, states):
    for state in (states := list(states)):
        states += {e.target for e in graph.edges[state] if not e.matches} - set(states)
    return states


def test_the_logged_cycles_are_a_path_through_the_graph(recorded_pools):
    checked = 0
    for folder, pool in recorded_pools.items():
        graph = Graph(Candidates(Policy(pool, RULES)), Ties(Limits()))
        cycles = (folder / "NegotiatorLog").read_text().split("Started Negotiation Cycle")
        states = {graph.start}
        for logged in filter(None, (Counter(MATCHED.findall(cycle)) for cycle in cycles)):
            edges = [
                edge for state in after_quiet_steps(graph, states) for edge in graph.edges[state]
            ]
            states = {edge.target for edge in edges if matched(pool, edge) == logged}
            assert states, (folder.name, logged, [matched(pool, edge) for edge in edges])
            checked += 1
    assert checked > 90


def test_every_modern_outcome_is_predicted_and_most_as_the_only_one(recordings):
    counts = []
    for file in sorted(recordings.glob("modern/*/outcome.json")):
        prediction = outcomes(load_scenario(file.parent))
        assert prediction.complete, file.parent.name
        assert json.loads(file.read_text())["jobs"] in [each.jobs for each in prediction.outcomes]
        counts.append(len(prediction.outcomes))
    assert (len(counts), counts.count(1)) == (40, 34)


@pytest.mark.parametrize("name", RANDOM_RUNS)
def test_a_random_run_of_real_daemons_is_predicted(name, tmp_path):
    for file, lines in RANDOM_RUNS[name]["files"].items():
        (tmp_path / file).write_text(lines)
    found = [each.jobs for each in outcomes(load_scenario(tmp_path)).outcomes]
    ends = [{user: jobs["running"] for user, jobs in each.items()} for each in found]
    assert ends == [RANDOM_RUNS[name]["running"]]
