ALTER TABLE sessions ADD COLUMN title TEXT;
ALTER TABLE sessions ADD COLUMN client TEXT;
-- Its turns that were, or may have been, sent.
ALTER TABLE sessions ADD COLUMN turns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN temporary INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN reserved INTEGER NOT NULL DEFAULT 0;
-- False while all that it has are requests which were refused.
ALTER TABLE sessions ADD COLUMN listed INTEGER NOT NULL DEFAULT 1;
ALTER TABLE ai_runtime_runs ADD COLUMN parts_json TEXT;
-- The browser, site and account index through which to reach the conversation, whatever becomes of its profile.
ALTER TABLE ai_external_conversation_bindings ADD COLUMN account_key TEXT;

UPDATE sessions SET
    reserved = 1,
    turns = (SELECT count(*) FROM ai_runtime_runs
             WHERE session_ref = sessions.id AND deleted_at IS NULL AND state NOT IN ('queued', 'unsent')),
    title = coalesce(
        (SELECT json_extract(value, '$.title') FROM host_notes WHERE session_ref = sessions.id AND key LIKE 'acp:%'),
        (SELECT trim(replace(replace(replace(substr(text, 1, 60), char(13), ''), char(10), ' '), char(9), ' '))
         FROM ai_runtime_runs WHERE session_ref = sessions.id AND text IS NOT NULL ORDER BY id LIMIT 1)),
    client = CASE
        WHEN acp_session_id IS NOT NULL THEN 'acp'
        WHEN EXISTS (SELECT 1 FROM host_notes WHERE session_ref = sessions.id AND key LIKE 'openclaw-%') THEN 'openclaw'
        WHEN EXISTS (SELECT 1 FROM ai_runtime_runs run JOIN exchanges ON run_id = run.id
                     WHERE session_ref = sessions.id) THEN 'http'
    END;
UPDATE sessions SET temporary = 1 WHERE id IN (
    SELECT session_ref FROM exchanges JOIN ai_runtime_runs run ON run.id = run_id WHERE hint = ' aside');
UPDATE host_notes SET value = json_remove(value, '$.title') WHERE key LIKE 'acp:%';
UPDATE ai_external_conversation_bindings AS binding SET account_key = (
    SELECT account_key FROM ai_runtime_runs
    WHERE session_ref = binding.session_ref AND remote_conversation_id = binding.remote_conversation_id LIMIT 1);

CREATE INDEX sessions_by_use ON sessions (user_id, updated_at, id, listed, deleted_at, workspace_id);
CREATE INDEX sessions_by_profile ON sessions (profile, updated_at) WHERE deleted_at IS NULL;
CREATE INDEX temporary_sessions ON sessions (profile, updated_at) WHERE deleted_at IS NULL AND temporary;
CREATE INDEX unlisted_sessions ON sessions (updated_at) WHERE NOT listed AND deleted_at IS NULL;
CREATE INDEX queued_runs ON ai_runtime_runs (updated_at) WHERE state = 'queued';
CREATE INDEX events_by_run ON ai_runtime_events (run_id);

CREATE TRIGGER run_counted AFTER UPDATE OF state, deleted_at ON ai_runtime_runs
WHEN (OLD.deleted_at IS NULL AND OLD.state NOT IN ('queued', 'unsent'))
    <> (NEW.deleted_at IS NULL AND NEW.state NOT IN ('queued', 'unsent'))
BEGIN
    UPDATE sessions SET turns = turns + iif(NEW.deleted_at IS NULL AND NEW.state NOT IN ('queued', 'unsent'), 1, -1)
    WHERE id = NEW.session_ref;
END;
CREATE TRIGGER run_refused AFTER UPDATE OF state ON ai_runtime_runs WHEN NEW.state = 'unsent' BEGIN
    UPDATE sessions SET listed = 0 WHERE id = NEW.session_ref AND NOT reserved AND deleted_at IS NULL
        AND NOT EXISTS (SELECT 1 FROM ai_runtime_runs WHERE session_ref = NEW.session_ref AND state <> 'unsent')
        AND NOT EXISTS (SELECT 1 FROM ai_external_conversation_bindings WHERE session_ref = NEW.session_ref);
END;
CREATE TRIGGER session_bound AFTER INSERT ON ai_external_conversation_bindings BEGIN
    UPDATE sessions SET listed = 1 WHERE id = NEW.session_ref AND NOT listed;
END;

-- The search index is filled from this between turns, so that no turn waits for it.
CREATE TABLE unindexed_runs (run_id INTEGER PRIMARY KEY REFERENCES ai_runtime_runs (id) ON DELETE CASCADE);
INSERT INTO unindexed_runs SELECT id FROM ai_runtime_runs WHERE deleted_at IS NULL AND state NOT IN ('queued', 'unsent');
CREATE TRIGGER run_concluded AFTER UPDATE OF result_json ON ai_runtime_runs
WHEN NEW.result_json IS NOT NULL AND NEW.state <> 'queued' BEGIN
    INSERT OR IGNORE INTO unindexed_runs VALUES (NEW.id);
    UPDATE sessions SET updated_at = max(updated_at, NEW.updated_at) WHERE id = NEW.session_ref;
END;

-- Deleted turns whose text may still be outside their rows: in files, the search index, the log or the browser.
CREATE TABLE erasures (run_id INTEGER PRIMARY KEY REFERENCES ai_runtime_runs (id) ON DELETE CASCADE);
INSERT INTO erasures SELECT id FROM ai_runtime_runs WHERE deleted_at IS NOT NULL;
CREATE TRIGGER run_deleted AFTER UPDATE OF deleted_at ON ai_runtime_runs WHEN NEW.deleted_at IS NOT NULL BEGIN
    INSERT OR IGNORE INTO erasures VALUES (NEW.id);
END;
