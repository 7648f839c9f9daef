"""What the core asks of a site."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal
from urllib.parse import urlsplit

from tabwire.browser.composer import Composer
from tabwire.browser.ladder import Ladder
from tabwire.browser.modes import ModeControl
from tabwire.browser.tab import Tab
from tabwire.browser.thread import CannotMove, Thread
from tabwire.browser.uploads import Upload, Uploader, UploadProtocol
from tabwire.browser.wire import Request
from tabwire.contract.errors import Refusal
from tabwire.contract.profile import Profile
from tabwire.contract.results import Mode
from tabwire.sites.decoding import Decoder
from tabwire.sites.model import Claim, Identity, Transcript, Verdict
from tabwire.sites.reply import Image, Reply

# A known selector finds a conversation's messages by then, or else the page is slow or has changed.
_PROMPTLY_SECONDS = 1
_CLUE_LENGTH = 40
# What a page can get wrong and then be put right about.
Mistake = Literal["mode", "conversation"]


@dataclass(frozen=True)
class Outgoing:
    text: str
    conversation_id: str | None
    mode: str | None
    uploads: Sequence[Upload] = ()
    # What the gate found wrong with an earlier attempt, and so is not to be judged by the page's looks.
    insist: Mistake | None = None


class Driver(ABC):
    """One tab on the site. Its calls are made inside the page, and raise `Refusal`."""

    def __init__(self, site: Site, tab: Tab, profile: Profile, conversation_id: str | None) -> None:
        """`conversation_id` is the one that the tab is loaded at."""
        self.site = site
        self.tab = tab
        self.profile = profile
        self.conversation_id = conversation_id
        known = site.selectors if profile.known_selectors else {}
        ladder = Ladder(profile.selectors, known, profile.page_seconds, profile.step_seconds)
        self.composer = Composer(tab, ladder)
        self.mode_control = ModeControl(tab, ladder)
        self.thread = Thread(tab, ladder)
        self.uploader = Uploader(tab, ladder, asks_consent="consent" in site.selectors)
        self._has_messages = False

    async def show(self, conversation_id: str | None, *, insist: bool = False) -> None:
        """Have the page ready to write in that conversation, or in a fresh one. Raises `CannotMove`."""
        await self.composer.ready()
        if moving := conversation_id != self.conversation_id:
            self._has_messages = False
            await self.thread.go(self.path_of(conversation_id), from_conversation=self.conversation_id is not None)
            self.conversation_id = conversation_id
        if conversation_id is None:
            await self.thread.blank(self.path_of(None), outwait=insist)
        elif not self._has_messages and not await self.thread.shows(_PROMPTLY_SECONDS):
            seconds = self.profile.step_seconds if moving else self.profile.page_seconds
            if not await self.thread.shows(seconds, _clue(await self.history(conversation_id, 2))) and moving:
                raise CannotMove
        self._has_messages = conversation_id is not None

    def began(self, conversation_id: str) -> None:
        """The fresh chat has become this conversation."""
        self.conversation_id, self._has_messages = conversation_id, True

    def path_of(self, conversation_id: str | None) -> str:
        return urlsplit(self.site.url(conversation_id, self.profile.account_index)).path

    async def rehearse_modes(self) -> None:
        """Look at the mode control and all that it offers, for doctor."""
        await self.modes()

    async def stop(self, conversation_id: str, reply: Reply) -> None:
        try:
            await self.ask_to_stop(conversation_id, reply)
        except Refusal:
            await self.composer.stop()

    @abstractmethod
    async def identity(self) -> Identity:
        """Who the server takes us for, now. Raises `login_required` for nobody, and for a guest."""

    @abstractmethod
    async def history(self, conversation_id: str, last: int | None) -> Transcript | None:
        """At least the `last` messages, or all of them. None for "not found", whoever is asking."""

    @abstractmethod
    async def recent(self) -> list[str]:
        """The ids of the account's newest conversations that have messages: `RECENT` of them, if it has so many."""

    @abstractmethod
    async def delete(self, conversation_id: str) -> None:
        """Ask the site to delete one conversation. Only reading it back proves anything."""

    @abstractmethod
    async def ask_to_stop(self, conversation_id: str, reply: Reply) -> None:
        """The direct call that ends the generation of `reply`, which the site has acknowledged."""

    async def image_urls(self, image: Image, reply: Reply) -> list[str]:
        """Where an image of `reply` can be had, the best first."""
        return [image.url]

    @abstractmethod
    async def modes(self) -> list[Mode]:
        """What the account offers. This may use the page's menus."""


def _clue(transcript: Transcript | None) -> str:
    """A run of plain words from the end of a conversation, which the page shows as it is."""
    for message in reversed(transcript.messages if transcript else ()):
        if runs := re.findall(r"[^\W_]+(?: [^\W_]+)*", message.text[-1000:]):
            return str(max(runs, key=len)[:_CLUE_LENGTH])
    return ""


class Route[D: Driver](ABC):
    """One attempt to send one message."""

    # Whether the tab must show the conversation; if not, any tab on the site will do.
    uses_composer: ClassVar[bool] = False
    # Refusal codes which, when nothing was stored, mean that the site has retired this route.
    retired_codes: ClassVar[frozenset[int]] = frozenset()

    def __init__(self, driver: D, outgoing: Outgoing) -> None:
        self.driver = driver
        self.outgoing = outgoing

    @classmethod
    def carries(cls, outgoing: Outgoing) -> bool:
        return True

    @abstractmethod
    async def prepare(self) -> None:
        """Everything short of sending: the mode, the files, the text."""

    @abstractmethod
    async def press(self, before: Transcript | None) -> None:
        """Have the page make the request."""

    @abstractmethod
    def judge(self, request: Request) -> Claim | Verdict:
        """Class a held request. Raising a `Refusal` blocks it and ends the turn."""

    async def amended_url(self, request: Request) -> str | None:
        """For a request that passes the gate, and would be wrong at its own URL."""
        return None

    async def anticipate(self) -> None:
        """Beside the answer, whatever makes the next send quicker. Nothing waits for it."""
        return

    async def go_on(self, reply: Reply) -> bool:
        """Ask the site for the rest of an answer that has ended early. True if `reply` is open again."""
        return False

    def answers(self, request: Request) -> bool:
        """Whether the reply comes as the response to this send, and not on a request of its own."""
        return True

    @abstractmethod
    def decoder(self, reply: Reply, status: int, headers: Mapping[str, str]) -> Decoder | None:
        """For a tapped response. None if the page will deal with this response by asking again."""

    def redirected(self, location: str) -> Refusal | None:
        """What it means that the site answered the send with a redirect to `location`."""
        return None

    def patience(self, reply: Reply) -> float:
        """The seconds in which the page may follow a response that ended early with another request."""
        return 0


class ComposerRoute[D: Driver](Route[D]):
    """The page's own way to send."""

    uses_composer = True

    async def prepare(self) -> None:
        driver, outgoing = self.driver, self.outgoing
        await driver.show(outgoing.conversation_id, insist=outgoing.insist == "conversation")
        if outgoing.mode:
            await self.choose_mode(outgoing.mode)
        if outgoing.uploads:
            await driver.composer.learn_send()
        for upload in outgoing.uploads:
            await driver.uploader.attach(upload, self.upload_protocol())
        await driver.composer.fill(outgoing.text)

    async def press(self, before: Transcript | None) -> None:
        await self.driver.composer.send()

    @abstractmethod
    async def choose_mode(self, mode: str) -> None:
        """Through the driver's `mode_control`."""

    @abstractmethod
    def upload_protocol(self) -> UploadProtocol:
        """For one file."""


@dataclass(frozen=True)
class Site:
    name: str
    title: str
    provider: str
    # A blank chat for None; the number is the profile's `account_index`.
    url: Callable[[str | None, int], str]
    conversation_id_pattern: str
    # The requests that the gate holds, and which of them go through while no turn is armed.
    gated_urls: Sequence[str]
    harmless: Callable[[Request], bool]
    # The known selectors, none of which reads a label. A profile can override these names, and no others.
    selectors: Mapping[str, str]
    # None where only the account can say.
    modes: Sequence[str] | None
    routes: Mapping[str, type[Route]]  # type: ignore[type-arg]
    driver: type[Driver]
    decoder: Callable[[Reply], Decoder]
    # Masks a response body for a diagnosis bundle.
    redact: Callable[[bytes], bytes]
    prompt_limit: int
    prompt_unit: Literal["characters", "bytes"]
    max_files: int
    max_file_bytes: int
    media_hosts: tuple[str, ...]
    rest_seconds: float
    # What a conversation's id has in front that its URL lacks.
    id_prefix: str = ""
    # Those whose pages are known to keep chats in IndexedDB.
    hosts_that_store_chats: tuple[str, ...] = ()
    # Where only the account can say: those that most accounts have.
    usual_modes: Sequence[str] = ()
    # The most that one conversation can hold, where that is known.
    conversation_tokens: float = math.inf

    @property
    def context_tokens(self) -> int:
        """A transcript of this size can be given to a fresh conversation in one message."""
        return self.prompt_limit // 4
