"""The signs of a step in the logs, read alike from the model's lines and from real ones."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from protocol_model.analyses.reproduce.daemons.layout import NEGOTIATOR
from protocol_model.protocol.vocabulary import Activity, Approval

ABORTS = "the startd aborts"
_CLEANING = Activity.CLEANING.value
_SLOT = re.compile(r"(slot\d+(?:_\d+)?)(?:\[[^\]]*\])?: (.*)")
_CHANGE = re.compile(r"Changing (?:state|activity|state and activity): (\S+ -> \S+)")
_GROUNDS = re.compile(r"preempting claim based on (machine rank|user priority)")
_JOB = re.compile(r"Remote job ID is (\S+)")
_RANKS = re.compile(r"Preempting .* startd rank=([-\d.]+)\) on .* startd rank=([-\d.]+)\)")
_MATCHED = re.compile(r" Matched (\d+\.\d+) .* preempting (\S+) .* (slot\d+)\S*@(\w+)\.")


class Sign(NamedTuple):
    daemon: str
    subject: str
    """Signs of one daemon and subject come in order."""
    text: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}" if self.subject else self.text


class DynamicSlots:
    """Names each by its turn to be claimed, as the model and a startd number them differently."""

    def __init__(self) -> None:
        self._claimed: Counter[tuple[str, str]] = Counter()
        self._names: dict[tuple[str, str], str] = {}

    def named(self, sign: Sign) -> Sign:
        """It must be given every sign, in order. A slot with no claim goes with its parent."""
        parent, is_dynamic, _ = sign.subject.partition("_")
        if not is_dynamic:
            return sign
        if sign.text.endswith("-> Claimed"):
            self._claimed[sign.daemon, parent] += 1
            self._names[sign[:2]] = f"{parent}, dynamic slot {self._claimed[sign.daemon, parent]}"
        name = self._names.get(sign[:2], parent)
        if sign.text.endswith("-> Unclaimed"):
            self._names.pop(sign[:2], None)
        return sign._replace(subject=name)


def of_startd(startd: str, line: str) -> Iterator[Sign]:
    if 'ERROR "' in line:
        yield Sign(startd, "", ABORTS)
    elif about := _SLOT.search(line):
        slot, text = about[1], about[2]
        if found := _CHANGE.match(text):
            yield Sign(startd, slot, found[1])
        elif found := _GROUNDS.search(text):
            yield Sign(startd, slot, found[0])
        elif found := _JOB.match(text):
            yield job_starts(startd, slot, found[1])


def next_for(wanted: Sign, real: Sequence[Sign]) -> tuple[list[Sign], int]:
    """The real sign to hold to this one, if it has come, and how many signs that uses up.

    No cue keeps a slot from being Cleaning for a moment. Where the trace skips that activity, the
    changes into it and out of it count as one.
    """
    before, enters, _ = real[0].text.partition(f" -> {_CLEANING}") if real else ("", "", "")
    if not enters or _CLEANING in wanted.text:
        return list(real[:1]), 1
    return [each._replace(text=each.text.replace(_CLEANING, before)) for each in real[1:2]], 2


def job_starts(startd: str, slot: str, job: str) -> Sign:
    return Sign(startd, slot, f"job {job} starts")


def match(startd: str, slot: str, job: str, approval: Approval) -> Sign:
    return Sign(NEGOTIATOR, f"{slot}@{startd}", f"job {job} is matched, as {approval.value}")


def of_negotiator(log: str) -> Iterator[Sign]:
    by_rank = False
    for line in log.splitlines():
        if ranks := _RANKS.search(line):
            by_rank = float(ranks[2]) > float(ranks[1])
        elif found := _MATCHED.search(line):
            preempts = Approval.RANK if by_rank else Approval.PRIORITY
            approval = Approval.FREE_SLOT if found[2] == "none" else preempts
            yield match(found[4], found[3], found[1], approval)
            by_rank = False


def in_logs(logs: Mapping[str, str]) -> dict[tuple[str, str], list[Sign]]:
    """`logs` are the negotiator's and the startds', by daemon."""
    signs, slots = defaultdict(list), DynamicSlots()
    for daemon, log in logs.items():
        lines = (sign for line in log.splitlines() for sign in of_startd(daemon, line))
        for sign in of_negotiator(log) if daemon == NEGOTIATOR else map(slots.named, lines):
            signs[sign[:2]].append(sign)
    return signs
