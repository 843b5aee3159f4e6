"""A slot's ad, against what `condor_status -long` showed on HTCondor 25.7.2."""

from pathlib import Path

import pytest

from protocol_model.inputs.classad.decide import decide
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import unparse
from protocol_model.site.expression import certain
from protocol_model.site.options import SiteOptions
from protocol_model.site.reader import read_site

RECORDED = Path(__file__).with_name("recorded")


def real_ads(path):
    ads = filter(None, path.read_text().split("\n\n"))
    pairs = ((line.split(" = ", 1) for line in ad.splitlines()) for ad in ads)
    return [{name.lower(): text for name, text in ad} for ad in pairs]


def our_ad(slots, real):
    slot = next(each for each in slots if int(real["slotid"]) in each.ids)
    return certain(slot.ad) | {"slotid": real["slotid"]}


def value(key, ad):
    """For a job that every expression of these configs can read."""
    job = {"urgency": "11", "owner": '"u"', "requestmemory": "700", "requestcpus": "1"}
    job |= {"requestdisk": "5", "requestgpus": "undefined", "requestcogs": "2"}
    return decide(unparse(parse(ad.get(key, "undefined"))), ad, job)


@pytest.mark.parametrize("config", sorted(RECORDED.glob("*.conf")), ids=lambda path: path.stem)
def test_each_slot_has_the_recorded_attributes(config):
    slots = read_site(SiteOptions(configs=[config], settings=["STARTD_DETECT_GPUS=false"])).slots
    recorded = real_ads(config.with_suffix(".ads"))
    assert sum(slot.type.count for slot in slots) == len(recorded)
    keys = {key for ad in recorded for key in ad}
    for real in recorded:
        ours = our_ad(slots, real)
        assert {key: value(key, ours) for key in keys} == {key: value(key, real) for key in keys}


def test_the_slots_of_every_snapshot_have_their_recorded_sizes(recordings):
    snapshots = sorted(recordings.glob("modern/*/snapshot/slots.ads"))
    assert snapshots
    for path in snapshots:
        settings = ["MEMORY = $(MEMORY:10240)", "DISK = 104857600"]
        config = path.parents[1] / "condor_config"
        slots = read_site(SiteOptions(configs=[config], settings=settings)).slots
        for real in (ad for ad in real_ads(path) if "dynamicslot" not in ad):
            ours = our_ad(slots, real)
            for key in {"totalslotcpus", "totalslotmemory", "totalslotdisk", "totalslotgpus"}:
                assert value(key, ours) == value(key, real), (path, key)
