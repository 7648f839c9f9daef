"""Sends each prompt as one turn through gemini-webapi. `launch.py` describes the output."""

import asyncio
import json
import os
from pathlib import Path

from dialogue import prompts, report
from gemini_webapi import GeminiClient


async def main():
    saved = Path.home() / "conversation.json"
    client = GeminiClient("dummy", "dummy", proxy=os.environ["STANDIN_PROXY"])
    await client.init(auto_refresh=False)
    chat = client.start_chat(metadata=json.loads(saved.read_text()) if saved.exists() else None)
    async for prompt in prompts():
        report("start")
        text = ""
        # By default the library resends a message up to five times.
        async for output in chat.send_message_stream(prompt, current_retry=0):
            text = output.text
            if output.text_delta:
                report("delta", text=output.text_delta)
        report("result", text=text)
    saved.write_text(json.dumps(chat.metadata))
    await client.close()


if __name__ == "__main__":
    asyncio.run(main())
