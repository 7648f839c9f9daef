"""Callers that share a token: nobody's text reaches another's conversation or answer."""

import random
import re
from itertools import product

import pytest

from web.serving import assistant, user

MARK = re.compile(r"secret-(\d+)")


class Caller:
    """Any two differ in their hint, workspace, end user or system text, and all begin with the same greeting."""

    def __init__(self, number, hint, workspace, person, own_system):
        self.number, self.person, self.said, self.turns = number, person, [], 0
        self.headers = {name: value for name, value in (hint, ("x-workspace-id", workspace)) if value}
        self.system = [{"role": "system", "content": f"It is 09:00. Keep secret-{number}."}] if own_system else []

    def request(self, chance):
        move = chance.choice(["on", "on", "edit", "edit", "retry", "window"]) if self.said else "greet"
        self.turns += 1
        if move == "greet":
            self.said = [user("hi")]
        elif move == "retry":
            self.said.pop()
        else:
            self.said = [*self.said[: 2 if move == "edit" else None], user(f"secret-{self.number} turn {self.turns}")]
        return self.system + self.said[-3 if move == "window" else 0 :]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.long
def test_no_text_crosses_between_callers(server, doubao, seed):
    chance = random.Random(seed)
    hints = [("x-session-id", None), ("x-session-id", "s"), ("x-session-affinity", "t")]
    kinds = list(product(hints, [None, "w"], [None, "alice", "carol"], [False, True]))
    # A hint is proof whatever the system text, so two with the same hint and scope are the same caller.
    kinds = [kind for kind in kinds if kind[3] or not kind[0][1]]
    callers = [Caller(number, *kind) for number, kind in enumerate([*kinds[:2], *chance.sample(kinds[2:], 6)])]
    for _ in range(45):
        caller = chance.choice(callers)
        messages = caller.request(chance)
        if messages[-1] == user("hi") and caller.turns == 1:
            doubao.next(answer="Hello! How can I help?")
        response = server.post(doubao, messages, caller.headers, user=caller.person)
        assert response.is_success, response.text
        answer = response.json()["choices"][0]["message"]["content"]
        caller.said.append(assistant(answer))
        assert set(MARK.findall(answer)) <= {str(caller.number)}
    for conversation in doubao.asked():
        assert len(set(MARK.findall(" ".join(conversation)))) <= 1, conversation
