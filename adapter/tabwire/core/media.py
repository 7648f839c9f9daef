"""Generated images. Their URLs are signed and soon expire, so the files are saved, with the session."""

import mimetypes
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Media
from tabwire.core.turn import Turn
from tabwire.home import private_directory
from tabwire.sites.protocol import Driver
from tabwire.store.rows import Run

_MAX_BYTES = 50 * 2**20
_MAX_IMAGES = 16
_MAX_POINTERS = 4


async def save_images(turn: Turn, media: Path) -> None:
    hosts, folder = turn.account.site.media_hosts, media / str(turn.run.session_ref)
    for number, url in enumerate(turn.reply.images[:_MAX_IMAGES], 1):
        try:
            kind, data = await turn.account.tabs.call(turn.profile, lambda driver: _fetch(driver, url, hosts))  # noqa: B023
            private_directory(media)
            private_directory(folder)
            path = folder / f"{turn.run.id}-{number:02}{mimetypes.guess_extension(kind) or ''}"
            path.write_bytes(data)
            turn.feed.put(Media(path=str(path)))
        except (Refusal, OSError):
            turn.log.warning("An image could not be saved")
            conversation = turn.run.remote_conversation_id
            turn.feed.put(Media(url=turn.account.site.url(conversation, turn.profile.account_index)))


def saved_images(media: Path, run: Run) -> list[Media]:
    return [Media(path=str(path)) for path in sorted((media / str(run.session_ref)).glob(f"{run.id}-*"))]


def erase_images(media: Path, session_ref: int) -> None:
    shutil.rmtree(media / str(session_ref), ignore_errors=True)


async def _fetch(driver: Driver, url: str, hosts: tuple[str, ...]) -> tuple[str, bytes]:
    """A site can answer with a text file that holds the next URL. Only its own hosts are ever asked."""
    for _ in range(_MAX_POINTERS):
        parts = urlsplit(url)
        if parts.scheme != "https" or not (parts.hostname or "").endswith(hosts):
            break
        kind, data = await driver.tab.download(url, _MAX_BYTES)
        if kind != "text/plain":
            return kind, data
        url = data.decode(errors="replace").strip()
    raise Refusal(Reason.SITE_ERROR, "The image is not on the site's own hosts.")
