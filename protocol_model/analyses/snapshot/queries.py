"""The queries of `snapshot`. Run with the collector's name, it prints what it got as JSON."""

import json
import multiprocessing
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from importlib import import_module
from itertools import chain
from typing import Any, TypeVar

from protocol_model.analyses.snapshot import Collected, attributes
from protocol_model.errors import BadInput
from protocol_model.inputs.classad.syntax import spell
from protocol_model.site.account import Question
from protocol_model.site.account.table import knob_rows
from protocol_model.site.expression import reads
from protocol_model.site.snapshot.files import MANIFEST, NEGOTIATOR_CONFIG, release_in
from protocol_model.site.snapshot.secrets import SECRET, without_arguments

T = TypeVar("T")
Lines = dict[str, str]
"""An ad: each attribute in lower case -> its line, as -long prints it."""

_MOST_ROUNDS = 8
_SECONDS_FOR_THE_NEGOTIATOR = 20


class Queries:
    def __init__(self, htcondor: Any, pool: str) -> None:
        self.htcondor, self.collector = htcondor, htcondor.Collector(pool or None)
        self.silent: dict[str, str] = {}
        self.notes: list[str] = []

    def collected(self) -> Collected:
        kinds = self.htcondor.AdType
        schedds, negotiators = (self.collector.query(k) for k in (kinds.Schedd, kinds.Negotiator))
        knobs = self._knobs(negotiators)
        asked, slots, jobs = self._slots_and_jobs(schedds, knobs.values())
        few = attributes.OF_DAEMONS
        ads = {
            "slots": slots,
            "jobs": jobs,
            "submitters": _kept(self.collector.query(kinds.Submitter, projection=few), few),
            "accounting": self._accounts(negotiators),
            "daemons": _kept([*schedds, *negotiators], few),
        }
        manifest = {
            "MyType": MANIFEST,
            "Attributes": " ".join(sorted(asked)),
            "SilentSchedds": " ".join(self.silent),
        }
        files = {f"{kind}.ads": "".join(map(_long, each)) for kind, each in ads.items()}
        files["snapshot.ads"] = _long({k: f"{k} = {spell(v)}" for k, v in manifest.items()})
        if knobs:
            escaped = ((knob, text.replace("$", "$(DOLLAR)")) for knob, text in knobs.items())
            files[NEGOTIATOR_CONFIG] = "".join(f"{knob} = {text}\n" for knob, text in escaped)
        counts = {kind: len(each) for kind, each in ads.items()}
        return Collected(files, counts, self.silent, self.notes)

    def _slots_and_jobs(
        self, schedds: list[Any], policies: Iterable[str]
    ) -> tuple[set[str], list[Lines], list[Lines]]:
        """It asks again while the answers refer to attributes that it has not asked for."""
        release = release_in(schedds[0].get("CondorVersion", "")) if schedds else None
        wanted = attributes.of_slots_and_jobs(release).union(*map(_references, policies))
        for _ in range(_MOST_ROUNDS):
            asked = {name for name in wanted if not SECRET.fullmatch(name)}
            projection = sorted(asked)
            found = self.collector.query(self.htcondor.AdType.Startd, projection=projection)
            slots = _kept(found, asked)
            jobs = [ad for each in schedds for ad in _kept(self._jobs(each, projection), asked)]
            more: set[str] = set()
            for name, line in {item for ad in (*slots, *jobs) for item in ad.items()}:
                text = line.partition("=")[2].strip()
                more |= attributes.of_resources(text) if name == "machineresources" else set()
                more |= _references(text)
            if more <= wanted:
                break
            wanted |= more
        return asked, slots, jobs

    def _jobs(self, schedd: Any, projection: list[str]) -> list[Any]:
        if (name := schedd.get("Name", "")) not in self.silent:
            try:
                return list(self.htcondor.Schedd(schedd).query(projection=projection))
            except self._failures as error:
                self.silent[name] = str(error).strip()
        return []

    def _accounts(self, negotiators: list[Any]) -> list[Lines]:
        """The negotiator's own are fresh, and have the users who have not run a job yet."""

        def priorities() -> list[Lines]:
            own = (self.htcondor.Negotiator(each).getPriorities() for each in negotiators)
            return _kept(chain(*own), attributes.OF_DAEMONS)

        published = self.collector.query(self.htcondor.AdType.Any, 'MyType == "Accounting"')
        fresh = self._of_negotiator(priorities, "priorities, so they are those of its last cycle")
        return _kept(published, attributes.OF_DAEMONS) + (fresh or [])

    def _knobs(self, negotiators: list[Any]) -> dict[str, str]:
        """The negotiator's values of the knobs that bear on its matches."""

        def knobs() -> dict[str, str]:
            config = self.htcondor.RemoteParam(negotiators[0])
            texts = {knob: config[knob].replace("\n", " ") for knob in _bearing(config)}
            return {knob: "" if text == "Not defined" else text for knob, text in texts.items()}

        if len(negotiators) == 1:
            return self._of_negotiator(knobs, "config, so add it later with --cm") or {}
        self.notes.append(f"the pool has {len(negotiators)} negotiators, so no config is stored")
        return {}

    def _of_negotiator(self, ask: Callable[[], T], what: str) -> T | None:
        """It answers only between cycles, which may be long, and each knob is a request of its
        own. So the asking is left to a process that can be ended."""

        def answer() -> None:
            try:
                theirs.send(ask())
            except self._failures as error:
                theirs.send(str(error))

        ours, theirs = multiprocessing.Pipe(duplex=False)
        process = multiprocessing.get_context("fork").Process(target=answer)
        process.start()
        found: T | str = ours.recv() if ours.poll(_SECONDS_FOR_THE_NEGOTIATOR) else "it is busy"
        process.kill()
        process.join()
        if isinstance(found, str):
            self.notes.append(f"the negotiator did not give its {what}: {found}")
            return None
        return found

    @property
    def _failures(self) -> tuple[type[Exception], ...]:
        return self.htcondor.HTCondorException, OSError, RuntimeError


def _bearing(knobs: Iterable[str]) -> Iterator[str]:
    for knob in sorted({re.sub(r"(?i)^NEGOTIATOR\.", "", each) for each in knobs}):
        rows = knob_rows(knob) if re.fullmatch(r"[\w.]+", knob, re.ASCII) else []
        if knob.upper() in ("UID_DOMAIN", "NEGOTIATOR_INTERVAL") or any(
            Question.ALLOCATION in row.bears_on and "NEGOTIATOR" in (row.read_by or ["NEGOTIATOR"])
            for row in rows
        ):
            yield knob


def _references(text: str) -> frozenset[str]:
    with suppress(BadInput):
        return frozenset(reads([text]).attributes)
    return frozenset()


def _kept(ads: Iterable[Any], asked: Collection[str]) -> list[Lines]:
    """A daemon may send more than it is asked for."""
    return [
        {
            name: sys.intern(without_arguments(line) if name.endswith("reason") else line)
            for line in ad.printOld().split("\n")
            if (name := line.partition(" ")[0].lower()) in asked
        }
        for ad in ads
    ]


def _long(ad: Lines) -> str:
    return "".join(f"{ad[name]}\n" for name in sorted(ad)) + "\n"


def main(pool: str) -> None:
    try:
        htcondor = import_module("htcondor2")
    except ImportError:
        sys.exit("`snapshot` needs the htcondor package, which exists for Linux only")
    if not (pool or htcondor.param.get("COLLECTOR_HOST")):
        sys.exit("this machine's config names no collector: give --pool HOST")
    htcondor.enable_debug()  # Its exceptions name no cause, but its log on standard error does.
    try:
        json.dump(asdict(Queries(htcondor, pool).collected()), sys.stdout)
    except htcondor.HTCondorException as error:
        sys.exit(
            f"the collector {pool or htcondor.param['COLLECTOR_HOST']} did not answer: {error}"
        )


if __name__ == "__main__":
    main(sys.argv[1])
