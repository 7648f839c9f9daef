"""Starting a process that outlives its starter, and whatever ends the starter's group, console or job."""

import os
import subprocess
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

    from tabwire.system.channel import Channel

if sys.platform == "win32":
    import msvcrt

    def start_detached(command: list[str], log: BinaryIO, lock: BinaryIO, listener: Channel) -> None:
        handles = [msvcrt.get_osfhandle(lock.fileno()), listener.fileno()]
        for handle in handles:
            os.set_handle_inheritable(handle, True)

        def start(flags: int) -> None:
            subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=os.environ["SYSTEMROOT"],
                startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles}),
                # A hidden console rather than none: without one, each program that it starts would open a window.
                creationflags=subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP | flags,
            )

        try:
            start(subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:
            # The starter's job lets nobody leave.
            start(0)

    def finish_detaching() -> None:
        """The started process is nobody's to wait for."""

else:

    def start_detached(command: list[str], log: BinaryIO, lock: BinaryIO, listener: Channel) -> None:
        subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            pass_fds=(lock.fileno(), listener.fileno()),
            # A host that cancels a turn signals the subprocess's whole group.
            start_new_session=True,
            umask=0o077,
            check=False,
        )

    def finish_detaching() -> None:
        """The starter's own child ends at once, so that a long-lived host is not left with a zombie."""
        if os.fork():
            os._exit(0)
