-- A session id can be used again after a delete, so rows point at `sessions.id`, not at the name.
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user_id TEXT NOT NULL,
    workspace_id TEXT,
    mnote_session_id TEXT NOT NULL,
    acp_session_id TEXT,
    agent_id TEXT NOT NULL,
    profile TEXT NOT NULL,
    provider TEXT NOT NULL,
    -- Counts rebinds. A turn of an earlier epoch cannot bind the session's live conversation.
    epoch INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    deleted_at TEXT
);
CREATE UNIQUE INDEX one_live_session ON sessions (user_id, mnote_session_id) WHERE deleted_at IS NULL;
CREATE INDEX sessions_by_name ON sessions (user_id, mnote_session_id);
CREATE INDEX sessions_by_workspace ON sessions (user_id, workspace_id);

CREATE TABLE ai_external_conversation_bindings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_ref INTEGER NOT NULL REFERENCES sessions (id),
    user_id TEXT NOT NULL,
    workspace_id TEXT,
    mnote_session_id TEXT NOT NULL,
    acp_session_id TEXT,
    agent_id TEXT NOT NULL,
    profile TEXT NOT NULL,
    provider TEXT NOT NULL,
    remote_conversation_id TEXT NOT NULL CHECK (remote_conversation_id <> ''),
    remote_url TEXT NOT NULL,
    remote_account_id TEXT NOT NULL,
    -- The conversation is known to be that account's: the login can change between its check and the send.
    confirmed INTEGER NOT NULL,
    origin TEXT NOT NULL CHECK (origin IN ('created', 'adopted')),
    status TEXT NOT NULL CHECK (
        status IN ('active', 'remote_missing', 'local_deleted', 'remote_deleted', 'remote_delete_failed')
    ),
    metadata_json TEXT NOT NULL DEFAULT '{}',
    system_digest TEXT,
    -- The delete queue: when the next remote attempt is due, in Unix seconds.
    retry_at REAL CHECK (retry_at IS NULL OR status IN ('local_deleted', 'remote_delete_failed')),
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    superseded_at TEXT,
    deleted_at TEXT,
    CHECK ((deleted_at IS NULL) = (status IN ('active', 'remote_missing'))),
    UNIQUE (provider, remote_conversation_id)
);
CREATE UNIQUE INDEX one_live_binding ON ai_external_conversation_bindings (user_id, mnote_session_id, provider)
    WHERE deleted_at IS NULL AND superseded_at IS NULL;
CREATE INDEX bindings_by_session ON ai_external_conversation_bindings (session_ref);
CREATE INDEX delete_queue ON ai_external_conversation_bindings (retry_at) WHERE retry_at IS NOT NULL;

CREATE TRIGGER binding_transitions BEFORE UPDATE OF status ON ai_external_conversation_bindings
WHEN OLD.status <> NEW.status AND (OLD.status, NEW.status) NOT IN (VALUES
    ('active', 'remote_missing'),
    ('active', 'local_deleted'),
    ('remote_missing', 'local_deleted'),
    ('local_deleted', 'remote_deleted'),
    ('local_deleted', 'remote_delete_failed'),
    ('remote_delete_failed', 'remote_deleted'))
BEGIN
    SELECT RAISE(ABORT, 'a binding cannot make that change of status');
END;

CREATE TABLE ai_runtime_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_ref INTEGER NOT NULL REFERENCES sessions (id),
    epoch INTEGER NOT NULL,
    user_id TEXT NOT NULL,
    workspace_id TEXT,
    send_request_id TEXT NOT NULL,
    profile TEXT NOT NULL,
    provider TEXT NOT NULL,
    account_key TEXT NOT NULL,
    state TEXT NOT NULL CHECK (
        state IN ('queued', 'armed', 'sending', 'acknowledged', 'undecided', 'sent', 'unsent')
    ),
    remote_conversation_id TEXT,
    fingerprint TEXT,
    text TEXT,
    evidence_json TEXT,
    result_json TEXT,
    released_at REAL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    deleted_at TEXT,
    CHECK (deleted_at IS NULL OR coalesce(text, result_json, fingerprint) IS NULL),
    UNIQUE (user_id, send_request_id)
);
CREATE INDEX runs_by_session ON ai_runtime_runs (session_ref);
CREATE INDEX runs_by_release ON ai_runtime_runs (account_key, released_at) WHERE released_at IS NOT NULL;
CREATE INDEX unsettled_runs ON ai_runtime_runs (id) WHERE evidence_json IS NOT NULL;

CREATE TABLE ai_runtime_events (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES ai_runtime_runs (id),
    state TEXT NOT NULL,
    created_at TEXT NOT NULL
);
CREATE TRIGGER run_began AFTER INSERT ON ai_runtime_runs BEGIN
    INSERT INTO ai_runtime_events (run_id, state, created_at) VALUES (NEW.id, NEW.state, NEW.updated_at);
END;
CREATE TRIGGER run_moved AFTER UPDATE OF state ON ai_runtime_runs WHEN OLD.state <> NEW.state BEGIN
    INSERT INTO ai_runtime_events (run_id, state, created_at) VALUES (NEW.id, NEW.state, NEW.updated_at);
END;

CREATE TABLE audit_log (
    id INTEGER PRIMARY KEY,
    user_id TEXT NOT NULL,
    workspace_id TEXT,
    action TEXT NOT NULL,
    mnote_session_id TEXT,
    provider TEXT,
    remote_conversation_id TEXT,
    detail TEXT NOT NULL,
    created_at TEXT NOT NULL
);
CREATE INDEX audit_by_user ON audit_log (user_id);
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit_log BEGIN
    SELECT RAISE(ABORT, 'the audit log is append-only');
END;
CREATE TRIGGER audit_is_never_cut BEFORE DELETE ON audit_log BEGIN
    SELECT RAISE(ABORT, 'the audit log is append-only');
END;

-- What a host must remember about a session. It goes when the session is deleted.
CREATE TABLE host_notes (
    user_id TEXT NOT NULL,
    key TEXT NOT NULL,
    session_ref INTEGER NOT NULL REFERENCES sessions (id),
    value TEXT NOT NULL,
    PRIMARY KEY (user_id, key)
);
CREATE INDEX notes_by_session ON host_notes (session_ref);

CREATE TABLE accounts (
    account_key TEXT PRIMARY KEY,
    state_json TEXT NOT NULL
);

-- A turn whose caller resends its whole transcript: what it takes to know that transcript, or that request, again.
CREATE TABLE exchanges (
    run_id INTEGER PRIMARY KEY REFERENCES ai_runtime_runs (id),
    idempotency_key TEXT,
    hint TEXT,
    -- Digests: of the request, of its system text, and of the transcript without and with the answer.
    request TEXT,
    system TEXT,
    asked TEXT,
    answered TEXT,
    -- How many of the request's messages the conversation had already.
    known INTEGER NOT NULL,
    notes_json TEXT,
    -- When a caller was first given the outcome, in Unix seconds.
    delivered_at REAL
);
CREATE INDEX exchanges_by_key ON exchanges (idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX exchanges_by_hint ON exchanges (hint) WHERE hint IS NOT NULL;
CREATE INDEX exchanges_by_request ON exchanges (request);
CREATE INDEX exchanges_by_asked ON exchanges (asked);
CREATE INDEX exchanges_by_answered ON exchanges (answered);
-- The key stays, as the run's own id does, so that a retry which comes after the delete is not sent.
CREATE TRIGGER exchange_erased AFTER UPDATE OF deleted_at ON ai_runtime_runs WHEN NEW.deleted_at IS NOT NULL BEGIN
    UPDATE exchanges SET hint = NULL, request = NULL, system = NULL, asked = NULL, answered = NULL, notes_json = NULL
    WHERE run_id = NEW.id;
END;
