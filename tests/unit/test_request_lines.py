"""Any request line gives a call or a named refusal."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.invariants import check_request_line
from tabwire.hosts.stdio import METHODS, read_line

SEND = {"profile": "doubao", "sessionId": "s", "text": "hello"}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["path", "data", "name"]), inner),
    max_leaves=4,
)
FIELDS = st.sampled_from([*SEND, "userId", "sendRequestId", "attachments", "providerConversation", "all", "odd"])


@given(st.sampled_from(["send", *METHODS]) | VALUES, VALUES, st.dictionaries(FIELDS, VALUES, max_size=2))
def test_any_json_is_a_call_or_a_named_refusal(method, request_id, changes):
    check_request_line(json.dumps({"id": request_id, "method": method, "params": SEND | changes}).encode())


@pytest.mark.parametrize(
    ("params", "named"),
    [
        ({"sesionId": "s"}, "unknown field 'sesionId' (did you mean 'sessionId'?)"),
        ({"session_id": "s"}, "unknown field 'session_id'"),
        ({"providerConversation": {"remoteConversationId": 38428454119180290}}, "remoteConversationId"),
        ({"providerConversation": {"remoteConversationId": "1", "text": "x"}}, "'providerConversation.text'"),
        ({"text": ""}, "'text': the prompt is empty"),
        ({"text": " \n\t\u3000"}, "only white space"),
        ({"sessionId": "a\x00b"}, "control characters"),
        ({"replyToMessageId": "123.PNM"}, "123.PNM"),
        ({"replyToMessageId": "1", "attachments": ["a.png"]}, "cannot be combined"),
    ],
)
def test_a_bad_send_is_refused_by_name(params, named):
    line = json.dumps({"id": "7", "method": "send", "params": SEND | {"sendRequestId": "k"} | params})

    request_id, result = read_line(line.encode())

    assert (request_id, result.send_request_id, result.status) == ("7", "k", "rejected_before_send")
    assert named in result.message
