"""Finding out from the site's history what became of a message, and never by sending it again."""
