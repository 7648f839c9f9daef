"""Sends and deletes for several users at once, as a host would, while processes die, connections drop and
callers give up. Pacing is on.

The seed fixes the operations and the faults. How they interleave is up to the machine.
"""

import json
import random
import sqlite3
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field

import psutil

from harness import SITES
from harness.world import TABWIRE

USERS = ("u1", "u2", "u3")
VICTIMS = ("subprocess", "daemon", "chrome", "driver", "renderer")
STEPS = ("queued", "armed", "sending", "acknowledged")
CUTS = ("cut_before_headers", "cut_before_ack", "cut_mid_answer", "cut_unstored")
REPEATS = 5
SIGNED_OUT_SECONDS = 1
PACING = {"send_interval_seconds": 0.4, "delete_interval_seconds": 0.2, "sends_per_hour": 10_000}


def by_guest(chat):
    """A sign-out can fall between the check and the send. Such a chat is in no account, and nobody can read it."""
    return chat["account"] == "guest"


@dataclass
class Message:
    """Its text and its request id are `session`, `life` and a number. A session id's life ends with each delete."""

    site: str
    user: str
    session: str
    life: int
    number: int
    # What each attempt was told, with whether the site held the message just after.
    outcomes: list[tuple[str | None, bool]] = field(default_factory=list)
    answered: bool = False

    @property
    def owner(self):
        return f"{self.user}.{self.session}.{self.life}"

    @property
    def text(self):
        return f"{self.owner}#{self.number}"


class Driver:
    def __init__(self, world, seed, kill_rate):
        self.world = world
        self.messages = []
        # Those whose caller gave up, each with whether it was still unreleased then.
        self.given_up = []
        self.deleted = set()
        self.by_hand = {}
        self.counts = Counter()
        self._seed = seed
        self._kill_rate = kill_rate
        self._accounts = {site: world[site].get("account")["id"] for site in SITES}

    def run(self, operations):
        for site in SITES:
            self.world.configure(site, **PACING)
            self._chat_by_hand(site, "before")
        with ThreadPoolExecutor(len(USERS)) as threads:
            shares = [len(range(first, operations, len(USERS))) for first in range(len(USERS))]
            list(threads.map(self._be, USERS, shares))
        self._heal()

    def _be(self, user, operations):
        dice, lives, used = random.Random(f"{self._seed} {user}"), Counter(), set()
        for number in range(operations):
            session = dice.choice([f"{site}{slot}" for site in SITES for slot in "ab"])
            site = session[:-1]
            kill = dice.random() < self._kill_rate and (dice.choice(VICTIMS), dice.choice([*STEPS, dice.random()]))
            trouble = dice.choice([*CUTS, "signed out", "deletes fail", "deletes lie", "by hand", *[None] * 16])
            self._make(trouble, site, f"{user} {number}")
            if session in used and dice.random() < 0.3:
                self._delete(user, session, kill and (kill[0], dice.random() * 0.4))
                self.deleted.add(f"{user}.{session}.{lives[session]}")
                lives[session] += 1
                used.remove(session)
            else:
                self._send(Message(site, user, session, lives[session], number), kill, trouble)
                used.add(session)
                if way := dice.choice(["leaves", "cancels", *[None] * 8]):
                    self._give_up(Message(site, user, session, lives[session], -number - 1), way, dice.random() * 0.4)
            self._mend(trouble, site)

    def _make(self, trouble, name, label):
        site = self.world[name]
        self.counts[f"trouble: {trouble}"] += trouble is not None
        if trouble == "signed out":
            site.post("account", id=None)
        elif trouble in ("deletes fail", "deletes lie"):
            site.post("deletes", fault=f"{trouble.split()[1]}s")
        elif trouble == "by hand":
            self._chat_by_hand(name, label)

    def _mend(self, trouble, name):
        if trouble == "signed out":
            # Nobody signs in again faster than this.
            time.sleep(SIGNED_OUT_SECONDS)
            self.world[name].post("account", id=self._accounts[name])
        elif trouble in ("deletes fail", "deletes lie"):
            self.world[name].post("deletes", fault=None)

    def _chat_by_hand(self, site, label):
        # The control call refuses while another user's trouble has the site signed out.
        with suppress(AssertionError):
            self.by_hand[self.world[site].start_by_hand(f"by hand {label}")] = f"by hand {label}"

    def _send(self, message, kill, trouble):
        self.messages.append(message)
        self.counts["sends"] += 1
        self.world[message.site].next(tokens=["word "] * 8, tokenDelayMs=15, fault=trouble if trouble in CUTS else None)
        for _ in range(REPEATS):
            if self._attempt(message, kill) == "confirmed_sent":
                break
            self._mend(trouble, message.site)
            kill = trouble = None
        # A host also repeats requests whose answer it had.
        if message.number % 4 == 0:
            self._attempt(message, None)

    def _give_up(self, message, way, after):
        """Straight after another message, so that it probably waits. Its request is never repeated."""
        scope = ["--user", message.user]
        options = ["--session", message.session, "--request-id", message.text, "--json", *scope]
        command = [TABWIRE, "ask", message.site, message.text, *options]
        with subprocess.Popen(command, env=self.world.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            self._await_state(process, message.text, STEPS[0])
            time.sleep(after)
            if way == "leaves":
                process.terminate()
            else:
                self._command(["cancel", message.text, *scope], None, None)
            process.communicate(timeout=170)
        # By the time that it has answered this, the daemon has heard of the caller's going.
        self._command(["queue", *scope], None, None)
        runs = self.world.rows("SELECT state FROM ai_runtime_runs WHERE send_request_id = ?", message.text)
        unreleased = all(run["state"] in ("queued", "unsent") for run in runs)
        self.given_up.append((message, unreleased))
        self.counts[f"callers that {way[:-1]} {'before' if unreleased else 'after'} the release"] += 1

    def _attempt(self, message, kill):
        options = ["--session", message.session, "--user", message.user, "--request-id", message.text, "--json"]
        lines = self._command(["ask", message.site, message.text, *options], kill, message.text).split(b"\n")[:-1]
        result = next((event["data"] for event in map(json.loads, lines) if "status" in event["data"]), {})
        status = result.get("status")
        message.answered |= bool(result.get("text"))
        chats = self.world[message.site].conversations() if status == "rejected_before_send" else []
        held = any(said["text"] == message.text for chat in chats if not by_guest(chat) for said in chat["messages"])
        message.outcomes.append((status, held))
        return status

    def _delete(self, user, session, kill):
        self.counts["deletes"] += 1
        for _ in range(REPEATS):
            if self._command(["delete", session, "--user", user, "--json"], kill, None):
                return
            kill = None

    def _command(self, arguments, kill, request_id):
        with subprocess.Popen(
            [TABWIRE, *arguments], env=self.world.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as process:
            if kill:
                self._kill(process, *kill, request_id)
            output, errors = process.communicate(timeout=170)
        self.world.heard += [output, errors]
        assert b"Traceback" not in errors
        return output

    def _kill(self, process, victim, when, request_id):
        """`when` is a step of the turn, or a delay in seconds."""
        if isinstance(when, float):
            time.sleep(when)
        else:
            self._await_state(process, request_id, STEPS[0])
        finders = {"subprocess": lambda: [process], "daemon": self.world.daemons, "chrome": self.world.chromes}
        targets = finders[victim]() if victim in finders else self.world.helpers(victim)
        state = self._await_state(process, request_id, when) if when in STEPS else "a random moment"
        killed = False
        for target in targets if process.poll() is None else ():
            with suppress(psutil.NoSuchProcess):
                target.kill()
                killed = True
        self.counts.update(["kills", f"kills of the {victim}", f"kills at: {state}"] if killed else [])

    def _await_state(self, process, request_id, step):
        """The state in which the turn was seen. A step can last a millisecond, so this watches closely."""
        while process.poll() is None:
            with suppress(sqlite3.Error), closing(self.world.connect()) as database:
                while process.poll() is None:
                    query = "SELECT state FROM ai_runtime_runs WHERE user_id = ? AND send_request_id = ?"
                    rows = database.execute(query, (request_id.partition(".")[0], request_id)).fetchall()
                    if rows and rows[0][0] not in STEPS[: STEPS.index(step)]:
                        return rows[0][0]
                    time.sleep(0.0005)
            time.sleep(0.01)
        return None

    def _heal(self):
        """The sites are well again, and each host asks once more about what it does not know."""
        for message in self.messages:
            if message.outcomes[-1][0] in (None, "delivery_unknown") and message.owner not in self.deleted:
                self._attempt(message, None)
        for message, unreleased in self.given_up:
            if not unreleased:
                self._command(["history", message.session, "--user", message.user], None, None)
        for user in USERS:
            self._command(["retry-deletes", "--user", user], None, None)
        self.world.stop()
