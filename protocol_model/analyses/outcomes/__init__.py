"""Every state that a queue can settle in, and whether quotas and fair share keep their word."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from protocol_model.allocation import ads
from protocol_model.allocation.bugs import with_bugs
from protocol_model.allocation.policy import Policy
from protocol_model.allocation.pool import Pool, State
from protocol_model.allocation.properties import PROPERTIES, Property
from protocol_model.allocation.rules import Rules
from protocol_model.allocation.standing import Standing
from protocol_model.allocation.ties import LimitReached, Limits, Ties
from protocol_model.allocation.view import View
from protocol_model.analyses.outcomes.graph import Graph
from protocol_model.analyses.outcomes.pool import read_pool
from protocol_model.analyses.outcomes.tables import Outcome, tabulate
from protocol_model.analyses.outcomes.traces import failure, replays, tell, violation
from protocol_model.analyses.results import Result, Trace, Verdict
from protocol_model.errors import CheckerFault
from protocol_model.history.release import Release, chosen_release
from protocol_model.inputs.scenario import Scenario
from protocol_model.wording import counted

__all__ = ["Limits", "Outcome", "Prediction", "outcomes"]

SOON = 1800
"""A retirement of up to so many seconds may run out while the pool settles; a longer one lasts."""


@dataclass(frozen=True)
class Prediction:
    settles: bool | None
    """False if preemption can go on for ever; None if that is not known."""
    outcomes: tuple[Outcome, ...]
    """Empty if the search was cut."""
    results: tuple[Result, ...]
    scope: str
    states: int
    transitions: int
    pool: Pool = field(repr=False, compare=False)
    rules: Rules = field(repr=False, compare=False)
    cut: str | None = None
    """The limit that cut the search, if one did."""
    example: Outcome | None = None
    """After a cut, the outcome of one way to break the ties."""
    doubts: tuple[str, ...] = ()
    """What could change the outcome and is not modelled. With any, every verdict is unknown."""
    notes: tuple[str, ...] = ()

    @property
    def complete(self) -> bool:
        return not self.cut and not self.doubts


def outcomes(
    scenario: Scenario,
    release: Release | str | None = None,
    configs: Sequence[Path] = (),
    settings: Sequence[str] = (),
    bugs: Sequence[str] = (),
    limits: Limits = Limits(),  # noqa: B008
) -> Prediction:
    """The other arguments override the scenario, as the command's options do."""
    rules = with_bugs(Rules.of(chosen_release(release, scenario.release)), bugs)
    pool = read_pool(scenario, rules.release, configs, settings)
    return predict(pool, rules, limits, _scope(scenario, pool, rules.release, bugs))


def _replay(
    pool: Pool, rules: Rules, checked: Property, trace: Trace, limits: Limits
) -> bool | None:
    policy = Policy(pool, rules, age=0)
    try:
        return any(
            replays(policy, Ties(limits, first_only=first_only), checked, trace)
            for first_only in (True, False)
        )
    except LimitReached:
        return None


def predict(pool: Pool, rules: Rules, limits: Limits, scope: str) -> Prediction:
    policy = Policy(pool, rules, age=0)
    graph, cut = _explore(policy, limits)
    graphs = [graph] if graph else []
    doubts = list(pool.doubts)
    if graph and not cut and _time_may_matter(graph):
        later, cut = _explore(Policy(pool, rules, age=SOON), limits)
        graphs += [later] if later else []
        if later and any(_preempts_after_retirement(policy, later)):
            doubts.append(
                "MAXJOBRETIREMENTTIME may run out as the pool settles; time is not modelled"
            )
    found = _distinct((each.policy, state) for each in graphs for state in each.settled)
    results = [_judge(graph, each, cut, scope, limits) for each in PROPERTIES]
    # Judging asks the policy about pairs that no cycle met, so it can raise doubts too.
    for each in graphs:
        doubts += [*each.policy.evaluator.doubts.values(), *_doubt_running(each)]
    if doubts := list(dict.fromkeys(doubts)):
        notes = (*doubts, *filter(None, [cut]))
        results = [replace(r, verdict=Verdict.UNKNOWN, trace=None, notes=notes) for r in results]
    looping = any(edge.served for each in graphs for edge in each.looping)
    return Prediction(
        settles=None if doubts or (cut and not looping) else not looping,
        outcomes=() if cut else found,
        results=tuple(results),
        scope=scope,
        states=len(graph.edges) if graph else 0,
        transitions=len(list(graph.all_edges())) if graph else 0,
        pool=pool,
        rules=rules,
        cut=cut,
        example=found[0] if cut and found else None,
        doubts=tuple(doubts),
        notes=(*pool.notes, *_idle_bug(pool, rules)),
    )


def _explore(policy: Policy, limits: Limits) -> tuple[Graph | None, str | None]:
    """The whole graph or, if a limit cuts it, one run and the reason."""
    try:
        return Graph(policy, Ties(limits)), None
    except LimitReached as cut:
        with suppress(LimitReached):
            return Graph(policy, Ties(limits, first_only=True)), str(cut)
        return None, str(cut)


def _time_may_matter(graph: Graph) -> bool:
    policy = graph.policy
    claimed = {slot for state in graph.edges for slot, _ in state.slots if not slot.is_free}
    if any(0 < policy.retirement(slot)[0] <= SOON + policy.retirement(slot)[1] for slot in claimed):
        return True
    return any(ads.CLOCK_CURE in doubt for doubt in policy.evaluator.doubts.values())


def _preempts_after_retirement(fresh: Policy, later: Graph) -> Iterable[bool]:
    return (
        not match.slot.is_free and fresh.retirement(match.slot)[0] > 0
        for edge in later.all_edges()
        for match, _ in edge.matches
    )


def _doubt_running(graph: Graph) -> list[str]:
    most = graph.policy.pool.max_jobs_running
    running = (sum(n for slot, n in state.slots if not slot.is_free) for state in graph.edges)
    if most is not None and max(running) >= most:
        return ["MAX_JOBS_RUNNING is reached, and is not modelled"]
    return []


def _idle_bug(pool: Pool, rules: Rules) -> list[str]:
    put_back = rules.sends_null_claim(False) and not Rules.of(rules.release).sends_null_claim(False)
    if put_back and not any("wantclaiming" in batch.ad for batch in pool.batches):
        return ["only jobs with +WantClaiming = False get a null claim id, and there are none"]
    return []


def _distinct(settled: Iterable[tuple[Policy, State]]) -> tuple[Outcome, ...]:
    """One for each count of running jobs, whichever slots they run on."""
    firsts: dict[tuple[int, ...], View] = {}
    for policy, state in settled:
        view = View(policy, state)
        running = (sum(view.running[b] for b in each.batches) for each in view.pool.submitters)
        firsts.setdefault(tuple(running), view)
    return tuple(tabulate(Standing(firsts[key])) for key in sorted(firsts, reverse=True))


def _judge(
    graph: Graph | None,
    checked: Property,
    cut: str | None,
    scope: str,
    limits: Limits,
) -> Result:
    def result(verdict: Verdict, trace: Trace | None = None, notes: Sequence[str] = ()) -> Result:
        return Result(checked.name, checked.description, verdict, scope, trace, tuple(notes))

    if graph and (run := violation(graph, checked)):
        policy = graph.policy
        trace = tell(policy, run, failure(policy, checked, run) or "")
        if (
            _replay(policy.pool, policy.rules, checked, trace, limits) is False
            and not policy.evaluator.doubts
        ):
            raise CheckerFault(f"the trace that violates {checked.name} does not replay")
        return result(Verdict.VIOLATED, trace)
    if cut or not graph:
        return result(Verdict.UNKNOWN, notes=[cut or ""])
    occurs = any(checked.occurs(Standing(View(graph.policy, state))) for state in graph.edges)
    return result(Verdict.HOLDS if occurs else Verdict.VACUOUS)


def _scope(scenario: Scenario, pool: Pool, release: Release, bugs: Sequence[str]) -> str:
    slots = counted(sum(count for _, count in pool.slots), "slot")
    jobs = counted(sum(batch.submitted[-1] for batch in pool.batches), "job")
    priorities = "as the scenario gives them, else at 0.5" if scenario.real_priorities else "at 0.5"
    return (
        f"HTCondor {release}{''.join(f' with {bug}' for bug in bugs)}; {slots}, {jobs} of"
        f" {counted(len(pool.submitters), 'submitter')}; real priorities stay {priorities};"
        " every cycle has fresh ads and enough time; no job ends, no long retirement runs out,"
        " and the schedd can run every job"
    )
