"""What the core asks of a site."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, Literal, TypeVar

from tabwire.browser.composer import Composer, Upload
from tabwire.browser.tab import Tab
from tabwire.browser.wire import Request
from tabwire.contract.errors import Refusal
from tabwire.contract.profile import Profile
from tabwire.contract.results import Mode
from tabwire.sites.decoding import Decoder
from tabwire.sites.model import Claim, Identity, Transcript, Verdict
from tabwire.sites.reply import Image, Reply


@dataclass(frozen=True)
class Outgoing:
    text: str
    conversation_id: str | None
    mode: str | None
    uploads: Sequence[Upload] = ()


class Driver(ABC):
    """One tab on the site. Its calls are made inside the page, and raise `Refusal`."""

    def __init__(self, tab: Tab, profile: Profile, selectors: Mapping[str, str], *, continuing: bool) -> None:
        self.tab = tab
        self.profile = profile
        self.selectors = selectors
        self.composer = Composer(tab, selectors, profile.step_seconds, continuing=continuing)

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
    async def stop(self, conversation_id: str, reply: Reply) -> None:
        """End the generation of `reply`, which the site has acknowledged."""

    async def image_urls(self, image: Image, reply: Reply) -> list[str]:
        """Where an image of `reply` can be had, the best first."""
        return [image.url]

    @abstractmethod
    async def modes(self) -> list[Mode]:
        """What the account offers. This may use the page's menus."""


D = TypeVar("D", bound=Driver)


class Route(ABC, Generic[D]):
    """One attempt to send one message. The defaults are those of a route through the composer."""

    # Whether the tab must show the conversation; if not, any tab on the site will do.
    uses_composer: ClassVar[bool] = True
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

    async def press(self, before: Transcript | None) -> None:
        await self.driver.composer.click_send()

    @abstractmethod
    def judge(self, request: Request) -> Claim | Verdict:
        """Class a held request. Raising a `Refusal` blocks it and ends the turn."""

    async def amended_url(self, request: Request) -> str | None:
        """For a request that passes the gate, and would be wrong at its own URL."""
        return None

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
