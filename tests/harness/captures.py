"""Real recordings of the sites, which are kept outside the project, each with a README that states its result."""

import json
import os
import re
from pathlib import Path

from harness import require

# (site, file, the conversation that the stream names)
ANSWERS = [
    ("doubao", "chat_continue_1.sse", "30303300814870018"),
    ("doubao", "chat_continue_2.sse", "30303300814870018"),
    ("doubao", "samantha_new_conversation.sse", "30272893581535746"),
    ("deepseek", "completion-plain-2025-11.sse", None),
    ("deepseek", "completion-plain-2026-10.sse", None),
    ("gemini", "stream_plain.txt", "c_895ccce682282424"),
    ("gemini", "stream_thinking.txt", "c_19fdbc3447629957"),
    ("gemini", "stream_answer_then_1096.txt", "c_a32db7a62d1648e0"),
]


def path_of(site, name):
    folder = os.environ.get("TABWIRE_CAPTURES")
    require(folder and Path(folder, site, name).exists(), "the recordings: set TABWIRE_CAPTURES to their folder")
    return Path(folder, site, name)


def stated(site, name):
    """The answer and the thinking, as the recording's README gives them."""
    readme = path_of(site, "README.md").read_text("utf-8")
    section = re.search(rf"^#+ `?{re.escape(name)}(.*?)(?=^#|\Z)", readme, re.DOTALL | re.MULTILINE)[1]

    def field(label):
        found = re.search(rf"^- {label}\b[^`]*?:\s+(?:```\n(.*?)\n```|`(.*?)`)", section, re.DOTALL | re.MULTILINE)
        text = found and (found[1] or found[2])
        return json.loads(text) if text and text.startswith('"') else text or ""

    return field("Answer"), field("Thinking")
