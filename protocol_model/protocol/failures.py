"""A schedd or the startd dies, or is cut off from the others. Either is for good."""

from protocol_model.protocol import machine, match_record, policy, schedd
from protocol_model.protocol.match_record import schedd_health
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.vocabulary import SCHEDD, STARTD, Health, Job, Schedd, Stage, Startd
from protocol_model.spec import Expr, Fairness, action, only_finitely_often, require, tell


def _fail(feature: Feature, health: Expr, story: str) -> None:
    require(policy.has(feature), health == Health.UP)
    only_finitely_often()
    tell(story)


@action(Schedd, by=SCHEDD)
def schedd_is_cut_off(d: Expr) -> None:
    _fail(Feature.SCHEDD_FAILURE, schedd_health[d], f"{d} is cut off from the pool.")
    schedd_health[d] = Health.CUT_OFF


@action(Schedd, by=SCHEDD)
def schedd_dies(d: Expr) -> None:
    _fail(Feature.SCHEDD_FAILURE, schedd_health[d], f"{d} dies.")
    schedd_health[d] = Health.DEAD


@action(Job, by=SCHEDD, fair=Fairness.WEAK, urgent=True)
def record_dies_with_schedd(j: Expr) -> None:
    require(schedd_health[policy.schedd[j]] == Health.DEAD, match_record.stage[j] != Stage.NONE)
    tell(f"The match record of job {j} is gone, and its connection with it.")
    schedd.drop_record(j)


@action(Startd, by=STARTD)
def startd_is_cut_off(m: Expr) -> None:
    _fail(Feature.STARTD_FAILURE, machine.health[m], f"{m} is cut off from the pool.")
    machine.health[m] = Health.CUT_OFF


@action(Startd, by=STARTD)
def startd_dies(m: Expr) -> None:
    _fail(Feature.STARTD_FAILURE, machine.health[m], f"{m} dies.")
    machine.health[m] = Health.DEAD


@action(Job, by=SCHEDD, fair=Fairness.WEAK)
def request_gets_no_answer(j: Expr) -> None:
    """The connection fails, or REQUEST_CLAIM_TIMEOUT passes. (schedd.cpp: claimedStartd)"""
    require(not match_record.is_connected(j), schedd.is_unanswered(j))
    tell(f"The schedd cannot reach {match_record.slot[j]}, and drops the match of job {j}.")
    schedd.drop_record(j)


@action(Job, by=SCHEDD, fair=Fairness.WEAK)
def schedd_sees_lease_expire(j: Expr) -> None:
    """The job is Idle again, and the startd is not told. (schedd.cpp: checkClaimLeases)"""
    require(not match_record.is_connected(j), match_record.was_granted(j))
    tell(f"The schedd has heard nothing from {match_record.slot[j]} for a lease, and drops it.")
    schedd.drop_record(j)
