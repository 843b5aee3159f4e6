"""An audit, for a terminal and as JSON."""

from dataclasses import asdict
from typing import Any

from rich.console import Console

from protocol_model.analyses.audit import (
    UNPROVOKED,
    AuditResult,
    Cause,
    Eviction,
    Finding,
    Reason,
    Severity,
    Witness,
    spell_duration,
)
from protocol_model.analyses.audit.results import PROVOKED, Causes, first_reason, least_runtime
from protocol_model.analyses.results import Verdict
from protocol_model.report.terminal import plain
from protocol_model.report.verdicts import say
from protocol_model.site.limits import Fate

_STYLES = {Severity.ERROR: "bold red", Severity.WARNING: "yellow", Severity.INFO: "dim"}
_WIDTH = max(map(len, Cause)) + 2
_INDENT = " " * 14
_LONGEST_CLAUSE = 200
_CAN_BE = {
    Fate.REQUEUED: "evicted",
    Fate.HELD: "held",
    Fate.REMOVED: "removed",
    Fate.SUSPENDED: "suspended for good",
}
_BY = {Cause.DEFRAG: "condor_defrag", Cause.STALE_AD_RACE: "the stale-ad race"}
_NOT_ALL_READ = "something that can bear on it was not read or is not modelled"


def as_json(audit: AuditResult, required: int | None = None) -> dict[str, Any]:
    found: dict[str, Any] = {
        "guaranteed_runtime": audit.guaranteed_runtime,
        "any_job_runtime": audit.any_job_runtime,
        "well_behaved_runtime": audit.well_behaved_runtime,
        "gaps": audit.gaps,
        "causes": {
            cause: _figures(audit, cause, each)
            | {"reasons": list(map(asdict, each.reasons)), "approximate": each.approximate}
            | {"witness": each.witness and asdict(each.witness)}
            for cause, each in _shown(audit.causes).items()
        },
        "findings": list(map(asdict, audit.findings)),
        "slots": {
            slot: {cause: _figures(audit, cause, each) for cause, each in _shown(causes).items()}
            for slot, causes in audit.by_slot.items()
        },
        "knobs": audit.knobs,
        "scope": " ".join(audit.scope),
    }
    if required is not None:
        found["required_runtime"] = {"seconds": required, "verdict": audit.guarantees(required)}
    if audit.differences is not None:
        differences = list(map(asdict, audit.differences))
        found["against"] = {"same": _same(audit), "differences": differences}
    if audit.suggestions is not None:
        found["suggestions"] = list(map(asdict, audit.suggestions))
    return found


def _shown(causes: Causes) -> Causes:
    return {c: each for c, each in causes.items() if each.possible or c is not Cause.CHANGED_RULE}


def _figures(audit: AuditResult, cause: Cause, eviction: Eviction) -> dict[str, Any]:
    is_open = bool(audit.gaps) and not eviction.possible
    figures = {
        "possible": None if is_open else eviction.possible,
        "earliest": eviction.earliest,
        "undecided": _NOT_ALL_READ if is_open else eviction.undecided,
    }
    has_forms = cause in PROVOKED and cause is not Cause.LEASE_EXPIRED
    return figures | {"graceful": eviction.graceful} if has_forms else figures


def _same(audit: AuditResult) -> bool | None:
    if any(each.certain for each in audit.differences or ()):
        return False
    return None if audit.differences or audit.gaps else True


def show(audit: AuditResult, out: Console, required: int | None = None) -> None:
    _show_answer(audit, out, required)
    _show_suggestions(audit, out, required or 0)
    _show_reasons(audit, out)
    for each in audit.differences or ():
        _show_witness(out, f"{each.cause}: {each.message}", each.witness)
    for cause in UNPROVOKED:
        if witness := audit.causes[cause].witness:
            _show_witness(out, f"How {cause} strikes", witness)
    if audit.findings:
        out.print()
    for finding in audit.findings:
        _show_finding(out, finding)
    out.print()
    for sentence in audit.scope:
        say(out, sentence, "dim")


def _place(each: Reason | Finding) -> str:
    return ":".join(str(part) for part in (each.file, each.line) if part is not None) or "default"


def _sentence(job: str, causes: Causes) -> str:
    if not (first := first_reason(causes)):
        return f"Only a command or a failure can evict {job}."
    cause, reason = first
    when = f"after {spell_duration(reason.earliest)}" if reason.earliest else "at once"
    by = f"{_BY.get(cause, reason.knob)} ({_place(reason)})"
    return f"{job.capitalize()} can be {_CAN_BE[reason.fate]} {when}, by {by}."


def _show_answer(audit: AuditResult, out: Console, required: int | None) -> None:
    if invalid := [each for each in audit.findings if each.severity is Severity.ERROR]:
        knobs = ", ".join(dict.fromkeys(f"{each.knob} ({_place(each)})" for each in invalid))
        say(out, f"Not a valid expression, and so taken at its worst: {knobs}.", "bold red")
    if audit.gaps:
        say(out, "Unknown: no run time is guaranteed.", "bold yellow")
        for gap in audit.gaps:
            say(out, gap, indent="  ")
        if first_reason(audit.causes):
            say(out, f"Apart from that: {_sentence('a job', audit.causes)}", "bold")
    elif least_runtime(audit.for_any_job) == least_runtime(audit.for_well_behaved):
        runtime = audit.guaranteed_runtime
        figure = "" if runtime is None else f"Guaranteed run time: {spell_duration(runtime)}. "
        say(out, figure + _sentence("a job", audit.causes), "bold")
    else:
        say(out, _sentence("a well-behaved job", audit.for_well_behaved), "bold")
        say(out, _sentence("a job that uses more than it requested", audit.for_any_job), "bold")
    first_run = None if audit.gaps else audit.for_first_run
    if first_run and least_runtime(first_run) != least_runtime(audit.for_well_behaved):
        say(out, _sentence("a well-behaved job in its first run", first_run), "bold")
    if required is not None:
        causes = ", ".join(audit.short_of(required))
        verdict, style = {
            Verdict.HOLDS: ("is met", "green"),
            Verdict.VIOLATED: (f"is not met: {causes} can strike sooner", "bold red"),
            Verdict.UNKNOWN: (
                "is undecided" + f": {causes} may strike sooner" * bool(causes),
                "yellow",
            ),
        }[audit.guarantees(required)]
        say(out, f"The required {spell_duration(required)} {verdict}.", style)
    if audit.differences is not None:
        verdict, style = {
            True: ("The two configs allow the same evictions at the same times.", "green"),
            False: ("The two configs differ.", "bold red"),
            None: ("Whether the two configs differ is undecided.", "yellow"),
        }[_same(audit)]
        say(out, verdict, style)


def _show_suggestions(audit: AuditResult, out: Console, required: int) -> None:
    if audit.suggestions is None or not audit.short_of(required):
        return
    out.print()
    if not audit.suggestions:
        reasons = (r for cause in UNPROVOKED for r in audit.causes[cause].reasons)
        limits = any(each.spares_well_behaved and each.earliest < required for each in reasons)
        hint = " without dropping a limit on jobs that misbehave. Try --well-behaved" * limits
        say(out, f"No change of knobs was found that meets it{hint}.", "bold")
    for number, each in enumerate(audit.suggestions):
        out.print(plain("Or this" if number else "This change meets it", "bold"))
        for setting in each.set:
            out.print(plain(f"  {setting.replace('=', ' = ', 1)}"))
        say(out, f"Cost: {each.cost}", "dim", "  ")


def _from(seconds: int | None) -> str:
    return "never" if seconds is None else f"from {spell_duration(seconds)}"


def _when(eviction: Eviction) -> str:
    if eviction.earliest is None:
        return "impossible"
    if eviction.undecided:
        return f"not before {spell_duration(eviction.earliest)}; undecided, as {eviction.undecided}"
    return _from(eviction.earliest) + ", at worst" * eviction.approximate


def _show_reasons(audit: AuditResult, out: Console) -> None:
    causes = _shown(audit.causes)
    possible = [cause for cause in UNPROVOKED if audit.causes[cause].possible]
    out.print()
    out.print(plain("Run time at which the config alone can end a job's run", "bold"))
    for cause in sorted(possible, key=lambda each: causes[each].earliest or 0):
        out.print(plain(f"  {cause:<{_WIDTH}}{_when(causes[cause])}", "yellow"))
        for reason in causes[cause].reasons:
            _show_reason(out, reason)
        if len({each[cause].earliest for each in audit.by_slot.values()}) > 1:
            for slot, of_slot in audit.by_slot.items():
                out.print(plain(f"    {slot}: {_when(of_slot[cause])}", "dim"))
    if rest := [cause for cause in causes if cause in UNPROVOKED and cause not in possible]:
        verdict, style = ("unknown", "yellow") if audit.gaps else ("impossible", "green")
        say(out, f"{verdict}: {', '.join(rest)}", style, "    ", "  ")
    out.print(plain("After a command or a failure", "bold"))
    for cause in PROVOKED:
        when = _when(causes[cause])
        if cause is not Cause.LEASE_EXPIRED and causes[cause].possible:
            when = f"{_from(causes[cause].graceful)} if graceful, {when} with -fast"
        out.print(plain(f"  {cause:<{_WIDTH}}{when}"))


def _show_reason(out: Console, reason: Reason) -> None:
    clause = reason.clause[:_LONGEST_CLAUSE] + "..." * (len(reason.clause) > _LONGEST_CLAUSE)
    only = ", only past its request" * reason.spares_well_behaved
    only += ", only after an earlier run" * reason.spares_first_run
    source = f"{reason.knob} ({_place(reason)})" + f": {clause}" * bool(clause)
    say(out, f"{reason.fate} {_from(reason.earliest)}{only}, by {source}", "", "      ", "    ")


def _show_witness(out: Console, heading: str, witness: Witness | None) -> None:
    out.print()
    say(out, f"{heading} ({witness.slot})" if witness else heading, "bold")
    for step in witness.steps if witness else ():
        paused = step.run_time not in (None, step.time)
        text = step.text + (f" It has run for {step.run_time:,} s." if paused else "")
        say(out, text, indent=_INDENT, first=f"{step.time:>10,} s  ")
        if values := ", ".join(f"{name} = {value}" for name, value in step.values.items()):
            say(out, values, "dim", _INDENT)
    for assumption in witness.relies_on if witness else ():
        say(out, f"Relies on: {assumption}.", "dim", "    ", "  ")


def _show_finding(out: Console, finding: Finding) -> None:
    heading = f"{_place(finding)}: {finding.severity}: {finding.code}"
    out.print(plain(heading, _STYLES[finding.severity]))
    say(out, finding.message, indent="  ")
    if finding.fix:
        say(out, f"Fix: {finding.fix}", indent="  ")
