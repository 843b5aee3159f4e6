import pytest

from protocol_model.errors import BadInput
from protocol_model.inputs.classad.kinds import Kind
from protocol_model.site.account import Question


def column(jobs, key):
    return [(job.ad.get(key), job.count) for job in jobs]


@pytest.mark.parametrize(
    ("text", "key", "expected"),
    [
        ("accounting_group = a\nqueue 2", "accountinggroup", [('"a.sam"', 2)]),
        ("n = 3\nrank = 1\nrank = $(rank) + $(k:2)\nqueue $(n)", "rank", [("1 + 2", 3)]),
        ("priority = $(Process)\nqueue\nqueue 2", "jobprio", [("0", 1), ("1", 1), ("2", 1)]),
        ("queue a, request_cpus from (\nx 2\ny, 4\nz 4\n)", "requestcpus", [("2", 1), ("4", 2)]),
        ("\ufeff# note\r\n\r\nRequest_CPUs = \\\r\n 2\r\nQUEUE 3\r\n", "requestcpus", [("2", 3)]),
        ("> request_cpus\xa0= 2\n> queue\n", "requestcpus", [("2", 1)]),
        ("include ifexist : nothing\nwarning : hello\nqueue", "owner", [('"sam"', 1)]),
    ],
)
def test_submit_files(pool, text, key, expected):
    assert column(pool().jobs(text), key) == expected


def test_jobs_that_differ_in_what_nothing_reads_are_made_once(pool):
    text = """arguments = $(Process)
        output = out.$(Process)
        transfer_input_files = osdf:///data/$(Process).tar
        +Run = $(Process)
        queue 1000000000"""
    assert column(pool().jobs(text), "owner") == [('"sam"', 10**9)]


def test_what_a_policy_reads_is_known_job_by_job(pool):
    jobs = pool('START = Args != "1" && Run > 0').jobs("args = $(Step)\n+Run = $(Step)\nqueue 2")
    assert [(job.ad["args"], job.ad["run"]) for job in jobs] == [('"0"', "0"), ('"1"', "1")]


def test_other_files_are_read_from_beside_the_submit_file(pool, tmp_path):
    (tmp_path / "common").write_text("priority = $(n)\n")
    (tmp_path / "items").write_text("1\n\n2\n")
    jobs = pool().jobs("include : common\nqueue n from items")
    assert column(jobs, "jobprio") == [("1", 1), ("2", 1)]
    assert jobs[0].origins["jobprio"] == (str(tmp_path / "common"), 1)


def test_a_pattern_that_matches_nothing_here_leaves_only_the_number_of_jobs_unknown(pool):
    (job,) = pool().jobs("arguments = $(f)\nqueue f matching *.dat")
    assert [gap.origin.line for gap in job.gaps(Question.ALLOCATION)] == [2]
    assert not job.gaps(Question.RUNTIME)


def test_what_depends_on_the_submitter_or_on_chance_is_open(pool):
    job = pool().job("accounting_group = a\nrequest_cpus = $RANDOM_INTEGER(1,4)", owner=None)
    assert job.ad["acctgroup"] == '"a"'
    assert job.kinds("accountinggroup") is job.kinds("owner") is Kind.STRING
    assert not any(job.lacks(key) or key in job.ad for key in ("accountinggroup", "requestcpus"))


def test_names_that_differ_only_in_bytes_that_are_not_utf_8_stay_apart(pool):
    jobs = pool().jobs(b"queue accounting_group_user in j\xf6rg j\xfcrg")
    assert column(jobs, "accountinggroup") == [(r'"j\xf6rg"', 1), (r'"j\xfcrg"', 1)]


@pytest.mark.parametrize(
    ("release", "text", "key", "expected"),
    [
        ("23.0", "periodic_vacate = true", "periodicvacate", None),
        ("24.0", "periodic_vacate = true", "periodicvacate", "true"),
        ("23.0", "request_gpus = 1\ngpus_minimum_memory = 1G", "requiregpus", None),
        ("24.0", "request_gpus = 1\ngpus_minimum_memory = 1G", "gpusminmemory", "1024"),
        ("24.0", "", "requestdisk", "DiskUsage"),
        ("25.0", "request_memory = 5\nretry_request_memory = 9", "transformonevict", None),
        ("9.0", "", "periodichold", "false"),
        ("8.8", "nice_user = true", "niceuser", "true"),
        ("9.0", "nice_user = true", "acctgroup", '"nice-user"'),
        ("7.6", "", "requestcpus", "1"),
        ("25", "if version = 25.7\n+A = 1\nendif", "a", "1"),
    ],
)
def test_releases_differ(pool, release, text, key, expected):
    assert pool(release=release).job(text).ad.get(key) == expected


@pytest.mark.parametrize(
    "text",
    [
        "include command : touch {}\nqueue",
        "include : touch {} |\nqueue",
        "pipe = |\ninclude : touch {} $(pipe)\nqueue",
        "queue n from touch {} |",
        "pipe = |\nqueue n from touch {} $(pipe)",
    ],
)
def test_a_submit_file_that_would_run_a_command_is_refused(pool, tmp_path, text):
    with pytest.raises(BadInput, match="would run a command"):
        pool().jobs(text.format(tmp_path / "ran"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("executable = secret", "no queue line"),
        ("\nsecret words\nqueue", ":2: expected NAME = VALUE"),
        ("\nif true\nqueue", ":2: this `if` has no `endif`"),
        ("else\nqueue", "has no `if`"),
        ("if secret > 1\nendif\nqueue", "`if` takes"),
        ("if $ENV(secret)\nendif\nqueue", "depends on the environment"),
        ("if true\n" * 100, "nested more than"),
        ("queue secret", "whole number"),
        ("queue 0", "some releases"),
        ("queue in (\nsecret", "closing bracket"),
        ("queue in [::0] secret", "slice"),
        ("queue from secret", ":1: the file that this line names: cannot read it"),
        ("rank = secret +\nqueue", ":1: rank is not a ClassAd expression"),
        ('+Token = "secret\nqueue', r":1: \+Token is not a ClassAd expression"),
        ("priority = secret\nqueue", "whole number"),
        ("hold = secret\nqueue", "True or False"),
        ("universe = secret\nqueue", "no universe"),
        ("rank = $INT(secret)\nqueue", "an argument that it cannot use"),
        ("a = $(b)\nb = $(a)\nrank = $(a)\nqueue", "refer to each other"),
        ("a = x\n" + "a = $(a)$(a)\n" * 40, "at most 100,000 characters"),
        ("a @=end\nsecret\nqueue", "closing @tag"),
        ("include : job.sub", "nested"),
        ("use template : secret\nqueue", "no template"),
        ("error : secret\nqueue", "stops at"),
        ('accounting_group = "secret"\nqueue', "quotes"),
        ("queue".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_bad_submit_file_is_refused_without_being_quoted(pool, text, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        pool().jobs(text)
    assert "secret" not in refusal.value.cause
