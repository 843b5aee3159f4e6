"""What the negotiator and the schedd logged about the slots of the startds that were read."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Sequence
from operator import attrgetter
from typing import NamedTuple

from protocol_model.analyses.explain.clocks import NO_LEAD, Clocks
from protocol_model.analyses.explain.startd import Startd
from protocol_model.inputs.logs import match_logs
from protocol_model.inputs.logs.files import Log
from protocol_model.inputs.logs.lines import SKEW, Line, Meanings, as_text, daemon_at
from protocol_model.inputs.logs.match_logs import Fields, Kind
from protocol_model.inputs.logs.parts import Kind as LogKind
from protocol_model.inputs.logs.start_log import parent_of

REQUEST_DELAY = 600
"""Seconds that a schedd may take from a match to its request."""

_MEANINGS = Meanings(match_logs.parse)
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
        self.hosts: dict[str, set[str]] = defaultdict(set)
        """Which hosts a startd may be, for the time when its log gives no address."""
        self.starts: dict[str, dict[Hashable, list[float]]] = {}
        """For each startd, when a job began on a slot or on those cut from it."""
        self.negotiator_ends: dict[str, float] = defaultdict(float)
        """By each startd's clock."""

    def of(self, kind: Kind, machine: str, slot: str) -> Sequence[Record]:
        return () if self.is_ambiguous(machine) else self.records.get((kind, machine, slot), ())

    def is_ambiguous(self, machine: str) -> bool:
        return len(self.hosts[machine]) > 1

    def read(self, logs: Sequence[Log], clocks: Clocks) -> None:
        """Each record's time is put on the clock of its startd."""
        by_file: dict[tuple[str, str], list[Log]] = defaultdict(list)
        for log in logs:
            by_file[log.name, log.kind].append(log)
        self.starts = {startd.name: _starts(startd) for startd in self.startds if logs}
        for (name, whose), parts in by_file.items():
            found: dict[str, list[tuple[Kind, str, Record]]] = defaultdict(list)
            for log in parts:
                for batch in log.batches(_MEANINGS):
                    for number, raw, fields in batch:
                        self._add(found, log, Line(name, number, raw), fields)
            for startd in self.startds:
                records = found[startd.name]
                moments = [((r.job, parent_of(s)), r.seconds) for _, s, r in records]
                lead = clocks.ahead(name, moments, startd.name, self.starts[startd.name])
                if lead is None:
                    asked: dict[Hashable, Sequence[float]] = dict(startd.requests.times.items())
                    slots = [(parent_of(slot), each.seconds) for _, slot, each in records]
                    lead = clocks.ahead(name, slots, startd.name, asked, least=3)
                lead = lead if lead and max(map(abs, lead.seconds)) > SKEW else NO_LEAD
                for kind, slot, each in records:
                    moved = each._replace(seconds=lead.corrected(each.seconds))
                    self.records[kind, startd.name, slot].append(moved)
                if whose == LogKind.NEGOTIATOR:
                    ends = lead.corrected(parts[-1].clock(parts[-1].last_line))
                    self.negotiator_ends[startd.name] = max(self.negotiator_ends[startd.name], ends)
        for same in self.records.values():
            same[:] = _once_each(sorted(same, key=_WHEN))

    def _add(
        self, found: dict[str, list[tuple[Kind, str, Record]]], log: Log, line: Line, fields: Fields
    ) -> None:
        field = {name: line.raw[place] for name, place in fields.places.items()}
        slot, _, host = as_text(field["slot"]).partition("@")
        slot, host = (slot, host) if host else ("slot1", slot)
        now, address = log.clock(line.raw), daemon_at(field["address"])
        for startd in self.startds:
            if not field.get("offline") and self._is_about(startd, address, host, now):
                names = as_text(field["submitter"]), as_text(field.get("victim", b""))
                record = Record(now, line, field["job"].decode(), *names)
                found[startd.name].append((fields.kind, slot, record))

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


def _starts(startd: Startd) -> dict[Hashable, list[float]]:
    starts: dict[Hashable, list[float]] = defaultdict(list)
    for run in startd.all_runs():
        if run.began is not None and run.slot:
            starts[run.job, parent_of(run.slot)].append(run.began)
    return starts


def _once_each(records: list[Record]) -> list[Record]:
    """A match is in both NegotiatorLog and MatchLog."""
    source: dict[tuple[int, str, str], str] = {}
    return [
        each
        for each in records
        if source.setdefault((int(each.seconds), each.job, each.submitter), each.line.file)
        == each.line.file
    ]
