"""`tabwire demo` and `tabwire smoke`: the marker flow, step by step."""

import os
from argparse import ArgumentTypeError
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from tabwire.browser.desktop import Desktop, find_chrome
from tabwire.cli.progress import Progress
from tabwire.cli.standin import require_standins
from tabwire.cli.terminal import Parser, complain, printable, write_text
from tabwire.contract.errors import Refusal
from tabwire.home import find_home
from tabwire.sites.catalog import SITES
from tabwire.system.signals import interrupt_on_termination
from tabwire_smoke.flow import MarkerFlow, Plan
from tabwire_smoke.junit import as_junit
from tabwire_smoke.record import Failed, Record, Step, Verdict
from tabwire_smoke.report import as_html
from tabwire_smoke.target import Target
from tabwire_smoke.throwaway import throwaway_standins

_LONGEST_MARKER = 200
_WORDS = {Verdict.PASSED: "ok", Verdict.FAILED: "FAILED", Verdict.SKIPPED: "skipped"}


def demo(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("--report", metavar="FILE", type=_writable, help="also write an HTML report, with screenshots")
    parser.add_argument("--headed", action="store_true", help="show the browser")
    options = parser.parse_args(arguments)
    write_text("The marker flow, through a real browser, on local stand-ins of the sites. It uses no account.\n")
    plan = Plan(screenshots=bool(options.report))
    records = _run([site.name for site in SITES.values()], plan, throwaway=True, headed=options.headed)
    code = _conclude(records, options.report, None)
    if not code:
        write_text("To use your own account, run: tabwire login doubao\n")
    return code


def smoke(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("profile", help="it gets two messages, in a conversation that is then deleted")
    parser.add_argument("--standin", action="store_true", help="use a throwaway stand-in, not your state directory")
    parser.add_argument("--headed", action="store_true", help="show the browser")
    parser.add_argument("--keep", action="store_true", help="skip the delete, also after a failure")
    parser.add_argument("--marker", metavar="TEXT", type=_marker, help="goes into both messages (default: random)")
    parser.add_argument("--fault", metavar="NAME", help="on a stand-in: a send's fault, delete_fails or delete_lies")
    parser.add_argument("--fault-at", type=str.upper, choices="AB", default="A", help="which send (default: A)")
    parser.add_argument("--report", metavar="FILE", type=_writable, default="tabwire-smoke.html", help="(%(default)s)")
    parser.add_argument("--junit", metavar="FILE", type=_writable, help="(the report's name, with .xml)")
    options = parser.parse_args(arguments)
    junit = options.junit or options.report.with_suffix(".xml")
    if junit.resolve() == options.report.resolve():
        parser.error("the HTML report and the JUnit XML need different names")
    plan = Plan(options.marker, options.keep, options.fault, options.fault_at)
    records = _run([options.profile], plan, throwaway=options.standin, headed=options.headed)
    code = _conclude(records, options.report, junit)
    if options.keep and not options.standin:
        write_text(f"To delete what was kept, run: tabwire delete {records[0].session}\n")
    return code


def _run(profiles: Sequence[str], plan: Plan, *, throwaway: bool, headed: bool) -> list[Record]:
    """Ends at the first run that fails."""
    # A CI job that is cancelled gets the same clean-up as Ctrl-C.
    interrupt_on_termination()
    records: list[Record] = []
    try:
        if headed and not Desktop.here("", os.environ).display:
            raise Failed("--headed needs a display, and there is none.")
        if throwaway:
            require_standins()
            find_chrome()
        with ExitStack() as stack:
            home, environment = stack.enter_context(throwaway_standins()) if throwaway else (Path(find_home()), {})
            for profile in profiles:
                flow = MarkerFlow(Target(home, profile, environment, headed=headed), plan)
                write_text(f"\n{flow.record.profile}{' (stand-in)' * flow.record.on_a_standin}\n")
                records.append(flow.run(_Screen().show))
                if not flow.record.passed:
                    break
    except (Failed, Refusal) as error:
        raise SystemExit(complain(str(error), 2)) from None
    return records


def _conclude(records: Sequence[Record], report: Path | None, junit: Path | None) -> int:
    passed = all(record.passed for record in records)
    write_text(f"\n{'Passed' if passed else 'Failed'}, in {sum(record.seconds for record in records):.0f} s.\n")
    for what, path, render in (("Report", report, as_html), ("JUnit XML", junit, as_junit)):
        if path:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(render(records), encoding="utf-8")
            except OSError as error:
                return complain(f"{path} cannot be written: {error.strerror}.")
            write_text(f"{what}: {path}\n")
    return 0 if passed else 1


class _Screen:
    def __init__(self) -> None:
        self._progress: Progress | None = None

    def show(self, step: Step) -> None:
        if step.verdict is Verdict.RUNNING:
            self._progress = Progress(f"  {'':<8}{step.title}")
            return
        if self._progress:
            self._progress.end()
        took = "" if step.verdict is Verdict.SKIPPED else f"{step.seconds:.1f} s"
        write_text(f"  {_WORDS[step.verdict]:<8}{step.title:<20}{took:>7}  {printable(step.detail)}\n")


def _marker(text: str) -> str:
    if not text.strip() or len(text) > _LONGEST_MARKER or not text.isprintable():
        raise ArgumentTypeError(f"give one line of 1 to {_LONGEST_MARKER} printable characters")
    return text


def _writable(name: str) -> Path:
    """Checked first, since a live run spends the account's messages."""
    path = Path(name).absolute()
    existing = next(place for place in (path, *path.parents) if os.path.exists(place))
    if existing.is_dir() == (existing == path) or not os.access(existing, os.W_OK):
        raise ArgumentTypeError(f"{path} cannot be written")
    return path
