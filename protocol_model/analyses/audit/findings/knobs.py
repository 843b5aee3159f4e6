"""Knobs that HTCondor does not read, and files that tell the audit nothing."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.audit.findings.common import finding, likely_meant, setting
from protocol_model.analyses.audit.results import Finding, Severity
from protocol_model.errors import BadInput
from protocol_model.inputs.config import Origin
from protocol_model.site import limits
from protocol_model.site.account import Question, is_known, known_knobs
from protocol_model.site.account.table import knob_rows
from protocol_model.site.daemon import Daemon

_MOST_SUSPECTS = 200
_TAGGED = re.compile(
    r"(?i)(JOB_TRANSFORM|SUBMIT_REQUIREMENT|SYSTEM_PERIODIC_(?:HOLD|REMOVE|RELEASE|VACATE))"
    r"_(\w+)(?<!_NAMES)(?<!_REASON)(?<!_SUBCODE)(?<!_IS_WARNING)"
)


def _referred_to(daemon: Daemon, knobs: list[str]) -> set[str]:
    """The macros that these knobs use, and the attributes that they list, in upper case."""
    found: set[str] = set()
    for knob in knobs:
        with suppress(BadInput):
            found.update(daemon.config.references(knob, daemon.name))
            if knob.upper().endswith(("_ATTRS", "_EXPRS", "_LIST")):
                found.update(daemon.items(knob))
    return {name.upper().lstrip("+") for name in found}


def misspelt(audit: Audit) -> Iterator[Finding]:
    """A name that HTCondor does not know and no other knob uses, one slip from a known one."""
    for daemon in {id(each.config): each for each in audit.site.daemons}.values():
        used = _referred_to(daemon, daemon.knobs)
        suspects = [k for k in daemon.knobs if k.upper() not in used and not is_known(k)]
        for knob in suspects[:_MOST_SUSPECTS]:
            prefix, bare = re.split(r"(?i)^((?:\w+\.)?(?:SLOT_TYPE_\d+_)?)", knob, maxsplit=1)[1:]
            if bare.upper() not in used and (meant := likely_meant(bare.upper(), known_knobs())):
                message = f"HTCondor reads no {knob}, and no other knob uses it."
                about = (knob, daemon.origin(knob))
                fix = f"Write {prefix}{meant}."
                yield finding("misspelt-knob", Severity.WARNING, about, message, fix)


def unlisted(audit: Audit) -> Iterator[Finding]:
    """A transform, a requirement or a limit counts only if its _NAMES knob lists it."""
    for schedd in audit.site.schedds:
        used = _referred_to(schedd, schedd.knobs)
        for named in filter(None, map(_TAGGED.fullmatch, schedd.knobs)):
            knob, names, tag = named[0], f"{named[1].upper()}_NAMES", named[2]
            is_meant = any(
                tag.upper() == each.upper() for at in audit.site.schedds for each in at.items(names)
            )
            if not (is_meant or knob.upper() in used or schedd.depends_on(names)):
                message = f"{knob} has no effect: {names} does not list {tag}."
                about, fix = setting(schedd, knob), f"Set {names} = $({names}) {tag}."
                yield finding("knob-is-not-read", Severity.WARNING, about, message, fix)


def files_without_policy(audit: Audit) -> Iterator[Finding]:
    options, telling = audit.subject.options, set[Path]()
    for daemon in audit.site.daemons:
        read = [knob for knob in daemon.knobs if _bears_on_runtime(knob)]
        origins = map(daemon.origin, (*read, *_referred_to(daemon, read)))
        telling |= {Path(each.file).resolve() for each in origins if each}
    given = [*options.configs, *options.cm, *options.ap, *chain(*options.kinds_of_ep)]
    for path in dict.fromkeys(map(Path, given)):
        if path.is_relative_to("/dev") or any(e.is_relative_to(path.resolve()) for e in telling):
            continue
        message = (
            "Nothing that this sets bears on how soon a job can be ended, or is still in force."
        )
        fix = "Give the files that hold the execution points' and the negotiator's policy too."
        severity = Severity.INFO if telling else Severity.WARNING
        yield finding("nothing-read", severity, ("", Origin(str(path), 1)), message, fix)


def _bears_on_runtime(knob: str) -> bool:
    rows = knob_rows(knob)
    return knob.upper() in _DECIDE_WHAT_IS_READ or any(Question.RUNTIME in r.bears_on for r in rows)


_DECIDE_WHAT_IS_READ = ("LOCAL_CONFIG_DIR", "LOCAL_CONFIG_FILE", "DAEMON_LIST")


def unenforced_limits(audit: Audit) -> Iterator[Finding]:
    for limit in (each for placement in audit.placements for each in placement.limits_at_schedd):
        if limit.flaw and limit.setting.origin and limit.setting.text.lower() != "false":
            message = f"The audit counts {limit.setting.knob}, but {limit.flaw.sentence}"
            fix = limit.flaw.fix
            yield finding("limit-is-not-enforced", Severity.WARNING, limit.setting, message, fix)


def ignored_schedule(audit: Audit) -> Iterator[Finding]:
    read, documented = limits.SCHEDULE_KNOBS
    for daemon in filter(limits.defrag, audit.site.defrags):
        wanted = limits.schedule(daemon, documented)
        if daemon.text(documented) and wanted != limits.schedule(daemon, read):
            message = (
                f"HTCondor's manual names {documented}, but condor_defrag reads only {read}. "
                "The audit takes the harsher of the two."
            )
            about, fix = setting(daemon, documented), f"Set {read} = {wanted}."
            yield finding("knob-is-not-read", Severity.WARNING, about, message, fix)
