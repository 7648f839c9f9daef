"""pytest-playwright on the installed browser."""

import pytest

from tabwire.browser.desktop import find_chrome
from tabwire.core.service import Profiles
from tabwire_smoke.throwaway import throwaway_standins


@pytest.fixture(scope="session")
def standin_home():
    with throwaway_standins() as (home, environment):
        yield home, environment


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args, standin_home):
    home, _ = standin_home
    reaching_the_standins = Profiles(home / "profiles").get("doubao").browser_args
    return browser_type_launch_args | {"executable_path": find_chrome(), "args": reaching_the_standins}
