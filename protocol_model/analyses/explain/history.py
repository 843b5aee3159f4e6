"""What happens to the jobs on one slot, told by the model's events along the log's path."""

from collections import deque
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from protocol_model.analyses.explain import causes
from protocol_model.analyses.explain.accounts import cluster_of
from protocol_model.analyses.explain.automaton import Node
from protocol_model.analyses.explain.causes import Weight, Why
from protocol_model.analyses.explain.results import (
    EVICTED,
    EXITED,
    RETIRING,
    RUNNING,
    UNRETIRED,
    Origin,
    Party,
    Run,
    Span,
)
from protocol_model.inputs.logs.lines import Line, as_text, elapsed, host_at
from protocol_model.inputs.logs.start_log import job_in, owner_in, parent_of

if TYPE_CHECKING:
    from protocol_model.analyses.explain.startd import Startd

Reaction = Callable[["SlotHistory", Line], None]

RECENT_LINES = 12
MOST_SPANS = 2000
LOST_SHADOW_SECONDS = 5
"""A starter that gives up on its shadow exits, and the startd then expires the lease at once."""
_LEASE_EXPIRED = Why(causes.LEASE_EXPIRED, Weight.STARTD)
_SOMEONE = Party()
_FAILED = Why(causes.FAILURE, Weight.STARTD)


@lru_cache(maxsize=1000)
def _origin(shadow: bytes, global_id: bytes) -> Origin:
    """Older releases log the shadow's whole address, whose port differs from run to run."""
    return Origin(as_text(global_id), host=host_at(shadow) or as_text(shadow).rstrip(")"))


class SlotHistory:
    """Lines are kept as they are, and parsed only if an eviction comes to need them."""

    __slots__ = (
        "activation", "awaits_gainer", "claim", "ended", "episode", "global_id", "is_done", "job",
        "name", "node", "owner", "parent", "party", "quoted", "recent", "request", "shadow",
        "spans", "start", "startd", "suspended", "suspension", "was_stopped",
    )  # fmt: skip

    def __init__(self, startd: "Startd", name: str, node: Node[tuple[Reaction, ...]]) -> None:
        self.startd = startd
        self.name = name
        self.parent = parent_of(name)
        self.node = node
        self.recent: deque[Line] = deque(maxlen=RECENT_LINES)
        """The lines that the model is held to, since the last that was `quoted`."""
        self.spans: deque[Span] = deque(maxlen=MOST_SPANS)
        self.forget()

    def forget(self) -> None:
        self.owner = self.job = self.claim = self.request = self.suspension = b""
        self.start = self.activation = self.shadow = self.global_id = b""
        self.party: Party | None = None
        """The job and its owner, if they have been parsed."""
        self.quoted: Line | None = None
        """The last line that an entry has, or has no need of."""
        self.recent.clear()
        self.ended: tuple[bytes, bytes, bytes, Run | None] | None = None
        self.suspended: float = 0
        self.is_done = self.was_stopped = False
        self.episode: Run | None = None
        self.awaits_gainer: Run | None = None

    @property
    def last(self) -> Line | None:
        return self.recent[-1] if self.recent else self.quoted

    def close_episode(self, outcome: str) -> None:
        if self.episode and not self.episode.evicted:
            self.episode.outcome = outcome
        self.episode = None

    def run_until(self, line: bytes, why: Why | None = None, outcome: str = RUNNING) -> Run:
        startd, start = self.startd, self.start
        party = self.party or Party(job_in(self.job or line), owner_in(self.owner))
        began, since = startd.clock.read(start) if start else (None, None)
        now, stamp = startd.clock.read(line)
        run = Run(
            party.job, party.user, None, self.name, began, since, now, stamp, why, (), outcome
        )
        run.startd = startd.name
        run.origin = _origin(self.shadow.rpartition(b"(")[2], self.global_id)
        if startd.compares:
            run.was_stopped = self.was_stopped
            run.claimed_at = startd.clock(self.claim) if self.claim else None
        return run

    def _open_episode(self, line: Line, why: Why) -> Run:
        episode = self.episode = self.run_until(line.raw, why, RETIRING)
        self.startd.runs.append(episode)
        self._update(episode, line, episode.seconds)
        return episode

    def _update(self, episode: Run, line: Line, now: float) -> None:
        startd, self.quoted = self.startd, line
        episode.lines += tuple(self.recent)
        self.recent.clear()
        if episode.began is not None:
            until = startd.clock(self.suspension) if self.suspension else now
            episode.ran = elapsed(episode.began + self.suspended, until)
        if startd.compares:
            episode.requested_at = startd.clock(self.request) if self.request else None

    def retire(self, line: Line, why: Why) -> None:
        if not self.episode:
            episode = self._open_episode(line, why)
            episode.retired_at = episode.time

    def evict(self, line: Line, why: Why) -> None:
        why = self.startd.overruling_cause or why
        if not (episode := self.episode):
            episode = self._open_episode(line, why)
            episode.evicted_at = episode.time
        elif episode.evicted:
            return
        else:
            now, episode.evicted_at = self.startd.clock.read(line.raw)
            self._update(episode, line, now)
            if why.weight:
                episode.ends_for(why)
        episode.evicted, episode.outcome = True, EVICTED

    def lose_lease(self, line: Line) -> None:
        clock = self.startd.clock
        if self.ended and clock(line.raw) - clock(self.ended[2]) <= LOST_SHADOW_SECONDS:
            self.job, self.start, _, quiet = self.ended
            self.startd.quiet_runs.pop(quiet, None)
            self.evict(line, _LEASE_EXPIRED)

    def deactivate(self, line: Line, is_graceful: bool) -> None:
        """Until a shadow could say that its job was done, it ended every run in this way."""
        if self.is_done or not (self.start or self.episode):
            return
        self.is_done = True
        self.was_stopped = is_graceful or self.startd.hears_job_done
        if self.was_stopped:
            if self.episode:
                self.episode.was_stopped = not self.episode.evicted
            if self.startd.hears_job_done:
                parallel = self.startd.parallel
                is_node = parallel and cluster_of(job_in(self.job)) in parallel
                self.evict(line, causes.NODE_STOPPED if is_node else causes.STOPPED)

    def release(self, line: Line) -> None:
        if self.start and not self.is_done:
            self.evict(line, causes.STOPPED)

    def note_done(self, line: Line) -> None:
        self.is_done = True

    def note_activation(self, line: Line) -> None:
        self.activation = line.raw

    def starter_exits(self, line: Line) -> None:
        """Only newer releases log which starter is this slot's."""
        if failed := self.startd.failed_starters:
            pid = self.activation.partition(b", Starter ")[2].strip()
            if (died := failed.pop(pid or next(iter(failed)), None)) and self.start:
                self.recent.extend((died, self.recent.pop()))
                if self.episode and self.episode.why is causes.UNSIGNALLED:
                    self.episode.evicted = False  # Now the cause is known.
                self.evict(line, _FAILED)

    def lose_starter(self, line: Line) -> None:
        """A starter that is already exiting cannot be signalled either."""
        if (self.start or self.episode) and not self.is_done:
            self.evict(line, causes.UNSIGNALLED)

    def lose_startd(self, line: Line) -> None:
        if (self.start or self.episode) and not self.is_done:
            self.recent.append(line)
            self.evict(line, causes.RESTARTED)
        if self.episode:
            self.episode.ended = self.startd.clock(line.raw)
        self.close_episode("was still retiring when the startd restarted")

    def note_owner(self, line: Line) -> None:
        self.owner, self.party = line.raw, None

    def note_job(self, line: Line) -> None:
        self.job, self.party = line.raw, None
        if self.awaits_gainer:
            self.party = self.awaits_gainer.gainer = Party(job_in(line.raw), owner_in(self.owner))
            self.awaits_gainer = None

    def note_shadow(self, line: Line) -> None:
        if not self.start:
            self.shadow, self.global_id = line.raw, b""

    def note_global_id(self, line: Line) -> None:
        self.global_id = line.raw.partition(b"job ID is ")[2]

    def note_parallel(self, line: Line) -> None:
        self.startd.parallel.add(cluster_of(job_in(self.job)))

    def name_job_late(self, line: Line) -> None:
        self.is_done = True
        if self.episode and not self.episode.job:
            self.episode.job = job_in(line.raw)

    def note_request(self, line: Line) -> None:
        if self.startd.compares:
            self.startd.requests.times[self.parent].append(self.startd.clock(line.raw))

    def note_preempting_request(self, line: Line) -> None:
        self.request = line.raw

    def note_refusal(self, line: Line) -> None:
        startd = self.startd
        startd.requests.refuse(self.parent, line, startd.clock(line.raw))
        if startd.compares:
            startd.requests.times[self.parent].append(startd.clock(line.raw))

    def note_unwillingness(self, line: Line) -> None:
        """Before 23.7, no "claiming protocol failed" follows this on a dynamic slot."""
        self.note_request(line)
        if self.parent != self.name:
            self.note_refusal(line)

    def note_claim(self, line: Line) -> None:
        self.claim, self.request, self.ended = line.raw, b"", None

    def start_job(self, line: Line) -> None:
        self.start, self.quoted, self.suspended, self.ended = line.raw, line, 0, None
        self.recent.clear()
        self.is_done = self.was_stopped = False
        self.startd.overruling_cause = None
        self.startd.requests.refusing.pop(self.parent, None)

    def suspend_job(self, line: Line) -> None:
        self.suspension = line.raw

    def resume_job(self, line: Line) -> None:
        if self.suspension:
            self.suspended += self.startd.clock(line.raw) - self.startd.clock(self.suspension)
        self.suspension = b""

    def unretire(self, line: Line) -> None:
        self.close_episode(UNRETIRED)

    def end_job(self, line: Line) -> None:
        startd, episode, quiet = self.startd, self.episode, None
        if episode:
            episode.ended = startd.clock(line.raw) if startd.compares else episode.seconds
            if episode.why is causes.UNSIGNALLED and self.is_done:  # Its starter did report.
                episode.evicted, episode.evicted_at = False, None
                self.close_episode("may have ended by itself")
            else:
                self.close_episode("ended before its retirement did")
        elif self.start and startd.compares:
            quiet = self.run_until(line.raw, outcome=EXITED)
            quiet.ended, startd.quiet_runs[quiet] = quiet.seconds, None
            quiet.lines = tuple(self.recent) if self.was_stopped else ()
        self.ended = (
            None if episode and episode.evicted else (self.job, self.start, line.raw, quiet)
        )
        self.job = self.start = b""
        self.party = None

    def hand_over(self, line: Line) -> None:
        if self.episode:
            self.episode.gainer = _SOMEONE
        self.awaits_gainer = self.episode

    def end_claim(self, line: Line) -> None:
        if self.awaits_gainer:
            self.awaits_gainer.gainer = Party(None, owner_in(self.owner))
        self.owner = self.claim = self.request = b""
        self.awaits_gainer = None

    def narrow_releases(self, line: Line) -> None:
        self.startd.use_versions(self.node.versions)

    def draw(self, line: Line, phase: str) -> None:
        job = job_in(self.job) if self.start else None
        self.spans.append(Span(*self.startd.clock.read(line.raw), phase, job))
