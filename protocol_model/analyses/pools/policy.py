"""Evaluates a config's policy for each class of slot and job. What stays open is a free choice."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

from protocol_model.analyses.pools.table import JobSpec
from protocol_model.errors import BadInput
from protocol_model.history import changes
from protocol_model.inputs.classad.decide import decide, truth
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import spell, unparse
from protocol_model.inputs.config import Config
from protocol_model.protocol.pool import Answer, PolicyForJob, SlotClass
from protocol_model.protocol.vocabulary import Layout, Retirement

STARTD, NEGOTIATOR = "STARTD", "NEGOTIATOR"
UNDEFINED = "undefined"
_BY_UNIVERSE = ("PREEMPT", "WANT_SUSPEND", "SUSPEND", "CONTINUE", "WANT_VACATE", "KILL")
_UNSET = {"START": "true", "CONTINUE": "true", "WANT_VACATE": "true"}
_AS_ATTRIBUTE = {
    "IS_OWNER": "IsOwner",
    "DAEMON_SHUTDOWN": "DaemonShutdown",
    "DAEMON_SHUTDOWN_FAST": "DaemonShutdownFast",
}
"""The attribute's name serves as a knob too."""
_OF_SLOTS_TOO = ("accountinggroup",)
"""A slot's ad may have it as well, so an unscoped reference to it stays unknown."""

Ad = Mapping[str, str]
Text = str | None
"""An expression, or None if it depends on the machine."""


def agree(answers: Iterable[bool | None]) -> Answer:
    first = None
    for answer in answers:
        if answer is None or first not in (None, answer):
            return Answer.EITHER
        first = answer
    return Answer.YES if first else Answer.NO


@dataclass(frozen=True)
class SlotPolicy:
    """The policy of some slot types. Where they differ, the answer is a free choice."""

    config: Config
    layout: Layout
    numbers: Sequence[int]
    jobs: Sequence[JobSpec]

    def slot_class(self, cpus: int = 0) -> SlotClass:
        ranks = [self._number("RANK", job) for job in self.jobs]
        levels = sorted({rank for rank in ranks if rank is not None})
        treats = {
            job.label: PolicyForJob(
                self._answers(job) | ({"RANK": Answer.EITHER} if None in ranks else {}),
                {
                    o.submitter: self._may_preempt(job, o)
                    for o in self.jobs
                    if o.submitter != job.submitter
                },
                0 if None in ranks or rank is None else levels.index(rank),
                self._retirement(job),
            )
            for job, rank in zip(self.jobs, ranks, strict=True)
        }
        answers = {
            knob: self._test(knob, None)
            for knob in ("IS_OWNER", "DAEMON_SHUTDOWN", "DAEMON_SHUTDOWN_FAST")
        }
        self._refuse_abort("IS_OWNER", None)
        for job in self.jobs:
            if treats[job.label].answers["PREEMPT"] is not Answer.NO:
                self._refuse_abort("WANT_VACATE", job)
        worklife = self._number("CLAIM_WORKLIFE", None, otherwise=-1)
        unlimited = worklife is not None and worklife < 0
        answers["CLAIM_WORKLIFE"] = Answer.NO if unlimited else Answer.EITHER
        return SlotClass(self.layout.value, self.layout, treats, answers, cpus)

    def _refuse_abort(self, knob: str, job: JobSpec | None) -> None:
        for text in filter(None, self._texts(knob, None)):
            if not isinstance(decide(text, *self._ads(job)), int | float | None):
                raise self.config.error(
                    knob, "is neither true nor false, so the startd aborts", STARTD
                )

    def _answers(self, job: JobSpec) -> dict[str, Answer]:
        answers = {knob: self._test(knob, job) for knob in ("START", "WANT_HOLD", *_BY_UNIVERSE)}
        answers["START_IS_FALSE"] = self._test("START", job, "!({})")
        my, target = self._ads(job)
        lacking = dict.fromkeys(("Cpus", "PartitionableSlot", "DynamicSlot", "SlotType"), UNDEFINED)
        answers["Requirements"] = agree([truth(job.requirements, lacking | dict(target), my)])
        return answers

    def _test(self, knob: str, job: JobSpec | None, form: str = "{}") -> Answer:
        texts = list(self._texts(knob, _UNSET.get(knob, "false")))
        if knob in _AS_ATTRIBUTE:
            texts += self._texts(_AS_ATTRIBUTE[knob], None)
        if knob in _BY_UNIVERSE:
            texts += [t for u in ("VANILLA", "VM") for t in self._texts(f"{knob}_{u}", None)]
        return agree(None if t is None else truth(form.format(t), *self._ads(job)) for t in texts)

    def _number(self, knob: str, job: JobSpec | None, otherwise: int = 0) -> float | None:
        values = set()
        for text in self._texts(knob, UNDEFINED):
            if text is None or (value := decide(text, *self._ads(job))) is None:
                return None
            values.add(float(value) if isinstance(value, int | float) else otherwise)
        return values.pop() if len(values) == 1 else None

    def _retirement(self, job: JobSpec) -> Retirement | None:
        limit = self._number("MAXJOBRETIREMENTTIME", job)
        if limit is not None and limit < 1:
            return Retirement.OVER
        vacate = self._number("MachineMaxVacateTime", job)
        if limit is None or vacate is None:
            return None
        return Retirement.PROTECTED if int(limit) > int(vacate) else Retirement.WITHIN_VACATE_TIME

    def _texts(self, knob: str, unset: str | None) -> Iterator[Text]:
        """What the knob is on each of these slots."""
        of_one_slot = re.compile(rf"SLOT\d+(_\d+)?_{knob}", re.IGNORECASE)
        names = [knob_of_type(self.config, number, knob) for number in self.numbers]
        for name in dict.fromkeys([*names, *filter(of_one_slot.fullmatch, self._names())]):
            if self.config.get(name, STARTD):
                yield expression(self.config, name, STARTD)
            elif unset is not None:
                yield unset

    def _names(self) -> list[str]:
        return self.config.names(STARTD)

    def _ads(self, job: JobSpec | None) -> tuple[Ad, Ad]:
        """What is known of the slot and of the job. All else may be anything."""
        target = job.ad if job else dict.fromkeys(self.jobs[0].ad, UNDEFINED)
        my = {name: UNDEFINED for name in target if name.lower() not in _OF_SLOTS_TOO}
        for name in ("START", *self._steady_attributes()):
            overridden = any(each.upper().endswith(f"_{name.upper()}") for each in self._names())
            if not overridden and (text := _if_valid(self.config, name)):
                my[name] = text
        my["SlotType"] = spell(self.layout.value.title())
        my["PartitionableSlot"] = "true" if self.layout is Layout.PARTITIONABLE else UNDEFINED
        my["DynamicSlot"] = "true" if self.layout is Layout.DYNAMIC else UNDEFINED
        if self.layout is Layout.DYNAMIC and job and job.is_known and self._all_equal_in_size():
            my["Cpus"] = str(job.cpus)
        return my, target

    def _steady_attributes(self) -> list[str]:
        listed = self.config.items("STARTD_ATTRS", STARTD)
        return [name for name in listed if not cron_may_overwrite(self.config, name)]

    def _all_equal_in_size(self) -> bool:
        """Else a job may come to a dynamic slot that was cut for another."""
        rounded = self.config.is_set("MODIFY_REQUEST_EXPR_REQUESTCPUS", STARTD)
        return len({job.cpus for job in self.jobs}) == 1 and not rounded

    def _may_preempt(self, job: JobSpec, victim: JobSpec) -> Answer:
        knob = "PREEMPTION_REQUIREMENTS"
        if not self.config.get(knob, NEGOTIATOR):
            return Answer.YES if self.config.is_set(knob, NEGOTIATOR) else Answer.NO
        if (text := expression(self.config, knob, NEGOTIATOR)) is None:
            return Answer.EITHER
        my, target = self._ads(job)
        return agree(
            truth(
                text,
                {**my, **self._group_attributes(UNDEFINED, theirs)},
                {**target, **self._group_attributes(own, UNDEFINED)},
                only_boolean=True,
            )
            for own, theirs in self._groups(job, victim, text)
        )

    def _group_attributes(self, submitters: str, remote: str) -> Ad:
        kinds = ["Group"]
        names = self.config.names(NEGOTIATOR)
        regroups = any(name.upper().startswith("GROUP_AUTOREGROUP") for name in names)
        if not regroups and self.config.items("GROUP_NAMES", NEGOTIATOR):
            kinds.append("NegotiatingGroup")  # A job then negotiates only in its own group.
        return {f"Submitter{k}": submitters for k in kinds} | {f"Remote{k}": remote for k in kinds}

    def _groups(self, job: JobSpec, victim: JobSpec, text: str) -> list[tuple[str, str]]:
        """The values that SubmitterGroup and RemoteGroup can have for these two."""
        groups = self.config.items("GROUP_NAMES", NEGOTIATOR)
        if not groups or not self.config.release.has(changes.FULL_GROUP_CAN_PREEMPT):
            return [(UNDEFINED, UNDEFINED)]
        if job.is_known:
            return [(spell(_assigned(job, groups)), spell(_assigned(victim, groups)))]
        # Without a string in it, an expression can only tell the same group from another.
        names = [spell(name) for name in ["<none>", *groups][: None if '"' in text else 2]]
        return [(n, n) for n in names] if job.group == victim.group else [*permutations(names, 2)]


def knob_of_type(config: Config, number: int, *knobs: str) -> str:
    """The first of these that is set, where a slot type's own comes before any general one."""
    typed = (
        [f"SLOT_TYPE_{number}_{knob}" for knob in knobs]
        if config.release.has(changes.SLOT_TYPE_POLICY)
        else []
    )
    return next((knob for knob in (*typed, *knobs) if config.get(knob, STARTD)), knobs[-1])


def cron_may_overwrite(config: Config, attribute: str) -> bool:
    """A cron job's output goes into the slot's ad, under the job's prefix. (Resource.cpp)"""
    return any(
        attribute.lower().startswith(
            (config.get(f"STARTD_CRON_{job}_PREFIX", STARTD) or "").lower()
        )
        for job in config.items("STARTD_CRON_JOBLIST", STARTD)
        if job.lower() != "gpus_monitor"  # HTCondor's own, which reports only usage.
    )


def _assigned(job: JobSpec, groups: Sequence[str]) -> str:
    path = f"{job.group}.".lower()
    inside = (name for name in groups if job.group and path.startswith(f"{name.lower()}."))
    return max(inside, key=len, default="<none>")


def expression(config: Config, knob: str, subsystem: str) -> Text:
    text = config.get(knob, subsystem) or UNDEFINED
    if config.depends_on(knob, subsystem):
        return None
    try:
        return unparse(parse(text))
    except BadInput as error:
        raise config.error(knob, f"cannot be used: {error.cause}", subsystem) from None


def _if_valid(config: Config, knob: str) -> Text:
    try:
        return expression(config, knob, STARTD) if config.get(knob, STARTD) else None
    except BadInput:
        return None
