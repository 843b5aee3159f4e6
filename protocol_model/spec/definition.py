"""A model's definition: every action as paths, for any number of members of the open sorts."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from protocol_model.spec import terms
from protocol_model.spec.deadline import stop_if_late
from protocol_model.spec.expressions import Expr, as_condition
from protocol_model.spec.instance import Instance
from protocol_model.spec.knowledge import Domains, Knowledge, Values
from protocol_model.spec.model import SLOW_TIMERS, Action, Model
from protocol_model.spec.overflow import stop_at_tops
from protocol_model.spec.paths import (
    Decision,
    Effects,
    Occurrence,
    Overflow,
    Path,
    explore,
    flatten,
)
from protocol_model.spec.properties import Liveness, Property, Watch
from protocol_model.spec.run import Blocked, Context, Run, current
from protocol_model.spec.simplify import simplify
from protocol_model.spec.terms import Param, Term
from protocol_model.spec.types import NETWORK, OBSERVER, Declaration, ModelError, Sort
from protocol_model.spec.users_code import is_users, prepare
from protocol_model.spec.widening import trace_until_stable


@dataclass(frozen=True, eq=False)
class Definition:
    instance: Instance
    properties: Sequence[Property]
    paths: Mapping[Action, Sequence[Path]]
    """Only the actions that the instance's settings allow at all."""
    domains: Mapping[Declaration, Values]
    """What each variable and table keeps to. For an open sort, 1 and 2 stand for any member."""
    in_state: Mapping[Watch, Term]
    """When each watched situation that has no event arises."""
    unused: Set[object] = frozenset()
    """The replaced rules that nothing calls here, and the added actions that never can happen."""

    @property
    def variables(self) -> list[Declaration]:
        """Those that can change. All others have been folded away."""
        changing = (v for v, values in self.domains.items() if len(values) > 1 and not v.constant)
        return sorted(changing, key=lambda variable: variable.name)

    @property
    def overflows(self) -> list[Overflow]:
        """Those that some path allows for. A search tells whether any can be reached."""
        paths = (path for found in self.paths.values() for path in found)
        return list(dict.fromkeys(each for path in paths for each in path.effects.overflows))


def subject(name: str, sort: Sort) -> Param:
    """The parameter that is free in a watch's terms."""
    return terms.param(sort, f"?{name}")


def define(
    model: Model,
    instance: Instance,
    properties: Sequence[Property] = (),
    *,
    unconstrained: bool = False,
) -> Definition:
    """Run every action symbolically.

    A variable is taken to keep its first value until some path gives it another, so rules for what
    the instance does not switch on cost nothing. With `unconstrained`, the paths cover every state,
    reachable or not.
    """
    domains = Domains(instance, model.related, unconstrained=unconstrained)
    watches = list(dict.fromkeys(watch for each in properties for watch in each.watches))
    replacements, fields = model.replacements(), model.fields()
    called: set[object] = set()
    _refuse_unknown_actors(model, properties)
    for watch in watches:
        prepare(watch.situation.predicate)

    def context() -> Context:
        return Context(Knowledge(domains), replacements, partial(_hits, watches), fields, called)

    paths = _yield_to_urgent(
        trace_until_stable(model.actions, domains, lambda action: _paths(action, context()))
    )
    in_state = Run(context(), ()).call(
        lambda: {watch: _arises(watch, ()) for watch in watches if watch.situation.event is None}
    )
    impossible = set(model.actions) - paths.keys()
    unused = (replacements.keys() - called) | (impossible - set(model.base))
    _refuse_namesakes([each for each in domains.found if not each.constant], "variables")
    _refuse_namesakes(model.actions, "actions")
    _refuse_unknown_owners(model, domains.found)
    return Definition(instance, properties, paths, domains.found, in_state, unused)


def _refuse_unknown_owners(model: Model, variables: Iterable[Declaration]) -> None:
    owners = [*sorted({action.actor for action in model.actions}), NETWORK, OBSERVER]
    for each in variables:
        if each.owner not in (None, *owners):
            raise ModelError(f"the owner of {each.name} must be one of {owners}", each.origin)


def _refuse_unknown_actors(model: Model, properties: Sequence[Property]) -> None:
    actors = [*sorted({action.actor for action in model.actions}), SLOW_TIMERS]
    for each in properties:
        if isinstance(each, Liveness) and not set(each.without) <= set(actors):
            raise ModelError(f"{each.name}: without= must be a list of some of {actors}")


def _refuse_namesakes(things: Sequence[Declaration | Action], what: str) -> None:
    first: dict[str, Declaration | Action] = {}
    for each in sorted(things, key=lambda each: is_users(each.origin.file)):
        if first.setdefault(each.name, each) is not each:
            raise ModelError(f"two {what} are named {each.name}", each.origin)


def _paths(action: Action, context: Context) -> list[Path]:
    for member in action.params:
        context.domains.members(member.type)

    merged: dict[tuple[int, ...], Term] = {}

    def attempt(script: Sequence[bool]) -> tuple[Sequence[Decision], Effects | None]:
        stop_if_late()
        run = Run(context, script)
        run.merged = merged
        try:
            if run.call(lambda: action(*map(Expr, action.params))) is not None:
                raise ModelError(
                    "an action returns nothing: a guard is require(...)", action.origin
                )
        except Blocked:
            return run.decisions, None
        except RecursionError as error:
            cause = f"{action.name} never ends. A replacement calls the old rule as rule.original"
            raise ModelError(cause).with_traceback(error.__traceback__) from None
        return run.decisions, run.effects()

    return [part for path in flatten(explore(attempt)) for part in stop_at_tops(path)]


def _enabled(paths: Sequence[Path], tested: int = 0) -> Term:
    """When some path can be taken. Tests that go both ways cancel out."""
    ways = []
    for tests, alike in groupby(paths, lambda path: path.guard[tested : tested + 1]):
        ways.append(terms.conjoin((*tests, _enabled(list(alike), tested + 1)) if tests else ()))
    return simplify(terms.disjoin(ways))


def _yield_to_urgent(paths: Mapping[Action, list[Path]]) -> dict[Action, list[Path]]:
    urgent = terms.disjoin(
        terms.exists(action.params, _enabled(found))
        for action, found in paths.items()
        if action.urgent
    )
    calm = () if urgent is terms.FALSE else (terms.negate(urgent),)
    return {
        action: found if action.urgent else [replace(p, guard=calm + p.guard) for p in found]
        for action, found in paths.items()
        if found
    }


def _hits(watches: Sequence[Watch], occurrence: Occurrence) -> dict[object, Term]:
    return {
        watch: _arises(watch, occurrence.arguments)
        for watch in watches
        if watch.situation.event is occurrence.event
    }


def _arises(watch: Watch, given: Sequence[Term]) -> Term:
    run, situation = current(), watch.situation
    subjects = {name: subject(name, sort) for name, sort in watch.subjects}
    arguments, ties, others = list(given), [], []
    for place, (name, kind) in enumerate(situation.parameters.items()):
        tied = name in subjects and subjects[name].type is kind
        if place < len(given):
            ties += [terms.equal(subjects[name], given[place])] if tied else []
        else:
            assert isinstance(kind, Sort)
            member = subjects[name] if tied else terms.param(kind, f"!{name}")
            arguments.append(member)
            others += [] if tied else [member]
    condition = run.merge(lambda: as_condition(situation(*map(Expr, arguments))))
    return run.knowledge.fold(terms.exists(others, terms.conjoin((*ties, condition))))
