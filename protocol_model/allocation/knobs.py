"""The negotiator's knobs, as values."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from protocol_model.site.concurrency_limits import knobs_for

RANKS = ("NEGOTIATOR_PRE_JOB_RANK", "NEGOTIATOR_POST_JOB_RANK", "PREEMPTION_RANK")
SLOT_CONSTRAINT = "NEGOTIATOR_SLOT_CONSTRAINT"
POOLSIZE_CONSTRAINT = "NEGOTIATOR_SLOT_POOLSIZE_CONSTRAINT"
SUBMITTER_CONSTRAINT = "NEGOTIATOR_SUBMITTER_CONSTRAINT"
JOB_CONSTRAINT = "NEGOTIATOR_JOB_CONSTRAINT"


@dataclass(frozen=True)
class Knobs:
    consider_preemption: bool
    consider_early_preemption: bool
    expressions: Mapping[str, str | None]
    """PREEMPTION_REQUIREMENTS and the three rank knobs; None for one that is set to nothing."""
    requirements_stable: bool
    rank_stable: bool
    matchlist_caching: bool
    use_slot_weights: bool
    use_weighted_demand: bool
    ignore_user_priorities: bool
    group_sort: str
    any_accepts_surplus: bool
    oversubscription: bool
    strict_quota: bool
    allocation_rounds: int
    round_robin_rate: float
    domain: str
    job_attributes: tuple[str, ...]
    """Those that the startd copies into the ad of a claimed slot."""
    at_default: frozenset[str]
    """The rank knobs whose text is the release's own."""
    depth_first: bool = False
    pslot_preemption: bool = False
    constraints: Mapping[str, str] = field(default_factory=dict)
    """Those of the four that are set."""
    concurrency_limits: Mapping[str, float] = field(default_factory=dict)
    """By the knob's name, in upper case: those that the config sets."""

    def with_domain(self, submitter: str) -> str:
        """Where submitters are of several domains, each name has its own already."""
        return submitter if "@" in submitter and not self.domain else f"{submitter}@{self.domain}"

    def concurrency_knob(self, name: str) -> str | None:
        """The knob that bounds this limit, if one does."""
        return next((knob for knob in knobs_for(name) if knob in self.concurrency_limits), None)
