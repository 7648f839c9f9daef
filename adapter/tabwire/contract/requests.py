"""The parameters of each method."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from tabwire.contract.ids import Checked, ConversationId, Id, MessageId, RequestId, SessionId, UserId
from tabwire.contract.validation import Model, invalid

MAX_REQUEST_BYTES = 16 * 2**20


class Scope(Model):
    """Whose data a request may touch. A workspace is a filter, not part of a session's key."""

    user_id: Checked[UserId] = UserId("local")
    workspace_id: Id | None = None


class ProviderConversation(Model):
    # The profile's provider, if left out.
    provider: Id | None = None
    remote_conversation_id: Checked[ConversationId]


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
    session_id: Checked[SessionId]


class Send(SessionRef):
    """`profile` can be `PROFILE:MODE`. `title` and `client` describe a session that this message starts."""

    profile: Id
    text: str = Field(json_schema_extra={"minLength": 1})
    send_request_id: Checked[RequestId] | None = None
    # The caller has just made the id, so no earlier request can have it.
    first_attempt: bool = False
    provider_conversation: ProviderConversation | None = None
    reply_to_message_id: MessageId | None = None
    system: str | None = Field(default=None, min_length=0)
    mode: Id | None = None
    attachments: list[_AttachmentOrPath] = Field(default_factory=list)
    agent_id: Id | None = None
    acp_session_id: Id | None = None
    max_wait_seconds: float | None = Field(default=None, ge=0)
    temporary: bool = False
    # A client's own request beside the chat, such as for tags. It is temporary, and gives way to other sends.
    side_call: bool = False
    title: str | None = None
    client: Id | None = None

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
    send_request_id: Checked[RequestId] | None = None
    send_request_ids: list[Checked[RequestId]] | None = None
    all: bool = False
    # For a caller that leaves: the turn is dropped only if it is unreleased, and nobody else waits for it.
    leaving: bool = False

    @model_validator(mode="after")
    def _one_choice(self) -> Self:
        if self.all + (self.send_request_id is not None) + (self.send_request_ids is not None) != 1:
            raise ValueError("give one of 'sendRequestId', 'sendRequestIds' and 'all'")
        return self


class Page(Scope):
    """The newest `limit` rows, or all."""

    limit: int | None = Field(default=None, ge=1, le=2**31)


_Age = Annotated[float | None, Field(ge=0, le=2**31)]


class ListSessions(Page):
    all: bool = False
    # These three choose what `DeleteSessions` would delete.
    superseded: bool = False
    session_ids: list[Checked[SessionId]] | None = None
    unused_for_seconds: _Age = None


class Search(Page):
    text: str = Field(max_length=1000, pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")


class ReadHistory(SessionRef):
    # Also the stored turns of the conversations that the session has moved on from.
    all: bool = False


class Rebind(SessionRef):
    remote_conversation_id: Checked[ConversationId] | None = None


class DeleteSession(SessionRef):
    delete_adopted: bool = False


class DeleteSessions(Scope):
    session_ids: list[Checked[SessionId]]
    delete_adopted: bool = False
    # Sessions that were used more recently are spared.
    unused_for_seconds: _Age = None

    @classmethod
    def of(cls, ref: SessionRef, *, adopted: bool = False) -> Self:
        return cls(
            user_id=ref.user_id, workspace_id=ref.workspace_id, session_ids=[ref.session_id], delete_adopted=adopted
        )


class DeleteConversation(Scope):
    provider: Id
    remote_conversation_id: Checked[ConversationId]


class ProfileRef(Scope):
    profile: Id


class Warm(ProfileRef):
    session_id: Checked[SessionId] | None = None


class RequestLine(Model):
    id: str | int
    method: str
    params: dict[str, Any] = Field(default_factory=dict)


def parse[M: Model](model: type[M], value: object) -> M:
    """Validate JSON from a caller: camelCase names only, and no coercion."""
    try:
        return model.model_validate(value, strict=True, by_alias=True, by_name=False)
    except ValidationError as error:
        raise invalid(error, model) from None
