"""Lets a job's retirement time run out at the trace's step, by shortening it."""

from collections.abc import Iterator, Mapping

from protocol_model.analyses.reproduce.steps import cues, policy
from protocol_model.analyses.reproduce.steps.jobs import Jobs
from protocol_model.analyses.reproduce.steps.reading import Reading, place_of
from protocol_model.analyses.reproduce.steps.stage import Cue
from protocol_model.protocol.startd.retirement import HAS_RETIREMENT_LEFT
from protocol_model.protocol.vocabulary import NEGOTIATOR, Retirement


class RetirementTimes:
    def __init__(self, run: Reading, jobs: Jobs) -> None:
        self.run, self.jobs = run, jobs
        self._left: dict[str, Retirement] = {}
        """What the real job on each slot has."""
        self._overridden: dict[tuple[str, str], Retirement] = {}
        """By startd and real job. It lasts if the job starts again."""

    def begin(self, at: int, slot: str, job: str) -> Iterator[Cue]:
        """Before the step that starts this job."""
        run, real = self.run, self.jobs.queued[job]
        wanted = _left_in(run.trace.states[run.number(at)], slot)
        is_free = HAS_RETIREMENT_LEFT in dict(run.steps[at].choices)
        configured = Retirement.OVER if is_free else wanted
        self._left[slot] = self._overridden.get((place_of(slot)[0], real), configured)
        yield from self._give(slot, real, wanted)

    def catch_up(self, at: int) -> Iterator[Cue]:
        """As late as can be, since the startd's next poll cannot be held back."""
        step, state = self.run.steps[at], self.run.state(at)
        if step.actor != NEGOTIATOR and not step.action.startswith("retirement-time"):
            for slot, real in self.jobs.running.items():
                if state[f"slot.has_starter[{slot}]"] and self.run.is_claimed(at, slot):
                    yield from self._give(slot, real, _left_in(state, slot))

    def _give(self, slot: str, real: str, wanted: Retirement) -> Iterator[Cue]:
        if self._left[slot] is not wanted:
            startd = place_of(slot)[0]
            self._left[slot] = self._overridden[startd, real] = wanted
            attribute = policy.RETIREMENT_OF + real.partition(".")[0]
            yield cues.Choose(startd, {attribute: policy.RETIREMENT[wanted]})


def _left_in(state: Mapping[str, object], slot: str) -> Retirement:
    return Retirement(state.get(f"slot.retirement[{slot}]", Retirement.OVER.value))
