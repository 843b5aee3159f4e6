import pytest

from protocol_model.analyses.audit import Cause, audit
from protocol_model.analyses.pools import PoolOptions

HEALTH_CHECK = ["HEALTHY = True", "STARTD_ATTRS = HEALTHY", "PREEMPT = HEALTHY =!= True"]


@pytest.mark.parametrize(
    ("cron", "earliest"),
    [
        ([], None),
        (["STARTD_CRON_JOBLIST = health"], 0),
        (["STARTD_CRON_JOBLIST = disk", "STARTD_CRON_disk_PREFIX = Disk_"], None),
    ],
)
def test_a_cron_job_may_overwrite_an_attribute(cron, earliest):
    found = audit(PoolOptions(settings=[*HEALTH_CHECK, *cron]))
    assert found.causes[Cause.PREEMPT_EXPRESSION].earliest == earliest
