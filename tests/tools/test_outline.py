"""The outline of a composer holds what a selector can use, and nothing of the page's owner."""

from tabwire.browser.tab import script
from tabwire.doctor import controls

PAGE = """
<nav><a href="/chat/1">Alice's diary</a></nav>
<form data-user="alice" id="u-13800138000">
  <textarea class="field" placeholder="Alice 张三, enter 消息">Alice's draft</textarea>
  <img src="data:," alt="Alice"><span title="alice@example.org">Alice</span>
  <input type="hidden" name="token" value="S3cret">
  <button data-testid="go" aria-label="Send message" disabled><svg><path d="M0 0"/></svg></button>
</form>
"""
OUTLINE = """\
<form id="">
  <textarea class="field" placeholder="x xxx enter 消息">
  <span>
  <input type="hidden" name="token">
  <button data-testid="go" aria-label="Send message" disabled>
    <svg>
"""


def test_only_allowed_attributes_and_words_stay(offline_page):
    offline_page.set_content(PAGE)
    assert offline_page.evaluate(script(controls.__file__, "outline.js")) == OUTLINE
