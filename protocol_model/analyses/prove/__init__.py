"""`prove`: a verdict on each safety property for every number of slots, jobs and schedds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from protocol_model.analyses import scope
from protocol_model.analyses.check import Checked, definition_of, select_properties, with_warnings
from protocol_model.analyses.pools import PoolOptions, Setup, set_up_in_time
from protocol_model.analyses.prove.instances import check_given_pool, check_growing_pools
from protocol_model.analyses.results import Method, Result, Verdict
from protocol_model.engines.proof.lemmas import MOST_GUESSES
from protocol_model.engines.proof.obligations import Obligation
from protocol_model.engines.proof.prover import Arises, Proof, Prover, Stuck
from protocol_model.engines.proof.store import LemmaStore
from protocol_model.engines.proof.wording import state_condition, state_invariant
from protocol_model.engines.search import TIME_LIMIT, Limits
from protocol_model.errors import BadInput
from protocol_model.inputs.python_files import run_file
from protocol_model.options import Options
from protocol_model.protocol.layout import slot_has_the_wrong_parent
from protocol_model.spec import Property, Safety, deadline
from protocol_model.spec.definition import Definition
from protocol_model.spec.overflow import out_of_range
from protocol_model.spec.properties import Situation
from protocol_model.wording import counted

_FIRST_GUESSES = 60


@dataclass(frozen=True)
class ProveOptions(Options):
    properties: Sequence[str | Property] = ()
    """Names or objects. If none, the scenario's safety properties, or else all."""
    property_files: Sequence[Path] = ()
    lemma_files: Sequence[Path] = ()
    seed: int = 0
    timeout: float | None = None
    lemma_folder: Path | None = None
    """Where lemmas are kept for the next run."""


@dataclass(frozen=True)
class Certificate:
    lemmas: tuple[str, ...]
    obligations: Sequence[Obligation]


@dataclass(frozen=True)
class Proved:
    setup: Setup
    results: tuple[Result, ...]
    warnings: tuple[str, ...] = ()
    certificates: Mapping[str, Certificate] = field(default_factory=dict)
    """By the name of each property that holds or is vacuous."""
    setups: Mapping[str, Setup] = field(default_factory=dict)
    """By the name of each that is violated: the pool that its trace belongs to."""


def prove(
    pool: PoolOptions | None = None,
    options: ProveOptions | None = None,
    progress: Callable[[str], None] = lambda doing: None,
) -> Proved:
    """The pool's numbers of slots, jobs and schedds say where to look for a trace first."""
    pool, options = pool or PoolOptions(), options or ProveOptions()
    limits = Limits().within(options.timeout)
    setup = _of_any_size(pool, limits)
    props = _safety_properties(setup, options)
    hints = {name: s for path in options.lemma_files for name, s in _read_lemmas(path).items()}
    watched = [*props, *(Safety(name, "", [hint], hint) for name, hint in hints.items())]
    try:
        with deadline.until(lambda: limits.late):
            files = [*options.property_files, *options.lemma_files]
            definition = definition_of(setup, watched, files, of_any_size=True)
    except deadline.OutOfTime:
        covered = scope.describe_any_size(setup)
        cut = f"{covered}. Cut by {TIME_LIMIT} while the model was being built."
        return Proved(setup, tuple(_result(prop, Verdict.UNKNOWN, cut) for prop in props))
    setup = with_warnings(setup, definition, options.property_files)
    store = LemmaStore(options.lemma_folder, definition)
    prover = Prover(
        definition,
        [*hints.values()],
        options.seed,
        limits,
        excluded=slot_has_the_wrong_parent,
        remembered=store.read(),
    )
    attempts = {}
    for prop in props:
        progress(f"Proving {prop.name}")
        attempts[prop] = _attempt(prover, prop, _FIRST_GUESSES)
    # A false property can take far longer to give up on than to refute.
    stuck = [prop for prop in props if isinstance(attempts[prop].outcome, Stuck)]
    checks = check_given_pool(pool, stuck, options.property_files, limits, progress)
    for prop in stuck:
        if prop.name not in checks and attempts[prop].can_go_on:
            progress(f"Proving {prop.name}")
            attempts[prop] = _attempt(prover, prop, MOST_GUESSES)
    if definition.overflows and any(isinstance(a.outcome, Proof) for a in attempts.values()):
        progress("Proving that numbers stay in range")
        attempts = _within_range(prover, definition, attempts)
    store.write(prover.lemmas)
    arising = [prop for prop in props if isinstance(attempts[prop].outcome, Arises)]
    checks |= check_growing_pools(pool, arising, options.property_files, limits, progress)
    judge = _Judge(setup, definition)
    results = tuple(judge.result(c, attempts[c], checks.get(c.name)) for c in props)
    false = [name for name, hint in hints.items() if prover.has_seen(hint)]
    # A warning on the bound of --slots is not about a proof.
    warnings = [warning for warning in setup.warnings if "--slots" not in warning]
    return Proved(
        setup,
        results,
        (*warnings, *(f"The lemma {name} is false, and was not used." for name in false)),
        {
            prop.name: judge.certificate(attempt.outcome)
            for (prop, attempt), result in zip(attempts.items(), results, strict=True)
            if isinstance(attempt.outcome, Proof) and result.verdict is not Verdict.UNKNOWN
        },
        {name: checked.setup for name, checked in checks.items()},
    )


def _of_any_size(options: PoolOptions, limits: Limits) -> Setup:
    """A consumption policy still takes its number of claim ids from the number of slots."""
    has_ids = any(each.num_claims for each in set_up_in_time(options, limits).pool.slot_classes)
    slots = options.slots if has_ids else None
    unsized = replace(options, slots=slots, jobs=None, schedds=None)
    return set_up_in_time(unsized, limits, of_any_size=True)


def _result(prop: Safety, verdict: Verdict, scoped: str) -> Result:
    return Result(prop.name, prop.description, verdict, scoped, method=Method.INDUCTION)


def _safety_properties(setup: Setup, options: ProveOptions) -> list[Safety]:
    selected = select_properties(setup, options.properties, options.property_files)
    safety = [each for each in selected if isinstance(each, Safety)]
    if not safety or (options.properties and safety != selected):
        other = next(each for each in selected if not isinstance(each, Safety))
        raise BadInput(f"only safety properties can be proved, and {other.name} is not one")
    return safety


def _read_lemmas(path: Path) -> dict[str, Situation]:
    found = {name: each for name, each in run_file(path).items() if isinstance(each, Situation)}
    if not found:
        raise BadInput("the file defines no situation with @in_state", path)
    for name, situation in found.items():
        if situation.event is not None:
            raise BadInput(f"{name} is about an event, and a lemma must be about a state", path)
    return found


@dataclass(frozen=True)
class _Attempt:
    outcome: Proof | Arises | Stuck
    vacuous: bool = False

    @property
    def can_go_on(self) -> bool:
        return isinstance(self.outcome, Stuck) and self.outcome.can_go_on


def _attempt(prover: Prover, prop: Safety, guesses: int) -> _Attempt:
    outcome = prover.rule_out(prop.never, guesses)
    if not isinstance(outcome, Proof) or prover.has_seen(prop.matters_when):
        return _Attempt(outcome)
    match prover.rule_out([*prop.never, prop.matters_when], guesses):
        case Proof() as both:
            return _Attempt(both, vacuous=True)
        case Stuck() as stuck:
            doubt = "it is never violated, but whether its premise ever occurs is open"
            return _Attempt(replace(stuck, cause=f"{doubt}, as {stuck.cause}"))
    return _Attempt(outcome)


def _within_range(
    prover: Prover, definition: Definition, attempts: Mapping[Safety, _Attempt]
) -> dict[Safety, _Attempt]:
    """A proof says nothing of the steps past a top, so it must also show that there are none."""
    in_range = prover.rule_out([out_of_range])
    ends = " or ".join(map(str, definition.overflows))
    doubt = _Attempt(Stuck(f"it holds up to a step in which {ends}, and there may be one", None))

    def completed(attempt: _Attempt) -> _Attempt:
        if not isinstance(proof := attempt.outcome, Proof):
            return attempt
        if not isinstance(in_range, Proof):
            return doubt
        lemmas = dict.fromkeys([*proof.lemmas, *in_range.lemmas])
        both = Proof([*lemmas], [*proof.obligations, *in_range.obligations])
        return replace(attempt, outcome=both)

    return {prop: completed(attempt) for prop, attempt in attempts.items()}


@dataclass(frozen=True)
class _Judge:
    setup: Setup
    definition: Definition

    def certificate(self, proof: Proof) -> Certificate:
        lemmas = tuple(state_invariant(lemma, self.definition) for lemma in proof.lemmas)
        return Certificate(lemmas, proof.obligations)

    def result(self, prop: Safety, attempt: _Attempt, violation: Checked | None) -> Result:
        if violation:
            return next(each for each in violation.results if each.property == prop.name)
        verdict, how = self._verdict(prop, attempt)
        return _result(prop, verdict, f"{scope.describe_any_size(self.setup)}. {how}")

    def _verdict(self, prop: Safety, attempt: _Attempt) -> tuple[Verdict, str]:
        match attempt.outcome:
            case Stuck() as stuck:
                return Verdict.UNKNOWN, f"No proof: {stuck.cause}.{self._gap(stuck)}"
            case Arises(sizes=sizes):
                members = ", ".join(counted(n, sort.name.lower()) for sort, n in sizes.items())
                return Verdict.UNKNOWN, (
                    f"No proof: a random run violates it with {members}, each of any kind, "
                    "but no trace was found in a pool that the options can describe."
                )
        if self.setup.gaps:
            gaps = " ".join(self.setup.gaps)
            return Verdict.UNKNOWN, f"Proved of the model, but that is no pass. {gaps}"
        if attempt.vacuous:
            return Verdict.VACUOUS, f"Proved never to occur: {prop.matters_when.description}"
        return Verdict.HOLDS, "Proved by induction."

    def _gap(self, stuck: Stuck) -> str:
        if (gap := stuck.gap) is None:
            return ""
        if gap.invariant is None or gap.when is None:
            return f" Induction fails at the step {gap.action.name}."
        broken = state_invariant(gap.invariant, self.definition)
        when = state_condition(gap.when, self.definition)
        return (
            f' Induction fails at the step {gap.action.name}, which breaks "{broken}" when {when}.'
        )
