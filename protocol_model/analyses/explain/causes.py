"""Why a run ended, as far as one log can tell, and what HTCondor's codes and reasons mean."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from protocol_model.protocol.vocabulary import Cause

RANK, USER_PRIORITY = Cause.RANK.value, Cause.USER_PRIORITY.value
PREEMPT_EXPRESSION, VACATE_COMMAND = Cause.PREEMPT_EXPRESSION.value, Cause.VACATE_COMMAND.value
LEASE_EXPIRED, FAILURE = Cause.LEASE_EXPIRED.value, Cause.FAILURE.value
STALE_AD_RACE = "stale-ad-race"
USER_COMMAND, JOB_LIMIT, HIBERNATION = "user-command", "job-limit", "hibernation"
UNKNOWN = "unknown"

REQUEUED, HELD, REMOVED, COMPLETED = "requeued", "held", "removed", "completed"


class Weight(IntEnum):
    """Whose word counts where two logs give a run different causes."""

    NONE = 0
    HINT = 1
    """It names no cause, but rules some out."""
    GUESS = 2
    INDIRECT = 3
    """What the access point did, which may have come after the eviction had begun."""
    REPORTED = 4
    """What the startd did, as others heard of it. Its own log says more."""
    STARTD = 5
    ACCESS_POINT = 6
    """What the access point did or saw fail, by the run's code. The startd only sees it go."""


class Why(NamedTuple):
    cause: str
    weight: Weight
    doubt: str = ""
    """What is not known, and which log would tell."""


_START_LOG = "The StartLog of that machine and time"
_EVENT_LOG = "The job's event log"
UNTOLD = Why(
    UNKNOWN,
    Weight.NONE,
    f"This log does not give the cause. {_START_LOG} would, if the machine evicted the job. If "
    "not, the job's event log and the ShadowLog together would.",
)
UNSPECIFIED = Why(
    UNKNOWN,
    Weight.NONE,
    "Code 1005 says only that the job was interrupted, as when a machine kills it with no time "
    f"to vacate. {_START_LOG} would give the cause.",
)
LINES_MISSING = Why(
    UNKNOWN,
    Weight.NONE,
    "The lines that give the cause are missing. The log before this one would settle it.",
)
STOPPED = Why(
    UNKNOWN,
    Weight.HINT,
    "The access point stopped the job: by condor_rm, condor_hold, condor_vacate_job or a periodic "
    f"policy, or because its shadow died. {_EVENT_LOG} or the ShadowLog would tell which.",
)
NODE_STOPPED = Why(
    UNKNOWN,
    Weight.HINT,
    "The access point stopped this node of a parallel job, as it also does when the job "
    f"completes. {_EVENT_LOG} would tell whether it did.",
)
MADE_ROOM = Why(
    UNKNOWN,
    Weight.HINT,
    "A request for the partitionable slot took this slot, by rank or by user priority: the "
    "startd does not log which. A --config that allows only one of them would settle it.",
)
PRIORITY_OR_RANK = Why(
    USER_PRIORITY,
    Weight.STARTD,
    "A request for the partitionable slot took this slot. That gets the code of user priority "
    "even if it was by rank. A --config that allows only one of them would settle it.",
)
VACATED_BY_SCHEDD = Why(
    VACATE_COMMAND,
    Weight.GUESS,
    "The schedd stopped and requeued it, as on condor_vacate_job or when it shuts down. "
    f"{_EVENT_LOG} has the reason.",
)
VACATED_BY_SHADOW = Why(
    JOB_LIMIT,
    Weight.GUESS,
    f"Its shadow stopped it unasked, as periodic_vacate does. {_EVENT_LOG} has the reason.",
)
VANISHED = Why(
    FAILURE,
    Weight.GUESS,
    "This log has no end for the run, as when its shadow or starter is killed. The SchedLog or "
    "the StartLog would confirm that.",
)
UNSIGNALLED = Why(
    UNKNOWN,
    Weight.HINT,
    "The starter could not be signalled: it had failed, or its job had just ended. "
    f"{_EVENT_LOG} would tell.",
)
EXITED = Why(
    UNKNOWN,
    Weight.NONE,
    f"It was removed or vacated, or it ended by itself. {_EVENT_LOG} would tell which.",
)
REQUEUED_ON_EXIT = Why(
    UNKNOWN,
    Weight.NONE,
    f"It was vacated, or its policy requeued it when it exited. {_EVENT_LOG} would tell which.",
)
STARTED_ANEW = Why(
    UNKNOWN,
    Weight.NONE,
    "The job started again, and the schedd logged no end for this run, as when it stops or a "
    f"lease expires. {_START_LOG} would give the cause.",
)
RESTARTED = Why(
    FAILURE,
    Weight.STARTD,
    "The startd started again while the job ran, so it or its machine had died. The MasterLog "
    "may say why.",
)
DIED = Why(FAILURE, Weight.ACCESS_POINT)
REPEATED = Why(
    JOB_LIMIT,
    Weight.ACCESS_POINT,
    "It exited with code 0, and its own policy ran it again, as with a cron job.",
)
PUT_BACK = Why(
    FAILURE,
    Weight.GUESS,
    f"It exited, and its policy ran it again. {_EVENT_LOG} has the exit code, which may be 0.",
)

KILLED = Why(
    USER_COMMAND,
    Weight.GUESS,
    f"The schedd held or removed the job, most often on a command. {_EVENT_LOG} has the reason.",
)
_COMMANDED = Why(USER_COMMAND, Weight.ACCESS_POINT)
_LIMITED = Why(JOB_LIMIT, Weight.ACCESS_POINT)
_LOST = Why(FAILURE, Weight.REPORTED)
_OUTPUT_FAILED = Why(
    FAILURE, Weight.GUESS, f"Its output could not be sent back. {_EVENT_LOG} has the reason."
)
_EXPIRED = Why(LEASE_EXPIRED, Weight.REPORTED)

_CODES = {
    1: ("UserRequest", _COMMANDED),
    3: ("JobPolicy", _LIMITED),
    5: ("JobPolicyUndefined", _LIMITED),
    6: ("FailedToCreateProcess", DIED),
    12: ("TransferOutputError", DIED),
    13: ("TransferInputError", DIED),
    15: ("SubmittedOnHold", _COMMANDED),
    16: ("SpoolingInput", _COMMANDED),
    20: ("MissedDeferredExecutionTime", _LIMITED),
    21: (
        "StartdHeldJob",
        Why(
            PREEMPT_EXPRESSION,
            Weight.GUESS,
            f"WANT_HOLD can turn any eviction into a hold. {_START_LOG} would confirm the cause.",
        ),
    ),
    26: ("SystemPolicy", _LIMITED),
    27: ("SystemPolicyUndefined", _LIMITED),
    32: ("MaxTransferInputSizeExceeded", _LIMITED),
    33: ("MaxTransferOutputSizeExceeded", _LIMITED),
    34: ("JobOutOfResources", _LIMITED),
    46: ("JobDurationExceeded", _LIMITED),
    47: ("JobExecuteExceeded", _LIMITED),
    1000: ("JobPolicyVacate", _LIMITED),
    1001: ("SystemPolicyVacate", _LIMITED),
    1002: ("ShadowException", _LOST),
    1003: ("JobNotStarted", _LOST),
    1004: ("UserVacateJob", Why(VACATE_COMMAND, Weight.ACCESS_POINT)),
    1005: ("JobShouldRequeue", UNSPECIFIED),
    1006: ("FailedToActivateClaim", _LOST),
    1007: ("StarterError", DIED),
    1008: ("ReconnectFailed", _LOST),
    1009: ("ClaimDeactivated", STOPPED),
    1010: ("StartdVacateCommand", Why(VACATE_COMMAND, Weight.REPORTED)),
    1011: ("StartdPreemptExpression", Why(PREEMPT_EXPRESSION, Weight.REPORTED)),
    1012: ("StartdException", _LOST),
    1013: ("StartdShutdown", Why(Cause.SHUTDOWN.value, Weight.REPORTED)),
    1014: ("StartdDraining", Why(Cause.DRAIN.value, Weight.REPORTED)),
    1015: ("StartdCoalesce", Why(VACATE_COMMAND, Weight.ACCESS_POINT)),
    1016: ("StartdHibernate", Why(HIBERNATION, Weight.REPORTED)),
    1017: ("StartdReleaseCommand", STOPPED),
    1018: ("StartdPreemptingClaimRank", Why(RANK, Weight.REPORTED)),
    1019: ("StartdPreemptingClaimUserPrio", Why(USER_PRIORITY, Weight.REPORTED)),
    1020: ("VMError", DIED),
    1021: ("ContainerError", DIED),
    1022: ("ScheddVacate", Why(VACATE_COMMAND, Weight.ACCESS_POINT)),
    1023: ("JobRemoved", _COMMANDED),
    1024: ("ScratchDirError", DIED),
    1025: (
        "SuccessfulCheckpoint",
        Why(
            UNKNOWN,
            Weight.HINT,
            f"The slot would not run the job on after its checkpoint. {_START_LOG} would say why.",
        ),
    ),
    1037: ("StartdRehoming", Why(VACATE_COMMAND, Weight.REPORTED)),
}
"""From condor_holdcodes.h. Releases have added codes, and none has changed its meaning. Any other
hold code, and any refusal, stands for a failure."""
CODE_NAMED = {name.lower(): code for code, (name, _) in _CODES.items()}
FIRST_VACATE_CODE, REMOVAL_CODE = 1000, 1023
REFUSALS = frozenset({1006, *range(1026, 1037)})
"""The startd would not start the job."""
OUTPUT_FAILURES = frozenset({12, 33, 36})
HOLDS_OF_A_RUN = frozenset({12, 21, 33, 34, 36, 46, 47})
"""Only a job that has run is held with these."""
OF_TRANSFERS = frozenset({12, 13})
OF_THE_QUEUE = frozenset({1, 3, 5, 26, 27, REMOVAL_CODE})
"""A command or a policy, which may strike a job that waits."""

_REASONS = [
    (re.compile(sign), why)
    for sign, why in (
        (rb"(?i)(attribute|macro) \w*(OnExit|ON_EXIT)", DIED),
        (rb"(?i)(attribute|macro) \w*(Periodic|Timer)|exceeded allowed", _LIMITED),
        (rb"(?i)lease.*expired|disconnected too long|No reconnect from shadow", _EXPIRED),
        (rb"^Got SIG|^Sending .* universe job$", VACATED_BY_SCHEDD),
        (rb"^Sending mock terminate", _OUTPUT_FAILED),
        (rb"^checkpoint failure|^[a-z ]*setup failure", DIED),
        (rb"^File transfer failed", Why(FAILURE, Weight.GUESS)),
        (rb"^Create_Process|^Failed to start (main )?job|^(Pre|Post) script failed", DIED),
        (rb"^Job was held due to OOM|^Docker job has gone over memory", _LIMITED),
        (rb"has gone over (cgroup )?memory limit", Why(JOB_LIMIT, Weight.REPORTED)),
        (rb"via condor_|\(by user|OtherJobRemoveRequirements", _COMMANDED),
    )
]
_WORDED_BY_THE_CAUSE = (0, 3, 5, 26, 27, 1008, REMOVAL_CODE)
"""These stand for more than one cause, and the reason tells them apart."""


@lru_cache(maxsize=1000)
def why_of(code: int, reason: bytes) -> Why:
    if code in _WORDED_BY_THE_CAUSE:
        for sign, why in _REASONS:
            if sign.search(reason):
                return why
    if code == REMOVAL_CODE and reason.strip():
        return _LIMITED  # A site may word its policy's reason, but a command's names the user.
    if code in _CODES:
        return _CODES[code][1]
    return DIED if 0 < code < FIRST_VACATE_CODE or code in REFUSALS else UNTOLD


def fate_of(code: int) -> str | None:
    """Some failures are retried whatever their code, so only a hold event shows a hold."""
    return REMOVED if code == REMOVAL_CODE else HELD if code == 1 else None


SHADOW_STATUSES = {
    4: (_LOST, REQUEUED),
    44: (_LOST, REQUEUED),
    101: (UNTOLD, REQUEUED),
    102: (KILLED, None),
    105: (_LOST, REQUEUED),
    106: (_LOST, REQUEUED),
    107: (UNTOLD, REQUEUED),
    109: (_LOST, REQUEUED),
    110: (DIED, HELD),
    112: (UNTOLD, HELD),
    113: (_LIMITED, REMOVED),
    114: (_LIMITED, HELD),
    116: (_LOST, REQUEUED),
}
"""The exit statuses of a shadow whose job did not run to its end (exit.h), with the job's fate."""
COMPLETIONS, NOT_STARTED, NOT_RECONNECTED = (100, 103, 115), 108, 116
WAS_KILLED, SHOULD_REMOVE = 102, 113
