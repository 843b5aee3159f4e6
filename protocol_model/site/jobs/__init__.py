"""Jobs as the daemons see them, after condor_submit and the schedd have made their ads."""

from protocol_model.site.jobs.draft import Open
from protocol_model.site.jobs.files import SMALL_FILES
from protocol_model.site.jobs.job import Job
from protocol_model.site.jobs.queue import any_job, read_jobs

__all__ = ["SMALL_FILES", "Job", "Open", "any_job", "read_jobs"]
