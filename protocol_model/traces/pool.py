"""The pool of a trace from `check` or `prove`, as the file holds it.

These keys, words and defaults are the format, whatever becomes of the model's own classes. A new
key needs a default that means what traces without it meant.
"""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, TypeAdapter, model_validator

from protocol_model.errors import CheckerFault
from protocol_model.history.release import Release
from protocol_model.inputs.documents import Record, demand
from protocol_model.protocol.pool import Feature, Fix, Pool, Updates

MAX_MEMBERS = 64

_Number = Annotated[int, Field(ge=0, le=4096)]
_Answers = dict[str, Literal["false", "true", "a free choice"]]
_Activity = Literal["Busy", "Retiring", "Suspended", "Vacating"]
_POOL = TypeAdapter(Pool)


class _JobClass(Record):
    name: str
    submitter: str
    group: str | None = None
    cpus: _Number = 1
    limits: dict[str, _Number] = Field(default_factory=dict)
    fails: tuple[Literal["requeue", "shadow-exception", "hold"], ...] = ()


class _PolicyForJob(Record):
    answers: _Answers = Field(default_factory=dict)
    may_preempt: _Answers = Field(default_factory=dict)
    rank: _Number = 0
    retirement: Literal["over", "within the vacate time", "not expired"] | None = "over"
    by_activity: dict[_Activity, _Answers] = Field(default_factory=dict)


class _SlotClass(Record):
    name: str
    layout: Literal["static", "partitionable", "dynamic"]
    treats: dict[str, _PolicyForJob]
    answers: _Answers = Field(default_factory=dict)
    cpus: _Number = 0
    num_claims: _Number = 0


class StoredPool(Record):
    slot_classes: tuple[_SlotClass, ...]
    job_classes: tuple[_JobClass, ...]
    slots: tuple[str, ...]
    jobs: tuple[str, ...]
    startds: tuple[int, ...] = ()
    schedds: int = 2
    endless_jobs: bool = True
    release: Release = Release.V25
    fix: Fix = Fix.PRIVATE_FIRST
    features: frozenset[Feature] = frozenset()
    collectors: int = 1
    tree: bool = False
    relays_claimed_private_ads: bool = True
    updates: Updates = Updates.ORDERED
    in_flight: int = 2
    considers_preemption: bool = True
    considers_early_preemption: bool = False
    informs_startd: bool = False
    claims_leftovers: bool = True
    preempts_dynamic_slots: bool = False
    relay_filters: bool = False
    concurrency_limits: dict[str, NonNegativeInt] = Field(default_factory=dict)
    recycling_considers_limits: bool = True
    max_jobs_running: _Number | None = None
    max_shadow_exceptions: _Number = 2

    @classmethod
    def of(cls, pool: Pool) -> Self:
        stored = cls.model_validate(_POOL.dump_python(pool, mode="json"), extra="ignore")
        if stored.restored() != pool:
            raise CheckerFault(f"the pool has a field for which {__name__} has no key")
        return stored

    def restored(self) -> Pool:
        return _POOL.validate_python(self.model_dump())

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        slots, jobs = self.slot_classes, self.job_classes
        sizes = [self.schedds, self.collectors, self.in_flight]
        sizes += map(len, (slots, jobs, self.slots, self.jobs))
        demand(all(1 <= n <= MAX_MEMBERS for n in sizes), f"each bound is from 1 to {MAX_MEMBERS}")
        demand(set(self.slots) <= {each.name for each in slots}, "a slot has no class")
        shared_out = min(self.startds, default=1) > 0 and sum(self.startds) in (0, len(self.slots))
        demand(shared_out, "the startds do not share out the slots")
        demand(set(self.jobs) <= {each.name for each in jobs}, "a job has no class")
        treated = all(job.name in slot.treats for slot in slots for job in jobs)
        demand(treated, "a class of slot does not say how it treats a class of job")
        return self
