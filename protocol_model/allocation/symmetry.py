"""Submitters and groups that only their names tell apart.

Of the orders in which they can go, and of the ways to pick victims among them, a search that is
given a `Symmetry` tries one. What it finds for one of them is then true of each.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TypeVar

from protocol_model.allocation.candidates import Candidates
from protocol_model.allocation.knobs import SUBMITTER_CONSTRAINT
from protocol_model.allocation.policy import ASKED, MATCHING
from protocol_model.allocation.pool import NOBODY, Pool, Slot, Submitter
from protocol_model.allocation.progress import Count, Progress
from protocol_model.allocation.view import NO_PROGRESS, View
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import UNDEFINED, Chain, Literal, Node, Reference, walk
from protocol_model.site.groups import ROOT, Group

T = TypeVar("T")

_NAMES = frozenset(
    """
    owner user accountinggroup acctgroup acctgroupuser submittergroup submitternegotiatinggroup
    remoteowner remoteuser remotegroup remotenegotiatinggroup
    preemptingowner preemptinguser preemptingaccountinggroup
    """.split()  # noqa: SIM905
)
_OF_GROUPS = frozenset(
    name for name in _NAMES if name.startswith(("submitter", "remoteg", "remoten"))
)
_EQUALITIES = ("==", "!=", "=?=", "=!=")


class Symmetry:
    def __init__(self, candidates: Candidates, plenty: float) -> None:
        """Batches of more than `plenty` jobs are alike, which is true while none runs out."""
        self.pool, self.plenty = candidates.pool, plenty
        self.skips = 0
        """How often a branch was left out."""
        self.of_submitter: dict[Submitter, Hashable] = {}
        self.of_group: dict[Group, Hashable] = {}
        """Equal for those that are alike from the start. Those with no like are left out."""
        self.exact_kind: dict[Submitter, Hashable] = {}
        self.own = {b: place for s in self.pool.submitters for place, b in enumerate(s.batches)}
        if self.pool.keeps_children or _reads_names(candidates):
            return
        everyone = self.pool.submitters
        self.exact_kind = _numbered({each: self._kind(each, math.inf) for each in everyone})
        self.of_submitter = {each: (each.group, self._kind(each, plenty)) for each in everyone}
        first = Likeness(View(candidates, self.pool.first), self).of_submitters(NO_PROGRESS)
        self.of_submitter = _numbered(first)
        members: dict[Group, Counter[Hashable]] = defaultdict(Counter)
        for each in self.pool.submitters:
            members[each.group][self.exact_kind[each], first[each][1]] += 1
        has_memory = not self.pool.knobs.use_slot_weights or "remotegroupquota" in candidates.reads
        self.of_group = {
            g: (g.parent, g.configured, g.static, g.accepts_surplus, g.autoregroup, _bag(kinds))
            for g, kinds in members.items()
            if not (g.children or has_memory or self.pool.root.autoregroup)
        }
        self.of_group = _shared(self.of_group)
        alike = _shared(self.of_submitter)
        self.of_submitter = {
            each: key
            for each, key in self.of_submitter.items()
            if each in alike or each.group in self.of_group
        }

    def _kind(self, submitter: Submitter, plenty: float) -> Hashable:
        batches = [self.pool.batches[batch] for batch in submitter.batches]
        autoclusters = [batch.autocluster for batch in batches]
        jobs = tuple(
            (
                frozenset(item for item in batch.ad.items() if item[0] not in _NAMES),
                frozenset(batch.ad.keys() & _NAMES),
                autoclusters.index(batch.autocluster),
                tuple(min(count, plenty + 1) for count in batch.submitted),
                batch.weight,
                batch.schedd,
            )
            for batch in batches
        )
        return submitter.priority, submitter.ceiling, submitter.floor, jobs

    def peers(self) -> dict[Submitter | Group, Hashable]:
        """Equal for those who can change places in any outcome."""
        peers: dict[Submitter | Group, Hashable] = {**self.of_group}  # type: ignore[dict-item]
        for each, key in self.of_submitter.items():
            group = self.of_group.get(each.group)
            peers[each] = (group, self._kind(each, self.plenty)) if group else key
        return peers

    def uneven(self) -> Iterator[int]:
        """The batches that are alike only while they have plenty of jobs."""
        classes: dict[Hashable, list[Submitter]] = defaultdict(list)
        for submitter, key in self.of_submitter.items():
            classes[key].append(submitter)
        for equal in classes.values():
            for batches in zip(*(each.batches for each in equal), strict=True):
                if len({self.pool.batches[batch].submitted for batch in batches}) > 1:
                    yield from batches


class Likeness:
    """Who is still alike at some point in a cycle."""

    def __init__(self, view: View, symmetry: Symmetry | None) -> None:
        self.view, self.symmetry = view, symmetry

    def used(self) -> None:
        if self.symmetry:
            self.symmetry.skips += 1

    def of_submitters(self, progress: Progress) -> dict[Submitter, tuple[Hashable, Hashable]]:
        """Its kind, and all that is said of it in the state and in the cycle so far."""
        if not self.symmetry or not self.symmetry.of_submitter:
            return {}
        view, facts = self.view, defaultdict[Submitter, set[Hashable]](set)

        def note(kind: object, batches: tuple[int, ...], *more: Hashable) -> None:
            for each in {view.submitter(batch) for batch in batches if batch != NOBODY}:
                facts[each].add((kind, *(self._unnamed(b, each) for b in batches), *more))

        for slot, count in view.state.slots:
            claims = (batch for batch in (slot.holder, slot.pending) if batch != NOBODY)
            if any(view.submitter(batch) in self.symmetry.of_submitter for batch in claims):
                note("slots", (slot.holder, slot.pending), _unclaimed(slot), count)
        for batch, count in view.state.lost:
            note("lost", (batch,), count)
        for key, amount in progress.counts.items():
            if key[0] is Count.MATCHES:
                batch, slot, regrouped, _ = key[1]
                note(
                    key[0], (batch, slot.holder, slot.pending), _unclaimed(slot), regrouped, amount
                )
            elif key[0] is Count.DONE:
                facts[key[2].submitter].add((key[0], key[1].parent is None, key[2].schedd))
            elif key[0] is Count.USAGE and isinstance(key[1], Submitter):
                facts[key[1]].add((key[0], amount))
        return {s: (kind, frozenset(facts[s])) for s, kind in self.symmetry.of_submitter.items()}

    def _unnamed(self, batch: int, submitter: Submitter) -> Hashable:
        assert self.symmetry
        is_own = batch != NOBODY and self.view.submitter(batch) is submitter
        return ("own", self.symmetry.own[batch]) if is_own else batch

    def of_groups(self, groups: Sequence[Group], progress: Progress) -> list[Hashable]:
        if not (symmetry := self.symmetry):
            return list(groups)
        members: dict[Group, Counter[Hashable]] = defaultdict(Counter)
        for each, (_, facts) in self.of_submitters(progress).items():
            members[each.group][symmetry.exact_kind[each], facts] += 1
        return [(symmetry.of_group.get(group, group), _bag(members[group])) for group in groups]

    def of_victims(self, slots: list[Slot], of: Submitter, progress: Progress) -> list[Hashable]:
        """One who ties with the preemptor may have had its turn, while its like has not."""
        found, holders = (
            self.of_submitters(progress),
            [self.view.submitter(s.holder) for s in slots],
        )
        classes = Counter(holders)
        return [
            (found[holder], _unclaimed(slot), self._unnamed(slot.holder, holder), slot.pending)
            if holder in found and classes[holder] == 1 and holder.priority != of.priority
            else slot
            for slot, holder in zip(slots, holders, strict=True)
        ]


def _unclaimed(slot: Slot) -> Slot:
    return slot._replace(holder=NOBODY, pending=NOBODY)


def _bag(counts: Counter[Hashable]) -> Hashable:
    return frozenset(counts.items())


def _shared(keys: dict[T, Hashable]) -> dict[T, Hashable]:
    counts = Counter(keys.values())
    return {each: key for each, key in keys.items() if counts[key] > 1}


def _numbered(keys: Mapping[Submitter, Hashable]) -> dict[Submitter, Hashable]:
    numbers: dict[Hashable, int] = {}
    return {each: numbers.setdefault(key, len(numbers)) for each, key in keys.items()}


def _reads_names(candidates: Candidates) -> bool:
    """Whether an expression does more with a name than ask if it is there, or is the same group."""
    pool: Pool = candidates.pool
    knobs, definitions = pool.knobs, candidates.evaluator.definitions
    texts = [MATCHING, *ASKED, knobs.group_sort, *knobs.constraints.values()]
    texts += filter(None, knobs.expressions.values())
    texts += [text for kind in pool.kinds for each in kind.requests for text in each.values()]
    read = definitions.read_by(*texts) - _NAMES
    texts += [text for name in read for text in definitions.texts.get(name, ())]
    nodes = [node for text in set(texts) for node in walk(parse(text))]
    harmless = sum(map(_names_compared, nodes))
    uses = sum(isinstance(node, Reference) and node.name.lower() in _NAMES for node in nodes)
    return uses > harmless or SUBMITTER_CONSTRAINT in knobs.constraints


def _names_compared(node: Node) -> int:
    if not (isinstance(node, Chain) and node.operators in [(each,) for each in _EQUALITIES]):
        return 0
    names = [each.name.lower() for each in node.operands if isinstance(each, Reference)]
    if len(names) == 2:
        return 2 * _OF_GROUPS.issuperset(names)
    is_nobody = any(isinstance(o, Literal) and o.value in (UNDEFINED, ROOT) for o in node.operands)
    return is_nobody and bool(_NAMES.intersection(names))
