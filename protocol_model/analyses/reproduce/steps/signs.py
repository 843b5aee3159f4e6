"""The signs of a step in the logs, read alike from the model's lines and from real ones."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from protocol_model.analyses.reproduce.daemons.layout import NEGOTIATOR
from protocol_model.protocol.vocabulary import Approval

ABORTS = "the startd aborts"
_SLOT = re.compile(r"(slot\d+)(_\d+)?(?:\[[^\]]*\])?: (.*)")
_CHANGE = re.compile(r"Changing (?:state|activity|state and activity): (\S+ -> \S+)")
_GROUNDS = re.compile(r"preempting claim based on (machine rank|user priority)")
_JOB = re.compile(r"Remote job ID is (\S+)")
_RANKS = re.compile(r"Preempting .* startd rank=([-\d.]+)\) on .* startd rank=([-\d.]+)\)")
_MATCHED = re.compile(r" Matched (\d+\.\d+) .* preempting (\S+) .* (slot\d+)\S*@(\w+)\.")


class Sign(NamedTuple):
    daemon: str
    subject: str
    """Signs of one daemon and subject come in order. A dynamic slot goes with its parent."""
    text: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}" if self.subject else self.text


def of_startd(startd: str, line: str) -> Iterator[Sign]:
    if 'ERROR "' in line:
        yield Sign(startd, "", ABORTS)
    elif about := _SLOT.search(line):
        slot, text = about[1], about[3]
        if found := _CHANGE.match(text):
            yield Sign(startd, slot, found[1])
        elif found := _GROUNDS.search(text):
            yield Sign(startd, slot, found[0])
        elif found := _JOB.match(text):
            yield job_starts(startd, slot, found[1])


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
    signs = defaultdict(list)
    for daemon, log in logs.items():
        lines = (sign for line in log.splitlines() for sign in of_startd(daemon, line))
        for sign in of_negotiator(log) if daemon == NEGOTIATOR else lines:
            signs[sign[:2]].append(sign)
    return signs
