"""Doubao's two stream dialects: named events on `/chat/completion`, numbered ones on the samantha route."""

import re
from collections.abc import Callable
from typing import Any

from tabwire.contract.errors import Reason, Refusal, changed
from tabwire.contract.events import Finish
from tabwire.sites.decoding import EventStream
from tabwire.sites.doubao import facts
from tabwire.sites.doubao.blocks import Blocks, flagged, is_moderation, note_images, note_sources
from tabwire.sites.model import coded_refusal
from tabwire.sites.reply import Ack, Reply
from tabwire.sites.shapes import at, id_at, list_at, load, number_at, text_at


def refusal_for(code: int | None, decision: str = "") -> Refusal:
    if re.search(r'"type"\s*:\s*"verify"', decision):
        return Refusal(Reason.VERIFICATION_REQUIRED, f"The site asks for a human check (code {code}).", code=code)
    return coded_refusal(code, facts.ERRORS)


class DoubaoStream(EventStream):
    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self._blocks = Blocks(reply)
        self._flagged = False
        self._thinking_markers = 0
        self._handlers: dict[str, Callable[[Any], None]] = {
            "": self._samantha,
            "SSE_ACK": self._ack,
            "FULL_MSG_NOTIFY": self._whole_message,
            "STREAM_MSG_NOTIFY": self._reply_opens,
            "STREAM_CHUNK": self._chunk,
            "CHUNK_DELTA": lambda data: self._blocks.delta(text_at(data, "text")),
            "SSE_REPLY_END": lambda data: self._end(number_at(data, "end_type")),
            "STREAM_ERROR": self._stream_error,
            "gateway-error": self._gateway_error,
            "FETCH_STREAM": self._continued_elsewhere,
        }

    def _event(self, name: str, data: bytes) -> None:
        if handler := self._handlers.get(name):
            handler(load(data))
        elif name != "SSE_HEARTBEAT":
            self.reply.puzzled = True

    def _refusal(self, document: Any) -> None:
        if code := number_at(document, "code"):
            raise refusal_for(code)

    def _ack(self, data: Any) -> None:
        query = at(data, "query_list", -1)
        index = number_at(data, "query_list", 0, "message_index")
        conversation = id_at(data, "ack_client_meta", "conversation_id")
        self._acknowledge(conversation, id_at(query, "question_id"), index)

    def _acknowledge(self, conversation: str | None, question: str | None, index: int | None) -> None:
        self.reply.ack = self.reply.ack or Ack(conversation, question, None if index is None else index == 1)

    def _whole_message(self, data: Any) -> None:
        """Normally the user's own prompt, echoed."""
        if number_at(data, "message", "user_type") == facts.BOT and not self.reply.progress:
            self.reply.reply_id = id_at(data, "message", "message_id")
            self._blocks.patch(list_at(data, "message", "content_block"))

    def _reply_opens(self, data: Any) -> None:
        self.reply.reply_id = id_at(data, "meta", "message_id")
        self._flagged |= flagged(at(data, "content", "ext"))
        self._blocks.patch(list_at(data, "content", "content_block"))

    def _chunk(self, data: Any) -> None:
        for operation in list_at(data, "patch_op"):
            target, value = number_at(operation, "patch_object"), at(operation, "patch_value")
            if target == facts.BLOCKS_PATCH:
                self._blocks.patch(list_at(value, "content_block"), number_at(operation, "patch_type"))
            elif target == facts.PLAIN_TEXT_PATCH:
                self._blocks.delta(text_at(load(text_at(value, "content") or "{}"), "text"))
            elif target == facts.EXT_PATCH:
                self._flagged |= flagged(at(value, "ext"))

    def _end(self, kind: int | None) -> None:
        """An error stream ends with the same frames as a good one."""
        reply = self.reply
        if kind in (facts.TEXT_DONE, facts.STREAM_DONE) and (reply.finish or not reply.error):
            filtered = self._flagged or self._blocks.withdrawn or is_moderation(reply.text)
            reply.conclude(Finish.FILTERED if filtered else Finish.COMPLETE)
        reply.over = kind == facts.STREAM_DONE

    def _stream_error(self, data: Any) -> None:
        self.reply.fail(refusal_for(number_at(data, "error_code"), text_at(data, "extra", "decision")))

    def _gateway_error(self, data: Any) -> None:
        code = re.search(r"code=([0-9]{1,12})", text_at(data, "message"))
        raise refusal_for(int(code[1]) if code else None)

    def _continued_elsewhere(self, data: Any) -> None:
        raise changed("stream", "the answer goes on in a stream that is not followed")

    def _samantha(self, frame: Any) -> None:
        kind = number_at(frame, "event_type")
        if kind not in (facts.SAMANTHA_ACK, facts.SAMANTHA_DELTA, facts.SAMANTHA_END, facts.SAMANTHA_ERROR):
            self.reply.puzzled |= kind is None
            return
        data = load(text_at(frame, "event_data") or "{}")
        if kind == facts.SAMANTHA_ACK:
            self._acknowledge(
                id_at(data, "conversation_id"), id_at(data, "message_id"), number_at(data, "message_index")
            )
        elif kind == facts.SAMANTHA_DELTA:
            self._samantha_delta(data)
        elif kind == facts.SAMANTHA_END:
            self._end(facts.STREAM_DONE)
        else:
            decision = text_at(data, "error_detail", "ext", "decision")
            self.reply.fail(refusal_for(number_at(data, "code"), decision))

    def _samantha_delta(self, data: Any) -> None:
        reply, kind = self.reply, number_at(data, "message", "content_type")
        content = load(text_at(data, "message", "content") or "{}")
        reply.reply_id = id_at(data, "message_id") or reply.reply_id
        self._flagged |= flagged(at(data, "message", "ext")) or flagged(at(data, "ext"))
        note_sources(reply, list_at(content, "search_references") + list_at(content, "results"))
        note_images(reply, list_at(content, "creations"))
        text = text_at(content, "text")
        if kind == facts.THINKING_BLOCK:
            self._thinking_markers += 1
        elif kind == facts.TEXT_BLOCK and self._thinking_markers % 2:
            reply.think(text)
        elif kind in (facts.SAMANTHA_TEXT, facts.TEXT_BLOCK, facts.SAMANTHA_THINK):
            reply.think(text_at(content, "think"))
            if text and (at(data, "is_delta") is False or is_moderation(text)):
                reply.replace(text)
            else:
                reply.append(text)
        elif content and kind not in facts.SAMANTHA_ASIDES:
            reply.cannot_read(kind)
        if at(data, "is_finish"):
            # This copy is for speech, so where it differs it may be a rewrite or merely lack the Markdown.
            spoken = text_at(data, "tts_content")
            if is_moderation(spoken):
                reply.replace(spoken)
            reply.disputed = spoken not in ("", reply.text)
            self._end(facts.TEXT_DONE)
