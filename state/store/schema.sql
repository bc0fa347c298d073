-- Version 1. Paths are absolute, in the bytes of the file system. Times are nanoseconds since the epoch.

-- How far the record of each working tree has come.
CREATE TABLE trees (root BLOB PRIMARY KEY, looked_at INTEGER NOT NULL, since INTEGER NOT NULL, head TEXT) WITHOUT ROWID;
-- Its uncommitted files as they stood then. `path` is from the root here.
CREATE TABLE files (
    root BLOB, path BLOB, content TEXT NOT NULL, staged TEXT NOT NULL, version BLOB NOT NULL, PRIMARY KEY (root, path)
) WITHOUT ROWID;

CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT, root BLOB NOT NULL, time INTEGER NOT NULL, kind TEXT NOT NULL,
    author TEXT NOT NULL, old_head TEXT, head TEXT
);
CREATE INDEX steps_by_root ON steps (root, time);
CREATE TABLE calls (
    step INTEGER, id TEXT, session TEXT NOT NULL, prompt TEXT NOT NULL, prompt_text BLOB NOT NULL, tool TEXT NOT NULL,
    subject BLOB NOT NULL, PRIMARY KEY (step, id)
) WITHOUT ROWID;
CREATE INDEX calls_by_session ON calls (session, step);
CREATE INDEX calls_by_prompt ON calls (prompt, step);
CREATE TABLE changes (
    step INTEGER, path BLOB, before_content TEXT NOT NULL, after_content TEXT NOT NULL, before BLOB NOT NULL,
    after BLOB NOT NULL, PRIMARY KEY (step, path)
) WITHOUT ROWID;
CREATE INDEX changes_by_path ON changes (path, step);

-- `path` is where a content was first seen. With a `base`, its blob is a difference from that content, which has none.
CREATE TABLE contents (
    id TEXT PRIMARY KEY, path BLOB NOT NULL, base TEXT, stored_size INTEGER NOT NULL, kept_at INTEGER NOT NULL,
    blob INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE blobs (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
-- Grows whenever contents are removed, so that files which still stand are kept again.
CREATE TABLE erasures (count INTEGER NOT NULL);
INSERT INTO erasures VALUES (0);

-- The rest is a cache.
CREATE TABLE presences (agent TEXT PRIMARY KEY, presence TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE memories (
    id INTEGER PRIMARY KEY, parent INTEGER, session TEXT NOT NULL, agent TEXT NOT NULL, memory TEXT NOT NULL
);
CREATE INDEX memories_by_session ON memories (session, id);
