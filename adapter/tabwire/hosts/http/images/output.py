"""An answer as a list of images."""

import time

from tabwire.hosts.http.completion.failures import NOT_RETRIED, Failure
from tabwire.hosts.http.completion.pieces import Answer
from tabwire.hosts.http.output import Output


class ImagesOutput(Output):
    """Without a `count` it gives all that the site made."""

    def __init__(self, count: int | None, *, as_url: bool) -> None:
        self._count = count
        self._as_url = as_url

    def whole(self, answer: Answer) -> object:
        if not answer.images:
            why = "its image could not be saved" if answer.outcome["unsavedImages"] else "the site made no image"
            message = f"The message was sent, but {why}. It said: {answer.text[:500]}"
            raise Failure(NOT_RETRIED, "no_image", message, answer.outcome | {"text": answer.text})
        images = answer.images[: self._count]
        return {
            "created": int(time.time()),
            "data": [{"url": image.url} if self._as_url else {"b64_json": image.data} for image in images],
            "output_format": images[0].media_type.removeprefix("image/"),
            "tabwire": answer.outcome,
        }
