"""What of a DeepSeek response may go into a diagnosis bundle."""

from tabwire.sites.deepseek import facts
from tabwire.sites.redaction import AllowList, Redactor, one_of

_CONSTANT = r"\A(?:[A-Z_]{1,32}|[a-z_]{1,32})\Z"
_ALLOWED = AllowList(
    words={
        **dict.fromkeys(("o", "type", "role", "status", "quasi_status", "finish_reason"), _CONSTANT),
        "p": r"\A[a-z_]{1,32}(?:/(?:[a-z_]{1,32}|-?[0-9]{1,3})){0,8}\Z|\A-?[0-9]{1,3}(?:/[a-z_]{1,32})?\Z",
        # A patch's value is the answer's text as often as a status.
        "v": one_of("WIP", *facts.FINISHES),
    },
    codes=("code", "biz_code"),
)


def redact(body: bytes) -> bytes:
    return Redactor(_ALLOWED).event_stream(body)
