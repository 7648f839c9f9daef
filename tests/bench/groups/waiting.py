"""The daemon under strain: large requests that wait at the hourly cap, and inputs that are costly to check"""

import asyncio
import json
import os
import time
from base64 import b64encode
from contextlib import AsyncExitStack

import psutil

from bench.callers import native
from bench.rows import Row
from bench.stage import require
from web.serving import Server, user, written_call

_REQUESTS, _IMAGES, _IMAGE_BYTES = 50, 10, 4_000_000
_BACKTRACKS, _BAIT = "^(a+)+$", "a" * 40 + "!"
# A tool's schema, and the arguments with which the model calls it.
_COSTLY_CALLS = {
    "a backtracking `patternProperties`": ({"patternProperties": {_BACKTRACKS: {}}}, {_BAIT: 1}),
    'a backtracking `pattern` under `"$ref": "#"`': (
        {"properties": {"name": {"pattern": _BACKTRACKS}, "child": {"$ref": "#"}}},
        {"child": {"name": _BAIT}},
    ),
    "`uniqueItems` on 3,000 objects": (
        {"properties": {"items": {"uniqueItems": True}}},
        {"items": [{"n": number} for number in range(3000)]},
    ),
}


async def measure(stage):
    stdio, server = await native.Stdio.start(stage), stage.enter_context(Server(stage.world))
    await stage.untimed("doubao", stdio.caller("doubao", "first"))
    stage.world.configure("doubao", repair_tries=0)

    async def slowest_status(**request):
        asking, slowest = asyncio.create_task(asyncio.to_thread(server.http.post, "/v1/chat/completions", **request)), 0
        while not asking.done():
            began = time.perf_counter()
            await stdio.call("status")
            slowest = max(slowest, 1000 * (time.perf_counter() - began))
            await asyncio.sleep(0.01)
        require((await asking).status_code < 500, "a costly request was answered with a server error")
        return [slowest]

    for name, (schema, arguments) in _COSTLY_CALLS.items():
        stage.standins["doubao"].next(answer=written_call("tool", **arguments))
        tools = [{"type": "function", "function": {"name": "tool", "parameters": {"type": "object"} | schema}}]
        body = {"model": "doubao", "messages": [user(name)], "tools": tools}
        yield Row(f"the slowest `status` during {name}", await slowest_status(json=body), under=1000)
    parts = json.dumps({"model": "doubao", "messages": [user([{"type": "text", "text": "a"}] * 2_100_000)]}).encode()
    yield Row("the slowest `status` during 64 MB of tiny text parts", await slowest_status(content=parts), under=1000)

    yield await _memory_while_waiting(stage, stdio, server)


async def _memory_while_waiting(stage, stdio, server):
    """Behind a turn that does not end, since HTTP refuses what pacing would hold for long."""
    daemon = psutil.Process((await stdio.call("status"))["pid"])
    stage.standins["doubao"].next(tokens=["word "] * 2, holdAfter=1)
    held = stage.world.send("doubao", "held", "held").until("text.delta")
    url = f"data:image/png;base64,{b64encode(os.urandom(_IMAGE_BYTES)).decode()}"
    images = [{"type": "image_url", "image_url": {"url": url}}] * _IMAGES
    peak = 0
    async with AsyncExitStack() as connections:
        for number in range(_REQUESTS):
            body = json.dumps(
                {"model": "doubao", "messages": [user([{"type": "text", "text": f"#{number}"}, *images])]}
            )
            _, writer = await asyncio.open_connection("127.0.0.1", server.port)
            connections.callback(writer.close)
            head = f"POST /v1/chat/completions HTTP/1.1\r\nhost: 127.0.0.1\r\nauthorization: Bearer {server.token}\r\n"
            writer.write(f"{head}content-length: {len(body)}\r\n\r\n{body}".encode())
            async with asyncio.timeout(60):
                while len((await stdio.call("queue"))["turns"]) < number + 2:
                    peak = max(peak, daemon.memory_info().rss / 1e6)
                    await asyncio.sleep(0.02)
        megabytes = daemon.memory_info().rss / 1e6
    await stdio.call("cancel", all=True)
    held.until()
    measured = f"the daemon's peak (RSS), while {_REQUESTS} requests of 40 MB arrive and wait"
    return Row(measured, [max(peak, megabytes)], under=150, unit="MB", note=f"{megabytes:.0f} MB once all wait")
