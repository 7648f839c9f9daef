"""The daemon's half of `tabwire serve`: it listens for as long as the command's connection lasts."""

import asyncio
import os
import socket

from pydantic_core import to_json

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.requests import Scope, parse
from tabwire.core.service import Core, as_refusal
from tabwire.hosts.clients.settings import CLIENTS, Target
from tabwire.hosts.http.app import application
from tabwire.hosts.http.listening import serve_until
from tabwire.hosts.http.tokens import token_for
from tabwire.hosts.link import Link
from tabwire.sites.catalog import SITES

_LOOPBACK = "127.0.0.1"


async def serve(core: Core, link: Link) -> int:
    try:
        user_id = parse(Scope, {"userId": link.options["user"]}).user_id
        token = token_for(core.home, user_id)
        client, model = link.options.get("client"), link.options.get("model", "")
        window = SITES[core.profile(model).provider].context_tokens if client else 0
        listener = _listen(link.options["port"])
    except Exception as error:
        link.write(to_json({"error": as_refusal(error).message}))
        return 1
    port, closing = listener.getsockname()[1], asyncio.Event()
    about = {"url": f"http://{_LOOPBACK}:{port}", "token": token}
    if client:
        where, settings = CLIENTS[client]
        about |= {"where": where, "settings": settings(Target(about["url"], token, model, window))}
    link.write(to_json(about | {"port": port}))
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(serve_until(closing, application(core, user_id, token, closing), listener))
        notice = tasks.create_task(_tell_of_a_stop(core, link))
        await anext(link.lines(), None)
        closing.set()
        notice.cancel()
    return 0


async def _tell_of_a_stop(core: Core, link: Link) -> None:
    """The command comes back after a crash, but must not undo `tabwire stop`."""
    await core.stopping.wait()
    link.write(to_json({"stopping": True}))


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise Refusal(
            Reason.INVALID_REQUEST,
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Choose another with --port.",
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
