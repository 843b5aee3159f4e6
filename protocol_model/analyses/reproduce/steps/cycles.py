"""When the real negotiator runs, so that it makes the trace's matches.

A real match follows its cycle's queries at once. The model's may come later, when a job has become
idle or its schedd has room again. If it is its cycle's first, the real second query waits for it.
If not, it gets a real cycle of its own. Updates wait meanwhile, so that the ads are the same.
"""

from collections.abc import Iterator, Sequence

from protocol_model.analyses.reproduce.daemons.layout import NEGOTIATOR
from protocol_model.analyses.reproduce.results import CannotStage
from protocol_model.analyses.reproduce.steps import cues, layout, messages
from protocol_model.analyses.reproduce.steps.jobs import Jobs
from protocol_model.analyses.reproduce.steps.reading import (
    Reading,
    makes_match,
    place_of,
    sends_request,
    taker,
)
from protocol_model.analyses.reproduce.steps.stage import Cue
from protocol_model.analyses.results import Step
from protocol_model.protocol.vocabulary import Id, Stage

_NOTICE = "match-notice-arrives"
_UPDATES = ("update-arrives-promptly", "delayed-update-arrives")


class Cycles:
    def __init__(self, run: Reading, jobs: Jobs) -> None:
        self.run, self.jobs = run, jobs
        self.kept_updates: set[int] = set()
        """The steps whose update waits for the next cycle, as a late match needs the old ads."""
        self._kept: dict[str, str] = {}
        self._ends: dict[int, int] = {}
        """For the second query of a cycle with matches, the step before which it is really made."""
        self.made_at = {n: self._moment(n) for n, s in enumerate(run.steps) if makes_match(s)}
        """For each match, the step at whose beginning the real negotiator makes it."""
        firsts = (n for n, step in enumerate(run.steps) if step.action == "first-query")
        self._begins = {self._beginning(first): first for first in firsts}
        """Each first query, by the step at whose beginning the real negotiator makes it."""
        for at, moment in self.made_at.items():
            if not sends_request(run.steps[at]) and self._is_finished_with(at, moment):
                what = "a schedd must still hold a claim that it has no job for"
                raise CannotStage(f"in step {run.number(at)} {what}")

    def cues(self, at: int) -> Iterator[Cue]:
        run, action = self.run, self.run.steps[at].action
        while action == "first-query" and self._kept:
            yield messages.DeliverUpdate(*self._kept.popitem())
        if at in self._begins:
            yield from self._query(at, self._begins[at], is_first=True)
        if at in self._ends.values() or (action == "second-query" and at not in self._ends):
            yield from self._query(at, run.last("first-query", at), is_first=False)
        elif at in self.made_at.values():
            second = run.last("second-query", at)
            yield from self._negotiate(at, at, [run.last("first-query", at), second], second)

    def keep_update(self, startd: str, collector: str) -> Cue:
        link = layout.updates(startd, collector)
        self._kept[link] = collector
        return messages.DelayUpdate(link)

    def matched(self, moment: int) -> list[str]:
        return [step.arguments["j"] for step in self._made(moment)]

    def already_matched(self, at: int) -> list[str]:
        """The jobs that are idle in the trace before this step, and have their real match."""
        early = (self.run.steps[n] for n, then in self.made_at.items() if then <= at < n)
        return [job for s in early if sends_request(s) for job in (s.arguments["j"], taker(s))]

    def requests_from(self, at: int) -> list[str]:
        """The jobs of this match and of its cycle's later ones, with the same schedd and startd."""

        def way(step: Step) -> tuple[str, str]:
            return self.run.schedd_of(taker(step)), place_of(step.arguments["s"])[0]

        later = filter(sends_request, self._made(self.made_at[at], since=at))
        return [taker(step) for step in later if way(step) == way(self.run.steps[at])]

    def inexact(self, at: int) -> str | None:
        # Two queries in a row are played with the first.
        made = [n for n, then in self.made_at.items() if then in (at, at + 1)]
        if all(sends_request(self.run.steps[n]) for n in made):
            return None
        ads = self.run.state(made[0]).items()
        offered = sum(v is True for k, v in ads if k.startswith("negotiator.available["))
        return "a job whose match is dropped must not get another slot" if offered > 1 else None

    def _made(self, moment: int, since: int = 0) -> list[Step]:
        made = (n for n, then in self.made_at.items() if then == moment and n >= since)
        return [self.run.steps[n] for n in made]

    def _beginning(self, first: int) -> int:
        """The negotiator sends a match notice only between cycles, so the next one waits for it."""
        steps = self.run.steps
        between = range(first, min(self.run.next("second-query", first), len(steps)))
        return max((n + 1 for n in between if steps[n].action == _NOTICE), default=first)

    def _query(self, at: int, first: int, is_first: bool) -> Iterator[Cue]:
        """A cycle that makes no match leaves no mark, unless it is in the loop or comes last."""
        run = self.run
        second, begins = run.next("second-query", first), self._beginning(first)
        is_counted = second == len(run.steps) - 1 and layout.ends_with_count(run.pool, run.steps)
        if not (second in self._ends or run.is_in_loop(second) or is_counted):
            return
        if any(step.action in _UPDATES for step in run.steps[first:begins]):
            raise CannotStage(f"the notice of step {run.number(begins - 1)} must come in mid-cycle")
        end = self._ends.get(second, second)
        are_in_a_row = end <= begins + (begins == first)
        if is_first and not are_in_a_row:
            yield messages.Query((run.will_do(first),), begins_cycle=True)
        elif is_first or not are_in_a_row:
            yield from self._negotiate(at, end, [first, second][not is_first :], second)
        if is_counted and not is_first:
            yield from self._counts()

    def _negotiate(self, at: int, moment: int, row: Sequence[int], second: int) -> Iterator[Cue]:
        """Jobs are submitted as late as they can be, so that no others get the trace's matches."""
        run = self.run
        waiting = (j for j in run.queued_in_loop() if run.is_in_loop(moment))
        idle = (job for job in waiting if run.is_idle(moment, job))
        wanted = list(dict.fromkeys([*self.matched(moment), *idle]))
        yield from self.jobs.park(at, wanted)
        for job in wanted:
            yield from self.jobs.submit(at, job)
            submitter, schedd = run.class_of(job).submitter, run.schedd_of(job)
            yield from (cues.AwaitDemand(submitter, schedd, c) for c in sorted(run.will_do(second)))
        yield messages.Query(tuple(map(run.will_do, row)), len(row) == 2, self._stop(moment))

    def _stop(self, moment: int) -> str | None:
        """The schedd that is to get its match only after the job that asked has gone."""
        made = self._made(moment)
        if all(each.action != layout.PASSES_MATCH_ON for each in made):
            return None
        if len(made) > 1:
            raise CannotStage("a schedd must pass on one of several matches of a cycle")
        return self.run.schedd_of(made[0].arguments["j"])

    def _counts(self) -> Iterator[Cue]:
        last_count = r"Current Limits --\n(?![\s\S]*Current Limits)"
        for name in self.run.pool.concurrency_limits:
            count = self.run.trace.states[-1][f"accountant.in_use[{name}]"]
            line = rf"(?:.*Limit: .*\n)*?.*Limit: {name.lower()} = "
            has_count = f"(?={line}{count}[.]0+\\n)" if count else f"(?!{line}[1-9])"
            what = f"the accountant to count {count} of {name}"
            yield cues.Expect(NEGOTIATOR, what, last_count + has_count)

    def _moment(self, at: int) -> int:
        run, job = self.run, self.run.steps[at].arguments["j"]
        first, second = run.last("first-query", at), run.last("second-query", at)
        end = self._ends.get(second, second)
        if self._could_match(job, end, at):
            return self._ends.setdefault(second, end)
        updates = [n for n in range(second, at) if run.steps[n].action in _UPDATES]
        moment = min([*updates, at])
        can_keep = not (run.pool.tree or run.is_in_loop(at) or self._delays_updates(at))
        if can_keep and not self._could_match(job, moment, at):
            self.kept_updates.update(updates)
            moment = at
        if self._could_match(job, moment, at):
            if second not in self._ends and not run.is_in_loop(at) and not run.pool.informs_startd:
                return self._ends.setdefault(second, moment)
            # Another cycle would count the limits afresh, and could exceed them by that alone.
            has_same_ads = not any(step.action in _UPDATES for step in run.steps[first:second])
            if has_same_ads and not run.pool.concurrency_limits:
                return moment
        raise CannotStage(f"the match of step {run.number(at)} must come late in its cycle")

    def _delays_updates(self, match: int) -> bool:
        """Whether the trace itself needs the links, before the next cycle."""
        steps = self.run.steps[: self.run.next("first-query", match)]
        return any(step.action == "update-is-delayed" for step in steps)

    def _is_finished_with(self, match: int, moment: int) -> bool:
        """A real schedd releases such a claim at once, and then no longer drops a match for it."""
        run, given = self.run, self.run.steps[match].arguments
        return any(
            (run.schedd_of(job), place_of(slot))
            == (run.schedd_of(given["j"]), place_of(given["s"]))
            and not run.heir(moment, slot)
            for job, slot in run.finished(moment).items()
        )

    def _could_match(self, job: str, moment: int, at: int) -> bool:
        """A real schedd gives a claim to its next job at once."""
        run = self.run
        return (
            run.is_idle(moment, job)
            and not run.is_next_on_a_claim(moment, job)
            and not any(self._clears_the_way(n, at) for n in range(moment, at))
        )

    def _clears_the_way(self, n: int, match: int) -> bool:
        """Before this step the job could not get this match, or would get another claim."""
        run, step, wanted = self.run, self.run.steps[n], self.run.steps[match].arguments
        schedd, ended = run.schedd_of(wanted["j"]), run.records_ended(n)
        is_stale = run.state(match)[f"negotiator.claim_id[{wanted['s']}]"] == Id.DEAD.value
        if is_stale and any(
            (run.schedd_of(job), place_of(slot)) == (schedd, place_of(wanted["s"]))
            for job, (_, slot) in ended.items()
        ):
            return True  # That record may have had the same id.
        if "j" not in step.arguments:
            return False
        job, is_capped = step.arguments["j"], run.pool.max_jobs_running is not None
        return run.schedd_of(job) == schedd and (
            step.action == "release-claim"
            or (makes_match(step) and job == wanted["j"])
            or (step.action == "job-completes" and is_capped)
            or ended.get(job) == (Stage.REQUESTED, wanted["s"])
        )
