"""One job on one kind of slot: their ads at any moment, and what expressions come to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from hashlib import sha256
from typing import Any, NamedTuple

import z3

from protocol_model.analyses.audit.placement import ANYTHING, Placement
from protocol_model.inputs.classad.logic import Condition, Number, all_of, any_of, negate
from protocol_model.inputs.classad.terms import Kind, Term, anything
from protocol_model.inputs.classad.translate import Ad, Translation, Unknown, translate
from protocol_model.site import attributes as known
from protocol_model.site import derived
from protocol_model.site.attributes import OF_A_JOB, OF_A_SLOT, OF_A_SUBMITTER
from protocol_model.site.expression import Ad as SlotAd
from protocol_model.site.expression import Expression
from protocol_model.site.slots import BY_CRON, SlotKind

SLOT, JOB, EARLIER_JOB, NO_JOB = "slot", "job", "earlier job", "no job"
"""Whose ad it is. Any other name is that of a job that wants the slot."""

JOB_START = z3.Int("the job's start")
START_DATES = ("JobCurrentStartDate", "ShadowBday", "EnteredCurrentStatus")
"""The schedd sets these as it starts the job. They are taken to equal the startd's JobStart."""


@dataclass(frozen=True, eq=False)
class AdAt:
    """An ad of a daemon's at one instant."""

    instant: str
    """Ads at the same instant share the values of unknown attributes."""
    now: Number
    figures: Mapping[str, Any] = field(default_factory=dict)
    """The attributes that the timeline decides, such as State and JobStart."""
    occupant: str | None = JOB
    """The job from whose ad the startd has copied attributes into this one."""
    name: str = SLOT
    """JOB stands for the job's own ad, as the schedd has it."""
    slot: SlotKind | None = None
    """Where the ad is that of another kind of slot."""
    configured: SlotAd | None = None
    """What the config puts in it, where that is not the ad of a slot that runs a job."""


@dataclass(frozen=True, eq=False)
class Reading:
    """An expression, evaluated once."""

    expression: Expression
    my: Ad
    target: Ad
    now: Number
    translation: Translation
    mentions: frozenset[str]
    involved: tuple[Expression, ...]
    """The expression, and those of the config's that it reads."""

    @property
    def value(self) -> Term:
        return self.translation.value

    @property
    def assumptions(self) -> list[str]:
        """What a cron job may overwrite can indeed have any value, so that is none."""
        doubted = (each for each in self.involved if each.depends_on != BY_CRON)
        return [each.doubt for each in doubted if each.doubt]


class Test(NamedTuple):
    """A condition, with the readings that it rests on."""

    holds: Condition
    readings: tuple[Reading, ...] = ()

    def negated(self) -> "Test":
        return Test(negate(self.holds), self.readings)


def both(*tests: Test) -> Test:
    readings = dict.fromkeys(reading for test in tests for reading in test.readings)
    return Test(all_of(*(test.holds for test in tests)), tuple(readings))


class AdContext:
    def __init__(self, placement: Placement) -> None:
        self.placement, self.slot, self.job = placement, placement.slot, placement.job_at_startd
        self.facts: list[Condition] = []
        """What is true of the unknowns in every timeline."""
        self.slot_numbers: list[Condition] = []
        """What this config's layout says of the SlotIDs that have been read."""
        self.telling_times: set[object] = set()
        """The Z3 ids of the times at which an unknown that changes has been read."""
        self._bounded: set[tuple[str, str, str]] = set()
        self._readings: dict[object, Reading] = {}
        self.policy = lru_cache(maxsize=None)(lambda knob: derived.policy(self.slot, knob))

    @property
    def givens(self) -> list[Condition]:
        return [*self.facts, *self.slot_numbers]

    def read(self, what: str | Expression, at: AdAt, target: str = JOB) -> Reading:
        """A policy of the slot or another expression, with `at` as MY."""
        expression = self.policy(what) if isinstance(what, str) else what
        mentions = self.placement.mentions(expression, self._configured(at))
        figures = {
            name.lower(): value
            for name, value in at.figures.items()
            if name.lower() in mentions or ANYTHING in mentions
        }
        # Rules ask again after each change of activity, which most expressions cannot see.
        seen = [(name, _identity(value)) for name, value in figures.items()]
        key = (expression, at.instant, at.name, at.occupant, _identity(at.now), target, *seen)
        if key not in self._readings:
            if at.name == JOB:
                my = self._job_ad(JOB, at.instant, mentions, figures)
            else:
                my = self._slot_ad(at, figures, mentions, target)
            other = self._job_ad(target, at.instant, mentions)
            self._readings[key] = self._translate(expression, my, other, at, mentions)
        return self._readings[key]

    def _configured(self, at: AdAt) -> SlotAd:
        return (at.slot or self.slot).running_ad if at.configured is None else at.configured

    def _translate(
        self, expression: Expression, my: Ad, target: Ad, at: AdAt, mentions: frozenset[str]
    ) -> Reading:
        if expression.doubt:
            translation = Translation(_any_value(expression, at, target.name), (), ())
        else:
            label = expression.knob.upper()
            translation = translate(expression.text, my, target, now=at.now, label=label)
        for unknown in translation.unknowns:
            self._bound(unknown, at)
        given = self._configured(at)
        own = mentions - set(self.slot.copied_from_job if at.occupant else ())
        involved = (expression, *(given[key] for key in sorted(own) if key in given))
        reading = Reading(expression, my, target, at.now, translation, mentions, involved)
        is_doubted = any(each.doubt for each in involved)
        if is_doubted or any(unknown.instant for unknown in translation.unknowns):
            self.telling_times.add(_identity(at.now))
        return reading

    def _slot_ad(
        self, at: AdAt, figures: Mapping[str, Any], mentions: frozenset[str], target: str
    ) -> Ad:
        copied = (at.slot or self.slot).copied_from_job
        given: dict[str, Any] = dict(_kinds(OF_A_SLOT, mentions))
        for key, expression in self._configured(at).items():
            if key in mentions or ANYTHING in mentions:
                doubt = expression.doubt
                given[key] = _any_value(expression, at, target) if doubt else expression.text
        for key in copied:
            if at.occupant is None:
                given.setdefault(key, "undefined")
            elif key in mentions or ANYTHING in mentions:
                given[key] = self._copy(key, at, target)
        given |= figures

        def lacks(key: str) -> bool:
            is_custom = key in self.job.ad and not self.slot.may_add(key)
            return (key in OF_A_JOB or is_custom) and key not in OF_A_SLOT and key not in copied

        def steady(key: str) -> bool:
            return key in OF_A_SLOT and OF_A_SLOT[key].steady

        return Ad(at.name, given, instant=at.instant, steady=steady, lacks=lacks)

    def _copy(self, key: str, at: AdAt, target: str) -> Any:
        """An attribute that the startd copies from the ad of the job that it runs. It copies the
        expression, whose names then mean the slot's attributes first."""
        if at.occupant == JOB and (text := self.job.as_written(key)):
            return text
        if at.occupant == target:
            return f"TARGET.{key}"
        if at.occupant == JOB or (at.occupant == EARLIER_JOB and key in OF_A_SUBMITTER):
            return self.read(Expression(key, f"TARGET.{key}"), replace(at, occupant=JOB)).value
        return OF_A_JOB[key].kinds | Kind.UNDEFINED if key in OF_A_JOB else Kind.ANY

    def _job_ad(
        self,
        whose: str,
        instant: str,
        mentions: frozenset[str],
        at_schedd: Mapping[str, Any] | None = None,
    ) -> Ad:
        if whose == NO_JOB:
            return Ad(whose, lacks=lambda _: True)
        given: dict[str, Any] = {**_kinds(OF_A_JOB, mentions)}
        given["submittorprio"] = "MY.SubmitterUserPrio"
        if whose == EARLIER_JOB:  # A claim serves one submitter.
            given |= {key: text for key, text in self.job.ad.items() if key in OF_A_SUBMITTER}
            return Ad(JOB, given, instant=instant, steady=lambda key: key in OF_A_SUBMITTER)
        if whose != JOB:
            return Ad(whose, given, instant=instant, steady=known.is_steady_in_job)
        job = self.job if at_schedd is None else self.placement.job.running
        given = {key: kinds for key, kinds in given.items() if not job.lacks(key)}
        given |= {key: job.kinds(key) for key in job.open} | dict(job.ad)
        given |= dict.fromkeys(map(str.lower, START_DATES), JOB_START) | dict(at_schedd or {})
        return Ad(JOB, given, instant=instant, steady=job.is_steady, lacks=job.lacks)

    def _bound(self, unknown: Unknown, at: AdAt) -> None:
        key = unknown.name.lower()
        if (unknown.ad, key, unknown.instant) in self._bounded:
            return
        self._bounded.add((unknown.ad, key, unknown.instant))
        of_slot = unknown.ad == at.name != JOB
        attribute = (OF_A_SLOT if of_slot else OF_A_JOB).get(key)
        if not attribute or attribute.least is None:
            return
        least, most, amount = attribute.least, attribute.most, unknown.value.as_real
        if of_slot and key == "slotid" and (numbers := (at.slot or self.slot).ids):
            self.slot_numbers.append(all_of(amount >= numbers[0], amount <= numbers[-1]))
        within = all_of(amount >= least, most is None or amount <= most)
        self.facts.append(any_of(negate(unknown.value.is_number), within))


def _kinds(table: Mapping[str, known.Attribute], mentions: frozenset[str]) -> dict[str, Kind]:
    keys: Iterable[str] = table if ANYTHING in mentions else mentions & table.keys()
    return {key: table[key].kinds for key in keys if key != "currenttime"}


def _any_value(expression: Expression, at: AdAt, target: str) -> Term:
    """An attribute has one value in an ad; a policy may also depend on the job and the activity."""
    activity = at.figures.get("Activity")
    occasion = [at.name, at.instant, target, activity if isinstance(activity, str) else ""]
    digest = sha256(ascii(expression.text).encode()).hexdigest()[:16]
    return anything(f"{expression.knob} {digest} {occasion}")


def _identity(value: Any) -> object:
    return value.get_id() if isinstance(value, z3.AstRef) else value
