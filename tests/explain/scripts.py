"""Short logs, put together line by line from the startd's source for each release."""

import time

BEGINS = 1_800_000_000
ADDRESS = "<192.0.2.1:9618?sock=startd_1>"


def stamp(seconds):
    return time.strftime("%m/%d/%y %H:%M:%S", time.gmtime(BEGINS + seconds))


def log(version, *parts, slot="slot1"):
    """One line a second. `*` is "State change:", `!` has no slot name, and `+N` waits."""
    banner = f"""
        ! ** condor_startd (CONDOR_STARTD) STARTING UP
        ! ** $CondorVersion: {version} Jan 1 2020 $
        ! DaemonCore: command socket at {ADDRESS}"""
    lines, now = [], 0
    for line in "\n".join((banner if version else "", *parts)).splitlines():
        if line := line.strip().replace(
            "* ", "State change: ", not line.strip().startswith("! **")
        ):
            now += int(line) if line.startswith("+") else 1
            if not line.startswith("+"):
                lines.append(f"{stamp(now)} {line[2:] if line[0] == '!' else f'{slot}: {line}'}\n")
    return "".join(lines)


def entries(explanation):
    return [(each.cause, each.evicted) for each in explanation.evictions]


FREE = """
    * IS_OWNER is false
    Changing state: Owner -> Unclaimed"""
CLAIM = """
    Request accepted.
    Remote owner is alice@pool.example
    Changing state: Unclaimed -> Claimed
    * claiming protocol successful"""
OLD_CLAIM = """
    Request accepted.
    Remote owner is alice@pool.example
    * claiming protocol successful
    Changing state: Unclaimed -> Claimed"""
START = """
    Remote job ID is 7.0
    * claim-activation protocol successful
    Changing activity: Idle -> Busy"""
RUNS, OLD_RUNS = FREE + CLAIM + START, FREE + OLD_CLAIM + START
RETIRE = "Changing activity: Busy -> Retiring"
EXPIRE = """
    * claim retirement ended/expired
    Changing state and activity: Claimed/Retiring -> Preempting/Vacating"""
KILL = "Changing state and activity: Claimed/Busy -> Preempting/Killing"
PREEMPT = """
    Preempting claim has correct ClaimId.
    * preempting claim based on user priority
    * claim retirement ended/expired
    Changing state and activity: Claimed/Busy -> Preempting/Vacating"""
WAIT = f"""
    Preempting claim has correct ClaimId.
    * preempting claim based on user priority
    * retiring due to preempting claim
    {RETIRE}"""
DRAINED = """
    * entering Drained state (from unclaimed).
    Changing state and activity: Unclaimed/Idle -> Drained/Retiring"""


def leave(activity="Vacating", starter="* starter exited"):
    return f"""
        {starter}
        * No preempting claim, returning to owner
        Changing state and activity: Preempting/{activity} -> Owner/Idle {FREE}"""


def hand_over(user, job):
    return f"""
        * starter exited
        * preempting claim exists - START is true or undefined
        Remote owner is {user}
        Changing state and activity: Preempting/Vacating -> Claimed/Idle
        * claiming protocol successful {START.replace("7.0", job)}"""


def matched(seconds, job, victim="none", slot="slot1@node1", address=ADDRESS):
    match = f"Matched {job} bob@pool.example <192.0.2.9:9618> preempting {victim} {address} {slot}"
    return f"{stamp(seconds)}       {match}\n"


def cycle(seconds):
    return f"{stamp(seconds)} ---------- Started Negotiation Cycle ----------\n"
