"""The server that keeps the browser warm."""
