"""Fixed values for what HTCondor would detect or draw, so that every run gives the same answer."""

CORES, MEMORY, MACHINE = "detected cores", "detected memory", "the machine"
RANDOM, ENVIRONMENT, TEMPLATE = "$RANDOM", "$ENV", "a template"

DETECTED = {
    CORES: {"DETECTED_CORES": "4", "DETECTED_CPUS": "4", "DETECTED_PHYSICAL_CPUS": "4"},
    MEMORY: {"DETECTED_MEMORY": "16384"},
    MACHINE: {
        "HOSTNAME": "this-host",
        "FULL_HOSTNAME": "this-host.invalid",
        "FILESYSTEM_DOMAIN": "this-host.invalid",
        "UID_DOMAIN": "this-host.invalid",
        "IP_ADDRESS": "192.0.2.1",
        "IPV4_ADDRESS": "192.0.2.1",
        "IPV6_ADDRESS": "2001:db8::1",
        "IP_ADDRESS_IS_IPV6": "false",
        "ARCH": "X86_64",
        "UNAME_ARCH": "x86_64",
        "OPSYS": "LINUX",
        "OPSYSLEGACY": "LINUX",
        "UNAME_OPSYS": "Linux",
        "OPSYSNAME": "Linux",
        "OPSYSSHORTNAME": "Linux",
        "OPSYSLONGNAME": "Linux",
        "OPSYSANDVER": "Linux9",
        "OPSYSMAJORVER": "9",
        "OPSYSVER": "900",
        "UTSNAME_SYSNAME": "Linux",
        "UTSNAME_NODENAME": "this-host",
        "UTSNAME_RELEASE": "0",
        "UTSNAME_VERSION": "0",
        "UTSNAME_MACHINE": "x86_64",
        "TILDE": "/nonexistent",
        "USERNAME": "condor",
        "CondorIsAdmin": "true",
        "REAL_UID": "0",
        "REAL_GID": "0",
        "PID": "2",
        "PPID": "1",
    },
}
DETECTED_KNOBS = frozenset(name.upper() for group in DETECTED.values() for name in group)
