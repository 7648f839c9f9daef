"""The manual's systemd unit."""

import os
import re
import shutil
import subprocess

from harness import ROOT, require
from harness.world import TABWIRE


def test_systemd_accepts_the_unit(tmp_path):
    require(shutil.which("systemd-analyze"), "systemd")
    [unit] = re.findall(r"(?s)```ini\n(.*?)```", (ROOT / "docs/server.md").read_text("utf-8"))
    (tmp_path / "tabwire.service").write_text(unit)
    (tmp_path / ".local/bin").mkdir(parents=True)
    (tmp_path / ".local/bin/tabwire").symlink_to(TABWIRE)
    env = os.environ | {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}

    command = ["systemd-analyze", "--user", "verify", tmp_path / "tabwire.service"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")
