"""Replies with tool calls, shaped after public reports. What each should give is model-labelled."""

import json
from pathlib import Path

from tabwire.hosts.http.completion.calls.loose_json import Unreadable
from tabwire.hosts.http.completion.calls.reader import CallReader
from tabwire.hosts.http.completion.schemas import schema_of
from tabwire.hosts.http.completion.tools import Tool, fitted

_FILE = json.loads(Path(__file__).with_name("tool-calls.json").read_text("utf-8"))
CASES, OFFERED = _FILE["cases"], _FILE["tools"]
TOOLS = {tool["function"]["name"]: Tool("", schema_of(tool["function"]["parameters"], "it")) for tool in OFFERED}
ASK_AGAIN = "ask again"


def outcome(*pieces):
    """The prose, and the calls or `ASK_AGAIN`."""
    reader = CallReader()
    streamed = "".join(map(reader.feed, pieces))
    reading = reader.close()
    assert reading.prose.startswith(streamed)
    try:
        calls = [{"name": name, "arguments": json.loads(text)} for name, text in fitted(reading.calls, TOOLS, TOOLS)]
    except Unreadable:
        return reading.prose, ASK_AGAIN
    return reading.prose, ASK_AGAIN if reading.problem else calls


def check_reader(text):
    middle = len(text) // 2
    assert outcome(text) == outcome(*text) == outcome(text[:middle], text[middle:])
