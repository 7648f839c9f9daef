"""The marker flow: A, a restart, B, one conversation on the site, and a delete that the site confirms."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tabwire.ipc.client import DaemonUnavailable
from tabwire_smoke.record import Failed, Record, Step, Verdict
from tabwire_smoke.standin import DELETE_FAULTS
from tabwire_smoke.target import Target

SEND_A, RESTART, SEND_B = "Send marker A", "Restart the daemon", "Send marker B"
READ, DELETE, READ_BACK, CLEAN_UP = "Read the site", "Delete the session", "Read the site again", "Clean up"
# An answer may shorten a long marker.
_MARKER_END = 40


@dataclass(frozen=True)
class Plan:
    marker: str | None = None
    keep: bool = False
    fault: str | None = None
    fault_at: str = "A"
    screenshots: bool = True


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Failed(otherwise)


class MarkerFlow:
    def __init__(self, target: Target, plan: Plan) -> None:
        if plan.fault:
            if not target.standin:
                raise Failed("A fault needs a stand-in. Add --standin, or set TABWIRE_HOME to a stand-in's directory.")
            target.standin.require_fault(plan.fault)
        name = secrets.token_hex(4)
        marker = plan.marker or f"tabwire-{name}"
        fault = plan.fault if plan.fault in (None, *DELETE_FAULTS) else f"{plan.fault} at marker {plan.fault_at}"
        self.record = Record(target.profile, bool(target.standin), f"smoke-{name}", marker, fault)
        self.prompts = {"A": f"Marker A is {marker}-A. Reply OK.", "B": f"Marker B is {marker}-B. What was marker A?"}
        self.conversation = self.url = ""
        self._target = target
        self._plan = plan

    def run(self, watch: Callable[[Step], None]) -> Record:
        """`watch` sees each step as it starts and as it ends. Ctrl-C fails the running step."""
        keeping = self._plan.keep
        steps = {SEND_A: self._send_a, RESTART: self._restart, SEND_B: self._send_b, READ: self._read}
        steps |= {DELETE: self._delete, READ_BACK: self._read_back}
        finished = False
        try:
            for title, action in steps.items():
                if not self.record.passed:
                    self._skip(title, "An earlier step failed.", watch)
                elif keeping and title in (DELETE, READ_BACK):
                    self._skip(title, "The conversation is kept.", watch)
                else:
                    self._take(title, action, watch)
            finished = self.record.passed
        finally:
            if not finished and not keeping:
                self._take(CLEAN_UP, self._clean_up, watch)
            if self._target.headed:
                self._target.stop()
        return self.record

    def _take(self, title: str, action: Callable[[Step], str], watch: Callable[[Step], None]) -> None:
        self.record.steps.append(step := Step(title))
        watch(step)
        started = time.monotonic()
        try:
            step.detail, step.verdict = action(step), Verdict.PASSED
        except (Failed, DaemonUnavailable, KeyboardInterrupt) as failure:
            step.detail, step.verdict = str(failure) or "Interrupted.", Verdict.FAILED
        step.seconds = time.monotonic() - started
        watch(step)

    def _skip(self, title: str, why: str, watch: Callable[[Step], None]) -> None:
        self.record.steps.append(step := Step(title, Verdict.SKIPPED, why))
        watch(step)

    def _send_a(self, step: Step) -> str:
        if self._target.headed:
            self._stop_when_idle()
        result = self._send(step, "A")
        require(result["remoteConversationId"], "The site answered, but named no conversation to bind.")
        self.conversation = result["remoteConversationId"]
        bound = _data(step, "provider.conversation.bound")
        require([one["remoteConversationId"] for one in bound] == [self.conversation], "It was not bound exactly once.")
        self.url = self._require_one_binding(step, "active")["remote_url"]
        if self._plan.screenshots:
            self._look(step)
        return f"Bound to conversation {self.conversation}; 'Captured conversation_id' is logged once."

    def _restart(self, step: Step) -> str:
        before = self._stop_when_idle()
        after = self._result(None, "status")["pid"]
        require(after != before, "The daemon did not stop.")
        self._require_one_binding(step, "active")
        return f"Process {before} gave way to {after}, and the binding is still there."

    def _send_b(self, step: Step) -> str:
        result = self._send(step, "B")
        went_to = result["remoteConversationId"]
        require(went_to == self.conversation, f"B went to conversation {went_to}, not to {self.conversation}.")
        require(not _data(step, "provider.conversation.bound"), "The session was bound a second time.")
        self._require_one_binding(step, "active")
        require(
            _letters(f"{self.record.marker[-_MARKER_END:]}-A") in _letters(result["text"]),
            "The answer to 'What was marker A?' does not have marker A, so the site's model did not see message A.",
        )
        return f"The same conversation, {self.conversation}, with no second binding; the answer has marker A."

    def _read(self, step: Step) -> str:
        messages, wanted = self._look(step), list(self.prompts.values())
        if messages is None:
            raise Failed("The site does not have the conversation.")
        asked = [message["text"] for message in messages if message["role"] == "user"]
        require(asked == wanted, f"The conversation's user messages are {asked}, not A and then B.")
        if standin := self._target.standin:
            require(standin.questions().get(self.conversation) == wanted, "The stand-in's own record differs.")
        return "The site holds A and then B, each once, in one conversation."

    def _delete(self, step: Step) -> str:
        standin, fault = self._target.standin, self._plan.fault
        if standin and fault in DELETE_FAULTS:
            standin.spoil_deletes(fault)
        try:
            self._delete_session(step)
        finally:
            if standin and fault in DELETE_FAULTS:
                standin.spoil_deletes(None)
        require(not self._listed(), "The session is still listed.")
        self._require_one_binding(step, "remote_deleted")
        return "The session is unlisted, and its binding is remote_deleted."

    def _read_back(self, step: Step) -> str:
        require(self._look(step) is None, f"The site still has {self.url}")
        if standin := self._target.standin:
            require(self.conversation not in standin.questions(), "The stand-in's own record still has it.")
        return "The site no longer has the conversation."

    def _clean_up(self, step: Step) -> str:
        if not self._listed(all=True):
            return "No session was made."
        rows = self._delete_session(step)
        results = [result for taken in self.record.steps for result in _data(taken, "send.result")]
        require(
            all(result["remoteConversationId"] for result in results if result["status"] == "confirmed_sent"),
            f"A message is on the site, in a chat that tabwire does not own. Look for {self.record.marker} there.",
        )
        if any(row["status"] == "remote_deleted" for row in rows):
            return "The session and its conversation are deleted."
        return "The session is deleted. It owned no conversation."

    def _listed(self, **params: object) -> bool:
        rows = self._result(None, "sessions", **params)["sessions"]
        return any(row["sessionId"] == self.record.session for row in rows)

    def _send(self, step: Step, which: str) -> dict[str, Any]:
        plan, target = self._plan, self._target
        if target.standin and plan.fault and plan.fault not in DELETE_FAULTS and plan.fault_at == which:
            target.standin.spoil_next_send(plan.fault)
        result = self._result(
            step, "send", profile=target.profile, sessionId=self.record.session, text=self.prompts[which]
        )
        if (result["status"], result["finish"], result["reason"]) != ("confirmed_sent", "complete", None):
            outcome = ", ".join(filter(None, (result["status"], result["finish"], result["reason"])))
            raise Failed(f"{outcome}: {result['message'] or 'The answer is not whole.'}")
        return result

    def _delete_session(self, step: Step) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self._result(step, "deleteSession", sessionId=self.record.session)["sessions"]
        self._note_bindings(step)
        for row in rows:
            require("message" not in row, f"{row['status']}: {row.get('message')} tabwire goes on retrying it.")
        return rows

    def _stop_when_idle(self) -> int:
        """Returns the id that the daemon's process had."""
        status = self._result(None, "status")
        busy = any(account["queue"] for account in status["accounts"])
        require(not busy, "Other turns are running, and a restart would cut them. Run this when the daemon is idle.")
        self._target.stop()
        return int(status["pid"])

    def _result(self, step: Step | None, method: str, **params: object) -> dict[str, Any]:
        """Without a step, the events stay out of the report: they name the user's other sessions and accounts."""
        events = self._target.call(method, **params)
        if events[-1]["event"] == "error":
            raise Failed(events[-1]["data"]["message"])
        if step:
            step.events += events
        return dict(events[-1]["data"])

    def _note_bindings(self, step: Step) -> None:
        step.rows = [row | {"remote_account_id": "(left out)"} for row in self._target.bindings(self.record.session)]

    def _require_one_binding(self, step: Step, status: str) -> dict[str, Any]:
        self._note_bindings(step)
        found = [(row["remote_conversation_id"], row["status"]) for row in step.rows]
        require(found == [(self.conversation, status)], f"The store holds {found}, not one {status} binding.")
        captured = self._target.times_captured(self.conversation)
        require(captured == 1, f"'Captured conversation_id' is logged {captured} times, not once.")
        return step.rows[0]

    def _look(self, step: Step) -> list[dict[str, str]] | None:
        seen = self._target.look(self.conversation, screenshot=self._plan.screenshots)
        step.screenshot, step.no_screenshot = seen["screenshot"], seen["noScreenshot"]
        messages: list[dict[str, str]] | None = seen["messages"]
        return messages


def _letters(text: str) -> str:
    """A model may put Markdown into a marker, or change its hyphens."""
    return "".join(filter(str.isalnum, text)).casefold()


def _data(step: Step, name: str) -> list[dict[str, Any]]:
    return [event["data"] for event in step.events if event["event"] == name]
