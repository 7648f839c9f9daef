"""A profile's settings."""

from typing import Annotated
from zlib import crc32

from pydantic import BaseModel, ConfigDict, Field

ATTACHED = "attached-"

Seconds = Annotated[float, Field(ge=0, le=7 * 86_400)]
Timeout = Annotated[float, Field(gt=0, le=86_400)]


class Profile(BaseModel):
    """`docs/profiles.md` describes each key."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    name: str = Field(exclude=True)
    provider: str
    mode: str | None = Field(default=None, min_length=1)
    routes: list[str] = Field(default=["page"], min_length=1)
    account_index: int = Field(default=0, ge=0, le=99)
    selectors: dict[str, str] = {}
    known_selectors: bool = True

    browser: str = Field(default="default", pattern=r"^[A-Za-z0-9][\w.-]{0,63}$")
    executable: str | None = None
    headless: bool | None = None
    browser_args: list[str] = []
    cdp_url: str | None = Field(default=None, pattern=r"^(https?|wss?)://\S+$")
    max_tabs: int = Field(default=3, ge=2, le=32)
    idle_seconds: Timeout = 300

    allow_adopt: bool = False
    forward_system_prompt: bool = False
    repair_tries: int = Field(default=2, ge=0, le=10)

    send_interval_seconds: Seconds = 0
    sends_per_hour: int = Field(default=0, ge=0)
    delete_interval_seconds: Seconds = 0
    rest_seconds: Seconds | None = None

    temporary_seconds: Annotated[float, Field(gt=0, le=365 * 86_400)] = 3600
    keep_days: Annotated[float, Field(gt=0, le=36_500)] | None = None

    page_seconds: Timeout = 30
    step_seconds: Timeout = 8
    silence_seconds: Timeout = 180
    turn_seconds: Timeout = 3600
    settle_seconds: Timeout = 75

    @property
    def browser_key(self) -> str:
        # An endpoint can hold a token, so only its checksum is ever stored or shown.
        return f"{ATTACHED}{crc32(self.cdp_url.encode()):08x}" if self.cdp_url else self.browser

    @property
    def account_key(self) -> str:
        return f"{self.browser_key}/{self.provider}/{self.account_index}"
