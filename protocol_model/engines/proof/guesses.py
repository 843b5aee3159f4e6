"""Guesses a lemma: the fewest facts of a pattern that no known state shows together."""

from collections.abc import Iterator, Mapping
from itertools import accumulate, islice, starmap

from protocol_model.engines.bounded.circuit import Wire
from protocol_model.engines.guessing import unseen_parts, without
from protocol_model.engines.proof import patterns
from protocol_model.engines.proof.bit_parallel import BitParallel
from protocol_model.engines.proof.finite_instance import FiniteInstance
from protocol_model.engines.proof.invariants import Invariant, in_order
from protocol_model.engines.proof.patterns import Pattern, Placing, members_of, placings
from protocol_model.engines.proof.reasons import Fact
from protocol_model.engines.proof.samples import Samples
from protocol_model.spec import terms
from protocol_model.spec.knowledge import Values
from protocol_model.spec.terms import Op, Param, Quantified, Read, Term
from protocol_model.spec.types import Sort

_SCARCE = 1000
"""Fewer samples than this say little about what else can be so in them."""
_MOST_PARTS = 12
_MOST_ATTEMPTS = 5000
"""To find the fewest facts. After that, a pattern from which none can be dropped will do."""


class Guesser:
    def __init__(self, model: FiniteInstance, samples: Samples) -> None:
        self._model = model
        self._samples = samples
        self._origins: dict[Invariant, Pattern] = {}
        self._unprovable: list[Pattern] = []
        self._given_up: set[Invariant] = set()
        self._scrutinised: set[frozenset[Fact]] = set()

    def give_up(self, invariant: Invariant) -> None:
        """Never again guess this invariant, though no sample refutes it."""
        self._given_up.add(invariant)
        core = self._origins.get(invariant)
        # If the invariant says just what its pattern does, all that is stronger is hopeless too.
        if core and invariant == patterns.invariant_against(patterns.condition(core)):
            self._unprovable.append(core)

    def guesses(self, pattern: Pattern) -> Iterator[Invariant]:
        """Invariants that rule the pattern out, simplest first. None if it is known to occur."""
        # A fact about all members makes a lemma that says "for some", which Z3 may not decide. One
        # about a particular submitter, say, tends to need a lemma for each of the others.
        plain = [fact for fact in pattern if not isinstance(fact.term, Quantified)]
        general = [fact for fact in plain if not self._is_particular(fact)]
        unseen = next((f for f in (general, plain, pattern) if self._lacking(f, ()) is None), ())
        for core in map(self._widen, self._likeliest(unseen) if unseen else ()):
            body = patterns.condition(core)
            invariant = patterns.invariant_against(body)
            for index in patterns.bounded_indices(body):
                wider = patterns.invariant_against(patterns.for_any(index, body))
                if wider not in self._given_up and not self._samples.refute(wider):
                    invariant, body = wider, patterns.for_any(index, body)
            self._origins[invariant] = core
            yield invariant

    def occurrences(
        self, pattern: Pattern, members: list[Param]
    ) -> Iterator[tuple[Placing, BitParallel, int]]:
        for placing in placings(members, self._model.sizes):
            wires = [self._wire(fact, placing) for fact in pattern]
            for batch in self._samples.batches:
                bits = batch.all
                for wire in wires:
                    bits = batch[wire] if bits is batch.all else bits & batch[wire]
                    if not bits:
                        break
                else:
                    yield placing, batch, bits

    def _wire(self, fact: Fact, placing: Placing) -> Wire:
        return self._model.holds(terms.among(terms.bind(fact.term, placing), fact.values))

    def _lacking(self, part: Pattern, whole: Pattern) -> list[int] | None:
        """If `part` occurs: the indices of the few facts of `whole` that one such place lacks."""
        for placing, batch, bits in self.occurrences(part, members_of(part)):
            completed = patterns.complete(placing, members_of(whole))
            missing = []
            for index, fact in enumerate(whole):
                if narrowed := bits & batch[self._wire(fact, completed)]:
                    bits = narrowed
                else:
                    missing.append(index)
            return missing
        if any(_implies(known, part, self._model.sizes) for known in self._unprovable):
            return [index for index, fact in enumerate(whole) if fact not in part]
        return None

    def _likeliest(self, pattern: Pattern) -> Iterator[Pattern]:
        """Two rare things about unrelated members are seldom sampled together, yet can both be."""
        loose, any_linked = [], False
        for part in islice(
            unseen_parts(pattern, self._lacking, _cost, _MOST_ATTEMPTS), _MOST_PARTS
        ):
            if whole := patterns.linked(part, pattern):
                any_linked = True
                yield whole
            else:
                loose.append(part)
        if not any_linked:
            yield from loose

    def _widen(self, pattern: Pattern) -> Pattern:
        facts, was_linked = patterns.merged(pattern), patterns.is_linked(pattern)
        for term in [*facts]:
            if isinstance(term.type, Sort) and not self._is_particular(Fact(term, facts[term])):
                continue
            possible = self._possible(term)
            for value in sorted(possible - facts[term]):
                wider = {**facts, term: facts[term] | {value}}
                if wider[term] == possible:
                    del wider[term]
                tried = [*starmap(Fact, wider.items())]
                if patterns.is_linked(tried) >= was_linked and self._lacking(tried, ()) is None:
                    facts = wider
        return [*starmap(self._for_any_size, facts.items())]

    def _for_any_size(self, term: Term, values: Values) -> Fact:
        """A total or an unlimited number has no top but that which this instance gives it."""
        is_total = isinstance(term, Quantified) and term.op is Op.PLUS
        if is_total and values == {each for each in self._possible(term) if each >= min(values)}:
            return Fact(terms.less(term, terms.const(int, min(values))), frozenset({0}))
        is_unlimited = isinstance(term, Read) and self._model.instance.is_unlimited(term.variable)
        if is_unlimited and max(self._possible(term)) in values:
            return Fact(terms.among(term, self._possible(term) - values), frozenset({0}))
        return Fact(term, values)

    def _possible(self, term: Term) -> Values:
        return frozenset(
            self._model.options(terms.bind(term, patterns.complete({}, in_order(term.free))))
        )

    def _is_particular(self, fact: Fact) -> bool:
        """Whether it tells the members of a bounded sort apart."""
        if not isinstance(fact.term.type, Sort):
            return False
        return fact.values not in ({0}, self._possible(fact.term) - {0})

    def survives_scrutiny(self, guess: Invariant) -> bool:
        """Where few samples come within one fact of refuting the guess, walk on from these."""
        core = self._origins[guess]
        nearly = (without(core, fact) for fact in core)
        for part in (part for part in nearly if frozenset(part) not in self._scrutinised):
            self._scrutinised.add(frozenset(part))
            if self._is_scarce(part):
                found = self.occurrences(part, members_of(part))
                if best := max(found, key=lambda each: each[2].bit_count(), default=None):
                    self._samples.look_around(*best[1:])
        return not self._samples.refute(guess)

    def _is_scarce(self, pattern: Pattern) -> bool:
        counts = (bits.bit_count() for _, _, bits in self.occurrences(pattern, members_of(pattern)))
        return all(so_far < _SCARCE for so_far in accumulate(counts))


def _cost(pattern: Pattern) -> int:
    return 4 * len(pattern) + 3 * len(members_of(pattern))


def _implies(known: Pattern, part: Pattern, sizes: Mapping[Sort, int]) -> bool:
    first = patterns.complete({}, members_of(known))
    facts = {terms.bind(term, first): values for term, values in known}
    return any(
        all(
            (placed := terms.bind(term, placing)) in facts and facts[placed] <= values
            for term, values in part
        )
        for placing in placings(members_of(part), sizes)
    )
