"""How a command hands over its answer: the reports first, so that `| head` loses none."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from protocol_model.errors import BadInput
from protocol_model.report.files import write_files, write_out
from protocol_model.report.terminal import console, plain


@contextmanager
def reports_first(
    out: Path | None,
    texts: Callable[[Path], Mapping[Path, str]],
    *outdated: str,
    named: Mapping[Path, str] | None = None,
) -> Iterator[None]:
    """Write and announce the reports, then let the answer be printed, also if they failed.
    `named` has the files that the user asked for by name."""
    failure: Exception | None = None
    for path, text in (named or {}).items():
        try:
            write_files({path: text})
        except BadInput as error:
            failure = error
        else:
            console(stderr=True).print(plain(f"Wrote {path}."))
    if out:
        try:
            write_out(out, written := texts(out), outdated)
        except (BadInput, OSError) as error:
            failure = error
        else:
            first = out / "index.html" if out / "index.html" in written else next(iter(written))
            others = f" and {len(written) - 1} more" if len(written) > 1 else ""
            console(stderr=True).print(plain(f"Wrote {first}{others}."))
    yield
    if failure:
        raise failure


def print_json(fields: object) -> None:
    print(json.dumps(fields, indent=2))
