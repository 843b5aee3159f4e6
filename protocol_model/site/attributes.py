"""The attributes that HTCondor itself puts in slot and job ads, and what is known of their values.

Names are those of HTCondor's manual, less the ones that no policy would use.
"""

import re
from typing import NamedTuple

from protocol_model.inputs.classad.kinds import Kind


class Attribute(NamedTuple):
    name: str
    kinds: Kind
    steady: bool
    """It keeps its value while a job runs."""
    least: int | None = None
    most: int | None = None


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
        DedicatedScheduler COLLECTOR_HOST_STRING IsLocalStartd HasFileTransfer""",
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
        GPUsMemoryUsage DeviceGPUsAverageUsage CUDACapability CUDADeviceName CUDAGlobalMemoryMb""",
        Kind.ANY, steady=False,
    ),
}  # fmt: skip

OF_A_SUBMITTER = {
    **_declare("Owner User", Kind.STRING, steady=True),
    **_declare("AcctGroup AcctGroupUser AccountingGroup", _TEXT, steady=True),
    **_declare("NiceUser", Kind.BOOLEAN | Kind.UNDEFINED, steady=True),
}

OF_A_JOB = {
    **OF_A_SUBMITTER,
    **_declare("JobUniverse RequestCpus ClusterId QDate", Kind.INTEGER, steady=True, least=1),
    **_declare("JobPrio ProcId", Kind.INTEGER, steady=True),
    **_declare("RequestGPUs ExecutableSize", _COUNT, steady=True, least=0),
    **_declare("RequestMemory RequestDisk", _COUNT | Kind.REAL, steady=False, least=0),
    **_declare("Cmd Iwd GlobalJobId", Kind.STRING, steady=True),
    **_declare(
        """AllowedExecuteDuration AllowedJobDuration Args Arguments AuthTokenGroups AuthTokenIssuer
        AuthTokenSubject BatchRuntime ConcurrencyLimits ContainerImage DAGManJobId DAGNodeName
        DeferralTime DockerImage Environment FileSystemDomain InteractiveJob JobBatchName
        JobDescription JobLeaseDuration JobMaxVacateTime JobSubmitMethod KeepClaimIdle KillSig
        KillSigTimeout MaxHosts MinHosts MaxJobRetirementTime OsUser ProjectName Rank Requirements
        RequireGPUs Scheduler ShouldTransferFiles SingularityImage TransferInputSizeMB
        WantCheckpoint WantContainer WantDocker WantGracefulRemoval WantParallelScheduling
        WhenToTransferOutput X509UserProxyEmail X509UserProxyFirstFQAN X509UserProxyFQAN
        X509UserProxySubject X509UserProxyVOName LastRemoteHost""",
        Kind.ANY, steady=True,
    ),
    **_declare(
        """ImageSize MemoryUsage ResidentSetSize ProportionalSetSizeKb DiskUsage CommittedTime
        CumulativeSuspensionTime EnteredCurrentStatus JobCurrentStartDate JobStartDate JobRunCount
        JobCurrentStartExecutingDate JobStatus LastMatchTime LastSuspensionTime LastVacateTime
        NumHolds NumJobMatches NumJobStarts NumRestarts NumShadowStarts NumVacates
        ScratchDirFileCount StdoutMtime StderrMtime TotalSuspensions X509UserProxyExpiration""",
        _COUNT, steady=False, least=0,
    ),
    **_declare(
        """CPUsUsage GPUsUsage GPUsMemoryUsage RemoteUserCpu RemoteSysCpu RemoteWallClockTime
        CumulativeSlotTime BlockReadKbytes BlockWriteKbytes BlockReads BlockWrites BytesSent
        BytesRecvd IOWait ImageSize_RAW DiskUsage_RAW ResidentSetSize_RAW JobState JobPid NumPids
        RemoteHost CpusProvisioned MemoryProvisioned DiskProvisioned TransferringInput
        TransferringOutput LastCheckpointTime JobCheckpointNumber ServerTime NetworkIn
        NetworkOut""",
        Kind.ANY, steady=False,
    ),
    # The negotiator adds these.
    **_declare("SubmitterUserPrio SubmittorPrio", _FIGURE, steady=True, least=0),
    **_declare("SubmitterGroup SubmitterNegotiatingGroup", _TEXT, steady=True),
    **_declare("SubmitterAutoregroup", Kind.BOOLEAN | Kind.UNDEFINED, steady=True),
    **_declare(
        "SubmitterUserResourcesInUse SubmitterGroupResourcesInUse SubmitterGroupQuota",
        _FIGURE, steady=True, least=0,
    ),
}  # fmt: skip

SET_ONLY_BY_SUBMIT_FILES = (
    "AcctGroup",
    "AcctGroupUser",
    "AccountingGroup",
    "MaxJobRetirementTime",
    "JobMaxVacateTime",
    "KillSigTimeout",
    "RequestGPUs",
)

_SIBLINGS = re.compile(r"(?:slot|vm)[0-9]+(?:_[0-9]+)?_(.+)")


def without_slot_prefix(key: str) -> str:
    """STARTD_SLOT_ATTRS shows each slot the others' attributes, as slot2_State and the like."""
    return found[1] if (found := _SIBLINGS.fullmatch(key)) else key


def is_steady_in_job(key: str) -> bool:
    """A job can change its own attributes only through condor_chirp, under this prefix."""
    return OF_A_JOB[key].steady if key in OF_A_JOB else not key.startswith("chirp")
