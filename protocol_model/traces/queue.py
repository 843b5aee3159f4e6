"""The pool of a trace from `outcomes`, with names in place of the links between its parts."""

from collections.abc import Container, Iterable
from typing import Any, Self

from pydantic import model_validator

from protocol_model.allocation.knobs import RANKS, Knobs
from protocol_model.allocation.pool import (
    NOBODY,
    Batch,
    Pool,
    Slot,
    Slots,
    SlotTemplate,
    SlotType,
    Submitter,
)
from protocol_model.errors import BadInput
from protocol_model.history.release import Release
from protocol_model.inputs.documents import Record, demand
from protocol_model.site.groups import Group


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
    more: tuple[int, ...] = ()
    """What it has of the pool's other resources."""
    holder: int = NOBODY
    pending: int = NOBODY
    regrouped: bool = False
    inherited: str = ""
    seen: int = NOBODY
    children: "list[_Slots]" = []  # noqa: RUF012

    @classmethod
    def of(cls, slots: Slots) -> "list[_Slots]":
        return [
            cls(
                **{name: getattr(slot, name) for name in _AS_IN_A_SLOT},
                cpus=slot.cpus,
                memory=slot.memory,
                count=count,
                more=slot.size[2:],
                children=cls.of(slot.children),
            )
            for slot, count in slots
        ]

    def restored(self) -> tuple[Slot, int]:
        children = tuple(each.restored() for each in self.children)
        same = {name: getattr(self, name) for name in _AS_IN_A_SLOT}
        return Slot(
            size=(self.cpus, self.memory, *self.more), children=children, **same
        ), self.count


_AS_IN_A_SLOT = ("kind", "type", "holder", "pending", "regrouped", "inherited", "seen")


class _Submitter(Record):
    name: str
    group: str
    priority: float
    batches: list[int]
    ceiling: int | None = None
    floor: int = 0


class _Batch(Record):
    ad: dict[str, str]
    autocluster: int
    submitted: tuple[int, ...]
    weight: int
    schedd: str = ""


def _kind_of_0_1_0(kind: dict[str, Any]) -> dict[str, Any]:
    kind, ad, names = dict(kind), kind["ad"], ("cpus", "memory")
    attempts = [{name: ad[f"modifyrequest{name}"] for name in names}]
    if not kind.pop("must_modify_requests"):
        attempts.append({name: f"Request{name}" for name in names})
    requests = [
        {n: f"max({{1, int(({text}) ?: 1)}})" for n, text in each.items()} for each in attempts
    ]
    return kind | {"requests": requests}


class StoredQueue(Record):
    release: Release
    knobs: Knobs
    groups: list[_Group]
    """Each after its parent."""
    kinds: tuple[SlotTemplate, ...]
    slots: list[_Slots]
    submitters: list[_Submitter]
    batches: list[_Batch]
    phases: tuple[str, ...]
    resources: tuple[str, ...]
    seen_claims: tuple[dict[str, str], ...] = ()
    now: int | None = None
    keeps_children: bool = False
    guessed: tuple[str, ...] = ()
    """The attributes of slots that are open."""
    guessed_in_jobs: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_0_1_0(cls, fields: Any) -> Any:
        """It knew two resources, and kept in a slot's ad how requests for them are rounded."""
        if not isinstance(fields, dict) or "resources" in fields:
            return fields
        from protocol_model.allocation.ads import job_weight  # It loads HTCondor's library.

        try:
            kinds = list(map(_kind_of_0_1_0, fields["kinds"]))
            weight = kinds[0]["ad"]["slotweight"]
            batches = [
                each | {"weight": job_weight(each["ad"], weight)} for each in fields["batches"]
            ]
        except (AttributeError, BadInput, LookupError, TypeError):
            raise ValueError("its kinds or batches are malformed") from None
        return fields | {"kinds": kinds, "batches": batches, "resources": ["cpus", "memory"]}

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
        demand(self.resources[:2] == ("cpus", "memory"), "the resources begin with cpus and memory")
        for slot in (slots := list(self.slots)):
            slots += slot.children
            demand(0 <= slot.kind < len(self.kinds), "a slot has no kind")
            demand(len(slot.more) + 2 == len(self.resources), "a slot lacks a resource")
            claims = all(
                NOBODY <= batch < len(self.batches) for batch in (slot.holder, slot.pending)
            )
            demand(claims and NOBODY <= slot.seen < len(self.seen_claims), "a claim is not listed")
        owned = sorted(batch for each in self.submitters for batch in each.batches)
        demand(owned == list(range(len(self.batches))), "each batch needs one submitter")
        counted = all(len(each.submitted) == len(self.phases) + 1 for each in self.batches)
        demand(counted, "a batch needs a count before the phases and after each")
        demand(self.slots, "there is no slot")
        return self

    @model_validator(mode="after")
    def _has_its_expressions(self) -> Self:
        ads: list[tuple[Container[str], Iterable[str]]]
        ads = [(self.knobs.expressions, ("PREEMPTION_REQUIREMENTS", *RANKS))]
        ads += [(kind.ad, ("rank", "slotweight")) for kind in self.kinds]
        ads += [(batch.ad, ("user",)) for batch in self.batches]
        for ad, names in ads:
            for name in names:
                demand(name in ad, f"an expression for {name} is missing")
        return self

    @classmethod
    def of(cls, pool: Pool, release: Release) -> Self:
        groups = [
            _fields(_Group, group) | {"parent": group.parent and group.parent.name}
            for group in pool.root.subtree()
        ]
        return cls(
            release=release,
            knobs=pool.knobs,
            groups=list(map(_Group.model_validate, groups)),
            kinds=pool.kinds,
            slots=_Slots.of(pool.slots),
            submitters=[
                _Submitter.model_validate(_fields(_Submitter, each) | {"group": each.group.name})
                for each in pool.submitters
            ],
            batches=[_Batch(**_fields(_Batch, each)) for each in pool.batches],
            phases=pool.phases,
            resources=pool.resources,
            seen_claims=tuple(map(dict, pool.seen_claims)),
            now=pool.now,
            keeps_children=pool.keeps_children,
            guessed=tuple(sorted(pool.open_in_slots)),
            guessed_in_jobs=tuple(sorted(pool.open_in_jobs)),
        )

    def restored(self) -> Pool:
        """Gaps and warnings are not kept: they bear on no step, and may name the user's files."""
        groups: dict[str | None, Group] = {}
        for each in self.groups:
            parent = groups.get(each.parent)
            groups[each.name] = Group(parent=parent, **each.model_dump(exclude={"parent"}))
            if parent:
                parent.children.append(groups[each.name])
        submitters = [
            Submitter(group=groups[each.group], **each.model_dump(exclude={"group"}))
            for each in self.submitters
        ]
        owners = {batch: each for each in submitters for batch in each.batches}
        return Pool(
            knobs=self.knobs,
            root=groups[self.groups[0].name],
            kinds=self.kinds,
            slots=tuple(each.restored() for each in self.slots),
            submitters=tuple(submitters),
            batches=tuple(
                Batch(owners[n], **each.model_dump()) for n, each in enumerate(self.batches)
            ),
            phases=self.phases,
            resources=self.resources,
            seen_claims=self.seen_claims,
            now=self.now,
            keeps_children=self.keeps_children,
            open_in_slots=dict.fromkeys(self.guessed, ""),
            open_in_jobs=dict.fromkeys(self.guessed_in_jobs, ""),
        )


def _fields(stored: type[Record], source: object) -> dict[str, Any]:
    return {name: getattr(source, name) for name in stored.model_fields}
