"""`tabwire stdio`: every request gets exactly one closing event, whatever else is on the line."""

import json

import jsonschema
import pytest

from harness.stdio import CLOSING
from tabwire.contract.requests import MAX_REQUEST_BYTES
from tabwire.core.send.line import MAX_WAITING


def line(request_id, method, **params):
    return json.dumps({"id": request_id, "method": method, "params": params}, ensure_ascii=False) + "\n"


def talk(world, data):
    done = world.cli("stdio", input=data if isinstance(data, bytes) else data.encode())
    assert (done.returncode, done.stderr) == (0, b"")
    return [json.loads(text) for text in done.stdout.splitlines()]


def closings(events):
    return [(event["id"], event["event"], event["data"]) for event in events if event["event"] in CLOSING]


def test_a_bad_line_gets_an_error_and_the_connection_lives_on(world):
    bad = [
        (b"{not json\n", None, "not JSON"),
        (b'{"id":"\xff"}\n', None, "not JSON in UTF-8"),
        (b"[1]\n", None, "Invalid request"),
        (b"[" * 100_000 + b"\n", None, "not JSON"),
        (b"x" * (MAX_REQUEST_BYTES + 1) + b"\n", None, f"{MAX_REQUEST_BYTES:,} bytes"),
        (line("a", "sesions").encode(), "a", "did you mean 'sessions'?"),
        (b'{"id":"b","method":"sessions","userId":"u"}\n', "b", "unknown field 'userId'"),
        (line("c", "history").encode(), "c", "'sessionId' is required"),
    ]

    *errors, last = closings(talk(world, b"".join(text for text, _, _ in bad) + line("z", "status").encode()))

    for (request_id, event, data), (_, expected_id, cause) in zip(errors, bad, strict=True):
        assert (request_id, event, data["reason"]) == (expected_id, "error", "invalid_request")
        assert cause in data["message"]
    assert last[:2] == ("z", "result")


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-32", "\n"), ("utf-8", "\r")]
)
def test_a_request_file_as_people_save_it_gives_the_same_result(world, encoding, line_end):
    request = line("1", "send", profile="doubao", userId=world.user, sessionId="会话", text="你好 😊\u2028é")

    [(_, _, result)] = closings(talk(world, f"\n{request}".replace("\n", line_end).rstrip().encode(encoding)))

    assert result["text"] == "You said: 你好 😊\u2028é"


def test_every_line_of_a_whole_story_fits_the_published_schema(world):
    validator = jsonschema.Draft202012Validator(json.loads(world.cli("schema").stdout))
    about = {"userId": world.user, "sessionId": "s"}
    world["doubao"].next(thinking="Hm.", citations=[{"url": "https://example.org/", "title": "T"}], image=True)
    story = [
        line(1, "send", profile="doubao", text="A", **about),
        line(
            2, "send", profile="doubao", text="B", attachments=["missing.png", {"name": "a", "data": "eA=="}], **about
        ),
        *(line(3, method, **about) for method in ("history", "rebind", "deleteSession", "history")),
        *(line(4, method, userId=world.user) for method in ("sessions", "audit", "status", "retryDeletes")),
        line(5, "cancel", sendRequestId="k"),
    ]

    for request in story:
        events = talk(world, request)
        assert closings(events) == closings(events[-1:]) != []
        for message in (json.loads(request), *events):
            validator.validate(message)
    assert not validator.is_valid(json.loads(line(1, "send", profile="doubao", txet="A", **about)))


def test_a_full_queue_refuses_at_once_and_loses_nothing(world):
    world["doubao"].next(fault="stall")
    first = world.send("doubao", "first").until("text.delta")
    queued = [world.send("doubao", f"n{number}") for number in range(MAX_WAITING)]

    assert queued.pop()["reason"] == "queue_full"

    world.delete()
    assert {turn["status"] for turn in queued} == {"rejected_before_send"}
    assert first["finish"] == "cancelled"
    assert len(world["doubao"].requests("/completion")) == 1
