"""One site under audit: the timelines of each job on each kind of slot."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from protocol_model.analyses.audit import reasons, witnesses
from protocol_model.analyses.audit.claim import Claim
from protocol_model.analyses.audit.context import AdContext
from protocol_model.analyses.audit.graph import RUN_TIME
from protocol_model.analyses.audit.placement import Placement
from protocol_model.analyses.audit.premises import Premises
from protocol_model.analyses.audit.reasons import Bound
from protocol_model.analyses.audit.results import PROVOKED, Cause, Causes, Eviction
from protocol_model.analyses.audit.stale_ads import stale_ads
from protocol_model.analyses.audit.steps import steps_of
from protocol_model.analyses.audit.subject import Subject
from protocol_model.analyses.audit.timelines import Timelines
from protocol_model.site.description import Site
from protocol_model.site.jobs import Job

_GAVE_UP = "Z3 reached its step limit"
_CUT_SHORT = "the search of the protocol model was cut short"


@dataclass(frozen=True, eq=False)
class Audit:
    subject: Subject
    premises: Premises
    _timelines: dict[Placement, Timelines] = field(default_factory=dict, init=False)
    _open: dict[object, Placement] = field(default_factory=dict, init=False)
    _bounds: dict[object, list[Bound]] = field(default_factory=dict, init=False)

    @property
    def site(self) -> Site:
        return self.subject.site

    @property
    def placements(self) -> list[Placement]:
        return self.subject.placements

    def timelines(self, placement: Placement) -> Timelines:
        if placement not in self._timelines:
            model = placement.pool, placement.layout, self.subject.variants
            claim = Claim(AdContext(placement), steps_of(*model), self.premises)
            self._timelines[placement] = Timelines(claim, stale_ads(*model))
        return self._timelines[placement]

    def of_any_job(self, placement: Placement) -> Timelines:
        """As `timelines`, for a job of which nothing at all is known."""
        key = (placement.slot, placement.negotiator)
        return self.timelines(self._open.setdefault(key, replace(placement, job=Job({}))))

    def all_timelines(self) -> list[Timelines]:
        return list(map(self.timelines, self.placements))

    def _merged(self, among: Iterable[Placement], cause: Cause, graceful: bool) -> list[Bound]:
        found = []
        for each in among:
            if (key := (each, cause, graceful)) not in self._bounds:
                timelines = self.timelines(each)
                self._bounds[key] = list(reasons.bounds(timelines, cause, graceful=graceful))
            found += self._bounds[key]
        return reasons.merged(found)

    def eviction(self, cause: Cause, among: Sequence[Placement]) -> Eviction:
        """Without a witness."""
        found = self._merged(among, cause, False)
        gentle = self._merged(among, cause, True)
        graceful = gentle[0].reason.earliest if gentle else None
        if not found:
            return Eviction(None, graceful=graceful)
        first, named = found[0], () if cause in PROVOKED else found
        undecided = _GAVE_UP if first.gave_up else None
        if cause is Cause.STALE_AD_RACE and first.timelines.stale_ads.undecided:
            undecided = _CUT_SHORT
        every = tuple(each.reason for each in named)
        return Eviction(first.reason.earliest, None, undecided, every, graceful)

    @cached_property
    def causes(self) -> Causes:
        """Without witnesses."""
        return {cause: self.eviction(cause, self.placements) for cause in Cause}

    @cached_property
    def by_slot(self) -> dict[str, Causes]:
        on = {s: [each for each in self.placements if each.slot is s] for s in self.site.slots}
        return {
            slot.name: {cause: self.eviction(cause, among) for cause in Cause}
            for slot, among in on.items()
        }

    def witnessed(self, cause: Cause, *, graceful: bool = False) -> Eviction:
        eviction, found = self.causes[cause], self._merged(self.placements, cause, graceful)
        if not found or eviction.undecided:
            return eviction
        reason, _, timelines, problem = found[0]
        solver = timelines.solver(problem, reason.earliest == RUN_TIME)
        if (model := solver.example()) is None:
            return replace(eviction, undecided=_GAVE_UP)
        return replace(eviction, witness=witnesses.tell(timelines, problem, solver, model))
