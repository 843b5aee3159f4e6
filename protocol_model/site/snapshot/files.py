"""Sorts the ads of some files by what they describe, whatever the files' names and order."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from protocol_model.errors import BadInput
from protocol_model.history.release import Release
from protocol_model.inputs.ads import Ad, read_ads

NEGOTIATOR_CONFIG = "negotiator.config"
MANIFEST = "Snapshot"
"""The MyType of the ad in which `snapshot` says what it asked for, and who did not answer."""

_NO_ADS = re.compile(r"(?i)\..*|readme.*|condor_config.*|.*\.(config|conf|md|toml|sub)")
_KINDS = {
    "machine": "slots",
    "slot": "slots",
    "job": "jobs",
    "submitter": "submitters",
    "accounting": "accounts",
    "scheduler": "schedds",
    "negotiator": "negotiators",
    MANIFEST.lower(): "manifests",
}
_TELLTALES = {
    "clusterid": "jobs",
    "activity": "slots",
    "priorityfactor": "accounts",
    "idlejobs": "submitters",
    "numsubmittors": "accounts",
}
"""For an ad with no MyType, such as condor_userprio's."""
_NEEDED = {
    "slots": ("Name", "State", "Cpus", "Memory", "Requirements"),
    "jobs": ("ClusterId", "ProcId", "JobStatus", "Requirements", "User"),
    "submitters": ("Name",),
    "accounts": ("Name", "Priority"),
}
_LIMITS = "WithinResourceLimits"
_NUMBERS = ("Cpus", "Memory", "ClusterId", "ProcId", "JobStatus")
_TIMES = ("servertime", "mycurrenttime", "lastheardfrom", "lastupdate")


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Of two ads of one thing, it has the later."""

    slots: Sequence[Ad] = ()
    jobs: Sequence[Ad] = ()
    submitters: Sequence[Ad] = ()
    accounts: Sequence[Ad] = ()
    schedds: Sequence[Ad] = ()
    negotiators: Sequence[Ad] = ()
    manifests: Sequence[Ad] = ()
    configs: Sequence[Path] = ()
    """The negotiator's knobs, if `snapshot` stored them."""

    @cached_property
    def now(self) -> int:
        return int(max(map(time_of, (*self.slots, *self.jobs, *self.submitters)), default=0))

    @cached_property
    def release(self) -> Release | None:
        """The negotiator's, or else that of most schedds, or else of most startds."""
        ads = (self.negotiators, [*self.schedds, *self.submitters], self.slots)
        return next((found[0] for found in map(releases_of, ads) if found), None)

    @cached_property
    def collected(self) -> set[str] | None:
        """The attributes that `snapshot` asked for. None if the ads are whole."""
        asked = [set(each.string("attributes").lower().split()) for each in self.manifests]
        return set.intersection(*asked) if asked else None

    @property
    def silent_schedds(self) -> list[str]:
        return [name for each in self.manifests for name in each.string("silentschedds").split()]


def time_of(ad: Ad) -> float:
    return next((ad.number(name) for name in _TIMES if name in ad), 0)


def schedd_of(job: Ad) -> str:
    return job.string("globaljobid").partition("#")[0]


def id_of(job: Ad) -> str:
    return f"{job['clusterid']}.{job['procid']}"


def release_in(condor_version: str) -> Release | None:
    stated = re.search(r"CondorVersion: ([0-9.]+)", condor_version)
    return Release.parse(stated[1]) if stated else None


def releases_of(ads: Sequence[Ad]) -> list[Release]:
    """The most common first."""
    counts: Counter[Release] = Counter()
    texts = [ad.text("condorversion") for ad in ads]
    for text, count in sorted(Counter(texts).items()):
        try:
            if release := release_in(text):
                counts[release] += count
        except BadInput as error:
            raise ads[texts.index(text)].error(error.cause) from None
    return [release for release, _ in counts.most_common()]


def read_snapshot(paths: Sequence[Path], progress: Callable[[str], None] | None = None) -> Snapshot:
    found: dict[str, dict[tuple[str, ...], Ad]] = {kind: {} for kind in _KINDS.values()}
    for file in (each for path in paths for each in _files(Path(path))):
        for count, given in enumerate(read_ads(file)):
            if progress and count % 10_000 == 9_999:
                progress(f"{file}: {count + 1:,} ads read")
            if kind := _kind_of(given):
                for ad in _accounts(given) if "numsubmittors" in given else [given]:
                    _add(found[kind], kind, ad)
    if not any(found.values()):
        raise BadInput(
            "there is no ad of a slot, a job or a submitter here", next(iter(paths), None)
        )
    configs = (Path(path) / NEGOTIATOR_CONFIG for path in paths)
    ads = {kind: [by_key[key] for key in sorted(by_key)] for kind, by_key in found.items()}
    return Snapshot(**ads, configs=tuple(filter(Path.is_file, configs)))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(p for p in path.iterdir() if p.is_file() and not _NO_ADS.fullmatch(p.name))


def _kind_of(ad: Ad) -> str | None:
    if stated := ad.string("mytype"):
        return _KINDS.get(stated.lower())
    for name, kind in _TELLTALES.items():
        if name in ad:
            return kind
    raise ad.error("this is no ad of condor_status, condor_q or condor_userprio, or it is cut off")


def _accounts(ad: Ad) -> Iterator[Ad]:
    """Without -modular, condor_userprio prints one ad, with Name1, Priority1 and so on."""
    numbered: dict[str, dict[str, str]] = {}
    for name, text in ad.items():
        if found := re.fullmatch(r"([a-z]+)([0-9]+)", name):
            numbered.setdefault(found[2], {})[found[1]] = text
    return (Ad({}, (), ad.file, ad.line).changed(each) for each in numbered.values())


def _add(known: dict[tuple[str, ...], Ad], kind: str, ad: Ad) -> None:
    named = (_LIMITS,) if kind == "slots" and _LIMITS in ad.text("requirements") else ()
    for name in (*_NEEDED.get(kind, ()), *named):
        if name.lower() not in ad.places:
            raise ad.error(f"this ad has no {name}: it is cut off, or was printed only in part")
        if name in _NUMBERS and math.isnan(ad.number(name.lower(), math.nan)):
            raise ad.error(f"this ad's {name} is no number")
    if kind == "jobs":
        key = (schedd_of(ad), id_of(ad))
    else:
        key = (ad.string("name") or ad.file, ad.text("scheddname") * (kind == "submitters"))
    if (other := known.setdefault(key, ad)) is not ad:
        known[key] = max(other, ad, key=_precedence)


def _precedence(ad: Ad) -> tuple[object, ...]:
    """condor_userprio asks the negotiator itself, while the collector's copy is a cycle old."""
    return "mytype" not in ad and "priority" in ad, time_of(ad), sorted(ad.items())
