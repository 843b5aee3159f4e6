"""What the schedd does with a job that it is given. (qmgmt.cpp: CheckTransaction)"""

import math
import re
from dataclasses import replace

from protocol_model.errors import BadInput
from protocol_model.history import changes
from protocol_model.inputs.classad.kinds import Kind
from protocol_model.inputs.config import Origin
from protocol_model.inputs.submit.functions import UNKNOWN
from protocol_model.inputs.submit.statements import FALSE, TRUE
from protocol_model.site.attributes import OF_A_JOB, SetBy
from protocol_model.site.daemon import Daemon
from protocol_model.site.jobs.draft import Doubt, Draft, Open
from protocol_model.site.jobs.job import Job
from protocol_model.site.jobs.partial import PartialAd
from protocol_model.site.jobs.transforms import apply_transforms, schedd_transforms, transform

_IN_THE_QUEUE = {
    key: Open(each.kinds, "the schedd or the negotiator sets it", each.steady)
    for key, each in OF_A_JOB.items()
    if each.set_by is SetBy.QUEUE
}
_NOT_YET = dict.fromkeys(
    ("globaljobid", "totalsubmitprocs"),
    Open(Kind.ANY, "the schedd may set it only after its transforms", steady=False),
)
_ROUND = "SCHEDD_ROUND_ATTR_"
_ROUNDED_BY_DEFAULT = ("imagesize", "executablesize", "diskusage", "numckpts", "residentsetsize")


def queued(submitted: Draft, schedd: Daemon, owner: str, origin: Origin | None) -> Job:
    draft = submitted.copy()
    for key in _IN_THE_QUEUE.keys() & draft.ad.keys():
        draft.remove(key)
    draft.open |= _IN_THE_QUEUE | _NOT_YET
    domain = UNKNOWN if schedd.depends_on("UID_DOMAIN") else schedd.text("UID_DOMAIN")
    draft.set_string("Owner", owner)
    draft.set_string("User", f"{owner}@{domain or UNKNOWN}")
    _round(draft, schedd)
    ad = PartialAd(draft, schedd)
    apply_transforms(ad, schedd_transforms(schedd))
    admitted = ad.settle(*_requirements(ad, schedd, origin))
    draft.open |= {key: _IN_THE_QUEUE[key] for key in _NOT_YET.keys() - ad.changed}
    if ad.changed:
        _round(draft, schedd, ad.changed)
        _transform_factory(draft, schedd)
    return replace(Job.of(draft), admitted=admitted, origin=origin)


def _requirements(ad: PartialAd, schedd: Daemon, origin: Origin | None) -> list[str]:
    conditions = []
    names = schedd.items("SUBMIT_REQUIREMENT_NAMES")
    for name in names if schedd.release.has(changes.SUBMIT_REQUIREMENTS) else ():
        knob = f"SUBMIT_REQUIREMENT_{name}"
        rule = schedd.expression(knob, TRUE)
        if rule.fault or name.upper() == "NAMES":
            continue
        text = rule.text
        if schedd.may_be_on(f"{knob}_IS_WARNING", False):  # It must still give a truth value.
            text = f"({text}) ? true : true"
        holds = ad.either_way("admitted") if rule.doubt else ad.holds(text, as_target=True)
        if holds == FALSE and origin and not ad.draft.doubts:
            where = f" ({rule.origin})" if rule.origin else ""
            raise BadInput(f"the schedd refuses this job, because of {knob}{where}", *origin)
        if holds != TRUE:
            sentence = f"The files do not decide whether {knob} lets the job in."
            ad.draft.doubt(Doubt(knob, rule.origin, sentence, only_allocation=True))
        conditions.append(holds)
    return conditions


def _transform_factory(draft: Draft, schedd: Daemon) -> None:
    """Jobs that are materialized late may be transformed twice: as a factory, and one by one."""
    if draft.has("JobMaterializeLimit") or draft.has("JobMaterializeMaxIdle"):
        again = draft.copy()
        transform(again, schedd_transforms(schedd), schedd)
        for key, text in again.ad.items():
            if draft.ad.get(key) != text:
                draft.leave_open(
                    key, Kind.ANY, "it may be transformed twice", again.origins.get(key)
                )


def _round(draft: Draft, schedd: Daemon, only: set[str] | None = None) -> None:
    """The schedd rounds some numbers up, so that more jobs are alike. (SetAttribute)"""
    own = (knob[len(_ROUND) :].lower() for knob in schedd.knobs if knob.upper().startswith(_ROUND))
    for key in {*_ROUNDED_BY_DEFAULT, *own}:
        rule, value = schedd.text(_ROUND + key) or "0", draft.value(key)
        if rule == "0" or (only is not None and key not in only):
            continue
        if key in draft.open:
            draft.open[f"{key}_raw"] = draft.open[key]._replace(kinds=Kind.ANY)
        elif isinstance(value, int | float) and not isinstance(value, bool):
            draft.set(f"{key}_raw", draft.ad[key])
            draft.set(key, _rounded(value, rule), draft.origins.get(key))


def _rounded(value: float, rule: str) -> str:
    """To a power of ten, or to a share of the value's order of magnitude."""
    if re.fullmatch("[0-9]", rule):
        step: float = 10 ** int(rule)
    elif re.fullmatch(r"[1-9][0-9]{0,2}%", rule):
        magnitude = int(math.log(abs(value or 1) / 5) / math.log(10) + 1)
        step = 10**magnitude * int(rule[:-1]) / 100
    else:
        return UNKNOWN
    return repr(type(value)(math.ceil(value / step) * step))
