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
CREATE INDEX steps_of_tools ON steps (root, id) WHERE author != 'outside';
CREATE INDEX losses ON steps (root, id) WHERE kind = 'loss';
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

-- The changes that have been taken back, and by which step: 0 if the file needed no change.
-- One undo makes a step in each of its trees, and `batch` is the first of them.
CREATE TABLE undone (
    step INTEGER, path BLOB, undone_by INTEGER NOT NULL, batch INTEGER NOT NULL, PRIMARY KEY (step, path)
) WITHOUT ROWID;
CREATE INDEX undone_by_batch ON undone (batch);
-- Those that an undo of this prompt left alone. The next one goes further back, unless it names them.
CREATE TABLE passed (step INTEGER, path BLOB, prompt TEXT, PRIMARY KEY (step, path, prompt)) WITHOUT ROWID;
CREATE TRIGGER marks_go_with_their_change AFTER DELETE ON changes BEGIN
    DELETE FROM undone WHERE step = old.step AND path = old.path; DELETE FROM passed
    WHERE step = old.step AND path = old.path; END;
-- The files of a restore, undo or redo that may not be written yet. `reverses` lists the steps to mark once one is.
CREATE TABLE unfinished (
    step INTEGER, path BLOB, batch INTEGER NOT NULL, reverses TEXT NOT NULL, PRIMARY KEY (step, path)
) WITHOUT ROWID;

-- `path` is where a content was first seen. With a `base`, its blob is a difference from that content, which has none.
CREATE TABLE contents (
    id TEXT PRIMARY KEY, path BLOB NOT NULL, base TEXT, stored_size INTEGER NOT NULL, kept_at INTEGER NOT NULL,
    blob INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE blobs (id INTEGER PRIMARY KEY, data BLOB NOT NULL);

-- The rest is a cache.
CREATE TABLE presences (agent TEXT PRIMARY KEY, presence TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE memories (
    id INTEGER PRIMARY KEY, parent INTEGER, session TEXT NOT NULL, agent TEXT NOT NULL, memory TEXT NOT NULL
);
CREATE INDEX memories_by_session ON memories (session, id);
