"""pytest-playwright on the installed browser, for as long as one module runs."""

import inspect

import pytest
from pytest_playwright import pytest_playwright as plugin

from tabwire.browser.desktop import find_chrome
from tabwire.core.profiles import Profiles
from tabwire_smoke.throwaway import throwaway_standins


def _per_module(fixture):
    return pytest.fixture(scope="module")(inspect.unwrap(fixture))


# Playwright's sync API keeps an event loop running in the main thread. If it lasted the session, as the plugin
# has it, no later test could call asyncio.run or start a Playwright of its own.
playwright = _per_module(plugin.playwright)
browser_type = _per_module(plugin.browser_type)
launch_browser = _per_module(plugin.launch_browser)
browser = _per_module(plugin.browser)
browser_context_args = _per_module(plugin.browser_context_args)


@pytest.fixture(scope="module")
def standin_home():
    with throwaway_standins() as (home, environment):
        yield home, environment


@pytest.fixture(scope="module")
def browser_type_launch_args(browser_type_launch_args, standin_home):
    home, _ = standin_home
    reaching_the_standins = Profiles(home / "profiles").get("doubao").browser_args
    return browser_type_launch_args | {"executable_path": find_chrome(), "args": reaching_the_standins}
