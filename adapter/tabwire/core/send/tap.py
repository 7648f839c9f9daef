"""What the site answers to a turn's requests."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

from tabwire.core.turn.turn import Turn
from tabwire.sites.decoding import Decoder
from tabwire.sites.model import http_refusal
from tabwire.sites.protocol import Route

_KEPT_FOR_DIAGNOSIS = 2**18


class Tap:
    """What is known of all the responses of one attempt. Once it is no longer `open`, they change nothing."""

    def __init__(self, turn: Turn, route: Route[Any]) -> None:
        self.turn = turn
        self.route = route
        self.open = True
        self.listening = 0
        self.answered = asyncio.Event()
        self.cut = False
        # The request that carried the message failed, so an open response may have nothing to tell.
        self.undelivered = False
        self.last_heard = time.monotonic()

    def stir(self) -> None:
        self.last_heard = time.monotonic()
        self.turn.news.set()

    def redirected(self, location: str) -> None:
        if refusal := self.route.redirected(location):
            self.turn.overrule(refusal)
            self.turn.reply.over = True
            self.turn.news.set()


class Delivery:
    """Follows a send whose answer comes on another request."""

    def __init__(self, tap: Tap) -> None:
        self._tap = tap

    def began(self, status: int, headers: Mapping[str, str]) -> None:
        if status in range(400, 500) and self._tap.open:
            self._tap.turn.reply.fail(http_refusal(status))
        self.ended(whole=status < 400)

    def heard(self, data: bytes) -> None:
        pass

    def ended(self, *, whole: bool) -> None:
        self._tap.undelivered |= not whole
        self._tap.turn.news.set()


class Response:
    """Feeds one tapped response to the route's decoder."""

    def __init__(self, tap: Tap) -> None:
        self._tap = tap
        self._reply = tap.turn.reply
        self._decoder: Decoder | None = None
        self._status = 0
        self._start = bytearray()
        tap.listening += 1

    def began(self, status: int, headers: Mapping[str, str]) -> None:
        self._status = status
        self._decoder = self._tap.route.decoder(self._reply, status, headers)
        self._tap.answered.set()
        self._tap.stir()

    def heard(self, data: bytes) -> None:
        self._start += data[: _KEPT_FOR_DIAGNOSIS - len(self._start)]
        self._tap.turn.response_start = self._start
        if self._decoder and self._tap.open and self._status < 400:
            self._decoder.feed(data)
        self._tap.stir()

    def ended(self, *, whole: bool) -> None:
        if self._decoder and self._tap.open:
            # An error's body may say more than its status, but is no sign of a changed stream if it does not.
            if 400 <= self._status < 404:
                self._decoder.feed(bytes(self._start))
            if whole and self._status < 404:
                self._decoder.close()
            if self._status >= 400:
                if self._reply.error and self._reply.error.code is None:
                    self._tap.turn.overrule(None)
                self._reply.fail(http_refusal(self._status))
                self._reply.over = True
        self._tap.listening -= 1
        self._tap.cut = not whole
        self._tap.stir()
