import pytest

from tabwire.browser.desktop import find_chrome


@pytest.fixture
def offline_page(playwright):
    browser = playwright.chromium.launch(executable_path=find_chrome())
    yield browser.new_page(offline=True)
    browser.close()
