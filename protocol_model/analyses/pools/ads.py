"""What the protocol model knows of a slot's ad and a job's. All else may be anything."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from protocol_model.inputs.classad.decide import decide, truth
from protocol_model.inputs.classad.syntax import Scalar
from protocol_model.protocol.vocabulary import Layout
from protocol_model.site import derived
from protocol_model.site.attributes import OF_A_JOB, OF_A_SLOT
from protocol_model.site.expression import UNDEFINED, Expression, certain, reads
from protocol_model.site.slots import SlotKind
from protocol_model.spec.deadline import stop_if_late

Texts = Mapping[str, str]
"""Expression text, by attribute in lower case."""


@dataclass(frozen=True)
class Ads:
    """MY and TARGET."""

    my: Texts
    target: Texts

    def truth(self, test: Expression | str) -> bool | None:
        text = _text(test)
        return None if text is None else truth(text, *self._read_by(text))

    def value(self, expression: Expression | str) -> Scalar | None:
        text = _text(expression)
        return None if text is None else decide(text, *self._read_by(text))

    def given(self, my: Texts, target: Texts | None = None) -> "Ads":
        return Ads({**self.my, **my}, {**self.target, **(target or {})})

    def swapped(self) -> "Ads":
        return Ads(self.target, self.my)

    def _read_by(self, text: str) -> tuple[Texts, Texts]:
        """Without the rest, equal questions are decided once."""
        stop_if_late()
        read = reads([text], self.my, self.target)
        my, target = (
            ad if read.may_be_any else {n: ad[n] for n in sorted(read.attributes) if n in ad}
            for ad in (self.my, self.target)
        )
        return my, target


def _text(expression: Expression | str) -> str | None:
    if isinstance(expression, str):
        return expression
    return None if expression.valid().doubt else expression.text


@dataclass(frozen=True, eq=False)
class SlotAds:
    """The ads of one kind of slot, as a static, a partitionable or a dynamic one."""

    kind: SlotKind
    layout: Layout
    jobs: Sequence[Texts]
    """Every job that may come to it."""

    @property
    def expressions(self) -> Mapping[str, Expression]:
        return self.kind.running_ad if self.layout is Layout.DYNAMIC else self.kind.ad

    def meeting(self, job: Texts) -> Ads:
        """The slot may be running another job, whose attributes it then has."""
        return Ads(self._lacking(job) | self._configured, job)

    def running(self, job: Texts) -> Ads:
        copied = {key: f"TARGET.{key}" for key in self.kind.copied_from_job}
        return self.meeting(job).given(copied)

    def alone(self, expression: Expression) -> Ads:
        """With no job as TARGET."""
        keys = reads([_text(expression) or UNDEFINED], self._configured).attributes
        return self.meeting(dict.fromkeys(keys, UNDEFINED))

    def _lacking(self, job: Texts) -> dict[str, str]:
        """A name without MY or TARGET reaches the job's ad only if the slot's surely lacks it."""
        return {
            key: UNDEFINED
            for key in job
            if (key in OF_A_JOB or any(key in each for each in self.jobs))
            and not (
                key in OF_A_SLOT or key in self.expressions or key in self.kind.copied_from_job
            )
            and not self.kind.may_add(key)
        }

    @cached_property
    def _configured(self) -> dict[str, str]:
        varying = set(self.kind.copied_from_job)
        if self.layout is Layout.PARTITIONABLE:
            varying |= set(map(str.lower, self.kind.resources))
        ad = {key: text for key, text in certain(self.expressions).items() if key not in varying}
        if self.layout is Layout.DYNAMIC and (cpus := self._only_size()) is not None:
            ad["cpus"] = str(cpus)
        return ad

    def _only_size(self) -> Scalar | None:
        """Where sizes differ, a job may come to a dynamic slot that was cut for another."""
        whole = SlotAds(self.kind, Layout.PARTITIONABLE, self.jobs)
        sizes = {
            whole.meeting(job).swapped().value(cut["Cpus"])
            for job in self.jobs
            for cut in derived.cuts(self.kind)
        }
        return sizes.pop() if len(sizes) == 1 else None
