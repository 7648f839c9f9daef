import pytest

from harness.owner import owners_chrome
from harness.standins import eventually


@pytest.fixture
def cdp_url(fresh, tmp_path):
    with owners_chrome(fresh, tmp_path, "--remote-debugging-port=0", "data:text/html,the owner's tab"):
        port = tmp_path / "DevToolsActivePort"
        yield f"http://127.0.0.1:{eventually(lambda: port.exists() and port.read_text().split())[0]}"
        fresh.stop()
