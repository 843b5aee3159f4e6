"""What `outcomes` is asked about: a site with its jobs or a snapshot, and variants of the rules."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from protocol_model.allocation.bugs import BUGS, rules_of
from protocol_model.allocation.pool import Pool
from protocol_model.allocation.rules import RULES, Rules
from protocol_model.analyses.outcomes.live import LivePool
from protocol_model.analyses.outcomes.pool import read_pool
from protocol_model.errors import BadInput
from protocol_model.inputs.python_files import blaming, read_variants
from protocol_model.inputs.scenario import Scenario
from protocol_model.site.description import Site
from protocol_model.site.options import SiteOptions
from protocol_model.site.reader import read_site
from protocol_model.site.snapshot import Snapshot
from protocol_model.spec import Variant

Bugs = Sequence[str | Path | Variant]
"""As `--bug` gives them: names or files."""


@dataclass(frozen=True)
class Request:
    scenario: Scenario | None
    options: SiteOptions = field(default_factory=SiteOptions)
    bugs: Bugs = ()
    snapshot: Snapshot | None = None
    """It takes the place of a scenario."""
    rival: SiteOptions | None = None
    """The config that this one is compared with."""
    long_run: bool = False
    """Whether jobs are to end."""

    def __post_init__(self) -> None:
        if self.scenario and self.snapshot:
            raise BadInput("give a scenario or --snapshot, and not both; --config names a config")

    @cached_property
    def live(self) -> LivePool | None:
        if not self.snapshot:
            return None
        return LivePool(self.snapshot, self.options, self.rival, self.long_run)

    @cached_property
    def site(self) -> Site:
        return self.live.site if self.live else read_site(self.options, self.scenario)

    @cached_property
    def pool(self) -> Pool:
        return self.live.pool if self.live else read_pool(self.site)

    @cached_property
    def rules(self) -> Rules:
        with blaming():
            return rules_of(self.site.release, load_variants(self.bugs))


def load_variants(bugs: Bugs) -> list[Variant]:
    variants = list(dict.fromkeys(each for name in bugs for each in _variants(name)))
    for each in variants:
        if not bears_on_allocation(each):
            rules = ", ".join(rule.name for rule in RULES)
            raise BadInput(f"for `outcomes`, {each.name} may replace only these rules: {rules}")
    return variants


def bears_on_allocation(variant: Variant) -> bool:
    return not variant.additions and set(RULES) >= set(variant.replacements)


def are_all_of_allocation(bugs: Bugs) -> bool:
    named = [each for each in bugs if isinstance(each, str) and not each.endswith(".py")]
    others = (variant for each in bugs if each not in named for variant in _variants(each))
    return BUGS.keys() >= set(named) and all(map(bears_on_allocation, others))


def _variants(name: str | Path | Variant) -> Sequence[Variant]:
    if isinstance(name, Variant):
        return [name]
    if str(name).endswith(".py"):
        return read_variants(Path(name))
    if name not in BUGS:
        known = ", ".join(BUGS)
        raise BadInput(f"--bug {name} is no bug of quotas or fair share; those are {known}")
    return [BUGS[str(name)]]
