"""How a conversation is told that its system text has changed: by the changed part, where that is much shorter."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from tabwire.core import prompt
from tabwire.core.turn.turn import Turn
from tabwire.store.rows import Binding

# A line, or a sentence within a long one.
_UNIT = re.compile(r".{1,200}$|.+?(?:[.!?;](?= )|[。！？；]|$)", re.MULTILINE)
_CONTEXT = 40
# Characters. A text below this is no longer than an account of its changes.
_SHORT = 200
_OPENING = "The instructions that you were given have changed in these places. The rest of them still holds."


async def untold_part(turn: Turn, binding: Binding | None, system: str | None) -> str | None:
    told = binding.system_digest if binding else None
    if not system or (digest := prompt.digest(system)) == told:
        return None
    if len(system) < _SHORT:
        return system
    system = prompt.with_line_feeds(system)
    old = await turn.store.system_texts.swap(turn.run, told, digest, system)
    return changes(old, system) if old else system


def changes(old: str, new: str) -> str:
    before, after = _UNIT.findall(old), _UNIT.findall(new)
    anchors = [(-1, -1), *_anchors(before, after), (len(before), len(after))]
    told = [_OPENING]
    for (old_from, new_from), (old_to, new_to) in pairwise(anchors):
        if (gone := before[old_from + 1 : old_to]) != (come := after[new_from + 1 : new_to]):
            told.append(_change(gone, come, after[new_from] if new_from >= 0 else ""))
    text = "\n\n".join(told)
    return text if len(told) > 1 and len(text) < len(new) * 2 / 3 else new


def _anchors(before: list[str], after: list[str]) -> list[tuple[int, int]]:
    """The longest run, in order, of the units that each text has once. Unlike difflib, this is never quadratic."""
    counts = Counter(before), Counter(after)
    places = {unit: place for place, unit in enumerate(before)}
    pairs = [(places[unit], place) for place, unit in enumerate(after) if counts[0][unit] == counts[1][unit] == 1]
    ends: list[tuple[int, int]] = []
    earlier: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in pairs:
        length = bisect_left(ends, pair)
        earlier[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run, last = [], ends[-1] if ends else None
    while last:
        run.append(last)
        last = earlier[last]
    return run[::-1]


def _change(gone: list[str], come: list[str], above: str) -> str:
    same = _shared(gone, come)
    above, gone, come = gone[same - 1] if same else above, gone[same:], come[same:]
    same = _shared(gone[::-1], come[::-1])
    old, new = "\n".join(gone[: len(gone) - same]), "\n".join(come[: len(come) - same])
    if not old:
        return (f'Add after "{above.strip()[-_CONTEXT:]}":\n' if above else "Add at the start:\n") + new
    if not new:
        return f"Remove:\n{_ends_of(old)}"
    # What is left may be one long line with a clock in it.
    start = max(0, _shared(old, new) - _CONTEXT)
    end = max(0, _shared(old[start:][::-1], new[start:][::-1]) - _CONTEXT)
    if start + end > 4 * _CONTEXT:
        old, new = (f"{'…' * bool(start)}{text[start : len(text) - end]}{'…' * bool(end)}" for text in (old, new))
    return f"Replace:\n{_ends_of(old)}\nwith:\n{new}"


def _ends_of(text: str) -> str:
    """The conversation has the rest."""
    size = 2 * _CONTEXT
    return text if len(text) < 3 * size else f"{text[:size]} […and all down to…] {text[-size:]}"


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    """For how long they begin alike."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
