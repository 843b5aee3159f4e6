"""The accounting groups that the negotiator writes into two ads before it compares them."""

from collections.abc import Iterator, Sequence
from itertools import permutations

from protocol_model.analyses.pools.ads import Texts
from protocol_model.analyses.pools.table import JobSpec
from protocol_model.history import changes
from protocol_model.inputs.classad.syntax import spell
from protocol_model.site.daemon import Daemon
from protocol_model.site.expression import UNDEFINED, Expression

_NO_GROUP = "<none>"


def group_attributes(
    negotiator: Daemon, test: Expression, job: JobSpec, victim: JobSpec
) -> Iterator[tuple[Texts, Texts]]:
    """For the slot's ad and the job's, in each way that `test` can tell apart."""
    groups = negotiator.items("GROUP_NAMES")
    if negotiator.depends_on("GROUP_NAMES"):
        yield {}, {}
        return
    kinds = ["group"]
    if groups and not any(k.upper().startswith("GROUP_AUTOREGROUP") for k in negotiator.knobs):
        kinds.append("negotiatinggroup")  # A job then negotiates only in its own group.

    def named(submitters: str, remote: str) -> Texts:
        return {f"submitter{k}": submitters for k in kinds} | {f"remote{k}": remote for k in kinds}

    if not groups or not negotiator.release.has(changes.FULL_GROUP_CAN_PREEMPT):
        pairs = [(UNDEFINED, UNDEFINED)]
    elif job.is_known:
        pairs = [(spell(_assigned(job, groups)), spell(_assigned(victim, groups)))]
    else:
        # Without a string in it, an expression can only tell the same group from another.
        names = [spell(name) for name in [_NO_GROUP, *groups][: None if '"' in test.text else 2]]
        pairs = [(n, n) for n in names] if job.group == victim.group else [*permutations(names, 2)]
    for own, theirs in pairs:
        yield named(UNDEFINED, theirs), named(own, UNDEFINED)


def _assigned(job: JobSpec, groups: Sequence[str]) -> str:
    path = f"{job.group}.".lower()
    inside = (name for name in groups if job.group and path.startswith(f"{name.lower()}."))
    return max(inside, key=len, default=_NO_GROUP)
