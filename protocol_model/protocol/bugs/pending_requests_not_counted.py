from protocol_model.protocol import match_record, negotiator, schedd, shadows
from protocol_model.protocol.vocabulary import SCHEDD, Job, Stage
from protocol_model.spec import Expr, Truth, Variable, each
from protocol_model.spec.bug import Bug

bug = Bug(
    "pending-requests-not-counted",
    "A schedd does not count the unanswered requests of earlier cycles against MAX_JOBS_RUNNING.",
    scenario="two-slots-one-shadow",
    fixed_in="7.4.2 and 7.5.1",
)

is_recent = Variable("job.matched_in_this_cycle", bool, Job, owner=SCHEDD)


@bug.replaces(negotiator.first_query)
def count_afresh(c: Expr) -> None:
    negotiator.first_query.original(c)
    for j in each(Job):
        is_recent[j] = False


@bug.replaces(schedd.request_for)
def count_this_match(s: Expr, j: Expr) -> match_record.RequestClaim:
    is_recent[j] = True
    return schedd.request_for.original(s, j)


@bug.replaces(shadows.counts_as_shadow)
def unless_long_unanswered(j: Expr) -> Truth:
    unanswered = match_record.stage[j].among(Stage.REQUESTED, Stage.WAITING)
    return shadows.counts_as_shadow.original(j) and (is_recent[j] or not unanswered)
