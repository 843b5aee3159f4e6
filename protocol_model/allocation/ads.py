"""The attributes of a slot's and a job's ad that follow from the state of the pool."""

from typing import NamedTuple

from protocol_model.allocation.expressions import number_in
from protocol_model.allocation.pool import NOBODY, Ad, Pool, Slot, SlotType
from protocol_model.inputs.classad.syntax import spell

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
    slottype partitionableslot dynamicslot state activity currentrank offline
    remoteuser remoteowner accountinggroup remotegroup wantclaiming
    preemptinguser preemptingowner preemptingaccountinggroup preemptingrank
    """.split()  # noqa: SIM905
).union(INJECTED, NEGOTIATED_IN)
"""Where a slot's or a job's ad lacks one of these, the real ad lacks it too."""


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
    """Resource::publish, but for its claims' ranks. A claim not `seen` is `age` seconds old."""
    ad = dict(pool.kinds[slot.kind].ad)
    sizes = dict(zip(pool.resources, map(str, slot.size), strict=True))
    # Of the pool's resources, a machine publishes only those that it has.
    sizes = {name: n for name, n in sizes.items() if n != "0" or name in ad}
    ad |= sizes | {"currentrank": "0.0", "state": '"Unclaimed"', "activity": '"Idle"'}
    ad |= dict.fromkeys(_STARTS[:2] if slot.is_free else _STARTS, f"{pool.now or 'time()'} - {age}")
    ad |= {"partitionableslot": "undefined", "dynamicslot": "undefined"}
    ad["slottype"] = spell(slot.type.name.title())
    if slot.type is not SlotType.STATIC:
        ad[f"{slot.type.name.lower()}slot"] = "true"
    if slot.type is SlotType.DYNAMIC:
        ad |= {f"totalslot{name}": n for name, n in sizes.items()}
    if slot.is_free:
        return ad
    job = pool.batches[slot.holder].ad
    ad |= {name: job[name] for name in pool.knobs.job_attributes if name in job}
    ad |= dict.fromkeys(_RUN_TIMES, str(age))
    ad |= {"state": '"Claimed"', "activity": '"Busy"'} | _claimant(pool, slot.holder, "remote", "")
    if slot.seen != NOBODY:
        ad |= pool.seen_claims[slot.seen]
    if slot.pending != NOBODY:
        ad |= {"activity": '"Retiring"'} | _claimant(pool, slot.pending, "preempting", "preempting")
    return ad


def job_weight(job: Ad, slot_weight: str) -> int:
    """guessJobSlotWeight: the weight of a slot that has just what the job asks for."""
    cpus = int(number_in(job, "RequestCpus") or 1)
    guess = {"cpus": str(cpus)}
    for name in ("memory", "disk"):
        guess[name] = str(int(number_in(job, f"Request{name}") or 1024 * cpus))
    weight = number_in(guess, slot_weight)
    return cpus if weight is None else int(weight)


def _claimant(pool: Pool, batch: int, user_prefix: str, group_prefix: str) -> dict[str, str]:
    job, name = pool.batches[batch].ad, pool.batches[batch].submitter.name
    ad = dict.fromkeys((f"{user_prefix}user", f"{user_prefix}owner"), job["user"])
    if "accountinggroup" in job:
        ad[f"{group_prefix}accountinggroup"] = spell(pool.knobs.with_domain(name))
    return ad
