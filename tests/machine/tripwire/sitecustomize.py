"""With this folder on PYTHONPATH, the daemon kills a process of its browser just before a chosen DevTools call.

The file `tripwire` in the state directory names the call and the process. It is removed when it has tripped.
"""

import sys

if "tabwire.daemon" in sys.orig_argv:
    import os
    from contextlib import suppress
    from pathlib import Path

    import psutil
    from playwright.async_api import CDPSession

    MARKS = {"chrome": "--remote-debugging-pipe", "driver": "run-driver", "renderer": "--type=renderer"}
    order = Path(os.environ["TABWIRE_HOME"], "tripwire")
    send = CDPSession.send

    def tripping(self, method, *arguments):
        if order.exists() and (words := order.read_text().split())[:1] == [method]:
            order.unlink()
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if MARKS[words[1]] in " ".join(process.cmdline()):
                        process.kill()
        return send(self, method, *arguments)

    CDPSession.send = tripping
