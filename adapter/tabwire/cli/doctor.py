"""`tabwire doctor`: a line for each thing that a turn needs, and the fix for each that fails."""

import json
from argparse import ArgumentTypeError
from collections.abc import Iterator
from pathlib import Path

from tabwire.cli.openclaw_setup import check_setup
from tabwire.cli.progress import Progress
from tabwire.cli.terminal import Parser, complain, printable, show_json, tell, write_text
from tabwire.contract.errors import Refusal
from tabwire.core.service import Profiles, short_name
from tabwire.doctor.bundle import Findings, write_bundle
from tabwire.doctor.checks import Check, Verdict, failed, ok, refused, skipped
from tabwire.doctor.machine import check_home, check_store
from tabwire.home import find_home
from tabwire.ipc.client import Connection, DaemonUnavailable
from tabwire.ipc.launch import LOG
from tabwire.version import VERSION


def doctor(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("profile", nargs="?", help="(default: every profile)")
    parser.add_argument("--bundle", metavar="DIR", type=_unused, help="also write the files for a bug report there")
    parser.add_json()
    options, home = parser.parse_args(arguments), Path(find_home())
    profiles = Profiles(home / "profiles")
    names = profiles.names() if options.profile is None else [short_name(options.profile)]
    try:
        if names[0] not in profiles.names():
            profiles.get(names[0])
    except Refusal as refusal:
        return complain(refusal.message, 2)

    findings: dict[str, Findings] = {}
    checks = _collect(_checks(home, profiles, names, findings), showing=not options.json)
    failures = [" ".join(filter(None, (one.profile, one.name))) for one in checks if one.verdict is Verdict.FAILED]
    if options.json:
        show_json([check.model_dump(mode="json") for check in checks])
    else:
        write_text(f"\n{'Failed: ' + ', '.join(failures) if failures else 'No check failed'}. No message was sent.\n")
    if options.bundle:
        try:
            files = write_bundle(options.bundle, checks, findings)
        except OSError as error:
            return complain(f"{options.bundle} cannot be written: {error.strerror}.")
        tell("\n  ".join(["The bundle, to read before you share it:", *map(str, files)]))
    return 1 if failures else 0


def _checks(home: Path, profiles: Profiles, names: list[str], findings: dict[str, Findings]) -> Iterator[Check]:
    for needed in (check_home, check_store, _check_daemon):
        yield (check := needed(home))
        if check.verdict is Verdict.FAILED:
            return
    yield _check_openclaw()
    for name in names:
        for check in _check_profile(home, profiles, name, findings, named=len(names) == 1):
            yield check.model_copy(update={"profile": name})


def _check_daemon(home: Path) -> Check:
    try:
        Connection.open("stdio").close()
    except DaemonUnavailable as error:
        return failed("daemon", str(error), _see_the_log(home))
    return ok("daemon", f"It answers tabwire {VERSION}.")


def _check_openclaw() -> Check:
    working, message = check_setup()
    if working is False:
        cause, _, fix = message.partition(". ")
        return failed("OpenClaw", f"{cause.removesuffix('.')}.", fix or "Run: tabwire openclaw install")
    return (ok if working else skipped)("OpenClaw", message)


def _check_profile(
    home: Path, profiles: Profiles, name: str, findings: dict[str, Findings], *, named: bool
) -> Iterator[Check]:
    try:
        profile = profiles.get(name)
    except Refusal as refusal:
        yield refused("profile", refusal, "Correct the file.")
        return
    yield ok("profile", f"It is valid, and for {profile.provider}.")
    trouble = "The daemon stopped."
    for message in map(json.loads, Connection.open("doctor", task="examine", profile=name, named=named)):
        if "findings" in message:
            findings[name] = Findings(**message["findings"])
            return
        if "check" in message:
            yield Check.model_validate(message["check"])
        trouble = message.get("error", trouble)
    yield failed("daemon", trouble, _see_the_log(home))


def _see_the_log(home: Path) -> str:
    return f"Run tabwire stop, then this again. If it stays, see the end of {home / LOG}"


def _collect(coming: Iterator[Check], *, showing: bool) -> list[Check]:
    checks: list[Check] = []
    while True:
        progress = Progress("Checking")
        try:
            check = next(coming, None)
        finally:
            progress.end()
        if check is None:
            return checks
        if showing:
            heading = f"\n{check.profile}\n" if checks and check.profile != checks[-1].profile else ""
            word = check.verdict.upper() if check.fix else check.verdict
            fix = f"{'':<31}Fix: {check.fix}\n" if check.fix else ""
            write_text(printable(f"{heading}  {word:<8}{check.name:<20} {check.detail}\n{fix}"))
        checks.append(check)


def _unused(name: str) -> Path:
    """Files of an older diagnosis must not pass for this one's."""
    path = Path(name)
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise ArgumentTypeError(f"{path} is in use; name a new or empty directory")
    return path
