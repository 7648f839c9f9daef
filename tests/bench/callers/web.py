"""tabwire through `serve`: the two HTTP endpoints and the WebSocket."""

import json
import time
from uuid import uuid4

import httpx
from websockets.asyncio.client import connect

from bench.callers.processes import Lines
from bench.stage import TURN_SECONDS, Heard, require
from harness.world import TABWIRE


class Server:
    def __init__(self, stage, client):
        self._stage = stage
        self._client = client

    @classmethod
    async def start(cls, stage):
        lines = await Lines.start(stage, [TABWIRE, "serve", "--port", "0", "--json"], stage.world.env)
        _, about = await lines.read()
        headers = {"authorization": f"Bearer {about['token']}"}
        client = httpx.AsyncClient(base_url=about["url"], headers=headers, trust_env=False, timeout=TURN_SECONDS)
        return cls(stage, await stage.enter_async_context(client))

    def chat(self, profile, history=()):
        def text_of(chunk):
            return "".join(choice["delta"].get("content") or "" for choice in chunk["choices"])

        return self._resending("/v1/chat/completions", profile, "messages", text_of, history)

    def responses(self, profile, history=()):
        def text_of(event):
            return event["delta"] if event["type"] == "response.output_text.delta" else ""

        return self._resending("/v1/responses", profile, "input", text_of, history)

    def messages(self, profile, history=()):
        def text_of(event):
            return event.get("delta", {}).get("text", "")

        return self._resending("/v1/messages", profile, "messages", text_of, history)

    async def completion(self, body):
        response = await self._client.post("/v1/chat/completions", json=body)
        require(response.is_success, f"a completion got {response.status_code}: {response.text}")
        return response.json()["choices"][0]["message"]

    def _resending(self, path, profile, field, text_of, history):
        """It sends the whole transcript each time and names no session, which leaves the server the most to do."""
        transcript = list(history)

        async def call(prompt):
            transcript.append({"role": "user", "content": prompt})
            body = {"model": profile, field: transcript, "stream": True}
            request = self._client.build_request("POST", path, json=body)
            began, pieces = time.time(), []
            response = await self._client.send(request, stream=True)
            async for line in response.aiter_lines():
                require(response.is_success, f"{path} answered {response.status_code}: {line}")
                if line.startswith("data: {") and (text := text_of(json.loads(line.removeprefix("data: ")))):
                    pieces.append((time.time(), text))
            heard = Heard.of_stream(began, pieces, time.time())
            transcript.append({"role": "assistant", "content": heard.text})
            return heard

        return call

    async def websocket(self, site, conversation_id):
        """Its protocol continues a conversation that is already bound, and answers in one frame."""
        url = self._client.base_url.copy_with(scheme="ws", path="/ws")
        headers = {"authorization": self._client.headers["authorization"]}
        socket = await self._stage.enter_async_context(
            connect(str(url), additional_headers=headers, proxy=None, max_size=None)
        )
        scope = {"mindUserId": "local", "channelAccountId": self._stage.standins[site].get("account")["id"]}
        envelope = {"protocolVersion": 9, "connectionType": "mind_page", "type": "send.request", "scope": scope}

        async def call(prompt):
            payload = {"conversationId": conversation_id, "content": {"kind": "text", "text": prompt}}
            began, key = time.time(), uuid4().hex
            await socket.send(json.dumps(envelope | {"requestId": key, "sendRequestId": key, "payload": payload}))
            result = json.loads(await socket.recv())["payload"]
            ended = time.time()
            require("answer" in result, f"the WebSocket answered {result}")
            return Heard.of_stream(began, [(ended, result["answer"]["content"]["text"])], ended)

        return call
