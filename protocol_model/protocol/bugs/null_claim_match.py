from protocol_model.protocol import match_record, schedd
from protocol_model.protocol.vocabulary import SCHEDD, Approval, Job
from protocol_model.spec import Expr, Truth, Variable, choose, tell
from protocol_model.spec.bug import Bug

bug = Bug(
    "null-claim-match",
    'A match whose claim id is "null" marks the job Matched, and no startd is ever contacted.',
    scenario="job-matched-and-lost",
    fixed_in="23.0.8 and 23.6.0",
)

is_marked = Variable("job.Matched", bool, Job, owner=SCHEDD)


@bug.replaces(schedd.receive_match)
def accept_a_null_id(s: Expr, j: Expr, approval: Approval) -> None:
    if choose("the job or the slot's ad has WantClaiming = false", s):
        tell('The claim id is "null", so the schedd sets Matched = true and makes no record.')
        is_marked[j] = True
    else:
        schedd.receive_match.original(s, j, approval)


@bug.replaces(match_record.is_offered)
def unless_marked(j: Expr) -> Truth:
    return match_record.is_offered.original(j) and not is_marked[j]
