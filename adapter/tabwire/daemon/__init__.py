"""The server that keeps the browser warm, and the thin client that starts and reaches it."""
