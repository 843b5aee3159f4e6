"""Runs that violate a property: finding, telling and replaying them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from protocol_model.allocation.policy import Policy
from protocol_model.allocation.pool import NOBODY, Pool, State
from protocol_model.allocation.properties import PREEMPTION_SETTLES, Finding, Property
from protocol_model.allocation.standing import Standing
from protocol_model.allocation.ties import Ties
from protocol_model.allocation.view import View
from protocol_model.allocation.wording import describe_slots
from protocol_model.analyses.outcomes.graph import Edge, Graph, cycles, on_loops, submission
from protocol_model.analyses.results import Change, Step, Trace
from protocol_model.wording import counted

SUBMIT, CYCLE = "submit", "negotiation-cycle"
MAX_TOLD = 6
"""A step's text names this many matches; its log has them all."""


class Run(NamedTuple):
    edges: list[Edge]
    loop: int | None = None


def _findings(policy: Policy, checked: Property, state: State) -> dict[Hashable, Finding]:
    findings: dict[Hashable, Finding] = {}
    for finding in checked.findings(Standing(View(policy, state))):
        findings.setdefault(finding.about, finding)
    return findings


def failure(policy: Policy, checked: Property, run: Run) -> str | None:
    """What is wrong at the end of the run, or all round its loop."""
    if not checked.lasting:
        last = run.edges[-1].target if run.edges else policy.pool.empty
        return next((each.text for each in _findings(policy, checked, last).values()), None)
    loop = [] if run.loop is None else run.edges[run.loop :]
    if not loop or loop[0].source != loop[-1].target:
        return None
    served = {batch for edge in loop for batch in edge.served}
    if checked is PREEMPTION_SETTLES:
        names = ", ".join(sorted({policy.pool.batches[batch].submitter.name for batch in served}))
        return f"preemption goes on for ever, with jobs of {names} preempting" if served else None
    found = [_findings(policy, checked, edge.source) for edge in loop]
    lasting = (f for f in found[0].values() if all(f.about in others for others in found))
    return next((finding.text for finding in lasting if finding.batch not in served), None)


def violation(graph: Graph, checked: Property) -> Run | None:
    if not checked.lasting:
        bad = next((s for s in graph.edges if _findings(graph.policy, checked, s)), None)
        return None if bad is None else Run(graph.path(graph.start, bad))
    if checked is PREEMPTION_SETTLES:
        return _lasso(graph, [edge for edge in graph.looping if edge.served], graph.looping)
    sources = dict.fromkeys(edge.source for edge in graph.looping)
    found = {state: _findings(graph.policy, checked, state) for state in sources}
    unanswered: dict[Hashable, list[Edge]] = {}
    for edge in graph.looping:
        for about, finding in found[edge.source].items():
            if finding.batch not in edge.served:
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


def tell(policy: Policy, run: Run, what_fails: str) -> Trace:
    counts = [_job_counts(View(policy, policy.pool.empty))]
    counts += [_job_counts(View(policy, edge.target)) for edge in run.edges]
    steps, cycle = [], 0
    for edge, before, after in zip(run.edges, counts, counts[1:], strict=False):
        cycle += not edge.is_submission
        changes = (Change(k, str(before[k]), str(n)) for k, n in after.items() if n != before[k])
        view = View(policy, edge.source)
        steps.append(
            Step(
                action=SUBMIT if edge.is_submission else CYCLE,
                text=_submitted(policy.pool, edge)
                if edge.is_submission
                else _matched(view, edge, cycle),
                actor="schedd" if edge.is_submission else "negotiator",
                arguments=_arguments(policy.pool, edge),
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
            counts[f"{submitter.name} demand"] = round(view.demands.get(submitter, 0))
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
    parts = [
        f"{view.submitter(batch).name} {'is matched with' if slot.is_free else 'preempts'}"
        f" {describe_slots(view, slot, number)}"
        for (batch, slot, _), number in edge.matches
    ]
    return f"Cycle {cycle}: {_listing(parts) or 'no match'}"


def _arguments(pool: Pool, edge: Edge) -> dict[str, str]:
    """What identifies the step in a stored trace. It holds no wording, which may change."""
    if edge.is_submission:
        return {"phase": str(edge.target.phase)}

    def jobs(batch: int) -> str:
        submitter = pool.batches[batch].submitter
        return f"{submitter.name}#{submitter.batches.index(batch) + 1}"

    matches = []
    for (batch, slot, _), number in edge.matches:
        claims = [jobs(each) for each in (slot.holder, slot.pending) if each != NOBODY]
        size = f"{slot.type.name.lower()}/{slot.kind}/{slot.cpus}/{slot.memory}"
        matches.append(" ".join([str(number), jobs(batch), size, *claims]))
    return {"matches": "; ".join(sorted(matches))}


def follow(policy: Policy, ties: Ties, steps: Iterable[Step]) -> Iterator[list[list[Edge]]]:
    """After each step, the runs that make the same matches when each cycle is computed afresh."""
    runs: list[list[Edge]] = [[]]
    for step in steps:
        runs = [
            [*edges, edge]
            for edges in runs
            for edge in _steps(policy, ties, edges[-1].target if edges else policy.pool.empty, step)
            if _arguments(policy.pool, edge) == dict(step.arguments)
        ]
        ties.spend(max(len(runs) - 1, 0))
        yield runs


def replays(policy: Policy, ties: Ties, checked: Property, trace: Trace) -> bool:
    """Whether the trace's steps are possible and end in the violation."""
    *_, runs = [[], *follow(policy, ties, trace.steps)]
    return any(failure(policy, checked, Run(edges, trace.loop)) for edges in runs)


def _steps(policy: Policy, ties: Ties, state: State, step: Step) -> list[Edge]:
    if step.action == SUBMIT and state.phase < len(policy.pool.phases):
        return [submission(state)]
    return cycles(policy, ties, state) if step.action == CYCLE else []
