"""Ticket 1324: the schedd picked a claim's next job by the ad of the partitionable slot."""

from protocol_model.protocol import match_record, schedd
from protocol_model.spec import Variant

variant = Variant("reuse-outgrows-dynamic-slot", "A claim is reused for a job of any size.")


@variant.replaces(schedd.may_inherit)
def any_size(j, next_job):
    return schedd.are_siblings(j, next_job) and match_record.is_offered(next_job)
