"""A diagnosis bundle: the files for a bug report. Only what is named here goes in."""

import json
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from tabwire.contract.errors import Reason
from tabwire.doctor.checks import Check
from tabwire.version import VERSION


@dataclass
class Findings:
    """What one profile adds. `composer` and `response` are masked already."""

    provider: str
    overrides: Mapping[str, str]
    browser: str | None = None
    composer: str | None = None
    response: str | None = None


def write_bundle(directory: Path, checks: Sequence[Check], findings: Mapping[str, Findings]) -> list[Path]:
    summary = {
        "versions": {
            "tabwire": VERSION,
            "playwright": version("playwright"),
            "python": platform.python_version(),
            "system": f"{platform.system()} {platform.machine()}",
        },
        "checks": [_shareable(check) for check in checks if not check.profile],
        "profiles": {
            name: _about(findings.get(name), [check for check in checks if check.profile == name])
            for name in dict.fromkeys(check.profile for check in checks if check.profile)
        },
    }
    files = {"diagnosis.json": json.dumps(summary, indent=2, ensure_ascii=False) + "\n"}
    for name, found in findings.items():
        files |= {f"{name}-composer.txt": found.composer or "", f"{name}-response.txt": found.response or ""}
    directory.mkdir(parents=True, exist_ok=True)
    written = {directory / name: text for name, text in files.items() if text}
    for path, text in written.items():
        path.write_bytes(text.encode())
    return list(written)


def _about(found: Findings | None, checks: Sequence[Check]) -> dict[str, object]:
    steps = [check.step for check in checks if check.step and check.verdict == "failed"]
    return {
        "provider": found and found.provider,
        "browser": found and found.browser,
        "overrides": found and found.overrides,
        "failingSteps": list(dict.fromkeys(steps)),
        "checks": [_shareable(check) for check in checks],
    }


def _shareable(check: Check) -> dict[str, object]:
    """Other details can name a path or an account. These two kinds hold only tabwire's words, codes and selectors."""
    detail = {"detail"} if check.reason in (Reason.SITE_CHANGED, Reason.SITE_ERROR) else set()
    return check.model_dump(
        mode="json", include={"name", "verdict", "reason", "step", "rung", *detail}, exclude_none=True
    )
