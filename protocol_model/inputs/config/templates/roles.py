"""The templates that start daemons, and those for security, whose values bear on no answer."""

from functools import partial

from protocol_model.history.release import Version
from protocol_model.inputs.config.templates.registry import (
    Settings,
    Use,
    adds,
    declare,
    sets,
    template,
    touches,
)

_STRONG = "SEC_DEFAULT_AUTHENTICATION SEC_DEFAULT_ENCRYPTION SEC_DEFAULT_INTEGRITY"
_ALLOW = "ALLOW_ADMINISTRATOR ALLOW_DAEMON ALLOW_NEGOTIATOR ALLOW_READ ALLOW_WRITE"
_RECOMMENDED = f"{_STRONG} {_ALLOW} SECURITY_MODEL SEC_READ_AUTHENTICATION"
_TOKENS = f"{_RECOMMENDED} TRUST_DOMAIN SEC_READ_AUTHENTICATION_METHODS"
_CREDENTIALS = "AUTO_INCLUDE_CREDD_IN_DAEMON_LIST SEC_CREDENTIAL_DIRECTORY"
_RUNTIME = "ALLOW_CONFIG SETTABLE_ATTRS_CONFIG"

_PLAIN: list[tuple[str, Version, str, str]] = [
    # The template, its first version, the daemons that it starts, and knobs that it sets.
    ("ROLE:CentralManager", (8, 1, 3), "COLLECTOR NEGOTIATOR", ""),
    ("ROLE:Execute", (8, 1, 6), "STARTD", ""),
    ("ROLE:Submit", (8, 1, 6), "SCHEDD", ""),
    ("ROLE:get_htcondor_central_manager", (8, 9, 12), "COLLECTOR NEGOTIATOR", _TOKENS),
    ("ROLE:get_htcondor_execute", (8, 9, 12), "STARTD", _TOKENS),
    ("ROLE:get_htcondor_submit", (8, 9, 12), "SCHEDD", _TOKENS),
    ("FEATURE:Adstash", (8, 9, 12), "ADSTASH", "ADSTASH_SCHEDD_HISTORY"),
    ("FEATURE:Ganglia", (23, 1, 0), "GANGLIAD", ""),
    ("FEATURE:Krb", (8, 9, 7), "CREDMON_KRB", f"{_CREDENTIALS}_KRB"),
    ("FEATURE:Librarian", (25, 11, 0), "LIBRARIAN", "USING_LIBRARIAN"),
    ("FEATURE:OAuth", (8, 9, 7), "CREDMON_OAUTH", f"{_CREDENTIALS}_OAUTH"),
    ("FEATURE:PelicanCache", (23, 8, 0), "PELICANCACHE", "STARTD_ENVIRONMENT"),
    ("SECURITY:FIPS", (9, 0, 2), "", f"{_STRONG} SEC_DEFAULT_CRYPTO_METHODS"),
    ("SECURITY:get_htcondor_idtokens", (8, 9, 12), "", _TOKENS),
    ("SECURITY:Host_Based", (8, 1, 6), "", _ALLOW),
    ("SECURITY:Recommended", (23, 10, 0), "", _RECOMMENDED),
    ("SECURITY:Recommended_v9_0", (8, 9, 12), "", _RECOMMENDED),
    ("SECURITY:Recommended_v24_0", (24, 0, 0), "", _RECOMMENDED),
    ("SECURITY:Strong", (8, 1, 6), "", _STRONG),
    ("SECURITY:User_Based", (8, 1, 6), "", _RECOMMENDED),
    ("SECURITY:With_Authentication", (8, 1, 6), "", _STRONG.replace("SEC_DEFAULT_ENCRYPTION", "")),
]


def _plain(daemons: str, knobs: str, use: Use) -> Settings:
    return [*(adds("DAEMON_LIST", daemons) if daemons else ()), *touches(knobs)]


for _name, _since, _daemons, _knobs in _PLAIN:
    declare(_name, partial(_plain, _daemons, _knobs), _since)


@template("ROLE:Personal", (8, 1, 3), modelled_from=(8, 1, 6))
def _personal(use: Use) -> Settings:
    return sets(
        DAEMON_LIST="MASTER COLLECTOR NEGOTIATOR STARTD SCHEDD",
        CONDOR_HOST="127.0.0.1",
        COLLECTOR_HOST="$(CONDOR_HOST):0",
        RunBenchmarks=0,
    )


@template("FEATURE:Remote_Runtime_Config", (8, 1, 6))
def _runtime_config(use: Use) -> Settings:
    return [*sets(ENABLE_RUNTIME_CONFIG=True), *touches(_RUNTIME)]


@template("FEATURE:Remote_Config", (8, 1, 6))
def _remote_config(use: Use) -> Settings:
    yield from sets(ENABLE_PERSISTENT_CONFIG=True, PERSISTENT_CONFIG_DIR="$(SPOOL)")
    yield from _runtime_config(use)


@template("FEATURE:ChildCollector", (8, 7, 9))
def _child_collector(use: Use) -> Settings:
    number, port = use.argument(1), use.argument(2)
    child = f"COLLECTOR{number}"
    yield child, "$(COLLECTOR)"
    yield f"{child}_ARGS", f"-p {port}" if port else f"-sock collector{number}"
    yield f"{child}.COLLECTOR_NAME", f"Collector{number}"
    yield f"{child}.CONDOR_VIEW_HOST", "$(TOP_COLLECTOR_HOST)"
    yield "TOP_COLLECTOR_HOST", "$(COLLECTOR_HOST)"
    yield from adds("DAEMON_LIST", child)


# A config that uses one of these is not read in full.
for _name in ("CollectorNode", "HAD", "HADFixedPort", "HADReplication", "HADSharedPort"):
    declare(f"EXPERIMENTAL:{_name}", None, (8, 5, 6))
declare("EXPERIMENTAL:Async_Stageout", None, (8, 1, 6), until=(10, 2, 0))
declare("ROLE:Checkpoint", None, (8, 7, 10), until=(8, 9, 7))
