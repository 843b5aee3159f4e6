"""Runs that violate a property: finding, telling and replaying them."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from protocol_model.allocation.candidates import Candidates
from protocol_model.allocation.policy import Policy
from protocol_model.allocation.pool import NOBODY, Pool, Slot, State
from protocol_model.allocation.progress import Match
from protocol_model.allocation.rules import Rules
from protocol_model.allocation.symmetry import Symmetry
from protocol_model.allocation.ties import Limits, Ties
from protocol_model.allocation.view import View
from protocol_model.allocation.wording import describe_slots, describe_victims
from protocol_model.analyses.outcomes.graph import Edge, Graph, cycles, on_loops, submission
from protocol_model.analyses.outcomes.overview import Overview
from protocol_model.analyses.outcomes.properties import Blame, Breach, QuotaProperty
from protocol_model.analyses.results import Change, Step, Trace
from protocol_model.wording import counted

SUBMIT, CYCLE = "submit", "negotiation-cycle"
MAX_TOLD = 6
"""A step's text names this many matches; its log has them all."""


class Run(NamedTuple):
    edges: list[Edge]
    loop: int | None = None


def _breaches(view: View, checked: QuotaProperty) -> dict[Hashable, Breach]:
    breaches: dict[Hashable, Breach] = {}
    for breach in checked.breaches(Overview(view)) if checked.breaches else ():
        breaches.setdefault(breach.about, breach)
    return breaches


class Failure(NamedTuple):
    text: str
    blame: Blame


def failure(candidates: Candidates, checked: QuotaProperty, run: Run) -> Failure | None:
    """What is wrong at the end of the run, or all round its loop."""
    if not checked.lasting:
        view = View(candidates, run.edges[-1].target if run.edges else candidates.pool.first)
        edges = run.edges[-1:] or [Edge(view.state, view.state)]
        breach = next(iter(_breaches(view, checked).values()), None)
    else:
        edges = [] if run.loop is None else run.edges[run.loop :]
        if not edges or edges[0].source != edges[-1].target:
            return None
        view, breach = View(candidates, edges[0].source), _lasting(candidates, checked, edges)
    return breach and Failure(breach.text, checked.blame(Overview(view), breach, edges))


def _lasting(candidates: Candidates, checked: QuotaProperty, loop: list[Edge]) -> Breach | None:
    served = {batch for edge in loop for batch in edge.served}
    if not checked.breaches:
        names = ", ".join(sorted({candidates.pool.batches[b].submitter.name for b in served}))
        text = f"preemption goes on for ever, with jobs of {names} preempting"
        return Breach(None, text) if served else None
    found = [_breaches(View(candidates, edge.source), checked) for edge in loop]
    lasting = (b for b in found[0].values() if all(b.about in others for others in found))
    return next((breach for breach in lasting if breach.batch not in served), None)


def violation(graph: Graph, checked: QuotaProperty) -> Run | None:
    if not checked.lasting:
        bad = next((s for s in graph.edges if _breaches(graph.view(s), checked)), None)
        return None if bad is None else Run(graph.path(graph.start, bad))
    if not checked.breaches:
        return _lasso(graph, [edge for edge in graph.looping if edge.served], graph.looping)
    sources = dict.fromkeys(edge.source for edge in graph.looping)
    found = {state: _breaches(graph.view(state), checked) for state in sources}
    unanswered: dict[Hashable, list[Edge]] = {}
    for edge in graph.looping:
        for about, breach in found[edge.source].items():
            if breach.batch not in edge.served:
                unanswered.setdefault(about, []).append(edge)
    loops = filter(None, map(on_loops, unanswered.values()))
    return next((_lasso(graph, edges, edges) for edges in loops), None)


def _lasso(graph: Graph, through: list[Edge], within: list[Edge]) -> Run | None:
    if not through:
        return None
    edge = through[0]
    lead_in = graph.path(graph.start, edge.source)
    back = graph.path(edge.target, edge.source, set(within).__contains__)
    return Run([*lead_in, edge, *back], len(lead_in))


def tell(candidates: Candidates, run: Run, what_fails: str) -> Trace:
    counts = [_job_counts(View(candidates, candidates.pool.first))]
    counts += [_job_counts(View(candidates, edge.target)) for edge in run.edges]
    steps, cycle = [], 0
    for edge, before, after in zip(run.edges, counts, counts[1:], strict=False):
        cycle += not edge.is_submission
        changes = (Change(k, str(before[k]), str(n)) for k, n in after.items() if n != before[k])
        view = View(candidates, edge.source)
        steps.append(
            Step(
                action=SUBMIT if edge.is_submission else CYCLE,
                text=_submitted(view.pool, edge)
                if edge.is_submission
                else _matched(view, edge, cycle),
                actor="schedd" if edge.is_submission else "negotiator",
                arguments=_arguments(view.pool, edge),
                changes=tuple(changes),
                log=edge.story,
            )
        )
    return Trace(tuple(steps), what_fails, run.loop, tuple(counts))


def _job_counts(view: View) -> dict[str, int]:
    counts = {}
    for submitter in view.pool.submitters:
        batches = submitter.batches
        counts[f"{submitter.name} running"] = sum(view.running[batch] for batch in batches)
        counts[f"{submitter.name} idle"] = sum(map(view.idle, batches))
        if view.rules.sends_null_claim(False):
            counts[f"{submitter.name} demand"] = round(view.demand_of(submitter))
    return counts


def _listing(parts: Sequence[str]) -> str:
    rest = [f"and {len(parts) - MAX_TOLD} more"] if len(parts) > MAX_TOLD else []
    return "; ".join([*parts[:MAX_TOLD], *rest])


def _submitted(pool: Pool, edge: Edge) -> str:
    phase = edge.target.phase
    added: Counter[str] = Counter()
    for batch in pool.batches:
        added[batch.submitter.name] += batch.submitted[phase] - batch.submitted[phase - 1]
    jobs = _listing([f"{counted(n, 'job')} of {name}" for name, n in added.items() if n])
    return f"{pool.phases[phase - 1]} is submitted: {jobs or 'no jobs'}"


def _matched(view: View, edge: Edge, cycle: int) -> str:
    def told(match: Match, number: int) -> str:
        name, slots = view.submitter(match.batch).name, describe_slots(view, match.slot, number)
        if match.victims:
            where = f"each of {slots}" if number > 1 else slots
            return f"{name} preempts {describe_victims(view, match)} on {where}"
        return f"{name} {'is matched with' if match.slot.is_free else 'preempts'} {slots}"

    return f"Cycle {cycle}: {_listing([told(*each) for each in edge.matches]) or 'no match'}"


def _arguments(pool: Pool, edge: Edge) -> dict[str, str]:
    """What identifies the step in a stored trace. It holds no wording, which may change."""
    if edge.is_submission:
        return {"phase": str(edge.target.phase)}

    def jobs(batch: int) -> str:
        submitter = pool.batches[batch].submitter
        return f"{submitter.name}#{submitter.batches.index(batch) + 1}"

    def named(slot: Slot) -> str:
        size = "/".join(map(str, (slot.type.name.lower(), slot.kind, *slot.size)))
        return " ".join([size, *(jobs(b) for b in (slot.holder, slot.pending) if b != NOBODY)])

    matches = [
        f"{number} {jobs(match.batch)} {named(match.slot)}"
        + "".join(f" + {count} {named(victim)}" for victim, count in match.victims)
        for match, number in edge.matches
    ]
    return {"matches": "; ".join(sorted(matches))}


def follow(candidates: Candidates, ties: Ties, steps: Iterable[Step]) -> list[list[Edge]]:
    """The runs that make the same matches when each cycle is computed afresh, as far as any do."""
    runs: list[list[Edge]] = [[]]
    pool = candidates.pool
    for step in steps:
        longer = [
            [*edges, edge]
            for edges in runs
            for edge in _steps(candidates, ties, edges[-1].target if edges else pool.first, step)
            if _arguments(pool, edge) == dict(step.arguments)
        ]
        if not longer:
            break
        runs = longer
        ties.spend(len(runs) - 1)
    return runs


def replay(
    pool: Pool,
    rules: Rules,
    checked: QuotaProperty,
    steps: Sequence[Step],
    loop: int | None,
    limits: Limits,
) -> Trace:
    """The steps that are possible; with a failure if all are, and they end in the violation.

    The ties of a large pool may be too many to try, so the cheap ways to break them come first.
    """
    candidates = Candidates(Policy(pool, rules))
    attempts = [Ties(limits, first_only=True)]
    attempts += [Ties(limits, symmetry=Symmetry(candidates, plenty)) for plenty in (0, math.inf)]
    for ties in (*attempts, Ties(limits)):
        runs = follow(candidates, ties, steps)
        for run in (Run(edges, loop) for edges in runs if len(edges) == len(steps)):
            if (loop or 0) >= 0 and (found := failure(candidates, checked, run)):
                return tell(candidates, run, found.text)
    return tell(candidates, Run(runs[0]), "")


def _steps(candidates: Candidates, ties: Ties, state: State, step: Step) -> list[Edge]:
    if step.action == SUBMIT and state.phase < len(candidates.pool.phases):
        return [submission(state)]
    return cycles(candidates, ties, state) if step.action == CYCLE else []
