"""An answer for readers that cannot take text back. Standard library only: the subprocess uses it."""

WITHDRAWN = "\n\n[The site withdrew or rewrote the text above. Its final answer follows.]\n\n"


class AppendOnly:
    """Turns deltas and replacements into pieces that only ever add to what was shown."""

    def __init__(self) -> None:
        self._shown: list[str] = []
        self._diverged = False

    def delta(self, text: str) -> str:
        if self._diverged:
            return ""
        self._shown.append(text)
        return text

    def replaced(self, text: str) -> str:
        shown = "".join(self._shown)
        self._diverged = not text.startswith(shown)
        return self.delta(text[len(shown) :])

    def final(self, text: str) -> str:
        """What is left to show once the whole answer is known."""
        rest = self.replaced(text)
        return WITHDRAWN + text if self._diverged else rest
