"""The tests that the daemons derive from a policy, as ClassAd text.

The protocol model decides them, the audit translates them to Z3, and the allocation evaluates
them. Unless it says otherwise, MY is the slot's ad and TARGET the job's.
"""

from collections.abc import Collection

from protocol_model.history import changes
from protocol_model.history.release import Release
from protocol_model.site.daemon import Daemon
from protocol_model.site.expression import UNDEFINED, Expression, composed
from protocol_model.site.slots import BY_UNIVERSE, SlotKind

UNIVERSES = {"VANILLA": 5, "VM": 13}

OUTRANKS = "MY.Rank > MY.CurrentRank"
"""A claimed slot is open to a rank preemption. (matchmaker.cpp: rankCondStd)"""
RANKS_NO_LOWER = "MY.Rank >= MY.CurrentRank"
"""It may be open to a priority preemption. (rankCondPrioPreempt)"""
HAS_BETTER_PRIORITY = "MY.RemoteUserPrio >= TARGET.SubmitterUserPrio + 0.5"


def _is_number(text: str) -> str:
    return f"(isInteger({text}) || isBoolean({text}) || isReal({text}))"


def _whole(text: str) -> str:
    """What a daemon reads as an integer, taking 0 for anything that is no number."""
    return f"({_is_number(text)} ? int({text}) : 0)"


def policy(slot: SlotKind, knob: str) -> Expression:
    """A variant for the job's universe wins if it gives a number. (Resource.cpp: eval_expr)"""
    ad = slot.running_ad
    result = ad.get(knob.lower(), Expression(knob, UNDEFINED))
    for name, number in UNIVERSES.items() if knob in BY_UNIVERSE else ():
        variant = ad.get(f"{knob}_{name}".lower())
        if variant and (variant.text != UNDEFINED or variant.doubt):
            form = f"TARGET.JobUniverse =?= {number} && {_is_number('{0}')} ? {{0}} : {{1}}"
            result = composed(form, variant, result)
    return result


def _requirements_test(release: Release) -> str:
    return "{0} =?= true" + (
        "" if release.has(changes.PREEMPTION_NEEDS_BOOLEAN) else " || {0} =?= 1"
    )


def preemption_requirements(negotiator: Daemon) -> Expression:
    """The knob as a test that is true or false. Set to nothing, it is passed."""
    knob = negotiator.expression("PREEMPTION_REQUIREMENTS", "true")
    return composed(_requirements_test(negotiator.release), knob)


def preemption_test(release: Release) -> str:
    """`may_preempt`, with {0} for PREEMPTION_REQUIREMENTS."""
    if release.has(changes.NO_PRIORITY_TEST):
        return _requirements_test(release)
    return f"({_requirements_test(release)}) && ({HAS_BETTER_PRIORITY}) =?= true"


def may_preempt(negotiator: Daemon) -> Expression:
    """Whether a submitter may take another's claim on grounds of priority. It is true or false.
    (matchmaker.cpp: matchmakingAlgorithm)"""
    knob = negotiator.expression("PREEMPTION_REQUIREMENTS", "true")
    return composed(preemption_test(negotiator.release), knob)


RANK = f"({_is_number('MY.Rank')} ? real(MY.Rank) : 0.0)"
"""The rank that the startd gives a claim. (Resource.cpp: compute_rank)"""

PLEDGED_VACATE_TIME = f"c_int({_whole('MY.MachineMaxVacateTime')})"
"""It is fixed when the job starts. (claim.cpp: beginActivation)"""

# The startd keeps these in 32 bits, so that 100 years of seconds are negative.
_OFFERED = f"c_int({_whole('MY.MaxJobRetirementTime')})"
_WANTED = f"c_int({_whole('TARGET.MaxJobRetirementTime')})"
RETIREMENT_LIMIT = (
    f"({_is_number('TARGET.MaxJobRetirementTime')} ? min({{{_WANTED}, {_OFFERED}}}) : {_OFFERED})"
)
"""A job may ask for less than the machine offers. (Resource.cpp: evalRetirementRemaining)"""
LIMITS_PEACEFUL_RETIREMENT = f"({_OFFERED} == -1 || {_is_number('TARGET.MaxJobRetirementTime')})"


def retirement_left(run_time: str, limit: str = RETIREMENT_LIMIT) -> str:
    return f"({limit} > {run_time} ? {limit} - {run_time} : 0)"


def vacate_time(
    left: str, pledged: str = PLEDGED_VACATE_TIME, job_has: Collection[str] = ()
) -> str:
    """A job may take a longer one out of the retirement that it has `left`. `job_has` names, in
    lower case, attributes that it is known to have. (Resource.cpp: evalMaxVacateTime)"""
    wanted = pledged
    for name in ("KillSigTimeout", "JobMaxVacateTime"):
        given = "true" if name.lower() in job_has else f"TARGET.{name} =!= undefined"
        wanted = f"({given} ? {_whole(f'TARGET.{name}')} : {wanted})"
    return f"min({{{wanted}, max({{{left}, {pledged}}})}})"


def outlasts_vacate_time(
    left: str, pledged: str = PLEDGED_VACATE_TIME, job_has: Collection[str] = ()
) -> str:
    """The job is not yet told to vacate. (Resource.cpp: retirementExpired)"""
    return f"({left} > 0 && {left} > {vacate_time(left, pledged, job_has)})"


def worklife_is_over(age: str) -> str:
    """With no job as TARGET. (Resource.cpp: claimWorklifeExpired)"""
    limit = _whole("MY.CLAIM_WORKLIFE")
    return f"({_is_number('MY.CLAIM_WORKLIFE')} && {limit} >= 0 && {age} > {limit})"


def cuts(slot: SlotKind) -> list[dict[str, Expression]]:
    """The sizes of the dynamic slot that is cut for a job, by resource: first as the startd rounds
    the requests, and then, if that does not fit, as they were made. Here MY is the job's ad and
    TARGET the partitionable slot's. (Resource.cpp: create_dslot)"""
    if slot.has_consumption_policy:
        return [_sizes(slot, "TARGET.Consumption")]
    return requests(slot)


def requests(slot: SlotKind) -> list[dict[str, Expression]]:
    """`cuts`, before a consumption policy has its say."""
    asked = _sizes(slot, "MY.Request")
    rounded = dict(asked)
    for name in ("Cpus", "Memory", "Disk"):
        knob = slot.startd.expression(slot.knob(f"MODIFY_REQUEST_EXPR_REQUEST{name.upper()}"))
        edited = f"({_is_number('{0}')} ? int({{0}}) : {_whole(f'MY.Request{name}')})"
        rounded[name] = composed(edited if name == "Disk" else f"max({{{{1, {edited}}}}})", knob)
    must_round = slot.startd.flag("MUST_MODIFY_REQUEST_EXPRS", False)
    return [rounded] if must_round else [rounded, asked]


def _sizes(slot: SlotKind, prefix: str) -> dict[str, Expression]:
    return {
        name: Expression(f"a dynamic slot's {name}", _size(name, prefix + name))
        for name in slot.resources
    }


def _size(resource: str, request: str) -> str:
    return f"max({{1, {_whole(request)}}})" if resource in ("Cpus", "Memory") else _whole(request)
