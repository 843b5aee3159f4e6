"""What both searches for lemmas need: the few facts that make a guess, and what rests on what."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, TypeVar

Fact = TypeVar("Fact")
Claim = TypeVar("Claim")
Lemma = TypeVar("Lemma")


def unseen_parts(
    facts: Sequence[Fact],
    lacking: Callable[[list[Fact], Sequence[Fact]], Iterable[int] | None],
    cost: Callable[[list[Fact]], float],
    most_attempts: int,
) -> Iterator[list[Fact]]:
    """The least parts of some facts that no sample shows together, cheapest first.

    `lacking` finds a sample that shows a part, and gives the places of those among other facts that
    it lacks. One of them is needed. If the attempts run out, a part with no spare fact will do.
    """
    needs: list[int] = []
    enough: list[int] = []
    queue: list[tuple[float, tuple[int, ...], int]] = [(0, (), 0)]
    queued: set[int] = set()
    while queue and len(queued) < most_attempts:
        _, places, chosen = heapq.heappop(queue)  # `chosen` has a bit for each of the places.
        if any(known & chosen == known for known in enough):
            continue
        if not (unmet := [need for need in needs if not need & chosen]):
            if (missing := lacking(part := [facts[place] for place in places], facts)) is None:
                enough.append(chosen)
                yield part
                continue
            needs += (unmet := [sum(1 << place for place in set(missing))])
        need = min(unmet, key=int.bit_count)
        for place in range(need.bit_length()):
            if need >> place & 1 and (more := chosen | 1 << place) not in queued:
                queued.add(more)
                wider = tuple(sorted((*places, place)))
                heapq.heappush(queue, (cost([facts[each] for each in wider]), wider, more))
    if not enough:
        part = list(facts)
        for fact in reversed(facts):
            if lacking(fewer := without(part, fact), ()) is None:
                part = fewer
        yield part


def without(facts: Iterable[Fact], fact: Fact) -> list[Fact]:
    return [other for other in facts if other != fact]


class Support(dict[Claim | Lemma, list[Lemma]], Generic[Claim, Lemma]):
    """For each checked goal or lemma, the lemmas that keep a step from breaking it."""

    def needed(self, goals: Iterable[Claim | Lemma]) -> list[Claim | Lemma]:
        """These goals, and then all that they rest on."""
        needed = list(goals)
        seen = set(needed)
        for each in needed:
            new = [lemma for lemma in self.get(each, ()) if lemma not in seen]
            needed += new
            seen.update(new)
        return needed

    def unchecked(self, goals: Iterable[Claim | Lemma]) -> list[Claim | Lemma]:
        return [each for each in self.needed(goals) if each not in self]

    def drop(self, lemmas: set[Lemma]) -> None:
        """What rests on one of these must be checked again."""
        for each in [c for c, on in self.items() if c in lemmas or not lemmas.isdisjoint(on)]:
            del self[each]
