"""A schedd or a startd dies, or is cut off from the others for good."""

from protocol_model.protocol import machine, match_record, policy, schedd
from protocol_model.protocol.match_record import schedd_health, stage
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.vocabulary import SCHEDD, STARTD, Health, Job, Schedd, Stage, Startd
from protocol_model.spec import Expr, Fairness, action, only_finitely_often, require, tell


@action(Schedd, by=SCHEDD)
def schedd_is_cut_off(d: Expr) -> None:
    """A schedd loses its network, and will hear no ALIVE. (schedd.cpp: checkClaimLeases)"""
    require(policy.has(Feature.SCHEDD_FAILURE), schedd_health[d] == Health.UP)
    only_finitely_often()
    tell(f"{d} is cut off from the pool.")
    schedd_health[d] = Health.CUT_OFF


@action(Schedd, by=SCHEDD)
def schedd_dies(d: Expr) -> None:
    """A schedd dies with its shadows, and tells nobody. (masterDaemon.cpp: Exited)"""
    require(policy.has(Feature.SCHEDD_FAILURE, Feature.SCHEDD_RESTART))
    require(schedd_health[d] == Health.UP)
    only_finitely_often()
    tell(f"{d} dies.")
    schedd_health[d] = Health.DEAD


@action(Job, by=SCHEDD, fair=Fairness.WEAK, urgent=True)
def record_dies_with_schedd(j: Expr) -> None:
    """A dead schedd loses a match record, unless its job was running. (qmgmt.cpp: mark_idle)"""
    require(schedd_health[policy.schedd[j]] == Health.DEAD)
    require(not stage[j].among(Stage.NONE, Stage.RECONNECTING))
    if policy.has(Feature.SCHEDD_RESTART) and stage[j] == Stage.RUNNING:
        tell(f"The shadow of job {j} is gone, but the job queue's log has its claim id.")
        stage[j] = Stage.RECONNECTING
    else:
        tell(f"The match record of job {j} is gone, and its connection with it.")
        schedd.drop_record(j)


@action(Startd, by=STARTD)
def startd_is_cut_off(m: Expr) -> None:
    """A startd loses its network, and can renew no lease. (claim.cpp: sendAlive)"""
    require(policy.has(Feature.STARTD_FAILURE), machine.health[m] == Health.UP)
    only_finitely_often()
    tell(f"{m} is cut off from the pool.")
    machine.health[m] = Health.CUT_OFF


@action(Startd, by=STARTD)
def startd_dies(m: Expr) -> None:
    """A startd dies with its starters, and tells nobody. (masterDaemon.cpp: Exited)"""
    require(policy.has(Feature.STARTD_FAILURE, Feature.STARTD_RESTART))
    require(machine.health[m] == Health.UP)
    only_finitely_often()
    tell(f"{m} dies.")
    machine.health[m] = Health.DEAD


@action(Job, by=SCHEDD, fair=Fairness.WEAK)
def request_gets_no_answer(j: Expr) -> None:
    """The schedd drops a match whose startd it cannot reach. (schedd.cpp: claimedStartd)"""
    require(not match_record.is_connected(j), schedd.is_unanswered(j))
    tell(f"The schedd cannot reach {match_record.slot[j]}, and drops the match of job {j}.")
    schedd.drop_record(j)


@action(Job, by=SCHEDD, fair=Fairness.WEAK, slow=True)
def schedd_sees_lease_expire(j: Expr) -> None:
    """The schedd drops a claim whose lease has run out. (schedd.cpp: checkClaimLeases)

    The job is idle again, and the startd is not told.
    """
    require(not match_record.is_connected(j), match_record.was_granted(j))
    tell(f"The schedd has heard nothing from {match_record.slot[j]} for a lease, and drops it.")
    schedd.drop_record(j)
