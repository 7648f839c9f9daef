"""What of a Doubao response may go into a diagnosis bundle."""

from tabwire.sites.doubao import facts
from tabwire.sites.redaction import AllowList, Redactor, one_of

_MODERATION = rf"\A{facts.MODERATION_OPENING}|{facts.MODERATION_RULES}"
_ALLOWED = AllowList(
    words={
        **dict.fromkeys(("text", "tts_content"), _MODERATION),
        **dict.fromkeys(("is_finish", "risk_fake_item"), one_of("0", "1")),
        **dict.fromkeys(("message_index", "index_in_conv"), r"\A[0-9]{1,4}\Z"),
        "wrapper_name": one_of("wrapper_name_fake_stream"),
        "type": one_of("verify"),
        "code": r"\A[0-9]{1,9}\Z",
        "message": r"\bcode=[0-9]{1,9}\b",
    },
    codes=("code", "error_code", "status_code", "block_type", "content_type"),
    documents=("event_data", "content", "decision"),
)


def redact(body: bytes) -> bytes:
    return Redactor(_ALLOWED).event_stream(body)
