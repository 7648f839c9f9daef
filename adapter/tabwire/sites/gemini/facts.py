"""Gemini's selectors, paths and numbers, so that a repair is a one-line change."""

from tabwire.contract.errors import Reason

ORIGIN = "https://gemini.google.com"
CHANNEL = "https://geminiweb-pa.clients6.google.com/v1/processSession"
STREAM_GENERATE = "/assistant.lamda.BardFrontendService/StreamGenerate"
PROCESS_FILE = "BardFrontendService/ProcessFile"
HUMAN_CHECK = "google.com/sorry"
UPLOAD_HOST = "push.clients6.google.com"
MODEL_HEADER = "x-goog-ext-525001261-jspb"
RELISTEN_SECONDS = 5

SELECTORS = {
    "composer": "rich-textarea .ql-editor",
    "send": "input-area-v2 :is(button.send-button:not(.stop), .send-button:not(.stop) > button)",
    "disabled": ".send-button-container.disabled",
    "busy": "input-area-v2 :is(button.send-button.stop, .send-button.stop > button)",
    "message": "user-query",
    "mode_button": '[data-test-id="bard-mode-menu-button"]',
    "mode_item": '[role="menuitem"], [role="menuitemradio"]',
    "upload_menu": "input-area-v2 :is(button.upload-card-button, simplified-input-menu .menu-button > button)",
    "upload_item": '[data-test-id="local-images-files-uploader-button"]',
    "consent": 'upload-image-disclaimer-dialog, [data-test-id="upload-image-agree-button"]',
}

READ, LIST, DELETE, STOP, STATUS, PROFILE = "hNvQHb", "MaZiqc", "GzXR5e", "NkpXw", "otAQ7b", "o30O0e"
PROFILE_QUERY = [["me"], [[["person.photo", "person.name", "person.email"]], None, [1, 7]]]
ORIGINAL_IMAGE, ORIGINAL_SIZE, LARGEST_PREVIEW = "c8o8Fe", "=d-I?alr=yes", "=s2048-rj"
TURNS_PER_PAGE = 50

# Paths of array indexes. In protobuf, index n is field n + 1.
# A frame of the channel:
SNAPSHOT, END_OF_TURN = (1, 6, 0), (3,)
SNAPSHOT_PAYLOAD = (3, 3)
# The payload, on either transport:
CONVERSATION_ID, TURN_ID, CANDIDATES = (1, 0), (1, 1), (4,)
TITLE, STOP_TOKEN, CONTINUATION_TOKEN, CANNED = (10, 0), (20, 0), (25,), (31,)
# A candidate:
CANDIDATE_ID, TEXT, STATE, THINKING, CARD_TEXT = (0,), (1, 0), (8, 0), (37, 0, 0), (22, 0)
CITATION_ROWS, SEARCH_GROUPS, GENERATED_IMAGES = (12, 43), (2, 1), (12, 7, 0)
DOCUMENTS, DOCUMENT_CHIPS, RESEARCH_PLAN, WEB_IMAGES = (30,), (12, 56), (12, 55), (12, 1)
UNREAD_MEDIA = {"video": (12, 59), "music": (12, 86)}
# The parts of those:
IMAGE_URL, IMAGE_ID = (0, 3, 3), (1, 0)
WEB_IMAGE_URL, WEB_IMAGE_ALT = (0, 0, 0), (0, 4)
WEB_IMAGE_KINDS = ("image_collection", "image_retrieval", "image_content")
ROW_MARKER, ROW_SOURCES, SOURCE_URL, SOURCE_TITLE = (0, 0), (1,), (3, 0, 1), (3, 0, 2)
GROUP_CLAIM, GROUP_SOURCES = (0, 0), (2,)
DOCUMENT_ID, DOCUMENT_TASK, DOCUMENT_BODIES = (0,), (3,), ((4,), (17, 0))
DOCUMENT_CITATION_ROWS = ((17, 1, 43), (5, 43))
CHIP_LINK, CHIP_DOCUMENT, PLAN_TITLE, PLAN_STEPS = (0, 0), (1,), (0,), (1,)
GENERATING, COMPLETE = 1, 2
NOT_A_TOKEN = "response_committed"
# What the page sends on the channel:
SETUP_MODEL, SETUP_REQUEST, PROMPT, PROMPT_TEXT = (0, 0, 1), (0, 7, 4, 0), (1,), (1, 8, 0)
# The request inside a setup, or sent to StreamGenerate:
REQUEST_TEXT, REQUEST_FILES, TEMPORARY, REQUEST_MODE = (0, 0), (0, 3), (45,), (79,)
CHANNEL_CONVERSATION, LEGACY_CONVERSATION, PARENT_CANDIDATE = (71, 0), (2, 0), (2, 2)

# The account's model list gives each model a mode number.
MODE_NUMBERS = {"fast": (1, 6), "thinking": (2, 5), "pro": (3,)}

CANNED_FAILURES = (
    "Sorry, something went wrong. Please try your request again.",
    "I encountered an error doing what you asked. Could you try again?",
)
NOT_FOUND = 1167
ERRORS: dict[int, tuple[Reason, str]] = {
    3: (Reason.SITE_ERROR, "The site rejected the request as invalid, as it does a prompt that is too long"),
    **dict.fromkeys((7, 16, 1016), (Reason.LOGIN_REQUIRED, "The site is signed out")),
    **dict.fromkeys((1013, 1014, 1155), (Reason.SITE_ERROR, "The site had a passing failure")),
    **dict.fromkeys((1021, 1033), (Reason.ACCOUNT_RESTRICTED, "The site has restricted the account")),
    **dict.fromkeys((1040, 1042), (Reason.VERIFICATION_REQUIRED, "The site has terms for you to accept")),
    **dict.fromkeys((1054, 1057), (Reason.ACCOUNT_RESTRICTED, "The account needs a guardian's approval")),
    **dict.fromkeys((1050, 1052), (Reason.SITE_ERROR, "That model cannot answer in this conversation")),
    **dict.fromkeys((1003, 1100), (Reason.SITE_ERROR, "The site could not read an attached file")),
    1037: (Reason.RATE_LIMITED, "The account has reached this model's usage limit"),
    1060: (Reason.ACCOUNT_RESTRICTED, "The site has blocked this address or region"),
    1095: (Reason.RATE_LIMITED, "The site is limiting the rate of messages"),
    NOT_FOUND: (Reason.SITE_ERROR, "The site says that the conversation is gone"),
}
