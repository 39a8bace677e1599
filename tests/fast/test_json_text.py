"""Editing JSON as text."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heal_check.errors import UsageError
from heal_check.install import json_text

VALUES = st.recursive(
    st.none() | st.integers() | st.text('a/*",]}\\\né'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('ab"'), inner, max_size=3),
    max_leaves=6,
)


@given(
    st.dictionaries(st.text("ab/"), VALUES, max_size=3), VALUES, st.sampled_from([None, 2, "\t"])
)
def test_a_member_can_be_added_and_removed_in_any_layout(settings, value, indent):
    document = json_text.Document(json.dumps(settings, indent=indent).encode())
    document.set(["new"], [1])
    document.append(["new"], value)
    assert json.loads(document.data()) == settings | {"new": [1, value]}
    document.remove(["new"])
    assert json.loads(document.data()) == settings


@pytest.mark.parametrize(
    "original",
    [
        b'{\n  "a": 1 // One.\n}\n',
        b'// Top.\n{\n  /* "b": 2, */\n  "a": "http://x"\n}\n',
        b'{\r\n    "a": 1\r\n}\r\n',
        b'{\n  "a": 1,\n}\n// The end.',
    ],
)
def test_comments_and_line_endings_stay(original):
    document = json_text.Document(original)
    document.set(["new"], {"x": 1})
    assert json_text.load("f", document.data()) == json_text.load("f", original) | {"new": {"x": 1}}
    document.remove(["new"])
    assert document.data() == original


@pytest.mark.parametrize(("data", "reason"), [(b"{\n\n[", "line 3"), (b"[]", "a JSON object")])
def test_a_bad_file_is_named_with_its_fault(data, reason):
    with pytest.raises(UsageError, match=rf"settings\.json.*{reason}"):
        json_text.load("settings.json", data)
