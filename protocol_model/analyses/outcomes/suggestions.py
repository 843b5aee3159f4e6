"""The smallest changes of knobs that cure the violations. Each is tried on the same request."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

from protocol_model.allocation.pool import Pool, SlotType
from protocol_model.analyses.outcomes.prediction import Prediction, predict
from protocol_model.analyses.outcomes.request import Request
from protocol_model.analyses.outcomes.search import Budget
from protocol_model.analyses.results import Verdict
from protocol_model.errors import BadInput

MOST_KNOBS = 3
MOST_SUGGESTIONS = 3
SECONDS_FOR_MORE = 15
"""Once there is one."""

BETTER_USER = "RemoteUserPrio > SubmitterUserPrio * 1.2"
_UNDER_QUOTA = (
    "SubmitterGroupResourcesInUse < SubmitterGroupQuota"
    " && RemoteGroupResourcesInUse > RemoteGroupQuota"
)


class _Change(NamedTuple):
    knob: str
    value: object
    cost: str


@dataclass(frozen=True)
class Suggestion:
    set: tuple[str, ...]
    cost: str
    cures: tuple[str, ...]


@dataclass(frozen=True)
class Suggestions:
    whole: tuple[Suggestion, ...] = ()
    """With any of these, no property is violated or unknown."""
    partial: tuple[Suggestion, ...] = ()
    """If there are none of those: for each property, one that cures it and breaks no other."""
    is_cut: bool = False
    """The time ran out before all the changes were tried."""


def suggest(request: Request, prediction: Prediction, budget: Budget) -> Suggestions:
    if not (failing := {r.property for r in prediction.results if r.verdict is Verdict.VIOLATED}):
        return Suggestions()
    blamed = {blame.knob for blame in prediction.blame.values()}
    changes = sorted(_changes(prediction.pool), key=lambda change: change.knob not in blamed)
    whole: list[Suggestion] = []
    partial: dict[str, Suggestion] = {}
    for size in range(1, MOST_KNOBS + 1):
        for chosen in combinations(changes, size):
            if (is_cut := budget.part(1).timeout <= 0) or len(whole) == MOST_SUGGESTIONS:
                return Suggestions(tuple(whole), () if whole else _each_once(partial), is_cut)
            if len({each.knob for each in chosen}) < size:
                continue
            settings = tuple(f"{each.knob}={each.value}" for each in chosen)
            budget.limits.progress(f"trying {', '.join(each.knob for each in chosen)}")
            if not (after := _tried(request, settings, budget)):
                continue
            left = {r.property for r in after.results if r.verdict in _NO_PASS}
            cost = "; ".join([*(each.cost for each in chosen), *_fewer_jobs(prediction, after)])
            found = Suggestion(settings, cost, tuple(sorted(failing - left)))
            if not left:
                whole.append(found)
                budget = Budget(budget.part(min(1, SECONDS_FOR_MORE / budget.limits.timeout)))
            elif left < failing:
                partial = dict.fromkeys(found.cures, found) | partial
        if whole:
            return Suggestions(tuple(whole))
    return Suggestions((), _each_once(partial))


_NO_PASS = (Verdict.VIOLATED, Verdict.UNKNOWN)


def _each_once(partial: dict[str, Suggestion]) -> tuple[Suggestion, ...]:
    return tuple(dict.fromkeys(partial.values()))


def _tried(request: Request, settings: tuple[str, ...], budget: Budget) -> Prediction | None:
    options = replace(request.options, settings=(*request.options.settings, *settings))
    changed = replace(request, options=options)
    try:
        return predict(changed.pool, changed.rules, budget.part(0.3))
    except BadInput:  # An old release may refuse the combination.
        return None


def _fewer_jobs(before: Prediction, after: Prediction) -> Iterator[str]:
    old, new = (
        min(sum(n for slot, n in end.state.slots if not slot.is_free) for end in each.ends)
        if each.ends
        else 0
        for each in (before, after)
    )
    if new < old:
        yield f"as few as {new:,} jobs run, where at least {old:,} did"


def _changes(pool: Pool) -> Iterator[_Change]:
    """Those that would make a difference to this pool, the mildest first."""
    knobs, groups = pool.knobs, pool.root.subtree()[1:]
    test = knobs.expressions["PREEMPTION_REQUIREMENTS"] or "true"
    preempts, policy = test.lower() != "false", "PREEMPTION_REQUIREMENTS"
    pslots = [pool.kinds[s.kind] for s, _ in pool.slots if s.type is SlotType.PARTITIONABLE]
    takes_surplus = any(group.accepts_surplus for group in groups)
    for applies, *change in (
        (groups and knobs.oversubscription, "NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION", False,
         "quotas that add up to more than their parent's are scaled down"),
        (groups and not knobs.strict_quota, "NEGOTIATOR_STRICT_ENFORCE_QUOTA", True,
         "a subgroup waits while its siblings hold the parent's quota"),
        (any(kind.claims_leftovers for kind in pslots), "CLAIM_PARTITIONABLE_LEFTOVERS", False,
         "a partitionable slot gets one job in each cycle, and so fills slowly"),
        (any(not kind.has_consumption_policy for kind in pslots), "CONSUMPTION_POLICY", True,
         "the negotiator cuts partitionable slots itself, which takes longer"),
        (preempts, policy, f"({test}) && {BETTER_USER}",
         "only a user of clearly better priority preempts"),
        (preempts and groups, policy, f"({test}) && SubmitterGroup =?= RemoteGroup",
         "preemption stays within a group"),
        (groups, policy, _UNDER_QUOTA, "jobs that run on surplus can be evicted"),
        (preempts, policy, False, "nobody preempts by priority"),
        (not knobs.consider_preemption, "NEGOTIATOR_CONSIDER_PREEMPTION", True,
         "jobs can be evicted, and a cycle takes longer"),
        (pslots and not knobs.pslot_preemption, "ALLOW_PSLOT_PREEMPTION", True,
         "one job can evict several"),
        (groups and not pool.root.autoregroup, "GROUP_AUTOREGROUP", True,
         "what the groups leave goes by user priority, whatever the quotas"),
        (groups and not takes_surplus, "GROUP_ACCEPT_SURPLUS", True,
         "a quota is no longer a cap"),
        (takes_surplus, "GROUP_ACCEPT_SURPLUS", False, "unused quota stays idle"),
        (groups and knobs.use_slot_weights, "NEGOTIATOR_USE_SLOT_WEIGHTS", False,
         "every slot counts as one, whatever its size"),
        (groups and knobs.round_robin_rate > 1, "GROUP_QUOTA_ROUND_ROBIN_RATE", 1,
         "a cycle takes longer"),
    ):  # fmt: skip
        if applies:
            yield _Change(str(change[0]), change[1], str(change[2]))
