"""Faults that HTCondor once shipped. Each replaces one of the rules in `allocation.rules`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import ModuleType

from protocol_model.allocation.bugs import (
    null_claim_match,
    parent_quota_overshoot,
    rank_blocked_by_share,
    shares_round_to_zero,
)
from protocol_model.allocation.rules import Rules
from protocol_model.errors import BadInput


@dataclass(frozen=True)
class Bug:
    name: str
    description: str
    scenario: str
    """The built-in scenario that exposes it."""
    apply: Callable[[Rules], Rules]


def _bug(module: ModuleType) -> Bug:
    name = module.__name__.rpartition(".")[2].replace("_", "-")
    return Bug(name, module.DESCRIPTION, module.SCENARIO, module.apply)


_MODULES = (rank_blocked_by_share, shares_round_to_zero, parent_quota_overshoot, null_claim_match)
BUGS = {bug.name: bug for bug in map(_bug, _MODULES)}


def with_bugs(rules: Rules, names: Iterable[str]) -> Rules:
    for name in names:
        if name not in BUGS:
            known = ", ".join(BUGS)
            raise BadInput(f"--bug {name} is no bug of quotas or fair share; those are {known}")
        rules = BUGS[name].apply(rules)
    return rules
