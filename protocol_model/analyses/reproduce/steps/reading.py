"""What a plan needs to know of a trace, around each of its steps."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from protocol_model.analyses.reproduce.results import CannotStage
from protocol_model.analyses.reproduce.steps import layout, policy, signs
from protocol_model.analyses.results import Step, Trace
from protocol_model.protocol import policy as tables
from protocol_model.protocol.instance import instance_of
from protocol_model.protocol.pool import JobClass, Pool
from protocol_model.protocol.vocabulary import (
    Approval,
    Stage,
    State,
)

_FIXED_ANSWERS = {"Requirements": True, "PREEMPTION_REQUIREMENTS": True, "RANK": False}
"""The real pool gives these, whenever it is asked."""
_USE_A_CLAIM = ("activate", "reuse-claim", "release-claim", "keep-claim-idle")


def makes_match(step: Step) -> bool:
    return any(line.startswith("NegotiatorLog: Matched") for line in step.log)


def sends_request(step: Step) -> bool:
    return any("REQUEST_CLAIM" in each.text for each in step.messages)


def taker(step: Step) -> str:
    """The job that gets this step's match or claim."""
    return step.arguments.get("next_job", step.arguments["j"])


def obeying(steps: Sequence[Step], at: int) -> list[str]:
    """The slots that obey this step's order, in turn. A dynamic one goes with its parent."""
    obey = takewhile(lambda step: step.action == "slot-obeys-order", steps[at + 1 :])
    return [slot for step in obey if "_" not in (slot := step.arguments["s"])]


def place_of(slot: str) -> tuple[str, str]:
    """The startd of one of the model's slots, and the slot or the one that it is cut from."""
    name, _, startd = slot.partition("@")
    return startd or "startd", name.partition("_")[0]


@dataclass(frozen=True)
class Reading:
    """Steps are counted from 0, and on through every turn of the loop."""

    pool: Pool
    trace: Trace
    steps: tuple[Step, ...] = ()

    def repeated(self, turns: int) -> "Reading":
        loop = () if self.loop is None else self.trace.steps[self.loop :]
        return replace(self, steps=self.trace.steps + loop * (turns - 1))

    @property
    def loop(self) -> int | None:
        return self.trace.loop

    @property
    def collectors(self) -> list[str]:
        return layout.numbered("collector", self.pool.collectors)

    @property
    def jobs(self) -> list[str]:
        return [f"{number}.0 ({name})" for number, name in enumerate(self.pool.jobs, 1)]

    def is_in_loop(self, at: int) -> bool:
        return self.loop is not None and at >= self.loop

    def number(self, at: int) -> int:
        """In the trace, from 1."""
        if self.loop is None or at < self.loop:
            return at + 1
        return self.loop + (at - self.loop) % (len(self.trace.steps) - self.loop) + 1

    def ends_a_turn(self, at: int) -> bool:
        return self.is_in_loop(at) and self.number(at) == len(self.trace.steps)

    def last(self, action: str, before: int) -> int:
        return max(n for n in range(before) if self.steps[n].action == action)

    def next(self, action: str, after: int) -> int:
        later = range(after + 1, len(self.steps))
        return next((n for n in later if self.steps[n].action == action), len(self.steps) + 1)

    def last_start(self, startd: str) -> Step:
        starts = (each for each in self.steps if each.action == "slot-starts")
        return [each for each in starts if place_of(each.arguments["s"])[0] == startd][-1]

    def class_of(self, job: str) -> JobClass:
        return self.pool.job_class(self.pool.jobs[_job_number(job) - 1])

    def schedd_of(self, job: str) -> str:
        number = instance_of(self.pool).entries(tables.schedd)[(_job_number(job),)]
        return layout.numbered("schedd", self.pool.schedds)[number - 1]

    def queued_in_loop(self) -> list[str]:
        state = self.state(self.loop or 0)
        return [job for job in self.jobs if state.get(f"job.status[{job}]", "queued") == "queued"]

    def next_slot(self, at: int, job: str) -> str | None:
        takes = (s for s in self.steps[at:] if makes_match(s) or s.action == "reuse-claim")
        return next((each.arguments["s"] for each in takes if taker(each) == job), None)

    def heir(self, at: int, slot: str) -> str | None:
        """The job that reuses the slot's claim next, from this step on."""
        ours = (s for s in self.steps[at:] if s.arguments.get("s") == slot and "j" in s.arguments)
        later = next((s for s in ours if s.action in _USE_A_CLAIM), None)
        return later.arguments.get("next_job") if later else None

    def is_next_on_a_claim(self, at: int, job: str) -> bool:
        """A real schedd has given it that claim already, as soon as the last job ended."""
        return any(self.heir(at, slot) == job for slot in self.finished(at).values())

    def takes_leftovers(self, at: int) -> str | None:
        """The job that gets those which come with this step's grant."""
        job = self.steps[at].arguments.get("j")
        offer = f"match.has_leftovers[{job}]"
        if self.state(at).get(offer) or not self.trace.states[self.number(at)].get(offer):
            return None
        later = takewhile(lambda n: self.state(n)[offer], range(at + 1, len(self.steps)))
        claims = (
            self.steps[n].arguments for n in later if self.steps[n].action == "claim-leftovers"
        )
        return next((each["k"] for each in claims if each["j"] == job), None)

    def will_do(self, at: int) -> frozenset[str]:
        """The collectors that hold the same ads as the one that this step queries."""
        asked = self.ads_at(at, "collector.")
        return frozenset(c for c in self.collectors if self.ads_at(at, "collector.", c) == asked)

    def ads_at(self, query: int, part: str, collector: str | None = None) -> list[object]:
        """What a collector holds of them: by default, the one that is asked."""
        end = f"{collector or self.steps[query].arguments['c']}]"
        return [v for k, v in self.state(query).items() if k.startswith(part) and k.endswith(end)]

    def flows(self, at: int, startd: str, collector: str) -> bool:
        """Whether this link is open for good by this step, as the loop has no step on it."""
        return self.is_in_loop(at) and not any(
            step.arguments.get("c") == collector and place_of(step.arguments["s"])[0] == startd
            for step in self.trace.steps[self.loop :]
            if "update" in step.action
        )

    def approval(self, at: int) -> Approval | None:
        told = self.steps[at].text
        return next((each for each in Approval if f", as {each.value}." in told), None)

    def is_idle(self, at: int, job: str) -> bool:
        state = self.state(at)
        is_queued = state.get(f"job.status[{job}]", "queued") == "queued"
        return is_queued and state[f"match.stage[{job}]"] == "none"

    def finished(self, at: int) -> dict[str, str]:
        """The jobs whose claim waits for another job, with its slot."""
        state = self.state(at)
        done = (job for job in self.jobs if state[f"match.stage[{job}]"] == Stage.FINISHED.value)
        return {job: str(state[f"match.slot[{job}]"]) for job in done}

    def records_ended(self, at: int) -> dict[str, tuple[Stage, str]]:
        """The jobs that lose their match record in this step, with its stage and its slot."""
        before, after = self.state(at), self.trace.states[self.number(at)]
        return {
            job: (Stage(before[f"match.stage[{job}]"]), str(before[f"match.slot[{job}]"]))
            for job in self.jobs
            if before[f"match.stage[{job}]"] != "none" == after[f"match.stage[{job}]"]
        }

    def aborts(self, at: int, stage: Stage) -> str | None:
        """The slot of a job that this step removes or holds, at that stage of its match."""
        step, state = self.steps[at], self.state(at)
        job = step.arguments.get("j")
        if (
            step.action in ("condor-rm", "condor-hold")
            and state[f"match.stage[{job}]"] == stage.value
        ):
            return str(state[f"match.slot[{job}]"])
        return None

    def is_claimed(self, at: int, slot: str) -> bool:
        return self.state(at)[f"slot.state[{slot}]"] == State.CLAIMED.value

    def exits_by_itself(self, at: int) -> bool:
        slot = self.steps[at].arguments["s"]
        return self.state(at)[f"slot.activity[{slot}]"] in ("Killing", "Cleaning")

    def signs(self, at: int) -> Iterator[signs.Sign]:
        given = self.steps[at].arguments
        startd = given.get("m") or place_of(given.get("s") or given.get("d", ""))[0]
        for line in self.steps[at].log:
            if line.startswith("StartLog"):
                yield from signs.of_startd(startd, re.sub(r"@startd\d*", "", line))

    def choices(self, at: int) -> Iterator[tuple[str, str, bool]]:
        """Knob, slot and answer. A startd gives an order to all its slots at once, so their
        answers come with the step that causes it."""
        if self.steps[at].action == "slot-obeys-order":
            return
        obey = takewhile(lambda step: step.action == "slot-obeys-order", self.steps[at + 1 :])
        for step in (self.steps[at], *obey):
            for asked, (question, answer) in zip(step.asked, step.choices, strict=True):
                knob = asked.knob or ""
                is_a_slots = knob in policy.AT_REST | policy.LASTING and not makes_match(step)
                if is_a_slots:
                    yield knob, asked.about[0], answer
                elif (_FIXED_ANSWERS | policy.AT_REST).get(knob, answer) != answer:
                    said = f"{'yes' if answer else 'no'} to “{question}”"
                    raise CannotStage(f"step {self.number(at)} needs the answer {said}")

    def factors(self) -> dict[str, int]:
        """Whoever preempts on priority needs a far better one. Whoever is served before a rival
        needs a slightly better one, or else seconds of real usage would decide."""
        matches = [n for n, step in enumerate(self.steps) if makes_match(step)]
        first = dict.fromkeys(self.user_of(n) for n in matches if self.rivals(n))
        preempt = dict.fromkeys(
            self.user_of(n) for n in matches if self.approval(n) is Approval.PRIORITY
        )
        return {user: 900 + 10 * place for place, user in enumerate(first)} | {
            user: max(1, 100 // 10**place) for place, user in enumerate(preempt)
        }

    def user_of(self, at: int) -> str:
        return self.class_of(self.steps[at].arguments["j"]).submitter

    def rivals(self, at: int) -> set[str]:
        """The other users who wait while this step gives a free slot away. Before the loop there
        are none, as their jobs are put on hold."""
        if not self.is_in_loop(at) or self.approval(at) is not Approval.FREE_SLOT:
            return set()
        idle = (job for job in self.jobs if self.is_idle(at, job))
        return {self.class_of(job).submitter for job in idle} - {self.user_of(at)}

    def state(self, at: int) -> Mapping[str, bool | int | str]:
        """Before the step."""
        return self.trace.states[self.number(at) - 1]


def _job_number(job: str) -> int:
    return int(job.partition(".")[0])
