"""Within a network namespace: listen on a port, hand that socket to the test outside, and become the command.

Run: python bridge.py FD PORT COMMAND...
"""

import os
import socket
import sys

channel, port, *command = sys.argv[1:]
with socket.socket(fileno=int(channel)) as outside, socket.create_server(("127.0.0.1", int(port))) as listener:
    socket.send_fds(outside, [b"."], [listener.fileno()])
os.execv(command[0], command)
