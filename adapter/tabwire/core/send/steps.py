"""The steps of a turn, from its place in the queue to its answer."""

from dataclasses import dataclass

from tabwire.contract.errors import Reason
from tabwire.core import prompt
from tabwire.core.send.attempt import Addressed, Attempt
from tabwire.core.send.line import Line
from tabwire.core.send.submission import Submission
from tabwire.core.send.system_changes import untold_part
from tabwire.core.settle.recovery import Recovery
from tabwire.core.turn.binding import binding_for, quoted_text
from tabwire.core.turn.files import TurnFiles
from tabwire.core.turn.turn import Turn
from tabwire.sites.protocol import Outgoing
from tabwire.sites.reply import Reply
from tabwire.store.rows import RunState


@dataclass
class TurnSteps:
    turn: Turn
    submission: Submission
    line: Line
    recovery: Recovery
    files: TurnFiles

    async def run(self) -> None:
        turn = self.turn
        await turn.unless_cancelled(self.line.places[turn].called)
        await turn.unless_cancelled(self.recovery.before(turn))
        message = await turn.unless_cancelled(self._address())
        routes = turn.account.routes(turn.profile, message.outgoing)
        for position, route in enumerate(routes):
            attempt = Attempt(turn, self.line, route, message)
            if mistake := await attempt.run():
                turn.log.info("The gate corrects the page", mistake=mistake)
                self._start_over()
                await attempt.run(insist=mistake)
            if not await self._falls_back(routes, position):
                break
        await self.files.save_images(turn)

    async def _address(self) -> Addressed:
        """Find the conversation, and write what goes into it."""
        turn, request = self.turn, self.submission.request
        binding = await binding_for(turn, request.provider_conversation)
        quote = request.reply_to_message_id and await quoted_text(turn, binding, request.reply_to_message_id)
        text = prompt.compose(request.text, await untold_part(turn, binding, request.system), quote)
        prompt.require_within_limit(text, turn.account.site)
        conversation = binding.remote_conversation_id if binding else None
        return Addressed(
            Outgoing(text, conversation, request.mode or turn.profile.mode, self.submission.files.uploads),
            binding,
            prompt.digest(request.system) if request.system else None,
            await turn.store.runs.last_message_ids(turn.run) if self.submission.untouched and binding else frozenset(),
        )

    async def _falls_back(self, routes: list[str], position: int) -> bool:
        """Whether to try the next route. One that the site turns down is set aside, once another has done better."""
        turn, error = self.turn, self.turn.reply.error
        has_a_next = position + 1 < len(routes)
        if has_a_next and error and error.reason is Reason.VERIFICATION_REQUIRED:
            await turn.account.set_aside(routes[: position + 1])
        elif position and turn.reply.ack:
            await turn.account.set_aside(routes[:position])
        refused = error and error.code in turn.account.site.routes[routes[position]].retired_codes
        if not (has_a_next and refused and turn.run.state is RunState.UNSENT and not turn.cancelled):
            return False
        turn.log.info("Route refused", route=routes[position])
        self._start_over()
        return True

    def _start_over(self) -> None:
        self.turn.reply, self.turn.released = Reply(), False
        self.turn.drop_if_unwanted()
