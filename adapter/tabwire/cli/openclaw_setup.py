"""Putting the plugin into OpenClaw and taking it out, through OpenClaw's own commands."""

import hashlib
import json
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tabwire.cli.terminal import complain
from tabwire.home import find_home

_ENTRY = "plugins.entries.tabwire"
_PLUGIN_FILES = ("index.js", "openclaw.plugin.json", "package.json")
_COMMAND_SECONDS = 300
_INSTALL = "Run: tabwire openclaw install"


class SetupFailed(Exception):
    pass


def install() -> int:
    try:
        entry = _entry(_plugin_settings())
        with TemporaryDirectory() as staged:
            # OpenClaw refuses hard-linked files, which is how some installers lay out a wheel.
            for name, content in _plugin().items():
                Path(staged, name).write_bytes(content)
            _openclaw("plugins", "install", staged, "--force", "--accept-capabilities")
        print("Copied the tabwire plugin into OpenClaw (and onto its plugins.allow list, if it has one).")
        if changes := _differences(entry):
            batch = [{"path": f"{_ENTRY}.{key}", "value": value} for key, value in changes.items()]
            _openclaw("config", "set", "--batch-json", json.dumps(batch))
    except SetupFailed as failure:
        return complain(str(failure))
    for key, value in changes.items():
        print(f"Set {_ENTRY}.{key} = {json.dumps(value, ensure_ascii=False)}")
    if not changes:
        print("Its settings were already right.")
    print("In an OpenClaw chat, choose a model: /model tabwire/doubao, tabwire/deepseek or tabwire/gemini")
    return 0


def uninstall() -> int:
    try:
        if not _entry(_plugin_settings()):
            print("OpenClaw has no tabwire plugin. Nothing was changed.")
            return 0
        if any(plugin["id"] == "tabwire" for plugin in json.loads(_openclaw("plugins", "list", "--json"))["plugins"]):
            _openclaw("plugins", "uninstall", "tabwire", "--force")
        # OpenClaw leaves a disabled entry behind.
        _openclaw("config", "unset", _ENTRY)
    except SetupFailed as failure:
        return complain(str(failure))
    print(f"Removed the tabwire plugin from OpenClaw, and {_ENTRY} from its settings.")
    print("Sessions and conversations are kept. Where a tabwire/ model is still chosen, choose another.")
    return 0


def check_setup() -> tuple[bool | None, str]:
    """Whether OpenClaw would reach this tabwire; None if it is not meant to. The message names the fix."""
    if not shutil.which("openclaw"):
        return None, "OpenClaw is not on PATH. To use it, install it, then run: tabwire openclaw install"
    try:
        plugins = _plugin_settings()
    except SetupFailed as failure:
        return False, str(failure)
    if not _entry(plugins).get("config"):
        return None, f"OpenClaw is not set up to use tabwire. {_INSTALL}"
    if plugins.get("enabled") is False:
        return False, "OpenClaw's plugins are turned off. Run: openclaw config set plugins.enabled true"
    if "tabwire" in plugins.get("deny", []):
        return False, "OpenClaw's plugins.deny lists tabwire. Take it off that list."
    if "tabwire" not in (plugins.get("allow") or ["tabwire"]):
        return False, f"OpenClaw's plugins.allow does not list tabwire. {_INSTALL}"
    if wrong := _differences(_entry(plugins)):
        return False, f"OpenClaw's {_ENTRY} does not match this tabwire in {', '.join(wrong)}. {_INSTALL}"
    return True, "OpenClaw has the plugin, with the right settings."


def _plugin() -> dict[str, bytes]:
    folder = files("tabwire") / "hosts" / "openclaw" / "plugin"
    return {name: (folder / name).read_bytes() for name in _PLUGIN_FILES}


def _differences(entry: dict[str, Any]) -> dict[str, object]:
    """The settings that `entry` should have, and does not."""
    wanted = {
        "enabled": True,
        "hooks.allowConversationAccess": True,
        "hooks.allowPromptInjection": True,
        "config.python": sys.executable,
        "config.home": find_home(),
        "config.revision": hashlib.sha256(b"".join(_plugin().values())).hexdigest()[:12],
    }
    found = {"enabled": entry.get("enabled")} | {
        f"{group}.{key}": value for group in ("hooks", "config") for key, value in entry.get(group, {}).items()
    }
    return {key: value for key, value in wanted.items() if found.get(key) != value}


def _entry(plugins: dict[str, Any]) -> dict[str, Any]:
    return dict(plugins.get("entries", {}).get("tabwire", {}))


def _plugin_settings() -> dict[str, Any]:
    try:
        return dict(json.loads(_openclaw("config", "get", "plugins", "--json")))
    except SetupFailed as failure:
        if "valid but unset" in str(failure):
            return {}
        raise


def _openclaw(*arguments: str) -> str:
    name = " ".join(("openclaw", *arguments[:2]))
    try:
        done = subprocess.run(
            ["openclaw", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_COMMAND_SECONDS,
        )
    except OSError as error:
        raise SetupFailed(f"OpenClaw cannot be run: {error.strerror}. Install it, and put it on PATH.") from None
    except subprocess.TimeoutExpired:
        raise SetupFailed(f"'{name}' did not end in {_COMMAND_SECONDS} seconds. Run: openclaw doctor") from None
    if done.returncode:
        raise SetupFailed(
            f"'{name}' failed. Put right what it says, then try again:\n{done.stdout}{done.stderr}".strip()
        )
    return done.stdout
