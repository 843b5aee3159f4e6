"""What a run of the gate has found, beside what was expected."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from protocol_model.analyses.counterexamples import Finding
from protocol_model.analyses.gate.file import Case, Gate
from protocol_model.analyses.results import Verdict


@dataclass(frozen=True)
class Comparison:
    case: Case
    name: str
    """The property's."""
    finding: Finding | None
    """None if the file expects a verdict on a property that the run does not check."""

    @property
    def expected(self) -> Verdict:
        return self.case.expects(self.name)

    @property
    def verdict(self) -> Verdict | None:
        return self.finding.result.verdict if self.finding else None

    @property
    def problem(self) -> str | None:
        if self.verdict is self.expected:
            return None
        if self.verdict is None:
            return "not checked"
        if self.verdict is Verdict.VIOLATED:
            return "new violation"
        if self.expected is Verdict.VIOLATED and self.verdict is not Verdict.UNKNOWN:
            return "violation vanished"
        return "now holds" if self.verdict is Verdict.HOLDS else f"now {self.verdict}"


@dataclass(frozen=True)
class Replayed:
    path: Path
    problem: str | None


@dataclass(frozen=True)
class GateRun:
    gate: Gate
    comparisons: Sequence[Comparison]
    replays: Sequence[Replayed]

    @property
    def surprises(self) -> list[Comparison]:
        return [each for each in self.comparisons if each.problem]

    @property
    def undecided(self) -> list[Comparison]:
        """An update leaves these as they were: a search that was cut short is no expectation."""
        return [each for each in self.surprises if each.verdict is Verdict.UNKNOWN]

    @property
    def broken_traces(self) -> list[Replayed]:
        return [each for each in self.replays if each.problem]

    @property
    def passed(self) -> bool:
        return not self.surprises and not self.broken_traces

    @property
    def by_entry(self) -> Mapping[str, Sequence[Comparison]]:
        groups: dict[str, list[Comparison]] = {}
        for each in self.comparisons:
            groups.setdefault(each.case.entry, []).append(each)
        return groups


def compare(case: Case, findings: Sequence[Finding]) -> Iterator[Comparison]:
    found = {finding.result.property: finding for finding in findings}
    listed = () if isinstance(case.expected, str) else case.expected
    for name in dict.fromkeys([*found, *listed]):
        yield Comparison(case, name, found.get(name))
