"""Until 2000 (75dfac2eab), a user's claim could run the jobs of that user's nice-user account."""

from protocol_model.protocol import match_record, policy, schedd
from protocol_model.spec import Variant

variant = Variant("claim-serves-another-user", "A claim is reused for any job of its schedd.")


@variant.replaces(schedd.may_inherit)
def any_job_of_the_schedd(j, next_job):
    return policy.schedd[j] == policy.schedd[next_job] and match_record.is_offered(next_job)
