"""Another user of the machine gets nothing. (Every test's teardown looks for planted secrets.)"""

import os
import stat
import subprocess

import psutil

NOBODY = 65534


def test_another_os_user_can_reach_neither_the_socket_the_store_nor_the_browser(fresh):
    fresh.home.chmod(0o755)
    fresh["doubao"].next(answer="an-answer-to-keep-out")
    fresh.cli("ask", "doubao", "a-prompt-to-keep-out", umask=0)
    paths = [fresh.home, *(fresh.home / name for name in ("daemon.sock", "tabwire.db", "browsers/default"))]

    for path in [*paths, *fresh.home.glob("tabwire*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    for path in paths if os.geteuid() == 0 else ():
        probe = ["sh", "-c", 'test -r "$0" || test -w "$0" || test -x "$0" || echo shut', path]
        assert subprocess.check_output(probe, user=NOBODY, group=NOBODY, extra_groups=[], cwd="/") == b"shut\n"
    processes = [fresh.daemon(), *fresh.daemon().children(recursive=True)]
    assert fresh.chromes()[0] in processes
    listening = {socket.pid for socket in psutil.net_connections("tcp") if socket.status == psutil.CONN_LISTEN}
    assert not listening & {process.pid for process in processes}
    assert "-to-keep-out" not in fresh.log()
