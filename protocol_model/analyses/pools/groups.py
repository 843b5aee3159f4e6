"""The accounting groups that the negotiator writes into two ads before it compares them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

from protocol_model.analyses.pools.ads import Texts
from protocol_model.analyses.pools.table import JobSpec
from protocol_model.history import changes
from protocol_model.inputs.classad.syntax import spell
from protocol_model.protocol.pool import JobClass
from protocol_model.site.daemon import Daemon
from protocol_model.site.description import Site
from protocol_model.site.expression import UNDEFINED, Expression
from protocol_model.site.groups import group_tree


def job_class(site: Site, job: JobSpec) -> JobClass:
    """In the group that the negotiators put it in, where the config decides that."""
    if not job.is_known or any(each.depends_on("GROUP_NAMES") for each in site.negotiators):
        return job.job_class
    groups = (group_tree(each)[0].assigned_to(job.submitter) for each in site.negotiators)
    names = dict.fromkeys(each.name for each in groups if each.parent)
    return replace(job.job_class, group=" or ".join(names) or None)


def group_attributes(
    negotiator: Daemon, test: Expression, job: JobSpec, victim: JobSpec
) -> Iterator[tuple[Texts, Texts]]:
    """For the slot's ad and the job's, in each way that `test` can tell apart."""
    root, _ = group_tree(negotiator)
    if negotiator.depends_on("GROUP_NAMES"):
        yield {}, {}
        return
    kinds = ["group"]
    regroups = any(knob.upper().startswith("GROUP_AUTOREGROUP") for knob in negotiator.knobs)
    if root.children and not regroups:
        kinds.append("negotiatinggroup")  # A job then negotiates only in its own group.

    def named(submitters: str, remote: str) -> Texts:
        return {f"submitter{k}": submitters for k in kinds} | {f"remote{k}": remote for k in kinds}

    if not root.children or not negotiator.release.has(changes.FULL_GROUP_CAN_PREEMPT):
        pairs = [(UNDEFINED, UNDEFINED)]
    elif job.is_known:
        own, theirs = (spell(root.assigned_to(each.submitter).name) for each in (job, victim))
        pairs = [(own, theirs)]
    else:
        # Without a string in it, an expression can only tell the same group from another.
        names = [spell(each.name) for each in root.subtree()[: None if '"' in test.text else 2]]
        pairs = [(n, n) for n in names] if job.group == victim.group else [*permutations(names, 2)]
    for own, theirs in pairs:
        yield named(UNDEFINED, theirs), named(own, UNDEFINED)
