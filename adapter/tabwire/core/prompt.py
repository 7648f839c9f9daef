"""What the site is given: the text with any system text and quote before it, and the files."""

import hashlib
import mimetypes
import os
from base64 import b64decode
from pathlib import Path

from tabwire.browser.composer import Upload
from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.requests import Attachment, Send
from tabwire.sites.protocol import Site


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def digest(text: str) -> str:
    """Equal for texts that differ only in their line ends, which an editor may change or drop at the very end."""
    return hashlib.sha256(with_line_feeds(text).rstrip("\n").encode(errors="surrogatepass")).hexdigest()


def compose(text: str, system: str | None, quoted: str | None) -> str:
    """The sites take no system or quote field, so both go into the message."""
    quote = quoted and "\n".join(f"> {line}" if line else ">" for line in with_line_feeds(quoted).split("\n"))
    return with_line_feeds("\n\n".join(filter(None, (system, quote, text))))


def require_within_limit(text: str, site: Site) -> None:
    size = len(text.encode()) if site.prompt_unit == "bytes" else len(text)
    if size > site.prompt_limit:
        raise Refusal(
            Reason.PROMPT_TOO_LONG,
            f"The prompt has {size:,} {site.prompt_unit}, and the site's limit is {site.prompt_limit:,}.",
        )


def uploads_for(request: Send, site: Site) -> list[Upload]:
    if len(request.attachments) > site.max_files:
        raise Refusal(Reason.INVALID_REQUEST, f"A message can have at most {site.max_files} attachments.")
    return [_upload(attachment, site.max_file_bytes) for attachment in request.attachments]


def fingerprint(request: Send, profile: str, uploads: list[Upload]) -> str:
    """Tells a repeat of a request from another request under the same id."""
    content = {"session_id", "text", "system", "mode", "reply_to_message_id"}
    hashed = hashlib.sha256(f"{profile}\0{request.model_dump_json(include=content)}".encode())
    for upload in uploads:
        if isinstance(upload.source, bytes):
            hashed.update(hashlib.sha256(upload.source).digest())
        else:
            with upload.source.open("rb") as file:
                hashed.update(hashlib.file_digest(file, "sha256").digest())
    return hashed.hexdigest()


def _upload(attachment: Attachment, limit: int) -> Upload:
    label = attachment.path or attachment.name or ""
    try:
        source = Path(attachment.path) if attachment.path else b64decode(attachment.data or "", validate=True)
        if isinstance(source, Path) and not (source.is_file() and os.access(source, os.R_OK)):
            raise ValueError("it is not a file that can be read")
        size = source.stat().st_size if isinstance(source, Path) else len(source)
        if not 0 < size <= limit:
            raise ValueError(f"it has {size:,} bytes, and must have from 1 to {limit:,}")
    except (OSError, ValueError) as error:
        raise Refusal(Reason.INVALID_REQUEST, f"The attachment '{label}' cannot be sent: {error}.") from None
    name = os.path.basename(label)
    return Upload(name, attachment.media_type or mimetypes.guess_type(name)[0] or "application/octet-stream", source)
