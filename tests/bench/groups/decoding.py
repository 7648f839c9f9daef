"""Decoding a long answer, and one of ten times its size"""

import json
import os
import time
from functools import partial

from bench import answers, bare
from bench.callers.processes import run
from bench.rows import LINEAR, Row
from bench.sizes import KB
from bench.stage import require
from harness.world import TABWIRE
from tabwire.sites.catalog import site_named
from tabwire.sites.saved import read_saved

_DIALECTS = {
    "doubao": ("doubao", {}),
    "deepseek": ("deepseek", {}),
    **{f"gemini, {name}": ("gemini", {"transport": name}) for name in ("protobuf", "json", "legacy")},
}
_SIZES = _TENTH, _LARGE = 50, 500
# About one network packet, so that a large frame comes in many pieces.
_CUT = 1400


async def measure(stage):
    browser = await bare.Browser.start(stage)
    for dialect, (site, options) in _DIALECTS.items():
        stage.standins[site].options(**options)
        saved = {size: await _record(stage, browser, site, size) for size in _SIZES}
        await stage.quiet()
        taken = await stage.interleave(9, {size: partial(_per_megabyte, site, *saved[size]) for size in _SIZES})
        received = " and ".join(f"{len(saved[size][0]) // KB:,} KB" for size in (_LARGE, _TENTH))
        yield Row(
            f"{dialect}: {_LARGE} KB",
            taken[_LARGE],
            f"{_TENTH} KB",
            taken[_TENTH],
            within=LINEAR,
            unit="ms/MB",
            note=f"{received} received",
        )
        if dialect == site or options["transport"] == "protobuf":
            taken = await stage.interleave(3, {size: partial(_command, site, *saved[size]) for size in _SIZES})
            yield Row(f"`decode {site}`: {_LARGE} KB", taken[_LARGE], f"{_TENTH} KB", taken[_TENTH])


async def _record(stage, browser, site, size):
    """The bytes that the site's page receives for an answer, and its text."""
    composer = await browser.composer(site)
    heard = await stage.converse(site, composer, answers.long(size * KB), answers.question())
    await composer.close()
    return b"".join(data for _, data in composer.chunks), heard.text


async def _per_megabyte(site, body, text):
    chunks = [body[at : at + _CUT] for at in range(0, len(body), _CUT)]
    began = time.process_time()
    decoded = read_saved(site_named(site), chunks).text
    seconds = time.process_time() - began
    require(decoded == text, f"{site} decodes to other text")
    return 1000 * seconds / (len(body) / KB**2)


async def _command(site, body, text):
    ran = await run([TABWIRE, "decode", site, "-"], os.environ, body)
    require(json.loads(ran.output)["text"] == text, f"tabwire decode {site} gives other text")
    return ran.ms
