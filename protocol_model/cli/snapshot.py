"""check-protocol snapshot"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from protocol_model.analyses.snapshot import TIMEOUT, snapshot
from protocol_model.cli.delivery import print_json
from protocol_model.cli.options import Format, FormatOption
from protocol_model.cli.progress import working
from protocol_model.report.files import write_out
from protocol_model.report.terminal import console, plain
from protocol_model.wording import counted


def command(
    out: Annotated[Path, Option(metavar="DIR", help="Write the ads to this directory.")],
    pool: Annotated[
        str | None, Option(metavar="HOST[:PORT]", help="The collector. Default: this machine's.")
    ] = None,
    timeout: Annotated[float, Option(min=0, metavar="SECONDS", help="Time, in all.")] = TIMEOUT,
    output: FormatOption = Format.TEXT,
) -> None:
    """Collect a live pool's ads, for outcomes, why and audit. It only reads."""
    with working() as progress:
        progress("Asking the pool")
        found = snapshot(pool, timeout)
    write_out(out, {out / name: text for name, text in found.files.items()}, ["*.config"])
    if output is Format.JSON:
        print_json({"ads": found.counts, "silent_schedds": found.silent, "notes": found.notes})
    else:
        sizes = (counted(found.counts[f"{kind}s"], kind) for kind in ("slot", "job", "submitter"))
        console().print(plain(f"Wrote {', '.join(sizes)} to {out}."))
        for name, error in found.silent.items():
            text = f"The schedd {name} did not answer, so its jobs are missing: {error}"
            console().print(plain(text, "yellow"))
        for note in found.notes:
            console().print(plain(f"note: {note}"))
    raise typer.Exit(3 if found.silent else 0)
