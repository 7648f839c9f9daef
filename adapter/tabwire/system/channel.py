"""A private byte stream to the daemon of a state directory: a Unix socket, or on Windows a named pipe."""

import sys

if sys.platform == "win32":
    from tabwire.system.named_pipe import Pipe as Channel
    from tabwire.system.named_pipe import ask_to_listen, connect, listen
else:
    from socket import socket as Channel

    from tabwire.system.unix_socket import ask_to_listen, connect, listen

__all__ = ["Channel", "ask_to_listen", "connect", "listen"]
