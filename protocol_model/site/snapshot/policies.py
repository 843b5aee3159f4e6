"""A snapshot with the configs that go with it: which kind of slot of the config an ad is of."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from protocol_model.errors import BadInput
from protocol_model.inputs.ads import Ad, value_of
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import unparse
from protocol_model.inputs.config import SET_OPTION
from protocol_model.site.description import Site
from protocol_model.site.expression import UNDEFINED
from protocol_model.site.options import SiteOptions
from protocol_model.site.reader import read_site
from protocol_model.site.slots import SlotKind
from protocol_model.site.snapshot.files import Snapshot

PUBLISHED = ("start", "rank", "maxjobretirementtime", "machinemaxvacatetime")
"""The policies that every slot ad has."""
_PLATFORM = ("arch", "opsys", "opsysandver", "uiddomain", "filesystemdomain")


def site_for(snapshot: Snapshot, options: SiteOptions, without_files: Sequence[str] = ()) -> Site:
    """In the release that is asked for, or else that a dump states, or else that the ads state."""
    stated = replace(options, release=options.release or snapshot.release)
    site = read_site(stated, None, without_files)
    if not options.release and any(config.states_release for config in site.configs):
        return read_site(options, None, without_files)
    return site


def kinds_for(ad: Ad, site: Site) -> list[SlotKind]:
    """The config's kinds of slot that agree best with this ad."""

    def distance(kind: SlotKind) -> tuple[int, bool]:
        return len(disagreements(ad, kind)), kind.type.number != ad.number("slottypeid")

    if not site.slots:
        raise BadInput("the config gives the machine no slots")
    least = min(map(distance, site.slots))
    return [kind for kind in site.slots if distance(kind) == least]


def disagreements(ad: Ad, kind: SlotKind, names: Iterable[str] = PUBLISHED) -> list[str]:
    """The published policies in which the slot does not follow this config."""
    given = (name for name in names if name in ad)
    return [name for name in given if _plain(ad[name]) != _plain(kind.ad[name].text)]


def resources_of(slot: Ad) -> list[str]:
    return re.findall(r"\w+", slot.text("machineresources").lower())


def resized(kind: SlotKind, partitionable: bool, resources: Iterable[str]) -> SlotKind:
    """With the config's policy, on a machine of any size that has these resources."""
    more = {name: None for name in resources if name not in ("cpus", "memory", "disk", "swap")}
    layout = replace(kind.type, count=None, partitionable=partitionable, resources=more)
    return replace(kind, type=replace(layout, cpus=None, memory=None, disk=None), ids=None)


@lru_cache(maxsize=1024)
def _plain(text: str) -> object:
    """Without the differences of spelling between a config and an ad, which has 0 for nothing."""
    if text == UNDEFINED:
        return 0
    with suppress(BadInput):
        text = unparse(parse(text)).lower()
        return value_of(text) if text.replace(".", "", 1).isdecimal() else text
    return text


def changes(kind: SlotKind, rival: SlotKind) -> dict[str, str | None]:
    """The attributes that --set gives, or in which the two configs differ. None removes one."""
    new, old = kind.ad, rival.ad
    found: dict[str, str | None] = dict.fromkeys(old.keys() - new.keys())
    for name, each in new.items():
        is_given = each.origin and each.origin.file == SET_OPTION and name not in _PLATFORM
        if is_given or name not in old or old[name].text != each.text:
            found[name] = each.valid().text
    return found
