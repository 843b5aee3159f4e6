"""What `outcomes --out DIR` writes: the reports of `check`, with the table and a chart on top."""

from pathlib import Path

from protocol_model.analyses.counterexamples import of_prediction
from protocol_model.analyses.outcomes import Prediction
from protocol_model.report import holdings, page
from protocol_model.report.folder import reports
from protocol_model.report.repeat import UsersFiles


def prediction_files(folder: Path, prediction: Prediction, files: UsersFiles) -> dict[Path, str]:
    rows = holdings.rows(prediction)
    blame = [f"{name}. {holdings.blamed(each)}." for name, each in prediction.blame.items()]
    # The whole pool would dwarf its groups.
    bars = [row for row in rows if row.quota is not None][1:] or rows
    summary = page.part(
        "holdings.html",
        headline=holdings.headline(prediction),
        gaps=prediction.gaps,
        headings=holdings.headings(prediction),
        rows=rows,
        bars=bars,
        scale=max((max(row.holds[1], row.quota or 0) for row in bars), default=0) or 1,
        span=holdings.span,
        number=holdings.number,
        reasons=holdings.reasons(prediction),
    )
    notes = [*prediction.warnings, *blame]
    return reports(folder, of_prediction(prediction), files, notes, summary)
