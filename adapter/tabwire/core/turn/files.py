"""A turn's files, kept with its session: what was attached, and generated images, whose URLs soon expire."""

import mimetypes
import shutil
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Media
from tabwire.core.turn.turn import Turn
from tabwire.home import private_directory
from tabwire.sites.protocol import Driver
from tabwire.sites.reply import Image
from tabwire.store.rows import Run, RunRow, SessionRow

_MAX_BYTES = 50 * 2**20
_MAX_IMAGES = 16
_MAX_POINTERS = 4


class TurnFiles:
    """A folder per session holds `RUN-NUMBER.EXTENSION` for each image, and the folder `RUN.attached`."""

    def __init__(self, root: Path) -> None:
        self._root = root

    async def save_images(self, turn: Turn) -> None:
        site, run = turn.account.site, turn.run
        for number, image in enumerate(turn.reply.images[:_MAX_IMAGES], 1):
            try:
                kind, data = await turn.account.tabs.call(turn.profile, partial(_fetch_best, image, turn))
                # A delete that came meanwhile may have erased the session's files already.
                if (await turn.store.runs.reload(run)).deleted_at:
                    return
                path = self._folder(run) / f"{run.id}-{number:02}{mimetypes.guess_extension(kind) or ''}"
                path.write_bytes(data)
                turn.events.put(Media(path=str(path)))
            except Refusal, OSError:
                turn.log.warning("An image could not be saved")
                turn.events.put(Media(url=site.url(run.remote_conversation_id, turn.profile.account_index)))

    def keep_attachments(self, run: Run, spooled: Path) -> None:
        # The site has them in any case.
        with suppress(OSError):
            spooled.rename(self._folder(run) / f"{run.id}.attached")

    def images(self, run: Run) -> list[Path]:
        return sorted((self._root / str(run.session_ref)).glob(f"{run.id}-*"))

    def attachments(self, run: Run) -> list[Path]:
        return sorted((self._root / str(run.session_ref) / f"{run.id}.attached").glob("*/*"))

    def erase(self, session: SessionRow, runs: Collection[RunRow]) -> None:
        folder = self._root / str(session)
        for path in list(folder.glob("*")):
            number = path.name.partition(".")[0].partition("-")[0]
            if number.isdecimal() and int(number) in runs:
                (shutil.rmtree if path.is_dir() else Path.unlink)(path)
        with suppress(OSError):
            folder.rmdir()

    def _folder(self, run: Run) -> Path:
        private_directory(self._root)
        private_directory(folder := self._root / str(run.session_ref))
        return folder


async def _fetch_best(image: Image, turn: Turn, driver: Driver) -> tuple[str, bytes]:
    *better, worst = await driver.image_urls(image, turn.reply)
    for url in better:
        with suppress(Refusal):
            return await _fetch(url, turn.account.site.media_hosts, driver)
    return await _fetch(worst, turn.account.site.media_hosts, driver)


async def _fetch(url: str, hosts: tuple[str, ...], driver: Driver) -> tuple[str, bytes]:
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
