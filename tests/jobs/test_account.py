"""names.txt lists what HTCondor has: the commands of submit_utils.h and of submit_utils.cpp's
table, from 9.0 to 25.13, and the attributes that the manual of 25.7 gives for a job."""

from pathlib import Path

import pytest

from protocol_model.site.account import Question, table
from protocol_model.site.attributes import OF_A_JOB
from protocol_model.site.jobs.commands import simple_commands

NAMES = [line.split() for line in Path(__file__).with_name("names.txt").read_text().splitlines()]
COMMANDS, ATTRIBUTES = table("submit_commands"), table("job_attributes")


def test_every_name_that_htcondor_has_is_in_one_row():
    tables = {"command": COMMANDS, "attribute": ATTRIBUTES}
    assert [name for kind, name in NAMES if len(tables[kind].rows_for(name)) != 1] == []
    assert len(NAMES) > 500


def test_a_command_is_classed_as_its_attribute_is():
    for command in simple_commands():
        (own,), (attributes,) = (
            COMMANDS.rows_for(command.name),
            ATTRIBUTES.rows_for(command.attribute),
        )
        assert (own.bears_on, own.modelled) == (attributes.bears_on, attributes.modelled), command
        assert command.attribute.lower() in OF_A_JOB


@pytest.mark.parametrize(
    ("text", "questions"),
    [
        ("colour = red", ""),
        ("max_retries = 3\nkeep_claim_idle = 9\ncontainer_image = docker://x", ""),
        ("job_lease_duration = 600\nnoop_job = false\nuniverse = java", ""),
        ("job_lease_duration = 0", "runtime allocation"),
        ("+JobLeaseDuration = 5", "runtime allocation"),
        ("universe = local", "runtime allocation"),
        ("+OCUWilling = true", "runtime allocation"),
        ("max_idle = 10", "allocation"),
        ("cron_hour = 0", "allocation"),
        ("noop_job = $RANDOM_CHOICE(true, false)", "allocation"),
        ("arguments = $$(Licence)", "allocation"),
        ("arguments = $$(OpSys) $$(Licence:none)", ""),
    ],
)
def test_what_is_not_modelled_is_a_gap_at_its_line(pool, text, questions):
    job = pool().job(text)
    for question in (Question.RUNTIME, Question.ALLOCATION):
        lines = [gap.origin.line for gap in job.gaps(question)]
        assert lines == [1] * (question.value in questions)


@pytest.mark.parametrize(
    "config",
    [
        "SUBMIT_ATTRS = OCUWilling\nOCUWilling = true",
        "JOB_TRANSFORM_NAMES = T\nJOB_TRANSFORM_T = SET JobLeaseDuration 1",
        "JOB_TRANSFORM_NAMES = T\nJOB_TRANSFORM_T = FROBNICATE Owner",
        "JOB_EXECUTION_TRANSFORM_NAMES = T\nJOB_EXECUTION_TRANSFORM_T = include : other",
    ],
)
def test_what_the_site_gives_a_job_can_be_a_gap_too(pool, config):
    made = pool(config)
    for job in (made.any_job(), made.job()):
        (gap,) = job.at_startd(made.machine).gaps(Question.RUNTIME)
        assert (Path(gap.origin.file).name, gap.origin.line) == ("pool.conf", 3)


def test_a_job_that_saves_its_state_is_a_gap_where_the_startd_is_then_asked_again(pool):
    for release, expected in (("25.7.2", 0), ("25.13", 1)):
        made = pool(release=release)
        job = made.job("checkpoint_exit_code = 85").at_startd(made.machine)
        assert len(job.gaps(Question.RUNTIME)) == expected
