"""A schedd that comes back, and finds in its job queue's log the claims of its running jobs."""

from protocol_model.protocol import match_record, policy, schedd, slot
from protocol_model.protocol.match_record import schedd_health, stage
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.vocabulary import SCHEDD, Health, Id, Job, Schedd, Stage
from protocol_model.spec import Expr, Fairness, action, require, restart, rule, send, tell


@action(Schedd, by=SCHEDD)
def schedd_restarts(d: Expr) -> None:
    """The master starts a dead schedd again, which reads its job queue. (qmgmt.cpp: mark_idle)"""
    require(policy.has(Feature.SCHEDD_RESTART), schedd_health[d] == Health.DEAD)
    tell(f"{d} starts again.")
    restart(SCHEDD, only={Schedd: lambda e: e == d, Job: lambda j: policy.schedd[j] == d})


@action(Job, by=SCHEDD, fair=Fairness.WEAK)
def shadow_reconnects(j: Expr) -> None:
    """The schedd starts a shadow for a job that was running. (schedd.cpp: makeReconnectRecords)"""
    require(stage[j] == Stage.RECONNECTING, match_record.is_connected(j))
    s = match_record.slot[j]
    send(policy.schedd[j], policy.startd[s], f"LOCATE_STARTER, job {j}")
    rebuild_record(j)
    if match_record.claim_id[j] == Id.CURRENT and slot.has_starter[s]:
        tell(f"A new shadow reconnects to job {j} on {s}.")
        return
    tell(f"A new shadow finds no starter for job {j} on {s}, so the job is idle again.")
    if match_record.claim_id[j] == Id.CURRENT:
        schedd.release(s, j)
    else:
        match_record.delete(j)


@rule
def rebuild_record(j: Expr) -> None:
    """The record has the claim id but no slot ad, so no other job will get the claim."""
    stage[j] = Stage.RUNNING
    match_record.records.lacks_slot_ad[j] = True
