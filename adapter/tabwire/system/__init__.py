"""All that differs between POSIX and Windows. It knows nothing of the rest of tabwire."""
