"""A Chrome that the owner runs."""

import os
import subprocess
import tomllib
from contextlib import contextmanager

from tabwire.browser.desktop import find_chrome


@contextmanager
def owners_chrome(world, directory, *arguments):
    settings = tomllib.loads((world.home / "profiles/openclaw-doubao-chat.toml").read_text("utf-8"))
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [find_chrome(), "--headless", "--disable-background-networking", f"--user-data-dir={directory}", *sandbox]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, *settings["browser_args"], *arguments], **quiet) as chrome:
        try:
            yield chrome
        finally:
            chrome.terminate()
