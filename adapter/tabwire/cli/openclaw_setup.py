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
_AGENT = "tabwire-agent"
_PROVIDER = f"models.providers.{_AGENT}"
_PLUGIN_FILES = ("index.js", "agent.js", "runs.js", "openclaw.plugin.json", "package.json")
_COMMAND_SECONDS = 300
_INSTALL = "Run: tabwire openclaw install"
_CHOICE = """
In an OpenClaw chat, choose a model: /model tabwire/doubao, tabwire/deepseek or tabwire/gemini
These are plain chats, which send only your messages. For OpenClaw's tools, persona and memory, run:
  tabwire openclaw install --agent"""
_CHOICE_WITH_AGENT = """
In an OpenClaw chat, choose a model with /model. SITE is doubao, deepseek or gemini.
  tabwire-agent/SITE  Choose this for an everyday agent, with OpenClaw's tools, persona and memory.
                      Your workspace's files (SOUL.md, USER.md, MEMORY.md and the rest) go to the site,
                      and so does whatever a tool reads.
  tabwire/SITE        Choose this for a plain chat, which sends none of them.
To make one the default, run: openclaw models set tabwire-agent/deepseek"""


class SetupFailed(Exception):
    pass


def install(*, agent: bool) -> int:
    """Agent models that were once agreed to are kept."""
    try:
        entry = _entry(_settings("plugins"))
        agent = agent or _has_agent(entry)
        with TemporaryDirectory() as staged:
            # OpenClaw refuses hard-linked files, which is how some installers lay out a wheel.
            for name, content in _plugin().items():
                Path(staged, name).write_bytes(content)
            _openclaw("plugins", "install", staged, "--force", "--accept-capabilities")
        print("Copied the tabwire plugin into OpenClaw (and onto its plugins.allow list, if it has one).")
        if changes := _differences(entry, agent=agent):
            batch = [{"path": path, "value": value} for path, value in changes.items()]
            with TemporaryDirectory() as folder:
                # As an argument, the JSON would be parsed again by Windows' shell.
                (file := Path(folder, "settings.json")).write_text(json.dumps(batch), "utf-8")
                _openclaw("config", "set", "--batch-file", str(file))
    except SetupFailed as failure:
        return complain(str(failure))
    for path, value in changes.items():
        print(f"Added {path}" if isinstance(value, dict) else f"Set {path} = {json.dumps(value, ensure_ascii=False)}")
    if not changes:
        print("Its settings were already right.")
    print(_CHOICE_WITH_AGENT if agent else _CHOICE)
    return 0


def uninstall() -> int:
    try:
        entry, providers = _entry(_settings("plugins")), _settings("models").get("providers", {})
        if not entry and _AGENT not in providers:
            print("OpenClaw has no tabwire plugin. Nothing was changed.")
            return 0
        if _AGENT in providers:
            _openclaw("config", "unset", _PROVIDER if len(providers) > 1 else "models.providers")
            print(f"Removed {_PROVIDER} from OpenClaw's settings.")
        if any(plugin["id"] == "tabwire" for plugin in json.loads(_openclaw("plugins", "list", "--json"))["plugins"]):
            _openclaw("plugins", "uninstall", "tabwire", "--force")
        if entry:
            # OpenClaw leaves a disabled entry behind.
            _openclaw("config", "unset", _ENTRY)
    except SetupFailed as failure:
        return complain(str(failure))
    print(f"Removed the tabwire plugin from OpenClaw, and {_ENTRY} from its settings.")
    print("Sessions and conversations are kept. Where a tabwire model is still chosen, choose another.")
    return 0


def check_setup() -> tuple[bool | None, str]:
    """Whether OpenClaw would reach this tabwire; None if it is not meant to. The message names the fix."""
    if not shutil.which("openclaw"):
        return None, "OpenClaw is not on PATH. To use it, install it, then run: tabwire openclaw install"
    try:
        plugins = _settings("plugins")
        agent = _has_agent(_entry(plugins))
        wrong = _differences(_entry(plugins), agent=agent)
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
    if wrong:
        return False, f"OpenClaw's settings do not match this tabwire in {', '.join(wrong)}. {_INSTALL}"
    models = f"tabwire/ and {_AGENT}/ models" if agent else "tabwire/ models"
    return True, f"OpenClaw has the plugin and its {models}, with the right settings."


def _plugin() -> dict[str, bytes]:
    folder = files("tabwire") / "hosts" / "openclaw" / "plugin"
    return {name: (folder / name).read_bytes() for name in _PLUGIN_FILES}


def _differences(entry: dict[str, Any], *, agent: bool) -> dict[str, object]:
    """The settings that OpenClaw should have, and does not, by their paths."""
    wanted = {
        "enabled": True,
        "hooks.allowConversationAccess": True,
        "hooks.allowPromptInjection": True,
        "config.python": sys.executable,
        "config.home": find_home(),
        "config.revision": hashlib.sha256(b"".join(_plugin().values())).hexdigest()[:12],
        **({"config.agent": True} if agent else {}),
    }
    found = {"enabled": entry.get("enabled")} | {
        f"{group}.{key}": value for group in ("hooks", "config") for key, value in entry.get(group, {}).items()
    }
    changes: dict[str, object] = {f"{_ENTRY}.{key}": value for key, value in wanted.items() if found.get(key) != value}
    # An entry that is there is left alone: its owner may have listed more models.
    if agent and _AGENT not in _settings("models").get("providers", {}):
        changes[_PROVIDER] = _agent_provider()
    return changes


def _agent_provider() -> dict[str, object]:
    """OpenClaw wants an address and a key of every provider. These lead nowhere: the plugin is the transport."""
    chats = json.loads(_plugin()["openclaw.plugin.json"])["modelCatalog"]["providers"]["tabwire"]["models"]
    return {
        "baseUrl": "tabwire://agent",
        "apiKey": "tabwire-local",
        "api": "openai-completions",
        # OpenClaw would give up on two minutes of silence, and ask again. tabwire has limits of its own.
        "timeoutSeconds": 3600,
        "models": [
            chat | {"name": chat["name"].replace("(web)", "(web, agent)"), "contextWindow": 128_000, "maxTokens": 8192}
            for chat in chats
        ],
    }


def _entry(plugins: dict[str, Any]) -> dict[str, Any]:
    return dict(plugins.get("entries", {}).get("tabwire", {}))


def _has_agent(entry: dict[str, Any]) -> bool:
    return bool(entry.get("config", {}).get("agent"))


def _settings(section: str) -> dict[str, Any]:
    try:
        return dict(json.loads(_openclaw("config", "get", section, "--json")))
    except SetupFailed as failure:
        if "valid but unset" in str(failure):
            return {}
        raise


def _openclaw(*arguments: str) -> str:
    name = " ".join(("openclaw", *arguments[:2]))
    try:
        done = subprocess.run(
            [shutil.which("openclaw") or "openclaw", *arguments],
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
