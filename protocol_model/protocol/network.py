"""What is on its way to a slot. Updates are in `ads`, and REQUEST_CLAIM is in `match_record`.

Every other message arrives in the step that sends it, and so is a plain `send`.
"""

from protocol_model.protocol.vocabulary import Id, ReleaseInFlight, Slot
from protocol_model.spec import Channel, Field, Record


class MatchInfo(Record):
    """The negotiator's match notice. One whose id is dead has no effect, and counts as none."""

    claim_id = Field(Id)
    """The id that the match was made with."""


class ReleaseClaim(Record):
    """What a startd has yet to learn about the end of its claim."""

    kind = Field(ReleaseInFlight)
    """Whose RELEASE_CLAIM is on its way, or that the claim was dropped without one."""


match_info: Channel[MatchInfo] = Channel(
    "match_info", MatchInfo, Slot, holds=lambda s: match_info.claim_id[s] != Id.DEAD
)
release: Channel[ReleaseClaim] = Channel(
    "release",
    ReleaseClaim,
    Slot,
    holds=lambda s: release.kind[s] == ReleaseInFlight.RELEASE,
)
