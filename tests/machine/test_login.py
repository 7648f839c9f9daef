"""`tabwire login` with no display, through the link that it prints; and how any sign-in ends."""

import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from harness import require
from harness.nobody import as_nobody
from harness.standins import eventually
from harness.world import TABWIRE, WHOLE, is_gone
from tabwire.browser.desktop import find_chrome

PASSWORD = "Pa5s w@rd"
# The colour at the middle of the remote screen's lower half: magenta is the stand-in's sign-in button.
BUTTON_IS_SHOWN = """() => {
  const canvas = document.querySelector("canvas");
  const pixel = canvas?.width && canvas.getContext("2d").getImageData(100, canvas.height * 0.8, 1, 1).data;
  return Boolean(pixel) && pixel[0] > 200 && pixel[1] < 60 && pixel[2] > 200;
}"""
CONNECT = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"


@contextmanager
def signing_in(world, *options, env=None):
    """As over SSH: no display, though there is a session bus."""
    require(shutil.which("Xtigervnc"), "Debian's tigervnc-standalone-server and novnc")
    ssh = {"SSH_CONNECTION": "192.0.2.1 50000 192.0.2.7 2222", "DBUS_SESSION_BUS_ADDRESS": "unix:path=/nonexistent"}
    env = world.env | {"DISPLAY": "", "WAYLAND_DISPLAY": ""} | ssh | (env or {})
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([TABWIRE, "login", "doubao", *options], env=env, text=True, **pipes) as login:
        try:
            login.said = ""
            while "press Enter" not in login.said:
                login.said += (line := login.stderr.readline())
                assert line, login.said
            [login.url] = re.findall(r"http\S+", login.said)
            login.started = psutil.Process(login.pid).children()
            yield login
        finally:
            login.terminate()


def status_of(url, method="GET", **headers):
    return httpx.request(method, url, headers=headers, trust_env=False).status_code


def test_a_person_signs_in_by_mouse_and_keyboard_and_the_login_lasts(fresh, playwright):
    site = fresh["doubao"]
    site.options(password=PASSWORD)
    with signing_in(fresh) as login, playwright.chromium.launch(executable_path=find_chrome()) as own_browser:
        port = urlsplit(login.url).port
        assert re.search(rf"ssh -L {port}:127\.0\.0\.1:{port} -N -p 2222 \S+@192\.0\.2\.7\n", login.said)
        [chrome] = fresh.chromes()
        assert not re.search("--remote-debugging|--headless", " ".join(chrome.cmdline()))
        page = own_browser.new_page()
        page.goto(login.url)
        page.reload()
        page.wait_for_function(BUTTON_IS_SHOWN, polling=100)
        screen = page.locator("canvas").bounding_box()

        page.mouse.click(screen["x"] + screen["width"] / 2, screen["y"] + screen["height"] * 0.4)
        page.keyboard.type(PASSWORD[:4])
        page.get_by_label("Text to type").fill(PASSWORD[4:])
        page.get_by_role("button", name="Type").click()
        page.mouse.click(screen["x"] + screen["width"] / 2, screen["y"] + screen["height"] * 0.8)
        eventually(lambda: site.requests("recent_conv"))
        page.get_by_role("button", name="Done").click()

        assert login.communicate() == (f"Signed in to doubao as account {site.get('account')['id']}.\n", "")
        assert all(map(is_gone, login.started))
        with pytest.raises(httpx.ConnectError):
            status_of(login.url)

    # As after a reboot: a new daemon, with no display, no bus, and a profile that does not say headless.
    fresh.stop()
    profile = fresh.home / "profiles/openclaw-doubao-chat.toml"
    profile.write_text(profile.read_text().replace("headless = true\n", ""))
    fresh.env |= {"DISPLAY": "", "WAYLAND_DISPLAY": "", "DBUS_SESSION_BUS_ADDRESS": ""}
    assert fresh.ask(site, "A").outcome == WHOLE


def test_without_the_token_and_as_another_user_there_is_nothing(fresh):
    with signing_in(fresh) as login, httpx.Client(trust_env=False) as owner:
        root, port = login.url.partition("/?")[0], urlsplit(login.url).port
        assert {status_of(f"{root}{path}") for path in ("/", "/?token=", "/?token=guess%FF", "/vnc")} == {403}
        assert status_of(login.url, host="example.com") == status_of(login.url, origin="http://example.com") == 403

        page = str(owner.get(login.url, follow_redirects=True).raise_for_status().url)
        cookie = "; ".join(f"{name}={value}" for name, value in owner.cookies.items())
        assert status_of(login.url) == status_of(page) == status_of(f"{root}/", cookie=cookie) == 403
        assert status_of(f"{page}done", "POST", cookie=cookie, origin="http://127.0.0.1:1") == 403
        vnc = page.replace("http", "ws", 1) + "vnc"
        for origin, headers in ((root, {}), (None, {"cookie": cookie}), ("http://localhost:1", {"cookie": cookie})):
            with pytest.raises(InvalidStatus):
                connect(vnc, origin=origin, additional_headers=headers, proxy=None)
        with connect(vnc, origin=root, additional_headers={"cookie": cookie}, proxy=None) as screen:
            assert screen.recv().startswith(b"RFB ")

        ours = [psutil.Process(login.pid), *psutil.Process(login.pid).children()]
        listening = [one.laddr for process in ours for one in process.net_connections() if one.status == "LISTEN"]
        assert listening == [("127.0.0.1", port)]
        [xvnc] = [process.cmdline() for process in login.started if "-rfbunixpath" in process.cmdline()]
        vnc_socket, authority = (xvnc[xvnc.index(option) + 1] for option in ("-rfbunixpath", "-auth"))
        assert "PermissionError" in as_nobody("/usr/bin/python3", "-c", CONNECT, vnc_socket).stderr
        [number] = re.findall(r"X11-unix/X(\d+)", str(psutil.Process(login.started[0].pid).net_connections("unix")))[:1]
        look = ["xdpyinfo", "-display", f":{number}"]
        assert as_nobody(*look, env=fresh.env | {"XAUTHORITY": authority}).returncode == 1
        assert subprocess.run(look, env=fresh.env | {"XAUTHORITY": authority}, capture_output=True).returncode == 0


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL, "time"], ids=["SIGTERM", "SIGKILL", "time"])
@pytest.mark.long
def test_the_browser_and_the_display_end_with_the_command(fresh, ending):
    with signing_in(fresh, "--remote", *(["--timeout", "1"] if ending == "time" else [])) as login:
        if ending == "time":
            assert "not finished in 1 seconds" in login.communicate()[1]
        else:
            login.send_signal(ending)

        assert login.wait() != 0
        assert len(login.started) == 2
        eventually(lambda: all(map(is_gone, login.started)))


@pytest.mark.parametrize("display", ["", ":99"], ids=["remote", "desktop"])
def test_a_browser_that_does_not_start_is_the_error_and_nobody_is_asked_to_sign_in(fresh, tmp_path, display):
    (broken := tmp_path / "chrome").write_text("#!/bin/sh\necho '[1:1:ERROR] Missing X server' >&2; exit 1")
    broken.chmod(0o755)

    done = fresh.cli("login", "doubao", env={"TABWIRE_CHROME": str(broken), "DISPLAY": display})

    assert done.returncode == 1
    assert "Missing X server" in done.stderr
    assert "press Enter" not in done.stderr


def test_missing_parts_are_named_with_their_install_command(fresh, tmp_path):
    done = fresh.cli("login", "doubao", "--remote", env={"PATH": str(tmp_path), "TABWIRE_NOVNC": str(tmp_path)})

    assert done.returncode == 1
    assert "Xvnc and noVNC. Run: sudo apt-get install tigervnc-standalone-server novnc" in done.stderr
