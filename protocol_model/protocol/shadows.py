"""A schedd's cap on its shadows, one for each running job. (MAX_JOBS_RUNNING)"""

from protocol_model.protocol import policy
from protocol_model.protocol.match_record import stage
from protocol_model.protocol.vocabulary import Job, Stage
from protocol_model.spec import Expr, Truth, holds, ite, rule, total


@rule
def counts_as_shadow(j: Expr) -> Truth:
    """Every match counts, answered or not, but for a claim that is kept idle. (canSpawnShadow)"""
    return not stage[j].among(Stage.NONE, Stage.KEPT_IDLE)


@rule
def can_spawn_shadow(d: Expr) -> Truth:
    """A schedd at its cap asks for no match and takes none. (schedd.cpp: canSpawnShadow)"""
    cap = policy.pool().max_jobs_running

    def shadows_of(j: Expr) -> Expr:
        return ite(holds(lambda: policy.schedd[j] == d and counts_as_shadow(j)), 1, 0)

    return cap is None or total(Job, shadows_of) < cap
