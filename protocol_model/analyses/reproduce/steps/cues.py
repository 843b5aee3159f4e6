"""The cues that act on a job or a daemon."""

import os
import re
import signal
import time
from collections.abc import Mapping
from dataclasses import dataclass

from protocol_model.analyses.reproduce.daemons.layout import DOMAIN
from protocol_model.analyses.reproduce.steps.stage import BETWEEN_TOOLS, Cue, Stage
from protocol_model.inputs.classad.syntax import spell


@dataclass(frozen=True)
class Submit(Cue):
    job: str
    schedd: str
    file: str
    slot: str
    """The one that the negotiator is to prefer for it."""

    def __str__(self) -> str:
        return f"Submit {self.file} to {self.schedd}, as job {self.job}."

    def play(self, stage: Stage) -> None:
        os.mkfifo(pipe := stage.pool.folder / f"{self.job}.pipe", 0o600)
        stage.pool.own(pipe)
        stage.pool.run(
            self.schedd, "condor_submit", f"pipe={pipe.name}", f"slot={self.slot}", self.file
        )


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

        stage.pool.until(knows, f"an idle job of {self.submitter}", every=BETWEEN_TOOLS)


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

        stage.expect(is_told, f"job {self.job} to run")


@dataclass(frozen=True)
class Choose(Cue):
    startd: str
    answers: Mapping[str, int]
    is_confirmed: bool = True
    """If not, the log will show that the startd has read them."""

    def __str__(self) -> str:
        answers = ", ".join(f"{name} = {spell(answer)}" for name, answer in self.answers.items())
        return f"Set {answers} in the slots of {self.startd}."

    def play(self, stage: Stage) -> None:
        pool = stage.pool
        answers = stage.answers.setdefault(self.startd, {})
        answers.update(self.answers)
        lines = [*(f"{name} = {spell(each)}" for name, each in answers.items()), "- update:true"]
        print(*lines, sep="\n", file=pool.choices[self.startd], flush=True)

        def is_read() -> bool:
            direct = ("-direct", pool.sinful(self.startd))
            ads = pool.ads(self.startd, "condor_status", ",".join(self.answers), *direct)
            return any(all(ad.get(n.lower()) == v for n, v in self.answers.items()) for ad in ads)

        if self.is_confirmed:
            pool.until(is_read, f"{self.startd} to read the choices", every=BETWEEN_TOOLS)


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
class Expect(Cue):
    """Something that a daemon logs, and that is no sign as it does not come once for each step."""

    daemon: str
    what: str
    pattern: str
    count: int = 1
    """How often the log has it by now."""

    def __str__(self) -> str:
        return f"Wait for {self.what}."

    def play(self, stage: Stage) -> None:
        def is_logged() -> bool:
            return len(re.findall(self.pattern, stage.pool.log(self.daemon))) >= self.count

        stage.expect(is_logged, self.what)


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
