import contextlib

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genred import protocol
from genred.protocol import Change, Heartbeat, Prediction, ProtocolError, Status, decode, encode

EVENTS = [
    Prediction(stream="a", time=1.5, position=2.0, state="music", genre="jazz", confidence=0.5, scores={"jazz": 0.5}),
    Change(stream="a", time=1.5, position=2.0, previous={"state": "music", "genre": None}, title="Ünï"),
    Status(stream="radio-1", time=1.5, position=0.0, health="stalled", detail="no audio"),
    Heartbeat(time=1.5, streams=["a", "b"]),
]
anything = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


def message(event, **changes):
    return [b"", msgpack.packb(protocol.to_map(event) | changes)]


@pytest.mark.parametrize("event", EVENTS)
def test_round_trip(event):
    assert decode(encode(event)) == event


def test_topics_end_with_a_slash():
    assert [encode(event)[0] for event in EVENTS] == [b"prediction/a/", b"change/a/", b"status/radio-1/", b"heartbeat/"]


def test_unknown_kinds_and_fields_are_ignored():
    assert decode(message(EVENTS[0], kind="weather")) is None
    assert decode(message(EVENTS[0], mood="fine")) == EVENTS[0]


@pytest.mark.parametrize(
    "changes", [{"v": 2}, {"stream": "a/b"}, {"state": "party"}, {"time": float("nan")}, {"scores": {"jazz": "1"}}]
)
def test_bad_fields_are_refused(changes):
    with pytest.raises(ProtocolError):
        decode(message(EVENTS[0], **changes))


def test_oversized_events_are_refused():
    with pytest.raises(ProtocolError, match="at most"):
        decode(message(EVENTS[0], title="x" * protocol.MAX_EVENT_BYTES))


@given(st.lists(st.binary(max_size=30), max_size=3))
def test_random_bytes_are_refused(frames):
    with pytest.raises(ProtocolError):
        decode(frames)


@given(st.sampled_from(EVENTS), st.data())
def test_whatever_is_accepted_survives_another_trip(event, draw):
    changed = message(event, **{draw.draw(st.sampled_from(sorted(vars(event)))): draw.draw(anything)})
    with contextlib.suppress(ProtocolError):
        event = decode(changed)
    assert decode(encode(event)) == event
