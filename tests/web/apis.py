"""The three APIs behind one face, each through its official SDK, for what must hold for all of them."""

import json
from typing import NamedTuple

import anthropic
import openai

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


class Reply(NamedTuple):
    text: str
    calls: list
    tokens: tuple


class Api:
    """A client that keeps its transcript. `say` takes the same few options for every API."""

    def __init__(self, server, model="doubao", url=None, **options):
        self.sdk = self.connect(url or server.url, server.token)
        self.model, self.options, self.messages = model, options, []

    def say(self, *texts, keep=None, **options):
        self.messages += [{"role": "user", "content": text} if isinstance(text, str) else text for text in texts]
        try:
            return self._say(self.messages[-keep:] if keep else self.messages, **self.options | options)
        except BaseException:
            del self.messages[len(self.messages) - len(texts) :]
            raise

    def _say(self, messages, *, headers=None, retries=2, stream=False, **fields):
        sdk = self.sdk.with_options(max_retries=retries, default_headers=headers)
        return self.ask(sdk, messages, stream, **fields)


class ChatCompletions(Api):
    path, field, error, too_long = "/v1/chat/completions", "messages", openai.APIError, "exceeds the context window"

    def connect(self, url, token):
        return openai.OpenAI(base_url=f"{url}/v1", api_key=token)

    def result(self, call, text):
        return {"role": "tool", "tool_call_id": call[0], "content": text}

    def ask(self, sdk, messages, stream, system=None, person=None, tools=False, stop=None, thinking=False):
        request = {"model": self.model, "messages": [{"role": "system", "content": system or ""}, *messages]}
        request |= {"user": person, "stop": stop, "reasoning_effort": "high" if thinking else None}
        if tools:
            request["tools"] = [
                {"type": "function", "function": {"name": "weather", "parameters": SCHEMA, "strict": True}}
            ]
        if stream:
            with sdk.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
                done = events.get_final_completion()
        else:
            done = sdk.chat.completions.create(**request)
        message = done.choices[0].message
        self.messages.append(message.model_dump(exclude_none=True))
        calls = [
            (call.id, call.function.name, json.loads(call.function.arguments)) for call in message.tool_calls or ()
        ]
        return Reply(message.content or "", calls, (done.usage.prompt_tokens, done.usage.completion_tokens))


class Responses(ChatCompletions):
    path, field = "/v1/responses", "input"

    def result(self, call, text):
        return {"type": "function_call_output", "call_id": call[0], "output": text}

    def ask(self, sdk, messages, stream, system=None, person=None, tools=False, stop=None, thinking=False):
        request = {"model": self.model, "input": messages, "instructions": system, "safety_identifier": person}
        request |= {"extra_body": {"stop": stop}, "reasoning": {"effort": "high"} if thinking else None}
        if tools:
            request["tools"] = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
        if stream:
            with sdk.responses.stream(**request) as events:
                done = events.get_final_response()
        else:
            done = sdk.responses.create(**request)
        self.messages += [item.model_dump(exclude_none=True, warnings=False) for item in done.output]
        calls = [
            (one.call_id, one.name, json.loads(one.arguments)) for one in done.output if one.type == "function_call"
        ]
        return Reply(done.output_text, calls, (done.usage.input_tokens, done.usage.output_tokens))


class Messages(Api):
    path, field, error, too_long = (
        "/v1/messages",
        "messages",
        anthropic.APIError,
        r"prompt is too long: \d+ tokens > \d+",
    )

    def connect(self, url, token):
        return anthropic.Anthropic(base_url=url, api_key=token)

    def result(self, call, text):
        return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call[0], "content": text}]}

    def ask(self, sdk, messages, stream, system=None, person=None, tools=False, stop=None, thinking=False):
        request = {"model": self.model, "messages": messages, "max_tokens": 2048, "metadata": {"user_id": person}}
        request |= {"system": [{"type": "text", "text": system or ""}], "stop_sequences": stop or []}
        if thinking:
            request["thinking"] = {"type": "enabled", "budget_tokens": 1024}
        if tools:
            request["tools"] = [{"name": "weather", "input_schema": SCHEMA}]
        if stream:
            with sdk.messages.stream(**request) as events:
                done = events.get_final_message()
        else:
            done = sdk.messages.create(**request)
        self.messages.append({"role": "assistant", "content": done.content})
        calls = [(block.id, block.name, block.input) for block in done.content if block.type == "tool_use"]
        text = "".join(block.text for block in done.content if block.type == "text")
        return Reply(text, calls, (done.usage.input_tokens, done.usage.output_tokens))


APIS = [ChatCompletions, Responses, Messages]
