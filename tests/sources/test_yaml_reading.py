"""YAML is read as Kubernetes reads it, and refused quickly past the limits."""

import random

import pytest
import yaml

from lads._sources.text import decode, line_before
from lads._sources.yaml_documents import documents, load_documents
from lads._sources.yaml_writer import to_yaml
from lads._values.errors import InputError


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("no", False), ("On", True), ("y", True), ("'no'", "no"), ("nO", "nO"), ("0755", 493), ("0o17", 15),
        ("0x1F", 31), ("1_000", 1000), ("089", 89), ("1e3", 1000), ("1.10", 1.1), ("12:30", "12:30"), ("~", None),
        ("2024-01-02", "2024-01-02"), ("2024-01-02T03:04:05Z", "2024-01-02T03:04:05Z"), ("=", "="), ("", None),
        ("!!str 5", "5"), ("!Ref x", "x"), ("500m", "500m"), ("a\tb\t# tabs", "a\tb"), ("\tb", "b"), ("1e999", "1e999"),
        ("[a:, {b: c:}]", ["a:", {"b": "c:"}]), ("|\n \n    x", "\nx\n"), ("a\n  \tb", "a b"),
        ("|\n  last line", "last line\n"),
    ],
)  # fmt: skip
def test_scalars(written, value):
    [document] = load_documents(f"key: {written}", "f")
    assert (document["key"], type(document["key"])) == (value, type(value))


def test_keys_are_strings_and_merges_apply_in_order():
    [data] = load_documents("a: &a {x: 1, z: 1}\nb: {z: 0, <<: *a, x: 2}\n80: web\non: push\n", "f")
    assert data == {"a": {"x": 1, "z": 1}, "b": {"x": 2, "z": 1}, "80": "web", "true": "push"}


def test_json_is_read_with_its_places_whatever_yaml_thinks_of_it():
    [document] = documents('\t{"a": "\\ud83d\\ude00 \\\\ud83d",\n\t"b":[1]}\n\t', "f")
    assert (document.data(), document.locate(("b",)).line) == ({"a": "\U0001f600 \\ud83d", "b": [1]}, 2)


def test_empty_documents_are_left_out():
    assert load_documents("%YAML 1.1\n---\n# none\n---\na: 1\n...\n--- # next\nb: 2\n---", "f") == [{"a": 1}, {"b": 2}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_encodings(encoding):
    assert decode("a: café\r\nb: 1\r\n".encode(encoding)) == "a: café\nb: 1\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\n---\nb:\n  c: 1\n d: 2\n", "f:5: "),
        ("a: 1\nb: 2\na: 3\n", "f:3: the key a is already set on line 1"),
        ('{"a": 1,\n "a": 2}', "f:2: the key a"),
        ("a:\n\tb: 1\n", "f:2: .*a tab as indentation"),
        ("a:\xa01\nb: 2\n", "line 1 has a no-break space"),
        ("```yaml\na: 1\n```\n", "line 1 has a Markdown fence"),
        ("a: 1\nb: 'open\nc: 2\n", "f:2: "),
        ("a: {{ name }}\n", "f:1: .*needs quotes"),
        ("a: &a [*a]\n", "f:1: the alias"),
        ("a: \x1b[0m\n", "f:1: "),
        ("[" * 5000 + "]" * 5000, "nested more than 100"),
        ("[" * 200 + "]" * 200, "nested more than 100"),
    ],
    ids=range(12),
)
def test_errors_name_the_line(text, message):
    with pytest.raises(InputError, match=message):
        load_documents(text, "f")


@pytest.mark.parametrize("header", ["|", "|-", "|+", "|2"])
def test_a_long_block_of_text_is_read_as_another_parser_reads_it(header):
    lines = random.Random(header).choices(["  one", "  two: # x", "    deeper", "", " ", "   ", "  \ttab"], k=300)
    text = "\n".join((f"log: {header}", "  first", *lines, *["  many"] * 2500, "", "next: 1\n"))
    assert load_documents(text, "f") == [yaml.safe_load(text)]


def test_only_a_replaced_line_has_one_before_it():
    assert [line_before("a\n b\nc\n", "new\na\n x\nc\n", number) for number in (1, 2, 3)] == ["", "", "b"]


def test_shown_data_reads_back_the_same():
    data = {"on": ["no", "0755", "", "a: b", "12:30", None], "text": "one\n two\n", "empty": {}, "n": [{"a": [[1.5]]}]}
    assert load_documents(to_yaml(data), "f") == [data]
