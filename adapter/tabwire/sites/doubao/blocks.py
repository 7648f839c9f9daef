"""A Doubao message is a tree of blocks. Text under a thinking block is thinking; other text is the answer."""

from dataclasses import dataclass, field
from typing import Any

from tabwire.sites.doubao import facts
from tabwire.sites.reply import Image, Reply
from tabwire.sites.shapes import at, list_at, number_at, text_at


@dataclass
class _Block:
    thinking: bool
    pieces: list[str] = field(default_factory=list)


def is_moderation(text: str) -> bool:
    return len(text) <= 200 and text.startswith(facts.MODERATION_OPENING) and facts.MODERATION_RULES in text


def flagged(ext: Any) -> bool:
    return text_at(ext, "risk_fake_item") == "1" or text_at(ext, "wrapper_name") == "wrapper_name_fake_stream"


def note_sources(reply: Reply, results: list[Any]) -> None:
    for result in results:
        reply.cite(text_at(result, "text_card", "url"), text_at(result, "text_card", "title"))


def note_images(reply: Reply, creations: list[Any]) -> None:
    for creation in creations:
        image = at(creation, "image")
        reply.add_image(Image(text_at(image, "image_ori_raw", "url") or text_at(image, "image_ori", "url")))
        if image is None:
            reply.cannot_read("video" if at(creation, "video") else facts.IMAGE_BLOCK)


class Blocks:
    def __init__(self, reply: Reply) -> None:
        self.withdrawn = False
        self._reply = reply
        self._texts: dict[str, _Block] = {}
        self._under_thinking: set[str] = set()
        # The last text block of each kind: adding to one of these adds to the end of the reply.
        self._last: dict[bool, _Block] = {}
        self._current: _Block | None = None
        self._childless: _Block | None = None

    def patch(self, blocks: list[Any], operation: int | None = None) -> None:
        if operation == facts.REMOVE:
            for block in blocks:
                self._texts.pop(text_at(block, "block_id"), None)
            self._rebuild()
        elif operation == facts.REPLACE:
            self._replace(blocks)
        else:
            for block in blocks:
                self._merge(block)

    def delta(self, text: str) -> None:
        """Text that names no block belongs to the one patched last."""
        self._add(self._current or self._text_block("", thinking=False), text)

    def _replace(self, blocks: list[Any]) -> None:
        texts = {text_at(block, "block_id"): text_at(block, "content", "text_block", "text") for block in blocks}
        # Whether this replaces the named blocks or all of them is unsure; a new block or a notice means all.
        if any(text and (name not in self._texts or is_moderation(text)) for name, text in texts.items()):
            self._texts = {name: block for name, block in self._texts.items() if block.thinking}
        for block in blocks:
            self._merge(block, quietly=True)
        self.withdrawn |= self._rebuild()

    def _merge(self, block: Any, *, quietly: bool = False) -> None:
        name, kind, content = text_at(block, "block_id"), number_at(block, "block_type"), at(block, "content")
        thinking = text_at(block, "parent_id") in self._under_thinking
        if kind == facts.THINKING_BLOCK:
            self._container(name, finished=bool(at(block, "is_finish")))
        elif kind == facts.SEARCH_BLOCK:
            note_sources(self._reply, list_at(content, "search_query_result_block", "results"))
        elif kind == facts.IMAGE_BLOCK:
            note_images(self._reply, list_at(content, "creation_block", "creations"))
        elif kind == facts.TEXT_BLOCK and isinstance(text := at(content, "text_block", "text"), str):
            self._current = target = self._text_block(name, thinking=thinking)
            if quietly or number_at(block, "patch_type") == facts.REPLACE:
                target.pieces = [text]
                if not quietly:
                    self._rebuild()
            else:
                self._add(target, text)
        elif kind == facts.TEXT_BLOCK and not at(block, "is_finish"):
            self._current = self._text_block(name, thinking=thinking)
        elif kind not in (facts.TEXT_BLOCK, *facts.PROGRESS_BLOCKS) and content and not thinking:
            self._reply.cannot_read(kind)
        if thinking:
            self._under_thinking.add(name)

    def _container(self, name: str, *, finished: bool) -> None:
        """Deltas can follow an open container that has no child block; its end, or a second one, starts the answer."""
        if not self._under_thinking and not finished and not self._current:
            self._current = self._childless = self._text_block(f"{name}/", thinking=True)
        elif self._current is self._childless and (finished or name not in self._under_thinking):
            self._current = None
        self._under_thinking.add(name)

    def _text_block(self, name: str, *, thinking: bool) -> _Block:
        if name not in self._texts:
            self._texts[name] = self._last[thinking] = _Block(thinking)
        return self._texts[name]

    def _add(self, block: _Block, text: str) -> None:
        block.pieces.append(text)
        if self._last.get(block.thinking) is not block:
            self._rebuild()
        elif block.thinking:
            self._reply.think(text)
        else:
            self._reply.append(text)

    def _rebuild(self) -> bool:
        blocks = self._texts.values()
        self._last = {block.thinking: block for block in blocks}
        self._reply.rethink("".join(piece for block in blocks if block.thinking for piece in block.pieces))
        return self._reply.replace("".join(piece for block in blocks if not block.thinking for piece in block.pieces))
