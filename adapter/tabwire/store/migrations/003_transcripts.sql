-- A digest of the end user, subagent or side call, empty for nobody. NULL marks a row of the first version.
ALTER TABLE exchanges ADD COLUMN owner TEXT;
-- A digest of the system text without its clocks.
ALTER TABLE exchanges ADD COLUMN timeless TEXT;
-- The marks of the messages that it added and of its answer. In a row, they are the conversation's transcript.
ALTER TABLE exchanges ADD COLUMN added BLOB;
ALTER TABLE exchanges ADD COLUMN reply BLOB;
ALTER TABLE exchanges ADD COLUMN reply_size INTEGER;
-- A digest of the scope and the answer alone, by which a sliding window finds it.
ALTER TABLE exchanges ADD COLUMN tip TEXT;
-- The answer's calls. `notes_json` is what the conversation has been told.
ALTER TABLE exchanges ADD COLUMN answer_json TEXT;
-- The request held only its new message.
ALTER TABLE exchanges ADD COLUMN blind INTEGER NOT NULL DEFAULT 0;
-- An estimate of the conversation's size after it.
ALTER TABLE exchanges ADD COLUMN tokens INTEGER NOT NULL DEFAULT 0;

UPDATE exchanges SET answer_json = json_object('calls', json(json_extract(notes_json, '$.calls'))),
    notes_json = json_remove(notes_json, '$.calls')
WHERE json_extract(notes_json, '$.calls') IS NOT NULL;

CREATE INDEX exchanges_by_tip ON exchanges (tip) WHERE tip IS NOT NULL;
CREATE INDEX undelivered_first_exchanges ON exchanges (run_id)
    WHERE owner IS NULL AND asked IS NOT NULL AND delivered_at IS NULL;

-- The system text that a conversation was last given, so that only its changed part need be sent.
CREATE TABLE system_texts (
    session_ref INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    provider TEXT NOT NULL,
    digest TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (session_ref, provider, digest)
);

CREATE TRIGGER transcript_erased AFTER UPDATE OF deleted_at ON ai_runtime_runs WHEN NEW.deleted_at IS NOT NULL BEGIN
    UPDATE exchanges SET owner = NULL, timeless = NULL, added = NULL, reply = NULL, reply_size = NULL, tip = NULL,
        answer_json = NULL
    WHERE run_id = NEW.id;
    DELETE FROM system_texts WHERE session_ref = NEW.session_ref AND provider = NEW.provider;
END;
