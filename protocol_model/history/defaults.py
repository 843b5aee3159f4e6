"""Each release's default for every knob.

`defaults.json` has the value that each version's table of knobs gives, by the version from which it
holds; `scripts/knob_defaults.py` works it out. This file adds what those tables leave unsaid.
"""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from protocol_model.history import changes
from protocol_model.history.release import Release, Version

_A_YEAR = "31536000"
_IN_THE_CODE: list[tuple[str, str, Version]] = [
    # The knob, what the daemon does if it is empty, and the version that ended that. For a knob
    # that a release lacks, it is the value that behaves as the release does.
    ("CLAIM_PARTITIONABLE_LEFTOVERS", "false", (7, 7, 5)),
    ("COLLECTOR_FORWARD_CLAIMED_PRIVATE_ADS", "true", (8, 9, 7)),
    ("COLLECTOR_QUERY_WORKERS", "2", (8, 7, 1)),
    ("DEFAULT_PRIO_FACTOR", "1", (8, 1, 6)),
    ("JOB_DEFAULT_LEASE_DURATION", "1200", (8, 3, 7)),
    ("NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION", "false", (7, 8, 1)),
    ("NEGOTIATOR_MAX_TIME_PER_CYCLE", _A_YEAR, (8, 7, 10)),
    ("NEGOTIATOR_MAX_TIME_PER_SCHEDD", _A_YEAR, (8, 7, 10)),
    ("NEGOTIATOR_MIN_INTERVAL", "0", (9, 2, 0)),
    ("NEGOTIATOR_PREFETCH_REQUESTS", "false", (8, 7, 10)),
    ("NEGOTIATOR_RESOURCE_REQUEST_LIST_SIZE", "1", (8, 3, 0)),
    ("NEGOTIATOR_STRICT_ENFORCE_QUOTA", "false", (8, 0, 1)),
    ("NEGOTIATOR_USE_WEIGHTED_DEMAND", "false", (8, 1, 5)),
    ("NICE_USER_PRIO_FACTOR", "1e7", (8, 1, 6)),
    ("REMOTE_PRIO_FACTOR", "1e4", (8, 1, 6)),
    ("SLOT_TYPE_0_PARTITIONABLE", "false", (23, 0, 0)),
    ("UPDATE_COLLECTOR_WITH_TCP", "false", (8, 3, 7)),
    ("USE_RESOURCE_REQUEST_COUNTS", "false", (8, 1, 1)),
]

_TABLE_HAS_A_POLICY = (8, 1, 5)
_PRIORITY_TEST = (
    "($(StateTimer) > (1 * $(HOUR))) && (RemoteUserPrio > TARGET.SubmitterUserPrio * 1.2)"
)
_SHIPPED = {
    "UWCS_NEGOTIATOR_POST_JOB_RANK": (
        "(RemoteOwner =?= UNDEFINED) * (KFlops - SlotID - 1.0e10*(Offline=?=True))"
    ),
    "UWCS_NEGOTIATOR_PRE_JOB_RANK": "RemoteOwner =?= UNDEFINED",
    "UWCS_PREEMPTION_RANK": "(RemoteUserPrio * 1000000) - TARGET.ImageSize",
}
_DEDICATED = {"START": "True", "CONTINUE": "True", "WANT_VACATE": "True"} | dict.fromkeys(
    ["SUSPEND", "WANT_SUSPEND", "PREEMPT", "KILL"], "False"
)


@cache
def defaults(release: Release) -> Mapping[str, str]:
    """Raw text by upper-case name."""
    return _unsaid(release) | _table(release.version) | _before_any_policy(release)


def if_empty(knob: str, release: Release) -> str | None:
    """What an older release does for an empty knob, where today's does otherwise."""
    return _in_the_code(release).get(knob.upper())


@cache
def _in_the_code(release: Release) -> dict[str, str]:
    return {knob: value for knob, value, until in _IN_THE_CODE if release.version < until}


def _unsaid(release: Release) -> dict[str, str]:
    """These defaults are in the code, and give way to the table once it has them."""
    is_owner = {} if "IS_OWNER" in _table(release.version) else {"ISOWNER": "START =?= False"}
    return (
        _in_the_code(release)
        | is_owner
        | {
            "IS_OWNER": "$(IsOwner)",
            "JOB_DEFAULT_LEASE_DURATION": if_empty("JOB_DEFAULT_LEASE_DURATION", release) or "2400",
            "NUM_CPUS": "$(DETECTED_CPUS)",
            "SLOT_WEIGHT": "$(SlotWeight:Cpus)",
            "UPDATE_VIEW_COLLECTOR_WITH_TCP": "$(UPDATE_COLLECTOR_WITH_TCP)",
        }
    )


def _before_any_policy(release: Release) -> dict[str, str]:
    """The oldest tables lean on the condor_config that HTCondor shipped.

    Its macros and the negotiator's expressions count as defaults. Its desktop policy was an
    example, so a dedicated machine takes its place.
    """
    if release.version >= _TABLE_HAS_A_POLICY:
        return {}
    own = _table(release.version)
    test = _PRIORITY_TEST
    if release.has(changes.FULL_GROUP_CAN_PREEMPT):
        test = f"(SubmitterGroup =?= RemoteGroup) && {test}"
    shipped = _SHIPPED | {"UWCS_PREEMPTION_REQUIREMENTS": f"({test}) || (MY.NiceUser == True)"}
    later = _table(_TABLE_HAS_A_POLICY)
    macros = {name: later[name] for name in later.keys() - own.keys() if "_" not in name}
    return macros | shipped | _DEDICATED


@cache
def _table(version: Version) -> dict[str, str]:
    return {knob: value for knob, value in dict(_changes_up_to(version)).items() if value}


def _changes_up_to(version: Version) -> Iterator[tuple[str, str]]:
    history = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    for knob, values in history.items():
        for since, value in values.items():
            if tuple(map(int, since.split("."))) <= version:
                yield knob, value
