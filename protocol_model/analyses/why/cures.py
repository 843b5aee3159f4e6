"""Changes that would let a job start. Each is tried, and one that helps too little is built on."""

import math
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from protocol_model.allocation.pool import SlotType
from protocol_model.analyses.outcomes.overview import Overview
from protocol_model.analyses.outcomes.reasons import Code
from protocol_model.analyses.outcomes.search import Budget
from protocol_model.analyses.outcomes.suggestions import BETTER_USER
from protocol_model.analyses.outcomes.unknowns import ABILITIES
from protocol_model.analyses.why.answer import Answer, Case, Cure, Reason
from protocol_model.analyses.why.clauses import refusals
from protocol_model.analyses.why.wording import asked_of
from protocol_model.errors import BadInput
from protocol_model.inputs.ads import Ad
from protocol_model.inputs.classad.syntax import spell
from protocol_model.site.snapshot import Snapshot
from protocol_model.site.snapshot.queue import Status

MOST_CHANGES = 3
MOST_TRIALS = 30
MOST_CURES = 2
SECONDS = 20

_NEEDED = {*ABILITIES, "hasfiletransferpluginmethods", "hasvm"}
"""Without its clause on one of these, a job would be matched and then fail."""


@dataclass(frozen=True)
class _Change:
    subject: str
    """A later change of the same subject takes its place."""
    settings: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    of_job: Mapping[str, str] = field(default_factory=dict)
    of_account: Mapping[str, str] = field(default_factory=dict)
    """What the commands do to the two ads."""


def cures(case: Case, answer: Answer, budget: Budget) -> Iterator[Cure]:
    """Those with the fewest changes."""
    budget = Budget(replace(budget.limits, timeout=min(SECONDS, budget.part(1).timeout)))
    tried: set[frozenset[str]] = set()
    cured: list[set[str]] = []
    steps: list[tuple[dict[str, _Change], Case, Answer]] = [({}, case, answer)]
    for _ in range(MOST_CHANGES):
        following = []
        for before, now, found in steps:
            for change in _changes(now, found):
                changes = before | {change.subject: change}
                cure = Cure(
                    tuple(each for one in changes.values() for each in one.settings),
                    tuple(each for one in changes.values() for each in one.commands),
                )
                if (key := frozenset(cure.set + cure.commands)) in tried or set(changes) in cured:
                    continue
                if budget.part(1).timeout <= 0 or len(tried) == MOST_TRIALS:
                    return
                tried.add(key)
                budget.limits.progress(f"trying {', '.join(changes)}")
                try:
                    changed = _changed(case, list(changes.values()), cure)
                    after = changed.answer(budget.part(0.5))
                except BadInput:  # An old release may refuse the combination.
                    continue
                if after.starts:
                    yield cure
                    cured.append(set(changes))
                elif not after.unknowns:
                    following.append((changes, changed, after))
                if len(cured) == MOST_CURES:
                    return
        steps = [] if cured else following


def _changed(case: Case, changes: list[_Change], cure: Cure) -> Case:
    job, snapshot = case.job, case.snapshot
    edited = job.ad.changed({k: v for each in changes for k, v in each.of_job.items()})
    snapshot = replace(snapshot, jobs=[edited if ad is job.ad else ad for ad in snapshot.jobs])
    if given := {k: v for each in changes for k, v in each.of_account.items()}:
        snapshot = _with_account(snapshot, case, given)
    options = replace(case.options, settings=(*case.options.settings, *cure.set))
    return Case(case.name, snapshot, options)


def _with_account(snapshot: Snapshot, case: Case, given: dict[str, str]) -> Snapshot:
    name = case.job.submitter
    others = [ad for ad in snapshot.accounts if ad.string("name") != name]
    new = Ad({}, (), "", 0).changed({"name": spell(name), "priority": "500"})
    own = next((ad for ad in snapshot.accounts if ad.string("name") == name), new)
    return replace(snapshot, accounts=[*others, own.changed(given)])


def _changes(case: Case, answer: Answer) -> Iterator[_Change]:
    """For the first reason, the mildest first."""
    reason, pool = next(iter(answer.reasons), None), answer.last
    if reason and reason.code is Code.HELD:
        idle = {"jobstatus": str(int(Status.IDLE))}
        yield _Change("hold", commands=(_of_job(case, "condor_release"),), of_job=idle)
    if not reason or not pool or reason.code is Code.NOT_IDLE:
        return
    if reason.code in (Code.JOB_REQUIREMENTS, Code.SLOT_START):
        of_job = reason.code is Code.JOB_REQUIREMENTS
        found = refusals(pool, case.batch, of_job)
        for each in [each for each in found if not _NEEDED & each.blamed][:1]:
            yield _edit(case, {"Requirements": each.rest}) if of_job else _set("START", each.rest)
    elif reason.code is Code.TOO_LARGE:
        yield from _smaller(
            case, pool, [each.whole or each.size for each in case.live.claims.slots]
        )
    elif reason.code is Code.CONSTRAINT:
        yield _set(reason.knob or "", "")
    else:
        yield from _of_the_negotiator(case, pool, reason)


def _of_the_negotiator(case: Case, pool: Overview, reason: Reason) -> Iterator[_Change]:
    view, batch, knobs = pool.view, case.batch, pool.view.knobs
    submitter, user = view.submitter(batch), shlex.quote(case.job.submitter)
    earlier = submitter.batches[: submitter.batches.index(batch)]
    ahead = {each: view.idle(each) for each in earlier}
    ahead[batch] = max(1, min(view.idle(batch), case.ahead + 1 - _started(case, pool)))
    need = sum(count * view.pool.batches[each].weight for each, count in ahead.items())
    if reason.code is Code.GROUP_QUOTA and reason.knob:
        name = reason.knob.removeprefix("GROUP_QUOTA_").removeprefix("DYNAMIC_")
        group = pool.root.descend(name.split("."))[0]
        yield _set(f"GROUP_QUOTA_{name}", math.ceil(pool.holds(group) + need))
        yield _set(f"GROUP_ACCEPT_SURPLUS_{name}", True)
        demand = sum(view.group_demands[each] for each in group.subtree())
        yield _set(f"GROUP_QUOTA_{name}", math.ceil(demand))
    elif reason.code is Code.CONCURRENCY_LIMIT and (limit := view.full_limit(None, batch)):
        for idle in (ahead, {each: view.idle(each) for each in range(len(view.pool.batches))}):
            more = (
                n * dict(pool.policy.concurrency(None, b)).get(limit, 0) for b, n in idle.items()
            )
            yield _set(
                f"{limit.upper()}_LIMIT", math.ceil(view.ledger.concurrency[limit] + sum(more))
            )
    elif reason.code is Code.CEILING:
        most = str(math.ceil(view.usage(submitter) + need))
        command = f"condor_userprio -setceiling {user} {most}"
        yield _Change("ceiling", commands=(command,), of_account={"ceiling": most})
    elif reason.code is Code.FRAGMENTED:
        free = [s.size for s in view.slots if s.type is SlotType.PARTITIONABLE and s.cpus]
        yield from _smaller(case, pool, free)
    if case.ahead or earlier:
        own = (
            job.ad.number("jobprio")
            for job in case.live.queue.jobs
            if job.submitter == case.job.submitter
        )
        first = str(int(max(own)) + 1)
        command = _of_job(case, f"condor_prio -p {first}")
        yield _Change("order", commands=(command,), of_job={"jobprio": first})
    if reason.code not in (Code.FRAGMENTED, Code.SLOTS_TAKEN, Code.FAIR_SHARE):
        return
    best = min((s.priority for s in view.pool.submitters if s is not submitter), default=0)
    real = submitter.priority / submitter.factor
    if submitter.priority > best / 2 and (factor := int(best / 2 / real)) >= 1:
        given = {"priority": spell(real * factor), "priorityfactor": str(factor)}
        command = f"condor_userprio -setfactor {user} {factor}"
        yield _Change("priority", commands=(command,), of_account=given)
    if reason.code is not Code.FAIR_SHARE:
        wanted = {"PREEMPTION_REQUIREMENTS": BETTER_USER}
        if not knobs.consider_preemption:
            wanted["NEGOTIATOR_CONSIDER_PREEMPTION"] = "True"
        if reason.code is Code.FRAGMENTED or reason.knob == "ALLOW_PSLOT_PREEMPTION":
            wanted["ALLOW_PSLOT_PREEMPTION"] = "True"
        if knobs.expressions["PREEMPTION_REQUIREMENTS"] == BETTER_USER:
            del wanted["PREEMPTION_REQUIREMENTS"]
        if reason.knob in ("MAXJOBRETIREMENTTIME", "RANK"):
            yield _set(reason.knob or "", 0)
        elif wanted:
            yield _Change(" and ".join(wanted), tuple(f"{k}={v}" for k, v in wanted.items()))


def _started(case: Case, pool: Overview) -> int:
    members, running = case.live.queue.members[case.batch], case.live.claims.running
    return pool.view.running[case.batch] - sum(job in running for job in members)


def _smaller(case: Case, pool: Overview, sizes: list[tuple[int, ...]]) -> Iterator[_Change]:
    """The job's requests, cut down to the slot that keeps the most of them."""
    asked = asked_of(pool, case.batch)

    def kept(size: tuple[int, ...]) -> float:
        return math.prod(min(1, n / a) for n, a in zip(size, asked.values(), strict=True) if a)

    if sizes and 0 < kept(best := max(sizes, key=kept)) < 1:
        pairs = zip(asked.items(), best, strict=True)
        yield _edit(case, {f"Request{name.title()}": str(n) for (name, a), n in pairs if a > n})


def _set(knob: str, value: object) -> _Change:
    return _Change(knob, (f"{knob}={str(value).replace('$', '$(DOLLAR)')}",))


def _edit(case: Case, attributes: dict[str, str]) -> _Change:
    words = shlex.join(word for pair in attributes.items() for word in pair)
    command = f"{_of_job(case, 'condor_qedit')} {words}"
    edits = {name.lower(): text for name, text in attributes.items()}
    return _Change(" and ".join(attributes), commands=(command,), of_job=edits)


def _of_job(case: Case, command: str) -> str:
    has_others = any(job.schedd != case.job.schedd for job in case.live.claims.jobs)
    schedd = f" -name {shlex.quote(case.job.schedd)}" if has_others else ""
    return f"{command}{schedd} {shlex.quote(case.job.id)}"
