"""Why a pass would not be one: what was not read, is not modelled or cannot be followed."""

from collections.abc import Iterator

from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.audit.placement import Placement
from protocol_model.analyses.pools.ads import Ads
from protocol_model.protocol.vocabulary import NEGOTIATOR
from protocol_model.site.account import Question, gaps
from protocol_model.site.expression import UNDEFINED, Ad, certain
from protocol_model.site.jobs import Job
from protocol_model.spec import Action


def gaps_of(audit: Audit) -> tuple[str, ...]:
    jobs = dict.fromkeys(each.job_at_startd for each in audit.subject.alike)
    of_jobs = (gap for job in jobs for gap in job.gaps(Question.RUNTIME))
    found = (*gaps(audit.site, Question.RUNTIME), *of_jobs, *_unstarted(audit), *_unfollowed(audit))
    return tuple(dict.fromkeys(map(str, found)))


def _never_started(audit: Audit) -> list[object]:
    """The jobs that no slot takes, each as its queue line, if it has one."""
    starts: dict[object, bool] = {}
    for each, first in audit.subject.alike.items():
        starts[each.job] = starts.get(each.job, False) or (
            _may_match(each) and audit.timelines(first).starts
        )
    return [each.job.origin for each in audit.subject.alike if not starts[each.job]]


def _may_match(placement: Placement) -> bool:
    """By the job's own Requirements and the schedd's word, which no timeline asks for."""
    job, slot = placement.job, placement.slot
    ads = (Ads(_seen_by(job, ad), certain(ad)) for ad in (slot.ad, slot.running_ad))
    limits = slot.ad["withinresourcelimits"]
    return (
        job.admitted != "false"
        and (not limits.origin or Ads({}, {}).truth(limits) is not False)
        and any(each.truth("MY.Requirements") is not False for each in ads)
    )


def _seen_by(job: Job, slot: Ad) -> dict[str, str]:
    """A name without MY or TARGET reaches the slot's ad only if the job surely lacks it."""
    return dict.fromkeys(filter(job.lacks, slot), UNDEFINED) | dict(job.ad)


def _unstarted(audit: Audit) -> Iterator[str]:
    for origin in dict.fromkeys(_never_started(audit)):
        which = f"{origin}: This job can start on no slot" if origin else "No job can start"
        yield f"{which}: START, a requirement or its size rules it out. That is no guarantee."


def _unfollowed(audit: Audit) -> Iterator[str]:
    for variant in audit.subject.asked_variants:
        for each in variant.replacements:
            if isinstance(each, Action) and each.actor == NEGOTIATOR:
                yield f"{variant.name} replaces {each.name}, which the audit does not take."
    for timelines in audit.all_timelines():
        for action in timelines.claim.steps.quiet.unfollowed:
            yield (
                f"The added action {action.name} can act in matchmaking or while no job runs, "
                "where the audit does not follow it."
            )
