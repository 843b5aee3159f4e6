"""What the negotiator and the schedd logged about the slots of the startds that were read."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from protocol_model.analyses.explain.startd import Startd
from protocol_model.inputs.logs import match_logs
from protocol_model.inputs.logs.files import Log
from protocol_model.inputs.logs.lines import Line, Meanings, as_text, daemon_at
from protocol_model.inputs.logs.match_logs import Fields, Kind
from protocol_model.inputs.logs.start_log import parent_of

SKEW = 60
"""Seconds by which two machines' clocks may differ."""
REQUEST_DELAY = 600
"""Seconds that a schedd may take from a match to its request."""

_WHEN = attrgetter("seconds")


class Record(NamedTuple):
    seconds: float
    line: Line
    job: str
    submitter: str = ""
    victim: str = ""


def between(records: Sequence[Record], begins: float, ends: float) -> Sequence[Record]:
    return records[bisect_left(records, begins, key=_WHEN) : bisect_right(records, ends, key=_WHEN)]


class Matches:
    def __init__(self, startds: Sequence[Startd], host: str | None) -> None:
        self.startds = startds
        self.host = host
        self.records: dict[tuple[Kind, str, str], list[Record]] = defaultdict(list)
        """By kind, the startd's name, and slot."""
        self.requeues: dict[str, list[Record]] = {
            suspect.victim.job or "": [] for startd in startds for suspect in startd.deactivated
        }
        self.hosts: dict[str, set[str]] = defaultdict(set)
        """Which hosts a startd may be, for the time when its log gives no address."""
        self.negotiator_ends = 0.0

    def of(self, kind: Kind, machine: str, slot: str) -> Sequence[Record]:
        return () if self.is_ambiguous(machine) else self.records.get((kind, machine, slot), ())

    def is_ambiguous(self, machine: str) -> bool:
        return len(self.hosts[machine]) > 1

    def read(self, logs: Sequence[Log]) -> None:
        for log in logs:
            has_matches = False
            for batch in log.batches(Meanings(match_logs.parse)):
                for number, raw, fields in batch:
                    if fields.kind is not Kind.OTHER:
                        self._add(log, Line(log.name, number, raw), fields)
                        has_matches |= fields.kind is Kind.MATCH
            if has_matches:
                self.negotiator_ends = max(self.negotiator_ends, log.clock(log.last_line))
        for records in (*self.records.values(), *self.requeues.values()):
            records[:] = _once_each(sorted(records, key=_WHEN))

    def _add(self, log: Log, line: Line, fields: Fields) -> None:
        field = {name: line.raw[place] for name, place in fields.places.items()}
        job = field["job"].decode()
        if fields.kind is Kind.REQUEUE:
            if job in self.requeues and line.raw.rstrip().endswith(match_logs.REQUEUED):
                self.requeues[job].append(Record(log.clock(line.raw), line, job))
            return
        slot, _, host = as_text(field["slot"]).partition("@")
        slot, host = (slot, host) if host else ("slot1", slot)
        now, address = log.clock(line.raw), daemon_at(field["address"])
        for startd in self.startds:
            if not field.get("offline") and self._is_about(startd, address, host, now):
                names = as_text(field["submitter"]), as_text(field.get("victim", b""))
                self.records[fields.kind, startd.name, slot].append(Record(now, line, job, *names))

    def _is_about(self, startd: Startd, address: bytes, host: str, now: float) -> bool:
        if any(life.address == address for life in startd.lives):
            return True
        lives = [life for life in startd.lives if life.begins <= now] or startd.lives[:1]
        if lives[-1].address:
            return False
        if self.host:
            return f"{host.rpartition('@')[2]}.".lower().startswith(f"{self.host}.".lower())
        self.hosts[startd.name].add(host)
        return True

    def family(self, kind: Kind, machine: str, parent: str) -> list[Record]:
        """Of a slot and the dynamic slots cut from it."""
        slots = [s for k, m, s in self.records if (k, m, parent_of(s)) == (kind, machine, parent)]
        return sorted((each for slot in slots for each in self.of(kind, machine, slot)), key=_WHEN)


def _once_each(records: list[Record]) -> list[Record]:
    """A match is in both NegotiatorLog and MatchLog."""
    source: dict[tuple[int, str, str], str] = {}
    return [
        each
        for each in records
        if source.setdefault((int(each.seconds), each.job, each.submitter), each.line.file)
        == each.line.file
    ]
