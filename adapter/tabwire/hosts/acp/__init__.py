"""The Agent Client Protocol, on the official SDK."""
