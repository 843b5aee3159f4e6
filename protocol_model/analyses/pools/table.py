"""The `[pool]` table of a scenario file."""

import re
from collections import Counter
from typing import Annotated

from pydantic import Field, ValidationError

from protocol_model.errors import BadInput
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import spell
from protocol_model.inputs.documents import Record, first_fault
from protocol_model.inputs.scenario import Scenario
from protocol_model.protocol.pool import Feature, Fix, JobClass, Updates
from protocol_model.protocol.vocabulary import Failure

Count = Annotated[int, Field(strict=True, ge=1, le=1024)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
_LIMITS = r"^[ ,]*([A-Za-z_][\w.]*(:[1-9])?([ ,]+|$))*$"


class JobSpec(Record):
    """Some equal jobs."""

    submitter: Name
    name: Name | None = None
    """Tells a submitter's kinds of job apart."""
    count: Count = 1
    cpus: Count = 1
    requirements: str = "true"
    attributes: dict[str, str | bool | int | float] = Field(default_factory=dict)
    """Each a ClassAd expression."""
    concurrency_limits: Annotated[str, Field(pattern=_LIMITS, max_length=200)] = ""
    """As in a submit file, with whole amounts of up to 9."""
    fails: tuple[Failure, ...] = ()
    is_known: bool = True
    """False for a stand-in: any job, of anybody."""

    @property
    def label(self) -> str:
        return f"{self.submitter}/{self.name}" if self.name else self.submitter

    @property
    def user(self) -> str:
        return self.submitter.rpartition(".")[2]

    @property
    def group(self) -> str | None:
        return self.submitter.rpartition(".")[0] or None

    @property
    def job_class(self) -> JobClass:
        limits = Counter[str]()
        for name, amount in re.findall(r"([\w.]+)(?::(\d+))?", self.concurrency_limits.lower()):
            limits[name] += int(amount or 1)
        return JobClass(self.label, self.submitter, self.group, self.cpus, dict(limits), self.fails)

    @property
    def ad(self) -> dict[str, str]:
        if not self.is_known:
            return {}
        user = spell(self.user)
        return {
            "Owner": user,
            "AcctGroupUser": user,
            "AcctGroup": spell(self.group) if self.group else "undefined",
            "AccountingGroup": spell(self.submitter),
            "RequestCpus": str(self.cpus),
        } | {name: str(value) for name, value in self.attributes.items()}


class PoolTable(Record):
    fix: Fix | None = None
    startds: Count | None = None
    slots: Count | None = None
    cpus: Count | None = None
    schedds: Count | None = None
    collectors: Count | None = None
    tree: bool | None = None
    updates: Updates | None = None
    in_flight: Count | None = None
    features: tuple[Feature, ...] = ()
    endless_jobs: bool = True
    release_bugs: bool = True
    properties: tuple[str, ...] = ()
    job: tuple[JobSpec, ...] = ()


def read_pool_table(scenario: Scenario) -> PoolTable:
    try:
        table = PoolTable.model_validate(scenario.pool)
    except ValidationError as invalid:
        place, cause = first_fault(invalid)
        key = ".".join(part for part in place if isinstance(part, str))
        raise BadInput(f"pool.{key}: {cause}", scenario.path) from None
    labels = [job.label for job in table.job]
    if len(set(labels)) < len(labels):
        raise BadInput("pool.job: two entries of one submitter need a name each", scenario.path)
    for job in table.job:
        for key, text in {"requirements": job.requirements, **job.ad}.items():
            try:
                parse(text)
            except BadInput as error:
                raise BadInput(
                    f"pool.job {job.label}: {key}: {error.cause}", scenario.path
                ) from None
    return table
