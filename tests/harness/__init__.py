"""What the tests share: the stand-ins, a state directory with its daemon, and clients of both."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SITES = ("doubao", "deepseek", "gemini")


def require(present, what):
    """Something that the test cannot run without. Its absence is a skip, but a failure in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return present
