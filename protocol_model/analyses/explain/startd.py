"""Holds one startd's log, which may span several files and restarts, to the model."""

from dataclasses import dataclass, field

from protocol_model.analyses.explain.automaton import Automaton, Node
from protocol_model.analyses.explain.causes import FAILURE, HIBERNATION, Weight, Why
from protocol_model.analyses.explain.history import Reaction, SlotHistory
from protocol_model.analyses.explain.reactions import ON_FACT
from protocol_model.analyses.explain.requests import ANY_SLOT, Requests
from protocol_model.analyses.explain.results import Misfit, Run
from protocol_model.history import changes
from protocol_model.history.release import Version
from protocol_model.inputs.logs import start_log
from protocol_model.inputs.logs.files import Log
from protocol_model.inputs.logs.lines import Clock, Line, Meanings, as_text, daemon_at, host_at
from protocol_model.inputs.logs.start_log import Fact, parent_of

REDUNDANT = ("State change: WANT_VACATE is TRUE", "State change: WANT_VACATE is FALSE")
"""The change of activity that follows says the same, so an excerpt may leave these out."""
MOST_MISFITS = 1000
LONGEST_STEP = 120
"""Seconds. A handler may wait for a socket or a name server between two of its lines."""

_MEANINGS = Meanings(start_log.parse)
_WITHOUT_REQUESTS = Meanings(
    lambda shape, start: (
        None if (m := start_log.parse(shape, start)) and m.says is Fact.REQUEST else m
    )
)
_STARTER_ENDS = Fact.STARTER_ENDS
_KILL_ALL = "State change: received VACATE_ALL_FAST command"
"""Hibernation kills every claim just as this command does."""

SlotNode = Node[tuple[Reaction, ...]]


@dataclass
class Life:
    """From one start of the daemon, or of its log, to its exit."""

    begins: float
    address: bytes | None = None
    host: str | None = None
    exits: float | None = None


@dataclass
class Startd:
    automaton: Automaton[tuple[Reaction, ...]]
    candidates: frozenset[Version]
    """The releases that it may be, unless `trusts_banner` and a banner says."""
    trusts_banner: bool
    compares: bool
    """Whether there are other daemons' logs, which need its requests and all of its runs."""
    name: str = ""
    machine: str | None = None
    logs: list[Log] = field(default_factory=list)
    lives: list[Life] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    """Those that were evicted or sent to Retiring."""
    quiet_runs: dict[Run | None, None] = field(default_factory=dict)
    requests: Requests = field(default_factory=Requests)
    histories: dict[bytes, SlotHistory] = field(default_factory=dict)
    misfits: list[Misfit] = field(default_factory=list)
    misfit_count: int = 0
    fitting: set[Version] = field(default_factory=set)
    clock: Clock = field(default_factory=Clock)

    def __post_init__(self) -> None:
        self.slots: dict[bytes, SlotHistory] = {}
        self.failed_starters: dict[bytes, Line] = {}
        self.parallel: set[str] = set()
        self._coalesced: float | None = None
        self.overruling_cause: Why | None = None
        self._versions = self.candidates
        self._orders: dict[str, Line] = {}
        self._has_banner = self._aborts = False
        self._own_shutdown: tuple[Line, str] | None = None
        self._latest: Line | None = None
        """Of the lines that the model is held to."""

    @property
    def host(self) -> str | None:
        hosts = *(life.host for life in self.lives), *(log.host for log in self.logs)
        return next(filter(None, hosts), None)

    @property
    def hears_job_done(self) -> bool:
        return all(map(changes.DEACTIVATE_JOB_DONE.is_in, self._versions))

    def read_until_a_gap(self, logs: list[Log]) -> list[Log]:
        """Returns the logs after one that could not be read to its end."""
        for log in logs:
            self._read(log)
            if log.unread_in_file.failure:
                break
        self.finish()
        return logs[len(self.logs) :]

    def _read(self, log: Log) -> None:
        self.logs.append(log)
        self.clock = log.clock
        self.name = self.name or log.name + f":{log.lines_before + 1}" * bool(log.lines_before)
        self.lives = self.lives or [Life(log.clock(log.first_line))]
        slots, file = self.slots, log.name
        for batch in log.batches(_MEANINGS if self.compares else _WITHOUT_REQUESTS):
            for number, raw, meaning in batch:
                line, says = Line(file, number, raw), meaning.says
                if (where := meaning.slot) is None:
                    self._about_the_startd(line, says)
                    continue
                slot = slots.get(raw[where]) or self._meet(raw[where], raw)
                if not isinstance(says, str):
                    ON_FACT[says](slot, line)
                    continue
                node, reactions = slot.node[says]  # As in `_tell`, but spared a call a line.
                if node is None:
                    node, reactions = self._pick_up(slot, line, says)
                slot.node, self._latest = node, line
                slot.recent.append(line)
                for reaction in reactions:
                    reaction(slot, line)

    def finish(self, *, restarts: bool = False) -> None:
        """Handlers run one at a time, so only the last slot to log may stop within a step."""
        heard, latest = {slot: slot.last for slot in self.slots.values() if slot.last}, self._latest
        if latest and not restarts and self._goes_on_after(latest.raw):
            latest = None
        for slot, last in heard.items():
            if not (slot.node.is_at_rest or last is latest or _is_order(last)):
                self._reject(
                    slot, last, "the log goes on without the line that must follow this one"
                )
        if heard or self._has_banner:
            self.fitting |= self._versions

    def all_runs(self) -> list[Run]:
        last = self.logs[-1].last_line
        running = (s for s in self.slots.values() if self.compares and s.start and not s.episode)
        return [*self.runs, *filter(None, self.quiet_runs), *(s.run_until(last) for s in running)]

    def _goes_on_after(self, line: bytes) -> bool:
        silence = self.clock(self.logs[-1].last_line) - self.clock(line)
        return not self._aborts and (self.lives[-1].exits is not None or silence > LONGEST_STEP)

    def _meet(self, name: bytes, line: bytes) -> SlotHistory:
        """A slot's first line since the startd, or its log, started."""
        called = self.histories[name].name if name in self.histories else as_text(name) or "slot1"
        automaton, dynamic = self.automaton, parent_of(called) != called
        if self._has_banner:
            node = automaton.start(self._versions, dynamic)
        else:
            node = automaton.mid_run(self._versions, dynamic)
            if self.slots and self.clock(line) > self.lives[0].begins + 1:
                node = automaton.at_rest(node)
        slot = self.histories.get(name) or SlotHistory(self, called, node)
        self.slots[name] = self.histories[name] = slot
        for said, order in self._orders.items():
            after = node[said][0]
            node = node if after is None else after
            slot.recent.append(order)
        slot.node = node
        return slot

    def use_versions(self, versions: frozenset[Version]) -> None:
        if versions == self._versions:
            return
        self._versions = versions
        for slot in self.slots.values():
            slot.node = self.automaton.in_versions(slot.node, versions)

    def _pick_up(
        self, slot: SlotHistory, line: Line, said: str
    ) -> tuple[SlotNode, tuple[Reaction, ...]]:
        """Name the line that does not fit, and go on from wherever it would."""
        log = self.logs[-1]
        is_last = log.is_cut_off and line.number == log.lines_before + log.line_count
        if is_last and any(each.startswith(said) for each in slot.node.allowed):
            return slot.node, ()
        for omitted in () if self._has_banner else REDUNDANT:
            node, reactions = slot.node[omitted]
            after, more = (None, ()) if node is None else node[said]
            if after is not None:
                return after, (*reactions, *more)
        self._reject(slot, line, "no path of the model logs this line here", said)
        if not (self._has_banner and self.trusts_banner):
            self.use_versions(self.candidates)
        lost = self.automaton.anywhere(slot.node)
        node, reactions = lost[said]
        if node is None and not start_log.left_out(said):
            mid_run = self.automaton.mid_run(self._versions, slot.parent != slot.name)
            node, reactions = mid_run[said]
        return (lost, ()) if node is None else (node, reactions)

    def _reject(self, slot: SlotHistory, line: Line, problem: str, said: str = "") -> None:
        self.misfit_count += 1
        if len(self.misfits) < MOST_MISFITS:
            left_out = start_log.left_out(said) or self._left_out_here(slot)
            self.misfits.append(Misfit(line, slot.name, problem, slot.node.allowed, left_out))

    def _left_out_here(self, slot: SlotHistory) -> str | None:
        last = self.misfits[-1] if self.misfits else None
        if last and last.left_out and last.line == slot.last:
            return last.left_out
        if slot.last and self._coalesced and abs(self.clock(slot.last.raw) - self._coalesced) <= 1:
            return "condor_now"
        return "a fatal exception in the startd" if self._aborts else None

    def _about_the_startd(self, line: Line, says: str | Fact) -> None:
        life = self.lives[-1]
        if says is _STARTER_ENDS:
            if line.raw[-3:] != b" 0\n" and (pid := start_log.failed_starter_in(line.raw)):
                self.failed_starters[pid] = line
        elif isinstance(says, str):
            self._order(line, says)
        elif says is Fact.HIBERNATES:
            self.overruling_cause = Why(HIBERNATION, Weight.STARTD)
            self._tell(line, _KILL_ALL)
            del self._orders[_KILL_ALL]
        elif says is Fact.COALESCES:
            self._coalesced = self.clock(line.raw)
        elif says is Fact.STARTS_UP:
            self._restart(line)
        elif says is Fact.VERSION and self.trusts_banner:
            self.use_versions(frozenset({start_log.version_in(line.raw)}))
        elif says is Fact.EXITS:
            life.exits = self.clock(line.raw)
        elif says is Fact.ABORTS:
            self._aborts, self.overruling_cause = True, Why(FAILURE, Weight.STARTD)
        elif says is Fact.STRAY_REQUEST and self.compares:
            self.requests.times[ANY_SLOT].append(self.clock(line.raw))
        elif says is Fact.ADDRESS and not life.address:
            address = start_log.address_in(line.raw)
            life.address, life.host = daemon_at(address), host_at(address)

    def _order(self, line: Line, said: str) -> None:
        """DAEMON_SHUTDOWN takes effect by a signal, so other lines may come between its two."""
        if said.startswith("The DaemonShutdown"):
            self._own_shutdown = line, said
            return
        if (own := self._own_shutdown) and said.startswith("shutdown"):
            self._own_shutdown = None
            if ("Fast" in own[1]) == ("fast" in said):
                self._tell(*own)
        self._tell(line, said)

    def _tell(self, line: Line, said: str) -> None:
        self._orders.pop(said, None)
        self._orders[said] = self._latest = line
        for slot in self.slots.values():
            node, reactions = slot.node[said]
            if node is None:
                node, reactions = self._pick_up(slot, line, said)
            slot.node = node
            slot.recent.append(line)
            for reaction in reactions:
                reaction(slot, line)

    def _restart(self, line: Line) -> None:
        self.finish(restarts=True)
        self.lives.append(Life(self.clock(line.raw)))
        self._has_banner, self._aborts, self._own_shutdown, self._orders = True, False, None, {}
        self._versions = self.candidates
        for slot in self.slots.values():
            slot.lose_startd(line)
            slot.forget()
            if slot.spans:
                slot.draw(line, "absent/Idle")
        self.slots.clear()
        self.failed_starters, self.overruling_cause = {}, None


def _is_order(line: Line) -> bool:
    meaning = Meanings(start_log.parse)[line.raw]
    return meaning is not None and meaning.slot is None
