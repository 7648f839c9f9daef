"""One folder per site. A site speaks only to its site: it never sees a user id, a session or SQL."""
