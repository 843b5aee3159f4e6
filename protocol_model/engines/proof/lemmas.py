"""Finds lemmas that make some invariants inductive in a finite instance.

Each step that breaks an invariant gives rise to a guess that rules it out, which must then be
shown too. A wrong guess leads back, step by step, to a state that is known to be reachable, and is
dropped.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from protocol_model.engines.bounded.solver import OutOfGuesses
from protocol_model.engines.guessing import Support
from protocol_model.engines.proof import patterns
from protocol_model.engines.proof.finite_instance import FiniteInstance
from protocol_model.engines.proof.guesses import Guesser
from protocol_model.engines.proof.induction import Breach, Induction
from protocol_model.engines.proof.invariants import Invariant, in_order
from protocol_model.engines.proof.patterns import Pattern
from protocol_model.engines.proof.reasons import details, reasons
from protocol_model.engines.proof.samples import Samples
from protocol_model.engines.search import Limits
from protocol_model.spec.model import Action
from protocol_model.spec.terms import FALSE, Term
from protocol_model.spec.types import is_open

MOST_GUESSES = 400
_RIVALS = 6
"""The guesses that are compared for one breach."""
_MOST_WORK = 4
"""Guesses that leave this many actions to be dealt with, or more, are as bad as each other."""
_ATTEMPTS_TO_FOLLOW = 3
_FIRST_ROUNDS = 2
"""Of sampling. Each guess that proves wrong brings another."""


@dataclass(frozen=True)
class Gap:
    """Where induction fails: this action can break this invariant, from a state like this."""

    action: Action
    invariant: Invariant | None = None
    when: Term | None = None


class LemmaSearch:
    def __init__(
        self,
        model: FiniteInstance,
        watched: Sequence[Invariant],
        excluded: Term,
        seed: int,
        limits: Limits,
    ) -> None:
        self.samples = Samples(model, watched, excluded, seed, limits)
        self.gap: Gap | None = None
        """The latest."""
        self._lemmas: list[Invariant] = []
        """Not refuted so far. Each is checked only once a proof rests on it."""
        self._induction = Induction(model, limits, excluded)
        self._guesser = Guesser(model, self.samples)
        self._rests_on = Support[Invariant, Invariant]()

    def support(
        self, goals: Sequence[Invariant], hints: Sequence[Invariant], guesses: int, fewest: bool
    ) -> list[Invariant] | None:
        """The goals and the lemmas that they need; none if a goal is false or cannot be proved."""
        self.gap = None
        self.samples.explore(goals, 0 if self.samples.batches else _FIRST_ROUNDS)
        known = dict.fromkeys((*self._lemmas, *hints, *goals))
        self._lemmas = [invariant for invariant in known if invariant.never is not FALSE]
        looked_at = 0
        for _ in range(guesses):
            if looked_at != (looked_at := sum(batch.width for batch in self.samples.batches)):
                self._drop(filter(self.samples.refute, self._lemmas))
            if any(map(self.samples.refute, goals)):
                return None
            breach = self._next_breach(goals)
            if breach is None:
                return self._prune(goals) if fewest else self._rests_on.needed(goals)
            if not self._mend(breach) and breach.invariant in goals:
                return None
        raise OutOfGuesses(guesses)

    def direct_support(self, invariants: Sequence[Invariant]) -> set[Invariant]:
        return {lemma for each in invariants for lemma in self._rests_on[each]}

    def _next_breach(self, goals: Sequence[Invariant]) -> Breach | None:
        while invariant := next(iter(self._rests_on.unchecked(goals)), None):
            answer = self._induction.check(invariant, self._lemmas)
            if isinstance(answer, Breach):
                return answer
            self._rests_on[invariant] = answer
        return None

    def _mend(self, breach: Breach) -> bool:
        """Add a lemma that rules the breach out, or else drop the invariant."""
        facts = reasons(breach)
        pattern = patterns.as_pattern(facts)
        self.gap = Gap(breach.way.action, breach.invariant, patterns.condition(pattern))
        while guess := self._best_guess(breach, patterns.as_pattern(details(breach, facts))):
            if self._guesser.survives_scrutiny(guess):
                self._lemmas.append(guess)
                return True
        self._follow(breach, pattern)
        self.samples.explore((), 1)
        if breach.invariant.situation is not None:
            self.samples.explore([breach.invariant])
        if not self.samples.refute(breach.invariant):
            self._guesser.give_up(breach.invariant)
        self._drop([breach.invariant])
        return False

    def _drop(self, invariants: Iterable[Invariant]) -> None:
        dropped = set(invariants)
        self._lemmas = [lemma for lemma in self._lemmas if lemma not in dropped]
        self._rests_on.drop(dropped)

    def _best_guess(self, breach: Breach, pattern: Pattern) -> Invariant | None:
        """Many guesses are true by coincidence, and proving one of these takes dozens more."""
        best, least = None, _MOST_WORK + 1
        for guess in islice(self._guesser.guesses(pattern), _RIVALS):
            work = self._work_left(breach, guess, min(least, _MOST_WORK))
            if work < least:
                best, least = guess, work
            if not least:
                break
        return best

    def _work_left(self, breach: Breach, guess: Invariant, enough: int) -> int:
        """How many actions break the guess, and one more if the breach is still possible."""
        lemmas = [*self._lemmas, guess]
        others = [a for a in breach.model.definition.paths if a is not breach.way.action]
        still_broken = isinstance(self._induction.check(breach.invariant, lemmas, others), Breach)
        breaking: list[Action] = []
        while still_broken + len(breaking) < enough:
            answer = self._induction.check(guess, lemmas, breaking)
            if not isinstance(answer, Breach):
                break
            breaking.append(answer.way.action)
        return still_broken + len(breaking)

    def _follow(self, breach: Breach, pattern: Pattern) -> None:
        """Take the breach's step from the known states that fit its pattern."""
        arguments = breach.arguments
        named = {p: patterns.stand_in(p.type, n) for p, n in arguments.items() if is_open(p.type)}
        members = in_order([*patterns.members_of(pattern), *named.values()])
        found = self._guesser.occurrences(pattern, members)
        for placing, batch, bits in islice(found, _ATTEMPTS_TO_FOLLOW):
            placed = arguments | {p: placing[member].value for p, member in named.items()}
            self.samples.follow(batch, bits, breach.way, placed)
            if self.samples.refute(breach.invariant):
                return

    def _prune(self, goals: Sequence[Invariant]) -> list[Invariant]:
        """Leave out each lemma that the rest can do without, the latest first."""
        before = self._rests_on.needed(goals)
        for spare in reversed(self._lemmas):
            needed = self._rests_on.needed(goals)
            if spare in goals or spare not in needed:
                continue
            others = [lemma for lemma in needed if lemma != spare]
            for invariant in (
                invariant for invariant in others if spare in self._rests_on[invariant]
            ):
                answer = self._induction.check(invariant, others)
                if isinstance(answer, Breach):
                    break
                self._rests_on[invariant] = answer
        left = self._rests_on.needed(goals)
        return left if len(left) == len(before) else self._prune(goals)
