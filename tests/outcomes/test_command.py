from .pools import submit_text


def test_json_follows_the_interface(cli):
    run = cli("outcomes", "newcomers-in-full-groups", "--release", "7.6", "--format", "json")
    assert (run.status, run.json["settles"]) == (1, True)
    assert run.json["outcomes"][0]["jobs"]["a.u2"] == {"running": 1, "idle": 1}
    violated = run.json["results"][-1]
    assert (violated["property"], violated["verdict"]) == ("full-group-can-preempt", "violated")
    assert "real priorities stay at 0.5" in violated["scope"]
    assert violated["trace"]["steps"][violated["trace"]["loop"]]["text"] == "Cycle 3: no match"


def test_the_table_has_groups_users_and_limits(cli):
    run = cli("outcomes", "newcomers-in-full-groups")
    rows = [line.split() for line in run.out.splitlines()]
    assert run.status == 0
    assert ["a", "5", "6", "5", "50.0%", "5", "1"] in rows
    assert ["a.u1", "5", "0.45", "4", "3", "30.0%", "3", "1"] in rows
    assert "a.u1 has 1 idle job: group a's quota of 5" in run.out


def test_endless_preemption_is_shown_as_a_loop(cli):
    run = cli("outcomes", "newcomers-in-full-groups", "--release", "25", "--set", "GROUP_NAMES=")
    assert run.status == 1
    assert run.out.startswith("Preemption can go on for ever")
    assert "preempts" in run.out.partition("repeat for ever:")[2]


def test_unknown_has_its_own_status(cli):
    run = cli("outcomes", "three-users-one-slot", "--max-branches", "1")
    assert (run.status, run.out.startswith("Unknown: the ties are too many")) == (3, True)


def test_a_users_name_stays_text(cli, tmp_path):
    (tmp_path / "jobs.sub").write_text(submit_text({"[red]\x1b[2J": 2}))
    (tmp_path / "s.toml").write_text('set = "NUM_CPUS = 1"\n[[phase]]\nsubmit = "jobs.sub"')
    out = cli("outcomes", tmp_path / "s.toml").out
    assert "[red]\\x1b[2J" in out
    assert "\x1b" not in out


def test_bad_input_has_status_2(cli):
    for arguments, cause in [
        ((), "name one scenario"),
        (("missing.toml",), "no such file"),
        (("three-users-one-slot", "--bug", "typo"), "shares-round-to-zero"),
    ]:
        run = cli("outcomes", *arguments)
        assert (run.status, cause in run.err) == (2, True)
