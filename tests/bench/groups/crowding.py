"""Large and hostile HTTP requests: the daemon's memory, and how long `status` waits"""

import asyncio
import json
import os
import time
from base64 import b64encode

import psutil

from bench.callers import native, web
from bench.rows import Row
from bench.stage import require

SITE = "doubao"
_QUEUED, _IMAGES, _IMAGE_BYTES = 50, 10, 3_000_000
_BACKTRACKING, _VALUE = "^(a|aa)+$", "a" * 5000 + "!"
_UNFIT = {
    "a backtracking `pattern` under `$ref`": (
        {"properties": {"v": {"pattern": _BACKTRACKING}, "next": {"$ref": "#"}}},
        {"next": {"v": _VALUE}},
    ),
    "a backtracking `patternProperties`": ({"patternProperties": {_BACKTRACKING: False}}, {_VALUE: 1}),
    "`uniqueItems` on 3,000 objects": (
        {"properties": {"v": {"uniqueItems": True}}},
        {"v": [{"n": number} for number in range(3000)]},
    ),
}


async def measure(stage):
    stdio, server, site = await native.Stdio.start(stage), await web.Server.start(stage), stage.standins[SITE]
    daemon = psutil.Process((await stdio.call("status"))["pid"])
    await stage.untimed(SITE, server.chat(SITE))

    async def status_ms():
        began = time.perf_counter()
        await stdio.call("status")
        return 1000 * (time.perf_counter() - began)

    async def megabytes():
        return daemon.memory_info().rss / 1e6

    # One turn that never ends holds up the others.
    site.next(fault="stall")
    waiting = [await server.post(_body("hold", stream=True))]
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{_random_base64()}"}}
    body = _body([image] * _IMAGES, stream=True)

    async def queue_them():
        for number in range(_QUEUED):
            waiting.append(await server.post(body, {"idempotency-key": str(number)}))

    peak = await _most(megabytes, queue_them())
    require(len((await stdio.call("queue"))["turns"]) == _QUEUED + 1, "not all of the requests are queued")
    note = f"{await megabytes():.0f} MB once all wait"
    yield Row(f"the daemon's peak (RSS), {_QUEUED} queued requests of 40 MB", [peak], under=150, unit="MB", note=note)
    await stdio.call("cancel", all=True)
    for response in waiting:
        await response.aclose()

    bodies = {"64 MB of tiny text parts": _body([{"type": "text", "text": "a"}] * 2_000_000)}
    for name, (schema, value) in _UNFIT.items():
        bodies[name] = _body(name, response_format={"type": "json_schema", "json_schema": {"schema": schema}})
        for _ in range(3 if "`pattern`" in name else 1):
            site.next(answer=json.dumps(value))
    for name, content in bodies.items():

        async def send(content=content):
            await (await server.post(content)).aclose()

        yield Row(f"the slowest `status` during {name}", [await _most(status_ms, send())], under=1000)


async def _most(look, work):
    task, seen = asyncio.create_task(work), []
    while not task.done():
        seen.append(await look())
        await asyncio.wait([task], timeout=0.01)
    task.result()
    return max(seen)


def _body(content, **fields):
    return json.dumps({"model": SITE, "messages": [{"role": "user", "content": content}], **fields}).encode()


def _random_base64():
    return b64encode(os.urandom(_IMAGE_BYTES)).decode()
