"""The command, and who is let in."""

import json
import socket
import stat
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from harness.standins import eventually
from harness.world import WHOLE
from web.serving import Server, user


def test_without_the_token_or_from_elsewhere_nothing_is_read_or_sent(server, world, doubao):
    world.ask(doubao, "private")
    with Server(world, f"{world.user}-other") as other:
        strangers = [
            ({}, 401),
            ({"authorization": "Bearer"}, 401),
            ({"authorization": f"Basic {server.token}"}, 401),
            (other.authorization, 401),
            *(
                (server.authorization | {"origin": origin}, 403)
                for origin in ("https://example.com", "null", other.url)
            ),
            *((server.authorization | {"host": host}, 403) for host in ("example.com", "localhost.example.com")),
        ]
    calls = [
        *(("GET", f"/v1/{path}") for path in ("models", "sessions", "sessions/s", f"sessions?token={server.token}")),
        *(("POST", "/v1/chat/completions"), ("POST", "/v1/responses"), ("DELETE", "/v1/sessions/s")),
        ("OPTIONS", "/v1/chat/completions"),
    ]
    body = {"model": "doubao", "messages": [user("A")], "input": "A"}
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        for headers, status in strangers:
            for method, path in calls:
                response = client.request(method, path, headers=headers, json=body)
                assert (response.status_code, list(response.json())) == (status, ["error"]), (headers, path)
                assert "access-control-allow-origin" not in response.headers
    for headers, status in strangers:
        # The connection is made here, so the name in the URL is only the Host header.
        with socket.create_connection(("127.0.0.1", server.port)) as line, pytest.raises(InvalidStatus) as refused:
            rest = {name: value for name, value in headers.items() if name != "host"}
            connect(f"ws://{headers.get('host', f'127.0.0.1:{server.port}')}/ws", sock=line, additional_headers=rest)
        assert refused.value.response.status_code == status
    assert (doubao.asked(), server.sessions()) == ([["private"]], ["s"])
    assert server.token not in world.log()


def test_its_own_names_are_let_in(server):
    assert server.http.get("/v1/models", headers={"host": "localhost:1", "origin": "http://localhost:1"}).is_success
    with connect(f"ws://127.0.0.1:{server.port}/ws?token={server.token}", proxy=None) as client:
        assert client.ping().wait()


def test_an_oversized_body_is_refused_unread(server):
    with closing(HTTPConnection("127.0.0.1", server.port)) as line:
        line.request("POST", "/v1/responses", b"{", server.authorization | {"content-length": str(2**30)})
        refusal = line.getresponse()

    assert (refusal.status, refusal.will_close) == (413, True)


def test_a_refusal_reaches_a_client_that_is_still_sending(server):
    large, too_large = b" " * 2**23, b" " * (2**26 + 1)
    for path, content, headers, status in [
        ("/v1/responses", large, {"authorization": "Bearer wrong"}, 401),
        ("/v1/files", large, {}, 404),
        ("/v1/responses", too_large, {}, 413),
        ("/v1/responses", iter([too_large, large]), {}, 413),
    ]:
        assert server.http.post(path, content=content, headers=headers, timeout=20).status_code == status


def test_the_token_lasts_and_the_port_goes_with_the_command(world):
    with Server(world) as first:
        assert list(first.announced) == ["url", "token"]
        taken = world.cli("serve", "--port", first.port)
        assert (taken.returncode, taken.stdout) == (1, "")
        assert "Choose another with --port" in taken.stderr
        assert first.sessions() == []
    assert first.process.returncode == 0
    with Server(world, port=first.port) as second:
        assert second.token == first.token
        second.process.kill()
        eventually(lambda: is_closed(first.port))
    assert {stat.S_IMODE(path.stat().st_mode) for path in (world.home / "tokens").iterdir()} == {0o600}
    assert world.cli("serve", "--port", 70_000).returncode == 2
    assert "userId" in world.cli("serve", "--port", 0, "--user", " x").stderr


def test_a_turn_outlives_the_command_and_a_retry_collects_it(world, doubao):
    doubao.next(tokens=["word "] * 10, holdAfter=1)
    with Server(world) as first:
        stream = first.sdk.chat.completions.create(model="doubao", messages=[user("A")], stream=True)
        next(stream)
        first.process.terminate()
        assert first.process.wait() == 0
    doubao.resume()
    with Server(world) as second:
        assert second.post(doubao, [user("A")]).json()["choices"][0]["message"]["content"] == "word " * 10
    assert doubao.asked() == [["A"]]


def test_clients_that_hold_their_connections_do_not_hold_the_command(world, doubao):
    doubao.next(tokens=["word " * 20_000] * 40, holdAfter=39)
    with Server(world) as server, ExitStack() as clients:
        head = f"POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {server.token}\r\n"
        body = json.dumps({"model": "doubao", "messages": [user("A")], "stream": True})
        whole = f"{head}content-length: {len(body)}\r\n\r\n{body}"
        for written in ("", head, whole[:-1], whole):
            client = clients.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            client.sendall(written.encode())
        assert client.recv(12) == b"HTTP/1.1 200"

        server.process.terminate()

        assert server.process.wait() == 0
        assert is_closed(server.port)
    doubao.resume()
    assert world.ask(doubao, "B").outcome == WHOLE


def test_stopping_the_daemon_ends_the_command(fresh):
    with Server(fresh) as server:
        fresh.cli("stop")
        assert server.process.wait() == 0
    assert fresh.daemons() == []


def is_closed(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.mark.parametrize(("path", "token", "status"), [("/v1/responses", "wrong", 401), ("/v1/nothing", None, 404)])
def test_a_refusal_that_needs_no_body_leaves_the_connection_usable(server, path, token, status):
    def late_body():
        yield b"{"
        # Once another request has been answered, the server has had its chance to answer this one.
        server.sessions()
        yield b" " * 2**20 + b"}"

    with closing(HTTPConnection("127.0.0.1", server.port)) as line:
        line.request("POST", path, late_body(), {"authorization": f"Bearer {token or server.token}"})
        refusal = line.getresponse()
        assert (refusal.status, list(json.load(refusal)), refusal.will_close) == (status, ["error"], False)
        line.request("GET", "/v1/models", headers=server.authorization)
        assert line.getresponse().status == 200
