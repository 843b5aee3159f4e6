"""Names each job's user in one way, whichever logs tell of its runs."""

from collections import defaultdict
from collections.abc import Sequence

from protocol_model.analyses.explain.accounts import Account
from protocol_model.analyses.explain.matches import Matches
from protocol_model.analyses.explain.results import Party, Run
from protocol_model.inputs.logs.parts import Kind


def submitters(accounts: Sequence[Account], matches: Matches) -> dict[str, str]:
    """By job and by cluster. A StartLog has only the owner, and a SchedLog leaves out the domain.

    An id that has two submitters is of two schedds, and has no entry.
    """
    named: dict[str, set[str]] = defaultdict(set)
    domains: set[str] = set()
    for records in matches.records.values():
        for record in records:
            named[record.job].add(record.submitter)
    for account in accounts:
        for run in account.runs:
            if run.job and run.user and account.kind is Kind.START:
                domains.add(run.user.partition("@")[2])
            elif run.job and run.user:
                named[run.job].add(run.user)
    elsewhere = set(named)
    for account in accounts:
        for job in account.users.keys() - elsewhere:
            named[job].add(account.users[job])
        for run in account.runs if account.users else ():
            run.user = run.user or account.users.get(run.job or "")
    for job in list(named):
        named[job.partition(".")[0]] |= named[job]
    whole = {
        name.partition("@")[0]: name for names in named.values() for name in names if "@" in name
    }
    suffix = f"@{domains.pop()}" if len(domains) == 1 and "" not in domains else ""
    found = {
        key: {name if "@" in name else whole.get(name, name + suffix) for name in names}
        for key, names in named.items()
    }
    return {key: names.pop() for key, names in found.items() if len(names) == 1}


def rename(runs: Sequence[Run], names: dict[str, str]) -> None:
    """A log that names no user takes the name from the job's other runs."""
    owners: dict[str | None, str] = {run.job: run.user for run in runs if run.user and run.job}

    def name(job: str | None, logged: str | None) -> str | None:
        return (job and (names.get(job) or names.get(job.partition(".")[0]))) or logged

    for run in runs:
        run.user = name(run.job, run.user or owners.get(run.job))
        if run.gainer:
            run.gainer = Party(run.gainer.job, name(run.gainer.job, run.gainer.user))
