"""From a site and its scenario to the pool of values that `outcomes` explores."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from protocol_model.allocation import ads
from protocol_model.allocation.expressions import Definitions
from protocol_model.allocation.knobs import SUBMITTER_CONSTRAINT, Knobs
from protocol_model.allocation.policy import ASKED, EVICTING, MATCHING
from protocol_model.allocation.pool import Pool, Submitter
from protocol_model.analyses.outcomes import defrag, run_limits, schedd_limits, unknowns
from protocol_model.analyses.outcomes.jobs import HELD, Queued, access_point, batch_jobs, read_queue
from protocol_model.analyses.outcomes.knobs import (
    Values,
    default_factor,
    note_undecided_limits,
    read_groups,
    read_knobs,
)
from protocol_model.analyses.outcomes.slots import EqualSlots, count_slots, read_slots
from protocol_model.errors import BadInput
from protocol_model.history import changes
from protocol_model.inputs.scenario import Scenario
from protocol_model.site import account, derived
from protocol_model.site.description import Site
from protocol_model.site.expression import reads
from protocol_model.site.jobs import SMALL_FILES
from protocol_model.site.limits import system_periodic, system_releases
from protocol_model.wording import counted

LEAST_PRIORITY = 0.5

_WIRE_SCALE = 2**31 - 1
_ON_A_CLAIM = {"user", "accountinggroup"}


def read_pool(site: Site) -> Pool:
    scenario = _with_jobs(site)
    gaps = list(map(str, account.gaps(site, account.Question.ALLOCATION)))
    warnings = list(filter(None, [site.release.warning]))
    negotiator = Values(site.negotiators[0], gaps)
    root = read_groups(negotiator, warnings)
    knobs = read_knobs(site, negotiator, root)
    as_configured = read_slots(site, gaps)
    everything = list(read_queue(site, scenario.phases))
    queue = [each for each in everything if each.ad.get("jobstatus") != HELD]
    unlike = list({id(each.ad): each for each in everything}.values())
    found = [_without_far_limits(site, each, unlike) for each in as_configured]
    resources = _resources(found, unlike)
    reading = _Reading(knobs, found, unlike, resources, read_in_the_long_run(site))
    kinds, slots = count_slots(found, resources, reading.all, "slotid" in reading.by_the_site)
    factors, real = map(_as_stored, (scenario.priority_factors, scenario.real_priorities))
    ceilings, floors = map(_by_name, (scenario.ceilings, scenario.floors))

    def submitter(name: str) -> Submitter:
        group = root.assigned_to(name)
        factor = factors.get(name) or default_factor(negotiator, name, group)
        ceiling = int(ceilings[name]) if name in ceilings else None
        priority = real.get(name, LEAST_PRIORITY) * factor
        return Submitter(name, group, priority, [], ceiling, int(floors.get(name, 0)), factor)

    phases = tuple(phase.submit.name for phase in scenario.phases)
    submitters, batches = batch_jobs(queue, reading.all | _ON_A_CLAIM, len(phases), submitter)
    note_undecided_limits(negotiator, batches)
    jobs = [each.job for each in unlike]
    small = SMALL_FILES.keys() - reading.by_policy
    open_in_jobs, open_once_evicted = (
        unknowns.open_in_jobs(site, jobs, reading.all - small, later - small)
        for later in (reading.of_running_jobs, reading.all)
    )
    gaps_once_evicted: list[str] = []
    has_limits = [s.template.ad for s in found] != [s.template.ad for s in as_configured]
    for job, schedd in ((each.job, each.schedd) for each in unlike):
        system = [each.setting for each in system_periodic(access_point(site, schedd))]
        gaps += map(str, job.gaps(account.Question.ALLOCATION))
        gaps += run_limits.gaps_in_limits(job, system)
        gaps_once_evicted += run_limits.gaps_in_limits(job, system, evicted=True)
        has_limits |= bool(run_limits.limits_of(job, system))
    if len(queue) < len(everything):
        releases = system_releases(site)
        gaps += (f"{knob} may release the jobs submitted on hold" for knob in releases)
    gaps += [*unknowns.gaps_in_sizes(site, unlike), *reading.gaps(site)]
    gaps += schedd_limits.refusals(site, scenario.phases, everything)
    for name in (each.name for each in submitters if "@" in each.name):
        gaps.append(f"{name} has an @, for which a schedd may offer none of its jobs")
    unused = {*factors, *real, *ceilings, *floors} - {each.name for each in submitters}
    warnings += [f"{name} is named in the scenario, but has no jobs" for name in sorted(unused)]
    if held := sum(each.count for each in everything) - sum(each.count for each in queue):
        warnings.append(f"the table leaves out {counted(held, 'job')} submitted on hold")
    return Pool(
        knobs,
        root,
        kinds,
        slots,
        submitters,
        batches,
        phases,
        resources,
        keeps_children=knobs.pslot_preemption,
        open_in_slots=unknowns.open_in_slots(site, reading.all, open_in_jobs),
        open_in_jobs=open_in_jobs,
        open_once_evicted={n: why for n, why in open_once_evicted.items() if n not in open_in_jobs},
        gaps=tuple(dict.fromkeys(gaps)),
        gaps_once_evicted=tuple(dict.fromkeys(gaps_once_evicted)),
        assumptions=(
            "real priorities stay " + ("as the scenario gives them, else " * bool(real)) + "at 0.5",
            *unknowns.assumptions(site, unlike, reading.of_jobs),
            *[run_limits.ASSUMED] * has_limits,
        ),
        warnings=tuple(warnings),
        max_jobs_running={
            p.schedd: schedd_limits.most_running(site, p.schedd) for p in scenario.phases
        },
    )


def _with_jobs(site: Site) -> Scenario:
    if not (scenario := site.scenario) or not scenario.phases:
        path = scenario.path if scenario else None
        raise BadInput('no jobs: add a [[phase]] with submit = "FILE"', path)
    if scenario.pool:
        cause = "[pool] is for `check`; with [[phase]] the config describes the pool"
        raise BadInput(cause, scenario.path)
    for name, given, change in (
        ("ceilings", scenario.ceilings, changes.CEILINGS),
        ("floors", scenario.floors, changes.FLOORS),
    ):
        if given and not site.release.has(change):
            raise BadInput(f"HTCondor {site.release} has no {name}", scenario.path)
    return scenario


def _without_far_limits(site: Site, slots: EqualSlots, queue: Sequence[Queued]) -> EqualSlots:
    kind, ad = slots.kind, dict(slots.template.ad)
    machine = next(each for each in site.machines if kind in each.slots)
    for knob in (each for each in EVICTING if ad[each.lower()].lower() != "false"):
        jobs = (each.job.at_startd(machine) for each in queue)
        if run_limits.spares(kind, derived.policy(kind, knob), jobs):
            ad[knob.lower()] = "false"
    return replace(slots, template=replace(slots.template, ad=ad))


def _resources(found: Sequence[EqualSlots], queue: Sequence[Queued]) -> tuple[str, ...]:
    """Those that a machine has, and GPUs if a job asks for some."""
    more = {name for slots in found for name, amount in slots.sizes.items() if amount}
    more |= {"gpus" for each in queue if "requestgpus" in each.ad}
    return "cpus", "memory", *sorted(more - {"cpus", "memory"})


def read_in_the_long_run(site: Site) -> list[str]:
    tests = (site.defrags[0].expression(knob) for knob in defrag.TESTS)
    return ["CLAIM_WORKLIFE", *(each.text for each in tests if not each.fault)]


class _Reading:
    """Which attributes the site's expressions may read. No others tell slots or jobs apart."""

    def __init__(
        self,
        knobs: Knobs,
        found: Sequence[EqualSlots],
        queue: Sequence[Queued],
        sizes: Sequence[str],
        more: Sequence[str],
    ) -> None:
        self.knobs, templates = knobs, [each.template for each in found]
        self.definitions = Definitions([*(t.ad for t in templates), *(each.ad for each in queue)])
        read_by = self.definitions.read_by
        self.chosen = [text for k, text in knobs.expressions.items() if k not in knobs.at_default]
        self.chosen += [t for k, t in knobs.constraints.items() if k != SUBMITTER_CONSTRAINT]
        cuts = [text for each in templates for sized in each.requests for text in sized.values()]
        cuts += [f"{n} + TotalSlot{n} + Request{n} + Consumption{n}" for n in sizes]
        self.by_the_site = read_by(MATCHING, *ASKED, *self.chosen, *cuts)
        self.by_policy = Definitions(t.ad for t in templates).read_by(
            MATCHING, *ASKED, *self.chosen
        )
        self.all = self.by_the_site | read_by(*knobs.expressions.values(), *more)
        self.of_jobs = {n for n in self.all if n != "requestgpus" or n in self.definitions.texts}
        copied = self.all.intersection(knobs.job_attributes)
        self.of_running_jobs = read_by(*ASKED) | copied

    def gaps(self, site: Site) -> Iterator[str]:
        yield from gaps_in_reading(self.definitions.reads(MATCHING).attributes, self.knobs)
        texts = [*self.chosen, *self.knobs.constraints.values()]
        texts += [text for name in self.all for text in self.definitions.texts.get(name, ())]
        own = f'@{self.knobs.domain}"'
        names_domain = any("@" in (text or "").replace(own, "").replace('@"', "") for text in texts)
        if names_domain and site.schedds[0].depends_on("UID_DOMAIN"):
            yield "a policy names a user's domain, which is left to the machine: set UID_DOMAIN"


def gaps_in_reading(matching: Mapping[str, str], knobs: Knobs) -> Iterator[str]:
    """Expressions that are evaluated where the attributes that they read are not modelled."""
    for name in sorted(matching.keys() & (ads.INJECTED | ads.NEGOTIATED_IN | {"remotegroup"})):
        yield (
            f"START, RANK or a job's requirements or rank reads {matching[name]}, which only"
            " the negotiator's own expressions are given"
        )
    for call in reads([knobs.group_sort]).impure:
        yield f"GROUP_SORT_EXPR calls {call}"


def _by_name(by_user: Mapping[str, float]) -> dict[str, float]:
    return {user.partition("@")[0]: number for user, number in by_user.items()}


def _as_stored(by_user: Mapping[str, float]) -> dict[str, float]:
    return {name: as_stored(number) for name, number in _by_name(by_user).items()}


def as_stored(number: float) -> float:
    """A number from condor_userprio, sent with 31 bits (Stream::put) and kept with six decimals.

    10000 becomes 9999.999997, and the last bit of a limit can decide a match.
    """
    fraction, exponent = math.frexp(number)
    return round(math.ldexp(int(fraction * _WIRE_SCALE) / _WIRE_SCALE, exponent), 6)
