"""An audit, for a terminal and as JSON."""

from dataclasses import asdict
from typing import Any

from rich.console import Console

from protocol_model.analyses.audit import (
    UNPROVOKED,
    Audit,
    Cause,
    Eviction,
    Finding,
    Severity,
    Witness,
    spell_duration,
)
from protocol_model.analyses.results import Verdict
from protocol_model.report.terminal import plain
from protocol_model.report.verdicts import say

_STYLES = {Severity.ERROR: "bold red", Severity.WARNING: "yellow", Severity.INFO: "dim"}
_WIDTH = max(map(len, Cause)) + 2
_INDENT = " " * 14


def as_json(audit: Audit, required: int | None = None) -> dict[str, Any]:
    found: dict[str, Any] = {
        "causes": {
            cause: _figures(each)
            | {"approximate": each.approximate, "witness": each.witness and asdict(each.witness)}
            for cause, each in audit.causes.items()
        },
        "guaranteed_runtime": audit.guaranteed_runtime,
        "findings": list(map(asdict, audit.findings)),
        "slots": {
            slot: {cause: _figures(each) for cause, each in causes.items()}
            for slot, causes in audit.by_slot.items()
        },
        "knobs": audit.knobs,
        "scope": " ".join(audit.scope),
    }
    if required is not None:
        found["required_runtime"] = {"seconds": required, "verdict": audit.guarantees(required)}
    if audit.differences is not None:
        found["against"] = {
            "same": _same(audit),
            "differences": list(map(asdict, audit.differences)),
        }
    return found


def _figures(eviction: Eviction) -> dict[str, Any]:
    return {
        "possible": eviction.possible,
        "earliest": eviction.earliest,
        "undecided": eviction.undecided,
    }


def _same(audit: Audit) -> bool | None:
    if not audit.differences:
        return True
    return False if any(each.certain for each in audit.differences) else None


def show(audit: Audit, out: Console, required: int | None = None) -> None:
    _show_causes(audit, out)
    for cause in UNPROVOKED:
        if witness := audit.causes[cause].witness:
            _show_witness(out, f"How {cause} strikes", witness)
    if audit.findings:
        out.print()
    for finding in audit.findings:
        _show_finding(out, finding)
    out.print()
    say(out, " ".join(audit.scope), "dim")
    if audit.differences is not None:
        _show_differences(audit, out)
    out.print()
    _show_guarantee(audit, out, required)


def _when(eviction: Eviction) -> str:
    if eviction.earliest is None:
        return "impossible"
    if eviction.undecided:
        return f"not before {spell_duration(eviction.earliest)}; undecided, as {eviction.undecided}"
    return f"from {spell_duration(eviction.earliest)}" + (", at worst" * eviction.approximate)


def _show_causes(audit: Audit, out: Console) -> None:
    for cause, eviction in audit.causes.items():
        if cause is UNPROVOKED[0]:
            out.print(plain("Run time at which a job can be evicted", "bold"))
        elif cause is Cause.VACATE_COMMAND:
            out.print(plain("After a command, in its -fast form, or a failure", "bold"))
        style = "" if cause not in UNPROVOKED else "yellow" if eviction.possible else "green"
        out.print(plain(f"  {cause:<{_WIDTH}}{_when(eviction)}", style))
        if len({each[cause].earliest for each in audit.by_slot.values()}) > 1:
            for slot, causes in audit.by_slot.items():
                out.print(plain(f"  {'':<{_WIDTH}}  {slot}: {_when(causes[cause])}", "dim"))


def _show_witness(out: Console, heading: str, witness: Witness) -> None:
    out.print()
    out.print(plain(f"{heading} ({witness.slot})", "bold"))
    for step in witness.steps:
        paused = step.run_time not in (None, step.time)
        text = step.text + (f" It has run for {step.run_time:,} s." if paused else "")
        say(out, text, indent=_INDENT, first=f"{step.time:>10,} s  ")
        if step.values:
            say(
                out,
                ", ".join(f"{name} = {value}" for name, value in step.values.items()),
                "dim",
                _INDENT,
            )
    if witness.unknowns:
        say(
            out,
            "Relies on the attribute values shown, which the config does not decide.",
            "dim",
            "  ",
        )
    for doubt in witness.relies_on:
        say(out, f"Relies on: {doubt}.", "dim", "    ", "  ")


def _show_finding(out: Console, finding: Finding) -> None:
    place = ":".join(str(part) for part in (finding.file, finding.line) if part is not None)
    heading = f"{place or 'default'}: {finding.severity}: {finding.code}"
    out.print(plain(heading, _STYLES[finding.severity]))
    say(out, finding.message, indent="  ")
    if finding.fix:
        say(out, f"Fix: {finding.fix}", indent="  ")


def _show_differences(audit: Audit, out: Console) -> None:
    for each in audit.differences or ():
        if each.witness:
            _show_witness(out, f"{each.cause}: {each.message}", each.witness)
        else:
            out.print()
            say(out, f"{each.cause}: {each.message}", "bold")
    out.print()
    verdict, style = {
        True: ("The two configs allow the same evictions at the same times.", "green"),
        False: ("The two configs differ.", "bold red"),
        None: ("Whether the two configs differ is undecided.", "yellow"),
    }[_same(audit)]
    say(out, verdict, style)


def _show_guarantee(audit: Audit, out: Console, required: int | None) -> None:
    if audit.guaranteed_runtime is None:
        say(out, "Only a command or a failure can evict a job.", "bold")
    else:
        say(out, f"Guaranteed run time: {spell_duration(audit.guaranteed_runtime)}.", "bold")
    if required is not None:
        causes = ", ".join(audit.short_of(required))
        verdict, style = {
            Verdict.HOLDS: ("is met", "green"),
            Verdict.VIOLATED: (f"is not met: {causes} can strike sooner", "bold red"),
            Verdict.UNKNOWN: (f"is undecided: {causes} may strike sooner", "yellow"),
        }[audit.guarantees(required)]
        say(out, f"The required {spell_duration(required)} {verdict}.", style)
