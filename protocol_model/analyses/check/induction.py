"""Induction as a method of `check`: in this very pool, or for any size, which covers it too."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product

from protocol_model.analyses.check.evidence import Evidence, met_by, tried_by
from protocol_model.analyses.check.methods import Inquiry
from protocol_model.analyses.results import Method
from protocol_model.protocol.layout import slot_has_the_wrong_parent
from protocol_model.spec.interpreter import State
from protocol_model.spec.overflow import out_of_range
from protocol_model.spec.properties import Situation, Watch
from protocol_model.spec.system import Goal, System

_GUESSES_IN_POOL = (300, 2000)
_GUESSES = (40, 600)
"""Each goal gets the first number before any gets the second, so a hard one starves no other.
But nothing holds unless numbers stay in range, so that goal gets the second at once."""


def by_induction_in_pool(inquiry: Inquiry, known: Evidence) -> Evidence:
    from protocol_model.engines.backward import BackwardSearch
    from protocol_model.engines.bounded.solver import OutOfGuesses, Undecided

    system = inquiry.system
    search = cache(lambda: BackwardSearch(system, inquiry.options.seed, inquiry.limits))
    found = Evidence(
        never={n: Method.INDUCTION for n, g in enumerate(system.goals) if g.impossible}
    )
    for guesses, (goal, (name, _)) in product(_GUESSES_IN_POOL, _situations(system).items()):
        if goal not in (known | found).open_goals(system):
            continue
        inquiry.tell(f"Proving {name}")
        try:
            run = search().run_to(goal, guesses)
        except Undecided as cause:
            ended = f"No proof: the search was ended by {cause}."
            found |= Evidence(tried=tried_by(system, [goal], Method.INDUCTION, ended))
            if isinstance(cause, OutOfGuesses):
                continue
            break
        if run is None:
            found |= Evidence(never={system.goals.index(goal): Method.INDUCTION})
        else:
            found |= Evidence(met_by(system, {goal: run}, Method.INDUCTION, is_shortest=False))
    return found


def by_induction(inquiry: Inquiry, known: Evidence) -> Evidence:
    from protocol_model.engines.proof.prover import Arises, Proof, Prover, Stuck
    from protocol_model.engines.proof.store import LemmaStore

    system, definition = inquiry.system, inquiry.system.definition
    is_ill_formed = State.first(definition).shows(Watch(slot_has_the_wrong_parent))
    excluded = None if is_ill_formed else slot_has_the_wrong_parent
    store = LemmaStore(inquiry.options.lemma_folder, definition)
    prover = Prover(
        definition,
        seed=inquiry.options.seed,
        limits=inquiry.limits,
        excluded=excluded,
        stand_alone=False,
        remembered=store.read(),
    )
    sought = known.open_goals(system)
    never = [goal for goal in sought if goal.impossible]
    left = {goal: each for goal, each in _situations(system).items() if goal in sought}
    stuck: dict[Goal, Stuck] = {}
    for guesses in _GUESSES:
        for goal, (name, situations) in left.items():
            if goal in never or (goal in stuck and not stuck[goal].can_go_on):
                continue
            inquiry.tell(f"Proving {name}")
            match prover.rule_out(situations, _GUESSES[-1] if goal is system.overflow else guesses):
                case Proof():
                    never.append(goal)
                case Stuck() as outcome:
                    stuck[goal] = outcome
                case Arises():
                    stuck[goal] = Stuck("it can happen in a pool of another size", None)
    store.write(prover.lemmas)
    place = system.goals.index
    return Evidence(
        never=dict.fromkeys(map(place, never), Method.INDUCTION),
        tried={
            place(goal): {Method.INDUCTION: f"No proof: {s.cause}."} for goal, s in stuck.items()
        },
    )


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
        system.overflow: ("that numbers stay in range", [out_of_range]),
        **violations,
        **{q.premise: (f"{p.name} vacuous", [p.matters_when]) for q, p in props.items()},
    }
