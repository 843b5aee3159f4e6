"""What happens to the jobs on one slot, told by the model's events along the log's path."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from protocol_model.analyses.explain.automaton import Node
from protocol_model.analyses.explain.results import UNKNOWN, Eviction, Party, Span
from protocol_model.analyses.explain.steps import Logged, Phase
from protocol_model.inputs.logs.lines import stamp_of
from protocol_model.inputs.logs.start_log import Fact, job_in, owner_in, parent_of
from protocol_model.protocol.vocabulary import Activity, Cause, State

if TYPE_CHECKING:
    from protocol_model.analyses.explain.startd import Startd

Numbered = tuple[int, bytes]
Reaction = Callable[["SlotHistory", int, bytes], None]

RECENT_LINES = 12
MOST_SPANS = 2000
LOST_SHADOW_SECONDS = 5
"""A starter that gives up on its shadow exits, and the startd then expires the lease at once."""
_NO_EVICTION = {Cause.NONE, Cause.RELEASE}


class SlotHistory:
    """Lines are kept as they are, and parsed only if an eviction comes to need them."""

    __slots__ = (
        "awaits_gainer", "claim", "ended", "episode", "job", "name", "node", "owner", "parent",
        "recent", "request", "spans", "start", "startd", "suspended", "suspension",
    )  # fmt: skip

    def __init__(self, startd: "Startd", name: str, node: Node[tuple[Reaction, ...]]) -> None:
        self.startd = startd
        self.name = name
        self.parent = parent_of(name)
        self.node = node
        self.recent: deque[Numbered] = deque(maxlen=RECENT_LINES)
        self.spans: deque[Span] = deque(maxlen=MOST_SPANS)
        self.forget()

    def forget(self) -> None:
        self.owner = self.job = self.claim = self.request = self.suspension = b""
        self.start: Numbered | None = None
        self.ended: tuple[bytes, Numbered | None, bytes] | None = None
        self.suspended = 0.0
        self.episode: Eviction | None = None
        self.awaits_gainer: Eviction | None = None

    def close_episode(self, outcome: str) -> None:
        if self.episode and not self.episode.evicted:
            self.episode.outcome = outcome
        self.episode = None

    def _open_episode(self, number: int, line: bytes, cause: str) -> Eviction:
        startd = self.startd
        victim = Party(job_in(self.job or line), owner_in(self.owner) or None)
        first, now = startd.line(number, line), startd.clock(line)
        episode = Eviction(startd.name, self.name, first, now, cause, victim, [])
        if self.claim:
            episode.claimed_at = startd.clock(self.claim)
        self._update(episode, now)
        return episode

    def _update(self, episode: Eviction, now: float) -> None:
        clock, known = self.startd.clock, episode.lines
        since = self.start[0] if self.start else 0
        fresh = [self.startd.line(*each) for each in self.recent if each[0] > since]
        known += [line for line in fresh if line not in known] if known else fresh
        if self.start:
            until = clock(self.suspension) if self.suspension else now
            episode.ran = max(0, round(until - clock(self.start[1]) - self.suspended, 3))
        episode.requested_at = clock(self.request) if self.request else None

    def retire(self, number: int, line: bytes, cause: str) -> None:
        if not self.episode:
            self.episode = self._open_episode(number, line, cause)
            self.startd.evictions.append(self.episode)

    def evict(self, number: int, line: bytes, cause: str) -> None:
        if not (episode := self.episode):
            episode = self.episode = self._open_episode(number, line, cause)
            self.startd.evictions.append(episode)
        else:
            self._update(episode, self.startd.clock(line))
            if cause not in (episode.cause, UNKNOWN):
                episode.notes += (f"It was already retiring, for the cause {episode.cause}.",)
                episode.cause = cause
        episode.evicted, episode.outcome = True, "was evicted"

    def lose_lease(self, number: int, line: bytes) -> None:
        clock = self.startd.clock
        if self.ended and clock(line) - clock(self.ended[2]) <= LOST_SHADOW_SECONDS:
            self.job, self.start, _ = self.ended
            self.evict(number, line, Cause.LEASE_EXPIRED.value)

    def suspect_vacate_job(self, number: int, line: bytes) -> None:
        """Only a SchedLog can tell condor_vacate_job from condor_rm and condor_hold."""
        if self.startd.has_match_logs and self.start and not self.episode:
            suspect = self._open_episode(number, line, Cause.VACATE_COMMAND.value)
            self.startd.deactivated.append(suspect)

    def note_owner(self, number: int, line: bytes) -> None:
        self.owner = self.recent.pop()[1]
        if self.awaits_gainer and self.awaits_gainer.gainer:
            self.awaits_gainer.gainer.user = owner_in(line)

    def note_job(self, number: int, line: bytes) -> None:
        self.job = self.recent.pop()[1]
        if self.awaits_gainer and self.awaits_gainer.gainer:
            self.awaits_gainer.gainer.job = job_in(line)
            self.awaits_gainer = None

    def name_job_late(self, number: int, line: bytes) -> None:
        self.recent.pop()
        if self.episode and not self.episode.victim.job:
            self.episode.victim.job = job_in(line)

    def note_request(self, number: int, line: bytes) -> None:
        self.recent.pop()
        if self.startd.has_match_logs:
            self.startd.requests.times[self.parent].append(self.startd.clock(line))

    def note_preempting_request(self, number: int, line: bytes) -> None:
        self.request = line

    def note_refusal(self, number: int, line: bytes) -> None:
        startd = self.startd
        startd.requests.refuse(self.parent, startd.line(number, line), startd.clock(line))
        if startd.has_match_logs:
            startd.requests.times[self.parent].append(startd.clock(line))

    def note_unwillingness(self, number: int, line: bytes) -> None:
        """Before 23.7, no "claiming protocol failed" follows this on a dynamic slot."""
        self.note_request(number, line)
        if self.parent != self.name:
            self.note_refusal(number, line)

    def note_claim(self, number: int, line: bytes) -> None:
        self.claim, self.request, self.ended = line, b"", None

    def start_job(self, number: int, line: bytes) -> None:
        self.start, self.suspended, self.ended = (number, line), 0, None
        self.startd.requests.refusing.pop(self.parent, None)

    def suspend_job(self, number: int, line: bytes) -> None:
        self.suspension = line

    def resume_job(self, number: int, line: bytes) -> None:
        if self.suspension:
            self.suspended += self.startd.clock(line) - self.startd.clock(self.suspension)
        self.suspension = b""

    def unretire(self, number: int, line: bytes) -> None:
        self.close_episode("went back to Busy")

    def end_job(self, number: int, line: bytes) -> None:
        self.ended, self.job, self.start = (self.job, self.start, line), b"", None
        if self.episode:
            self.close_episode("ended before its retirement did")

    def hand_over(self, number: int, line: bytes) -> None:
        if self.episode:
            self.episode.gainer = Party()
        self.awaits_gainer = self.episode

    def end_claim(self, number: int, line: bytes) -> None:
        self.owner = self.claim = self.request = b""
        self.awaits_gainer = None

    def narrow_releases(self, number: int, line: bytes) -> None:
        self.startd.use_versions(self.node.versions)

    def draw(self, number: int, line: bytes, phase: str) -> None:
        job = job_in(self.job) if self.start else None
        self.spans.append(Span(self.startd.clock(line), stamp_of(line), phase, job))


_ON_FACT: dict[str | Fact, Reaction] = {
    Fact.OWNER: SlotHistory.note_owner,
    Fact.JOB: SlotHistory.note_job,
    Fact.JOB_REPORTS: SlotHistory.name_job_late,
    Fact.REQUEST: SlotHistory.note_request,
    Fact.REFUSAL: SlotHistory.note_unwillingness,
    "Called deactivate_claim()": SlotHistory.suspect_vacate_job,
    "State change: claiming protocol failed": SlotHistory.note_refusal,
    "State change: preempting claim exists - START is true or undefined": SlotHistory.hand_over,
}


def reactions(
    says: str | Fact, readings: frozenset[Logged], rules_out_release: bool, *, draws: bool
) -> tuple[Reaction, ...]:
    """What to do on a line, given each way in which the model can have come to log it."""
    found = [_ON_FACT[says]] if says in _ON_FACT else []
    if rules_out_release:
        found.append(SlotHistory.narrow_releases)
    if any(each.is_preempting_request for each in readings):
        found.append(SlotHistory.note_preempting_request)
    if cause := _cause({each.evicts for each in readings}):
        found.append(partial(SlotHistory.evict, cause=cause))
    if cause := _cause({each.retires for each in readings}):
        found.append(partial(SlotHistory.retire, cause=cause))
    if {each.ends_idle_claim for each in readings} == {Cause.LEASE_EXPIRED}:
        found.append(SlotHistory.lose_lease)
    if change := next((each.change for each in readings if each.change), None):
        found += _on_change(*change)
        if draws:
            state, activity = change[1]
            found.append(partial(SlotHistory.draw, phase=f"{state.value}/{activity.value}"))
    return tuple(found)


def _cause(possible: set[Cause]) -> str | None:
    if possible <= _NO_EVICTION:
        return None
    return possible.pop().value if len(possible) == 1 else UNKNOWN


def _on_change(old: Phase, new: Phase) -> list[Reaction]:
    def has_job(state: State, activity: Activity) -> bool:
        return state is State.PREEMPTING or (state is State.CLAIMED and activity is not idle)

    idle, busy, claimed = Activity.IDLE, Activity.BUSY, State.CLAIMED
    cases: list[tuple[bool, Reaction]] = [
        (new[0] is claimed and old[0] is not claimed, SlotHistory.note_claim),
        (old == (claimed, idle) and new[1] is busy, SlotHistory.start_job),
        (new[1] is Activity.SUSPENDED, SlotHistory.suspend_job),
        (old[1] is Activity.SUSPENDED, SlotHistory.resume_job),
        (old[1] is not idle and new[1] is busy, SlotHistory.unretire),
        (has_job(*old) and not has_job(*new), SlotHistory.end_job),
        (old[0] in (claimed, State.PREEMPTING) and new[0] is State.OWNER, SlotHistory.end_claim),
    ]
    return [reaction for applies, reaction in cases if applies]
