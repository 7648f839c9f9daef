"""The long run is described in docs/testing.md."""

import os
import shutil
from pathlib import Path

from crash.checker import broken_promises
from crash.driver import Driver

OPERATIONS = int(os.environ.get("TABWIRE_CRASH_OPERATIONS", "30"))


def test_the_promises_are_kept_through_kills_cuts_and_sign_outs(fresh, tmp_path):
    driver = Driver(fresh, os.environ.get("TABWIRE_CRASH_SEED", "1"), kill_rate=0.15 if OPERATIONS > 100 else 0.4)

    driver.run(OPERATIONS)

    print(*(f"{count:6} {what}" for what, count in sorted((+driver.counts).items())), sep="\n")
    broken = broken_promises(driver)
    shutil.copytree(fresh.home, tmp_path / "home", ignore=shutil.ignore_patterns("browsers", "*.sock"))
    assert not broken, "\n".join([*broken, f"The store and the log are in {tmp_path}"])
    assert driver.counts["kills"] >= OPERATIONS / 10


def test_the_checker_fails_when_the_request_lookup_is_off(fresh):
    fresh.env["PYTHONPATH"] = str(Path(__file__).with_name("sabotage"))
    driver = Driver(fresh, "1", kill_rate=0)

    driver.run(3)

    assert any("was sent 2 times" in sentence for sentence in broken_promises(driver))
