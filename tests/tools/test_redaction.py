"""A masked response keeps its shape, and nothing of its user's."""

import json
import re
from base64 import b64decode, b64encode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import SITES
from harness.captures import ANSWERS, path_of
from tabwire.sites.catalog import site_named
from tabwire.sites.saved import read_saved
from tabwire_standin.gemini.framing import channel_frame
from tabwire_standin.gemini.messages import Repeated, to_array, to_protobuf

PERSONAL = (
    "someone@example.org",
    "203.0.113.77",
    "张三",
    "Alice Smith",
    "https://example.org/a?sig=S3cret",
    "13800138000",
)
ERRORS = [("gemini", "stream_error_1100.txt"), ("gemini", "stream_http400.txt")]
KEYS = ("text", "content", "event_data", "v", "p", "o", "type", "status", "message", "code", "token", "user_id")

leaves = st.sampled_from([*PERSONAL, 13800138000, 39.9042, None, True, 1, "\ud800"])
values = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from([*KEYS, *PERSONAL]), inner, max_size=4)
        | inner.map(json.dumps)
    ),
    max_leaves=12,
)
frames = st.sampled_from(
    [
        lambda text: text,
        lambda text: f"event: STREAM_CHUNK\ndata: {text}\n\n",
        lambda text: f"id: {text}\r\n: {text}\r\nevent: {text}\r\n",
        lambda text: f")]}}'\n\n{len(text)}\n{text}\n",
        lambda text: f')]}}\'\n[["wrb.fr",null,{json.dumps(text)}]]\n',
        lambda text: f"{len(text) + 6}\n[[1,{text}]]",
    ]
)


def shape(site, body):
    reply = read_saved(site_named(site), [body])
    error = reply.error and (reply.error.reason, reply.error.code, reply.error.step)
    return reply.ack and bool(reply.ack.conversation_id), len(reply.text), len(reply.thinking), reply.finish, error


@pytest.mark.parametrize(("site", "name"), [*(answer[:2] for answer in ANSWERS), *ERRORS])
def test_a_masked_recording_decodes_as_the_recording_does(site, name):
    body = path_of(site, name).read_bytes()
    masked = site_named(site).redact(body)

    assert shape(site, masked) == shape(site, body)
    assert set(read_saved(site_named(site), [masked]).text) <= {"x"}
    assert not re.search(rb"(?i)hello|alice|exampleland|192\.0\.2|REDACTED|[1-9][0-9]{9}|[\x80-\xff]", masked)


@pytest.mark.parametrize("site", SITES)
@settings(max_examples=150)
@given(value=values, frame=frames, cut=st.none() | st.integers(0, 120))
def test_nothing_personal_survives_in_any_place_or_shape(site, value, frame, cut):
    body = frame(json.dumps(value, ensure_ascii=False)).encode(errors="replace")[:cut]

    masked = site_named(site).redact(body).decode()

    assert not re.search(r"someone|example|203\.0|张|Alice|Smith|S3cret|1380013|9042", masked)


@pytest.mark.parametrize("site", SITES)
@given(data=st.binary(max_size=60), frame=frames)
def test_any_bytes_can_be_masked(site, data, frame):
    for body in (data, frame(json.dumps([b64encode(data).decode()])).encode(), frame("[" * 3000).encode()):
        assert site_named(site).redact(body).isascii()


@pytest.mark.parametrize("text", ["Dear Alice Smith, 你好", "\nAlice", "\n\x05Alice", "hi"])
@pytest.mark.parametrize("encode", [to_array, lambda message: b64encode(to_protobuf(message)).decode()])
def test_gemini_s_channel_is_masked_in_both_encodings(text, encode):
    candidate = {0: "rc_a11ce", 1: [text], 8: [2]}
    payload = {1: ["c_a11ce000", "r_a11ce"], 4: Repeated([candidate]), 5: ["Alice's town"]}
    body = channel_frame([[1, [encode({1: {6: {0: {3: {3: payload}}}}})]]])

    masked = site_named("gemini").redact(body)

    reply = read_saved(site_named("gemini"), [masked])
    assert (reply.finish, reply.ack.conversation_id[:2]) == ("complete", "c_")
    assert reply.text.strip("\n\x05") == "x" * len(reply.text.strip("\n\x05")) != ""
    message = json.loads(masked.partition(b"\n")[2])[0][1][0]
    assert not re.search(rb"Alice|a11ce", b64decode(message) if isinstance(message, str) else masked)
