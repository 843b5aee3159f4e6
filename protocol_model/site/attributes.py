"""The attributes that HTCondor itself puts in slot and job ads, and what is known of their values.

A slot's are those of HTCondor's manual and of recorded ads. A job's are in the
account, which has them all.
"""

import re
import tomllib
from collections.abc import Iterator
from enum import Enum
from functools import reduce
from operator import or_
from pathlib import Path
from typing import NamedTuple

from protocol_model.inputs.classad.kinds import Kind


class SetBy(Enum):
    SUBMITTER = "submitter"
    """A job has it only if its submit file, condor_submit or a transform gives it."""
    QUEUE = "queue"
    """The schedd or the negotiator may give it to any job."""
    RUN = "run"
    """The daemons set it from the job's match on."""


class Attribute(NamedTuple):
    name: str
    kinds: Kind
    steady: bool
    """It keeps its value while a job runs."""
    least: int | None = None
    most: int | None = None
    set_by: SetBy = SetBy.SUBMITTER
    """In a job."""


def _declare(
    names: str, kinds: Kind, *, steady: bool, least: int | None = None, most: int | None = None
) -> dict[str, Attribute]:
    return {name.lower(): Attribute(name, kinds, steady, least, most) for name in names.split()}


_COUNT = Kind.INTEGER | Kind.UNDEFINED
_FIGURE = Kind.REAL | Kind.UNDEFINED
_TEXT = Kind.STRING | Kind.UNDEFINED

OF_ANY_DAEMON = {
    **_declare("Name Machine MyAddress MyType", Kind.STRING, steady=True),
    **_declare("CondorVersion CondorPlatform", Kind.STRING, steady=True),
    **_declare("DaemonStartTime DetectedCpus DetectedMemory", Kind.INTEGER, steady=True, least=1),
    **_declare("CurrentTime MyCurrentTime", Kind.INTEGER, steady=False, least=1),
    **_declare(
        """MonitorSelfAge MonitorSelfCPUUsage MonitorSelfImageSize MonitorSelfResidentSetSize
        MonitorSelfTime DaemonLastReconfigTime DaemonCoreDutyCycle RecentDaemonCoreDutyCycle""",
        Kind.ANY, steady=False,
    ),
}  # fmt: skip

OF_A_CLAIM = {
    **_declare("RemoteUser RemoteOwner ClientMachine", Kind.STRING, steady=True),
    **_declare("AccountingGroup RemoteScheddName", _TEXT, steady=True),
    **_declare("RemoteGroup RemoteNegotiatingGroup RemoteProject", _TEXT, steady=False),
    **_declare("JobId GlobalJobId", _TEXT, steady=False),
    **_declare("RemoteAutoregroup ConcurrencyLimits NumPids ClaimEndTime", Kind.ANY, steady=False),
    **_declare("PreemptingOwner PreemptingUser PreemptingAccountingGroup", _TEXT, steady=False),
    **_declare("PreemptingRank LastPeriodicCheckpoint PublicClaimId", Kind.ANY, steady=False),
    **_declare(
        "JobStart TotalJobRunTime TotalJobSuspendTime TotalClaimRunTime TotalClaimSuspendTime",
        _COUNT, steady=False, least=1,
    ),
    # The negotiator adds these.
    **_declare("RemoteUserPrio", _FIGURE, steady=False, least=0),
    **_declare(
        "RemoteUserResourcesInUse RemoteGroupResourcesInUse RemoteGroupQuota RemoteUserFloor",
        _FIGURE, steady=False, least=0,
    ),
}  # fmt: skip

OF_A_SLOT = {
    **OF_ANY_DAEMON,
    **OF_A_CLAIM,
    **_declare(
        """Arch OpSys OpSysAndVer OpSysLegacy OpSysLongName OpSysName OpSysShortName UidDomain
        FileSystemDomain StartdIpAddr SlotType TargetType""",
        Kind.STRING, steady=True,
    ),
    **_declare(
        "Cpus Memory SlotID TotalMemory TotalSlotCpus TotalSlotMemory OpSysMajorVer OpSysVer",
        Kind.INTEGER, steady=True, least=1,
    ),
    **_declare("TotalCpus", Kind.REAL, steady=True, least=1),
    **_declare("GPUs TotalGPUs TotalSlotGPUs ParentSlotId DSlotId", _COUNT, steady=True, least=0),
    **_declare(
        """PartitionableSlot DynamicSlot BackfillSlot SlotTypeID VirtualMachineID Microarch
        AssignedGPUs AvailableGPUs CpuFamily CpuModelNumber CpuCacheSize MachineResources
        DedicatedScheduler COLLECTOR_HOST_STRING IsLocalStartd HasFileTransfer
        HasFileTransferPluginMethods HasJobTransferPlugins HasPerFileEncryption HasJobDeferral
        HasSelfCheckpointTransfers HasEncryptExecuteDirectory HasCommonFilesTransfer HasTDP
        WindowsBuildNumber WindowsMajorVersion WindowsMinorVersion CUDAMaxSupportedVersion
        HasIOProxy HasJICLocalConfig HasJICLocalStdin HasJobNetworking HasMPI HasOsUser HasReconnect
        HasRotationalScratch HasSshd HasStartDaemonAd HasTransferInputRemaps StarterAbilityList
        AddressV1 PrivateNetworkName ExecuteVolume HardwareAddress SubnetMask IsSplittable
        IsWakeAble IsWakeOnLanEnabled IsWakeOnLanSupported WakeOnLanEnabledFlags
        WakeOnLanSupportedFlags HibernationSupportedStates PslotRollupInformation Unhibernate""",
        Kind.ANY, steady=True,
    ),
    **_declare("State Activity", Kind.STRING, steady=False),
    **_declare(
        """Disk TotalDisk TotalSlots VirtualMemory TotalVirtualMemory EnteredCurrentState
        EnteredCurrentActivity RetirementTimeRemaining""",
        Kind.INTEGER, steady=False, least=0,
    ),
    **_declare("KeyboardIdle", Kind.INTEGER, steady=False, least=0),
    **_declare("ConsoleIdle", _COUNT, steady=False),
    **_declare("ClockMin", Kind.INTEGER, steady=False, least=0, most=1439),
    **_declare("ClockDay", Kind.INTEGER, steady=False, least=0, most=6),
    **_declare(
        "LoadAvg CondorLoadAvg TotalLoadAvg TotalCondorLoadAvg", Kind.REAL, steady=False, least=0
    ),
    **_declare("CurrentRank", Kind.REAL, steady=False),
    **_declare(
        """Mips KFlops CpuBusyTime NumDynamicSlots JobStarts RecentJobStarts JobPreemptions
        RecentJobPreemptions JobRankPreemptions JobUserPrioPreemptions LastDrainStartTime
        LastDrainStopTime LastHeardFrom LastBenchmark TotalTimeClaimedBusy TotalTimeClaimedIdle
        TotalTimeClaimedRetiring TotalTimeClaimedSuspended TotalTimeMatchedIdle TotalTimeOwnerIdle
        TotalTimePreemptingKilling TotalTimePreemptingVacating TotalTimeUnclaimedBenchmarking
        TotalTimeUnclaimedIdle TotalTimeBackfillBusy TotalTimeBackfillIdle""",
        _COUNT, steady=False, least=0,
    ),
    **_declare(
        """AcceptedWhileDraining CanHibernate CgroupEnforced CpuBusy CpuBusyValue CpuIsBusy
        Draining DrainingRequestId DrainReason ExpectedMachineGracefulDrainingBadput
        ExpectedMachineGracefulDrainingCompletion ExpectedMachineQuickDrainingBadput
        ExpectedMachineQuickDrainingCompletion HasContainer HasDocker HasSingularity HasJava HasVM
        HasSIF HasUserNamespaces Has_sse4_1 Has_sse4_2 Has_ssse3 Has_avx Has_avx2 Has_avx512f
        IsOwner IsValidCheckpointPlatform JobBusyTimeAvg JobDurationAvg MachineLastMatchTime
        MachineMaxVacateTime MaxJobRetirementTime Offline OfflineUniverses Rank Requirements
        ResourceConflict SlotWeight Start TotalSlotDisk WithinResourceLimits ChildAccountingGroup
        ChildActivity ChildCpus ChildCurrentRank ChildEnteredCurrentState ChildMemory ChildName
        ChildRemoteOwner ChildRemoteUser ChildRetirementTimeRemaining ChildState GPUsUsage
        GPUsMemoryUsage DeviceGPUsAverageUsage CUDACapability CUDADeviceName CUDAGlobalMemoryMb
        HasDockerURL HasSandboxImage DockerNetworks OCU OCUName IsOCUHolder Absent JobPid
        ActivationRequests ClaimRequests NewDSlotNotMatch NumClaims StarterPid TimeToLive
        AuthenticatedIdentity AuthenticationMethod HibernationLevel HibernationState
        LastFetchWorkCompleted LastFetchWorkSpawned NextFetchWorkDelay UpdateSequenceNumber
        UpdatesHistory UpdatesLost UpdatesSequenced UpdatesTotal""",
        Kind.ANY, steady=False,
    ),
}  # fmt: skip

_JOB_TABLE = Path(__file__).with_name("account") / "job_attributes.toml"


def _job_attributes() -> Iterator[Attribute]:
    """The account's rows. Their `values` name kinds, and may add "steady", "natural" (0 or more)
    and "positive"."""
    for row in tomllib.loads(_JOB_TABLE.read_text())["row"]:
        words = row.get("values", "any steady").upper().split()
        kinds = reduce(or_, (Kind[word] for word in words if word in Kind.__members__))
        least = 1 if "POSITIVE" in words else 0 if "NATURAL" in words else None
        set_by = SetBy(row.get("set_by", "submitter"))
        for name in row["names"].split():
            yield Attribute(name, kinds, "STEADY" in words, least, set_by=set_by)


_NAMES_AND_PATTERNS = {each.name.lower(): each for each in _job_attributes()}
OF_A_JOB = {key: each for key, each in _NAMES_AND_PATTERNS.items() if key.isidentifier()}
OF_A_SUBMITTER = {
    key: OF_A_JOB[key]
    for key in ("owner", "user", "acctgroup", "acctgroupuser", "accountinggroup", "niceuser")
}
_ADDED_WHILE_RUNNING = re.compile(
    "|".join(
        key.replace("*", ".*").replace("#", "[0-9]+")
        for key, each in _NAMES_AND_PATTERNS.items()
        if each.set_by is SetBy.RUN and key not in OF_A_JOB
    )
)

_SIBLINGS = re.compile(r"(?:slot|vm)[0-9]+(?:_[0-9]+)?_(.+)")


def without_slot_prefix(key: str) -> str:
    """STARTD_SLOT_ATTRS shows each slot the others' attributes, as slot2_State and the like."""
    return found[1] if (found := _SIBLINGS.fullmatch(key)) else key


def is_added_to_a_running_job(key: str) -> bool:
    """Whether it is of a family that the daemons add, such as MachineAttrCpus0 or GPUsUsage."""
    return key not in OF_A_SLOT and bool(_ADDED_WHILE_RUNNING.fullmatch(key))


def kinds_in_job(key: str) -> Kind:
    return OF_A_JOB[key].kinds if key in OF_A_JOB else Kind.ANY


def is_steady_in_job(key: str) -> bool:
    return OF_A_JOB[key].steady if key in OF_A_JOB else not is_added_to_a_running_job(key)
