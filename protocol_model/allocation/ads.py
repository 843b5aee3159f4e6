"""The attributes that the daemons put in a slot's and a job's ad, as far as they are modelled."""

from typing import NamedTuple

from protocol_model.allocation.pool import NOBODY, Pool, Slot, SlotType
from protocol_model.inputs.classad.syntax import spell

SLOT = {
    "requirements": "START && WithinResourceLimits",
    "withinresourcelimits": (
        "MY.Cpus > 0 && TARGET.RequestCpus <= MY.Cpus && "
        "MY.Memory > 0 && TARGET.RequestMemory <= MY.Memory"
    ),
    "arch": '"X86_64"',
    "opsys": '"LINUX"',
    "hasfiletransfer": "true",
    "kflops": "1000",
}
JOB = {"requirements": "true", "rank": "0.0", "jobprio": "0", "niceuser": "false", "imagesize": "1"}

_STARTS = ("enteredcurrentstate", "enteredcurrentactivity", "jobstart")
_RUN_TIMES = ("totaljobruntime", "totalclaimruntime")
CLOCKS = frozenset({*_STARTS, *_RUN_TIMES, "currenttime"})
CLOCK_CURE = "time is not modelled"

USAGE = frozenset(
    f"{side}{whose}resourcesinuse"
    for side in ("submitter", "remote")
    for whose in ("user", "group")
)
NEGOTIATED_IN = frozenset({"remotenegotiatinggroup", "remoteautoregroup"})
CHANGING = USAGE | {
    "submittergroupquota",
    "remotegroupquota",
    "submitternegotiatinggroup",
    "submitterautoregroup",
}
"""What the negotiator injects and that changes within a cycle or between two."""
INJECTED = CHANGING | {"submitteruserprio", "submittorprio", "submittergroup", "remoteuserprio"}

MODELLED = frozenset(
    """
    cpus memory slottype partitionableslot dynamicslot state activity currentrank offline
    remoteuser remoteowner accountinggroup acctgroup acctgroupuser remotegroup wantclaiming
    preemptinguser preemptingowner preemptingaccountinggroup preemptingrank
    maxjobretirementtime machinemaxvacatetime jobmaxvacatetime killsigtimeout rank niceuser
    """.split()  # noqa: SIM905
).union(INJECTED, NEGOTIATED_IN)
"""Where an ad lacks one of these, the real ad lacks it too."""


class Injected(NamedTuple):
    """The values of the changing attributes when a job meets a slot; None for undefined."""

    SubmitterUserResourcesInUse: float | None = None
    SubmitterGroupResourcesInUse: float | None = None
    SubmitterGroupQuota: float | None = None
    SubmitterNegotiatingGroup: str | None = None
    SubmitterAutoregroup: bool | None = None
    RemoteUserResourcesInUse: float | None = None
    RemoteGroupResourcesInUse: float | None = None
    RemoteGroupQuota: float | None = None

    def attributes(self, side: str) -> dict[str, str]:
        return {
            name.lower(): spell(value)
            for name, value in self._asdict().items()
            if name.startswith(side) and value is not None
        }


def slot_ad(pool: Pool, slot: Slot, age: int) -> dict[str, str]:
    """Resource::publish, but for the ranks of its claims. Every claim is `age` seconds old."""
    ad = dict(pool.kinds[slot.kind].ad)
    ad |= {"cpus": str(slot.cpus), "memory": str(slot.memory), "currentrank": "0.0"}
    ad |= {"slottype": spell(slot.type.name.title()), "state": '"Unclaimed"', "activity": '"Idle"'}
    ad |= dict.fromkeys(_STARTS[:2] if slot.is_free else _STARTS, f"time() - {age}")
    if slot.type is not SlotType.STATIC:
        ad[f"{slot.type.name.lower()}slot"] = "true"
    if slot.is_free:
        return ad
    job = pool.batches[slot.holder].ad
    ad |= {name: job[name] for name in pool.knobs.job_attributes if name in job}
    ad |= dict.fromkeys(_RUN_TIMES, str(age))
    ad |= {"state": '"Claimed"', "activity": '"Busy"'} | _claimant(pool, slot.holder, "remote", "")
    if slot.pending != NOBODY:
        ad |= {"activity": '"Retiring"'} | _claimant(pool, slot.pending, "preempting", "preempting")
    return ad


def _claimant(pool: Pool, batch: int, user_prefix: str, group_prefix: str) -> dict[str, str]:
    job, domain = pool.batches[batch].ad, f"@{pool.knobs.domain}"
    ad = dict.fromkeys((f"{user_prefix}user", f"{user_prefix}owner"), job["user"])
    if "accountinggroup" in job:
        ad[f"{group_prefix}accountinggroup"] = spell(pool.batches[batch].submitter.name + domain)
    return ad
