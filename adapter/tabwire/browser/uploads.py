"""Giving the page a file, and following its upload."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from playwright.async_api import Error, FileChooser, JSHandle, Page, Request, Response

from tabwire.browser.ladder import STEP, Ladder, Rung, unless
from tabwire.browser.tab import Tab, script
from tabwire.contract.errors import Reason, Refusal

_STEPS = script(__file__, "uploads.js")
_UPLOAD_SECONDS = 300


@dataclass(frozen=True)
class Upload:
    name: str
    media_type: str
    source: Path


@dataclass(frozen=True)
class UploadProtocol:
    # Parts of the URLs with which the page begins an upload.
    first_urls: Sequence[str]
    # True of the response with which the site has the file. It raises for a refusal.
    accepted: Callable[[Response], Awaitable[bool]]


def upload_refused(detail: str) -> Refusal:
    return Refusal(Reason.SITE_ERROR, f"The site did not accept an attached file ({detail}).")


class Uploader:
    """Unlike the other parts of a page, this goes through Playwright's handles, which alone can carry a file."""

    def __init__(self, tab: Tab, ladder: Ladder, *, asks_consent: bool) -> None:
        self._tab = tab
        self._ladder = ladder
        self._asks_consent = asks_consent

    async def attach(self, upload: Upload, protocol: UploadProtocol) -> None:
        async with self._tab.acting(_UPLOAD_SECONDS) as page:
            steps = await page.evaluate_handle(self._ladder.expression(_STEPS))
            with _Watch(page, protocol.first_urls).listening() as watch:
                await self._hand_over(steps, upload, watch)
                while not await protocol.accepted(await watch.responses.get()):
                    pass
            await steps.dispose()

    async def rehearse(self) -> dict[str, Rung]:
        """How each control of an upload is found. No file is given."""
        async with self._tab.acting() as page:
            steps = await page.evaluate_handle(self._ladder.expression(_STEPS))
            await self._step(steps, "locate")
            await page.keyboard.press("Escape")
            return {name: Rung(rung) for name, rung in (await self._step(steps, "rungs")).items()}

    async def _hand_over(self, steps: JSHandle, upload: Upload, watch: _Watch) -> None:
        await self._load_carrier(steps, upload)
        way, opened_menu = await self._step(steps, "locate")
        if way == "item":
            await self._step(steps, "openChooser")
            await self._wait(steps, watch.chooser_open, self._ladder.step_seconds)
            if watch.chooser:
                await self._step(steps, "chosen", input=watch.chooser.element)
        ways = ["input"] if way == "input" or watch.chooser else ["paste", "drop"]
        kind = PurePath(upload.name).suffix or upload.media_type
        for way in ways:
            if not await self._step(steps, way, name=upload.name, type=upload.media_type):
                raise Refusal(Reason.INVALID_REQUEST, f"The site does not take an attached file of the type {kind}.")
            if await self._wait(steps, watch.began, self._ladder.step_seconds / len(ways)):
                if opened_menu:
                    await self._tab.page.keyboard.press("Escape")
                return
        raise upload_refused(f"its page began no upload, as happens for a type that it does not take: {kind}")

    async def _load_carrier(self, steps: JSHandle, upload: Upload) -> None:
        carrier = (await steps.evaluate_handle(STEP, {"step": "carrier"})).as_element()
        assert carrier
        await carrier.set_input_files(upload.source)
        await carrier.dispose()

    async def _wait(self, steps: JSHandle, event: asyncio.Event, seconds: float) -> bool:
        if await unless(event, self._step(steps, "asksConsent", ms=seconds * 1000)) and self._asks_consent:
            raise Refusal(
                Reason.VERIFICATION_REQUIRED,
                "The site asks for your consent before a first upload. Attach a file there by hand, and answer it.",
            )
        return event.is_set()

    async def _step(self, steps: JSHandle, step: str, **given: object) -> Any:
        return await steps.evaluate(STEP, {"step": step, "ms": self._ladder.step_seconds * 1000} | given)


class _Watch:
    """What a page does once it is given a file."""

    def __init__(self, page: Page, first_urls: Sequence[str]) -> None:
        self.began = asyncio.Event()
        self.chooser: FileChooser | None = None
        self.chooser_open = asyncio.Event()
        self.responses: asyncio.Queue[Response] = asyncio.Queue()
        self._page = page
        self._first_urls = first_urls

    @contextmanager
    def listening(self) -> Iterator[_Watch]:
        listeners: dict[Any, Any] = {"request": self._asked, "response": self._answered, "filechooser": self._choosing}
        for event, listener in listeners.items():
            self._page.on(event, listener)
        try:
            yield self
        finally:
            with suppress(Error):
                for event, listener in listeners.items():
                    self._page.remove_listener(event, listener)

    def _asked(self, request: Request) -> None:
        if any(part in request.url for part in self._first_urls):
            self.began.set()

    def _answered(self, response: Response) -> None:
        self.responses.put_nowait(response)

    def _choosing(self, chooser: FileChooser) -> None:
        self.chooser = chooser
        self.chooser_open.set()
