"""The cues that hold back or let through a message to a startd about a claim."""

from collections.abc import Callable
from dataclasses import dataclass

from protocol_model.analyses.reproduce.daemons.layout import NEGOTIATOR
from protocol_model.analyses.reproduce.daemons.relay import Call, Command
from protocol_model.analyses.reproduce.steps.layout import front
from protocol_model.analyses.reproduce.steps.stage import MOST_CYCLES, Cue, Stage


@dataclass(frozen=True)
class Hold(Cue):
    """Gives a name to the oldest call that has none, so that calls can overtake each other."""

    name: str
    startd: str
    command: Command
    on_claim_of: str | None = None
    """A job. With one, calls about other claims are passed over."""

    def __str__(self) -> str:
        return f"Hold back the {self.command.name} for {self.name}."

    def play(self, stage: Stage) -> None:
        call = self._find(stage)
        if older := stage.calls.get(self.key):
            older.end()  # The trace has lost it.
        stage.calls[self.key] = call

    def _find(self, stage: Stage) -> Call:
        session = stage.sessions[self.on_claim_of] if self.on_claim_of else None
        return self._unnamed(stage, lambda call: session in (None, call.session))[0]

    def _unnamed(self, stage: Stage, fits: Callable[[Call], bool], least: int = 1) -> list[Call]:
        def found() -> list[Call]:
            held = stage.pool.relays[front(self.startd)].held(self.command)
            return [call for call in held if fits(call) and call not in stage.calls.values()]

        stage.expect(lambda: len(found()) >= least, f"the {self.command.name} for {self.name}")
        return found()

    @property
    def key(self) -> str:
        return f"{self.command} {self.name}"


@dataclass(frozen=True, kw_only=True)
class HoldRequest(Hold):
    """A schedd's requests come in the order of the real matches, which need not be the trace's."""

    command: Command = Command.REQUEST_CLAIM
    schedd: str
    jobs: tuple[str, ...]
    """The real job, and then the others whose requests on this way are yet to be named."""

    def _find(self, stage: Stage) -> Call:
        calls = self._unnamed(stage, lambda call: call.sender in (self.schedd, ""), len(self.jobs))
        log = stage.pool.log(NEGOTIATOR)
        in_order = sorted(self.jobs, key=lambda job: log.rfind(f" Matched {job} "))
        return calls[in_order.index(self.jobs[0])]


@dataclass(frozen=True)
class Deliver(Hold):
    def __str__(self) -> str:
        return f"Let the {self.command.name} for {self.name} reach {self.startd}."

    def play(self, stage: Stage) -> None:
        if self.key not in stage.calls:
            super().play(stage)
        call = stage.calls.pop(self.key)
        stage.sessions[self.name] = call.session
        call.release()
        if self.command is Command.REQUEST_CLAIM:
            stage.requests[self.name] = call
        for _ in range(MOST_CYCLES if self.command is Command.MATCH_INFO else 0):
            if call.has_ended:
                break
            stage.fail_cycle()  # The negotiator attends to this call only between cycles.


@dataclass(frozen=True)
class HangUp(Cue):
    """A schedd gives up a pending claim by closing the connection of its request."""

    job: str
    is_held: bool

    def __str__(self) -> str:
        verb = "Hold back" if self.is_held else "Let through"
        return f"{verb} the end of the REQUEST_CLAIM for {self.job}."

    def play(self, stage: Stage) -> None:
        if self.is_held:
            stage.requests[self.job].is_held = True
        else:
            stage.requests[self.job].release()


@dataclass(frozen=True)
class EndClaim(Cue):
    """A shadow whose activation stayed held back would keep its job from becoming idle."""

    job: str
    startd: str

    def __str__(self) -> str:
        return f"Let any ACTIVATE_CLAIM on the ended claim of {self.job} fail."

    def play(self, stage: Stage) -> None:
        relay = stage.pool.relays[front(self.startd)]
        relay.spare(Command.ACTIVATE_CLAIM, stage.sessions[self.job])
