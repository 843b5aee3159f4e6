"""Where a release's defaults differ from those built into the library that reads configs.

They are from each release's `param_info.in`, its call sites and, for the negotiator of 8.0 and
before, the `condor_config.generic` that it shipped. That file's desktop policy is an example and
no default. A knob that a release lacks has the value that behaves as the release does.
"""

from protocol_model.history.release import Release

_V25 = {"MODIFY_REQUEST_EXPR_REQUESTDISK": "quantize(RequestDisk,{Target.DiskQuantum?:1024})"}

_V9_0 = _V25 | {
    "MAX_SHADOW_EXCEPTIONS": "5",
    "MODIFY_REQUEST_EXPR_REQUESTDISK": "quantize(RequestDisk,{1024})",
    "NEGOTIATOR_MIN_INTERVAL": "0",
    "REMOVE_SIGNIFICANT_ATTRIBUTES": "",
    "SLOT_TYPE_0_PARTITIONABLE": "false",
}

_A_YEAR = "31536000"
_OLD_PRIORITY_TEST = (
    "($(StateTimer) > (1 * $(HOUR))) && (RemoteUserPrio > TARGET.SubmitterUserPrio * 1.2)"
)

_V8_0 = _V9_0 | {
    "CLAIM_WORKLIFE": "",
    "COLLECTOR_FORWARD_CLAIMED_PRIVATE_ADS": "true",
    "COLLECTOR_QUERY_WORKERS": "2",
    "DEFAULT_PRIO_FACTOR": "1",
    "IsOwner": "START =?= False",
    "IS_OWNER": "$(IsOwner)",
    "JOB_DEFAULT_LEASE_DURATION": "1200",
    "NEGOTIATOR_INFORM_STARTD": "true",
    "NEGOTIATOR_MAX_TIME_PER_CYCLE": _A_YEAR,
    "NEGOTIATOR_MAX_TIME_PER_PIESPIN": _A_YEAR,
    "NEGOTIATOR_MAX_TIME_PER_SCHEDD": _A_YEAR,
    "NEGOTIATOR_MAX_TIME_PER_SUBMITTER": _A_YEAR,
    "NEGOTIATOR_POST_JOB_RANK": "$(UWCS_NEGOTIATOR_POST_JOB_RANK)",
    "NEGOTIATOR_PRE_JOB_RANK": "$(UWCS_NEGOTIATOR_PRE_JOB_RANK)",
    "NEGOTIATOR_PREFETCH_REQUESTS": "false",
    "NEGOTIATOR_RESOURCE_REQUEST_LIST_SIZE": "1",
    "NEGOTIATOR_USE_WEIGHTED_DEMAND": "false",
    "NICE_USER_PRIO_FACTOR": "1e7",
    "PREEMPTION_RANK": "$(UWCS_PREEMPTION_RANK)",
    "PREEMPTION_REQUIREMENTS": "$(UWCS_PREEMPTION_REQUIREMENTS)",
    "REMOTE_PRIO_FACTOR": "1e4",
    "SLOT_WEIGHT": "$(SlotWeight:Cpus)",
    "UPDATE_COLLECTOR_WITH_TCP": "false",
    "UPDATE_VIEW_COLLECTOR_WITH_TCP": "$(UPDATE_COLLECTOR_WITH_TCP)",
    "USE_RESOURCE_REQUEST_COUNTS": "false",
    "UWCS_NEGOTIATOR_POST_JOB_RANK": (
        "(RemoteOwner =?= UNDEFINED) * (KFlops - SlotID - 1.0e10*(Offline=?=True))"
    ),
    "UWCS_NEGOTIATOR_PRE_JOB_RANK": "RemoteOwner =?= UNDEFINED",
    "UWCS_PREEMPTION_RANK": "(RemoteUserPrio * 1000000) - TARGET.ImageSize",
    "UWCS_PREEMPTION_REQUIREMENTS": (
        f"((SubmitterGroup =?= RemoteGroup) && {_OLD_PRIORITY_TEST}) || (MY.NiceUser == True)"
    ),
}

_V7_8 = _V8_0 | {
    "MODIFY_REQUEST_EXPR_REQUESTMEMORY": (
        "quantize(RequestMemory,{TotalSlotMemory / TotalSlotCpus / 4})"
    ),
    "NEGOTIATOR_STRICT_ENFORCE_QUOTA": "false",
}

_V7_6 = _V7_8 | {
    "CLAIM_PARTITIONABLE_LEFTOVERS": "false",
    "GROUP_SORT_EXPR": (
        "ifThenElse(GroupResourcesAllocated>0.0,"
        "GroupResourcesInUse/GroupResourcesAllocated,3.40282e+38)"
    ),
    "MachineMaxVacateTime": "",
    "MODIFY_REQUEST_EXPR_REQUESTCPUS": "",
    "MODIFY_REQUEST_EXPR_REQUESTDISK": "",
    "MODIFY_REQUEST_EXPR_REQUESTMEMORY": "",
    "NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION": "false",
    "UWCS_PREEMPTION_REQUIREMENTS": f"({_OLD_PRIORITY_TEST}) || (MY.NiceUser == True)",
}

DEFAULTS = {
    Release.V7_6: _V7_6,
    Release.V7_8: _V7_8,
    Release.V8_0: _V8_0,
    Release.V9_0: _V9_0,
    Release.V25: _V25,
}
