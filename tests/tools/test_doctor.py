"""`tabwire doctor`, its bundle, and a repair by selector override."""

import json
import os
import re

import pytest

from harness import ROOT
from harness.world import WHOLE, refused
from tabwire.core.profiles import Profiles
from tabwire.sites.catalog import SITES

# As a person would write them from the bundle's outline: (what the outline shows, the overrides).
REPAIRS = {
    "doubao": ("v3-editor", {"composer": ".v3-editor textarea", "send": "#v3-flow-end-msg-send"}),
    "deepseek": ("v3-ds-button--circle", {"composer": ".v3-ds-scroll-area", "send": ".v3-ds-button--circle"}),
    "gemini": ("v3-ql-editor", {"composer": ".v3-ql-editor", "send": ".v3-send-button:not(.v3-stop) > button"}),
}


class Diagnosis:
    def __init__(self, world, *arguments, **options):
        self.done = world.cli("doctor", *arguments, "--json", **options)
        self.checks = {check["name"]: check for check in json.loads(self.done.stdout)}
        assert self.done.returncode == (1 if self.having("failed") else 0)
        assert all(self[name]["fix"] for name in self.having("failed", "warning"))

    def __getitem__(self, name):
        return self.checks[name]

    def having(self, *verdicts):
        return [name for name, check in self.checks.items() if check["verdict"] in verdicts]


def bundled(directory):
    return "".join(path.read_text("utf-8") for path in directory.iterdir())


@pytest.mark.long
def test_a_healthy_site_passes_every_check_and_gets_no_message(world, site, tmp_path):
    site.start_by_hand("my private chat")
    before = site.conversations(deleted_too=True)

    found = Diagnosis(world, site.name, "--bundle", tmp_path)

    assert found.having("failed", "warning") == []
    selectors = {f"selector {name}" for name in SITES[site.provider].selectors}
    wanted = {"state directory", "store", "daemon", "browser", "identity", "history", "route page", "deletes"}
    assert wanted | selectors <= set(found.having("ok"))
    assert {found[f"selector {name}"]["rung"] for name in ("composer", "send", "message")} == {"known"}
    assert (site.conversations(deleted_too=True), site.get("decoys")) == (before, [])
    assert site.get("timings") == []
    for personal in ("private", site.get("account")["id"], str(world.home), "PLANTED"):
        assert personal not in bundled(tmp_path)


@pytest.mark.long
def test_stale_selectors_are_warned_of_while_turns_go_on_and_an_override_renews_them(fresh, site, tmp_path):
    fresh.configure(site, routes=["page"], step_seconds=2)
    site.options(selectors="changed")
    assert fresh.ask(site, "A").outcome == WHOLE

    stale = Diagnosis(fresh, site.name, "--bundle", tmp_path)
    assert stale.having("failed") == []
    assert {"selector composer", "selector send", "selector message"} <= set(stale.having("warning"))
    assert [stale[f"selector {name}"]["rung"] for name in ("composer", "send", "message")] == ["behaviour"] * 3
    file = fresh.home / "profiles" / f"openclaw-{site.name}-chat.toml"
    assert f"selectors.composer in {file}" in stale["selector composer"]["fix"]
    clue, overrides = REPAIRS[site.name]
    assert clue in (tmp_path / f"{site.name}-composer.txt").read_text("utf-8")

    fresh.configure(site, selectors=overrides)
    renewed = Diagnosis(fresh, site.name)
    for name, selector in overrides.items():
        check = renewed[f"selector {name}"]
        assert (check["verdict"], check["rung"], selector in check["detail"]) == ("ok", "override", True)
    assert fresh.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["A", "B"]]


@pytest.mark.parametrize("site", ["gemini"], indirect=True)
def test_a_composer_that_cannot_be_told_is_named_as_the_turn_named_it(fresh, site):
    site.options(twinComposer=True)
    assert fresh.ask(site, "A").outcome == refused("site_changed")

    found = Diagnosis(fresh, site.name)

    assert found.having("failed") == ["selector composer", "last turn"]
    assert found["selector composer"]["step"] == found["last turn"]["step"] == "composer"


def test_sites_that_were_never_used_are_not_set_up(fresh):
    fresh.ask("deepseek", "A")
    for name in ("doubao", "gemini"):
        fresh[name].sign_in(None)

    plain = fresh.cli("doctor")

    assert (plain.returncode, plain.stdout.count("It is not set up.")) == (0, 2)
    assert Diagnosis(fresh, "gemini").having("failed") == ["identity"]
    fresh["deepseek"].sign_in(None)
    assert "Failed: deepseek identity." in fresh.cli("doctor").stdout


@pytest.mark.long
def test_a_changed_stream_is_named_and_the_bundle_replays_it(world, site, tmp_path):
    site.next(answer="a secret answer", fault="unknown_format")
    assert "Step 'stream'" in world.ask(site, "a secret prompt")["message"]
    world.delete()

    found = Diagnosis(world, site.name, "--bundle", tmp_path)

    assert (found.having("failed"), found["last turn"]["step"]) == (["last turn"], "stream")
    summary = json.loads((tmp_path / "diagnosis.json").read_bytes())
    assert summary["profiles"][site.name]["failingSteps"] == ["stream"]
    assert summary["profiles"][site.name]["browser"] in found["browser"]["detail"]
    replayed = json.loads(world.cli("decode", site.name, tmp_path / f"{site.name}-response.txt").stdout)
    assert replayed["error"]["reason"] == "site_changed"
    assert not any(word in bundled(tmp_path) for word in ("secret", b"secret".hex(), "PLANTED"))
    assert world.ask(site, "B").outcome == WHOLE


@pytest.mark.parametrize("site", ["doubao"], indirect=True)
def test_each_bad_override_is_named(world, site):
    site.start_by_hand()
    overrides = {"send": "#nothing", "message": "div[", "mode_item": "#nothing"}
    world.configure(site, selectors=overrides, routes=["page"], step_seconds=2)

    found = Diagnosis(world, "doubao")

    assert found.having("failed") == []
    assert found.having("warning") == ["selector send", "selector message", "selector mode_item"]
    assert found["selector send"]["rung"] == "known"
    assert "not a valid selector" in found["selector message"]["detail"]


@pytest.mark.parametrize("site", ["deepseek"], indirect=True)
def test_the_account_s_troubles_each_get_their_fix(fresh, site):
    fresh.ask(site, "A")
    site.post("deletes", fault="fails")
    fresh.delete()
    site.next(fault="challenge")
    fresh.ask(site, "B")
    site.sign_in("someone-else")

    found = Diagnosis(fresh, site.name)
    assert found.having("failed") == ["identity", "account", "deletes"]
    assert (found["identity"]["reason"], found["account"]["reason"]) == (
        "page_identity_mismatch",
        "verification_required",
    )
    assert "tabwire retry-deletes" in found["deletes"]["fix"]

    site.sign_in(None)
    shown = fresh.cli("doctor", site.name)
    assert shown.returncode == 1
    assert "The site is signed out.\n" + " " * 31 + "Fix: Run: tabwire login deepseek\n" in shown.stdout
    assert "Failed: deepseek identity, deepseek account, deepseek deletes." in shown.stdout


def test_without_a_profile_each_is_checked_and_a_broken_one_hides_no_other(fresh):
    fresh.configure("doubao", selectors={"composre": "textarea"})
    fresh.configure("deepseek", executable="/no/such/chrome")
    fresh.configure("gemini", executable="false")

    checks = json.loads(fresh.cli("doctor", "--json").stdout)

    failures = {(check["profile"], check["name"]): check["detail"] for check in checks if check["verdict"] == "failed"}
    assert list(failures) == [("doubao", "profile"), ("deepseek", "browser"), ("gemini", "browser")]
    assert "did you mean 'composer'" in failures["doubao", "profile"]


def test_a_damaged_store_is_named_and_left_as_it_is(fresh):
    damage = os.urandom(8192)
    (fresh.home / "tabwire.db").write_bytes(damage)

    assert Diagnosis(fresh).having("failed") == ["store"]
    assert (fresh.home / "tabwire.db").read_bytes() == damage


def test_bad_usage_is_refused_before_any_check(fresh, tmp_path):
    (mine := tmp_path / "mine").write_text("keep")

    assert Diagnosis(fresh, env={"TABWIRE_HOME": str(mine)}).having("failed") == ["state directory"]
    for arguments, cause in ((["dubao"], "did you mean 'doubao'"), (["--bundle", tmp_path], "is in use")):
        done = fresh.cli("doctor", *arguments)
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr
    assert mine.read_text() == "keep"


def test_the_manual_names_every_selector_and_its_override_loads(tmp_path):
    manual = (ROOT / "docs" / "troubleshooting.md").read_text("utf-8")
    (tmp_path / "doubao.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1], "utf-8")

    assert Profiles(tmp_path).get("doubao").selectors == REPAIRS["doubao"][1]
    assert [name for site in SITES.values() for name in site.selectors if f"`{name}`" not in manual] == []
