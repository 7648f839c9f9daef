"""Long prompts, in real editors: added delay to the result"""

from functools import partial

from bench import answers
from bench.callers import native
from bench.rows import Row
from bench.sizes import KB, follow_up, linear
from bench.stage import PROFILES, require, site_of
from harness import ROOT

_EDITORS = {"doubao": "tiptap", "deepseek": "react", "gemini": "quill"}
# Gemini takes 128,000 bytes at most.
_TENTH, _STATED, _LARGE = 12, 50, 120


async def measure(stage):
    for site, editor in _EDITORS.items():
        stage.standins[site].options(editorScript=str(ROOT / "tests" / "editors" / "dist" / f"{editor}.js"))
    stdio = await native.Stdio.start(stage)

    async def turn(profile, size):
        prompt = answers.prose(size * KB)
        timed = await follow_up(stage, stdio, profile, answer=answers.short, prompt=lambda: prompt)
        require(stage.standins[site_of(profile)].asked()[-1][-1] == prompt, f"{profile} got another prompt")
        return timed

    for profile in PROFILES:
        taken = await stage.interleave(3, {size: partial(turn, profile, size) for size in (_TENTH, _STATED, _LARGE)})
        yield Row(f"{profile}: {_STATED} KB", taken[_STATED].result, under=1000)
        yield linear(f"{profile}: {_LARGE} KB", taken[_LARGE].result, f"{_TENTH} KB", taken[_TENTH].result)
