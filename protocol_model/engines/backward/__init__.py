"""Decides the goals of one system by induction, working backwards from each.

A step that meets the goal gives rise to a guess: a lemma that rules the step out, and that is true
of every sample. The lemma must then survive every step too. A wrong guess leads back to a sample,
and is dropped. In the end a goal is met by a run, or rests on lemmas that all rest on each other.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from protocol_model.engines.backward.facts import Cube
from protocol_model.engines.backward.guesses import Guesser
from protocol_model.engines.backward.likenesses import Likenesses
from protocol_model.engines.backward.samples import Samples
from protocol_model.engines.backward.steps import Breach, Steps
from protocol_model.engines.bounded.solver import OutOfGuesses
from protocol_model.engines.guessing import Support
from protocol_model.engines.runs.shortening import shortened
from protocol_model.engines.runs.stepper import Stepper
from protocol_model.engines.search import Limits, Moves
from protocol_model.spec.system import Goal, System

_WIDE, _MANY_WIDE = 10, 30
"""A lemma of more facts than the first number is wide."""


class Sprawling(OutOfGuesses):
    """To say "for some member" takes a fact about each, and a lemma for each way to choose them."""


class BackwardSearch:
    """What it learns about one goal, it uses for the next."""

    def __init__(
        self, system: System, seed: int, limits: Limits, remembered: Iterable[Cube] = ()
    ) -> None:
        self.guesses = 0
        self.proved: list[Cube] = []
        self._wide = Counter[Goal]()
        self._seed, self._limits = seed, limits
        self._stepper = Stepper(system)
        self._likenesses = Likenesses(system)
        self._steps = Steps(system, limits)
        self._guessed: dict[Cube, list[Cube]] = {}
        """The lemmas that are neither proved nor refuted, each with a few likenesses."""
        self._rests_on = Support[Goal, Cube]()
        for lemma in remembered:
            self._assume(lemma)

    @cached_property
    def _samples(self) -> Samples:
        """None are needed while the remembered lemmas are enough."""
        return Samples(self._stepper, self._likenesses, self._seed, self._limits)

    @cached_property
    def _guesser(self) -> Guesser:
        return Guesser(self._stepper.system, self._samples)

    def run_to(self, goal: Goal, most_guesses: int) -> Moves | None:
        """None if there is no run. If it is out of guesses, another call goes on from there."""
        unchecked: list[Cube | Goal] = []
        while unchecked := unchecked or self._rests_on.unchecked([goal]):
            answer = self._steps.into(unchecked[0])
            if not isinstance(answer, Breach):
                self._rests_on[unchecked.pop(0)] = answer
                continue
            if self.guesses >= most_guesses:
                raise OutOfGuesses(most_guesses)
            self.guesses += 1
            if (lemma := self._guesser.guess(answer.before)) is not None:
                self._assume(lemma)
            elif unchecked[0] is goal:
                return shortened(self._stepper, self._samples.run_with(answer), goal)
            else:
                self._samples.follow(answer)
            if self._drop_refuted():
                unchecked = []
            if lemma and len(lemma) > _WIDE:
                self._wide[goal] += 1
                if self._wide[goal] == _MANY_WIDE:
                    raise Sprawling(self.guesses)
        self._grant(set(self._rests_on.needed([goal])))
        return None

    def _assume(self, lemma: Cube) -> None:
        self._guessed[lemma] = [cube for cube, _ in self._likenesses.few_of(lemma)]
        self._steps.assume(lemma, self._likenesses.many_of(lemma))

    def _drop_refuted(self) -> bool:
        refuted = {
            lemma
            for batch in self._samples.news()
            for lemma, cubes in self._guessed.items()
            if any(map(batch.within, cubes))
        }
        for lemma in [each for each in self._guessed if each in refuted]:
            self._steps.retract(lemma)
            del self._guessed[lemma]
        if refuted:
            self._rests_on.drop(refuted)
        return bool(refuted)

    def _grant(self, proved: set[Cube | Goal]) -> None:
        for lemma in [each for each in self._guessed if each in proved]:
            self._steps.grant(lemma)
            self.proved.append(lemma)
            del self._guessed[lemma]
        self._rests_on = Support(
            (each, [lemma for lemma in lemmas if lemma in self._guessed])
            for each, lemmas in self._rests_on.items()
            if isinstance(each, Goal) or each in self._guessed
        )
