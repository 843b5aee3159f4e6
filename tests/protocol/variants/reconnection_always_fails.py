"""In 6.9.3 (771d1484b6), a schedd that came back could not find the slots of its running jobs."""

from protocol_model.protocol import match_record, reconnection, schedd
from protocol_model.protocol.vocabulary import Id, Stage
from protocol_model.spec import Variant

variant = Variant("reconnection-always-fails", "A new shadow gives up on its running job.")


@variant.replaces(reconnection.shadow_reconnects)
def give_up(j):
    reconnection.shadow_reconnects.original(j)
    if match_record.stage[j] == Stage.RUNNING and match_record.claim_id[j] == Id.CURRENT:
        schedd.release(match_record.slot[j], j)
