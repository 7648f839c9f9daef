"""Your signed-in Doubao, DeepSeek and Gemini web chats as a model provider."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tabwire.api import Tabwire, TabwireError

__all__ = ["Tabwire", "TabwireError"]


def __getattr__(name: str) -> object:
    # The API needs pydantic, which the per-turn subprocess must not pay for.
    if name in __all__:
        from tabwire import api

        return getattr(api, name)
    raise AttributeError(name)
