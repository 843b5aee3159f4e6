"""Two-phase commit, after Gray and Lamport's "Consensus on Transaction Commit"."""

from enum import Enum

from protocol_model.spec import (
    Instance,
    Model,
    Safety,
    Sort,
    Variable,
    Variant,
    action,
    forall,
    in_state,
    require,
    rule,
)
from protocol_model.spec.definition import define
from protocol_model.spec.system import System

Manager = Sort("Manager")
Stage = Enum("Stage", {name: name for name in ("working", "prepared", "committed", "aborted")})
Decision = Enum("Decision", {name: name for name in ("open", "commit", "abort")})

stage = Variable("stage", Stage, Manager)
said_prepared = Variable("said_prepared", bool, Manager)
heard_prepared = Variable("heard_prepared", bool, Manager)
decision = Variable("decision", Decision)


@rule
def may_commit():
    return forall(Manager, lambda m: heard_prepared[m])


@action(Manager, by="coordinator")
def hear_prepared(m):
    require(decision.value == Decision.open, said_prepared[m])
    heard_prepared[m] = True


@action(by="coordinator")
def decide_commit():
    require(decision.value == Decision.open, may_commit())
    decision.value = Decision.commit


@action(by="coordinator")
def decide_abort():
    require(decision.value == Decision.open)
    decision.value = Decision.abort


@action(Manager, by="manager")
def prepare(m):
    require(stage[m] == Stage.working)
    stage[m] = Stage.prepared
    said_prepared[m] = True


@action(Manager, by="manager")
def give_up(m):
    require(stage[m] == Stage.working)
    stage[m] = Stage.aborted


@action(Manager, by="manager")
def hear_decision(m):
    require(decision.value != Decision.open)
    stage[m] = Stage.committed if decision.value == Decision.commit else Stage.aborted


@in_state(Manager, Manager)
def disagreement(m, n):
    return stage[m] == Stage.committed and stage[n] == Stage.aborted


@in_state(Manager)
def commitment(m):
    return stage[m] == Stage.committed


consistent = Safety("consistent", "No two managers disagree.", [disagreement], commitment)
hasty = Variant("hasty", "The coordinator commits without waiting.")
hasty.replaces(may_commit)(lambda: True)

ACTIONS = [hear_prepared, decide_commit, decide_abort, prepare, give_up, hear_decision]


def two_phase(managers, *variants):
    instance = Instance({Manager: [f"m{number}" for number in range(managers)]})
    return System(define(Model(ACTIONS, variants), instance, [consistent]))
