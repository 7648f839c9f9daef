"""The binding and delete rules, over the real store, against a model of a few lines."""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.profile import Profile
from tabwire.contract.requests import ListSessions, SessionRef
from tabwire.store.rows import Remote
from tabwire.store.sessions import Opening
from tabwire.store.store import Store

USERS = ("u1", "u2")
REFS = st.builds(
    SessionRef,
    userId=st.sampled_from(USERS),
    sessionId=st.sampled_from(["s1", "s2"]),
    workspaceId=st.sampled_from([None, "w1", "w2"]),
)
REMOTES = st.builds(
    lambda provider, number, origin: Remote("profile", provider, f"c{number}", "url", "account", origin, "key"),
    st.sampled_from(["doubao-web", "gemini-web"]),
    st.integers(0, 5),
    st.sampled_from(["created", "adopted"]),
)
ANY = st.integers(0, 50)


@dataclass
class ModelSession:
    row: object
    epoch: int = 0
    deleted: bool = False


@dataclass
class ModelBinding:
    session: ModelSession
    remote: Remote
    status: str = "active"
    superseded: bool = False
    queued: bool = False

    @property
    def live(self):
        return self.status in ("active", "remote_missing") and not self.superseded


class Rules(RuleBasedStateMachine):
    def __init__(self, run):
        super().__init__()
        self.run = run
        self.folder = tempfile.TemporaryDirectory()
        self.store = Store(Path(self.folder.name, "tabwire.db"))
        self.sessions, self.bindings = [], {}

    def teardown(self):
        self.run(self.store.database.close())
        self.folder.cleanup()

    def of(self, session):
        return [binding for binding in self.bindings.values() if binding.session is session]

    def claimed(self, session, remote, *, superseded):
        key = remote.provider, remote.conversation_id
        if key in self.bindings:
            return False
        binding = self.bindings[key] = ModelBinding(session, remote, superseded=superseded)
        if session.deleted:
            binding.status, binding.queued = "local_deleted", remote.origin == "created"
        return True

    @rule(ref=REFS)
    def open(self, ref):
        key = ref.user_id, ref.session_id
        live = next((s.row for s in self.sessions if (s.row.user_id, s.row.session_id) == key and not s.deleted), None)
        opening = self.store.sessions.open(ref, Profile(name="profile", provider="doubao-web"), Opening())
        if live and ref.workspace_id not in (None, live.workspace_id):
            with pytest.raises(Refusal, match="no session"):
                self.run(opening)
        elif live:
            assert self.run(opening).id == live.id
        else:
            self.sessions.append(ModelSession(self.run(opening)))

    @precondition(lambda self: self.sessions)
    @rule(pick=ANY, remote=REMOTES, late=st.booleans())
    def bind(self, pick, remote, late):
        """A `late` turn began before the last rebind. Any turn can outlive its session."""
        session = self.sessions[pick % len(self.sessions)]
        has_one = any(binding.live and binding.remote.provider == remote.provider for binding in self.of(session))
        bound = self.run(self.store.bindings.adopt(session.row.id, session.epoch - late, remote))
        assert bool(bound) == self.claimed(session, remote, superseded=late or has_one)

    @precondition(lambda self: any(not session.deleted for session in self.sessions))
    @rule(pick=ANY, remote=st.none() | REMOTES)
    def rebind(self, pick, remote):
        living = [session for session in self.sessions if not session.deleted]
        session = living[pick % len(living)]
        earlier = [binding for binding in self.of(session) if binding.live]
        expected = remote is None or self.claimed(session, remote, superseded=False)
        assert self.run(self.store.bindings.supersede(session.row, remote)) == expected
        session.epoch += expected
        for binding in earlier:
            binding.superseded = expected

    @precondition(lambda self: self.sessions)
    @rule(pick=ANY, adopted_too=st.booleans(), only=st.sampled_from([None, None, "c0", "c1"]))
    def delete(self, pick, adopted_too, only):
        session = self.sessions[pick % len(self.sessions)]
        if only:
            adopted_too = True
            self.run(self.store.erasures.delete_conversation(session.row.id, only))
        else:
            self.run(self.store.erasures.delete_sessions([session.row], adopted_too=adopted_too))
        session.deleted |= only is None
        for binding in self.of(session):
            if only in (None, binding.remote.conversation_id) and binding.status in (
                *("active", "remote_missing", "local_deleted"),
            ):
                binding.status = "local_deleted"
                binding.queued |= adopted_too or binding.remote.origin == "created"

    @precondition(lambda self: self.bindings)
    @rule(pick=ANY, status=st.sampled_from(["remote_missing", "remote_deleted", "remote_delete_failed"]))
    def hear_from_the_site(self, pick, status):
        key = list(self.bindings)[pick % len(self.bindings)]
        model, store, row = self.bindings[key], self.store.bindings, self.run(self.store.bindings.owner(*key))
        if status == "remote_missing":
            self.run(store.mark_missing(row))
        elif status == "remote_deleted":
            self.run(store.mark_deleted(row))
        else:
            self.run(store.mark_delete_failed(row, Refusal(Reason.SITE_ERROR, "No."), 1))
        if model.status == "active" if status == "remote_missing" else model.queued:
            model.status, model.queued = status, status == "remote_delete_failed"

    @rule()
    def restart(self):
        self.run(self.store.database.close())

    @invariant()
    def each_user_lists_exactly_their_own(self):
        for user in USERS:
            for workspace, everything in ((None, True), ("w1", False)):
                request = ListSessions(user_id=user, workspace_id=workspace, all=everything)
                rows = self.run(self.store.listing.page(request)).sessions
                listed = {(row.provider, row.remote_conversation_id): row.status for row in rows if row.remote_url}
                assert listed == {
                    key: binding.status
                    for key, binding in self.bindings.items()
                    if binding.session.row.user_id == user
                    and (everything or (binding.live and binding.session.row.workspace_id == "w1"))
                }

    @invariant()
    def the_queue_holds_what_must_be_deleted_and_nothing_else(self):
        pending = {
            (row.provider, row.remote_conversation_id) for row in self.run(self.store.bindings.pending_deletes())
        }
        assert pending == {key for key, binding in self.bindings.items() if binding.queued}

    @invariant()
    def a_session_continues_its_one_live_conversation(self):
        for session in self.sessions:
            row = self.run(self.store.bindings.live(session.row.id, "doubao-web"))
            live = [b.remote.conversation_id for b in self.of(session) if b.live and b.remote.provider == "doubao-web"]
            assert live == ([row.remote_conversation_id] if row else [])


def test_the_store_follows_the_model(run_async, pytestconfig):
    # Under wine, each call to the store costs many times as much.
    examples = 50 if pytestconfig.getoption("--long") else 5 if sys.platform == "win32" else 20
    run_state_machine_as_test(
        lambda: Rules(run_async), settings=settings(max_examples=examples, stateful_step_count=30)
    )
