"""The parameters of each method."""

from typing import Annotated, Any, Self, TypeVar

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from tabwire.contract.ids import Id, MessageId
from tabwire.contract.validation import Model, invalid

MAX_REQUEST_BYTES = 16 * 2**20


class Scope(Model):
    """Whose data a request may touch. A workspace is a filter, not part of a session's key."""

    user_id: Id = "local"
    workspace_id: Id | None = None


class ProviderConversation(Model):
    # The profile's provider, if left out.
    provider: Id | None = None
    remote_conversation_id: Id


class Attachment(Model):
    """A file on the daemon's machine (`path`), or its bytes in base64 (`data`, with `name`)."""

    path: str | None = None
    data: str | None = None
    name: Id | None = None
    media_type: Id | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.data is None) or (self.data is not None and not self.name):
            raise ValueError("give either 'path', or 'data' and 'name'")
        return self


_AttachmentOrPath = Annotated[
    Attachment,
    BeforeValidator(lambda value: {"path": value} if isinstance(value, str) else value, Attachment | str),
]


class SessionRef(Scope):
    session_id: Id


class Send(SessionRef):
    profile: Id
    text: str = Field(json_schema_extra={"minLength": 1})
    send_request_id: Id | None = None
    provider_conversation: ProviderConversation | None = None
    reply_to_message_id: MessageId | None = None
    system: str | None = Field(default=None, min_length=0)
    mode: Id | None = None
    attachments: list[_AttachmentOrPath] = Field(default_factory=list)
    agent_id: Id | None = None
    acp_session_id: Id | None = None

    @field_validator("text")
    @classmethod
    def _not_blank(cls, text: str) -> str:
        if not text or text.isspace():
            raise ValueError("the prompt is empty, or only white space")
        return text

    @model_validator(mode="after")
    def _quote_is_text_only(self) -> Self:
        if self.reply_to_message_id and self.attachments:
            raise ValueError("'replyToMessageId' cannot be combined with 'attachments'")
        return self


class Cancel(Scope):
    send_request_id: Id


class ListSessions(Scope):
    all: bool = False


class Rebind(SessionRef):
    remote_conversation_id: Id | None = None


class DeleteSession(SessionRef):
    delete_adopted: bool = False


class DeleteConversation(Scope):
    provider: Id
    remote_conversation_id: Id


class ProfileRef(Scope):
    profile: Id


class RequestLine(Model):
    id: str | int
    method: str
    params: dict[str, Any] = Field(default_factory=dict)


M = TypeVar("M", bound=Model)


def parse(model: type[M], value: object) -> M:
    """Validate JSON from a caller: camelCase names only, and no coercion."""
    try:
        return model.model_validate(value, strict=True, by_alias=True, by_name=False)
    except ValidationError as error:
        raise invalid(error, model) from None
