"""Induction as a method of `check`: in this very pool, or for any size, which covers it too."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import product
from typing import TYPE_CHECKING

from protocol_model.analyses.check.evidence import Evidence, met_by, tried_by
from protocol_model.analyses.check.methods import Inquiry
from protocol_model.analyses.results import Method
from protocol_model.protocol.layout import slot_has_the_wrong_parent
from protocol_model.spec.deadline import OutOfTime
from protocol_model.spec.definition import Definition
from protocol_model.spec.interpreter import State
from protocol_model.spec.overflow import out_of_range
from protocol_model.spec.properties import Safety, Situation, Watch
from protocol_model.spec.system import Goal, System

if TYPE_CHECKING:
    from protocol_model.engines.backward import BackwardSearch
    from protocol_model.engines.proof.prover import Prover

_GUESSES_IN_POOL = (300, 2000)
_GUESSES = (40, 600)
"""Each goal gets the first number before any gets the second, so a hard one starves no other."""
_IN_RANGE = "that numbers stay in range"


def by_induction_in_pool(inquiry: Inquiry, known: Evidence, *, most: int = 6000) -> Evidence:
    """It makes at `most` so many guesses. Kept lemmas may only save time: unless they lead to a
    proof of all, it starts afresh, so that no trace depends on them."""
    from protocol_model.engines.backward import BackwardSearch
    from protocol_model.engines.backward.store import CubeStore
    from protocol_model.engines.bounded.solver import Undecided

    system, seed, limits = inquiry.system, inquiry.options.seed, inquiry.limits
    impossible = (n for n, goal in enumerate(system.goals) if goal.impossible)
    found = Evidence(never=dict.fromkeys(impossible, Method.INDUCTION))
    if not (sought := (known | found).open_goals(system)):
        return found
    store = CubeStore(inquiry.options.lemma_folder, system)
    if remembered := store.read():
        search = BackwardSearch(system, seed, limits, remembered)
        with suppress(Undecided):
            if all(search.run_to(goal, _GUESSES_IN_POOL[0]) is None for goal in sought):
                store.write(search.proved)
                places = map(system.goals.index, sought)
                return found | Evidence(never=dict.fromkeys(places, Method.INDUCTION))
    search = BackwardSearch(system, seed, limits)
    found |= _goal_by_goal(search, inquiry, known | found, most)
    if all(system.goals.index(goal) in found.never for goal in sought):
        store.write(search.proved)
    return found


def _goal_by_goal(
    search: "BackwardSearch", inquiry: Inquiry, known: Evidence, most: int
) -> Evidence:
    from protocol_model.engines.backward import Sprawling
    from protocol_model.engines.bounded.solver import OutOfGuesses, Undecided

    system, method, found = inquiry.system, Method.INDUCTION, Evidence()
    for guesses, (goal, (name, situations)) in product(
        _GUESSES_IN_POOL, _situations(system).items()
    ):
        if goal not in (known | found).open_goals(system):
            continue
        inquiry.tell(f"Proving {name}")
        try:
            run = search.run_to(goal, min(search.guesses + guesses, most))
        except Undecided as limit:
            if isinstance(limit, Sprawling) and _never_at_any_size(inquiry, goal, situations):
                found |= Evidence(never={system.goals.index(goal): method})
                continue
            ended = f"No proof: the search was ended by {limit}."
            found |= Evidence(tried=tried_by(system, [goal], method, ended))
            if isinstance(limit, OutOfGuesses):
                continue
            break
        if run is None:
            found |= Evidence(never={system.goals.index(goal): method})
        else:
            found |= Evidence(met_by(system, {goal: run}, method, is_shortest=False))
    return found


def _never_at_any_size(inquiry: Inquiry, goal: Goal, situations: Sequence[Situation]) -> bool:
    """A short attempt, whose lemmas can say "for some". It knows nothing of this pool's tops."""
    from protocol_model.engines.proof.prover import Proof

    queries = (each for each in inquiry.system.queries if goal in (each.violation, each.premise))
    if not (props := [each.property for each in queries]):
        return False
    with suppress(OutOfTime), _prover(inquiry, inquiry.of_any_size(props)) as prover:
        return isinstance(prover.rule_out(situations, _GUESSES[0]), Proof)
    return False


@contextmanager
def _prover(inquiry: Inquiry, definition: Definition) -> Iterator["Prover"]:
    from protocol_model.engines.proof.prover import Prover
    from protocol_model.engines.proof.store import LemmaStore

    is_ill_formed = State.first(inquiry.system.definition).shows(Watch(slot_has_the_wrong_parent))
    store = LemmaStore(inquiry.options.lemma_folder, definition)
    yield (
        prover := Prover(
            definition,
            seed=inquiry.options.seed,
            limits=inquiry.limits,
            excluded=None if is_ill_formed else slot_has_the_wrong_parent,
            stand_alone=False,
            remembered=store.read(),
        )
    )
    store.write(prover.lemmas)


def by_induction(inquiry: Inquiry, known: Evidence) -> Evidence:
    from protocol_model.engines.proof.prover import Arises, Proof, Stuck

    system = inquiry.system
    sought = known.open_goals(system)
    never = [goal for goal in sought if goal.impossible]
    left = {goal: each for goal, each in _situations(system).items() if goal in sought}
    stuck: dict[Goal, Stuck] = {}
    with _prover(inquiry, system.definition) as prover:
        for guesses, (goal, (name, situations)) in product(_GUESSES, left.items()):
            if goal in never or (goal in stuck and not stuck[goal].can_go_on):
                continue
            inquiry.tell(f"Proving {name}")
            match prover.rule_out(situations, guesses):
                case Proof():
                    never.append(goal)
                case Stuck() as outcome:
                    stuck[goal] = outcome
                case Arises():
                    stuck[goal] = Stuck("it can happen in a pool of another size", None)
    place = system.goals.index
    return Evidence(
        never=dict.fromkeys(map(place, never), Method.INDUCTION),
        tried={
            place(goal): {Method.INDUCTION: f"No proof: {s.cause}."} for goal, s in stuck.items()
        },
    )


def proved_for_any_size(inquiry: Inquiry, definition: Definition) -> list[Safety]:
    """The properties for which a short attempt is enough."""
    from protocol_model.engines.proof.prover import Proof

    with _prover(inquiry, definition) as prover:

        def is_proved(name: str, situations: Sequence[Situation]) -> bool:
            inquiry.tell(f"Proving {name}, for any size")
            return isinstance(prover.rule_out(situations, _GUESSES[0]), Proof)

        if definition.overflows and not is_proved(_IN_RANGE, [out_of_range]):
            return []
        props = (each for each in definition.properties if isinstance(each, Safety))
        return [prop for prop in props if is_proved(prop.name, prop.never)]


def _situations(system: System) -> Mapping[Goal, tuple[str, Sequence[Situation]]]:
    """That numbers stay in range often follows from a total, so those come first."""
    from protocol_model.engines.proof.sums import totals_in

    def lacks_total(never: Sequence[Situation]) -> bool:
        in_state = system.definition.in_state
        return not totals_in(in_state[Watch(each)] for each in never if each.event is None)

    props = {query: query.property for query in system.queries}
    violations = {query.violation: (prop.name, prop.never) for query, prop in props.items()}
    return {
        **{goal: each for goal, each in violations.items() if not lacks_total(each[1])},
        system.overflow: (_IN_RANGE, [out_of_range]),
        **violations,
        **{q.premise: (f"{p.name} vacuous", [p.matters_when]) for q, p in props.items()},
    }
