"""A prediction for the terminal."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from rich.console import Console
from rich.segment import Segments
from rich.table import Table

from protocol_model.analyses.outcomes import Prediction
from protocol_model.analyses.outcomes.comparison import Comparison
from protocol_model.analyses.outcomes.suggestions import Suggestions
from protocol_model.analyses.outcomes.turnover import Turnover
from protocol_model.analyses.results import Result
from protocol_model.report import holdings
from protocol_model.report.holdings import number, span
from protocol_model.report.terminal import plain
from protocol_model.report.verdicts import say, show_traces, show_verdicts

MAX_REASONS = 20
MAX_TRACE_DETAILS = 16
"""A trace with more lines of detail shows only its steps. `--out` has them all."""


def show(prediction: Prediction, console: Console) -> None:
    console.print(plain(holdings.headline(prediction), "bold"))
    _show_caveats(prediction.gaps, prediction.warnings, console)
    if rows := holdings.rows(prediction):
        _show_table(holdings.headings(prediction), [row.cells for row in rows], console)
    reasons = holdings.reasons(prediction)
    for line in reasons[:MAX_REASONS]:
        console.print(plain(line))
    if len(reasons) > MAX_REASONS:
        console.print(plain(f"and {len(reasons) - MAX_REASONS:,} more, which the JSON has"))
    for result in prediction.results:
        show_traces(console, [_shortened(result)])
        if blame := prediction.blame.get(result.property):
            say(console, holdings.blamed(blame), "red", "  ")
    # The reasons for an unknown verdict stand at the top already.
    _show_verdicts(
        [replace(each, notes=()) for each in prediction.results], prediction.scope, console
    )


def _show_caveats(gaps: Sequence[str], warnings: Sequence[str], console: Console) -> None:
    for line in gaps:
        console.print(plain(f"  {line}", "yellow"))
    for line in warnings:
        console.print(plain(f"note: {line}"))


def _show_verdicts(results: Sequence[Result], scope: str, console: Console) -> None:
    console.print()
    say(console, f"Scope: {scope}.", "dim")
    show_verdicts(console, results, scope)


def _shortened(result: Result) -> Result:
    trace = result.trace
    if not trace or sum(len(step.changes + step.log) for step in trace.steps) <= MAX_TRACE_DETAILS:
        return result
    steps = tuple(replace(step, changes=(), log=()) for step in trace.steps)
    return replace(result, trace=replace(trace, steps=steps))


def _show_table(headings: Sequence[str], rows: Iterable[Sequence[str]], console: Console) -> None:
    table = Table(box=None, pad_edge=False)
    for place, heading in enumerate(headings):
        table.add_column(heading, justify="right" if place else "left")
    for row in rows:
        table.add_row(*map(plain, row))
    console.print()
    # Wider than any table, so that no name or figure is cut to fit the terminal.
    console.print(Segments(console.render(table, console.options.update_width(10_000))), end="")


def show_comparison(comparison: Comparison, console: Console) -> None:
    before = comparison.before
    console.print(plain(f"\nUnder the other config: {holdings.headline(before)}", "bold"))
    _show_caveats(before.gaps, (), console)
    shifts = [*comparison.groups.items(), *comparison.users.items()]
    rows = [
        [holdings.label(name), span(each.before), span(each.after), span(each.change, "+")]
        for name, each in shifts
        if each.change != (0, 0)
    ]
    if rows:
        _show_table(["group / user", "held", "now holds", "change"], rows, console)
    elif comparison.is_exact:
        console.print(plain("The change gives and takes nothing."))
    else:
        console.print(plain("Whether the change gives or takes anything is unknown."))


def show_suggestions(found: Suggestions, console: Console) -> None:
    for each in (*found.whole, *found.partial):
        console.print(plain(f"\nTo cure {' and '.join(each.cures)}:", "bold"))
        for setting in each.set:
            console.print(plain(f"  {setting.replace('=', ' = ', 1)}"), soft_wrap=True)
        say(console, f"Cost: {each.cost}.", "dim", "  ")
    if not found.whole:
        tried = "that there was time to try" if found.is_cut else "that was tried"
        console.print(plain(f"\nNo change {tried} cures every violation."))


def show_turnover(found: Turnover, console: Console) -> None:
    drains = f", with {found.drains:,} drains" if found.drains else ""
    title = f"A simulation, not a proof: what each holds in the later half of {found.hours:g} hours"
    console.print(plain(f"{title}{drains}.", "bold"))
    _show_caveats(found.gaps, (), console)
    rows = [
        [
            holdings.label(name),
            "" if each.quota is None else number(each.quota),
            number(each.mean),
            span((each.least, each.most)),
        ]
        for name, each in (*found.groups.items(), *found.users.items())
    ]
    _show_table(["group / user", "quota", "on average", "holds"], rows, console)
    results = [replace(each, notes=()) if found.gaps else each for each in found.results]
    _show_verdicts(results, found.scope, console)
