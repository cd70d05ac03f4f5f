"""No message, however wrong, raises anything or harms the next."""

import json

from hypothesis import given
from hypothesis import strategies as st

from inputs.fuzz import MESSAGES, TOPICS, as_bytes, feed

odd = st.sampled_from([1e308, -1e308, 10**400, 0, -1, 7.3e9, "", "\ud800", "\0", "x" * 300, "1970-01-01", "9" * 5000])
scalars = odd | st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8)
keys = st.sampled_from(["time", "node", "v", "t", "n", "id", "Id", "", "\ud800"]) | st.text(max_size=5)
anything = st.recursive(
    scalars, lambda each: st.lists(each, max_size=3) | st.dictionaries(keys, each, max_size=3), max_leaves=5
)


def spoil(draw, document):
    """Replaces or adds one field, at any depth."""
    if isinstance(document, dict) and document and draw(st.integers(0, 9)):
        key = draw(st.sampled_from(list(document)) | st.sampled_from(list(document)) | keys)
        return document | {key: spoil(draw, document.get(key))}
    if isinstance(document, list) and draw(st.integers(0, 9)):
        return [spoil(draw, each) for each in document]
    return draw(odd | anything)


@st.composite
def spoilt_messages(draw):
    return [(topic, json.dumps(spoil(draw, payload)).encode()) for topic, payload in MESSAGES]


def test_the_samples_are_sound():
    assert feed([(topic, as_bytes(payload)) for topic, payload in MESSAGES if topic != "line"])["bad_messages"] == 0


@given(spoilt_messages())
def test_a_wrong_field_anywhere(messages):
    assert feed(messages)["messages"] == len(messages) + 1


@given(st.binary(max_size=60))
def test_any_bytes_anywhere(payload):
    counters = feed([(topic, payload) for topic in TOPICS])
    assert counters["bad_messages"] > 0 or not payload.strip()
