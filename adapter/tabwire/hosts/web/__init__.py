"""`tabwire serve`: an OpenAI-compatible HTTP API and a WebSocket, on loopback."""
