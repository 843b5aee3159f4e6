"""The attributes that `snapshot` asks for at first."""

import re

from protocol_model.history.release import Release
from protocol_model.site import derived
from protocol_model.site.account import Question, table
from protocol_model.site.expression import reads
from protocol_model.site.options import SiteOptions
from protocol_model.site.reader import read_site
from protocol_model.site.slots import POLICIES

_OF_SLOTS = """
    MyType Name Machine MyCurrentTime LastHeardFrom CondorVersion State Activity Draining SlotID
    SlotTypeID SlotType PartitionableSlot DynamicSlot MachineResources Requirements SlotWeight
    WithinResourceLimits IsOwner CurrentRank RetirementTimeRemaining JobId GlobalJobId JobStart
    RemoteUser RemoteOwner RemoteScheddName AccountingGroup RemoteGroup RemoteNegotiatingGroup
    RemoteAutoregroup ConcurrencyLimits PreemptingUser PreemptingOwner PreemptingAccountingGroup
    PreemptingRank EnteredCurrentState EnteredCurrentActivity TotalJobRunTime KFlops Arch OpSys
    TotalCpus TotalMemory
"""
_OF_JOBS = """
    MyType ClusterId ProcId GlobalJobId ServerTime QDate EnteredCurrentStatus RemoteHost HoldReason
    HoldReasonCode PeriodicRelease JobCoolDownExpiration
"""
OF_DAEMONS = """
    MyType Name MyCurrentTime LastHeardFrom LastUpdate CondorVersion ScheddName NegotiatorName
    IdleJobs RunningJobs MaxJobsRunning Priority PriorityFactor Ceiling Floor IsAccountingGroup
    SubtreeQuota SurplusPolicy
""".lower().split()


def of_slots_and_jobs(release: Release | None) -> set[str]:
    """One list for both, since a name without MY or TARGET is looked up in either."""
    rows = (*table("job_attributes").rows, *table("slot_attributes").rows)
    bearing = (row for row in rows if row.bears_on & {Question.ALLOCATION, Question.RUNTIME})
    names = [name for row in bearing for name in row.names if name.isidentifier()]
    names += [*_OF_SLOTS.split(), *_OF_JOBS.split(), *POLICIES]
    cuts = derived.requests(read_site(SiteOptions(release=release)).slots[0])
    names += reads(each.text for sized in cuts for each in sized.values()).attributes
    return set(map(str.lower, names)) | of_resources("Cpus Memory Disk")


def of_resources(listed: str) -> set[str]:
    forms = ("{}", "totalslot{}", "request{}", "consumption{}", "{}provisioned")
    return {form.format(name) for name in re.findall(r"\w+", listed.lower()) for form in forms}
