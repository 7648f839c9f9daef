"""Doubao's two ways to send. Both pass the same gate and tap."""

import json
import secrets
from collections.abc import Mapping
from uuid import uuid4

from playwright.async_api import Response

from tabwire.browser.uploads import UploadProtocol, upload_refused
from tabwire.browser.wire import Request
from tabwire.contract.errors import Reason, Refusal
from tabwire.sites.doubao import facts
from tabwire.sites.doubao.decoder import DoubaoStream
from tabwire.sites.doubao.driver import DoubaoDriver
from tabwire.sites.model import Claim, Transcript, Verdict
from tabwire.sites.protocol import ComposerRoute, Outgoing, Route
from tabwire.sites.reply import Reply
from tabwire.sites.shapes import at, id_at, list_at, load, number_at, text_at


class _DoubaoRoute(Route[DoubaoDriver]):
    def decoder(self, reply: Reply, status: int, headers: Mapping[str, str]) -> DoubaoStream:
        return DoubaoStream(reply)


class PageRoute(_DoubaoRoute, ComposerRoute[DoubaoDriver]):
    """The page's own `/chat/completion`, through the composer."""

    async def choose_mode(self, mode: str) -> None:
        usual = mode == facts.USUAL_MODE
        await self.driver.mode_control.choose(
            facts.MODE_LABELS,
            mode,
            insist=self.outgoing.insist == "mode",
            # A conversation has a mode of its own.
            patient=not usual or self.outgoing.conversation_id is not None,
            usual=usual,
            position=facts.MODES[mode].position,
        )

    def upload_protocol(self) -> UploadProtocol:
        return UploadProtocol(facts.UPLOAD_STEPS, _upload_accepted)

    def judge(self, request: Request) -> Claim | Verdict:
        if request.url.path != facts.PAGE_COMPLETION:
            return Verdict.BLOCK
        body, mode = load(request.body, "send"), self.outgoing.mode
        blocks = [block for message in list_at(body, "messages") for block in list_at(message, "content_block")]
        option = at(body, "option")
        return Claim(
            text="".join(text_at(block, "content", "text_block", "text") for block in blocks),
            conversation_id=None if at(option, "need_create_conversation") else _named(body),
            right_mode=number_at(option, "agent_mode") != facts.WORK_TASK_AGENT_MODE
            and (mode is None or number_at(option, "need_deep_think") == facts.MODES[mode].deep_think),
            files=sum(len(list_at(block, "content", "attachment_block", "attachments")) for block in blocks),
            local_message_id=id_at(body, "messages", -1, "local_message_id"),
        )


def _named(body: object) -> str:
    # A send that neither names nor creates a conversation is appended to the account's most recent one.
    return text_at(body, "client_meta", "conversation_id") or "the most recent"


async def _upload_accepted(response: Response) -> bool:
    last_step = facts.UPLOAD_ACCEPTED in response.url
    if response.request.method == "OPTIONS" or not (last_step or any(s in response.url for s in facts.UPLOAD_STEPS)):
        return False
    answer = load(await response.body(), "upload") if response.ok else None
    # The storage host says 2000 for success, and the others 0.
    if answer is None or number_at(answer, "code") not in (None, 0, 2000) or at(answer, "ResponseMetadata", "Error"):
        raise upload_refused(f"code {number_at(answer, 'code') or response.status}")
    return last_step


class SamanthaRoute(_DoubaoRoute):
    """The older endpoint, called from inside the page with the bound conversation's id."""

    retired_codes = frozenset({404, facts.BAD_PARAMETER, facts.BLOCKED})

    def __init__(self, driver: DoubaoDriver, outgoing: Outgoing) -> None:
        super().__init__(driver, outgoing)
        self._local_message_id = str(uuid4())

    @classmethod
    def carries(cls, outgoing: Outgoing) -> bool:
        return not outgoing.uploads and outgoing.mode in (None, *facts.SAMANTHA_MODES)

    async def prepare(self) -> None:
        if not await self.driver.call(completion=True, waitOnly=True):
            # An unsigned call draws a human check, so this counts as the route being closed.
            raise Refusal(Reason.SITE_CHANGED, "The page does not sign requests.", code=404, step="signing")

    async def press(self, before: Transcript | None) -> None:
        conversation = self.outgoing.conversation_id
        content = json.dumps({"text": self.outgoing.text}, ensure_ascii=False)
        body = {
            "messages": [
                {"content": content, "content_type": facts.SAMANTHA_TEXT, "attachments": [], "references": []}
            ],
            "completion_option": {
                "is_regen": False,
                "with_suggest": True,
                "need_create_conversation": conversation is None,
                "launch_stage": 1,
                "is_replace": False,
                "is_delete": False,
                "message_from": 0,
                "action_bar_skill_id": 0,
                "use_deep_think": self.outgoing.mode == "thinking",
                "use_auto_cot": False,
                "resend_for_regen": False,
                "enable_commerce_credit": False,
                "event_id": "0",
            },
            "evaluate_option": {"web_ab_params": ""},
            "conversation_id": conversation or "0",
            "local_conversation_id": f"local_{10**15 + secrets.randbelow(9 * 10**15)}",
            "local_message_id": self._local_message_id,
            **(before.cursor if before else {}),
        }
        await self.driver.call(
            again=False,
            completion=True,
            path=facts.SAMANTHA_COMPLETION,
            headers={"content-type": "application/json", "agw-js-conv": "str"},
            body=json.dumps(body, ensure_ascii=False),
        )

    def judge(self, request: Request) -> Claim | Verdict:
        body = load(request.body, "send") if request.url.path == facts.SAMANTHA_COMPLETION else None
        if at(body, "local_message_id") != self._local_message_id:
            return Verdict.BLOCK
        return Claim(
            text=text_at(load(text_at(body, "messages", 0, "content"), "send"), "text"),
            conversation_id=id_at(body, "conversation_id"),
            right_mode=at(body, "completion_option", "use_deep_think") == (self.outgoing.mode == "thinking"),
            local_message_id=self._local_message_id,
        )
