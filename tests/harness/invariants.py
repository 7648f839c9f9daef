"""What must hold for any bytes at all. The property tests and the fuzzer share it."""

import json

from tabwire.contract.errors import Reason
from tabwire.hosts.stdio import Call, encode, read_line
from tabwire.sites.catalog import site_named
from tabwire.sites.saved import read_saved


def decoded(site, chunks):
    """Everything that a decoder says about a body."""
    reply = read_saved(site_named(site), chunks)
    error = reply.error and (reply.error.reason, reply.error.message)
    return {
        "events": reply.drain(),
        "text": reply.text,
        "thinking": reply.thinking,
        "ack": reply.ack,
        "reply_id": reply.reply_id,
        "finish": reply.finish,
        "error": error,
    }


def check_decoder(site, body, cut):
    """An acknowledgement, an answer or a named error; events that can be written; and no effect of a cut."""
    whole = decoded(site, [body])
    assert whole["ack"] or whole["text"] or whole["thinking"] or whole["finish"] or whole["error"][0] in set(Reason)
    for event in whole["events"]:
        json.loads(encode("1", event))
    assert decoded(site, [body[:cut], body[cut:]]) == whole


def check_request_line(line):
    """A valid call, or a refusal that can be written and that names its cause."""
    request = read_line(line)
    if isinstance(request, Call):
        request.params.model_dump_json()
    else:
        closing = json.loads(encode(request.id, request.closing))["data"]
        assert (closing["reason"], bool(closing["message"])) == ("invalid_request", True)
