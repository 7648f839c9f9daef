"""Each user's token: made once, and kept in a file that only the owner can read."""

import hashlib
import secrets
from pathlib import Path

from tabwire.contract.errors import Reason, Refusal
from tabwire.home import private_directory


def token_for(home: Path, user_id: str) -> str:
    # A user id is any text, and a file system may not tell capitals apart.
    path = home / "tokens" / hashlib.sha256(user_id.encode()).hexdigest()
    try:
        private_directory(path.parent)
        path.touch()
        path.chmod(0o600)
        if not (token := path.read_text("ascii").strip()):
            path.write_text(token := f"tw-{secrets.token_urlsafe(32)}", "ascii")
    except (OSError, UnicodeError) as error:
        raise Refusal(
            Reason.STORAGE_ERROR, f"The token file {path} cannot be used: {error}. Remove it to get a new token."
        ) from None
    return token
