from protocol_model.protocol import events, machine
from protocol_model.protocol.bugs.bug import Bug
from protocol_model.protocol.startd import match_notice
from protocol_model.protocol.vocabulary import Health
from protocol_model.spec import Expr, log, tell

bug = Bug(
    "match-notice-while-drained",
    "The match notice has no case for Drained, so the startd aborts.",
    scenario="drain-with-match-notice",
    fixed_in="7.8.7",
)


@bug.replaces(match_notice.notice_while_drained)
def abort(s: Expr) -> None:
    log('ERROR "match_info() called with unexpected state (Drained)"')
    tell("The startd aborts.")
    events.startd_aborts(s)
    machine.health[machine.of(s)] = Health.DEAD
