"""Settles whether situations never arise, for any number of members of the open sorts."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass

import z3

from protocol_model.engines.bounded.solver import OutOfGuesses, Undecided, satisfiable
from protocol_model.engines.proof.finite_instance import FiniteInstance
from protocol_model.engines.proof.invariants import Invariant, open_sorts
from protocol_model.engines.proof.lemmas import MOST_GUESSES, Gap, LemmaSearch
from protocol_model.engines.proof.obligations import Obligation, obligations
from protocol_model.engines.search import Limits
from protocol_model.spec.deadline import OutOfTime, stop_if_late, until
from protocol_model.spec.definition import Definition
from protocol_model.spec.overflow import out_of_range
from protocol_model.spec.properties import Safety, Situation
from protocol_model.spec.terms import FALSE
from protocol_model.spec.types import Sort

_BYSTANDERS = (2, 3)
"""A finite instance has this many members of each sort besides those that one action can name.
What the lemmas owe to the size of one finite instance is mended in the next."""
_EFFORT = 400_000_000
"""Z3's limit for one obligation, in units that do not depend on the machine's speed."""


@dataclass(frozen=True)
class Proof:
    lemmas: Sequence[Invariant]
    obligations: Sequence[Obligation]
    """Z3 has found each unsatisfiable."""


@dataclass(frozen=True)
class Arises:
    """A run reaches the situation, with sorts of these sizes and some choice of the tables."""

    sizes: Mapping[Sort, int]


@dataclass(frozen=True)
class Stuck:
    cause: str
    gap: Gap | None
    can_go_on: bool = False
    """Whether more guesses might help."""


class Prover:
    """What it learns on the way to one proof, it uses for the next.

    Hints, like goals, are situations of the definition's safety properties. None is assumed: a
    hint is proved along with any goal that needs it. Only `excluded`, a situation of the tables
    alone, is taken never to arise.

    A proof that is to `stand_alone` has no spare lemma, and its obligations cover them all. Any
    other is quicker, as it grants what earlier proofs have shown.
    """

    def __init__(
        self,
        definition: Definition,
        hints: Sequence[Situation] = (),
        seed: int = 0,
        limits: Limits | None = None,
        *,
        excluded: Situation | None = None,
        stand_alone: bool = True,
        remembered: Sequence[Invariant] = (),
    ) -> None:
        self._granted = [Invariant.against(excluded, definition)] if excluded else []
        self._excluded = self._granted[0].never if excluded else FALSE
        self._stand_alone = stand_alone
        self._definition = definition
        self._hints = [Invariant.against(hint, definition) for hint in hints] + [*remembered]
        self.lemmas: list[Invariant] = []
        """Those of every proof so far."""
        self._seed = seed
        self._limits = limits or Limits()
        self._context = z3.Context()
        self._searches: dict[int, LemmaSearch] = {}

    def rule_out(
        self, situations: Sequence[Situation], guesses: int = MOST_GUESSES
    ) -> Proof | Arises | Stuck:
        goals = [Invariant.against(situation, self._definition) for situation in situations]
        invariants: list[Invariant] | None = []
        for bystanders in _BYSTANDERS:
            search = None
            try:
                with until(lambda: self._limits.late):
                    stop_if_late()
                    search = self._search(bystanders)
                    hints = [*self._hints, *(invariants or ())]
                    invariants = search.support(goals, hints, guesses, self._stand_alone)
                if any(map(search.samples.refute, goals)):
                    return Arises(self._sizes(bystanders))
                if invariants is None:
                    return Stuck("no lemma was found that rules this step out", search.gap)
                new = [each for each in invariants if each not in self._granted]
                duties, failed = self._for_every_size(new, search.direct_support(new))
            except OutOfTime:
                return Stuck(f"the search was ended by {self._limits.cause}", None)
            except Undecided as limit:
                cause, gap = f"the search was ended by {limit}", search.gap if search else None
                return Stuck(cause, gap, can_go_on=isinstance(limit, OutOfGuesses))
            if failed is None:
                self.lemmas += [each for each in invariants if each not in self.lemmas]
                self._granted += [] if self._stand_alone else new
                return Proof(
                    [invariant for invariant in invariants if invariant not in goals], duties
                )
        gap = Gap(failed.action) if failed and failed.action is not None else None
        return Stuck("Z3 did not confirm for every size what holds for small ones", gap)

    def _for_every_size(
        self, new: Sequence[Invariant], support: Set[Invariant]
    ) -> tuple[list[Obligation], Obligation | None]:
        """The obligations, and the first that fails. Z3 is quicker the less it is granted."""
        few = [each for each in self._granted if each in support or each.never is self._excluded]
        for granted in (few, self._granted) if len(few) < len(self._granted) else (few,):
            duties = list(obligations(self._definition, new, granted)) if new else []
            if not (failed := next((duty for duty in duties if not self._is_met(duty)), None)):
                break
        return duties, failed

    def has_seen(self, situation: Situation) -> bool:
        """Whether the samples of any search so far reach the situation."""
        invariant = Invariant.against(situation, self._definition)
        samples = [search.samples for search in self._searches.values()]
        with suppress(Undecided, OutOfTime), until(lambda: self._limits.late):
            for each in samples:
                if not each.refute(invariant) and invariant.can_break(self._definition):
                    each.explore([invariant])
        return any(each.refute(invariant) for each in samples)

    def _sizes(self, bystanders: int) -> dict[Sort, int]:
        named = [[member.type for member in action.params] for action in self._definition.paths]
        return {
            sort: max((sorts.count(sort) for sorts in named), default=0) + bystanders
            for sort in open_sorts(self._definition)
        }

    def _search(self, bystanders: int) -> LemmaSearch:
        if bystanders not in self._searches:
            watched = [
                Invariant.against(watch.situation, self._definition)
                for each in self._definition.properties
                if isinstance(each, Safety)
                for watch in each.watches
            ]
            if self._definition.overflows:
                watched.append(Invariant.against(out_of_range, self._definition))
            model = FiniteInstance(self._definition, self._sizes(bystanders))
            self._searches[bystanders] = LemmaSearch(
                model, watched, self._excluded, self._seed, self._limits
            )
        return self._searches[bystanders]

    def _is_met(self, obligation: Obligation) -> bool:
        solver = z3.SimpleSolver(ctx=self._context)
        solver.set(random_seed=self._seed, rlimit=_EFFORT)
        solver.from_string(f"{obligation.assumptions}\n{obligation.failure}")
        try:
            return not satisfiable(solver, [], self._limits)
        except Undecided:
            if self._limits.late:
                raise
            return False
