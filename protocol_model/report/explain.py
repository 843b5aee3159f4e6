"""The sentences of `explain`, for the terminal and the page."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from protocol_model.analyses.explain.results import (
    EXITED,
    RUNNING,
    Explanation,
    Finding,
    Misfit,
    Party,
    Run,
    Story,
)
from protocol_model.inputs.logs.lines import Line
from protocol_model.wording import counted, duration

COUNTS = "evicted", "not evicted"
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


def answer(explanation: Explanation) -> str:
    if not (entries := explanation.evictions):
        return _none_found(explanation)
    evicted = [run for run in entries if run.evicted]
    jobs, told = {run.victim for run in evicted}, []
    if evicted:
        whose = f" of {counted(len(jobs), 'job')}" if all(each.job for each in jobs) else ""
        told.append(f"{counted(len(evicted), 'eviction')}{whose}")
    if others := len(entries) - len(evicted):
        told.append(
            f"{counted(others, 'other run' if evicted else 'run')} that retired or ended early"
        )
    subject = "The filter keeps" if explanation.filter else "These logs show"
    doubt = "" if explanation.is_complete else " There may be more: see below."
    return f"{subject} {', and '.join(told)}.{doubt}"


def _none_found(explanation: Explanation) -> str:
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
    yield from explanation.warnings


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


def ending(run: Run) -> str:
    if run.is_cut_short:
        return ", ".join(filter(None, (run.cause, run.fate)))
    plainly = {EXITED: run.fate or "ended", RUNNING: "still running"}
    return plainly.get(run.outcome, f"{run.cause}, and {run.outcome}")


def run_line(run: Run) -> str:
    length = "" if run.ran is None else f" for {duration(run.ran)}"
    since = f"from {run.started_at}" if run.started_at else f"until {run.evicted_at or run.time}"
    return f"on {where(run)} {since}{length}: {ending(run)}"


def stories(explanation: Explanation) -> list[Story]:
    """Those that say more than a single entry does: held jobs, then the greatest loss first."""

    def says_more(story: Story) -> bool:
        if len(story.runs) != 1:
            return True
        run = story.runs[0]
        is_told = run.why and (story.status, story.reason) == (run.fate, run.reason)
        return bool(story.reason) and not is_told

    telling = filter(says_more, explanation.jobs)
    return sorted(telling, key=lambda story: (story.status != "held", -story.time_lost))


def findings(explanation: Explanation) -> list[Finding]:
    return sorted(explanation.findings, key=lambda finding: -finding.count)


def places(runs: Sequence[Run]) -> str:
    """The commonest machines or, if there is only one, its commonest slots."""
    tally = Counter(place(run.machine or run.startd, None) for run in runs)
    if len(tally) == 1:
        tally = Counter(map(where, runs))
    if len(tally) == 1:
        return next(iter(tally))
    named = ", ".join(f"{name} ({number:,})" for name, number in tally.most_common(2))
    return f"{named} and {len(tally) - 2:,} more" if len(tally) > 2 else named


def summary(explanation: Explanation) -> Iterator[tuple[str, str, str, str]]:
    """Each cause, the commonest first, with its COUNTS and places."""
    by_cause = defaultdict(list)
    for run in explanation.evictions:
        by_cause[str(run.cause)].append(run)
    for cause, runs in sorted(by_cause.items(), key=lambda each: -len(each[1])):
        evicted = sum(run.evicted for run in runs)
        yield cause, f"{evicted:,}", f"{len(runs) - evicted:,}", places(runs)


def problem(misfit: Misfit) -> str:
    if misfit.left_out:
        return f"this is {misfit.left_out}, which the model leaves out on purpose"
    return misfit.problem
