"""Synthetic response bodies in each dialect, written in process by the stand-ins' own writers."""

from types import SimpleNamespace

from tabwire_standin.deepseek import answer as deepseek
from tabwire_standin.deepseek.site import DeepSeek
from tabwire_standin.doubao import chat, samantha
from tabwire_standin.doubao.sending import Send
from tabwire_standin.doubao.site import Doubao
from tabwire_standin.gemini import legacy
from tabwire_standin.gemini.channel import Channel
from tabwire_standin.gemini.site import Gemini
from tabwire_standin.script import Script


async def _doubao(writer, site, generation, *, deltas=False):
    send = Send("the prompt", "fast", "local", "local", "", asks_for_new=True, deltas=deltas)
    async for frame in writer.answer(site, send, generation):
        yield frame.encode()


def _channel(site, generation, *, protobuf):
    channel = Channel(site, site.account, protobuf=protobuf)
    channel._finished.set()
    return channel._frames(generation)


DIALECTS = {
    "doubao/blocks": (Doubao, lambda site, turn: _doubao(chat, site, turn)),
    "doubao/deltas": (Doubao, lambda site, turn: _doubao(chat, site, turn, deltas=True)),
    "doubao/samantha": (Doubao, lambda site, turn: _doubao(samantha, site, turn)),
    "deepseek/patches": (DeepSeek, lambda site, turn: deepseek.frames(turn)),
    "gemini/protobuf": (Gemini, lambda site, turn: _channel(site, turn, protobuf=True)),
    "gemini/json": (Gemini, lambda site, turn: _channel(site, turn, protobuf=False)),
    "gemini/legacy": (Gemini, legacy._frames),
}


async def body_of(dialect, options=None, **script):
    kind, frames = DIALECTS[dialect]
    site = kind()
    site.options = site.options.model_copy(update=options)
    request = SimpleNamespace(scope={"arrived": 0})
    mode = "fast" if kind is Doubao else "Fast"
    turn = site.start_turn(request, site.create(site.account), "the prompt", Script(**script), parent=None, mode=mode)
    return b"".join([frame async for frame in frames(site, turn)])
