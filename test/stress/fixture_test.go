package stress

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/snap/snap/internal/extra"
	"github.com/snap/snap/internal/watch"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

var (
	ctx         = context.Background()
	keepNothing = repo.GCOptions{Retention: new(time.Duration)}
)

// scale picks the count for an ordinary run or for `make stress`.
func scale(quick, thorough int) int {
	if os.Getenv("SNAP_STRESS") == "1" {
		return thorough
	}
	return quick
}

// files is content by path.
type files map[string][]byte

// readFiles reads a snapshot or a directory, less any .snap.
func readFiles(fsys fs.FS) (files, error) {
	all := files{}
	return all, fs.WalkDir(fsys, ".", func(path string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if path == ".snap" {
			return fs.SkipDir
		}
		if !e.IsDir() {
			all[path], err = fs.ReadFile(fsys, path)
		}
		return err
	})
}

func (f files) with(changes files) files {
	all := maps.Clone(f)
	maps.Copy(all, changes)
	return all
}

// digest hashes the paths and contents without snap's help.
func (f files) digest() string {
	h := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(f)) {
		fmt.Fprintf(h, "%q %d\n", path, len(f[path]))
		h.Write(f[path])
	}
	return fmt.Sprintf("%.12x", h.Sum(nil))
}

func (f files) write(root string) error {
	for name, data := range f {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o666); err != nil {
			return err
		}
	}
	return nil
}

func (f files) stage(w *repo.Workspace) error {
	for _, path := range slices.Sorted(maps.Keys(f)) {
		if err := w.WriteFile(path, bytes.NewReader(f[path])); err != nil {
			return err
		}
	}
	return nil
}

func storedDigest(s *repo.Store, rev string) (string, error) {
	snapshot, err := s.Snapshot(ctx, rev)
	if err != nil {
		return "", err
	}
	all, err := readFiles(snapshot)
	return all.digest(), err
}

// acknowledged maps each commit that snap has acknowledged to the digest of what it should hold.
type acknowledged map[string]string

// checkContent requires the right bytes in every commit.
func (a acknowledged) checkContent(s *repo.Store) error {
	for commit, want := range a {
		got, err := storedDigest(s, commit)
		if err != nil {
			return fmt.Errorf("acknowledged commit %.12s: %w", commit, err)
		}
		if got != want {
			return fmt.Errorf("acknowledged commit %.12s holds the wrong bytes", commit)
		}
	}
	return nil
}

// audit opens a store afresh. Every commit must be whole and in the history of a
// label or tag, and a full check must find nothing.
func (a acknowledged) audit(path string) error {
	s, err := repo.Open(path, repo.Options{})
	if err != nil {
		return err
	}
	defer s.Close()
	unseen := maps.Clone(a)
	for c, err := range s.Log(ctx, repo.LogOptions{All: true}) {
		if err != nil {
			return err
		}
		delete(unseen, c.ID.String())
	}
	if len(unseen) > 0 {
		return fmt.Errorf("no name leads to the acknowledged commits %.12s", slices.Sorted(maps.Keys(unseen)))
	}
	if err := a.checkContent(s); err != nil {
		return err
	}
	report, err := s.Check(ctx, repo.CheckOptions{Full: true})
	if err != nil {
		return err
	}
	if !report.OK() {
		return fmt.Errorf("fsck: %+v", report)
	}
	return nil
}

// site is a folder with a working directory, a home folder, and a disk that holds only the store.
type site string

func newSite(t *testing.T) site {
	at := site(testenv.RealTempDir(t))
	assert.NoError(t, os.Mkdir(at.path("disk"), 0o777))
	return at
}

func (at site) path(name string) string { return filepath.Join(string(at), name) }
func (at site) store() string           { return at.path("disk/store") }
func (at site) options() repo.Options   { return repo.Options{Home: at.path("home")} }

func (at site) optionsWith(faults *testenv.Faults) repo.Options {
	o := at.options()
	faults.Attach(&o)
	return o
}

// session is one process's use of a site.
type session struct {
	site
	t             assert.T
	faults        *testenv.Faults
	dir           *repo.Dir
	store         *repo.Store
	acked         acknowledged
	onAck         func(commit, digest string) // may be nil
	openWorkspace *repo.Workspace             // left open, since closing it starts a roll-up
}

func (at site) open(t assert.T, acked acknowledged) *session {
	return at.openWith(t, acked, new(testenv.Faults))
}

func (at site) openWith(t assert.T, acked acknowledged, faults *testenv.Faults) *session {
	d, _, err := repo.InitDir(ctx, at.path("work"), at.store(), at.optionsWith(faults))
	assert.NoError(t, err)
	return &session{site: at, t: t, faults: faults, dir: d, store: d.Store(), acked: acked}
}

// openWatched opens the site's directory with a watcher, each of whose answers is compared with a full scan.
func (at site) openWatched(t *testing.T) *repo.Dir {
	o := at.options()
	o.UserConfig = at.path("config.toml")
	testenv.WriteFile(t, o.UserConfig, "watch.verify = true\n")
	extra.Of(&o).StartWatcher = testenv.WatcherStarter(t, watch.Options{})
	d := assert.Must(repo.OpenDir(ctx, at.path("work"), o))(t)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

// start makes the store and its first commit.
func (at site) start(t *testing.T) *session { return at.startWith(t, new(testenv.Faults)) }

func (at site) startWith(t *testing.T, faults *testenv.Faults) *session {
	s := at.openWith(t, acknowledged{}, faults)
	t.Cleanup(func() { assert.NoError(t, s.dir.Close()) })
	s.commit(files{"still": testenv.Noise("still", 3000)}.with(edits("ours", 0)).with(edits("theirs", 0)))
	return s
}

func (s *session) ack(rev repo.Revision, digest string) {
	s.acked[rev.Commit.String()] = digest
	if s.onAck != nil {
		s.onAck(rev.Commit.String(), digest)
	}
}

func (s *session) files() files { return assert.Must(readFiles(os.DirFS(s.dir.Root())))(s.t) }

// write changes the working directory, and returns all that it then holds.
func (s *session) write(changes files) files {
	assert.NoError(s.t, changes.write(s.dir.Root()))
	return s.files()
}

func (s *session) commit(changes files) files {
	want := s.write(changes)
	s.ack(assert.Must(s.dir.Commit(ctx, repo.CommitOptions{AllowEmpty: true}))(s.t).To, want.digest())
	return want
}

// addGarbage stores files that only expired log entries will lead to.
func (s *session) addGarbage(junk files) error {
	_, err := s.store.Edit(ctx, "junk", repo.PublishOptions{AllowEmpty: true}, junk.stage)
	if err != nil {
		return err
	}
	_, err = s.store.DeleteLabel(ctx, "junk", repo.LabelOptions{})
	return err
}

// edits is the nth version of a folder.
func edits(folder string, n int) files {
	return files{
		folder + "/text":  fmt.Appendf(nil, "version %d of %s\n", n, folder),
		folder + "/a/bin": testenv.Noise(fmt.Sprint(folder, n), 2000),
	}
}
