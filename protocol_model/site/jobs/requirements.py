"""The clauses that condor_submit adds to Requirements. (submit_utils.cpp: SetRequirements)"""

import re
from collections.abc import Iterator

from protocol_model.history import changes
from protocol_model.inputs.classad.decide import decide
from protocol_model.inputs.classad.kinds import Kind
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import UNDEFINED, Scalar, references, spell
from protocol_model.inputs.submit.functions import UNKNOWN
from protocol_model.site.jobs.description import Description, expression, origin_of
from protocol_model.site.jobs.draft import NOT_IN_THE_FILES, Draft, is_expression
from protocol_model.site.jobs.universes import Universe

DEFERRING = (
    "CronMinute",
    "CronHour",
    "CronDayOfMonth",
    "CronMonth",
    "CronDayOfWeek",
    "DeferralTime",
)
_OPSYS = {"opsys", "opsysandver", "opsyslongname", "opsysshortname", "opsysname", "opsyslegacy"}
_ENCRYPTING = [f"{no}Encrypt{way}Files" for no in ("", "Dont") for way in ("Input", "Output")]
_SAME_DOMAIN = "(TARGET.FileSystemDomain == MY.FileSystemDomain)"
_DECIDING = (
    "dockernetworktype",
    "encryptexecutedirectory",
    "preserverelativepaths",
    "cudaversion",
    "shouldtransferfiles",
)


def set_requirements(draft: Draft, description: Description, universe: Universe) -> None:
    if description.get("my.requirements"):
        return
    submit, line = description.submit, description.get("requirements")
    own = [f"APPEND_REQ_{universe.name}"] * (universe in (Universe.VANILLA, Universe.VM))
    knob = submit.first_given(*own, "APPEND_REQUIREMENTS")
    given = [f"({expression(line, 'requirements')})"] if line else []
    if submit.may_be_given(knob):
        given.append(UNKNOWN if submit.expression(knob).valid().doubt else f"({submit.text(knob)})")
    origin, text = origin_of(line) if line else submit.origin(knob), " && ".join(given)
    is_followed = universe not in (Universe.VM, Universe.GRID)
    if UNKNOWN in text or not is_followed or not draft.open.keys().isdisjoint(_DECIDING):
        draft.leave_open("Requirements", Kind.ANY, NOT_IN_THE_FILES, origin)
        return
    if not is_expression(text or "true"):
        raise (line or description.queue.line).fault("requirements is not a ClassAd expression")
    named = {each.name.lower() for each in references(parse(text or "true"))}
    added = _Clauses(draft, description, named)
    draft.set("Requirements", " && ".join([*given, *added.all(universe)]), origin)


class _Clauses:
    """Most are left out if the job's own Requirements has `named` the machine's attribute."""

    def __init__(self, draft: Draft, description: Description, named: set[str]) -> None:
        self.draft, self.description, self.named = draft, description, named

    def all(self, universe: Universe) -> Iterator[str]:
        yield from ["TARGET.HasJava"] if universe is Universe.JAVA else self.platform()
        yield from self.sizes(universe)
        yield from self.custom_resources()
        yield from self.unless_named("HasTDP", self.draft.has("ToolDaemonCmd"))
        if (
            self.draft.value("EncryptExecuteDirectory")
            and "encryptexecutedirectory" not in self.named
        ):
            yield "TARGET.HasEncryptExecuteDirectory"
        if universe in (Universe.VANILLA, Universe.JAVA, Universe.PARALLEL):
            yield from self.files()
        if any(map(self.draft.has, DEFERRING)):
            yield from self.deferral(universe)
        checkpoints = self.draft.value("WantFTOnCheckpoint")
        yield from self.unless_named("HasSelfCheckpointTransfers", checkpoints)
        yield from self.cuda()
        if self.draft.value("OCUWanted") and self.description.has(changes.OWNED_CAPACITY):
            yield "TARGET.OCU =?= true"

    def unless_named(self, attribute: str, is_needed: object) -> Iterator[str]:
        if is_needed and attribute.lower() not in self.named:
            yield f"TARGET.{attribute}"

    def platform(self) -> Iterator[str]:
        """Unless the config says otherwise, the job is submitted from Linux on x86_64."""
        submit, draft = self.description.submit, self.draft
        if "arch" not in self.named:
            yield f"(TARGET.Arch == {spell(submit.text('ARCH') or 'X86_64')})"
        if self.description.container == "docker":
            yield "TARGET.HasDocker"
            if draft.value("DockerNetworkType") not in (None, "host", "none", "nat"):
                yield "StringListMember(My.DockerNetworkType, TARGET.DockerNetworks)"
        elif self.description.container:
            yield "TARGET.HasContainer"
            yield f"TARGET.{self.description.image_needs}"
        elif not self.named & _OPSYS:
            yield f"(TARGET.OpSys == {spell(submit.text('OPSYS') or 'LINUX')})"

    def sizes(self, universe: Universe) -> Iterator[str]:
        if self.exceeds("RequestDisk", 0) and "disk" not in self.named:
            fits = "(TARGET.Disk >= RequestDisk)"
            if universe is Universe.VANILLA and self.description.has(changes.STARTD_JUDGES_DISK):
                fits = f'(versionGE(split(TARGET.CondorVersion)[1], "25.12.0") || {fits})'
            yield fits
        elif "disk" in self.named:
            yield from ["(TARGET.Disk >= RequestDisk)"] * self.draft.has("RequestDisk")
        elif not self.draft.has("RequestDisk"):
            yield "(TARGET.Disk >= DiskUsage)"
        if self.exceeds("RequestMemory", 1):
            yield "(TARGET.Memory >= RequestMemory)"
        if self.exceeds("RequestCpus", 1) and "cpus" not in self.named:
            yield "(TARGET.Cpus >= RequestCpus)"

    def exceeds(self, request: str, least: int) -> bool:
        value = self.draft.value(request)
        return self.draft.has(request) and not (isinstance(value, int | float) and value <= least)

    def custom_resources(self) -> Iterator[str]:
        draft, knob = self.draft, "SUBMIT_GENERATE_CUSTOM_RESOURCE_REQUIREMENTS"
        for key in sorted(key for key in [*draft.ad, *draft.open] if key.startswith("request")):
            tag = key.removeprefix("request")
            if tag in ("cpus", "disk", "memory", *self.named) or not re.match("[^_].", tag):
                continue
            if tag != "gpus" and not self.description.submit.may_be_on(knob, True):
                continue
            value = None if key in draft.open else draft.value(key)
            if key in draft.ad and value is None:
                value = self.evaluated(key)
            if value is None:
                yield UNKNOWN
            elif isinstance(value, str):
                yield from [f"regexp({key}, TARGET.{tag})"] * bool(value)
            elif value is UNDEFINED or (
                isinstance(value, int | float) and value is not True and value > 0
            ):
                matching = f"countMatches(MY.Require{tag},TARGET.Available{tag})"
                yield f"({matching if draft.has(f'Require{tag}') else f'TARGET.{tag}'} >= {key})"

    def evaluated(self, key: str) -> Scalar | None:
        """In the job's ad alone."""
        texts = self.draft.ad.values()
        names = {each.name.lower() for text in texts for each in references(parse(text))}
        absent = dict.fromkeys(names, "undefined")
        mine = {name: text for name, text in absent.items() if name not in self.draft.open}
        return decide(f"MY.{key}", mine | self.draft.ad, absent)

    def files(self) -> Iterator[str]:
        should = self.draft.value("ShouldTransferFiles")
        asks_domain = "filesystemdomain" in self.named
        if should == "NO":
            yield from [_SAME_DOMAIN] * (not asks_domain)
        elif not self.named & {"hasfiletransfer", "hasjobtransferplugins"}:
            transfers = f"({' && '.join(self.transfer())})"
            may_share = should != "YES" and not asks_domain
            yield f"({_SAME_DOMAIN} || {transfers})" if may_share else transfers

    def transfer(self) -> Iterator[str]:
        draft = self.draft
        plugins = UNKNOWN if "transferplugins" in draft.open else draft.value("TransferPlugins")
        yield "TARGET.HasJobTransferPlugins" if plugins else "TARGET.HasFileTransfer"
        yield from self.unless_named("HasPerFileEncryption", any(map(draft.has, _ENCRYPTING)))
        on_success = draft.value("WhenToTransferOutput") == "ON_SUCCESS"
        if on_success or draft.has("TransferCheckpoint") or draft.value("PreserveRelativePaths"):
            yield 'versioncmp(split(TARGET.CondorVersion)[1], "8.9.7") >= 0'
        if draft.value("RequireCommonFilesTransfer"):
            yield "TARGET.HasCommonFilesTransfer >= 2"
        own = re.findall(r"[^,;\s]+", re.sub("=[^;]*", "", str(plugins or "").lower()))
        if schemes := [each for each in self.description.url_schemes if each.lower() not in own]:
            draft.set_string("WantTransferPluginMethods", ",".join(schemes))
        if "hasfiletransferpluginmethods" not in self.named:
            for scheme in schemes:
                test = f'stringListIMember("{scheme}",TARGET.HasFileTransferPluginMethods)'
                yield UNKNOWN if plugins == UNKNOWN else test

    def deferral(self, universe: Universe) -> Iterator[str]:
        yield from ["TARGET.HasJobDeferral"] * (universe is not Universe.LOCAL)
        self.draft.default(
            "ScheddInterval", self.description.submit.text("SCHEDD_INTERVAL") or "300"
        )
        yield (
            "(((time() + ScheddInterval) >= (DeferralTime - DeferralPrepTime))"
            " && (time() < (DeferralTime + DeferralWindow)))"
        )

    def cuda(self) -> Iterator[str]:
        if isinstance(version := self.draft.value("CUDAVersion"), str):
            if not (found := re.fullmatch(r"([0-9]{1,9})(?:\.([0-9]{1,9}))?", version)):
                raise self.description.queue.line.fault("cuda_version must be a version, as 12.1")
            major = int(found[1])
            number = major * 1000 + int(found[2] or 0) % 100 if found[2] or major < 1000 else major
            self.draft.set("CUDAVersion", str(number), self.draft.origins.get("cudaversion"))
            yield "CUDAVersion <= TARGET.CUDAMaxSupportedVersion"
