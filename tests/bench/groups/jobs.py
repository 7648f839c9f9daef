"""Whole jobs over HTTP, on DeepSeek: sends, chats and bytes to the site"""

import json

from bench.callers import web
from bench.rows import Row
from bench.stage import require

SITE = "deepseek"
STEPS, TURNS, WINDOW = 20, 30, 5
_OTHER = "a client that resends everything"
_SYSTEM = "".join(f"Rule {number}: keep the harbour's notes short, true and in order.\n" for number in range(80))
_TOOLS = [
    {
        "type": "function",
        "function": {
            "name": f"{verb}_note",
            "description": f"{verb.title()} one of the harbour's notes. Paths are relative to the notes' folder.",
            "parameters": {
                "type": "object",
                "properties": {"path": {"type": "string"}, "line": {"type": "integer", "minimum": 0}},
                "required": ["path"],
                "additionalProperties": False,
            },
        },
    }
    for verb in ("read", "append", "remove", "list", "lock", "unlock")
]


class Job:
    """`resent` is what a client would send that put each request, whole, into a new chat."""

    def __init__(self, server, site):
        self._server, self._site = server, site
        self._before = len(site.asked())
        self.requests = self.resent = 0

    async def ask(self, messages, tools=None):
        self.requests += 1
        texts = [message.get("content") or json.dumps(message["tool_calls"]) for message in messages]
        self.resent += len("\n\n".join([*texts, json.dumps(tools, separators=(",", ":")) if tools else ""]).encode())
        return await self._server.completion({"model": SITE, "messages": messages, "tools": tools})

    def rows(self, name, less=None):
        chats = self._site.asked()[self._before :]
        sent = [text for chat in chats for text in chat]
        repairs = sum(text.startswith("Your call was not run") for text in sent)
        yield Row(f"{name}: chats", [len(chats)], _OTHER, [self.requests], under=2, unit="")
        note = f"and {repairs} repairs" if repairs else ""
        yield Row(f"{name}: sends", [len(sent) - repairs], _OTHER, [self.requests], within=1, unit="", note=note)
        size = sum(len(text.encode()) for text in sent)
        yield Row(f"{name}: bytes", [size / 1000], _OTHER, [self.resent / 1000], less=less or 1, unit="KB")


async def measure(stage):
    server, site = await web.Server.start(stage), stage.standins[SITE]
    for job, name, less in (
        (_task, f"A task of {STEPS} calls, one in five sloppy", 10),
        (_window, f"{TURNS} turns, keeping {WINDOW} messages", None),
        (_clock, f"{TURNS} turns, with a clock in the system text", None),
    ):
        await job(done := Job(server, site), site)
        for row in done.rows(name, less):
            yield row


async def _task(job, site):
    plan = [{"name": "read_note", "arguments": {"path": f"{step}.md", "line": step}} for step in range(STEPS)]
    site.post("model", plan=plan)
    messages, made = [_system(_SYSTEM), {"role": "user", "content": "Read all the notes."}], []
    while (message := await job.ask(messages, _TOOLS)).get("tool_calls"):
        messages.append(message)
        for call in message["tool_calls"]:
            made.append({"name": call["function"]["name"], "arguments": json.loads(call["function"]["arguments"])})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": f"Note {len(made)}. " * 40})
    require(made == plan, "the task's calls were not those of its plan")


async def _window(job, site):
    await _chat(job, site, lambda turn, said: [_system(_SYSTEM), *said[-WINDOW:]])


async def _clock(job, site):
    await _chat(job, site, lambda turn, said: [_system(f"It is 2027-01-04 09:{turn:02}.\n{_SYSTEM}"), *said])


async def _chat(job, site, request):
    said = []
    for turn in range(TURNS):
        site.next(answer=f"The tide turns at {turn} past six. " * 8)
        said.append({"role": "user", "content": f"When does the tide turn on day {turn}?"})
        said.append(await job.ask(request(turn, said)))


def _system(text):
    return {"role": "system", "content": text}
