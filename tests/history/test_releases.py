import pytest

from protocol_model.errors import BadInput
from protocol_model.history import changes
from protocol_model.history.release import NEWEST, Change, Release, chosen_release


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("7.6", "7.6.5"),
        ("9.0", "9.0.17"),
        ("25", "25.7.2"),
        ("8.8", "8.8.17"),
        ("23.0", "23.0.28"),
        ("23.10", "23.10.29"),
        ("24", "24.12.23"),
        (" V24.0.14", "24.0.14"),
        ("7.6.10", "7.6.10"),
        ("25.9", "25.9.0"),
    ],
)
def test_a_series_means_its_last_known_release(text, version):
    release = Release.parse(text)
    assert (str(release), release.warning) == (version, None)
    assert Release.parse(release.name) == release


@pytest.mark.parametrize("text", ["", "latest", "7.4", "6", "11.0", "8.10", "24.0.1.2", "-1"])
def test_what_is_no_release(text):
    with pytest.raises(BadInput, match="HTCondor"):
        Release.parse(text)


@pytest.mark.parametrize(("text", "last"), [("26", NEWEST), ("24.0.99", "24.0.23")])
def test_a_newer_release_is_said_to_be_so(text, last):
    assert f"is taken for {last}" in Release.parse(text).warning


def test_a_number_serves_unless_it_may_have_lost_a_zero():
    assert (Release.parse(25), Release.parse(8.0)) == (Release.V25, Release.V8_0)
    with pytest.raises(BadInput, match=r"may also be 23\.10"):
        Release.parse(23.10)


def test_the_first_release_that_is_given_is_chosen():
    assert chosen_release(None, "23.0", Release.V7_6) == Release.parse("23.0")
    assert chosen_release(None) == Release.V25


def test_a_backport_holds_only_in_its_series():
    change = Change((23, 6, 0), "", backports=((23, 0, 8),))
    names = ["23.0.7", "23.0.8", "23.0", "23.5", "23.6", "24.0"]
    assert [name for name in names if not Release.parse(name).has(change)] == ["23.0.7", "23.5"]


def test_no_two_changes_are_alike_and_the_newest_release_has_them_all():
    named = [each for each in vars(changes).values() if isinstance(each, Change)]
    assert len({each.sentence for each in named}) == len(named)
    assert all(map(NEWEST.has, named))
    assert all(backport < each.since for each in named for backport in each.backports)
