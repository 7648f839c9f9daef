"""A running `tabwire serve`, and the clients with which users reach it."""

import json
import socket
import subprocess
import threading
from contextlib import suppress

import httpx
import openai

from harness.world import TABWIRE


class Server:
    def __init__(self, world, user=None, port=0, options=()):
        command = [TABWIRE, "serve", "--json", "--port", str(port), "--user", user or world.user, *options]
        self.process = subprocess.Popen(command, env=world.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.announced = json.loads(line)
        self.url, self.token = self.announced["url"], self.announced["token"]
        self.port = int(self.url.rpartition(":")[2])
        self.authorization = {"authorization": f"Bearer {self.token}"}
        self.http = httpx.Client(base_url=self.url, headers=self.authorization, trust_env=False, timeout=120)
        self.sdk = self.sdk_at(self.url)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self.sdk.close()
        self.process.terminate()
        self.process.communicate()

    def sdk_at(self, url):
        """The official SDK, with its default retries."""
        return openai.OpenAI(base_url=f"{url}/v1", api_key=self.token)

    def post(self, site, messages, headers=None, **fields):
        body = {"model": getattr(site, "name", site), "messages": messages, **fields}
        return self.http.post("/v1/chat/completions", json=body, headers=headers)

    def sessions(self):
        return [row["sessionId"] for row in self.http.get("/v1/sessions").json()["data"]]


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def written_call(name, **arguments):
    """A call as the model is asked to write it."""
    return f"<tool_call>{json.dumps({'name': name, 'arguments': arguments})}</tool_call>"


class Chat:
    """A client that keeps its transcript, and sends all of it each time."""

    def __init__(self, sdk, site, *messages, **options):
        self.sdk = sdk
        self.messages = list(messages)
        self.options = {"model": getattr(site, "name", site)} | options

    def say(self, *messages, stream=False, **options):
        self.messages += [user(message) if isinstance(message, str) else message for message in messages]
        request = self.options | options | {"messages": self.messages}
        if stream:
            with self.sdk.chat.completions.stream(**request) as events:
                self.completion = events.get_final_completion()
        else:
            self.completion = self.sdk.chat.completions.create(**request)
        message = self.completion.choices[0].message
        self.messages.append(message.model_dump(exclude_none=True))
        return message


class CuttingProxy:
    """Stands before the server, and drops its first connection just before the server's `marker`."""

    def __init__(self, server, marker, listener=None):
        self.connections = 0
        self._target, self._marker = ("127.0.0.1", server.port), marker
        self._listener = listener or socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, server = self._listener.accept()[0], socket.create_connection(self._target)
                self.connections += 1
                marker = self._marker if self.connections == 1 else None
                for arguments in ((client, server, None), (server, client, marker)):
                    threading.Thread(target=self._pump, args=arguments, daemon=True).start()

    def _pump(self, source, sink, marker):
        with source, suppress(OSError):
            while (data := source.recv(2**16)) and not (marker and marker in data):
                sink.sendall(data)
            if data:
                sink.sendall(data.partition(marker)[0])
            sink.shutdown(socket.SHUT_RDWR)
