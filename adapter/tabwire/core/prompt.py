"""What the site is given: the text, with any system text and quote before it."""

import hashlib
from collections.abc import Iterable

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.requests import Send
from tabwire.sites.protocol import Site

# What JavaScript's trim() removes.
_EDGES = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def digest(text: str) -> str:
    """Equal for texts that differ only in their line ends, which an editor may change or drop at the very end."""
    return hashlib.sha256(with_line_feeds(text).rstrip("\n").encode(errors="surrogatepass")).hexdigest()


def trimmed_digest(text: str) -> str:
    """What a page does to white space at the edges is no change of text."""
    return digest(text.strip(_EDGES))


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


def fingerprint(request: Send, profile: str, file_digests: Iterable[bytes]) -> str:
    """Tells a repeat of a request from another request under the same id."""
    content = request.model_dump_json(include={"session_id", "text", "system", "mode", "reply_to_message_id"})
    return hashlib.sha256(b"".join([f"{profile}\0{content}".encode(), *file_digests])).hexdigest()
