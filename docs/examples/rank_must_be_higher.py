"""Repairs `rank-match-meets-next-job`: REQUEST_CLAIM says that the match was made for its rank.

The flag is a field of the message, not a variable of the job. So when condor_rm hands a request
that is on its way to another job, the flag goes with it. Try it on rank-and-rm.toml.
"""

from protocol_model.protocol import match_record, policy, schedd, slot
from protocol_model.protocol.match_record import RequestClaim
from protocol_model.protocol.startd import advertising, requests
from protocol_model.protocol.vocabulary import Approval
from protocol_model.spec import Variant

variant = Variant("rank-must-be-higher", "A match made for its rank never preempts an equal.")
variant.adds_field(RequestClaim, "for_rank", bool)


@variant.replaces(schedd.request_for)
def say_why(s, j):
    for_rank = match_record.approval[j] == Approval.RANK
    return schedd.request_for.original(s, j)._replace(for_rank=for_rank)


@variant.replaces(requests.obstacle)
def refuse_an_equal(s, j, request):
    if reason := requests.obstacle.original(s, j, request):
        return reason
    if request.for_rank and slot.has_claim(s):
        rank = policy.rank_of(s, policy.autocluster[j])
        _, rank_to_beat = advertising.claim_to_beat(s)
        if rank <= rank_to_beat or rank <= slot.current_rank[s]:
            return "the job was matched for a higher rank, which it no longer has"
    return None
