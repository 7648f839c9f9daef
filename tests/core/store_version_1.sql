-- A store that tabwire 0.1.0 (commit 7cb3795) wrote against the stand-ins, dumped by sqlite3's iterdump.
BEGIN TRANSACTION;
CREATE TABLE accounts (
    account_key TEXT PRIMARY KEY,
    state_json TEXT NOT NULL
);
INSERT INTO "accounts" VALUES('default/deepseek-web/0','{"login_account_id": null, "seen_account_id": "7c1d52e0-3b6f-4a89-9d24-5e8f0a6b41c3", "signed_out": false, "pause_reason": null, "pause_message": null, "rest_until": 0, "routes_set_aside_until": {}, "broken_step": null, "broken_message": null}');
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
INSERT INTO "ai_external_conversation_bindings" VALUES(1,1,'local',NULL,'notes',NULL,'openclaw-deepseek-chat','openclaw-deepseek-chat','deepseek-web','adac0047-8010-4fa3-a827-ee5ff233ca8a','https://chat.deepseek.com/a/chat/s/adac0047-8010-4fa3-a827-ee5ff233ca8a','7c1d52e0-3b6f-4a89-9d24-5e8f0a6b41c3',1,'created','active','{}',NULL,NULL,'2027-01-05T09:59:30.961+00:00','2027-01-05T09:59:30.961+00:00',NULL,NULL);
INSERT INTO "ai_external_conversation_bindings" VALUES(2,2,'local',NULL,'gone',NULL,'openclaw-deepseek-chat','openclaw-deepseek-chat','deepseek-web','7e74f905-7f54-42e4-8065-31068cecd2b7','https://chat.deepseek.com/a/chat/s/7e74f905-7f54-42e4-8065-31068cecd2b7','7c1d52e0-3b6f-4a89-9d24-5e8f0a6b41c3',1,'created','remote_delete_failed','{"failure":{"code":"site_error","summary":"DeepSeek refused the request (code 50000). If this keeps happening, run: tabwire doctor deepseek","time":"2027-01-05T09:59:33.665+00:00"},"attempts":1}',NULL,1.79914318866536736491e+09,'2027-01-05T09:59:32.624+00:00','2027-01-05T09:59:33.665+00:00',NULL,'2027-01-05T09:59:32.730+00:00');
INSERT INTO "ai_external_conversation_bindings" VALUES(3,3,'local',NULL,'http-f23d81e47dae',NULL,'openclaw-deepseek-chat','openclaw-deepseek-chat','deepseek-web','19ce01c3-5984-47bb-8f34-b0cdb4966cb1','https://chat.deepseek.com/a/chat/s/19ce01c3-5984-47bb-8f34-b0cdb4966cb1','7c1d52e0-3b6f-4a89-9d24-5e8f0a6b41c3',1,'created','active','{}',NULL,NULL,'2027-01-05T09:59:35.201+00:00','2027-01-05T09:59:35.201+00:00',NULL,NULL);
CREATE TABLE ai_runtime_events (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES ai_runtime_runs (id),
    state TEXT NOT NULL,
    created_at TEXT NOT NULL
);
INSERT INTO "ai_runtime_events" VALUES(1,1,'queued','2027-01-05T09:59:28.645+00:00');
INSERT INTO "ai_runtime_events" VALUES(2,1,'armed','2027-01-05T09:59:30.800+00:00');
INSERT INTO "ai_runtime_events" VALUES(3,1,'sending','2027-01-05T09:59:30.816+00:00');
INSERT INTO "ai_runtime_events" VALUES(4,1,'acknowledged','2027-01-05T09:59:30.962+00:00');
INSERT INTO "ai_runtime_events" VALUES(5,1,'sent','2027-01-05T09:59:31.063+00:00');
INSERT INTO "ai_runtime_events" VALUES(6,2,'queued','2027-01-05T09:59:31.074+00:00');
INSERT INTO "ai_runtime_events" VALUES(7,2,'armed','2027-01-05T09:59:32.415+00:00');
INSERT INTO "ai_runtime_events" VALUES(8,2,'sending','2027-01-05T09:59:32.485+00:00');
INSERT INTO "ai_runtime_events" VALUES(9,2,'acknowledged','2027-01-05T09:59:32.624+00:00');
INSERT INTO "ai_runtime_events" VALUES(10,2,'sent','2027-01-05T09:59:32.686+00:00');
INSERT INTO "ai_runtime_events" VALUES(11,3,'queued','2027-01-05T09:59:34.737+00:00');
INSERT INTO "ai_runtime_events" VALUES(12,3,'armed','2027-01-05T09:59:34.902+00:00');
INSERT INTO "ai_runtime_events" VALUES(13,3,'sending','2027-01-05T09:59:34.954+00:00');
INSERT INTO "ai_runtime_events" VALUES(14,3,'acknowledged','2027-01-05T09:59:35.203+00:00');
INSERT INTO "ai_runtime_events" VALUES(15,3,'sent','2027-01-05T09:59:35.335+00:00');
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
INSERT INTO "ai_runtime_runs" VALUES(1,1,0,'local',NULL,'k1','openclaw-deepseek-chat','deepseek-web','default/deepseek-web/0','sent','adac0047-8010-4fa3-a827-ee5ff233ca8a','964dbee557d40f22b4b648700c9f06f8508e87eac14a273fb15c21c310a3f4fb','潮汐几点?
When is high water?',NULL,'{"sendRequestId":"k1","status":"confirmed_sent","reason":null,"message":null,"retryAfterSeconds":null,"text":"You said: 潮汐几点?\nWhen is high water?","thinking":"","finish":"complete","remoteConversationId":"adac0047-8010-4fa3-a827-ee5ff233ca8a","messageId":"1","replyMessageId":"2"}',1.79914317081595063205e+09,'2027-01-05T09:59:28.645+00:00','2027-01-05T09:59:31.063+00:00',NULL);
INSERT INTO "ai_runtime_runs" VALUES(2,2,0,'local',NULL,'0c719357-91bf-42c9-8f76-35db52d9801e','openclaw-deepseek-chat','deepseek-web','default/deepseek-web/0','sent','7e74f905-7f54-42e4-8065-31068cecd2b7',NULL,NULL,NULL,NULL,1.79914317248543596263e+09,'2027-01-05T09:59:31.074+00:00','2027-01-05T09:59:32.686+00:00','2027-01-05T09:59:32.730+00:00');
INSERT INTO "ai_runtime_runs" VALUES(3,3,0,'local',NULL,'c186f8de087a49638221faec10e6386c','openclaw-deepseek-chat','deepseek-web','default/deepseek-web/0','sent','19ce01c3-5984-47bb-8f34-b0cdb4966cb1','6bbde3b2189ed46b22019a819871f4221ce3df7859726b55f23ce3d34a64ad00','Hello over HTTP',NULL,'{"sendRequestId":"c186f8de087a49638221faec10e6386c","status":"confirmed_sent","reason":null,"message":null,"retryAfterSeconds":null,"text":"You said: Hello over HTTP","thinking":"","finish":"complete","remoteConversationId":"19ce01c3-5984-47bb-8f34-b0cdb4966cb1","messageId":"1","replyMessageId":"2"}',1.79914317495393109328e+09,'2027-01-05T09:59:34.737+00:00','2027-01-05T09:59:35.335+00:00',NULL);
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
INSERT INTO "audit_log" VALUES(1,'local',NULL,'conversation.bound','notes','deepseek-web','adac0047-8010-4fa3-a827-ee5ff233ca8a','created','2027-01-05T09:59:30.961+00:00');
INSERT INTO "audit_log" VALUES(2,'local',NULL,'conversation.bound','gone','deepseek-web','7e74f905-7f54-42e4-8065-31068cecd2b7','created','2027-01-05T09:59:32.624+00:00');
INSERT INTO "audit_log" VALUES(3,'local',NULL,'session.deleted','gone',NULL,NULL,'','2027-01-05T09:59:32.730+00:00');
INSERT INTO "audit_log" VALUES(4,'local',NULL,'remote_delete_failed','gone','deepseek-web','7e74f905-7f54-42e4-8065-31068cecd2b7','','2027-01-05T09:59:33.667+00:00');
INSERT INTO "audit_log" VALUES(5,'local',NULL,'conversation.bound','http-f23d81e47dae','deepseek-web','19ce01c3-5984-47bb-8f34-b0cdb4966cb1','created','2027-01-05T09:59:35.203+00:00');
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
INSERT INTO "exchanges" VALUES(3,NULL,NULL,'2aba358cab22aa6836e2529f0226fa8be70678d4cd41b3203142148853af53d7','ba768b331fd86cec803be04e56ab2b3d4c0e98ef4ee4fcd4e72ad7cce61a1d1f','0de5eb941f2bfa403a5ffb1c009878f97df61b40776d0eb761eb831ca64cbe61','145a390181315d000cae5550da5b914b5141f730895ddbf14d0a530790cb852b',0,'{"calls":"{}"}',1.7991431754644322395e+09);
CREATE TABLE host_notes (
    user_id TEXT NOT NULL,
    key TEXT NOT NULL,
    session_ref INTEGER NOT NULL REFERENCES sessions (id),
    value TEXT NOT NULL,
    PRIMARY KEY (user_id, key)
);
INSERT INTO "host_notes" VALUES('local','acp:aaf7a6f1-bf61-40f0-9335-5c30eb289a29',4,'{"cwd":"/project","title":null,"unclaimed":true,"owner":null}');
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
INSERT INTO "sessions" VALUES(1,'local',NULL,'notes',NULL,'openclaw-deepseek-chat','openclaw-deepseek-chat','deepseek-web',0,'2027-01-05T09:59:28.644+00:00','2027-01-05T09:59:28.644+00:00',NULL);
INSERT INTO "sessions" VALUES(2,'local',NULL,'gone',NULL,'openclaw-deepseek-chat','openclaw-deepseek-chat','deepseek-web',0,'2027-01-05T09:59:31.074+00:00','2027-01-05T09:59:31.074+00:00','2027-01-05T09:59:32.730+00:00');
INSERT INTO "sessions" VALUES(3,'local',NULL,'http-f23d81e47dae',NULL,'openclaw-deepseek-chat','openclaw-deepseek-chat','deepseek-web',0,'2027-01-05T09:59:34.736+00:00','2027-01-05T09:59:34.736+00:00',NULL);
INSERT INTO "sessions" VALUES(4,'local',NULL,'aaf7a6f1-bf61-40f0-9335-5c30eb289a29','aaf7a6f1-bf61-40f0-9335-5c30eb289a29','openclaw-deepseek-chat','openclaw-deepseek-chat','deepseek-web',0,'2027-01-05T09:59:37.602+00:00','2027-01-05T09:59:37.602+00:00',NULL);
CREATE UNIQUE INDEX one_live_session ON sessions (user_id, mnote_session_id) WHERE deleted_at IS NULL;
CREATE INDEX sessions_by_name ON sessions (user_id, mnote_session_id);
CREATE INDEX sessions_by_workspace ON sessions (user_id, workspace_id);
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
CREATE INDEX runs_by_session ON ai_runtime_runs (session_ref);
CREATE INDEX runs_by_release ON ai_runtime_runs (account_key, released_at) WHERE released_at IS NOT NULL;
CREATE INDEX unsettled_runs ON ai_runtime_runs (id) WHERE evidence_json IS NOT NULL;
CREATE TRIGGER run_began AFTER INSERT ON ai_runtime_runs BEGIN
    INSERT INTO ai_runtime_events (run_id, state, created_at) VALUES (NEW.id, NEW.state, NEW.updated_at);
END;
CREATE TRIGGER run_moved AFTER UPDATE OF state ON ai_runtime_runs WHEN OLD.state <> NEW.state BEGIN
    INSERT INTO ai_runtime_events (run_id, state, created_at) VALUES (NEW.id, NEW.state, NEW.updated_at);
END;
CREATE INDEX audit_by_user ON audit_log (user_id);
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit_log BEGIN
    SELECT RAISE(ABORT, 'the audit log is append-only');
END;
CREATE TRIGGER audit_is_never_cut BEFORE DELETE ON audit_log BEGIN
    SELECT RAISE(ABORT, 'the audit log is append-only');
END;
CREATE INDEX notes_by_session ON host_notes (session_ref);
CREATE INDEX exchanges_by_key ON exchanges (idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX exchanges_by_hint ON exchanges (hint) WHERE hint IS NOT NULL;
CREATE INDEX exchanges_by_request ON exchanges (request);
CREATE INDEX exchanges_by_asked ON exchanges (asked);
CREATE INDEX exchanges_by_answered ON exchanges (answered);
CREATE TRIGGER exchange_erased AFTER UPDATE OF deleted_at ON ai_runtime_runs WHEN NEW.deleted_at IS NOT NULL BEGIN
    UPDATE exchanges SET hint = NULL, request = NULL, system = NULL, asked = NULL, answered = NULL, notes_json = NULL
    WHERE run_id = NEW.id;
END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sessions',4);
INSERT INTO "sqlite_sequence" VALUES('ai_runtime_runs',3);
INSERT INTO "sqlite_sequence" VALUES('ai_external_conversation_bindings',3);
COMMIT;
PRAGMA user_version = 1;
