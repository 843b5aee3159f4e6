"""Judges whether a run, made step by step by the interpreter, really breaks a property."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from protocol_model.engines.graph.python_code import compile_moves
from protocol_model.engines.liveness.fairness import Obligation, obligation
from protocol_model.engines.search import Moves
from protocol_model.spec.instance import Index
from protocol_model.spec.interpreter import Firing, State
from protocol_model.spec.model import Fairness
from protocol_model.spec.properties import Liveness, NeverStuck, Property, Safety, Watch
from protocol_model.spec.system import Goal, Move, System


@dataclass(frozen=True)
class Run:
    first: State
    firings: Sequence[Firing]
    loop: int | None = None

    @property
    def states(self) -> list[State]:
        return [self.first, *(firing.after for firing in self.firings)]

    def instants(self, watch: Watch, subjects: Index) -> list[int]:
        """When a situation arises: 2n in the state after n steps, 2n + 1 during the next step."""
        if watch.situation.event is None:
            return [2 * n for n, state in enumerate(self.states) if state.shows(watch, subjects)]
        return [2 * n + 1 for n, step in enumerate(self.firings) if step.shows(watch, subjects)]


def fire(state: State, move: Move) -> Firing | None:
    possible = state.firings(move.action, move.arguments)
    return next((each for each in possible if each.path is move.path), None)


def perform(system: System, moves: Moves, loop: int | None = None) -> Run | None:
    """The run that an engine has found, unless one of its moves is impossible."""
    first = state = State.first(system.definition)
    firings = []
    for number in moves:
        if not (firing := fire(state, system.moves[number])):
            return None
        firings.append(firing)
        state = firing.after
    return Run(first, firings, loop)


def failure(system: System, prop: Property, run: Run) -> str | None:
    """How the run breaks the property, in the property's words; None if it does not."""
    if isinstance(prop, Safety):
        last = run.firings[-1] if run.firings else run.first
        return next((each.description for each in prop.never if last.shows(Watch(each))), None)
    for subjects in system.instance.indices(sort for _, sort in prop.subjects):
        if isinstance(prop, Liveness) and _starves(prop, run, subjects):
            often = "Again and again: " if prop.again_and_again else ""
            return _sentence(system, prop, subjects, often, "This never follows")
        if isinstance(prop, NeverStuck) and _is_stuck(system, prop, run, subjects):
            return _sentence(system, prop, subjects, "", "It is stuck, as this cannot follow")
    return None


def _sentence(
    system: System, prop: Liveness | NeverStuck, subjects: Index, lead: str, link: str
) -> str:
    names = ", ".join(
        f"{sort.name.lower()}: {system.instance.label(sort, number)}"
        for (_, sort), number in zip(prop.subjects, subjects, strict=True)
    )
    premise = prop.whenever.description.removesuffix(".") + (f" [{names}]" if names else "")
    goals = " Nor this: ".join(each.description for each in prop.eventually)
    return f"{lead}{premise}. {link}: {goals}"


def _starves(prop: Liveness, run: Run, subjects: Index) -> bool:
    if run.loop is None or not 0 <= run.loop <= len(run.firings):
        return False
    premise, *goals = prop.watches
    last_goal = max((at for goal in goals for at in run.instants(goal, subjects)), default=-1)
    # A goal during the very step of the premise may have come before it, so it does not count.
    earliest = 2 * run.loop if prop.again_and_again else last_goal + (last_goal % 2 == 0)
    return (
        last_goal < 2 * run.loop
        and any(at >= earliest for at in run.instants(premise, subjects))
        and _is_fair_cycle(run.states[run.loop :], run.firings[run.loop :], prop)
    )


def _is_fair_cycle(states: Sequence[State], firings: Sequence[Firing], prop: Liveness) -> bool:
    if states[0].values != states[-1].values or any(each.path.effects.rare for each in firings):
        return False
    due = [due_in(state) for state in states]
    met = {obligation(each.action, each.arguments) for each in filter(_counts, firings)}
    unmet = set().union(*due) - met
    return not any(
        each[0].fairness is Fairness.STRONG or all(each in here for here in due)
        for each in unmet
        if not each[0].may_stop(prop.without)
    )


def _counts(firing: Firing) -> bool:
    return not firing.path.effects.rare and firing.after.values != firing.before.values


def due_in(state: State) -> set[Obligation]:
    """`Obligations.due`, for one state: the fair actions that change it, however their free
    choices are answered, and those that only wait for urgent steps to end."""
    weights: dict[Obligation, float] = defaultdict(float)
    for firing in filter(_counts, state.all_firings()):
        if firing.action.fairness is not Fairness.NONE:
            weights[firing.action, firing.arguments] += 0.5 ** len(firing.path.answers)
    due = {obligation(*step) for step, weight in weights.items() if weight >= 1}
    if any(action.urgent for action, _ in due) and not _comes_back(state):
        indices = state.definition.instance.indices
        due |= {
            obligation(action, arguments)
            for action in state.definition.paths
            if action.waits_out_urgent_steps
            for arguments in indices(each.type for each in action.params)
        }
    return due


def _comes_back(start: State) -> bool:
    """Whether urgent steps alone can lead back to it."""
    reached, pending = [], [start]
    for state in pending:
        for firing in state.all_firings():
            values = firing.after.values
            if firing.action.urgent and values != state.values and values not in reached:
                reached.append(values)
                pending.append(firing.after)
    return start.values in reached


def _is_stuck(system: System, prop: NeverStuck, run: Run, subjects: Index) -> bool:
    end = 2 * len(run.firings)
    if not {end - 1, end} & set(run.instants(prop.watches[0], subjects)):
        return False
    state = run.states[-1]
    packed = sum(state.get(c.variable, *c.index) << c.offset for c in system.cells.values())
    return not _can_reach(system, packed, system.goal(prop.watches[1:], subjects))


def _can_reach(system: System, start: int, goal: Goal) -> bool:
    usual = {n for n, move in enumerate(system.moves) if not move.path.effects.rare}
    each_move = [Goal(goal.in_state, {n: goal.in_move[n]}) for n in usual & goal.in_move.keys()]
    expand = compile_moves(system, each_move or [Goal(goal.in_state, {})])
    queue, seen = [start], {start}
    for state in queue:
        met: dict[int, int | None] = {}
        successors = {n: after for n, after in expand(state, met) if n in usual}
        if any(move is None or move in successors for move in met.values()):
            return True
        queue += set(successors.values()) - seen
        seen.update(successors.values())
    return False
