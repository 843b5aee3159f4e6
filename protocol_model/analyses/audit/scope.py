"""What an audit's answer is about, and those of its assumptions that bear on the config."""

from collections.abc import Iterator

from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.audit.context import START_DATES
from protocol_model.analyses.audit.placement import ANYTHING, Placement
from protocol_model.analyses.audit.premises import measures_read
from protocol_model.analyses.audit.results import Cause
from protocol_model.site import limits
from protocol_model.wording import counted


def scope(audit: Audit) -> tuple[str, ...]:
    subject = audit.subject
    sentences = [_pool(audit)]
    if subject.submit:
        sentences.append(f"The jobs are those of {subject.submit}, from any user.")
    else:
        sentences.append("The job is any that sets no limit, retirement or vacate time of its own.")
    sentences += (f"Assumed throughout: {each.text}." for each in subject.assumed)
    sentences += (each for placement in audit.placements for each in _assumptions(placement))
    if any(audit.causes[cause].possible for cause in (Cause.USER_PRIORITY, Cause.RANK)):
        sentences.append("A rival job may come at any time, and be matched from an ad of any age.")
    if audit.causes[Cause.HIBERNATION].possible:
        sentences.append("The machine is able to sleep, and its other slots agree to.")
    return tuple(dict.fromkeys((*sentences, *audit.site.assumptions)))


def _pool(audit: Audit) -> str:
    pool = audit.placements[0].pool
    bugs = "".join(f", bug {variant.name}" for variant in audit.subject.asked_variants)
    relay = " behind a relay" if pool.tree else ""
    return (
        f"HTCondor {pool.release}, fix {pool.fix}{bugs}; {counted(pool.collectors, 'collector')}"
        f"{relay}, {pool.updates} updates; {', '.join(audit.by_slot)}; timelines of any length."
    )


def _assumptions(placement: Placement) -> Iterator[str]:
    read = placement.attributes_read
    if read & {ANYTHING, *map(str.lower, START_DATES)}:
        yield (
            "The schedd's date for the job's start is taken to be the startd's: the clocks agree, "
            "and the shadow starts at once. Run time includes the transfer of input."
        )
    if measures_read(placement):
        yield (
            "A well-behaved job uses no more memory, disk or CPU than it requested, and its slot "
            "keeps room for that much."
        )
    known = {*placement.slot.running_ad, *placement.job_at_startd.ad}
    if any(key not in known for key in placement.read_by_policy):
        yield (
            "Attributes that the files do not give may have any value. A job's own keep theirs "
            "while it runs, but for its usage, its history and its Chirp attributes."
        )
    if placement.defrags:
        yield "No earlier drain has left the startd with a retirement time of 0."
    if limits.enforces_memory(placement.machine):
        yield (
            "Not counted: where it has cgroups, the starter holds a job that uses more memory than "
            "its slot has."
        )
