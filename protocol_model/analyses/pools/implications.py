"""What is sure to be true just after the startd has found PREEMPT true."""

import re
from dataclasses import replace

from protocol_model.analyses.pools.ads import Ads, SlotAds, Texts
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import (
    Call,
    Chain,
    Node,
    Reference,
    unparse,
    with_children,
)
from protocol_model.site import derived
from protocol_model.site.attributes import OF_A_JOB, OF_A_SLOT
from protocol_model.site.expression import Expression, composed, reads
from protocol_model.site.jobs.universes import Universe

_CHANGES_WITH_STATE = re.compile(
    r"state|activity|enteredcurrent\w+|total\w*time\w*|retirementtimeremaining|requirements"
    r"|mycurrenttime"
)
_NO_STANDARD_UNIVERSE = (9,)


def follows_from_preempt(test: Expression, slot: SlotAds, job: Texts) -> bool:
    """By then the slot has changed its state, and the clock may have ticked."""
    preempt, copied = derived.policy(slot.kind, "PREEMPT"), set(slot.kind.copied_from_job)
    if preempt.doubt or test.doubt:
        return False
    # The slot's copies of the job's attributes lag behind them, but a universe never changes.
    ads = slot.meeting(job).given({key: f"TARGET.{key}" for key in copied & {"jobuniverse"}})
    read = reads([test.text], ads.my, ads.target)
    doubtful = {key for key, each in slot.expressions.items() if each.doubt} - copied
    # What a job or a cron script adds may be an expression that reads the slot's state.
    doubtful |= {
        key
        for key in read.attributes.keys() - {*ads.my, *ads.target, "currenttime"}
        if key not in OF_A_JOB and key not in OF_A_SLOT
    }
    if {each.lower() for each in read.impure} - {"time()"} or any(
        key in doubtful or _CHANGES_WITH_STATE.fullmatch(key) for key in read.attributes
    ):
        return False
    form = "{0} && ({1} ? true : false) =!= true && isInteger(TARGET.JobUniverse)"
    if slot.kind.startd.release.version >= _NO_STANDARD_UNIVERSE:
        form += f" && TARGET.JobUniverse != {Universe.STANDARD.value}"
    earlier = replace(preempt, text=unparse(_earlier(parse(preempt.text), ads)))
    return ads.truth(composed(form, earlier, test)) is False


def _earlier(node: Node, ads: Ads) -> Node:
    """What reads the clock may have been anything, but a time that has not passed had not then."""

    def ticks(*parts: Node) -> bool:
        return reads(map(unparse, parts), ads.my, ads.target).clock

    def grows(part: Node) -> bool:
        if isinstance(part, Chain) and set(part.operators) <= {"+", "-"}:
            return grows(part.operands[0]) and not ticks(*part.operands[1:])
        return unparse(part).lower() in ("time()", "currenttime")

    if not ticks(node):
        return node
    anything = Reference(f"earlier {unparse(node)}", "MY")
    match node:
        case Chain((age, limit), (">",) | (">=",)) if grows(age) and not ticks(limit):
            return parse(f"({unparse(node)}) ? {unparse(anything)} =?= true : false")
        case Reference() | Call(_, ()):
            return anything
    return with_children(node, lambda child: _earlier(child, ads))
