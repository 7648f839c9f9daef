"""Coverage-guided fuzzing: python -m fuzz TARGET SECONDS, with `tests` on PYTHONPATH. It needs: pip install atheris

TARGET is doubao, deepseek, gemini, requests or calls. A finding is saved under .cache/fuzz/; make a test of it.
"""

import asyncio
import json
import sys

import atheris

with atheris.instrument_imports(include=["tabwire"], exclude=["tabwire_standin"]):
    from harness import ROOT
    from harness.calls import CASES, check_reader
    from harness.invariants import check_decoder, check_request_line
    from harness.streams import DIALECTS, body_of

SCRIPTS = [
    {"answer": "Hi 你好 😊"},
    {"answer": "```py\nx\n```", "thinking": "Hm.", "citations": [{"url": "https://example.org/", "title": "T"}]},
    {"tokens": ["a", "b"], "fault": "withdrawn"},
    {"tokens": ["a"], "fault": "error_after_answer", "image": True},
]
PARAMS = {"profile": "doubao", "sessionId": "s", "text": "hi", "attachments": [{"name": "a", "data": "eA=="}, "b"]}
LINES = [
    {"id": "1", "method": "send", "params": PARAMS | {"providerConversation": {"remoteConversationId": "1"}}},
    {"id": 2, "method": "deleteSession", "params": {"sessionId": "s", "userId": "u", "deleteAdopted": True}},
]


def seeds(target):
    if target == "calls":
        return [case["reply"].encode() for case in CASES]
    if target == "requests":
        return [json.dumps(line).encode() for line in LINES]
    return [asyncio.run(body_of(name, **script)) for name in DIALECTS if name.startswith(target) for script in SCRIPTS]


def main(target, seconds):
    corpus = ROOT / ".cache" / "fuzz" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(target)):
        (corpus / f"seed-{number}").write_bytes(seed)
    checks = {"requests": check_request_line, "calls": lambda data: check_reader(data.decode(errors="replace"))}
    check = checks.get(target, lambda data: check_decoder(target, data, len(data) // 2))
    limits = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=1024", f"-artifact_prefix={corpus}-"]
    atheris.Setup([sys.argv[0], *limits, str(corpus)], check)
    atheris.Fuzz()


main(*sys.argv[1:])
