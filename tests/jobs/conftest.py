import pytest

from protocol_model.site.jobs import any_job, read_jobs
from protocol_model.site.options import SiteOptions
from protocol_model.site.reader import read_site


class Pool:
    def __init__(self, folder, config, release):
        self.folder = folder
        (folder / "pool.conf").write_text(f"NUM_CPUS = 1\n{config}\n")
        self.site = read_site(SiteOptions(release=release, configs=(folder / "pool.conf",)))
        self.point, self.machine = self.site.access_points[0], self.site.machines[0]

    def jobs(self, text, owner="sam"):
        path = self.folder / "job.sub"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_jobs(path, self.point.submit, self.point.schedd, owner, self.site.daemons)

    def job(self, text="", owner="sam"):
        (job,) = self.jobs(f"{text}\nqueue", owner)
        return job

    def any_job(self):
        return any_job(self.point.submit, self.point.schedd)


@pytest.fixture
def pool(tmp_path):
    return lambda config="", release="25": Pool(tmp_path, config, release)
