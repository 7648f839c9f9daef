"""Whose session a request names: `_meta` can say, and otherwise the command line has."""

from typing import Any

from tabwire.contract.requests import SessionRef, parse

_KEYS = ("userId", "workspaceId")


def names_a_scope(meta: dict[str, Any]) -> bool:
    return any(meta.get(key) is not None for key in _KEYS)


def scope_in(meta: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    return {key: options[key] if meta.get(key) is None else meta[key] for key in _KEYS}


def session_in(session_id: str, meta: dict[str, Any], options: dict[str, Any]) -> SessionRef:
    return parse(SessionRef, scope_in(meta, options) | {"sessionId": session_id})
