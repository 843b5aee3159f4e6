"""What is taken to be true of the job and the slot: by nature, and by the user's word."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from protocol_model.analyses.audit import answers
from protocol_model.analyses.audit.context import JOB, AdAt, AdContext
from protocol_model.analyses.audit.placement import ANYTHING, Placement
from protocol_model.errors import BadInput
from protocol_model.inputs.classad.logic import Condition, all_of
from protocol_model.inputs.classad.parser import ExpressionTooLarge, NotAnExpression, parse
from protocol_model.inputs.classad.syntax import Call, walk
from protocol_model.site.expression import Expression, reads

_USAGE = {
    "MemoryUsage": ("Memory", 1),
    "ResidentSetSize": ("Memory", 1024),
    "ResidentSetSize_RAW": ("Memory", 1024),
    "ProportionalSetSizeKb": ("Memory", 1024),
    "DiskUsage": ("Disk", 1),
    "DiskUsage_RAW": ("Disk", 1),
    "CpusUsage": ("Cpus", 1),
}
"""Each measure of a job's usage, with its resource and how many of it go to a unit of that."""

_LARGER_THAN_ANY_SLOT = 2**44
_STANDARD, _VANILLA, _JAVA, _PARALLEL, _VM = 1, 5, 10, 11, 13
_OF_THE_TIMELINE = """State Activity JobStatus JobState JobStart EnteredCurrentState
    EnteredCurrentActivity TotalJobRunTime TotalJobSuspendTime TotalClaimRunTime
    TotalClaimSuspendTime RetirementTimeRemaining JobCurrentStartDate JobCurrentStartExecutingDate
    ShadowBday EnteredCurrentStatus RemoteWallClockTime CurrentTime MyCurrentTime ServerTime"""

_HAS_RUN_BEFORE = "(TARGET.NumShadowStarts > 1) =?= true"
_ONLY_AFTER_AN_EARLIER_RUN = {
    "NumShadowStarts": "> 1",
    "JobRunCount": "> 1",
    "NumJobStarts": "> 1",
    "JobStartDate": "< TARGET.JobCurrentStartDate",
    "JobCurrentStartExecutingDate": "< TARGET.JobCurrentStartDate",
    "RemoteWallClockTime": "> time() - TARGET.JobCurrentStartDate",
    "CommittedTime": "> time() - TARGET.JobCurrentStartDate",
}
"""What a job brings from one run to the next, and what cannot be so of it in its first."""


@dataclass(frozen=True)
class Premises:
    well_behaved: bool = False
    assumed: Sequence[Expression] = ()
    first_run: bool = False

    def at_start(self, context: AdContext, at: AdAt) -> Condition:
        for each in self.assumed:
            _refuse_clocks(each, context.placement)
        given = (*_by_nature(context.placement, self.assumed), *self._always(context.placement))
        return all_of(_all_pass(context, given, at), _is_admitted(context, at))

    def while_running(self, context: AdContext, at: AdAt) -> Condition:
        return _all_pass(context, tuple(self._always(context.placement)), at)

    def _always(self, placement: Placement) -> Iterator[Expression]:
        yield from self.assumed
        for name in history_read(placement):
            is_new = f"(TARGET.{name} {_ONLY_AFTER_AN_EARLIER_RUN[name]}) =!= true"
            yield Expression(
                "a first run", is_new + f" || {_HAS_RUN_BEFORE}" * (not self.first_run)
            )
        for name in measures_read(placement) if self.well_behaved else ():
            yield _within_request(name, placement)


def _is_admitted(context: AdContext, at: AdAt) -> Condition:
    test = Expression("the submit requirements", context.placement.job.running.admitted)
    return answers.passes(context, test, AdAt(at.instant, at.now, name=JOB, configured={})).holds


def _within_request(measure: str, placement: Placement) -> Expression:
    resource, factor = _USAGE[measure]
    granted = _read((f"{resource}Provisioned", f"MachineAttr{resource}0"), placement)
    amounts = (f"MY.{resource}", *(f"TARGET.{each}" for each in (f"Request{resource}", *granted)))
    within = (
        f"({ad}.{measure} > {amount} * {factor}) =!= true"
        for ad in ("MY", "TARGET")
        for amount in amounts
    )
    return Expression("--well-behaved", " && ".join(within))


def assumption(text: str) -> Expression:
    try:
        parse(text)
    except (NotAnExpression, ExpressionTooLarge) as error:
        raise BadInput(f"--assume needs a ClassAd expression: {error.cause}") from None
    return Expression("--assume", text)


def _refuse_clocks(assumed: Expression, placement: Placement) -> None:
    read = placement.mentions(assumed)
    clocks = [name for name in _OF_THE_TIMELINE.split() if name.lower() in read]
    calls = (each for each in walk(parse(assumed.text)) if isinstance(each, Call))
    clocks += [f"{each.function}()" for each in calls if each.function.lower() in ("time", "eval")]
    if clocks:
        raise BadInput(
            f"--assume cannot test {clocks[0]}, which tells how the run goes and would only hide "
            "its end. Say what is true of the job or the machine, such as NumShadowStarts == 1"
        )


def measures_read(placement: Placement) -> list[str]:
    return _read(_USAGE, placement)


def history_read(placement: Placement) -> list[str]:
    return _read(_ONLY_AFTER_AN_EARLIER_RUN, placement)


def _read(names: Iterable[str], placement: Placement) -> list[str]:
    read = placement.attributes_read
    return [name for name in names if name.lower() in read or ANYTHING in read]


def fits(resource: str) -> Expression:
    return Expression("the job's fit", f"(TARGET.Request{resource} > MY.{resource}) =!= true")


def _by_nature(placement: Placement, assumed: Sequence[Expression]) -> Iterator[Expression]:
    """Only what a policy can notice, as all else is a burden to the solver."""
    read = placement.attributes_read.union(*map(placement.mentions, assumed))
    universes = [_VANILLA, _JAVA, _PARALLEL, _VM]
    universes += [_STANDARD] * (placement.site.release.version < (9,))
    if "jobuniverse" not in placement.job_at_startd.ad:
        yield Expression("a universe", " || ".join(f"TARGET.JobUniverse == {n}" for n in universes))
    for name, size in placement.slot.resources.items():
        request = f"request{name.lower()}"
        if {name.lower(), request} & read or (size and request in placement.job_at_startd.ad):
            if not _must_fit(placement, name):
                continue
            yield fits(name)
            most = size or _LARGER_THAN_ANY_SLOT
            within = f"(MY.{name} > {most} || TARGET.Request{name} > {most}) =!= true"
            yield Expression("the slot's size", within)


def _must_fit(placement: Placement, resource: str) -> bool:
    """condor_submit always asks for enough memory and disk. For the rest a job can opt out."""
    asked = reads([placement.job.ad.get("requirements", "true")]).attributes
    is_asked = resource in ("Memory", "Disk") or f"request{resource.lower()}" in asked
    return is_asked or placement.slot.checks_fit


def _all_pass(context: AdContext, expressions: Sequence[Expression], at: AdAt) -> Condition:
    return all_of(*(answers.passes(context, each, at).holds for each in expressions))
