"""Tells what `explain` found, as text."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.table import Column, Table

from protocol_model.analyses.explain.results import (
    EXITED,
    RUNNING,
    Explanation,
    Misfit,
    Party,
    Run,
    Story,
)
from protocol_model.inputs.logs.lines import Line
from protocol_model.report.terminal import plain
from protocol_model.wording import counted, duration

MOST_RUNS = 20
MEANINGS = {
    "user-priority": "another user's claim took the slot, on priority",
    "rank": "the slot's RANK prefers another job",
    "preempt-expression": "the slot's PREEMPT expression became true",
    "stale-ad-race": "the negotiator took a claimed slot for a free one",
    "vacate-command": "someone ran condor_vacate or condor_vacate_job",
    "drain": "the machine was drained",
    "shutdown": "the startd was shut down",
    "daemon-shutdown": "the startd shut itself down",
    "lease-expired": "the machine and the schedd lost touch for longer than the lease",
    "user-command": "someone ran condor_hold or condor_rm",
    "job-limit": "the job's own policy, the schedd's, or a limit on its resources stopped it",
    "hibernation": "the machine went to sleep",
    "failure": "the job, its starter or its shadow failed",
    "unknown": "the log does not show why",
}


def who(party: Party) -> str:
    job = f"job {party.job}" if party.job else "a job"
    return f"{job} of {party.user}" if party.user else job


def quoted(line: Line) -> str:
    return f"{line.file}:{line.number}: {line.text}"


def place(machine: str | None, slot: str | None, startd: str | None = None) -> str:
    """A StartLog that does not name its machine stands for it."""
    if slot and not machine:
        return f"{slot} of {startd}" if startd else slot
    return f"{slot}@{machine}" if slot else machine or "an unknown slot"


def where(run: Run) -> str:
    return place(run.machine, run.slot, run.startd)


def verdict(explanation: Explanation) -> str:
    lines = counted(explanation.line_count, "line")
    scope = f"{lines}, {counted(len(explanation.slots), 'slot')}"
    if not explanation.conforms:
        return (
            f"The model cannot produce {counted(explanation.unexplained_count, 'line')} ({scope})."
        )
    if not any("StartLog" in kinds for kinds in explanation.files.values()):
        return f"These logs have {lines}. Only a StartLog would be compared with the model."
    if not explanation.slots:
        return f"No slot changes state in these logs ({scope})."
    releases = " or ".join(explanation.releases)
    read = ", as far as it could be read," if explanation.unread_may_hide else ""
    return f"Every slot's history{read} is a path of the model of release {releases} ({scope})."


def none_found(explanation: Explanation) -> str:
    """Never "none" where lines that were not understood could hide one."""
    subject = "that the filter keeps " if explanation.filter else ""
    if explanation.out_of_touch:
        return f"Whether a job {subject}was evicted is unknown: the logs end while one is cut off."
    if not explanation.is_complete:
        return (
            f"Whether a job {subject}was evicted is unknown: the lines that were understood show "
            "no eviction, but the others could."
        )
    if explanation.filter and explanation.filter.unnamed:
        return (
            f"Whether a job {subject}was evicted is unknown: the logs do not name the job or the "
            "slot of every eviction."
        )
    answer = f"No job {subject}was evicted or sent to Retiring."
    if all(kinds in ("StartLog", "StarterLog") for kinds in explanation.files.values()):
        answer += " Whether one failed, or was held or removed, its event log would tell."
    elif not any("event log" in kinds or "ads" in kinds for kinds in explanation.files.values()):
        answer += " Of a grid or scheduler-universe job, only its event log is sure to tell."
    return answer


def warnings(explanation: Explanation) -> Iterator[str]:
    yield from explanation.warnings
    if cut_off := explanation.out_of_touch:
        others = f" So had {counted(len(cut_off) - 1, 'other job')}." if cut_off[1:] else ""
        yield (
            f"Where the logs end, {who(cut_off[0].victim)} had lost touch with {where(cut_off[0])}."
            f"{others} The machine's StartLog would tell whether the run is over."
        )
    if hidden := explanation.filter:
        asked = {"--job": hidden.job, "--slot": hidden.slot}
        counts = {"eviction": hidden.evictions, "finding": hidden.findings, "slot": hidden.slots}
        hides = ", ".join(counted(number, noun) for noun, number in counts.items() if number)
        options = " ".join(f"{option} {value}" for option, value in asked.items() if value)
        yield f"This shows only {options}, which hides {hides or 'nothing'}."
        if hidden.unnamed:
            yield (
                f"That includes {counted(hidden.unnamed, 'eviction')} whose job or slot no log "
                "names. Leave out the filter to see every entry."
            )


def unread(explanation: Explanation) -> str:
    risk = (
        "Some may tell of an eviction. Look for a prefix before the time, or for lines that are "
        "cut or not UTF-8."
        if explanation.unread_may_hide
        else "None looks as if it told of an eviction."
    )
    return f"{counted(explanation.unread_lines, 'line')} could not be read. {risk}"


def headline(run: Run) -> str:
    after = "" if run.ran is None else f" after {duration(run.ran)}"
    if run.evicted:
        fate = f", and {run.fate}" if run.fate in ("held", "removed") else ""
        return f"{who(run.victim)} was evicted{after}{fate}"
    if run.retired_at:
        return f"{who(run.victim)} retired{after}, and {run.outcome}"
    return f"{who(run.victim)} {run.outcome}{after}"


def details(run: Run, explanation: Explanation) -> Iterator[tuple[str, str]]:
    cause = str(run.cause)
    logged = f" (logged as {run.logged_cause})" if run.logged_cause else ""
    yield "cause", f"{cause}: {MEANINGS.get(cause, '')}{logged}"
    if run.code or run.reason:
        yield "says", f"{run.reason or ''}{f' (code {run.code})' if run.code else ''}".lstrip()
    if run.retired_at and run.evicted_at:
        yield "when", f"retired at {run.retired_at}, evicted at {run.evicted_at}"
    if run.gainer:
        yield "for", who(run.gainer)
    for knob in explanation.knobs[cause][:1]:
        yield "knob", f"{knob.name} = {knob.value}" if knob.value else knob.name
    for note in run.notes:
        yield "note", note


def story_line(story: Story) -> str:
    told = [f"{counted(len(story.runs), 'run')} in these logs"]
    told += [f"{duration(story.time_lost)} lost"] if story.time_lost else []
    told += [f"last seen {story.status}"] if story.status else []
    reason = f" ({story.reason})" if story.reason else ""
    return f"{who(Party(story.job, story.user))}: {', '.join(told)}{reason}"


def run_line(run: Run) -> str:
    length = "" if run.ran is None else f" for {duration(run.ran)}"
    since = f"from {run.started_at}" if run.started_at else f"until {run.evicted_at or run.time}"
    if run.is_cut_short:
        ending = ", ".join(filter(None, (run.cause, run.fate)))
    else:
        plainly = {EXITED: run.fate or "ended", RUNNING: "still running"}
        ending = plainly.get(run.outcome, f"{run.cause}, and {run.outcome}")
    return f"on {where(run)} {since}{length}: {ending}"


def stories(explanation: Explanation) -> list[Story]:
    """Those that say more than a single entry does, with the greatest loss first."""
    telling = (story for story in explanation.jobs if len(story.runs) != 1 or story.reason)
    return sorted(telling, key=lambda story: -story.time_lost)


def summary(explanation: Explanation, most: int = 40) -> list[tuple[str, str, int, int]]:
    """Cause, place, and how many jobs were evicted and how many not. Many places are summed."""
    tally = Counter(
        (e.cause, e.machine, e.slot, e.startd, e.evicted) for e in explanation.evictions
    )
    for name in place, lambda machine, _, startd: place(machine or startd, None), lambda *_: "all":
        rows: Counter[tuple[str, str, bool]] = Counter()
        for (cause, machine, slot, startd, evicted), number in tally.items():
            rows[str(cause), name(machine, slot, startd), evicted] += number
        keys = sorted({key[:2] for key in rows}, key=lambda key: (key[0], len(key[1]), key[1]))
        if len(keys) <= most:
            break
    return [(*key, rows[*key, True], rows[*key, False]) for key in keys]


def show(explanation: Explanation, out: Console, limit: int) -> None:
    def say(text: str = "", style: str = "") -> None:
        out.print(plain(text, style))

    def quote(lines: Sequence[Line]) -> None:
        say("".join(f"    {quoted(line)}\n" for line in lines), "dim")

    def more(total: int, shown: int, noun: str) -> None:
        if total > shown:
            say(f"... and {counted(total - shown, f'more {noun}')}. Raise --limit, or filter.\n")

    for run in explanation.evictions[:limit]:
        say(f"{run.time} {where(run)}: {headline(run)}", "bold")
        for label, text in details(run, explanation):
            say(f"  {label:6}{text}")
        quote(run.lines)
    more(len(explanation.evictions), limit, "eviction")
    for story in (told := stories(explanation))[:limit]:
        say(story_line(story), "bold")
        if len(story.runs) > MOST_RUNS:
            say(f"  ... {counted(len(story.runs) - MOST_RUNS, 'earlier run')}")
        say("".join(f"  {run_line(run)}\n" for run in story.runs[-MOST_RUNS:]))
    more(len(told), limit, "job")
    for finding in explanation.findings[:limit]:
        say(f"{finding.code}: {finding.message}", "yellow")
        quote(finding.lines)
    more(len(explanation.findings), limit, "finding")
    for misfit in explanation.unexplained[:limit]:
        say(quoted(misfit.line), "red")
        say(f"  {misfit.slot}: {problem(misfit)}. The model allows:")
        say("".join(f"    {said}\n" for said in misfit.allowed))
    more(explanation.unexplained_count, len(explanation.unexplained[:limit]), "unexplained line")
    if explanation.unread_lines:
        say(unread(explanation), "yellow")
        quote(explanation.unread[: min(limit, 5)])
    for warning in warnings(explanation):
        say(warning, "yellow")
    if explanation.evictions:
        out.print(_table(explanation))
    else:
        say(none_found(explanation))
    say(verdict(explanation), "green" if explanation.is_complete else "bold red")


def problem(misfit: Misfit) -> str:
    if misfit.left_out:
        return f"this is {misfit.left_out}, which the model leaves out on purpose"
    return misfit.problem


def _table(explanation: Explanation) -> Table:
    table = Table("cause", Column("where", overflow="fold"), box=None, pad_edge=False)
    for heading in ("evicted", "not evicted"):
        table.add_column(heading, justify="right")
    for row in summary(explanation):
        table.add_row(*map(plain, row))
    return table
