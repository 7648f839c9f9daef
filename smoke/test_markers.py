"""The marker flow on each stand-in, with a second browser looking at the site's page as a person would."""

import pytest
from playwright.sync_api import expect

from tabwire.sites.catalog import SITES
from tabwire_smoke.flow import READ_BACK, SEND_A, SEND_B, MarkerFlow, Plan
from tabwire_smoke.record import Verdict
from tabwire_smoke.target import Target

PATIENCE = {"timeout": 30_000}


@pytest.mark.parametrize("site", [site.name for site in SITES.values()])
@pytest.mark.long
def test_markers_a_and_b_share_a_conversation_until_it_is_deleted(site, standin_home, page, pytestconfig):
    home, environment = standin_home
    target = Target(home, site, environment, headed=pytestconfig.getoption("--headed"))
    flow = MarkerFlow(target, Plan(screenshots=False))
    questions = page.locator(".mine")
    answers = page.locator(".theirs")
    chats = page.get_by_role("navigation").get_by_role("link")

    def look(step):
        assert step.verdict is not Verdict.FAILED, f"{step.title}: {step.detail}"
        if step.verdict is Verdict.PASSED and step.title in (SEND_A, SEND_B):
            sent = list(flow.prompts.values())[: 1 if step.title == SEND_A else 2]
            page.goto(flow.url)
            expect(questions).to_have_text(sent, **PATIENCE)
            expect(answers.last).to_contain_text(f"{flow.record.marker}-A", **PATIENCE)
            expect(answers).to_have_count(len(sent))
            expect(chats).to_have_count(2, **PATIENCE)
        elif step.verdict is Verdict.PASSED and step.title == READ_BACK:
            page.goto(flow.url)
            expect(page).not_to_have_url(flow.url, **PATIENCE)
            expect(chats).to_have_text(["my own chat"], **PATIENCE)
            expect(questions).to_have_count(0)

    target.standin.call(f"/{site}/conversations", {"text": "my own chat"})
    record = flow.run(look)

    assert [step.verdict for step in record.steps] == [Verdict.PASSED] * 6
