"""What is taken to be true of the job and the slot: by nature, and by the user's word."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from protocol_model.analyses.audit import answers
from protocol_model.analyses.audit.context import AdAt, AdContext
from protocol_model.analyses.audit.placement import ANYTHING, Placement
from protocol_model.errors import BadInput
from protocol_model.inputs.classad.logic import Condition, all_of
from protocol_model.inputs.classad.parser import ExpressionTooLarge, NotAnExpression, parse
from protocol_model.inputs.classad.syntax import references
from protocol_model.site.expression import Expression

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
_OF_THE_TIMELINE = [
    "state",
    "activity",
    "jobstart",
    "enteredcurrentstate",
    "enteredcurrentactivity",
    "totaljobruntime",
    "totaljobsuspendtime",
    "totalclaimruntime",
    "totalclaimsuspendtime",
    "jobstatus",
]
_ONLY_A_RERUN_HAS_AN_OLD_DATE = Expression(
    "a first run",
    "TARGET.NumShadowStarts > 1"
    " || (TARGET.JobCurrentStartExecutingDate < TARGET.JobCurrentStartDate) =!= true",
)


@dataclass(frozen=True)
class Premises:
    well_behaved: bool = False
    assumed: Sequence[Expression] = ()

    def at_start(self, context: AdContext, at: AdAt) -> Condition:
        given = (*_by_nature(context.placement, self.assumed), *self._always(context.placement))
        return _all_pass(context, given, at)

    def while_running(self, context: AdContext, at: AdAt) -> Condition:
        return _all_pass(context, tuple(self._always(context.placement)), at)

    def _always(self, placement: Placement) -> Iterator[Expression]:
        yield from self.assumed
        if "jobcurrentstartexecutingdate" in placement.attributes_read:
            yield _ONLY_A_RERUN_HAS_AN_OLD_DATE
        for name in measures_read(placement) if self.well_behaved else ():
            yield _within_request(name)


def _within_request(measure: str) -> Expression:
    resource, factor = _USAGE[measure]
    amounts = (f"TARGET.Request{resource}", f"TARGET.{resource}Provisioned", f"MY.{resource}")
    within = (
        f"({ad}.{measure} > {amount} * {factor}) =!= true"
        for ad in ("MY", "TARGET")
        for amount in amounts
    )
    return Expression("--well-behaved", " && ".join(within))


def assumption(text: str) -> Expression:
    try:
        names = [each.name for each in references(parse(text))]
    except (NotAnExpression, ExpressionTooLarge) as error:
        raise BadInput(f"--assume needs a ClassAd expression: {error.cause}") from None
    if clock := next((name for name in names if name.lower() in _OF_THE_TIMELINE), None):
        raise BadInput(
            f"--assume cannot test {clock}, which tells how the run goes and would only hide its "
            "end. Say what is true of the job or the machine"
        )
    return Expression("--assume", text)


def measures_read(placement: Placement) -> list[str]:
    read = placement.attributes_read
    return [name for name in _USAGE if name.lower() in read or ANYTHING in read]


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
            yield fits(name)
            most = size or _LARGER_THAN_ANY_SLOT
            within = f"(MY.{name} > {most} || TARGET.Request{name} > {most}) =!= true"
            yield Expression("the slot's size", within)


def _all_pass(context: AdContext, expressions: Sequence[Expression], at: AdAt) -> Condition:
    return all_of(*(answers.passes(context, each, at).holds for each in expressions))
