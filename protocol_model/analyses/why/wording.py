"""A reason in whole sentences, down to the clause, the figure or the line of the config."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from protocol_model.allocation.pool import Ad, SlotType
from protocol_model.allocation.wording import figure
from protocol_model.analyses.outcomes import reasons
from protocol_model.analyses.outcomes.live import LivePool
from protocol_model.analyses.outcomes.overview import Overview
from protocol_model.analyses.outcomes.reasons import Code, requests_of
from protocol_model.analyses.why.clauses import refusals, to_blame
from protocol_model.inputs.ads import is_literal
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import references
from protocol_model.site.snapshot.secrets import SECRET

_LIMITS = (Code.GROUP_QUOTA, Code.CEILING, Code.CONCURRENCY_LIMIT, Code.FAIR_SHARE)
_UNITS = {"cpus": "cores", "memory": "MB of memory", "disk": "KB of disk", "gpus": "GPUs"}
_OF_STARTDS = ("START", "RANK", "MAXJOBRETIREMENTTIME")
_MOST_VALUES = 4


@dataclass(frozen=True)
class Reason:
    code: Code
    text: str
    knob: str | None = None
    clauses: tuple[str, ...] = ()


def told(reason: reasons.Reason, pool: Overview, batch: int, live: LivePool) -> Reason:
    code, text, knob = reason
    if code in (Code.JOB_REQUIREMENTS, Code.SLOT_START) and not pool.view.fitting(batch):
        return _by_clause(code, pool, batch)
    if code is Code.TOO_LARGE:
        return Reason(code, _too_large(pool, batch, live))
    sentences = [f"it is held back by {text}" if code in _LIMITS else text]
    sentences += _figures(code, pool, batch)
    if knob and knob not in _OF_STARTDS and code is not Code.FRAGMENTED:
        negotiator = live.site.negotiators[0]
        if (origin := negotiator.origin(knob)) and live.options.has_files:
            sentences.append(f"{knob} is set at {origin}")
        elif not origin and (default := negotiator.text(knob)):
            sentences.append(f"{knob} has its default, {default}")
    return Reason(code, " ".join(f"{each[0].upper()}{each[1:]}." for each in sentences), knob)


def amount(number: float, resource: str) -> str:
    unit = _UNITS.get(resource, resource)
    return f"{figure(number)} {'core' if (number, unit) == (1, 'cores') else unit}"


def asked_of(pool: Overview, batch: int) -> dict[str, float]:
    slot = pool.view.pool.slots[0][0]
    return dict(zip(pool.view.pool.resources, requests_of(pool, slot, batch), strict=True))


def _figures(code: Code, pool: Overview, batch: int) -> Iterator[str]:
    view, submitter = pool.view, pool.view.submitter(batch)
    if code is Code.GROUP_QUOTA and submitter.group.parent:
        yield f"group {submitter.group.name} holds {figure(pool.holds(submitter.group))}"
    elif code in (Code.CEILING, Code.FAIR_SHARE):
        held, priority = figure(view.usage(submitter)), figure(submitter.priority)
        yield f"its submitter {submitter.name} holds {held}, with a priority of {priority}"
    elif code is Code.CONCURRENCY_LIMIT:
        for name, taken in pool.policy.concurrency(None, batch):
            used = figure(view.ledger.concurrency[name])
            yield f"running jobs use {used} of {name}, and it needs {figure(taken)}"
    elif code is Code.FRAGMENTED:
        free = [s.size for s in view.slots if s.is_free and s.type is not SlotType.DYNAMIC]
        asked = list(asked_of(pool, batch).items())
        wanted = " and ".join(amount(n, name) for name, n in asked if n and name != "disk")
        most = max((size[0] for size in free), default=0)
        yield f"it asks for {wanted}, and the most that one slot has free is {amount(most, 'cpus')}"
        yield "draining a machine, by condor_drain or condor_defrag, can make room"


def _too_large(pool: Overview, batch: int, live: LivePool) -> str:
    sizes = [each.whole or each.size for each in live.claims.slots]
    asked = asked_of(pool, batch)
    over = [
        f"{amount(wanted, name)}, and the largest slot has {figure(most)}"
        for (name, wanted), most in zip(
            asked.items(), map(max, zip(*sizes, strict=True)), strict=True
        )
        if wanted > most
    ]
    together = " and ".join(amount(n, name) for name, n in asked.items() if n)
    text = "; and for ".join(over) or f"{together}, and no one slot has all of that"
    return f"No slot is large enough, even when it is empty. The job asks for {text}."


def _by_clause(code: Code, pool: Overview, batch: int) -> Reason:
    of_job = code is Code.JOB_REQUIREMENTS
    found = refusals(pool, batch, of_job)
    if not (clauses := to_blame(found)):
        text = (
            "The slots that it could use take no job: they are draining, broken or shutting down."
        )
        return Reason(code, text)
    slots = [pool.policy.slot_ad(each.slot) for each in found]
    quoted = " and ".join(f"`{each}`" for each in clauses)
    is_each = all(set(clauses) <= set(each.failing) for each in found if each.failing)
    if of_job:
        text = f"No slot meets {'' if is_each else 'all of '}{quoted} in the job's Requirements."
    else:
        text = f"Every slot that it could use refuses it, by {quoted} in START."
    values = [*_values(clauses, "The job has", [pool.policy.job(batch)], slots, of_job)]
    values += _values(clauses, "The slots have", slots, [pool.policy.job(batch)], not of_job)
    return Reason(code, " ".join([text, *values]), None if of_job else "START", tuple(clauses))


def _values(
    clauses: Iterable[str], who: str, ads: list[Ad], others: list[Ad], is_my: bool
) -> Iterator[str]:
    """Of the attributes that the clauses look up on one side."""
    shown: dict[str, str] = {}
    for name in (each for clause in clauses for each in references(parse(clause))):
        key = name.name.lower()
        mine = any(key in ad for ad in (ads if is_my else others))
        is_here = (name.scope == "MY" or (name.scope != "TARGET" and mine)) == is_my
        if is_here and not SECRET.fullmatch(key):
            texts = list(dict.fromkeys(ad.get(key, "undefined") for ad in ads))
            listed = " or ".join(t if is_literal(t) else f"`{t}`" for t in texts[:_MOST_VALUES])
            listed += " or others" * (len(texts) > _MOST_VALUES)
            shown[key] = f"no {name.name}" if texts == ["undefined"] else f"{name.name} = {listed}"
    if shown:
        yield f"{who} {', '.join(shown.values())}."
