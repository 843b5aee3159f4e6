"""The knobs and job attributes that a trace's pool came from, so that a real pool can be set up.

Traces get passed around, so this holds only what the model reads, and no name of a host.
"""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Self

from pydantic import Field

from protocol_model.inputs.documents import Record

if TYPE_CHECKING:
    from protocol_model.site.daemon import Daemon
    from protocol_model.site.description import Machine, Site

_NAMES_OF_HOSTS = ("_HOST", "_DOMAIN")


class DaemonSettings(Record):
    subsystem: str
    knobs: dict[str, str]
    """Those that the config sets, expanded."""
    undecided: tuple[str, ...] = ()
    """Those of them that also depend on the machine, for which the value has a stand-in."""


class JobSettings(Record):
    job_class: str
    requirements: str = "true"
    attributes: dict[str, str] = Field(default_factory=dict)
    """ClassAd expressions. There are none if the class stands for any job."""


class SiteSettings(Record):
    daemons: tuple[DaemonSettings, ...]
    """There is a STARTD for each kind of machine, in the site's order."""
    jobs: tuple[JobSettings, ...]

    @classmethod
    def of(cls, site: "Site", jobs: Iterable[JobSettings]) -> Self:
        classes = tuple(jobs)
        texts = [text for job in classes for text in (job.requirements, *job.attributes.values())]
        texts += [each.expression("PREEMPTION_REQUIREMENTS").text for each in site.negotiators]
        daemons = [_settings(each.startd, _attributes(each, texts)) for each in site.machines]
        daemons += map(_settings, (*site.schedds, *site.negotiators, *site.collectors))
        return cls(daemons=tuple(daemons), jobs=classes)


def _settings(daemon: "Daemon", attributes: Iterable[str] = ()) -> DaemonSettings:
    names = (*(knob for knob in daemon.knobs if _is_modelled(knob, daemon)), *attributes)
    knobs = sorted(
        knob for knob in set(map(str.upper, names)) if not knob.endswith(_NAMES_OF_HOSTS)
    )
    return DaemonSettings(
        subsystem=daemon.subsystem,
        knobs={knob: daemon.text(knob) or "" for knob in knobs},
        undecided=tuple(filter(daemon.depends_on, knobs)),
    )


def _is_modelled(knob: str, daemon: "Daemon") -> bool:
    """Knobs that only shape a job's ad are left out, as they often hold paths."""
    from protocol_model.site.account.table import Question, knob_rows  # Replay does without.

    return any(
        row.modelled & {Question.SAFETY, Question.PROGRESS}
        and daemon.subsystem in (row.read_by or [daemon.subsystem])
        and "SUBMIT" not in row.read_by
        for row in knob_rows(knob)
    )


def _attributes(machine: "Machine", texts: list[str]) -> Iterator[str]:
    """The knobs that give the slots an attribute which some policy or job reads."""
    from protocol_model.site.expression import reads
    from protocol_model.site.slots import POLICIES

    for slot in machine.slots:
        ad = {key: each.text for key, each in slot.ad.items() if not each.fault}
        policies = [ad[key] for key in map(str.lower, (*POLICIES, "IsOwner")) if key in ad]
        read = reads([*texts, *policies], ad)
        given = (each for key, each in slot.ad.items() if read.may_read(key))
        yield from (each.knob for each in given if machine.startd.is_set(each.knob))
