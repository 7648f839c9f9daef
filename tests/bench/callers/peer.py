"""The peers."""

from bench.bare import PAGES, chrome_command
from bench.callers.processes import Lines, run
from bench.stage import Heard
from peers.launch import pointed_at
from peers.opencli import answer_in, opencli


def _pointed(stage, name):
    return stage.enter_context(pointed_at(stage.standins.url, name, stage.folder()))


def library_per_turn(stage, name):
    """A short script around the library, started for each turn."""
    peer = _pointed(stage, name)

    async def call(prompt):
        ran = await run([*peer.command, prompt], peer.env)
        said = list(ran.messages())
        pieces = [(when, message["text"]) for when, message in said if message["event"] == "delta"]
        return Heard(ran.began, pieces, ran.ended, said[-1][1]["text"])

    return call


async def library_in_process(stage, name):
    """The times are taken inside the peer's process, so it pays for no pipe."""
    peer = _pointed(stage, name)
    lines = await Lines.start(stage, peer.command, peer.env)

    async def call(prompt):
        lines.write(prompt)
        said = []
        while not said or said[-1]["event"] != "result":
            said.append((await lines.read())[1])
        start, *deltas, result = said
        return Heard(start["time"], [(each["time"], each["text"]) for each in deltas], result["time"], result["text"])

    return call


def opencli_per_turn(stage):
    """A caller for each site."""
    peers = stage.enter_context(opencli(stage.standins.url, chrome_command(stage), PAGES, stage.folder()))

    def caller(peer):
        async def call(prompt):
            peer.bring_to_front()
            ran = await run([*peer.command, prompt], peer.env)
            text = answer_in(ran.output)
            return Heard(ran.began, [(ran.chunks[0][0], text)], ran.ended, text)

        return call

    return {site: caller(peer) for site, peer in peers.items()}


def exactness(series):
    return f"its text was exact in {sum(series.exact)} of {len(series)}"
