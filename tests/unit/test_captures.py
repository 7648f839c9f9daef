"""Every real recording gives its stated result, however its bytes are cut."""

import json
import subprocess

import pytest

from harness.captures import ANSWERS, path_of, stated
from harness.invariants import decoded
from harness.world import TABWIRE
from tabwire.contract.errors import Refusal
from tabwire.contract.profile import Profile
from tabwire.sites.catalog import site_named
from tabwire.sites.saved import decode_saved
from tabwire_standin.deepseek.keccak import deepseek_hash

ERRORS = [("stream_error_1100.txt", "attached file (code 1100)"), ("stream_http400.txt", "malformed (code 400)")]


@pytest.mark.parametrize(("site", "name", "conversation"), ANSWERS)
@pytest.mark.long
def test_the_decode_command_gives_the_stated_result(site, name, conversation):
    text, thinking = stated(site, name)

    printed = subprocess.run([TABWIRE, "decode", site, path_of(site, name)], capture_output=True, check=True).stdout

    expected = {"conversationId": conversation, "text": text, "thinking": thinking, "complete": True, "error": None}
    assert text
    assert json.loads(printed) == expected


@pytest.mark.parametrize(("name", "cause"), ERRORS)
def test_a_recorded_error_is_named(name, cause):
    result = decode_saved(site_named("gemini"), [path_of("gemini", name).read_bytes()])

    assert (result["text"], result["complete"], result["error"]["reason"]) == ("", False, "site_error")
    assert cause in result["error"]["message"]


@pytest.mark.parametrize(("site", "name"), [row[:2] for row in ANSWERS] + [("gemini", name) for name, _ in ERRORS])
def test_a_cut_at_any_byte_changes_nothing(site, name):
    body = path_of(site, name).read_bytes()
    whole = decoded(site, [body])

    assert decoded(site, [body[at : at + 1] for at in range(len(body))]) == whole
    for at in range(0, len(body), 1 + len(body) // 2000):
        assert decoded(site, [body[:at], body[at:]]) == whole


@pytest.mark.parametrize(("site", "name"), [row[:2] for row in ANSWERS])
def test_a_body_that_ends_early_is_never_a_wrong_success(site, name):
    body, (text, _) = path_of(site, name).read_bytes(), stated(site, name)

    for end in range(0, len(body), 17):
        result = decode_saved(site_named(site), [body[:end]])
        assert result["text"] == text if result["complete"] else text.startswith(result["text"])


@pytest.mark.parametrize(("site", "name"), [row[:2] for row in ANSWERS])
def test_a_recording_saved_on_windows_reads_the_same(site, name):
    body = path_of(site, name).read_bytes()

    assert decoded(site, [b"\xef\xbb\xbf" + body.replace(b"\n", b"\r\n")]) == decoded(site, [body])


class RecordedTab:
    """Answers every in-page call with one recorded body."""

    def __init__(self, site, name):
        self.wire = self.page = self
        self.url = "/sign_in"
        self._text = path_of(site, name).read_text("utf-8")

    def overhear(self, observer):
        pass

    async def run(self, script, argument):
        return {"status": 200, "text": self._text}


def driver_answering(site, name):
    profile = Profile(name=site, provider=f"{site}-web")
    return site_named(site).driver(site_named(site), RecordedTab(site, name), profile, None)


def test_gemini_is_signed_out_although_it_lists_models(run_async):
    with pytest.raises(Refusal) as refusal:
        run_async(driver_answering("gemini", "rpc_status_signed_out.txt").identity())

    assert refusal.value.reason == "login_required"


def test_an_empty_deepseek_chat_exists_and_has_no_parent_message(run_async):
    transcript = run_async(driver_answering("deepseek", "history-empty-2026-03.json").history("any", None))

    assert (transcript.messages, transcript.last_id) == ([], None)


def test_the_stand_in_hashes_a_recorded_challenge_as_the_site_does():
    recorded = json.loads(path_of("deepseek", "pow-challenge-2026-04.json").read_bytes())
    challenge = recorded["data"]["biz_data"]["challenge"]

    assert deepseek_hash(f"{challenge['salt']}_{challenge['expire_at']}_107544") == challenge["challenge"]
