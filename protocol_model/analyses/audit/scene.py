"""One type of slot and one job: their ads at any moment, and what expressions come to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, NamedTuple

import z3

from protocol_model.analyses.audit.jobs import OTHER_JOB, Job
from protocol_model.analyses.audit.site import Expression, Site, SlotPolicy
from protocol_model.inputs.classad import syntax
from protocol_model.inputs.classad.logic import Condition, Number, all_of, any_of, negate
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.terms import Kind, Term, anything
from protocol_model.inputs.classad.translate import Ad, Translation, Unknown, translate
from protocol_model.site import attributes as known
from protocol_model.site.attributes import OF_A_JOB, OF_A_SLOT, OF_A_SUBMITTER

SLOT, JOB, EARLIER_JOB, NO_JOB = "slot", "job", "earlier job", "no job"
"""Whose ad it is. Any other name is that of a job that wants the slot."""

ANYTHING = "*"
"""Among the attributes that an expression mentions, this says that it calls eval()."""


@dataclass(frozen=True, eq=False)
class Moment:
    """An ad of the startd's at one instant."""

    instant: str
    """Moments with the same name share the values of unknown attributes."""
    now: Number
    figures: Mapping[str, Any] = field(default_factory=dict)
    """The attributes that the timeline decides, such as State and JobStart."""
    occupant: str | None = JOB
    """The job from whose ad the startd has copied attributes into this one."""
    name: str = SLOT
    slot: SlotPolicy | None = None
    """Where the ad is that of another type of slot."""


@dataclass(frozen=True, eq=False)
class Reading:
    """An expression, evaluated once."""

    expression: Expression
    my: Ad
    target: Ad
    now: Number
    translation: Translation
    mentions: frozenset[str]
    doubts: tuple[str, ...]

    @property
    def value(self) -> Term:
        return self.translation.value


class Test(NamedTuple):
    """A condition, with the readings that it rests on."""

    holds: Condition
    readings: tuple[Reading, ...] = ()

    def negated(self) -> "Test":
        return Test(negate(self.holds), self.readings)


def both(*tests: Test) -> Test:
    readings = dict.fromkeys(reading for test in tests for reading in test.readings)
    return Test(all_of(*(test.holds for test in tests)), tuple(readings))


class Scene:
    def __init__(self, site: Site, slot: SlotPolicy, job: Job) -> None:
        self.site, self.slot, self.job = site, slot, job
        self.facts: list[Condition] = []
        """What is true of the unknowns in every timeline."""
        self.slot_numbers: list[Condition] = []
        """What this config's layout says of the SlotIDs that have been read."""
        self.telling_times: set[object] = set()
        """The Z3 ids of the times at which an unknown that changes has been read."""
        self._bounded: set[tuple[str, str, str]] = set()
        self._readings: dict[object, Reading] = {}
        self._mentions: dict[tuple[str, SlotPolicy], frozenset[str]] = {}

    @property
    def givens(self) -> list[Condition]:
        return [*self.facts, *self.slot_numbers]

    def policy(self, knob: str) -> Expression:
        return self.slot.expressions[knob.lower()]

    def read(self, what: str | Expression, moment: Moment, target: str = JOB) -> Reading:
        """A policy of the slot or another expression; MY is the slot's ad."""
        expression = self.policy(what) if isinstance(what, str) else what
        mentions = self.mentions(expression, moment.slot)
        figures = {
            name: value
            for name, value in moment.figures.items()
            if name.lower() in mentions or ANYTHING in mentions
        }
        # Rules ask again after each change of activity, which most expressions cannot see.
        seen = [(name, _identity(value)) for name, value in figures.items()]
        key = (expression, moment.instant, moment.name, _identity(moment.now), target, *seen)
        if key not in self._readings:
            my = self._slot_ad(moment, figures, mentions, target)
            other = self._job_ad(target, moment.instant, mentions)
            self._readings[key] = self._translate(expression, my, other, moment, mentions)
        return self._readings[key]

    def mentions(self, expression: Expression, slot: SlotPolicy | None = None) -> frozenset[str]:
        """The attributes that it may look up, also through others, in lower case."""
        slot = slot or self.slot
        if expression.doubt:
            return frozenset()
        if (expression.text, slot) not in self._mentions:
            found: set[str] = set()
            pending = [expression.text]
            while pending:
                for key in named_in(pending.pop()) - found:
                    found.add(key)
                    if (further := slot.expressions.get(key)) and not further.doubt:
                        pending.append(further.text)
                    if key in self.job.attributes:
                        pending.append(self.job.attributes[key])
            self._mentions[expression.text, slot] = frozenset(found)
        return self._mentions[expression.text, slot]

    def _translate(
        self, expression: Expression, my: Ad, target: Ad, moment: Moment, mentions: frozenset[str]
    ) -> Reading:
        if expression.doubt:
            translation = Translation(_any_value(expression, moment, target.name), (), ())
        else:
            label = expression.knob.upper()
            translation = translate(expression.text, my, target, now=moment.now, label=label)
        for unknown in translation.unknowns:
            self._bound(unknown, moment)
        given = (moment.slot or self.slot).expressions
        involved = [expression, *(given[key] for key in sorted(mentions) if key in given)]
        doubts = tuple(each.doubt for each in involved if each.doubt)
        if doubts or any(unknown.instant for unknown in translation.unknowns):
            self.telling_times.add(_identity(moment.now))
        return Reading(expression, my, target, moment.now, translation, mentions, doubts)

    def _slot_ad(
        self, moment: Moment, figures: Mapping[str, Any], mentions: frozenset[str], target: str
    ) -> Ad:
        slot = moment.slot or self.slot
        copied = {name.lower() for name in self.site.copied_from_job}
        given: dict[str, Any] = {**_kinds(OF_A_SLOT, mentions), **_shape(slot)}
        for key in copied:
            if moment.occupant is None:
                given[key] = "undefined"
            elif moment.occupant == target:
                given[key] = f"TARGET.{key}"
            elif moment.occupant == JOB and key in self.job.attributes and key in OF_A_SUBMITTER:
                given[key] = self.job.attributes[key]
        for key, expression in slot.expressions.items():
            if key in mentions or ANYTHING in mentions:
                given[key] = (
                    _any_value(expression, moment, target) if expression.doubt else expression.text
                )
        given |= {name.lower(): value for name, value in figures.items()}

        def lacks(key: str) -> bool:
            return key not in copied and (key in OF_A_JOB or key in self.job.attributes)

        def steady(key: str) -> bool:
            return key in OF_A_SLOT and OF_A_SLOT[key].steady

        return Ad(moment.name, given, instant=moment.instant, steady=steady, lacks=lacks)

    def _job_ad(self, whose: str, instant: str, mentions: frozenset[str]) -> Ad:
        if whose == NO_JOB:
            return Ad(whose, lacks=lambda _: True)
        job, name, steady = self.job if whose == JOB else OTHER_JOB, whose, known.is_steady_in_job
        if whose == EARLIER_JOB:  # A claim serves one submitter.
            job = Job({k: v for k, v in self.job.attributes.items() if k in OF_A_SUBMITTER})
            name, steady = JOB, lambda key: key in OF_A_SUBMITTER
        given = {**_kinds(OF_A_JOB, mentions), **job.attributes}
        given["submittorprio"] = "MY.SubmitterUserPrio"
        return Ad(name, given, instant=instant, steady=steady, lacks=job.lacks)

    def _bound(self, unknown: Unknown, moment: Moment) -> None:
        key = unknown.name.lower()
        if (unknown.ad, key, unknown.instant) in self._bounded:
            return
        self._bounded.add((unknown.ad, key, unknown.instant))
        of_slot = unknown.ad == moment.name
        attribute = (OF_A_SLOT if of_slot else OF_A_JOB).get(key)
        if not attribute or attribute.least is None:
            return
        least, most, amount = attribute.least, attribute.most, unknown.value.as_real
        if of_slot and key == "slotid" and (numbers := (moment.slot or self.slot).numbers):
            self.slot_numbers.append(all_of(amount >= numbers[0], amount <= numbers[-1]))
        within = all_of(amount >= least, most is None or amount <= most)
        self.facts.append(any_of(negate(unknown.value.is_number), within))


def named_in(text: str) -> set[str]:
    tree = parse(text)
    names = {reference.name.lower() for reference in syntax.references(tree)}
    names |= {"submitteruserprio"} if "submittorprio" in names else set()
    calls = (node.function.lower() for node in syntax.walk(tree) if isinstance(node, syntax.Call))
    return names | {ANYTHING for function in calls if function.startswith("eval")}


def _kinds(table: Mapping[str, known.Attribute], mentions: frozenset[str]) -> dict[str, Kind]:
    keys: Iterable[str] = table if ANYTHING in mentions else mentions & table.keys()
    return {key: table[key].kinds for key in keys if key != "currenttime"}


def _shape(slot: SlotPolicy) -> dict[str, str]:
    """What the layout says of a slot that runs a job."""
    whole = dict.fromkeys(("partitionableslot", "numdynamicslots"), "undefined")
    if slot.type.partitionable:
        return {"slottype": '"Dynamic"', "dynamicslot": "true", **whole}
    sizes = {"cpus": slot.type.cpus, "memory": slot.type.memory}
    return {
        "slottype": '"Static"',
        "slottypeid": str(slot.type.number),
        "dynamicslot": "undefined",
        **whole,
        **{key: str(size) for key, size in sizes.items() if size},
    }


def _any_value(expression: Expression, moment: Moment, target: str) -> Term:
    activity = moment.figures.get("Activity")
    occasion = [moment.name, moment.instant, target, activity if isinstance(activity, str) else ""]
    return anything(f"{expression.knob} {_digest(expression.text)} {occasion}")


def _digest(text: str) -> str:
    return sha256(ascii(text).encode()).hexdigest()[:16]


def _identity(value: Any) -> object:
    if isinstance(value, z3.AstRef):
        return value.get_id()
    return value
