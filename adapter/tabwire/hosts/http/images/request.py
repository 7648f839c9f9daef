"""An image request, as a question for a temporary conversation."""

from base64 import b64encode
from collections.abc import Mapping
from typing import IO, Any, Literal

from pydantic import ConfigDict, Field, ValidationError
from python_multipart import parse_form
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import File

from tabwire.contract.requests import Attachment
from tabwire.contract.transcripts import Caller, Message
from tabwire.contract.validation import invalid
from tabwire.hosts.http.body import FileData, Lenient, RawBody, attachment, parsed
from tabwire.hosts.http.completion.failures import bad_request
from tabwire.hosts.http.completion.question import Question
from tabwire.hosts.http.images.output import ImagesOutput
from tabwire.hosts.http.openai_fields import Source, text_and_files

_MAX_FORM_PARTS = 64


class Reference(Source, total=False):
    image_url: FileData


class ImageBody(Lenient):
    # A form has only text.
    model_config = ConfigDict(strict=False)

    model: str = "doubao"
    prompt: str = Field(pattern=r"\S")
    n: int | None = Field(default=None, ge=1, le=10)
    size: str | None = Field(default=None, pattern=r"^(auto|\d{1,5}x\d{1,5})$")
    response_format: Literal["b64_json", "url"] | None = None
    images: list[Reference] = Field(default=[], max_length=_MAX_FORM_PARTS)
    user: str | None = None
    stream: bool | None = None
    mask: Any = None


def generation(raw: RawBody, headers: Mapping[str, str]) -> tuple[Question, ImagesOutput]:
    return _question(parsed(raw, ImageBody), "Generate an image", [])


def edit(raw: RawBody, headers: Mapping[str, str]) -> tuple[Question, ImagesOutput]:
    if headers.get("content-type", "").startswith("multipart/"):
        body, files = _form(raw.file, headers["content-type"])
    else:
        body = parsed(raw, ImageBody)
        parts: Any = [{"type": "input_image", **image} for image in body.images]
        files = list(text_and_files(parts)[1])
    if not files:
        raise bad_request("'image' is required.")
    return _question(body, "Edit the attached image, and answer with the new image", files)


def _question(body: ImageBody, task: str, files: list[Attachment]) -> tuple[Question, ImagesOutput]:
    if body.mask or body.stream:
        raise bad_request("'mask' and 'stream' are not supported. Say in the prompt which part is to change.")
    size = f" Its size should be {body.size}." if body.size not in (None, "auto") else ""
    count = f" Make {body.n} of them." if body.n not in (None, 1) else ""
    message = Message("user", f"{task}.{size}{count}\n\n{body.prompt}", files)
    question = Question(body.model, [message], Caller(end_user=body.user), temporary=True, draws=True)
    return question, ImagesOutput(body.n, as_url=body.response_format == "url")


def _form(file: IO[bytes], content_type: str) -> tuple[ImageBody, list[Attachment]]:
    fields: dict[str, object] = {}
    files: list[Attachment] = []

    def on_field(field: Any) -> None:
        fields[field.field_name.decode()] = (field.value or b"").decode()
        _require_few(len(fields))

    def on_file(part: File) -> None:
        part.file_object.seek(0)
        if part.field_name == b"mask":
            fields["mask"] = True
        elif part.field_name in (b"image", b"image[]"):
            data, name = b64encode(part.file_object.read()).decode(), (part.file_name or b"").decode()
            # Bytes that are given without a name come as "upload".
            known = "." in name
            files.append(attachment(data, None if known else "image/png", name if known else None, len(files) + 1))
            _require_few(len(files))

    file.seek(0)
    try:
        parse_form({"Content-Type": content_type.encode("latin-1")}, file, on_field, on_file)
        return ImageBody.model_validate(fields), files
    except ValidationError as error:
        raise invalid(error, ImageBody) from None
    except FormParserError, ValueError:
        raise bad_request("The body is not a multipart form in UTF-8.") from None


def _require_few(count: int) -> None:
    if count > _MAX_FORM_PARTS:
        raise bad_request(f"A form can have at most {_MAX_FORM_PARTS} fields, and as many files.")
