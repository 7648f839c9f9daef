"""DeepSeek's selectors, paths and numbers, so that a repair is a one-line change."""

import re
from typing import NamedTuple

from tabwire.contract.errors import Reason
from tabwire.contract.events import Finish

ORIGIN = "https://chat.deepseek.com"
API = "/api/v0/"
COMPLETION = f"{API}chat/completion"
CONTINUE, MOST_CONTINUES = "chat/continue", 8
RESUMING = (f"{API}chat/resume_stream", f"{API}{CONTINUE}")
PROOF_HEADER, PROOF_CODES, STREAM_HEADERS = "x-ds-pow-response", (40300, 40301), "x-hif-"
REWRITING = (f"{API}chat/regenerate", f"{API}chat/edit_message")
UPLOAD, UPLOAD_STATUS = f"{API}file/upload_file", f"{API}file/fetch_files"
PROOF_CHALLENGE = f"{API}chat/create_pow_challenge"
COPIED_HEADERS = ("x-client-", "x-device-", "x-app-version")
WAF_HEADER = "x-amzn-waf-action"
RESUME_SECONDS, WAF_SECONDS = 5, 20

_BUTTON = 'div[role="button"].ds-button--primary.ds-button--circle'
SELECTORS = {
    "composer": "textarea.ds-scroll-area, textarea#chat-input",
    "send": _BUTTON,
    "disabled": ".ds-button--disabled",
    # The same button is Stop while generating: it is then live although the composer is empty.
    "busy": f"{_BUTTON}:not(.ds-button--disabled)",
    "message": ".ds-message",
    "toggle": ".ds-toggle-button",
    "toggle_on": ".ds-toggle-button--selected",
    "file_input": '.ds-button + input[type="file"]',
}


class Toggles(NamedTuple):
    """In the page's order."""

    thinking: bool
    search: bool


MODES = {
    "fast": Toggles(thinking=False, search=False),
    "thinking": Toggles(thinking=True, search=False),
    "search": Toggles(thinking=False, search=True),
    "thinking-search": Toggles(thinking=True, search=True),
}

ANSWER_FRAGMENTS = ("RESPONSE", "TEMPLATE_RESPONSE", "REQUEST")
THINKING_FRAGMENT = "THINK"
KNOWN_FRAGMENT = re.compile(
    "|".join((*ANSWER_FRAGMENTS, THINKING_FRAGMENT, "SEARCH", "TOOL_.*", "TIP", "FILE", "READ_LINK"))
)
FINISHES = {
    "FINISHED": Finish.COMPLETE,
    "CONTENT_FILTER": Finish.FILTERED,
    "INCOMPLETE": Finish.TRUNCATED,
    "TIMEOUT": Finish.TRUNCATED,
    "CONTEXT_LENGTH_EXCEEDED": Finish.TRUNCATED,
}
FILE_WAITING, FILE_ACCEPTED = ("PENDING", "PARSING"), "SUCCESS"

NO_SUCH_CHAT, EMPTY_CHAT, WHOLE_MESSAGE = 1, 5, 22
FULL = (Reason.CONVERSATION_FULL, "The conversation has reached the site's length limit")
MUTED = (Reason.ACCOUNT_RESTRICTED, "The account is muted")
CODES: dict[int, tuple[Reason, str]] = {
    **dict.fromkeys((40002, 40003), (Reason.LOGIN_REQUIRED, "The site is signed out")),
    **dict.fromkeys((40303, 40304), (Reason.VERIFICATION_REQUIRED, "The site asks for a human check")),
    **dict.fromkeys(PROOF_CODES, (Reason.SITE_ERROR, "The site refused the page's proof of work")),
    40005: (Reason.SITE_ERROR, "The site finds its own page out of date"),
    40012: (Reason.ACCOUNT_RESTRICTED, "The account is banned"),
    40029: (Reason.RATE_LIMITED, "The site is limiting this address"),
    50006: MUTED,
}
COMPLETION_CODES: dict[int, tuple[Reason, str]] = {
    NO_SUCH_CHAT: (Reason.SITE_ERROR, "The site says that the conversation is gone"),
    3: FULL,
    5: MUTED,
    **dict.fromkeys((11, 24, 25), (Reason.SITE_ERROR, "The site is still writing another answer")),
    **dict.fromkeys((9, 10, 28), (Reason.SITE_ERROR, "The site refused an attached file")),
}
HINTS = {
    "rate_limit_reached": (Reason.RATE_LIMITED, "The site is limiting the rate of messages"),
    "parallel_chat_limit": (Reason.SITE_ERROR, "The site is still writing another answer"),
    "input_exceeds_limit": (Reason.PROMPT_TOO_LONG, "The site finds the prompt too long"),
    "generation_timeout": (Reason.SITE_ERROR, "The site is too busy to answer"),
}
