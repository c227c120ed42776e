package history

// version changes whenever the schema, or the meaning of a row, does.
const version = 3

// fileCount is the number of paths that the run in a row of _runs wrote.
const fileCount = `(SELECT count(DISTINCT path) FROM changes WHERE run = name) +
	(SELECT CAST(total(unlisted) AS INTEGER) FROM _folded WHERE run = name)`

// schema has private tables, whose names start with an underscore, and over them
// the views that docs/provenance.md promises.
//
// Names are bound as TEXT, which SQLite keeps and compares byte for byte even
// when it is not UTF-8. Times are milliseconds since 1970. See place for clocks and chains.
const schema = `
CREATE TABLE _cursors (log TEXT PRIMARY KEY, cursor BLOB NOT NULL) WITHOUT ROWID;

CREATE TABLE _commits (
	n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, chain INTEGER NOT NULL, clock INTEGER NOT NULL,
	ca_id TEXT, at INTEGER, author TEXT, email TEXT, span_id TEXT, run TEXT, message TEXT);
CREATE INDEX _commits_by_span ON _commits (span_id) WHERE span_id IS NOT NULL;
CREATE INDEX _commits_by_run ON _commits (run) WHERE run IS NOT NULL;
CREATE TABLE _parents (n INTEGER, position INTEGER, parent INTEGER, PRIMARY KEY (n, position)) WITHOUT ROWID;

-- base is the first parent of a chain's oldest commit.
CREATE TABLE _chains (chain INTEGER PRIMARY KEY, tip TEXT NOT NULL, base INTEGER NOT NULL);
-- Each parent that is on another chain than its child.
CREATE TABLE _crossings (chain INTEGER, clock INTEGER, child_chain INTEGER, child_clock INTEGER,
	PRIMARY KEY (chain, clock, child_chain, child_clock)) WITHOUT ROWID;

CREATE TABLE _spans (
	n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, run TEXT NOT NULL, name TEXT, args TEXT, dir TEXT,
	status TEXT, exit_code INTEGER, started INTEGER, ended INTEGER, encoded BLOB);
CREATE INDEX _spans_by_run ON _spans (run);

-- A rename has a second row under its old name, with the status 'left' and the new name as other.
CREATE TABLE _changes (n INTEGER, path TEXT, status TEXT, other TEXT, PRIMARY KEY (n, path, status)) WITHOUT ROWID;
CREATE TABLE _keys (n INTEGER, key TEXT, status TEXT, PRIMARY KEY (n, key)) WITHOUT ROWID;
-- Each changed path and every directory above it, in the order that explain reads them.
CREATE TABLE _writes (path TEXT, clock INTEGER, n INTEGER, PRIMARY KEY (path, clock, n)) WITHOUT ROWID;
-- What a written file was called in a parent, if that differs.
CREATE TABLE _origins (n INTEGER, path TEXT, parent INTEGER, old_path TEXT, PRIMARY KEY (n, path, parent)) WITHOUT ROWID;
-- The commits whose repeated folders are one change each, with the files that this leaves out. They have no _writes.
CREATE TABLE _folded (n INTEGER PRIMARY KEY, run TEXT, unlisted INTEGER NOT NULL);
-- The earliest logged move that led to each commit.
CREATE TABLE _arrivals (n INTEGER PRIMARY KEY, at INTEGER NOT NULL, actor TEXT NOT NULL);

CREATE VIEW _runs AS SELECT run AS name,
	CASE WHEN max(status = 'running') THEN 'running' WHEN max(status = 'interrupted') THEN 'interrupted'
		WHEN max(status = 'failed') THEN 'failed' ELSE 'ok' END AS status,
	min(started) AS started, max(ended) AS ended, count(*) AS spans, min(n) AS n
	FROM _spans GROUP BY run;

CREATE VIEW commits AS SELECT id, ca_id, strftime('%Y-%m-%d %H:%M:%f', at / 1000.0, 'unixepoch') AS at,
	author, email, message, span_id, run FROM _commits;
CREATE VIEW parents AS SELECT c.id AS commit_id, position, p.id AS parent_id
	FROM _parents JOIN _commits c USING (n) JOIN _commits p ON p.n = parent;
CREATE VIEW changes AS SELECT id AS commit_id, path, status, other AS old_path, run
	FROM _changes JOIN _commits USING (n) WHERE status != 'left';
CREATE VIEW key_changes AS SELECT id AS commit_id, key, status, run FROM _keys JOIN _commits USING (n);
CREATE VIEW spans AS SELECT id, run, name, args, dir, status, exit_code,
	strftime('%Y-%m-%d %H:%M:%f', started / 1000.0, 'unixepoch') AS started,
	strftime('%Y-%m-%d %H:%M:%f', ended / 1000.0, 'unixepoch') AS ended, ended - started AS duration_ms,
	(SELECT c.id FROM _commits c WHERE span_id = s.id ORDER BY clock DESC LIMIT 1) AS commit_id
	FROM _spans s;
CREATE VIEW runs AS SELECT name, status,
	strftime('%Y-%m-%d %H:%M:%f', started / 1000.0, 'unixepoch') AS started,
	strftime('%Y-%m-%d %H:%M:%f', ended / 1000.0, 'unixepoch') AS ended, ended - started AS duration_ms, spans AS span_count,
	` + fileCount + ` AS file_count
	FROM _runs;
`
