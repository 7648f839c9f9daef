"""What the core asks of a site."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import ClassVar, Generic, Literal, TypeVar

from tabwire.browser.composer import Composer, Upload
from tabwire.browser.tab import Tab
from tabwire.browser.wire import Request
from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Finish
from tabwire.contract.profile import Profile
from tabwire.contract.results import Mode
from tabwire.sites.decoding import Decoder
from tabwire.sites.reply import Reply


@dataclass(frozen=True)
class Identity:
    account_id: str
    # A mute stops sends, but not reads or deletes.
    restriction: Refusal | None = None


@dataclass(frozen=True)
class Message:
    id: str
    role: Literal["user", "assistant"]
    text: str
    thinking: str = ""
    # None while an answer is still being written.
    finish: Finish | None = Finish.COMPLETE
    local_id: str | None = None
    time: float | None = None
    images: Sequence[str] = ()


@dataclass(frozen=True)
class Transcript:
    """The end of a conversation's current branch, oldest first."""

    messages: Sequence[Message]
    from_the_start: bool = True
    # What the site wants back with the next send.
    cursor: Mapping[str, str] = field(default_factory=dict)
    # Only from a site whose stream does not carry it.
    title: str = ""

    @property
    def last_id(self) -> str | None:
        return self.messages[-1].id if self.messages else None


@dataclass(frozen=True)
class Outgoing:
    text: str
    conversation_id: str | None
    mode: str | None
    uploads: Sequence[Upload] = ()


@dataclass(frozen=True)
class Claim:
    """What a held request would do, as the site reads it. The gate compares it with what the turn wants."""

    text: str
    # None starts a conversation.
    conversation_id: str | None
    right_mode: bool
    files: int = 0
    parent_id: str | None = None
    local_message_id: str | None = None
    # The empty chat that the page made ahead for this first message.
    prepared_conversation_id: str | None = None


class Verdict(Enum):
    """For a request that carries no new message; one that does gets a `Claim`."""

    PASS = auto()
    TAP = auto()
    # The transport repeats the released request: the site counts the two as one.
    RETRY = auto()
    BLOCK = auto()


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

    @abstractmethod
    async def modes(self) -> list[Mode]:
        """What the account offers. This may use the page's menus."""


RECENT = 20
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


def http_refusal(status: int) -> Refusal:
    reasons = {401: Reason.LOGIN_REQUIRED, 429: Reason.RATE_LIMITED}
    return Refusal(reasons.get(status, Reason.SITE_ERROR), f"The site answered HTTP {status}.", code=status)


def signed_out() -> Refusal:
    return Refusal(Reason.LOGIN_REQUIRED, "The site is signed out.")


def coded_refusal(code: int | None, known: Mapping[int, tuple[Reason, str]]) -> Refusal:
    """The site's own wording is left out: it is localised, and can quote the user."""
    reason, what = known.get(code or 0, (Reason.SITE_ERROR, "The site refused the request"))
    return Refusal(reason, f"{what} (code {code}).", code=code)
