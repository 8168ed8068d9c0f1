"""Edits that touch only what differs."""

import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reran_core.documents import parse_document
from reran_core.documents.edit import encode_like, with_value
from tests.core.documents.strategies import LEAVES, OBJECTS


@st.composite
def styled(draw, value):
    """The value as JSON with comments, blanks and trailing commas wherever they may stand."""

    def gap():
        return draw(st.sampled_from(["", "", " ", "\n  ", "\r\n\t", " // c,]\n", "/* c */"]))

    def write(value):
        if not isinstance(value, dict | list):
            return json.dumps(value)
        is_object = isinstance(value, dict)
        parts = (
            [f"{json.dumps(k)}:{gap()}{write(v)}" for k, v in value.items()]
            if is_object
            else map(write, value)
        )
        body = ",".join(gap() + part + gap() for part in parts)
        body += draw(st.sampled_from(["", ","])) if value else ""
        return ("{%s}" if is_object else "[%s]") % (body + gap())

    return write(value)


@given(OBJECTS.flatmap(styled), OBJECTS)
def test_an_edit_reaches_any_value_from_any_text(text, value):
    edited = parse_document(with_value(text, value), "f.jsonc").value
    assert json.dumps(edited, sort_keys=True) == json.dumps(value, sort_keys=True)


@given(st.lists(LEAVES).flatmap(styled), st.lists(LEAVES))
def test_editing_a_list_keeps_every_comment(text, value):
    edited = with_value(text, value)
    assert parse_document(edited, "f.jsonc").value == value
    assert [edited.count(c) for c in ("// c,]", "/* c */")] == [text.count(c) for c in ("// c,]", "/* c */")]


@pytest.mark.parametrize(
    "text",
    [
        '{\n  "list": [\n    1\n  ],\n  "z": 1\n}\n',
        '{\r\n\t"list": [],\r\n\t"z": 1.50\r\n}',
        '{"list":[1],"z":"\\u00e9"}',
        '{ "list": [ 1, 2 ] }\n',
        '// top\n{\n    "list": [1, /* one */], // why\n    "z": 1, // last\n}\n',
        '{\n  "list": [\n    // none yet\n  ],  \n  "z": 1  \n\n  // end\n}',
    ],
)
def test_adding_and_then_removing_gives_the_original_text(text):
    value = parse_document(text, "f.jsonc").value
    larger = {**value, "list": [*value["list"], {"a": [1]}], "new": {"b": ["é"]}}
    edited = with_value(text, larger)
    assert parse_document(edited, "f.jsonc").value == larger
    assert with_value(edited, value) == text


def test_additions_follow_the_files_indentation_and_line_ends():
    edited = with_value('{\r\n\t"a": 1 // why\r\n}', {"a": 1, "b": [2]})
    assert edited == '{\r\n\t"a": 1, // why\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}'


def test_the_encoding_survives():
    assert encode_like(codecs.BOM_UTF8 + b"{}", "é") == "é".encode("utf-8-sig")
    assert encode_like(codecs.BOM_UTF16_BE + b"\0{", "é") == b"\xfe\xff\0\xe9"
