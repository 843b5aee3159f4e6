"""What a plan is made of: things to do to a real pool, each of which lets one daemon move."""

import os
import signal
import time
from collections.abc import Mapping
from dataclasses import dataclass

from protocol_model.analyses.reproduce.daemons.layout import CHOICES, DOMAIN
from protocol_model.analyses.reproduce.daemons.pool import Stalled
from protocol_model.analyses.reproduce.daemons.relay import (
    Call,
    Command,
)
from protocol_model.analyses.reproduce.steps.layout import front
from protocol_model.analyses.reproduce.steps.stage import BadLuck, Cue, Stage
from protocol_model.inputs.classad.syntax import spell

_MOST_CYCLES = 40
_BETWEEN_TOOLS = 0.5


@dataclass(frozen=True)
class Submit(Cue):
    job: str
    schedd: str
    file: str

    def __str__(self) -> str:
        return f"Submit {self.file} to {self.schedd}, as job {self.job}."

    def play(self, stage: Stage) -> None:
        os.mkfifo(pipe := stage.pool.folder / f"{self.job}.pipe", 0o600)
        stage.pool.own(pipe)
        stage.pool.run(self.schedd, "condor_submit", f"pipe={pipe.name}", self.file)


@dataclass(frozen=True)
class AwaitDemand(Cue):
    submitter: str
    schedd: str
    collector: str

    def __str__(self) -> str:
        return f"Wait until {self.collector} knows that {self.submitter} has idle jobs."

    def play(self, stage: Stage) -> None:
        name, schedd = f"{self.submitter}@", f"{self.schedd}.{DOMAIN}"

        def knows() -> bool:
            ads = stage.pool.ads(
                self.collector, "condor_status", "Name,Machine,IdleJobs", "-submitters"
            )
            ours = (ad for ad in ads if ad["name"].startswith(name) and ad["machine"] == schedd)
            return any(ad.get("idlejobs") for ad in ours)

        stage.pool.until(knows, f"an idle job of {self.submitter}", every=_BETWEEN_TOOLS)


@dataclass(frozen=True)
class Update(Cue):
    link: str
    startd: str
    collector: str
    stays_open: bool = False
    loses_older: bool = False
    """A relay that filters would take note of the updates that the trace never sends."""

    def __str__(self) -> str:
        how_long = "from now on" if self.stays_open else "until its ads are fresh"
        return f"Let the updates of {self.startd} through to {self.collector}, {how_long}."

    def play(self, stage: Stage) -> None:
        relay, now = stage.pool.relays[self.link], int(time.time())
        fresh = f'Machine == "{self.startd}.{DOMAIN}" && DynamicSlot =!= true'

        def has_arrived() -> bool:
            ads = stage.pool.ads(
                self.collector, "condor_status", "MyCurrentTime", "-constraint", fresh
            )
            return bool(ads) and all(ad["mycurrenttime"] > now for ad in ads)

        for call in relay.calls if self.loses_older and relay.is_paused else ():
            call.end()
        relay.resume()
        time.sleep(max(0.0, now + 1 - time.time()))  # No ad can be fresh before the next second.
        stage.pool.until(has_arrived, f"an update to reach {self.collector}", every=_BETWEEN_TOOLS)
        relay.is_paused = not self.stays_open


@dataclass(frozen=True)
class DelayUpdate(Cue):
    link: str

    def __str__(self) -> str:
        return f"Keep the next update that enters the link {self.link}."

    def play(self, stage: Stage) -> None:
        def received() -> dict[Call, int]:
            return {call: call.received for call in stage.pool.relays[self.link].calls}

        def next_burst() -> None:
            before = received()
            stage.wait(lambda: received() != before, "an update")

        next_burst()  # It may have been written before this step.
        stage.marks[self.link] = received()
        for _ in range(2):
            next_burst()
        stage.marks[self.link] = received()


@dataclass(frozen=True)
class DeliverUpdate(Cue):
    link: str
    collector: str

    def __str__(self) -> str:
        return f"Let the update that was kept on {self.link} reach {self.collector}."

    def play(self, stage: Stage) -> None:
        for call, mark in stage.marks.pop(self.link).items():
            call.pass_on(mark)
        seen: list[object] = [None]

        def is_digested() -> bool:
            seen.append(stage.pool.ads(self.collector, "condor_status", "UpdateSequenceNumber"))
            return seen[-1] == seen[-2]

        stage.pool.until(is_digested, f"{self.collector} to read it", every=_BETWEEN_TOOLS)


@dataclass(frozen=True)
class Query(Cue):
    """The negotiator picks a collector at random. A cycle that picks wrongly is made to fail."""

    collectors: tuple[frozenset[str], ...]
    """For each of the queries in a row, those whose ads will do."""
    begins_cycle: bool

    def __str__(self) -> str:
        asked = ", and then ".join(" or ".join(sorted(each)) for each in self.collectors)
        return f"Let the negotiator query {asked}."

    def play(self, stage: Stage) -> None:
        for _ in range(_MOST_CYCLES):
            if all(self._is_let_through(stage, each) for each in self.collectors):
                stage.next_query()  # The negotiator is done with its answers when it asks again.
                return
            if not self.begins_cycle:
                raise BadLuck("the negotiator to pick the trace's collector")
        raise Stalled(f"the negotiator to pick the trace's collectors, in {_MOST_CYCLES} cycles")

    def _is_let_through(self, stage: Stage, wanted: frozenset[str]) -> bool:
        collector, call = stage.next_query()
        if collector in wanted:
            call.release()
            return True
        stage.fail_cycle()
        return False


@dataclass(frozen=True)
class Hold(Cue):
    """Gives a name to the oldest call that has none, so that calls can overtake each other."""

    name: str
    startd: str
    command: Command

    def __str__(self) -> str:
        return f"Hold back the {self.command.name} for {self.name}."

    def play(self, stage: Stage) -> None:
        def unnamed() -> list[Call]:
            held = stage.pool.relays[front(self.startd)].held(self.command)
            return [call for call in held if call not in stage.calls.values()]

        stage.wait(unnamed, f"the {self.command.name} for {self.name}")
        stage.calls[f"{self.command} {self.name}"] = unnamed()[0]


@dataclass(frozen=True)
class Deliver(Hold):
    is_answered: bool = False

    def __str__(self) -> str:
        return f"Let the {self.command.name} for {self.name} reach {self.startd}."

    def play(self, stage: Stage) -> None:
        if (key := f"{self.command} {self.name}") not in stage.calls:
            super().play(stage)
        call = stage.calls.pop(key)
        call.release()
        for _ in range(_MOST_CYCLES if self.command is Command.MATCH_INFO else 0):
            if call.has_ended:
                break
            stage.fail_cycle()  # The negotiator attends to this call only between cycles.
        if self.is_answered:
            stage.wait(lambda: call.is_answered or call.is_over, f"{self.startd} to answer")


@dataclass(frozen=True)
class TellJob(Cue):
    job: str
    order: str
    """As job.sh reads it. Without one, the job need only have begun."""

    def __str__(self) -> str:
        return (
            f"Let job {self.job} {self.order}."
            if self.order
            else f"Wait for job {self.job} to run."
        )

    def play(self, stage: Stage) -> None:
        def is_told() -> bool:
            try:
                flags = os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW
                pipe = os.open(stage.pool.folder / f"{self.job}.pipe", flags)
            except OSError:
                return False
            os.write(pipe, f"{self.order}\n".encode() if self.order else b"")
            os.close(pipe)
            return True

        stage.wait(is_told, f"job {self.job} to run")


@dataclass(frozen=True)
class Choose(Cue):
    startd: str
    answers: Mapping[str, bool]
    is_confirmed: bool = True
    """If not, the log will show that the startd has read them."""

    def __str__(self) -> str:
        answers = ", ".join(f"{name} = {spell(answer)}" for name, answer in self.answers.items())
        return f"Set {answers} in the slots of {self.startd}."

    def play(self, stage: Stage) -> None:
        pool, path = stage.pool, stage.pool.folder / self.startd / CHOICES
        old = dict(line.split(" = ") for line in path.read_text().splitlines() if " = " in line)
        new = old | {name: spell(answer) for name, answer in self.answers.items()}
        with path.open("a") as file:
            file.write(
                "".join(f"{name} = {text}\n" for name, text in new.items()) + "- update:true\n"
            )

        def is_read() -> bool:
            direct = ("-direct", pool.sinful(self.startd))
            ads = pool.ads(self.startd, "condor_status", ",".join(self.answers), *direct)
            return any(all(ad.get(n.lower()) == v for n, v in self.answers.items()) for ad in ads)

        if self.is_confirmed:
            pool.until(is_read, f"{self.startd} to read the choices", every=_BETWEEN_TOOLS)


@dataclass(frozen=True)
class Tool(Cue):
    daemon: str
    words: tuple[str, ...]
    """ADDRESS stands for the daemon's."""

    def __str__(self) -> str:
        return f"Run {' '.join(self.words)} for {self.daemon}."

    def play(self, stage: Stage) -> None:
        address = stage.pool.sinful(self.daemon)
        stage.pool.run(
            self.daemon, *(address if each == "ADDRESS" else each for each in self.words)
        )


@dataclass(frozen=True)
class Signal(Cue):
    daemon: str
    number: signal.Signals

    def __str__(self) -> str:
        return f"Send {self.number.name} to {self.daemon}."

    def play(self, stage: Stage) -> None:
        stage.pool.processes[self.daemon].send_signal(self.number)


@dataclass(frozen=True)
class Turn(Cue):
    """A loop is not hurried: a short timer that would end it must get its chance."""

    seconds: int

    def __str__(self) -> str:
        return (
            f"Let this turn of the loop last {self.seconds} s."
            if self.seconds
            else "Begin the loop."
        )

    def play(self, stage: Stage) -> None:
        stage.wait(lambda: time.monotonic() >= stage.turn_began + self.seconds, "the turn to end")
        stage.turn_began = time.monotonic()
