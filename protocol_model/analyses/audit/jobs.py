"""The job whose fate is audited."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from protocol_model.inputs.submit import read_submit
from protocol_model.site.attributes import OF_A_JOB, SET_ONLY_BY_SUBMIT_FILES

# A submit file does not say who submits it, so what derives from this name is left open.
_ANYONE = "\N{REPLACEMENT CHARACTER}"


@dataclass(frozen=True, eq=False)
class Job:
    attributes: Mapping[str, str]
    """Expression text by name in lower case; "undefined" for those that it surely lacks."""
    place: str | None = None
    """Its queue line, if it comes from a submit file."""
    complete: bool = False
    """It has no attribute of a site's own but those given."""

    def lacks(self, key: str) -> bool:
        return self.complete and key not in OF_A_JOB and not key.startswith("chirp")


ANY_JOB = Job(
    dict.fromkeys(("maxjobretirementtime", "jobmaxvacatetime", "killsigtimeout"), "undefined")
    | {"niceuser": "false"}
)
OTHER_JOB = Job({})


def submitted_jobs(path: Path, *, schedd_adds_attributes: bool) -> list[Job]:
    defaults = {**ANY_JOB.attributes}
    if not schedd_adds_attributes:
        defaults |= dict.fromkeys(map(str.lower, SET_ONLY_BY_SUBMIT_FILES), "undefined")
        defaults["requestcpus"] = "1"
    jobs = []
    for queued in read_submit(path, _ANYONE):
        given = defaults | {name.lower(): text for name, text in queued.ad.items()}
        if any(each.command.startswith("universe") for each in queued.unmodelled):
            del given["jobuniverse"]
        known = {key: text for key, text in given.items() if _ANYONE not in text}
        jobs.append(Job(known, f"{queued.file}:{queued.line}", not schedd_adds_attributes))
    return jobs
