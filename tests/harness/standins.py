"""A stand-in process, seen through its control calls."""

import json
import subprocess
import sys
import time

import httpx


def eventually(look, seconds=60):
    """The first true value of `look()`, for what another process does without announcing it."""
    deadline = time.monotonic() + seconds
    while not (value := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


class StandIns:
    def __init__(self, home):
        self.home = home
        self.process = subprocess.Popen(
            [sys.executable, "-m", "tabwire_standin", "--home", str(home)], stdout=subprocess.PIPE
        )
        self.url = json.loads(self.process.stdout.readline())["control"]
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60, headers={"connection": "close"})
        # Whether something was changed that an open tab would remember.
        self.altered = False

    def __getitem__(self, name):
        return Site(self, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        self.process.communicate()

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()

    def post(self, path, body=None):
        response = self.http.post(path, json=body or {})
        assert response.is_success, response.text
        return response.json()

    def reset(self):
        self.post("/reset")
        self.altered = False


class Site:
    def __init__(self, standins, name):
        self.name = name
        self.provider = f"{name}-web"
        self._standins = standins

    def get(self, path, **query):
        return self._standins.get(f"/{self.name}/{path}", **query)

    def post(self, path, **body):
        return self._standins.post(f"/{self.name}/{path}", body)

    def next(self, **script):
        self.post("next", **script)

    def resume(self):
        self.post("resume")

    def options(self, **options):
        self._standins.altered = True
        self.post("options", **options)

    def sign_in(self, account):
        """None signs out. Returns the account that was signed in before."""
        self._standins.altered = True
        before = self.get("account")["id"]
        self.post("account", id=account)
        return before

    def conversations(self, *, deleted_too=False):
        return [chat for chat in self.get("conversations", detail=1) if deleted_too or not chat["deleted"]]

    def asked(self):
        """The user's messages in each conversation that the site still has, oldest first."""
        return [[m["text"] for m in chat["messages"] if m["role"] == "user"] for chat in self.conversations()]

    def last_message(self):
        return self.conversations()[-1]["messages"][-1]

    def requests(self, containing=""):
        return [request for request in self.get("requests", detail=1) if containing in json.dumps(request)]

    def start_by_hand(self, text="my own chat"):
        return self.post("conversations", text=text)["id"]

    def delete_by_hand(self, conversation_id):
        self.post(f"conversations/{conversation_id}/delete")
