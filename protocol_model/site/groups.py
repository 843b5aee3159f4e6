"""The tree of accounting groups (GroupEntry.cpp: hgq_construct_tree, GetAssignedGroup)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from protocol_model.site.daemon import Daemon

ROOT = "<none>"
MAX_DEPTH = 50


@dataclass(eq=False)
class Group:
    name: str = ROOT
    parent: Group | None = field(default=None, repr=False)
    configured: float = 0.0
    """A number of slots if `static`, else a fraction of the parent's quota."""
    static: bool = False
    accepts_surplus: bool = True
    autoregroup: bool = False
    """At the root: whether any group has it."""
    children: list[Group] = field(default_factory=list, repr=False)

    def subtree(self) -> list[Group]:
        """This group and all below it, level by level."""
        groups = [self]
        for group in groups:
            groups += group.children
        return groups

    def lineage(self) -> Iterator[Group]:
        """This group, its parent and so on up to the root."""
        group: Group | None = self
        while group:
            yield group
            group = group.parent

    def descend(self, path: list[str]) -> tuple[Group, list[str]]:
        """Follow the parts of a dotted name as far as they are groups; also give the rest."""
        group = self
        for depth, part in enumerate(path):
            child = next((c for c in group.children if c.last_part == part.lower()), None)
            if child is None:
                return group, path[depth:]
            group = child
        return group, []

    @property
    def last_part(self) -> str:
        return self.name.rpartition(".")[2].lower()

    def assigned_to(self, submitter: str) -> Group:
        return self.descend(submitter.split(".")[:-1])[0]


def group_tree(negotiator: Daemon) -> tuple[Group, list[str]]:
    """The root, without any quotas yet, and the names in GROUP_NAMES that HTCondor ignores: those
    that are there twice, or whose parent is not."""
    root, ignored = Group(), []
    for name in sorted(negotiator.items("GROUP_NAMES"), key=str.lower):
        if name.count(".") >= MAX_DEPTH:
            raise negotiator.error("GROUP_NAMES", f"nests more than {MAX_DEPTH} deep")
        parent, rest = root.descend(name.split("."))
        if len(rest) == 1 and name != ROOT:
            parent.children.append(Group(name, parent))
        else:
            ignored.append(name)
    return root, ignored


def group_names(negotiator: Daemon) -> list[str]:
    return [each.name for each in group_tree(negotiator)[0].subtree()[1:]]
