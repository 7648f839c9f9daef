"""Doubao's selectors, paths and numbers, so that a repair is a one-line change."""

from typing import NamedTuple

from tabwire.contract.errors import Reason

ORIGIN = "https://www.doubao.com"
PAGE_COMPLETION = "/chat/completion"
SAMANTHA_COMPLETION = "/samantha/chat/completion"
ACCOUNT_INFO = "/passport/account/info/v2/"
UPLOAD_ACCEPTED = "/alice/message/pre_handle_v2"
UPLOAD_STEPS = ("/alice/resource/prepare_upload", "/top/v1", "/upload/v1/")
LOGIN_HEADER = "x-tt-agw-login"

# In some designs a menu's own button has no size, and the control that a person presses is the next one.
_BESIDE_MENU = '#input-engine-container {} > button[aria-haspopup="menu"] + button'
SELECTORS = {
    "composer": '[data-testid="chat_input_input"] [contenteditable="true"], textarea[data-testid="chat_input_input"], '
    "textarea.semi-input-textarea, div.tiptap.ProseMirror",
    "send": '[data-testid="chat_input_send_button"], #flow-end-msg-send',
    "disabled": 'button:is([aria-busy="true"], [data-loading="true"])',
    "busy": '[data-testid="chat_input_local_break_button"]',
    "message": '[data-testid="send_message"], [data-message-id]',
    "new_chat": '[data-testid="create_conversation_button"]',
    "challenge": '#captcha_container, iframe[src*="captcha"]',
    "mode_button": '[data-testid="chat_input_action_model"], [data-valid-btn="model-select-action-btn"], '
    + _BESIDE_MENU.format(".gap-4"),
    "mode_item": '[role="menuitem"]',
    "upload_menu": '[data-testid="upload_file_button"], ' + _BESIDE_MENU.format(".size-36"),
    "file_input": '[data-testid="upload-file-input"]',
}

# The query that every call carries. What the page's own requests say replaces these.
QUERY = {
    "aid": "497858",
    "real_aid": "497858",
    "version_code": "20800",
    "pkg_type": "release_version",
    "language": "zh",
    "device_platform": "web",
    "doubao_device_platform": "web",
    "web_platform": "browser",
    "samantha_web": "1",
    "use-olympus-account": "1",
    "region": "CN",
    "sys_region": "CN",
}
QUERY_FROM_THE_PAGE = ("pc_version", "doubao_pc_version", "device_id", "web_id", "tea_uuid", "web_tab_id")


class ChatMode(NamedTuple):
    deep_think: int
    labels: tuple[str, ...]
    # In the menu, for a language that the labels lack.
    position: int | None = None


MODES = {
    "fast": ChatMode(0, ("快速", "Fast"), 0),
    "thinking": ChatMode(1, ("思考", "Think", "Thinking")),
    "expert": ChatMode(3, ("专家", "Expert", "Pro", "Turbo"), -1),
}
MODE_LABELS = {name: mode.labels for name, mode in MODES.items()}
# The menu has no entry for thinking, but this route needs no menu.
SAMANTHA_MODES = ("fast", "thinking")
USUAL_MODE = "fast"
WORK_TASK_AGENT_MODE = 1


class ImCommand(NamedTuple):
    number: int
    path: str
    name: str


DELETE_CONVERSATIONS = ImCommand(4171, "/im/conversation/batch_del_user_conv", "batch_delete_user_conversation")
CONVERSATION_INFO = ImCommand(1110, "/im/conversation/info", "get_conv_info")
MESSAGES = ImCommand(3100, "/im/chain/single", "pull_singe_chain")
RECENT_CONVERSATIONS = ImCommand(3200, "/im/chain/recent_conv", "pull_recent_conv_chain")
BREAK_STREAM = ImCommand(2240, "/im/message/break_stream_msg", "break_stream_msg")

CHAT = 3
NEWEST = 2**53 - 1
PAGE_SIZE = 20
USER_BREAK = 7
DELETED_STATUS = 2
UNTITLED = "新对话"
BOT = 2
RUNNING_STATUSES, STOPPED_STATUSES = (100, 101, 110), (120, 500)

TEXT_BLOCK, THINKING_BLOCK, SEARCH_BLOCK, IMAGE_BLOCK, ATTACHMENT_BLOCK = 10000, 10040, 10025, 2074, 10052
# Attachments, loading signs and tool steps: no part of the answer.
PROGRESS_BLOCKS = (ATTACHMENT_BLOCK, 10101, 10024)
BLOCKS_PATCH, EXT_PATCH, PLAIN_TEXT_PATCH = 1, 50, 102
REPLACE, REMOVE = 2, 3
TEXT_DONE, STREAM_DONE = 1, 3

SAMANTHA_DELTA, SAMANTHA_ACK, SAMANTHA_END, SAMANTHA_ERROR = 2001, 2002, 2003, 2005
SAMANTHA_TEXT, SAMANTHA_THINK = 2001, 2008
# Suggestions and a loading sign, and what is read wherever it comes.
SAMANTHA_ASIDES = (2002, 2003, SEARCH_BLOCK, IMAGE_BLOCK, *PROGRESS_BLOCKS)

MODERATION_OPENING, MODERATION_RULES = "该内容涉嫌违反", "豆包使用规范"

BAD_PARAMETER = 710020202
BLOCKED = 710022002
THROTTLED = 710022004
GONE = frozenset({712013001, 712013003, 712013104, 712017001})
ERRORS: dict[int, tuple[Reason, str]] = {
    **dict.fromkeys((710012000, 710012001, 710022013), (Reason.LOGIN_REQUIRED, "The site is signed out")),
    **dict.fromkeys((710012008, 710012010, 710012011), (Reason.ACCOUNT_RESTRICTED, "The account is banned")),
    **dict.fromkeys((710022003, 710022017), (Reason.ACCOUNT_RESTRICTED, "The site is closed to this region")),
    **dict.fromkeys((710022008, 712014001, 712014003), (Reason.SITE_ERROR, "The site's moderation refused it")),
    **dict.fromkeys(GONE, (Reason.SITE_ERROR, "The site says that the conversation is gone")),
    THROTTLED: (Reason.RATE_LIMITED, "The site is limiting the rate of messages"),
    BLOCKED: (
        Reason.RATE_LIMITED,
        "The site's risk control refused the message. If that lasts, it may be refusing an automated browser: "
        "'cdp_url' in the profile attaches to a Chrome that you start, though any local user can read that "
        "browser's cookies through its open port",
    ),
    BAD_PARAMETER: (Reason.SITE_ERROR, "The site rejected the request's parameters"),
}
