"""`audit --snapshot`: each distinct policy in the slot ads."""

HOUR = ("--require-runtime", "1h", "--format", "json")


def test_what_no_ad_shows_and_no_config_gives_is_no_pass(pool, cli):
    copy = pool("idle-will-start")
    assert cli("audit", *copy.options, *HOUR).status == 0
    for given in ([], ["--cm", "/dev/null", "--ap", "/dev/null"]):
        run = cli("audit", "--snapshot", copy.ads, *given, *HOUR)
        assert (run.status, "PREEMPT, " in run.out) == (3, True)


def test_a_config_that_the_slots_do_not_follow_confirms_nothing(pool, cli):
    run = cli("audit", "--snapshot", pool("idle-start-refuses").ads, "/dev/null", *HOUR)
    assert (run.status, "START is that of no config given" in run.out) == (3, True)


def test_one_machine_with_another_policy_is_found(pool, cli):
    copy = pool("idle-fragmented")
    own = {"Preempt": "TooLong", "TooLong": "time() - JobStart > 600", "Machine": '"odd"'}
    copy.edit("slots", '^Name = "slot2@', own)
    run = cli("audit", *copy.options, *HOUR)
    assert (run.status, run.json["causes"]["preempt-expression"]["earliest"]) == (1, 601)
    assert "slot1 on node1" in run.out and "slot2 on odd" in run.out
    assert cli("audit", *copy.options, *HOUR, "--set", "PREEMPT=False").status == 0
