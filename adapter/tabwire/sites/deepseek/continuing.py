"""DeepSeek cuts a long answer, and gives the rest when asked. That is no new message."""

from collections.abc import Mapping

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Finish
from tabwire.sites.deepseek import facts
from tabwire.sites.deepseek.decoder import CUT_AT_LENGTH
from tabwire.sites.deepseek.driver import DeepSeekDriver
from tabwire.sites.reply import Reply


class Continuing:
    """`sent_with` are the headers of the page's own request for the answer."""

    def __init__(self, driver: DeepSeekDriver, chat: str, sent_with: Mapping[str, str]) -> None:
        self._driver = driver
        self._chat = chat
        self._headers = {name: value for name, value in sent_with.items() if name.startswith(facts.STREAM_HEADERS)}
        self._proof = sent_with.get(facts.PROOF_HEADER)
        self._cut: Refusal | None = None
        self._progress = -1
        self._rounds = 0

    async def go_on(self, reply: Reply) -> bool:
        error, grew = reply.error, reply.progress > self._progress
        if error and error.step == CUT_AT_LENGTH:
            self._cut = error
            if not grew or self._rounds == facts.MOST_CONTINUES:
                return False
            self._rounds, self._progress = self._rounds + 1, reply.progress
        elif not self._cut or reply.finish or grew:
            return False
        elif error and error.code in facts.PROOF_CODES and self._proof:
            # Sources disagree on whether this call wants the first request's proof of work, or none.
            self._headers[facts.PROOF_HEADER], self._proof = self._proof, None
        else:
            return self._leave_cut(reply, error)
        reply.reopen()
        try:
            await self._driver.go_on(self._chat, reply, self._headers)
        except Refusal as refusal:
            return self._leave_cut(reply, refusal)
        return True

    def _leave_cut(self, reply: Reply, refusal: Refusal | None) -> bool:
        """The length limit is the cause, unless the refusal is about the account."""
        about_the_account = refusal and refusal.reason not in (Reason.SITE_ERROR, Reason.SITE_CHANGED, Reason.TIMEOUT)
        reply.finish, reply.error, reply.over = Finish.TRUNCATED, refusal if about_the_account else self._cut, True
        return False
