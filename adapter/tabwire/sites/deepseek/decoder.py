"""DeepSeek's completion and resume streams."""

from typing import Any

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Finish
from tabwire.sites.decoding import EventStream
from tabwire.sites.deepseek import facts
from tabwire.sites.deepseek.document import Cursor, Document
from tabwire.sites.deepseek.envelope import until, unwrap
from tabwire.sites.model import coded_refusal
from tabwire.sites.reply import Ack, Reply, no_answer
from tabwire.sites.shapes import at, id_at, load, number_at, text_at

CUT_AT_LENGTH = "length"
_IGNORED = ("update_session", "finish", "toast", "update_parent_message", "update_file", "debug")


class DeepSeekStream(EventStream):
    """The stream never names its conversation, so that comes from the request."""

    def __init__(self, reply: Reply, conversation_id: str | None = None) -> None:
        super().__init__(reply)
        self._conversation_id = conversation_id
        self._answer = Document(reply)
        self._cursor = Cursor()
        self._ready = False

    def _event(self, name: str, data: bytes) -> None:
        if name in ("", "message"):
            self._patch(load(data))
        elif name == "ready":
            # Its ids are announced even for a turn that is then refused.
            self._ready = True
        elif name == "hint":
            self._hint(load(data))
        elif name == "title":
            self.reply.entitle(text_at(load(data), "content"))
        elif name == "close":
            if self._ready and not self.reply.ack and not self.reply.puzzled:
                self.reply.fail(Refusal(Reason.SITE_ERROR, "The site closed the stream without an answer."))
            self.reply.over = True
        elif name not in _IGNORED:
            self.reply.puzzled = True

    def _refusal(self, document: Any) -> None:
        code, data = unwrap(document, "stream")
        if code != facts.WHOLE_MESSAGE:
            raise until(coded_refusal(code, facts.COMPLETION_CODES), number_at(data, "mute_until"))
        self._answer.apply({"v": {"response": at(data, "response") or data}}, Cursor())
        self._read_state()
        self.reply.over = True

    def _patch(self, patch: Any) -> None:
        if isinstance(patch, dict) and "code" in patch and "v" not in patch:
            self._refusal(patch)
        else:
            self._answer.apply(patch, self._cursor)
            self._read_state()

    def _read_state(self) -> None:
        reply, response = self.reply, self._answer.response
        if not reply.ack and id_at(response, "message_id"):
            question = id_at(response, "parent_id")
            reply.ack = Ack(self._conversation_id, question, question == "1")
            reply.reply_id = id_at(response, "message_id")
        # `quasi_status` is not final: an answer that has it can still be withdrawn.
        status = text_at(response, "status")
        if not (finish := facts.FINISHES.get(status)):
            return
        self._answer.conclude(finish)
        if status == "CONTEXT_LENGTH_EXCEEDED":
            reply.fail(Refusal(facts.FULL[0], f"{facts.FULL[1]}."))
        elif status == "INCOMPLETE":
            reply.fail(Refusal(Reason.SITE_ERROR, "The site cut the answer at its length limit.", step=CUT_AT_LENGTH))
        elif finish is Finish.COMPLETE and not reply.text and at(response, "fragments", -1, "content") == "":
            reply.fail(no_answer())

    def _hint(self, hint: Any) -> None:
        if at(hint, "type") != "error":
            return
        usual = (Reason.SITE_ERROR, "The site failed to answer")
        reason, what = facts.HINTS.get(text_at(hint, "finish_reason"), usual)
        self.reply.fail(Refusal(reason, f"{what}.", code=0))
        if at(hint, "clear_response") and self.reply.replace(""):
            self.reply.finish = Finish.FILTERED
