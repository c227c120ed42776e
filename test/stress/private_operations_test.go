package stress

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// privateOperation is something to interrupt that has private files at stake. Each try has a site of its own.
type privateOperation struct {
	// prepare starts in a project that has been committed.
	prepare func(s *session)
	act     func(s *session) error
	// recover goes on as a person would, and must end with the project as it began.
	// finished says that act had returned, so that its work may not be done again.
	recover func(s *session, finished bool) error
	points  []string // The crash points that act must pass.
}

// project has tracked files and private ones. A site adds a git folder.
var project = files{
	".gitignore":      []byte(".env\nmodules\nnew\n"),
	"source":          []byte("as it was\n"),
	".env":            []byte("KEY=precious\n"),
	"modules/a/index": testenv.Noise("index", 2000),
	"modules/b":       testenv.Noise("b", 2000),
}

var (
	undoPoints = []string{"checkpoint-stored", "action-begun", "private-removed", "file-written", "private-restored", "action-ended"}
	theRun     = repo.RevertOptions{Run: "wreck"}
)

var privateOperations = map[string]privateOperation{
	"begin": {
		points:  []string{"pack-synced", "checkpoint-stored", "action-begun"},
		prepare: func(*session) {},
		act:     func(s *session) error { return s.beginSpan("wreck") },
		recover: func(s *session, finished bool) error {
			if !finished {
				if err := s.beginSpan("wreck"); err != nil && !errors.Is(err, repo.ErrBusy) {
					return err
				}
			}
			s.wreckAll()
			if err := s.endSpan(); err != nil {
				return err
			}
			return s.revert(theRun)
		},
	},
	"end": {
		points: []string{"checkpoint-stored", "action-ended", "move-logged"},
		prepare: func(s *session) {
			assert.NoError(s.t, s.beginSpan("wreck"))
			s.wreckAll()
		},
		act: (*session).endSpan,
		recover: func(s *session, finished bool) error {
			if !finished {
				if err := s.endSpan(); err != nil && !errors.Is(err, repo.ErrNotFound) {
					return err
				}
			}
			return s.revert(theRun)
		},
	},
	"undo": {
		points:  append([]string{"intent-recorded", "move-logged"}, undoPoints...),
		prepare: func(s *session) { s.record("wreck", s.wreckAll) },
		act:     func(s *session) error { return s.revert(theRun) },
		recover: (*session).finishUndo,
	},
	"private undo": {
		points:  undoPoints,
		prepare: func(s *session) { s.record("wreck", s.wreckPrivate) },
		act:     func(s *session) error { return s.revert(repo.RevertOptions{}) },
		recover: (*session).finishUndo,
	},
	"displace": {
		points: []string{"checkpoint-stored", "intent-recorded", "private-removed", "file-written"},
		prepare: func(s *session) {
			assert.Must(s.store.SetLabel(ctx, "side", "HEAD", repo.LabelOptions{}))(s.t)
			assert.Must(s.store.Edit(ctx, "side", repo.PublishOptions{}, displacing.stage))(s.t)
		},
		act:     func(s *session) error { return s.switchTo("side") },
		recover: (*session).finishDisplacing,
	},
	"trim": {
		points: []string{"checkpoints-expired", "gc-copied", "gc-removed"},
		prepare: func(s *session) {
			o := s.options()
			s.faults.Attach(&o)
			o.Now = func() time.Time { return time.Now().Add(-10 * 24 * time.Hour) }
			past := *s
			past.dir = assert.Must(repo.OpenDir(ctx, s.dir.Root(), o))(s.t)
			defer past.dir.Close()
			s.write(files{"new": testenv.Noise("old", 2000)}) // Its pack will hold both the dead and the living.
			past.record("old", func() { s.remove("new") })
			s.record("wreck", s.wreckPrivate)
		},
		act: (*session).trim,
		recover: func(s *session, _ bool) error {
			if err := s.trim(); err != nil {
				return err
			}
			return s.revert(theRun)
		},
	},
}

// displacing is tracked on a label, where the project has private files.
var displacing = files{".env": []byte("KEY=shared\n"), "modules": []byte("now a file\n")}

func (s *session) beginSpan(run string) error {
	return assert.ErrOf(s.dir.BeginSpan(ctx, repo.SpanOptions{Run: run, Name: "step"}))
}

func (s *session) endSpan() error { return assert.ErrOf(s.dir.EndSpan(ctx, 0)) }

func (s *session) record(run string, do func()) {
	assert.NoError(s.t, s.beginSpan(run))
	do()
	assert.NoError(s.t, s.endSpan())
}

func (s *session) revert(o repo.RevertOptions) error { return assert.ErrOf(s.dir.Revert(ctx, o)) }

func (s *session) switchTo(label string) error {
	return assert.ErrOf(s.dir.Switch(ctx, label, repo.SwitchOptions{}))
}

func (s *session) trim() error {
	return assert.ErrOf(s.store.GC(ctx, repo.GCOptions{Retention: new(24 * time.Hour)}))
}

func (s *session) remove(path string) {
	assert.NoError(s.t, os.RemoveAll(filepath.Join(s.dir.Root(), path)))
}

// wreckPrivate replaces, deletes and adds private files.
func (s *session) wreckPrivate() {
	s.remove("modules")
	s.write(files{".env": []byte("KEY=wrecked\n"), "new/junk": []byte("junk\n")})
}

func (s *session) wreckAll() {
	s.wreckPrivate()
	s.remove(".git")
	s.write(files{"source": []byte("wrecked\n")})
}

// nextCommand is any command that changes nothing itself.
func (s *session) nextCommand() error {
	_, err := s.dir.Commit(ctx, repo.CommitOptions{})
	if errors.Is(err, repo.ErrUnchanged) {
		return nil
	}
	return err
}

// finishUndo requires the next command to finish the undo, or else that no file has changed and a plain undo does it.
func (s *session) finishUndo(finished bool) error {
	if err := s.nextCommand(); err != nil {
		return err
	}
	if finished || string(s.files()[".env"]) != "KEY=wrecked\n" {
		return nil
	}
	return s.revert(repo.RevertOptions{})
}

// finishDisplacing switches there and back, and then restores the private files from the first action that saved any.
func (s *session) finishDisplacing(bool) error {
	if err := s.switchTo("side"); err != nil {
		return err
	}
	for path, want := range displacing {
		if got := s.files()[path]; !bytes.Equal(got, want) {
			return fmt.Errorf("%s holds %q after the switch", path, got)
		}
	}
	if err := s.switchTo("main"); err != nil {
		return err
	}
	private, err := s.dir.Private()
	if err != nil {
		return err
	}
	defer private.Close()
	steps := private.Steps()
	if len(steps) == 0 {
		return errors.New("no action saved the private files")
	}
	return assert.ErrOf(private.Restore(ctx, steps[len(steps)-1].ID, []string{".env", "modules"}))
}

// newGitFolder is the files of a git folder that has one commit.
func newGitFolder(t *testing.T) files {
	dir := t.TempDir()
	testenv.Git(t, dir, "init", "--quiet", "--template=")
	testenv.GitCommit(t, dir, "first", map[string]string{"source": string(project["source"])})
	return assert.Must(readFiles(os.DirFS(dir)))(t)
}

// newPrivateSite has the home folder on its disk too.
func newPrivateSite(t *testing.T) site {
	at := newSite(t)
	assert.NoError(t, os.Symlink("disk/home", at.path("home")))
	return at
}

// startProject commits the files and prepares op. The caller must close the session's directory.
func (at site) startProject(t *testing.T, faults *testenv.Faults, whole files, op privateOperation) *session {
	assert.NoError(t, faults.Disk().MkdirAll(at.path("disk/home")))
	s := at.openWith(t, acknowledged{}, faults)
	s.write(whole)
	assert.Must(s.dir.Commit(ctx, repo.CommitOptions{}))(t)
	op.prepare(s)
	return s
}

// recoverProject requires both stores to be sound as they were left, and op to recover all of whole.
func (at site) recoverProject(t *testing.T, op privateOperation, finished bool, whole files) error {
	d, err := repo.OpenDir(ctx, at.path("work"), at.options())
	if err != nil {
		return err
	}
	defer d.Close()
	s := &session{site: at, t: t, dir: d, store: d.Store()}
	if err := s.fsck(); err != nil {
		return err
	}
	if err := op.recover(s, finished); err != nil {
		return fmt.Errorf("recovering: %w", err)
	}
	if wrong := s.files().differences(whole); len(wrong) > 0 {
		return fmt.Errorf("after recovering, these are wrong: %q", wrong)
	}
	return s.fsck()
}

func (s *session) fsck() error {
	report, err := s.store.Check(ctx, repo.CheckOptions{Full: true})
	if err == nil && !report.OK() {
		return fmt.Errorf("fsck: %+v", report)
	}
	return err
}

// differences lists the paths that only one side has, or whose bytes differ.
func (f files) differences(other files) (paths []string) {
	for _, path := range slices.Sorted(maps.Keys(f.with(other))) {
		mine, inMine := f[path]
		theirs, inTheirs := other[path]
		if inMine != inTheirs || !bytes.Equal(mine, theirs) {
			paths = append(paths, path)
		}
	}
	return paths
}
