"""A job's ad: what is known of it, what is open, and what it surely lacks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from protocol_model.inputs.classad.decide import decide
from protocol_model.inputs.classad.kinds import Kind
from protocol_model.inputs.classad.syntax import UNDEFINED, spell
from protocol_model.inputs.config import Origin
from protocol_model.site import attributes
from protocol_model.site.account import Gap, Question, Row, table
from protocol_model.site.description import Machine
from protocol_model.site.jobs.draft import Doubt, Draft, Open
from protocol_model.site.jobs.partial import is_decided
from protocol_model.site.jobs.transforms import execution_transforms, transform

_WHILE_RUNNING = {
    key: Open(each.kinds, "the daemons set it once the job is matched", each.steady)
    for key, each in attributes.OF_A_JOB.items()
    if each.set_by is attributes.SetBy.RUN
}
_AT_MATCH = "it has a $$(), which the machine fills in"
_ON_EVICTION = "the schedd changes it when the job is evicted"
_REACTIVATES = "CHECK_REACTIVATE_AFTER_CHECKPOINT"
_FIXED_FOR_GOOD = ("owner", "user", "jobuniverse")


@dataclass(frozen=True, eq=False)
class Job:
    """Equal jobs, as they enter the queue. Attributes are named in lower case."""

    ad: Mapping[str, str]
    """Expression text. "undefined" says that the job lacks the attribute."""
    open: Mapping[str, Open] = field(default_factory=dict)
    """Attributes that it has, or may have, but whose values the files do not decide."""
    origins: Mapping[str, Origin] = field(default_factory=dict)
    """The line that set an attribute last, unless HTCondor did so by default."""
    is_whole: bool = False
    """If so it lacks every other attribute; if not, every other one is open."""
    doubts: tuple[Doubt, ...] = ()
    admitted: str = "true"
    """With the job as MY, what the schedd's SUBMIT_REQUIREMENTs say of its open attributes."""
    count: int = 1
    origin: Origin | None = None
    """Its queue line, if it comes from a submit file."""
    has_run: bool = False

    @classmethod
    def of(cls, draft: Draft) -> Job:
        absent = {key: "undefined" for key in draft.absent if not draft.has(key)}
        return cls(draft.ad | absent, draft.open, draft.origins, draft.is_whole, draft.doubts)

    def lacks(self, key: str) -> bool:
        if key in self.ad:
            return self.ad[key].lower() == "undefined"
        is_added = self.has_run and attributes.is_added_to_a_running_job(key)
        return self.is_whole and key not in self.open and not is_added

    def as_written(self, key: str) -> str | None:
        """The attribute's expression, unless a transform has made it rest on an open value."""
        text = self.ad.get(key, "")
        return text if text and is_decided(text) and "MY.'" not in text else None

    def kinds(self, key: str) -> Kind:
        """Those that an attribute may be of, if it is not in `ad`."""
        return self.open[key].kinds if key in self.open else attributes.kinds_in_job(key)

    def is_steady(self, key: str) -> bool:
        """Whether an attribute that is not in `ad` keeps its value while the job runs."""
        return self.open[key].steady if key in self.open else attributes.is_steady_in_job(key)

    @cached_property
    def running(self) -> Job:
        """The job from its match on, in this run or a later one. START, the schedd and the shadow
        see this."""
        if self.has_run:
            return self
        draft = self._draft()
        for key, text in list(draft.ad.items()):
            if "$$(" in text:
                draft.leave_open(key, Kind.ANY, _AT_MATCH, self.origins.get(key))
            elif key in _WHILE_RUNNING or key.startswith("chirp"):
                del draft.ad[key]
        draft.open |= _WHILE_RUNNING
        if draft.has("TransformOnEvict"):
            self._change_on_eviction(draft)
        if draft.value("WantIOProxy") or draft.value("WantRemoteUpdates"):
            draft.is_whole = False  # The job can add to its own ad, with condor_chirp.
        return self._with(draft)

    def at_startd(self, machine: Machine) -> Job:
        """The running job as this startd's policy sees it. (command.cpp: activate_claim)"""
        if machine not in self._at_startd:
            draft = self.running._draft()
            transform(draft, execution_transforms(machine.startd), machine.startd)
            if draft.value("WantFTOnCheckpoint") and machine.starter.may_be_on(_REACTIVATES, False):
                sentence = f"With {_REACTIVATES}, the startd can end the job at each checkpoint."
                draft.doubt(Doubt(_REACTIVATES, draft.origins.get("wantftoncheckpoint"), sentence))
            self._at_startd[machine] = self._with(draft)
        return self._at_startd[machine]

    def gaps(self, question: Question) -> tuple[Gap, ...]:
        """What it has that can change the answer and is not modelled. `at_startd` may have more.

        What an unknown job might set for itself is no gap; what the site gives it is.
        """
        found = [
            Gap(each.name, each.origin, each.sentence)
            for each in self.doubts
            if question is Question.ALLOCATION or not each.only_allocation
        ]
        for key, origin in self.origins.items():
            for row in table("job_attributes").rows_for(key):
                if question in row.left_out_of and not self._is_idle(key, row):
                    name = attributes.OF_A_JOB[key].name if key in attributes.OF_A_JOB else key
                    found.append(Gap.of(name, origin, row))
        return tuple(found)

    def _is_idle(self, key: str, row: Row) -> bool:
        if key not in self.ad or (value := decide(self.ad[key], {}, {})) is None:
            return False
        if row.at_least is not None and isinstance(value, int | float):
            return row.is_large_enough(value)
        return value is UNDEFINED or row.is_idle(spell(value))

    @cached_property
    def _at_startd(self) -> dict[Machine, Job]:
        return {}

    def _change_on_eviction(self, draft: Draft) -> None:
        names = str(draft.value("TransformOnEvict")).lower().split()
        if not {"requestmemory", "requestdisk"}.issuperset(names):
            names = [key for key in [*draft.ad, *draft.open] if key not in _FIXED_FOR_GOOD]
            draft.is_whole = False
        for name in names:
            draft.leave_open(name, Kind.ANY, _ON_EVICTION, self.origins.get("transformonevict"))

    def _draft(self) -> Draft:
        absent = frozenset(key for key in self.ad if self.lacks(key) and key not in self.origins)
        ad = {key: text for key, text in self.ad.items() if key not in absent}
        copies = ad, dict(self.open), dict(self.origins)
        return Draft(*copies, self.is_whole, self.doubts, self.has_run, absent)

    def _with(self, draft: Draft) -> Job:
        is_stale = any(f"MY.'{key}'" in self.admitted for key in draft.ad)
        job = replace(Job.of(draft), admitted="true" if is_stale else self.admitted, has_run=True)
        return replace(job, count=self.count, origin=self.origin)
