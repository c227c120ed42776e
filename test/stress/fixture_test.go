package stress

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/repo"
)

var (
	ctx         = context.Background()
	keepNothing = repo.GCOptions{Retention: new(time.Duration)}
)

// scale picks a count.
func scale(quick, thorough int) int {
	if os.Getenv("SNAP_STRESS") == "1" {
		return thorough
	}
	return quick
}

// must unwraps a result that the test is not about.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// hooked runs do with h as the disk's hook.
func hooked(h func(disk.Op, string) error, do func()) {
	disk.Hook = h
	defer func() { disk.Hook = nil }()
	do()
}

// noise is bytes that do not compress, and depend on seed alone.
func noise(seed string, size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8(sha256.Sum256([]byte(seed))).Read(data))
	return data
}

// files is content by path.
type files map[string][]byte

// readFiles reads a snapshot or a directory, less any .snap.
func readFiles(fsys fs.FS) (files, error) {
	all := files{}
	return all, fs.WalkDir(fsys, ".", func(path string, e fs.DirEntry, err error) error {
		if err == nil && path == ".snap" {
			return fs.SkipDir
		} else if err == nil && !e.IsDir() {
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

// digest sums f up without snap's help.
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
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, data, 0o666)); err != nil {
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

// ledger is the acknowledged commits, each with the digest of what it should hold.
type ledger map[string]string

// whole requires the right bytes in every commit.
func (l ledger) whole(s *repo.Store) error {
	for commit, want := range l {
		if got, err := storedDigest(s, commit); err != nil {
			return fmt.Errorf("acknowledged commit %.12s: %w", commit, err)
		} else if got != want {
			return fmt.Errorf("acknowledged commit %.12s holds the wrong bytes", commit)
		}
	}
	return nil
}

// audit opens a store afresh. Every commit must be whole and in the history of a
// label or tag, and a full check must find nothing.
func (l ledger) audit(path string) error {
	s, err := repo.Open(path, repo.Options{})
	if err != nil {
		return err
	}
	defer s.Close()
	unseen := maps.Clone(l)
	for c, err := range s.Log(ctx, repo.LogOptions{All: true}) {
		if err != nil {
			return err
		}
		delete(unseen, c.ID.String())
	}
	if len(unseen) > 0 {
		return fmt.Errorf("no name leads to the acknowledged commits %.12s", slices.Sorted(maps.Keys(unseen)))
	}
	if err := l.whole(s); err != nil {
		return err
	}
	report, err := s.Check(ctx, repo.CheckOptions{Full: true})
	if err == nil && !report.OK() {
		err = fmt.Errorf("fsck: %+v", report)
	}
	return err
}

// place is a folder with a working directory, a home folder, and a disk that holds only the store.
type place string

func newPlace(t *testing.T) place {
	p := place(must(filepath.EvalSymlinks(t.TempDir())))
	check(t, os.Mkdir(p.path("disk"), 0o777))
	return p
}

func (p place) path(name string) string { return filepath.Join(string(p), name) }
func (p place) store() string           { return p.path("disk/store") }
func (p place) options() repo.Options   { return repo.Options{Home: p.path("home")} }

// scene is one process's use of a place.
type scene struct {
	place
	dir       *repo.Dir
	store     *repo.Store
	acked     ledger
	onAck     func(commit, digest string) // may be nil
	unsettled *repo.Workspace             // closing it starts a roll-up
}

func (p place) open(acked ledger) *scene {
	d, _, err := repo.InitDir(ctx, p.path("work"), p.store(), p.options())
	return &scene{place: p, dir: must(d, err), store: d.Store(), acked: acked}
}

// start makes the store and its first commit.
func (p place) start(t *testing.T) *scene {
	s := p.open(ledger{})
	t.Cleanup(func() { check(t, s.dir.Close()) })
	s.commit(files{"still": noise("still", 3000)}.with(edits("ours", 0)).with(edits("theirs", 0)))
	return s
}

func (s *scene) ack(rev repo.Revision, digest string) {
	s.acked[rev.Commit.String()] = digest
	if s.onAck != nil {
		s.onAck(rev.Commit.String(), digest)
	}
}

func (s *scene) files() files { return must(readFiles(os.DirFS(s.dir.Root()))) }

// write changes the working directory, and returns all that it then holds.
func (s *scene) write(changes files) files {
	must(0, changes.write(s.dir.Root()))
	return s.files()
}

func (s *scene) commit(changes files) files {
	want := s.write(changes)
	s.ack(must(s.dir.Commit(ctx, repo.CommitOptions{AllowEmpty: true})).To, want.digest())
	return want
}

// litter stores files that only expired log entries will lead to.
func (s *scene) litter(junk files) error {
	_, err := s.store.Edit(ctx, "junk", repo.PublishOptions{AllowEmpty: true}, junk.stage)
	if err == nil {
		_, err = s.store.DeleteLabel(ctx, "junk", repo.LabelOptions{})
	}
	return err
}

// edits is the nth version of a folder.
func edits(folder string, n int) files {
	return files{
		folder + "/text":  fmt.Appendf(nil, "version %d of %s\n", n, folder),
		folder + "/a/bin": noise(fmt.Sprint(folder, n), 2000),
	}
}
