"""A property of one's own. It does not hold: stale ads waste matches under every fix."""

from protocol_model.protocol import events, match_record
from protocol_model.protocol.vocabulary import Id
from protocol_model.spec import Expr, Safety, Truth, at


@at(events.request_arrives)
def request_with_a_dead_id(s: Expr, j: Expr) -> Truth:
    """A request carries a claim id that no longer exists."""
    return match_record.claim_id[j] == Id.DEAD


@at(events.request_arrives)
def any_request(s: Expr, j: Expr) -> Truth:
    """A request reaches a startd."""
    return True


no_wasted_match = Safety(
    "no-wasted-match",
    "No request carries a dead claim id.",
    never=[request_with_a_dead_id],
    matters_when=any_request,
)
