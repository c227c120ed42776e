package history

// version changes whenever the schema, or the meaning of a row, does.
const version = 4

// countSpan adds a span to the totals of its run. One that only stands for several others is not counted.
const countSpan = `INSERT INTO _run_totals (name, n, started, ended) SELECT new.run, new.n, new.started, new.ended
		WHERE NOT EXISTS (SELECT 1 FROM _run_totals WHERE name = new.run);
	UPDATE _run_totals SET started = min(started, new.started), ended = max(ended, new.ended), members = members + 1,
		spans = spans + (new.id NOT GLOB '1of-*'), running = running + (new.status = 'running'),
		interrupted = interrupted + (new.status = 'interrupted'), failed = failed + (new.status = 'failed') WHERE name = new.run;`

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

-- Triggers keep these two, so that listing the runs does not read every span.
CREATE TABLE _run_totals (name TEXT PRIMARY KEY, n INTEGER, started INTEGER, ended INTEGER,
	members INTEGER DEFAULT 0, spans INTEGER DEFAULT 0, files INTEGER DEFAULT 0,
	running INTEGER DEFAULT 0, interrupted INTEGER DEFAULT 0, failed INTEGER DEFAULT 0) WITHOUT ROWID;
CREATE TABLE _run_paths (run TEXT, path TEXT, PRIMARY KEY (run, path)) WITHOUT ROWID;
CREATE TRIGGER _span_added AFTER INSERT ON _spans BEGIN ` + countSpan + ` END;
CREATE TRIGGER _span_replaced AFTER UPDATE ON _spans BEGIN
	UPDATE _run_totals SET members = members - 1, spans = spans - (old.id NOT GLOB '1of-*'), running = running - (old.status = 'running'),
		interrupted = interrupted - (old.status = 'interrupted'), failed = failed - (old.status = 'failed') WHERE name = old.run;
	` + countSpan + ` END;
CREATE TRIGGER _path_written AFTER INSERT ON _changes WHEN new.status != 'left' BEGIN
	INSERT OR IGNORE INTO _run_paths SELECT run, new.path FROM _commits WHERE n = new.n AND run IS NOT NULL; END;
CREATE TRIGGER _path_counted AFTER INSERT ON _run_paths BEGIN
	UPDATE _run_totals SET files = files + 1 WHERE name = new.run; END;
CREATE TRIGGER _folded_counted AFTER INSERT ON _folded BEGIN
	UPDATE _run_totals SET files = min(files + new.unlisted, 9223372036854775807) WHERE name = new.run; END;

CREATE VIEW _runs AS SELECT name,
	CASE WHEN running THEN 'running' WHEN interrupted THEN 'interrupted' WHEN failed THEN 'failed' ELSE 'ok' END AS status,
	started, ended, spans, files, n FROM _run_totals WHERE members;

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
	files AS file_count
	FROM _runs;
`
