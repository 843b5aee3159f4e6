"""From a pool of values to its outcomes, their ranges and the verdicts."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from protocol_model.allocation import ads
from protocol_model.allocation.bugs import rules_of
from protocol_model.allocation.candidates import Candidates
from protocol_model.allocation.policy import Policy
from protocol_model.allocation.pool import Pool, Slot, Submitter
from protocol_model.allocation.rules import Rules
from protocol_model.allocation.ties import LimitReached, Limits
from protocol_model.allocation.view import View
from protocol_model.analyses.outcomes import properties
from protocol_model.analyses.outcomes.graph import Graph
from protocol_model.analyses.outcomes.overview import Overview
from protocol_model.analyses.outcomes.properties import Blame, QuotaProperty
from protocol_model.analyses.outcomes.ranges import Ranges, bounds, ranges_over
from protocol_model.analyses.outcomes.schedd_limits import too_many_running
from protocol_model.analyses.outcomes.search import Budget, Search, is_whole, search
from protocol_model.analyses.outcomes.tables import Outcome, tabulate
from protocol_model.analyses.outcomes.traces import failure, replay, tell, violation
from protocol_model.analyses.outcomes.unknowns import SOON
from protocol_model.analyses.results import Method, Result, Verdict
from protocol_model.errors import CheckerFault
from protocol_model.site.groups import Group
from protocol_model.wording import counted

TOO_MANY = "the outcomes are too many to list, since equal users or groups can change places"
STARTS_LATER = (
    f"an expression reads the clock, and may let other jobs start within {SOON // 60} minutes"
)


@dataclass(frozen=True)
class Prediction:
    settles: bool | None
    """False if preemption can go on for ever; None if that is not known."""
    outcomes: tuple[Outcome, ...]
    """Empty if they are too many to list."""
    ranges: Ranges
    results: tuple[Result, ...]
    blame: dict[str, Blame]
    """By violated property."""
    scope: str
    states: int
    transitions: int
    pool: Pool = field(repr=False, compare=False)
    rules: Rules = field(repr=False, compare=False)
    ends: tuple[View, ...] = field(repr=False, compare=False)
    """The last states that were found: the settled ones, if there are any."""
    cut: str | None = None
    """Why the outcomes are not listed, if they are not."""
    example: Outcome | None = None
    """With no outcome to list, the end of one run."""
    sampled: Ranges | None = None
    """If `ranges` are only bounds, the ranges over a few runs."""
    gaps: tuple[str, ...] = ()
    """What could change the outcome and is not modelled. With any, every verdict is unknown."""
    warnings: tuple[str, ...] = ()
    peers: Mapping[Submitter | Group, Hashable] = field(
        default_factory=dict, repr=False, compare=False
    )
    """Those with equal values can change places in any of `ends`."""

    @property
    def complete(self) -> bool:
        return not self.cut and not self.gaps


def predict(
    pool: Pool,
    rules: Rules,
    limits: Limits = Limits(),  # noqa: B008
    with_verdicts: bool = True,
) -> Prediction:
    budget, scope = Budget(limits), scope_of(pool, rules, _ALWAYS_ASSUMED)
    candidates = Candidates(Policy(pool, rules))
    searches, gaps = [first := search(candidates, budget)], list(pool.gaps)
    if pool.open_once_evicted and first.graph and _evicted(first.graph):
        more = {**pool.open_in_jobs, **pool.open_once_evicted}
        return predict(
            replace(pool, open_in_jobs=more, open_once_evicted={}),
            rules,
            budget.part(1),
            with_verdicts,
        )
    if first.graph and not first.cut and _time_may_matter(first.graph):
        searches.append(later := search(Candidates(Policy(pool, rules, age=SOON)), budget))
        if later.graph and any(map(candidates.policy.retirement_left, _evicted(later.graph))):
            gaps.append(f"MAXJOBRETIREMENTTIME may run out as the pool settles; {ads.CLOCK_CURE}")
    graphs = [each.graph for each in searches if each.graph]
    cut = next(filter(None, (each.cut for each in searches)), None)
    settled = [graph.view(state) for graph in graphs for state in graph.settled]
    ends = settled or [graph.view(state) for graph in graphs for state in graph.last]
    drawn = [
        graph.view(state) for each in searches for graph in each.samples for state in graph.last
    ]
    seen = ranges_over([*ends, *drawn], first.peers) if ends else None
    is_listed = all(map(is_whole, searches))
    found = _distinct(settled) if is_listed else ()
    example = tabulate(Overview(ends[0])) if ends and not found else None
    checked = properties.builtin() if with_verdicts else ()
    judged = [_judge(replace(first, cut=cut), each, scope, budget) for each in checked]
    results = [result for result, _ in judged]
    varies = len(found) != 1 or any(result.trace for result in results)
    # Judging asks the policy about pairs that no cycle met, so it can find gaps too.
    for graph in graphs:
        gaps += graph.policy.evaluator.gaps.values()
        gaps += graph.candidates.open_ranks if varies else ()
        gaps += pool.gaps_once_evicted if pool.gaps_once_evicted and _evicted(graph) else ()
    for graph in (*graphs, *(sample for each in searches for sample in each.samples)):
        gaps += too_many_running(pool, graph.edges)
    if pool.later and not (gaps or cut) and _more_may_run(pool.later, rules, ends, budget):
        gaps.append(STARTS_LATER)
    if gaps := list(dict.fromkeys(gaps)):
        notes = (*gaps, *filter(None, [cut]))
        results = [replace(r, verdict=Verdict.UNKNOWN, trace=None, notes=notes) for r in results]
    looping = any(graph.preempts_for_ever for graph in graphs)
    return Prediction(
        settles=None if gaps or (cut and not looping) else not looping,
        outcomes=found,
        ranges=seen if seen and not cut else bounds(View(candidates, pool.first)),
        results=tuple(results),
        blame={} if gaps else {result.property: blame for result, blame in judged if blame},
        scope=scope,
        states=len(graphs[0].edges) if graphs else 0,
        transitions=len(list(graphs[0].all_edges())) if graphs else 0,
        pool=pool,
        rules=rules,
        ends=tuple(ends),
        cut=cut or (None if is_listed else TOO_MANY),
        example=example,
        sampled=seen if cut else None,
        gaps=tuple(gaps),
        peers=first.peers,
        warnings=(*pool.warnings, *_idle_bug(pool, rules)),
    )


def _time_may_matter(graph: Graph) -> bool:
    policy = graph.policy
    claimed = {slot for state in graph.edges for slot, _ in state.slots if not slot.is_free}
    ends_soon = (policy.retirement_left(s) > 0 and not policy.retires(s, SOON) for s in claimed)
    reads_clock = (ads.CLOCK_CURE in gap for gap in policy.evaluator.gaps.values())
    return any(reads_clock) or (graph.candidates.can_preempt and any(ends_soon))


def _more_may_run(later: Pool, rules: Rules, ends: Sequence[View], budget: Budget) -> bool:
    then = predict(later, rules, budget.part(1), with_verdicts=False)
    if not then.ranges.exact or len(later.batches) != len(ends[0].pool.batches):
        return True
    return any(
        max(end.running[batch] for end in then.ends) > max(end.running[batch] for end in ends)
        for batch in range(len(later.batches))
    )


def _evicted(graph: Graph) -> set[Slot]:
    matches = (match for edge in graph.all_edges() for match, _ in edge.matches)
    return {s for match in matches for s in (match.slot, *dict(match.victims)) if not s.is_free}


def _idle_bug(pool: Pool, rules: Rules) -> Iterator[str]:
    put_back = rules.sends_null_claim(False) and not rules_of(rules.release).sends_null_claim(False)
    if put_back and not any("wantclaiming" in batch.ad for batch in pool.batches):
        yield "only jobs with +WantClaiming = False get a null claim id, and there are none"


def _distinct(settled: Sequence[View]) -> tuple[Outcome, ...]:
    """One for each count of running jobs, whichever slots they run on."""
    firsts: dict[tuple[int, ...], View] = {}
    for view in settled:
        running = (sum(view.running[b] for b in each.batches) for each in view.pool.submitters)
        firsts.setdefault(tuple(running), view)
    return tuple(tabulate(Overview(firsts[key])) for key in sorted(firsts, reverse=True))


def _judge(
    found: Search, checked: QuotaProperty, scope: str, budget: Budget
) -> tuple[Result, Blame | None]:
    graph, method = found.graph, Method.ENUMERATION
    result = Result(checked.name, checked.description, Verdict.UNKNOWN, scope, method=method)
    if (
        graph
        and (run := violation(graph, checked))
        and (fails := failure(graph.candidates, checked, run))
    ):
        trace, policy = tell(graph.candidates, run, fails.text), graph.policy
        try:
            again = replay(
                policy.pool, policy.rules, checked, trace.steps, run.loop, budget.part(1)
            )
        except LimitReached as cut:
            return replace(result, notes=(f"a violation was found, but on its replay {cut}",)), None
        if not again.failure and not policy.evaluator.gaps:
            raise CheckerFault(f"the trace that violates {checked.name} does not replay")
        return replace(result, verdict=Verdict.VIOLATED, trace=trace), fails.blame
    if found.cut or not graph:
        return replace(result, notes=(found.cut or "",)), None
    # On a loop, those who change places may take turns at waiting.
    if found.peers and checked.lasting and graph.preempts_for_ever:
        return replace(result, notes=(TOO_MANY,)), None
    occurs = any(checked.occurs(Overview(graph.view(state))) for state in graph.edges)
    return replace(result, verdict=Verdict.HOLDS if occurs else Verdict.VACUOUS), None


_ALWAYS_ASSUMED = (
    "every cycle has fresh ads and enough time",
    "no job ends, no long retirement runs out, and a schedd can run every job",
)


def scope_of(pool: Pool, rules: Rules, assumed: Sequence[str]) -> str:
    slots = counted(sum(count for _, count in pool.slots), "slot")
    jobs = counted(sum(batch.submitted[-1] for batch in pool.batches), "job")
    release = f"HTCondor {rules.release}" + "".join(f" with {each.name}" for each in rules.variants)
    sizes = f"{slots}, {jobs} of {counted(len(pool.submitters), 'submitter')}"
    return "; ".join([release, sizes, *pool.assumptions, *assumed])
