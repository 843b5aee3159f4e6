"""Reports in Markdown, for pull requests."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from protocol_model.analyses.results import Result, Step, Trace
from protocol_model.report import sequence
from protocol_model.report.escaping import markdown, one_line
from protocol_model.report.mermaid import diagram


def document(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown already."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def report(result: Result, trace: Trace, command: str) -> str:
    """`command` replays the trace."""
    return document(
        [
            f"# {markdown(sequence.title(result.property, trace))}",
            markdown(result.description),
            f"**Failure:** {markdown(sequence.failure(trace))} {sequence.ending(trace)}".rstrip(),
            diagram(trace),
            _counts(trace),
            "## Steps",
            *(_step(number, step, trace) for number, step in enumerate(trace.steps, 1)),
            "## Scope",
            markdown(result.scope),
            "To run it again, in this folder:",
            f"    {one_line(command)}",
        ]
    )


def index(results: Sequence[Result], stems: Mapping[str, str], notes: Sequence[str]) -> str:
    def verdict(result: Result) -> str:
        stem = stems.get(result.property)
        return f"[**{result.verdict}**]({stem}.md)" if stem else result.verdict

    common, rests = split_scopes(results)
    rows = [
        [markdown(result.property), verdict(result), markdown(rest)]
        for result, rest in zip(results, rests, strict=True)
    ]
    scope = f"**Scope:** {markdown(common)}" if common else ""
    verdicts = table(["Property", "Verdict", "Scope"], rows)
    return document(["# Verdicts", scope, *map(markdown, notes), verdicts])


def split_scopes(results: Sequence[Result]) -> tuple[str, list[str]]:
    """The first sentence if all the scopes share it, and what each goes on to say."""
    firsts = {result.scope.partition(". ")[0] for result in results}
    common = firsts.pop() if len(firsts) == 1 else ""
    rests = [" ".join([r.scope.removeprefix(common).lstrip(". "), *r.notes]) for r in results]
    return common, rests


def _counts(trace: Trace) -> str:
    if not (counts := sequence.counts(trace)):
        return ""
    head = ["After step", *(str(number + 1) for number in range(len(trace.steps)))]
    return table(head, ([markdown(name), *map(str, each)] for name, each in counts.items()))


def _step(number: int, step: Step, trace: Trace) -> str:
    loop = "*(The loop begins.)* " if number - 1 == trace.loop else ""
    lead = f"{number}. "
    details = [f"{' ' * len(lead)}- {line}" for line in _details(step)]
    return "\n".join([f"{lead}{loop}**{markdown(step.actor)}:** {markdown(step.text)}", *details])


def _details(step: Step) -> Iterator[str]:
    for question, answer in step.choices:
        yield f"Free choice: **{'yes' if answer else 'no'}** to “{markdown(question)}”"
    for change in step.changes:
        yield f"{markdown(change.variable)}: {markdown(change.before)} → {markdown(change.after)}"
    for belief in filter(sequence.misleads, step.beliefs):
        believed = markdown(f"{belief.daemon} believes {belief.subject} {belief.believed}")
        yield f"**Wrong:** {believed}; the slot is {markdown(belief.actual)}"
    for line in step.log:
        yield f"<samp>{markdown(line)}</samp>"
