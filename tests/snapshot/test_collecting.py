"""`snapshot`, against a stand-in for htcondor2 that serves a recorded pool's ads."""

import socket
from types import SimpleNamespace

import pytest

from protocol_model.analyses.snapshot.queries import Queries
from protocol_model.inputs.classad.concrete import library


class Refused(Exception):
    pass


def served(copy, schedds, knobs):
    """Its daemons send the secrets, whatever they are asked for."""
    classad2 = library()

    def ads(file, projection=None):
        found = list(classad2.parseAds((copy.ads / f"{file}.ads").read_text()))
        kept = {*(projection or ()), "args", "environment", "publicclaimid"}
        for ad in found if projection else ():
            for name in [each for each in ad if each.lower() not in kept]:
                del ad[name]
        return found

    def query(kind, constraint=None, projection=None):
        names = {"schedd": schedds, "negotiator": ["cm"]}.get(kind)
        if names is None:
            return ads(kind, projection)
        my_type = kind.replace("schedd", "scheduler")
        return [classad2.ClassAd({"MyType": my_type, "Name": name}) for name in names]

    def schedd(ad):
        if ad["Name"] == "down":
            raise Refused("no route")
        return SimpleNamespace(query=lambda projection, limit=-1: ads("jobs", projection))

    files = {"Startd": "slots", "Submitter": "submitters", "Any": "accounting"}
    return SimpleNamespace(
        AdType=SimpleNamespace(**files, Schedd="schedd", Negotiator="negotiator"),
        Collector=lambda pool: SimpleNamespace(query=query),
        Schedd=schedd,
        Negotiator=lambda ad: SimpleNamespace(getPriorities=lambda: ads("userprio")),
        RemoteParam=lambda ad: knobs,
        HTCondorException=Refused,
    )


@pytest.fixture
def collect(tmp_path):
    def into_a_folder(copy, schedds=("up",), **knobs):
        knobs |= {"NEGOTIATOR_SLOT_CONSTRAINT": "Not defined", "SEC_PASSWORD_FILE": "/secret"}
        found = Queries(served(copy, list(schedds), knobs), "").collected()
        (folder := tmp_path / "collected").mkdir()
        for name, text in found.files.items():
            (folder / name).write_text(text)
        return found, ["--snapshot", folder, "--format", "json"]

    return into_a_folder


def test_it_follows_references_and_stores_no_secret(pool, collect, cli):
    copy = pool("idle-concurrency-limit")
    copy.edit("slots", "Start", {"Start": "Fits", "Fits": 'TARGET.Project == "x"', "Unread": 1})
    copy.edit("jobs", "Args", {"Project": '"x"', "Environment": '"TOKEN=1"'})
    copy.edit("jobs", "Args", {"HoldReason": '"Failed to execute a with arguments token=2: why"'})
    found, options = collect(copy, MATLAB_LIMIT="2")
    stored = "".join(found.files.values()).lower()
    assert not [
        word for word in ("token=", "args", "claimid", "secret", "unread") if word in stored
    ]
    run = cli("why", "2.0", *options)
    assert (run.status, run.json["reasons"][0]["code"]) == (0, "concurrency-limit")
    assert run.json["suggestions"][0]["set"] == ["MATLAB_LIMIT=3"]


def test_a_policy_that_reads_what_is_not_stored_is_unknown(pool, collect, cli):
    copy = pool("idle-will-start")
    copy.edit("slots", "Start", {"Start": 'TARGET.Args == "3600"'})
    run = cli("why", "2.0", *collect(copy)[1])
    assert (run.status, "did not store it" in run.json["doubts"][0]) == (3, True)


def test_a_schedd_that_does_not_answer_is_named_then_and_later(pool, collect, cli):
    found, options = collect(pool("idle-will-start"), ["up", "down"])
    assert found.silent == {"down": "no route"}
    assert "the schedd down did not answer" in cli("why", "2.0", *options).json["doubts"][0]


def test_a_collector_that_does_not_answer_is_bad_input(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CONDOR_CONFIG", "ONLY_ENV")
    monkeypatch.setenv("_CONDOR_NO_DNS", "true")
    monkeypatch.setenv("_CONDOR_NETWORK_INTERFACE", "127.0.0.1")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # It does not listen, so a connection is refused.
        collector = f"127.0.0.1:{ours.getsockname()[1]}"
        run = cli("snapshot", "--out", tmp_path / "out", "--pool", collector)
    assert (run.status, f"the collector {collector} did not answer" in run.err) == (2, True)
    assert not (tmp_path / "out").exists()
