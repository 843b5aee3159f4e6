"""Each match of the exact cycle is one that the protocol model's negotiator may make.

The model gets its own reading of the config. Its collector is given the matched slot's ad, and its
own actions then fetch the ads and match the job.
"""

from dataclasses import replace

import pytest

from protocol_model.allocation.pool import SlotType
from protocol_model.analyses.pools.from_site import pool_from
from protocol_model.analyses.pools.table import JobSpec
from protocol_model.history.release import Release
from protocol_model.protocol import ads, negotiator, policy, vocabulary
from protocol_model.protocol.instance import instance_of
from protocol_model.protocol.model import model_of
from protocol_model.protocol.pool import default_pool
from protocol_model.site.options import SiteOptions
from protocol_model.site.reader import read_site
from protocol_model.spec.definition import define
from protocol_model.spec.interpreter import State

from .pools import (
    PRIORITY_TEST,
    SAME_GROUP,
    graph_of,
    groups,
    partitionable,
    random_pool,
    static,
)

CYCLE = (negotiator.first_query, negotiator.second_query, negotiator.match)


class Protocol:
    def __init__(self, scenario, release, pool):
        self.exact = pool
        jobs = [
            JobSpec(submitter=batch.submitter.name, name=str(n), cpus=int(batch.ad["requestcpus"]))
            for n, batch in enumerate(pool.batches)
        ]
        base = replace(
            default_pool(release),
            job_classes=tuple(job.job_class for job in jobs),
            jobs=tuple(job.label for job in jobs),
        )
        self.cpus = max(slot.cpus for slot, _ in pool.slots)
        site = read_site(SiteOptions(release=release, settings=scenario.settings))
        self.pool = pool_from(site, base, jobs, self.cpus, self.cpus, None)
        # One action of each daemon, since their variables must have an owner.
        model = model_of(self.pool)
        others = {a.actor: a for a in model.base if a.actor != "negotiator" and not a.urgent}
        model = replace(model, base=(*CYCLE, *others.values()))
        self.empty = State.first(define(model, instance_of(self.pool), unconstrained=True))

    def allows(self, slot, batch, retirement_left):
        number = self.pool.slots.index(slot.type.name.lower()) + 1
        ad = {"state": vocabulary.State.UNCLAIMED, "available": True, "cpus": slot.cpus}
        if not slot.is_free:
            slot_type = self.empty.get(policy.slot_type, number)
            ad |= {
                "state": vocabulary.State.CLAIMED,
                "user": self.empty.get(policy.submitter, slot.to_beat + 1),
                "rank": self.empty.get(policy.least_rank, slot_type, slot.to_beat + 1),
                "retirement_left": retirement_left,
            }
        ad["state"] = list(vocabulary.State).index(ad["state"])
        stored = {(getattr(ads.stored, k), (number, 1)): int(v) for k, v in ad.items()}
        states = [replace(self.empty, values=self.empty.values | stored)]
        for action, arguments in zip(CYCLE, [(1,), (1,), (number, batch + 1)], strict=True):
            states = [step.after for state in states for step in state.firings(action, arguments)]
        return bool(states)


@pytest.fixture
def both(scenario):
    def make(knobs, phases, factors, release=Release.V25):
        made = scenario(knobs, *phases, factors=factors)
        graph = graph_of(made, release)
        exact, edges = graph.policy, graph.all_edges()
        matches = {match for edge in edges for match, _ in edge.matches}
        return exact, matches, Protocol(made, release, exact.pool)

    return make


def test_each_exact_match_is_allowed(both):
    ranked = {"RANK": 'TARGET.AcctGroupUser =?= "bob"', "PREEMPTION_REQUIREMENTS": "False"}
    early = {"MAXJOBRETIREMENTTIME": 86400, "NEGOTIATOR_CONSIDER_EARLY_PREEMPTION": True}
    priority = {"PREEMPTION_REQUIREMENTS": PRIORITY_TEST}
    two = [{"alice": 3}, {"bob": (2, "accounting_group_user = bob")}]
    pools = [(static(2) | ranked, two, {}), (static(2) | early | priority, two, {"bob": 10})]
    pools += [(partitionable(3) | priority, two, {"bob": 10}), *map(random_pool, range(12))]
    seen = set()
    for pool in pools:
        exact, matches, protocol = both(*pool)
        for batch, slot, *_ in matches:
            retiring = not slot.is_free and exact.retirement_left(slot) > 0
            assert protocol.allows(slot, batch, retiring), (pool, batch, slot)
            seen.add((slot.type, slot.is_free))
    assert len(seen) == len(SlotType) + 1


def test_the_protocol_model_does_not_allow_everything(both):
    knobs = static(2) | groups(a=1, b=1) | {"PREEMPTION_REQUIREMENTS": SAME_GROUP}
    phases = [{"a.old": 1, "b.old": 1}, {"a.new": 1}]
    exact, matches, protocol = both(knobs, phases, {"a.new": 10})
    (newcomer, slot, *_), *_ = (match for match in matches if not match.slot.is_free)
    stranger = exact.pool.submitters[-1].batches[0]
    assert protocol.allows(slot, newcomer, retirement_left=False)
    assert not protocol.allows(slot, newcomer, retirement_left=True)
    assert not protocol.allows(slot, stranger, retirement_left=False)
