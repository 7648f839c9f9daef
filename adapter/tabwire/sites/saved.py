"""Decoding a response body that was saved, in any of its site's dialects."""

from collections.abc import Iterable

from tabwire.contract.events import Finish
from tabwire.sites.protocol import Site
from tabwire.sites.reply import Reply


def read_saved(site: Site, chunks: Iterable[bytes]) -> Reply:
    reply = Reply()
    decoder = site.decoder(reply)
    for chunk in chunks:
        decoder.feed(chunk)
        if reply.over:
            break
    decoder.close()
    reply.end(whole=True)
    return reply


def decode_saved(site: Site, chunks: Iterable[bytes]) -> dict[str, object]:
    reply = read_saved(site, chunks)
    complete = reply.finish is Finish.COMPLETE
    # An error that follows a complete answer does not undo it.
    error = None if complete else reply.error
    return {
        "conversationId": reply.ack.conversation_id if reply.ack else None,
        "text": reply.text,
        "thinking": reply.thinking,
        "complete": complete,
        "error": error and {"reason": error.reason, "message": error.message},
    }
