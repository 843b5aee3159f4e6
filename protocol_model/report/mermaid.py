"""A trace as a Mermaid sequence diagram, which GitHub and GitLab draw in Markdown."""

import textwrap
from collections.abc import Iterator, Mapping

from protocol_model.analyses.results import Trace
from protocol_model.protocol.vocabulary import STARTD
from protocol_model.report import sequence
from protocol_model.report.escaping import mermaid, one_line
from protocol_model.report.sequence import Arrow, Row

# Translucent, for light and dark pages alike.
_AMBER, _RED = "rgba(245, 158, 11, 0.2)", "rgba(239, 68, 68, 0.2)"


def diagram(trace: Trace) -> str:
    """The fenced block. Mermaid has no slanted arrows, so a slow message is drawn as it arrives."""
    ids = {name: f"d{n}" for n, name in enumerate(sequence.lanes(trace) or [STARTD], 1)}
    lines = [f"participant {key} as {mermaid(name)}" for name, key in ids.items()]
    everyone = ",".join(dict.fromkeys(["d1", f"d{len(ids)}"]))
    rows = sequence.rows(trace)
    told = [list(_row(number, row, ids)) for number, row in enumerate(rows, 1)]
    loop = len(rows) if trace.loop is None else trace.loop
    lines += _tinted(rows[:loop], told[:loop])
    if loop < len(rows):
        lines += _block("loop for ever", _tinted(rows[loop:], told[loop:]))
    last = sequence.ending(trace) if trace.loop == len(rows) else ""
    # A note over several lanes does not grow to fit its text.
    failure = _note(
        everyone, f"{last} Failure: {sequence.failure(trace)}", max(22 * len(ids) - 14, 30)
    )
    lines += _block(f"rect {_RED}", [failure] if trace.failure else [])
    return "\n".join(["```mermaid", "sequenceDiagram", *_indented(lines), "```"])


def _tinted(rows: list[Row], told: list[list[str]]) -> list[str]:
    """The steps during which a daemon is misled share a tint."""
    lines: list[str] = []
    misled: list[str] = []
    for row, each in zip(rows, told, strict=True):
        if row.misleads:
            misled += each
        else:
            lines += [*_block(f"rect {_AMBER}", misled), *each]
            misled = []
    return lines + _block(f"rect {_AMBER}", misled)


def _row(number: int, row: Row, ids: Mapping[str, str]) -> Iterator[str]:
    if not row.step.beliefs and not row.leaving:
        yield _note(ids[row.step.actor], f"{number}. {row.step.text}", 44)
        return
    drawn = [*row.arriving, *(a for a in row.leaving if a.is_prompt or a.message.arrives is None)]
    if not drawn:
        held = [f"{arrow.message.text} leaves" for arrow in row.leaving]
        yield _note(ids[row.step.actor], f"{number}. {', '.join(held) or row.title}")
    for place, arrow in enumerate(drawn):
        yield _arrow(arrow, ids, "" if place else f"{number}. ")
    for belief in row.news:
        if sequence.role(belief.daemon) == STARTD and belief.daemon in ids:
            yield _note(ids[belief.daemon], f"{belief.subject}: {belief.believed}")
        elif sequence.misleads(belief) and belief.daemon in ids:
            yield _note(
                ids[belief.daemon], f"wrongly believes {belief.subject} {sequence.gist(belief)}"
            )


def _arrow(arrow: Arrow, ids: Mapping[str, str], number: str) -> str:
    message = arrow.message
    if arrow.is_local:
        return _note(ids[message.sender], number + message.text)
    line, timing = "->>", ""
    if message.arrives is None:
        line, timing = ("--x", "") if message.lost else ("--)", "still on its way")
    elif not arrow.is_prompt:
        line, timing = "-->>", f"sent in step {arrow.leaves + 1}"
    remark = ", ".join(filter(None, (timing, arrow.warning.upper())))
    text = _wrapped(number + message.text, 38) + (f"<br/>({remark})" if remark else "")
    return f"{ids[message.sender]}{line}{ids[message.receiver]}: {text}"


def _note(over: str, text: str, width: int = 34) -> str:
    return f"Note over {over}: {_wrapped(text, width)}"


def _wrapped(text: str, width: int) -> str:
    return "<br/>".join(map(mermaid, textwrap.wrap(one_line(text), width, break_on_hyphens=False)))


def _block(head: str, lines: list[str]) -> list[str]:
    return [head, *_indented(lines), "end"] if lines else []


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
