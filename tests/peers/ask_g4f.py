"""Sends each prompt as one turn through g4f's DeepSeek provider. `launch.py` describes the output."""

import asyncio
import json
import os
from pathlib import Path

import g4f.debug
from dialogue import prompts, report
from g4f.client import AsyncClient
from g4f.Provider import DeepSeek
from g4f.providers.response import JsonConversation


def no_login(*_, **__):
    raise SystemExit("g4f asked for a login, which would open a browser at the real site.")


async def main():
    g4f.debug.version_check = False
    DeepSeek.on_auth_async = no_login
    auth = Path(os.environ["G4F_CONFIG_DIR"]) / "cookies" / "auth_DeepSeek.json"
    auth.parent.mkdir(parents=True, exist_ok=True)
    headers = {"authorization": f"Bearer {os.environ['STANDIN_TOKEN']}"}
    auth.write_text(json.dumps({"cookies": {}, "headers": headers}))

    saved = Path.home() / "conversation.json"
    conversation = JsonConversation(**json.loads(saved.read_text())) if saved.exists() else None
    client = AsyncClient(provider=DeepSeek, proxies=os.environ["STANDIN_PROXY"])
    async for prompt in prompts():
        report("start")
        text = ""
        chunks = client.chat.completions.create(prompt, model="deepseek-chat", stream=True, conversation=conversation)
        async for chunk in chunks:
            conversation = getattr(chunk, "conversation", None) or conversation
            if chunk.choices and isinstance(piece := chunk.choices[0].delta.content, str) and piece:
                text += piece
                report("delta", text=piece)
        report("result", text=text)
    saved.write_text(json.dumps({key: getattr(conversation, key) for key in ("chat_session_id", "parent_message_id")}))


if __name__ == "__main__":
    asyncio.run(main())
