"""The pool of a trace from `outcomes`, with names in place of the links between its parts."""

from collections.abc import Container, Iterable
from typing import Self

from pydantic import model_validator

from protocol_model.allocation.groups import Group
from protocol_model.allocation.pool import Batch, Kind, Knobs, Pool, Slot, SlotType, Submitter
from protocol_model.history.release import Release
from protocol_model.inputs.documents import Record, demand

_NEGOTIATOR_READS = (
    "PREEMPTION_REQUIREMENTS",
    "PREEMPTION_RANK",
    "NEGOTIATOR_PRE_JOB_RANK",
    "NEGOTIATOR_POST_JOB_RANK",
)


class _Group(Record):
    name: str
    parent: str | None
    configured: float
    static: bool
    accepts_surplus: bool
    autoregroup: bool


class _Slots(Record):
    kind: int
    type: SlotType
    cpus: int
    memory: int
    count: int


class _Submitter(Record):
    name: str
    group: str
    priority: float
    batches: list[int]


class _Batch(Record):
    ad: dict[str, str]
    autocluster: int
    submitted: tuple[int, ...]


class StoredQueue(Record):
    release: Release
    knobs: Knobs
    groups: list[_Group]
    """Each after its parent."""
    kinds: tuple[Kind, ...]
    slots: list[_Slots]
    submitters: list[_Submitter]
    batches: list[_Batch]
    phases: tuple[str, ...]
    guessed: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        names: set[str | None] = set()
        for group in self.groups:
            demand(group.parent in (names or {None}), f"group {group.name} has no parent")
            demand(group.name not in names, f"two groups are named {group.name}")
            names.add(group.name)
        demand(names, "there is no root group")
        demand(all(each.group in names for each in self.submitters), "a submitter has no group")
        demand(all(each.priority > 0 for each in self.submitters), "a priority is not above 0")
        demand(all(0 <= each.kind < len(self.kinds) for each in self.slots), "a slot has no kind")
        owned = sorted(batch for each in self.submitters for batch in each.batches)
        demand(owned == list(range(len(self.batches))), "each batch needs one submitter")
        counted = all(len(each.submitted) == len(self.phases) + 1 for each in self.batches)
        demand(counted, "a batch needs a count before the phases and after each")
        demand(self.slots, "there is no slot")
        return self

    @model_validator(mode="after")
    def _has_its_expressions(self) -> Self:
        ads: list[tuple[Container[str], Iterable[str]]]
        ads = [(self.knobs.expressions, _NEGOTIATOR_READS)]
        ads += [(kind.ad, ("rank", "slotweight")) for kind in self.kinds]
        ads += [(batch.ad, ("user",)) for batch in self.batches]
        for ad, names in ads:
            for name in names:
                demand(name in ad, f"an expression for {name} is missing")
        return self

    @classmethod
    def of(cls, pool: Pool, release: Release) -> Self:
        groups = [
            {name: getattr(group, name) for name in _Group.model_fields}
            | {"parent": group.parent and group.parent.name}
            for group in pool.root.subtree()
        ]
        return cls(
            release=release,
            knobs=pool.knobs,
            groups=list(map(_Group.model_validate, groups)),
            kinds=pool.kinds,
            slots=[
                _Slots(kind=s.kind, type=s.type, cpus=s.cpus, memory=s.memory, count=count)
                for s, count in pool.slots
            ],
            submitters=[
                _Submitter(name=s.name, group=s.group.name, priority=s.priority, batches=s.batches)
                for s in pool.submitters
            ],
            batches=[
                _Batch(ad=dict(b.ad), autocluster=b.autocluster, submitted=b.submitted)
                for b in pool.batches
            ],
            phases=pool.phases,
            guessed=tuple(sorted(pool.guessed)),
        )

    def restored(self) -> Pool:
        """Doubts and notes are not kept: they bear on no step, and may name the user's files."""
        groups: dict[str | None, Group] = {}
        for each in self.groups:
            parent = groups.get(each.parent)
            groups[each.name] = Group(parent=parent, **each.model_dump(exclude={"parent"}))
            if parent:
                parent.children.append(groups[each.name])
        submitters = [
            Submitter(s.name, groups[s.group], s.priority, s.batches) for s in self.submitters
        ]
        owners = {batch: each for each in submitters for batch in each.batches}
        return Pool(
            knobs=self.knobs,
            root=groups[self.groups[0].name],
            kinds=self.kinds,
            slots=tuple((Slot(s.kind, s.type, s.cpus, s.memory), s.count) for s in self.slots),
            submitters=tuple(submitters),
            batches=tuple(
                Batch(owners[number], b.ad, b.autocluster, b.submitted)
                for number, b in enumerate(self.batches)
            ),
            phases=self.phases,
            guessed=dict.fromkeys(self.guessed, ""),
            doubts=(),
            notes=(),
            max_jobs_running=None,
        )
