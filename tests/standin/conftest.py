"""A stand-in process of these tests' own, and clients that reach it without the adapter."""

import os
import ssl
import sys

import httpx
import pytest

from harness.standins import StandIns
from tabwire.browser.desktop import find_chrome


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with StandIns(tmp_path_factory.mktemp("standin") / "home") as running:
        yield running.http, running.home
    # On Windows, terminating is a kill.
    assert running.process.returncode == (1 if sys.platform == "win32" else 0)


@pytest.fixture
def control(served):
    client, _ = served
    client.post("/reset")
    return client


@pytest.fixture
def tls(control):
    about = control.get("/").json()
    trusted = ssl.create_default_context(cafile=about["caFile"])
    with httpx.Client(base_url=f"https://127.0.0.1:{about['tlsPort']}", verify=trusted, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def standin_chrome(served, playwright):
    client, home = served
    context = playwright.chromium.launch_persistent_context(
        home.parent / "chrome",
        executable_path=find_chrome(),
        args=client.get("/").json()["browserArgs"],
        chromium_sandbox=os.geteuid() != 0,
    )
    context.set_default_timeout(15_000)
    yield context
    context.close()


@pytest.fixture
def tab(standin_chrome, control):
    page = standin_chrome.new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []
