"""DeepSeek's page sends by XHR, and makes its own proof of work."""

from collections.abc import Mapping
from contextlib import suppress

from playwright.async_api import Response

from tabwire.browser.uploads import UploadProtocol, upload_refused
from tabwire.browser.wire import Request
from tabwire.contract.errors import Refusal, changed
from tabwire.sites.deepseek import facts
from tabwire.sites.deepseek.continuing import Continuing
from tabwire.sites.deepseek.decoder import DeepSeekStream
from tabwire.sites.deepseek.driver import DeepSeekDriver
from tabwire.sites.deepseek.envelope import unwrap
from tabwire.sites.model import Claim, Verdict
from tabwire.sites.protocol import ComposerRoute, Outgoing
from tabwire.sites.reply import Reply
from tabwire.sites.shapes import at, id_at, list_at, load, text_at


class PageRoute(ComposerRoute[DeepSeekDriver]):
    def __init__(self, driver: DeepSeekDriver, outgoing: Outgoing) -> None:
        super().__init__(driver, outgoing)
        self._claim: Claim | None = None
        self._chat: str | None = None
        self._continuing: Continuing | None = None
        self._firewalled = False
        self._retried = False
        self._file: str | None = None

    async def choose_mode(self, mode: str) -> None:
        # Only their order tells the toggles apart, so a request in the wrong mode means that it has changed.
        self.driver.toggles_swapped |= self.outgoing.insist == "mode"
        await self.driver.mode_control.toggle(facts.MODES[mode][:: -1 if self.driver.toggles_swapped else 1])

    async def anticipate(self) -> None:
        # On this the page solves its next proof of work, which otherwise follows the press.
        with suppress(Refusal):
            await self.driver.composer.refocus()

    def upload_protocol(self) -> UploadProtocol:
        self._file = None
        return UploadProtocol((facts.PROOF_CHALLENGE, facts.UPLOAD), self._upload_accepted)

    def judge(self, request: Request) -> Claim | Verdict:
        body = load(request.body, "send")
        chat = id_at(body, "chat_session_id")
        if request.url.path in facts.RESUMING:
            return Verdict.TAP if chat == self._chat else Verdict.BLOCK
        if request.url.path != facts.COMPLETION:
            return Verdict.BLOCK
        if chat is None:
            raise changed("send", "the page's request names no chat")
        parent, mode = id_at(body, "parent_message_id"), self.outgoing.mode
        claim = Claim(
            text=text_at(body, "prompt"),
            # A null parent starts a chat, or on an existing one a branch with no context.
            conversation_id=chat if parent else None,
            right_mode=not mode or facts.MODES[mode] == (at(body, "thinking_enabled"), at(body, "search_enabled")),
            files=len(list_at(body, "ref_file_ids")),
            parent_id=parent,
            prepared_conversation_id=None if parent else chat,
        )
        if self._firewalled and not self._retried and claim == self._claim:
            self._retried = True
            return Verdict.RETRY
        if self._claim is None:
            self._claim, self._chat = claim, chat
            self._continuing = Continuing(self.driver, chat, request.headers)
        return claim

    async def go_on(self, reply: Reply) -> bool:
        return self._continuing is not None and await self._continuing.go_on(reply)

    def decoder(self, reply: Reply, status: int, headers: Mapping[str, str]) -> DeepSeekStream | None:
        # The firewall answered in the server's place: the page passes its check and asks again.
        self._firewalled = status == 202 and facts.WAF_HEADER in headers
        return None if self._firewalled else DeepSeekStream(reply, self._chat)

    def patience(self, reply: Reply) -> float:
        if self._firewalled and not self._retried:
            return facts.WAF_SECONDS
        return facts.RESUME_SECONDS if reply.ack else 0

    async def _upload_accepted(self, response: Response) -> bool:
        if not any(path in response.url for path in (facts.UPLOAD, facts.UPLOAD_STATUS)):
            return False
        code, data = unwrap(load(await response.body(), "upload"), "upload")
        if code:
            raise upload_refused(f"code {code}")
        if facts.UPLOAD in response.url:
            self._file = id_at(data, "id")
        ours = [file for file in (data, *list_at(data, "files")) if self._file and at(file, "id") == self._file]
        status = id_at(ours, 0, "status")
        if status and status not in (*facts.FILE_WAITING, facts.FILE_ACCEPTED):
            raise upload_refused(status)
        return status == facts.FILE_ACCEPTED
