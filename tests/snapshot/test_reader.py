"""The reader of ads, against HTCondor's own library."""

import gzip

import pytest

from protocol_model.errors import BadInput
from protocol_model.inputs.ads import ads_in, read_ads
from protocol_model.inputs.classad.concrete import library

LONG = r"""Cpus = 1
Flag = true
List = { 1,"a",Cpus }
Load = 1.0
MyType = "Machine"
Name = "a \"b\" c\d"
Start = regexp("x\.y",Name) && Cpus > 0

Cpus = -2
MyType = "Machine"
Name = "é"
Start = false

"""


def read(text, size=1 << 20, only=None):
    data = text.encode()
    return list(ads_in((data[n : n + size] for n in range(0, len(data), size)), "f", only))


def as_json():
    ads = library().parseAds(LONG, library().ParserType.Old)
    return "[\n" + "\n,\n".join(ad.printJson() for ad in ads) + "\n]\n"


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_both_forms_give_the_same_ads_in_chunks_of_any_size(size):
    first, second = read(LONG, size)
    assert (first.line, second.line, second.number("cpus")) == (1, 9, -2)
    assert (first.string("name"), second.string("name")) == ('a "b" c\\d', "é")
    assert read(as_json(), size) == [first, second]
    assert read(as_json() * 2, size) == [first, second] * 2


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + LONG.replace("\n", "\r\n"),
        LONG.rstrip(),
        LONG.replace("\n", "\r"),
        "\n\n-- Schedd: a : <127.0.0.1:1>\n" + LONG.replace("\n\n", "\n*** Offset = 0\n"),
        "# a remark\n" + LONG.replace("\n", " \n  ").replace("Cpus =", "CPUS\u00a0="),
    ],
)
def test_a_file_as_people_save_it(saved):
    assert read(saved) == read(LONG)


def test_a_file_may_be_gzipped_but_not_cut(tmp_path):
    (path := tmp_path / "ads.gz").write_bytes(packed := gzip.compress(LONG.encode()))
    assert list(read_ads(path)) == read(LONG)
    path.write_bytes(packed[:-4])
    with pytest.raises(BadInput, match=r"ads\.gz: Compressed file ended"):
        list(read_ads(path))


def test_attributes_that_are_not_asked_for_are_not_parsed():
    assert read("A = 1\nB = (\n\n", only={"a"}) == [{"a": "1"}]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (LONG[: LONG.index("é")], 11),
        (LONG[: LONG.index("Start = false")], 11),
        (LONG[: LONG.index("rt = false")], 12),
        (LONG.replace("Cpus > 0", "Cpus >"), 7),
        (LONG.replace("1.0", "(" * 100_000), 4),
        ('[\n{"A": 1}\n,\n{"A":\n', 5),
        ('[\n{"A": 1}\n', 3),
        ('[\n{"A": "\\/Expr(1 +)\\/"}]', 2),
        ("[\nA = 1;\n]", 2),
        ("A = 1\nB = true C = 2\n\n", 2),
    ],
    ids=range(10),
)
def test_a_cut_or_malformed_file_is_refused_at_its_line(text, line):
    with pytest.raises(BadInput) as refusal:
        read(text, 50_000)
    assert (refusal.value.file, refusal.value.line) == ("f", line)
