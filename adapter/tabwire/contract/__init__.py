"""Requests, events, errors and ids. No I/O."""
