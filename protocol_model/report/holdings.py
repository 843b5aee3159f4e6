"""A prediction's one table, and the sentences around it, for the terminal and for pages."""

from collections.abc import Iterator
from typing import NamedTuple

from protocol_model.analyses.outcomes import Outcome, Prediction
from protocol_model.analyses.outcomes.properties import Blame
from protocol_model.analyses.outcomes.ranges import Span, Spans
from protocol_model.analyses.outcomes.tables import UserRow
from protocol_model.site.groups import ROOT
from protocol_model.wording import counted


class Row(NamedTuple):
    cells: list[str]
    holds: Span
    quota: float | None = None
    """A group has one."""


def number(value: float, sign: str = "") -> str:
    return f"{value:{sign},.2f}".rstrip("0").rstrip(".") if round(value, 2) else "0"


def span(values: Span, sign: str = "") -> str:
    return " to ".join(dict.fromkeys(number(each, sign) for each in values))


def label(name: str) -> str:
    return "whole pool" if name == ROOT else name


def blamed(blame: Blame) -> str:
    return f"Knob: {blame.knob}: {blame.text}" if blame.knob else f"No knob: {blame.text}"


def headline(prediction: Prediction) -> str:
    count = len(prediction.outcomes)
    if prediction.gaps:
        return "Unknown: these could change the model's answer:"
    if not prediction.ranges.exact:
        loops = " Preemption can go on for ever." if prediction.settles is False else ""
        if not prediction.sampled:
            return f"Unknown: {prediction.cut}."
        runs = "The table is of a few runs, and every run keeps to its last column"
        return f"{runs}: {prediction.cut}.{loops}"
    if not prediction.settles:
        also = f" The queue can also settle, in {counted(count, 'way')}." if count else ""
        return f"Preemption can go on for ever; preemption-settles shows the loop.{also}"
    if count == 1:
        return "The queue settles in one way."
    return f"The queue settles in one of {f'{count:,}' if count else 'many'} ways, as ties fall."


def _shown(prediction: Prediction) -> list[Outcome]:
    return list(prediction.outcomes or filter(None, [prediction.example]))


def headings(prediction: Prediction) -> list[str]:
    first = ["group / user", "quota"] if prediction.ranges.groups else ["user"]
    last = [] if prediction.ranges.exact else ["surely holds"]
    return [*first, "priority", "fair share", "demand", "holds", "share", "running", "idle", *last]


def rows(prediction: Prediction) -> list[Row]:
    """Parents come before their children, and each group before its users."""
    if not (outcomes := _shown(prediction)):
        return []
    ranges, sure = prediction.sampled or prediction.ranges, prediction.ranges
    size = prediction.ends[0].total_weight or 1

    def figures(demands: list[float], spans: Spans, bounds: Spans) -> list[str]:
        shares = " to ".join(dict.fromkeys(f"{each / size:.1%}" for each in spans["holds"]))
        cells = [span(_over(demands)), span(spans["holds"]), shares]
        cells += [span(spans["running"]), span(spans["idle"])]
        return cells if sure.exact else [*cells, span(bounds["holds"])]

    def user(alike: tuple[UserRow, ...], start: list[str]) -> Row:
        name, shares = alike[0].name, _over([each.fair_share for each in alike])
        cells = figures([each.demand for each in alike], ranges.users[name], sure.users[name])
        return Row(
            [*start, number(alike[0].priority), span(shares), *cells], ranges.users[name]["holds"]
        )

    members: dict[str, list[tuple[UserRow, ...]]] = {}
    for alike in zip(*(each.users for each in outcomes), strict=True):
        members.setdefault(alike[0].group, []).append(alike)
    if not sure.groups:
        return [user(alike, [alike[0].name]) for alike in members.get(ROOT, ())]
    found = []
    for group, *others in zip(*(each.groups for each in outcomes), strict=True):
        name, indent, spans = group.name, "  " * group.depth, ranges.groups[group.name]
        cells = figures([each.demand for each in (group, *others)], spans, sure.groups[name])
        start = [indent + label(name), number(group.quota), "", ""]
        found.append(Row([*start, *cells], spans["holds"], group.quota))
        found += [user(each, [f"{indent}  {each[0].name}", ""]) for each in members.get(name, ())]
    return found


def _over(values: list[float]) -> Span:
    return min(values), max(values)


def reasons(prediction: Prediction) -> list[str]:
    return list(_reasons(prediction))


def _reasons(prediction: Prediction) -> Iterator[str]:
    """Each limit once for a user, in the words of the first outcome that has it."""
    ranges = prediction.sampled or prediction.ranges
    for alike in zip(*(each.users for each in _shown(prediction)), strict=True):
        limits = {(r.code, r.knob): r for user in reversed(alike) for r in user.limits}
        name, (least, most) = alike[0].name, ranges.users[alike[0].name]["idle"]
        jobs = (
            counted(int(most), "idle job") if least == most else f"{span((least, most))} idle jobs"
        )
        if limits:
            yield f"{name} has {jobs}: {'; or '.join(each.text for each in limits.values())}"
