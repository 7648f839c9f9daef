"""Finding and reading profiles. A user's file is laid over the shipped profile of its provider."""

import re
import tomllib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.profile import ATTACHED, Profile
from tabwire.contract.text import decode_text
from tabwire.contract.validation import invalid, nearest
from tabwire.sites.catalog import SITES

_NAME = re.compile(r"\w[\w.-]{0,99}")
_MAX_BYTES = 2**20
_SHIPPED = {site.name: f"openclaw-{site.name}-chat" for site in SITES.values()}
_SHORT = {name: short for short, name in _SHIPPED.items()}


def short_name(name: str) -> str:
    return _SHORT.get(name, name)


class Profiles:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._read: dict[str, tuple[object, Profile]] = {}

    def names(self) -> list[str]:
        own = (short_name(path.stem) for path in sorted(self._directory.glob("*.toml")))
        return list(dict.fromkeys([*_SHIPPED, *filter(_NAME.fullmatch, own)]))

    def get(self, name: str) -> Profile:
        """`name` can be `PROFILE:MODE`. Edits take effect at once, without a restart."""
        name = name.partition(":")[0]
        name = _SHIPPED.get(name, name)
        paths = [self._directory / f"{stem}.toml" for stem in dict.fromkeys((name, short_name(name)))]
        found = [path for path in paths if _NAME.fullmatch(name) and path.is_file()]
        if len(found) > 1:
            raise Refusal(Reason.INVALID_REQUEST, f"{found[0]} and {found[1]} are the same profile. Keep one.")
        if not found and name in _SHORT and name not in self._shipped:
            raise Refusal(Reason.INVALID_REQUEST, f"No profile is shipped for that site. Write one: {paths[-1]}")
        if not found and name not in _SHORT:
            raise Refusal(Reason.INVALID_REQUEST, f"There is no profile '{name}': {nearest(name, self.names())}")
        stamp = [(stat.st_mtime_ns, stat.st_size) for stat in map(Path.stat, found)]
        if name not in self._read or self._read[name][0] != stamp:
            settings = _settings_in(found[0]) if found else {}
            self._read[name] = stamp, self._build(name, settings, f"Profile {found[0] if found else name}")
        return self._read[name][1]

    def usable(self) -> Iterator[Profile]:
        for name in self.names():
            with suppress(Refusal):
                yield self.get(name)

    def reaching(self, name: str, account_key: str | None) -> Profile:
        """A profile for the account that `name` once used. That one may have been changed, renamed or removed."""
        if account_key is None:
            return self.get(name)
        same = [profile for profile in self.usable() if profile.account_key == account_key]
        if same:
            return next((profile for profile in same if profile.name == name), same[0])
        browser, provider, index = account_key.split("/")
        if browser.startswith(ATTACHED):
            # Its endpoint was never stored, but the same browser may have a new one.
            return self.get(name)
        usual = self.get(SITES[provider].name)
        return usual.model_copy(update={"browser": browser, "account_index": int(index), "cdp_url": None})

    @cached_property
    def _shipped(self) -> dict[str, dict[str, Any]]:
        paths = {name: files("tabwire_profiles").joinpath(f"{name}.toml") for name in _SHORT}
        return {name: tomllib.loads(path.read_text("utf-8")) for name, path in paths.items() if path.is_file()}

    def _build(self, name: str, settings: dict[str, Any], where: str) -> Profile:
        provider = settings.get("provider") or self._shipped.get(name, {}).get("provider")
        defaults = next((shipped for shipped in self._shipped.values() if shipped["provider"] == provider), {})
        if "name" in settings:
            raise Refusal(Reason.INVALID_REQUEST, f"{where}: unknown field 'name' (the file's name is the profile's).")
        try:
            profile = Profile.model_validate(defaults | settings | {"name": name})
        except ValidationError as error:
            raise invalid(error, Profile, where) from None
        require_known(where, "provider", [profile.provider], SITES)
        site = SITES[profile.provider]
        require_known(where, "route", profile.routes, site.routes)
        require_known(where, "selector", profile.selectors, site.selectors)
        if profile.mode and site.modes:
            require_known(where, "mode", [profile.mode], site.modes)
        return profile


def require_known(where: str, what: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise Refusal(Reason.INVALID_REQUEST, f"{where}: there is no {what} '{name}': {nearest(name, known)}")


def _settings_in(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it is over {_MAX_BYTES:,} bytes")
        return tomllib.loads("\n".join(re.split(r"\r\n?|\n", decode_text(path.read_bytes()))))
    except UnicodeError:
        raise Refusal(Reason.INVALID_REQUEST, f"Profile {path} is not Unicode text. Save it as UTF-8.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise Refusal(Reason.INVALID_REQUEST, f"Profile {path} cannot be read as TOML: {error}.") from None
