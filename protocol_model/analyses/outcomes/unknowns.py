"""What a site's files do not say of its machines and jobs: assumed, open, or surely absent."""

import re
from collections.abc import Collection, Iterator, Sequence

from protocol_model.allocation import ads
from protocol_model.analyses.outcomes.jobs import COUNTS_DEVICES, Queued
from protocol_model.inputs.classad.syntax import spell
from protocol_model.site.attributes import OF_A_JOB, OF_A_SLOT
from protocol_model.site.daemon import Daemon
from protocol_model.site.description import Site
from protocol_model.site.jobs import Job
from protocol_model.site.slots import SlotKind

SOON = 1800
"""A pool is taken to settle within so many seconds. What takes longer does not happen."""
SURE_MEMORY_PER_CORE = 1024
"""In MB: what a machine is taken to have at least, where the config leaves it to be detected."""

_RUNS = {
    "containers": "hascontainer hassingularity hassif hassandboximage hasdocker hasdockerurl",
    "Java": "hasjava",
}
_IN_EVERY_STARTER = """hasfiletransfer hasjobtransferplugins hasperfileencryption hasjobdeferral
    hasselfcheckpointtransfers hasreconnect"""
ABILITIES = " ".join([*_RUNS.values(), _IN_EVERY_STARTER]).split()
"""What condor_submit asks of a slot, where the job cannot run without it."""
_SCHEMES = "data,dav,davs,file,ftp,gs,http,https,osdf,pelican,s3,stash"
_PLATFORM = ("arch", "opsys", "uiddomain", "filesystemdomain")
_DETECTED = re.compile(r"has_|cuda|ocl|gpus_|child|recent|total|opsys|utsname|detected|java|docker")
"""How the names of more attributes begin, which a startd may find out for itself."""
_OWN_INVENTORY = re.compile(r"(?i)MACHINE_RESOURCE_INVENTORY_(?!GPUs$)")
_GIVEN_TO_JOBS = ads.INJECTED | ads.NEGOTIATED_IN | {"remotegroup", "user", "filesystemdomain"}
_GIVE_A_VALUE = "give it a value with STARTD_ATTRS"


def stand_ins(kind: SlotKind) -> dict[str, str]:
    """What a slot's ad is taken to have, unless the config says otherwise."""
    found = dict.fromkeys(ABILITIES, "true") | {
        "hasfiletransferpluginmethods": spell(_SCHEMES),
        "condorversion": spell(f"$CondorVersion: {kind.startd.release} $"),
        "kflops": "1000",
    }
    if not Daemon(kind.startd.config, "STARTER", "STARTER").flag("ENABLE_URL_TRANSFERS", True):
        del found["hasfiletransferpluginmethods"], found["hasjobtransferplugins"]
    return found


def open_in_slots(site: Site, read: Collection[str], in_jobs: Collection[str]) -> dict[str, str]:
    """Of the attributes that are read, those that a machine may have with some other value."""
    found = dict.fromkeys(ads.CLOCKS.intersection(read), ads.CLOCK_CURE)
    for kind in site.slots:
        sized = {prefix + name.lower() for name in kind.resources for prefix in ("", "totalslot")}
        given = {*stand_ins(kind), *_PLATFORM, *ads.MODELLED, *sized, "slotid"} - {"kflops"}
        for name in sorted(set(read) - given - found.keys()):
            if kind.cron_may_set(name):
                found[name] = f"a job in STARTD_CRON_JOBLIST may set {name}"
            elif name in kind.ad:
                found |= {name: doubt} if (doubt := kind.ad[name].doubt) else {}
            elif name in kind.copied_from_job:
                found |= {name: ""} if name in in_jobs else {}
            elif name in OF_A_SLOT or _DETECTED.match(name):
                found[name] = _GIVE_A_VALUE
            elif kind.may_add(name) or (_runs_scripts(kind) and name not in OF_A_JOB):
                found[name] = f"the startd may add {name} as it runs"
    return found


def _runs_scripts(kind: SlotKind) -> bool:
    """A site's own benchmarks and inventories can put any attribute in the ad."""
    benchmarks = set(map(str.lower, kind.startd.items("BENCHMARKS_JOBLIST"))) - {"mips", "kflops"}
    return bool(benchmarks) or any(map(_OWN_INVENTORY.match, kind.startd.knobs))


def open_in_jobs(
    site: Site, jobs: Sequence[Job], read: Collection[str], read_later: Collection[str]
) -> dict[str, str]:
    """`read_later` are the attributes that are read of a job that runs, or has run."""
    found: dict[str, str] = {}
    for job in jobs:
        views = [(job, read)] + [(job.at_startd(each), read_later) for each in site.machines]
        for view, names in views:
            for name in set(names) - _GIVEN_TO_JOBS:
                if name in view.open:
                    found[name] = view.open[name].why
                elif view.ad.get(name) != job.ad.get(name) or not (
                    name in view.ad or view.is_whole
                ):
                    found[name] = "it may change once the job is in the queue"
    return found


def assumptions(site: Site, queue: Sequence[Queued], read: Collection[str]) -> Iterator[str]:
    yield from (sentence.removesuffix(".") for sentence in site.assumptions)
    for what, names in _RUNS.items():
        if any(name in read and name not in k.ad for name in names.split() for k in site.slots):
            yield f"the machines can run {what}"
    if "hasfiletransferpluginmethods" in read:
        yield f"the machines can fetch URLs of the schemes {_SCHEMES}"
    if not all(kind.startd.is_set("OPSYS") for kind in site.slots):
        yield "the machines run Linux on x86-64"
    if any(kind.type.disk is None for kind in site.slots):
        yield "the machines have enough disk"
    if "requestgpus" in read and any(kind.resources.get("GPUs") is None for kind in site.slots):
        yield "a machine has no GPUs unless MACHINE_RESOURCE_GPUs gives it some"
    if any(each.ad.get("shouldtransferfiles") == '"NO"' for each in queue):
        yield "the hosts share a file system unless FILESYSTEM_DOMAIN says otherwise"
    if any(
        "transferinputsizemb" in each.job.open and "transferinput" in each.job.open
        for each in queue
    ):
        yield "the jobs' input files are small"


def gaps_in_sizes(site: Site, queue: Sequence[Queued]) -> Iterator[str]:
    """Where the config leaves a resource to be detected, and it may run short."""
    written = [each.ad.get(name, "") for each in queue for name in ("requirements", "rank")]
    written += [k.ad[name].text for k in site.slots for name in ("start", "rank", "slotweight")]
    own = (text.lower().replace("(target.memory >= requestmemory)", "") for text in written)
    asks = any(map(_asks_much_memory, queue)) or any("memory" in text for text in own)
    if asks and any(kind.type.memory is None for kind in site.slots):
        yield "jobs or policy ask about memory, which is left to the machine: set MEMORY"
    for kind in site.slots:
        for name, amount in kind.type.resources.items():
            required = (
                COUNTS_DEVICES.findall(each.job.ad.get("requirements", "")) for each in queue
            )
            if amount and any(name.lower() in map(str.lower, names) for names in required):
                yield f"jobs require a kind of {name}, which is not modelled: any is taken"
            is_asked = any(each.ad.get(f"request{name.lower()}", "0") != "0" for each in queue)
            knobs = (f"MACHINE_RESOURCE_{name}", f"MACHINE_RESOURCE_INVENTORY_{name}")
            if amount is None and is_asked and any(map(kind.startd.is_set, knobs)):
                yield f"jobs ask for {name}, which are left to the machine: set {knobs[0]}"


def _asks_much_memory(queued: Queued) -> bool:
    memory, cpus = (queued.ad.get(name, "1") for name in ("requestmemory", "requestcpus"))
    cores = int(cpus) if cpus.isdecimal() else 1
    return not memory.isdecimal() or int(memory) > SURE_MEMORY_PER_CORE * cores
