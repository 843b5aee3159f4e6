"""The cues that let one message through: an update, a query, a request or an activation."""

import time
from dataclasses import dataclass

from protocol_model.analyses.reproduce.daemons.layout import DOMAIN, NEGOTIATOR
from protocol_model.analyses.reproduce.daemons.pool import Stalled
from protocol_model.analyses.reproduce.daemons.relay import (
    Call,
    Command,
)
from protocol_model.analyses.reproduce.steps.layout import front
from protocol_model.analyses.reproduce.steps.stage import (
    BETWEEN_TOOLS,
    CYCLE_BEGINS,
    MOST_CYCLES,
    Cue,
    Missed,
    Stage,
)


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
        stage.pool.until(has_arrived, f"an update to reach {self.collector}", every=BETWEEN_TOOLS)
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

        stage.pool.until(is_digested, f"{self.collector} to read it", every=BETWEEN_TOOLS)


@dataclass(frozen=True)
class Query(Cue):
    """The negotiator picks a collector at random. A cycle that picks wrongly is made to fail.

    If the trace has moved on since the cycle began, only the query is: it goes to the next one.
    """

    collectors: tuple[frozenset[str], ...]
    """For each of the queries in a row, those whose ads will do."""
    begins_cycle: bool
    stops_at: str | None = None
    """A schedd, whose matches are held back once it has asked for them."""

    def __str__(self) -> str:
        asked = ", and then ".join(" or ".join(sorted(each)) for each in self.collectors)
        stop = f" Hold it up once {self.stops_at} has asked for matches." * bool(self.stops_at)
        others = "" if self.begins_cycle else ", and no other"
        return f"Let the negotiator query {asked}{others}.{stop}"

    def play(self, stage: Stage) -> None:
        if schedd := stage.pool.relays.get(front(self.stops_at or "")):
            schedd.interrupt(Command.NEGOTIATE)
        for _ in range(MOST_CYCLES):
            if all(self._is_let_through(stage, each) for each in self.collectors):
                if schedd:
                    stage.wait(lambda: schedd.held(Command.NEGOTIATE), "the schedd's requests")
                else:
                    stage.next_query()  # It is done with its answers when it asks again.
                return
            if not self.begins_cycle:
                raise Stalled("the negotiator to pick the trace's collector")
        raise Missed(f"the negotiator to pick the trace's collectors, in {MOST_CYCLES} cycles")

    def _is_let_through(self, stage: Stage, wanted: frozenset[str]) -> bool:
        collector, call = stage.next_query()
        for _ in () if self.begins_cycle else stage.pool.layout.named("collector")[1:]:
            if collector not in wanted:
                call.end()
                collector, call = stage.next_query()
        cycle = stage.pool.log(NEGOTIATOR).rpartition(CYCLE_BEGINS)[2]
        if collector in wanted and not (self.begins_cycle and "blacklisted" in cycle):
            call.release()
            return True
        stage.fail_cycle()
        return False


@dataclass(frozen=True)
class EndCycle(Cue):
    schedd: str

    def __str__(self) -> str:
        return f"Let the negotiator's matches reach {self.schedd}."

    def play(self, stage: Stage) -> None:
        stage.pool.relays[front(self.schedd)].interrupt(None)
        stage.next_query()
