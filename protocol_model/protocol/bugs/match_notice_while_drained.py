from protocol_model.protocol.startd import handlers, match_notice
from protocol_model.protocol.vocabulary import State
from protocol_model.spec.bug import Bug

bug = Bug(
    "match-notice-while-drained",
    "The match notice has no case for Drained, so the startd aborts.",
    scenario="drain-with-match-notice",
    fixed_in="7.8.7 and 7.9.2",
    since="7.7.5",
)


@bug.replaces(match_notice.notice_cases)
def none_for_drained() -> handlers.Cases:
    cases = match_notice.notice_cases.original()
    return {state: case for state, case in cases.items() if state is not State.DRAINED}
