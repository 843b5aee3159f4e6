"""DAG nodes that fail and are submitted again, each time as a new job."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from protocol_model.analyses.explain.results import Finding, Pattern
from protocol_model.inputs.logs.lines import Line, as_text
from protocol_model.inputs.logs.reports import Report
from protocol_model.wording import counted


class Retry(NamedTuple):
    node: bytes
    failed: str
    job: str
    lines: tuple[Line, Line]


class Nodes:
    """An event names the node but not its DAG."""

    def __init__(self, retries: list[Retry]) -> None:
        self.retries = retries
        self.queued: dict[str | None, bytes] = {}
        self._failed: dict[bytes, tuple[str, Line]] = {}

    def submit(self, file: str, report: Report) -> None:
        node = self.queued[report.job] = report.reason
        if report.job and (failure := self._failed.pop(node, None)):
            lines = failure[1], Line(file, report.number, report.line)
            self.retries.append(Retry(node, failure[0], report.job, lines))

    def terminate(self, file: str, report: Report) -> None:
        if (node := self.queued.pop(report.job, None)) and report.job and report.code:
            self._failed[node] = report.job, Line(file, report.number, report.line)


def retried_nodes(retries: Iterable[Retry]) -> Iterator[Finding]:
    """Two logs may tell of the same retry."""
    chains: dict[tuple[bytes, str], list[Retry]] = {}
    for retry in sorted({r[:3]: r for r in retries}.values(), key=lambda r: float(r.job)):
        chain = chains[retry.node, retry.job] = chains.pop((retry.node, retry.failed), [])
        chain.append(retry)
    for chain in chains.values():
        first, last = chain[0], chain[-1]
        message = (
            f"DAG node {as_text(first.node)} failed as job {first.failed}, and was submitted again "
            f"{counted(len(chain), 'time')}, last as job {last.job}. That is what RETRY does, and "
            "the DAG's dagman.out would confirm it."
        )
        jobs = first.failed, *(retry.job for retry in chain)
        yield Finding(
            Pattern.RETRIED_NODE, message, len(chain), (), jobs, (first.lines[0], last.lines[1])
        )
