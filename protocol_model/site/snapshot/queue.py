"""A snapshot's jobs, and the submitters that they are charged to."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from protocol_model.inputs.ads import Ad, value_of
from protocol_model.inputs.classad.syntax import spell
from protocol_model.site.snapshot.files import Snapshot, id_of, schedd_of

_WITHOUT_A_SLOT = {"7": "scheduler", "9": "grid", "12": "local"}


class Status(IntEnum):
    IDLE = 1
    RUNNING = 2
    REMOVED = 3
    COMPLETED = 4
    HELD = 5
    TRANSFERRING_OUTPUT = 6
    SUSPENDED = 7


ON_A_SLOT = (Status.RUNNING, Status.TRANSFERRING_OUTPUT, Status.SUSPENDED)


@dataclass(eq=False, slots=True)
class SeenJob:
    ad: Ad
    schedd: str
    id: str
    """Empty for a stand-in: the job of a claim that no job ad accounts for."""
    submitter: str
    """With its domain."""
    status: int

    @property
    def universe_without_a_slot(self) -> str | None:
        return _WITHOUT_A_SLOT.get(self.ad.text("jobuniverse"))


def jobs_of(snapshot: Snapshot) -> Iterator[SeenJob]:
    known: dict[str, set[str]] = {}
    for ad in (*snapshot.submitters, *snapshot.accounts):
        known.setdefault(without_domain(ad.string("name")), set()).add(ad.string("name"))

    @cache
    def submitter(user: str, group: str, is_nice: bool) -> str:
        """The schedd may give accounting groups another domain than their users'."""
        user = str(value_of(user))
        name = named if isinstance(named := value_of(group), str) else without_domain(user)
        if is_nice and not name.startswith("nice-user."):
            name = f"nice-user.{name}"
        full = name + user[len(without_domain(user)) :]
        others = known.get(name, ())
        return min(others) if group and len(others) == 1 else full

    for ad in snapshot.jobs:
        is_nice = ad.text("niceuser") == "true"
        name = submitter(ad["user"], ad.text("accountinggroup"), is_nice)
        yield SeenJob(ad, schedd_of(ad), id_of(ad), name, int(ad.number("jobstatus")))


def stand_in(slot: Ad) -> SeenJob:
    """For the job of this claimed slot. Once evicted, it does not come back."""
    name = slot.string("accountinggroup") or slot.string("remoteuser")
    given = {"user": slot.text("remoteuser") or '""', "requirements": "false"}
    given |= {key: slot[key] for key in ("concurrencylimits", "jobuniverse") if key in slot}
    if "accountinggroup" in slot:
        given["accountinggroup"] = spell(without_domain(name))
    ad = Ad({}, (), slot.file, slot.line).changed(given)
    return SeenJob(ad, schedd_of(slot) or slot.string("remotescheddname"), "", name, Status.RUNNING)


def without_domain(name: str) -> str:
    return name.rpartition("@")[0] or name
