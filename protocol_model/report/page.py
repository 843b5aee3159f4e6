"""Reports in HTML. Each page holds all that it needs, and loads nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from protocol_model.analyses.results import Result, Trace, Verdict
from protocol_model.report import sequence
from protocol_model.report.drawing import Drawing, tone
from protocol_model.report.escaping import printable
from protocol_model.report.markdown import split_scopes

_WORST_FIRST = (Verdict.VIOLATED, Verdict.UNKNOWN, Verdict.HOLDS, Verdict.VACUOUS)
_TEMPLATES = Environment(
    loader=PackageLoader("protocol_model.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    finalize=lambda value: value if isinstance(value, Markup) else printable(value),
)


def report(result: Result, trace: Trace, command: str) -> str:
    rows, counts = sequence.rows(trace), sequence.counts(trace)
    return _TEMPLATES.get_template("trace.html").render(
        result=result,
        trace=trace,
        command=command,
        rows=rows,
        clues=sequence.clues(rows),
        drawing=Drawing(trace, rows),
        counts=counts,
        most=max((max(each) for each in counts.values()), default=1),
        failure=sequence.failure(trace),
        ending=sequence.ending(trace),
        tone=tone,
    )


def index(
    results: Sequence[Result], stems: Mapping[str, str], notes: Sequence[str], summary: str = ""
) -> str:
    ordered = sorted(results, key=lambda result: _WORST_FIRST.index(result.verdict))
    common, rests = split_scopes(ordered)
    return _TEMPLATES.get_template("index.html").render(
        results=list(zip(ordered, rests, strict=True)),
        totals=Counter(result.verdict for result in ordered),
        scope=common,
        stems=stems,
        notes=notes,
        summary=summary,
    )


def part(template: str, **values: object) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(**values))
