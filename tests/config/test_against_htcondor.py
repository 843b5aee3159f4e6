"""Judged by HTCondor's own parser: that of the htcondor package, and condor_config_val."""

import json
import random
import re
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest

from protocol_model.history.defaults import defaults
from protocol_model.history.release import NEWEST, Release
from protocol_model.inputs.config import read_config
from protocol_model.inputs.config.source import Source
from protocol_model.inputs.config.templates.registry import TEMPLATES

JUDGE = """
import json, os, sys, htcondor2
answers = []
for path, subsystem, knobs in json.load(sys.stdin):
    os.environ["CONDOR_CONFIG"] = path
    htcondor2.set_subsystem(subsystem, getattr(htcondor2.SubsystemType, subsystem.title()))
    htcondor2.reload_config()
    answers.append({})
    for knob in knobs:
        htcondor2.param["JUDGED"] = f"[$({knob})]"
        answers[-1][knob] = htcondor2.param["JUDGED"][1:-1].strip() or None
print(json.dumps(answers))
"""
ALONE = {"_CONDOR_NO_DNS": "true", "_CONDOR_USER_CONFIG_FILE": ""}

TRICKY = r"""
[section]
use POLICY : Desktop
use POLICY : Limit_Job_Runtimes(3 * $(HOUR)), Hold_If_Memory_Exceeded
START = ($(START)) && \
# a comment inside \
   Owner != "nobody"
CUT = 1 + \
# a comment that ends the line
STARTD.RANK = $(RANK:7) + 1
NEGOTIATOR.PREEMPT = never seen
OLD_STYLE : 3
TWO words = 4
LIST = a, b, c
LIST +,= d
START +&&= true
PICK = $CHOICE(1, LIST) $CHOICE(0,x,y) $INT(HOUR) $SUBSTR(LIST, 0, 1) $SUBSTR(LIST,-4,-1)
KEPT = $(DOLLAR)x $(DOLLAR)(LIST) $$(Memory) $$([$(HOUR)]) $(NOTHING:1+2) $UNKNOWN(x) $(A B)
NAME = LIST
INDIRECT = $($(NAME)) $(NOTHING:$(NAME)) $($(NAME):$(KEPT))
$(NAME)_TOO = 5
SUM = 7 / 2.0
WORDS = strcat("a", "b")
NUMBERS = $INT(SUM,%04d) $REAL(SUM) $REAL(HOUR,%.0f) $REAL(SUM,%.2f) $EVAL(SUM) $EVAL(1<2)
STRINGS = $STRING(WORDS) $STRING(NAME,%6s) $EVAL(WORDS) $EVAL(NAME)
FILE = "/a/b/c.tar.gz"
PARTS = $F(FILE) $Fp(FILE) $Fd(FILE) $Fddb(FILE) $Fn(FILE) $Fx(FILE) $Fxb(FILE) $Fqnx(FILE) \
  $Fpn(FILE) $Fqa(FILE) $Fdnx(FILE) $BASENAME(FILE) $BASENAME(FILE,.tar.gz) $DIRNAME(FILE)
LINES @=end
  one
  # gone
  include : is only text here
@end
if $(IsStartd)
  WHO = startd
elif defined LIST
  WHO = other
endif
if version >= 8.2
  MODERN = yes
endif
if defined use POLICY:Desktop
  KNOWN = yes
endif
AUTO_USE_FEATURE_PartitionableSlot = $(IsStartd)
"""
ARGUMENTS = {
    "PREEMPT_IF$": ["(TEST)"],
    "WANT_HOLD_IF": ["(TEST, 7, too long, by far)"],
    "CRONHOOK": ["(STARTD_CRON, job, 60, /bin/probe)", "(SCHEDD_CRON, job, 60, /bin/probe, -x)"],
    "CRON": ["(job, 60, /bin/probe)"],
    ":MONITOR": ["(A, Periodic, 5, /bin/probe, SUM:A, PEAK:B)"],
    "USERMAP|ASSIGN": ["(A, true, map, /no/map)", "(A, false, map)"],
    "DESKTOP_|HOURS": ["", "(7, 19)", "(7, 19, 2)"],
    "SLOT": ["", "(2, cpus=2, memory=50%)"],
    "RUNTIME": ["", "(2 * $(HOUR))"],
    "CHILD": ["(2)", "(3, 9620)"],
    "": [""],
}


def by_the_package(questions):
    run = subprocess.run(
        [sys.executable, "-c", JUDGE],
        input=json.dumps([(str(path), *rest) for path, *rest in questions]),
        env=ALONE,
        capture_output=True,
        text=True,
    )
    assert not run.returncode, run.stderr
    return json.loads(run.stdout)


def decided(config, daemon):
    return [knob for knob in config.names(daemon) if not config.depends_on(knob, daemon)]


def agree_with_the_package(paths, daemons=("STARTD",)):
    configs = {path: read_config([path], release=version("htcondor")) for path in paths}
    questions = [(path, d, decided(configs[path], d)) for path in paths for d in daemons]
    for (path, daemon, knobs), real in zip(questions, by_the_package(questions), strict=True):
        ours = {knob: configs[path].get(knob, daemon) for knob in knobs}
        assert ours == real, (path, daemon)


@pytest.fixture(scope="module")
def config_val():
    tool = shutil.which("condor_config_val")
    if not tool:
        pytest.skip("HTCondor is not installed")

    def run(path, *arguments):
        environment = ALONE | {"CONDOR_CONFIG": str(path)}
        return subprocess.check_output([tool, *arguments], env=environment, text=True)

    return run


def random_config(seed):
    """A knob refers only to itself and to earlier letters, so there is no cycle."""
    draw = random.Random(seed)

    def text(names, depth=0):
        name = draw.choice([*names, "UNSET", "HOUR"]).swapcase()
        default = text(names[:-1], 1) if not depth else "d"
        forms = [f"$({name})", f"$({name})", f"$$({name})", "x", "$(DOLLAR)"]
        forms += [f"$({name}:{default})", "1 + 2", "(y)"] * (not depth)
        forms += [f"$SUBSTR({each},1,3)" for each in names[:-1][:1] if not depth]
        return " ".join(draw.choices(forms, k=draw.randint(0, 3)))

    def block(depth):
        for _ in range(draw.randint(1, 8 >> depth)):
            names = "ABCDE"[: draw.randint(1, 5)]
            knob = draw.choice(["", "", "STARTD.", "schedd.", "OWN."]) + names[-1]
            form = draw.random()
            if form < 0.25 and depth < 2:
                tests = [f"defined {names[-1]}", "$(IsStartd)", "version > 9.0", "0", "$(UNSET)"]
                for keyword in ["if", *["elif"] * draw.randint(0, 2)]:
                    yield f"{keyword} {draw.choice(['', '!'])}{draw.choice(tests)}"
                    yield from block(depth + 1)
                yield from ["else", *block(depth + 1)] * draw.randint(0, 1)
                yield "endif"
            elif form < 0.35:
                yield f"{knob} @=e\n  {text(names)} .\n  # no\n  {text(names)} .\n@e"
            elif form < 0.5:
                yield f"  {knob} = {text(names)} . \\\n   {text(names)} ."
            else:
                yield f"{knob}{draw.choice(['=', ' = '])}{text(names)}"

    return "\n".join(["A = abcdef", *block(0), *block(0), ""])


def template_uses(release):
    for name, template in TEMPLATES.items():
        if template.body and template.is_in(release):
            choices = next(each for key, each in ARGUMENTS.items() if re.search(key, name))
            yield from (f"TEST = x > 1\nuse {name}{arguments}\n" for arguments in choices)


@pytest.mark.parametrize("include", [False, True])
def test_the_config_language(write, include):
    path = write("tricky.conf", TRICKY)
    if include:
        path = write("top.conf", f"PART = {path}\nif True\n include : \\\n $(PART)\nendif\n")
    assert {"WHO", "PICK", "SLOT_TYPE_1", "PREEMPT"} < set(
        decided(read_config([path], release=NEWEST), "STARTD")
    )
    agree_with_the_package([path], ["STARTD", "SCHEDD"])


def test_random_configs(write):
    paths = [write(f"{seed}.conf", random_config(seed)) for seed in range(150)]
    agree_with_the_package(paths, ["STARTD", "SCHEDD"])


def test_the_recordings_configs(recordings):
    paths = sorted(recordings.glob("basic/*/condor_config"))
    assert paths
    agree_with_the_package(paths[::4])


def test_the_policy_templates(write):
    uses = [text for text in template_uses(NEWEST) if "POLICY" in text or "SLOT" in text]
    agree_with_the_package([write(f"{n}.conf", text) for n, text in enumerate(uses)])


def test_random_configs_under_a_local_name(write, config_val):
    for seed in range(200, 230):
        path = write("main.conf", f"{random_config(seed)}OWN = $(STARTD)\nALL = ")
        path.write_text(path.read_text() + "<$(A)|$(B)|$(C)|$(D)|$(E)>\n")
        real = config_val(path, "-subsystem", "STARTD", "-local-name", "OWN", "ALL")
        assert read_config([path]).get("ALL", "OWN") == real.strip(), seed


def test_a_real_dump_has_the_defaults_of_the_release_that_it_states(write, config_val):
    dump = read_config([write("dump", config_val("/dev/null", "-dump"))])
    assert dump.states_release and not dump.skipped
    plain = read_config([], release=dump.release)
    knobs = [knob for knob in dump.names() if dump.raw(knob) and knob in defaults(dump.release)]
    assert len(knobs) > 700
    differ = {k for k in knobs if dump.raw(k).split() != plain.raw(k).split()}
    by_the_build = re.compile("NO_DNS|HAVE_.*|.*_PLATFORM|.*_METHODS")
    assert not {k for k in differ if not plain.depends_on(k) and not by_the_build.fullmatch(k)}


def test_templates_set_what_the_real_ones_set(write, config_val):
    """Those for security and credentials are held only to the daemons that they start."""
    release = Release.parse(config_val("/dev/null", "CONDOR_VERSION"))

    def dumped(path):
        lines = Source(path, config_val(path, "-dump"), release).lines
        return {line.name.upper(): line.value for line in lines if "PID" not in line.name}

    stock = dumped(write("main.conf", ""))
    for text in template_uses(release):
        path = write("main.conf", text)
        ours, real = read_config([path], release=release), dumped(path)
        changed = {knob for knob in real if real[knob] != stock.get(knob)}
        if re.search("SECURITY|GET_HTCONDOR|KRB|OAUTH|PELICANC|CHILD", text):
            changed = set()
        for knob in {*changed, *map(str.upper, ours.names())}:
            if "a template" not in ours.depends_on(knob):
                words = [re.findall(r"[^\s,]+", raw or "") for raw in (ours.raw(knob), real[knob])]
                assert words[0] == words[1], (text, knob)
