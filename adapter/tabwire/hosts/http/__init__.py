"""`tabwire serve`: the HTTP APIs and a WebSocket, on loopback."""
