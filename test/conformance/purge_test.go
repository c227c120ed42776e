package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/internal/bucket"
	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

const secret = "hunter2-is-the-password"

// holders lists where the objects or the files of a store have some text.
func holders(t testing.TB, s *repo.Store, text string) (found []string) {
	t.Helper()
	err := kernel.Of(s).Ledger.Packs.EachObject(ctx, true, func(kind objects.Kind, id objects.ID, data []byte) {
		if bytes.Contains(data, []byte(text)) {
			found = append(found, kind.String()+" "+id.Short())
		}
	})
	assert.NoError(t, err)
	for _, f := range (layout.Store{Path: s.Path()}).Files() {
		if strings.Contains(testenv.ReadFile(t, f.Path), text) {
			found = append(found, f.Path)
		}
	}
	return found
}

// leak gives a store a history in which .env came, was renamed, and went.
func leak(f fixture, s *repo.Store) (before, during, after repo.Revision) {
	before = write(f, s, "main", "app", "1")
	write(f, s, "main", ".env", "KEY="+secret+"\n")
	during = write(f, s, "main", "old/env", "KEY="+secret+"\n")
	assert.Must(s.CreateTag(ctx, "v1", "main", repo.TagOptions{Message: "has " + secret}))(f)
	span := repo.Span{Name: "deploy", Run: "night", Args: []string{"say", secret}}
	after = assert.Must(s.WriteFile(ctx, "main", "app", strings.NewReader(noise(1, 3<<20)+secret), repo.PublishOptions{Span: &span}))(f).To
	return before, during, after
}

func TestAPurgeLeavesNothingAndAStaleCloneCannotPushItBack(t *testing.T) {
	everywhere(t, func(f fixture) {
		if f.isLazy {
			assert.Refused(f, assert.ErrOf(f.open().Purge(ctx, repo.PurgeOptions{Texts: []string{secret}})), repo.ErrInvalid)
			return
		}
		before, during, _ := leak(f, f.open())
		o := f.options()
		root := f.TempDir()
		clone, _, err := repo.Clone(ctx, f.location, root, repo.CloneOptions{}, o)
		assert.NoError(f, err)
		defer clone.Close()
		assert.NoError(f, os.WriteFile(filepath.Join(root, "mine"), []byte("my own work"), 0o644))
		assert.Must(clone.Commit(ctx, repo.CommitOptions{Message: "mine"}))(f)

		own := f.openAt(f.backing)
		target := repo.PurgeOptions{Paths: []string{".env"}, Texts: []string{secret}}
		plan := assert.Must(own.PlanPurge(ctx, target))(f)
		assert.Equal(f, "what a plan leaves", read(f, own, during, ".env"), "KEY="+secret+"\n")
		done := assert.Must(own.Purge(ctx, target))(f)
		assert.Equal(f, "the plan", fmt.Sprint(plan), fmt.Sprint(done.PurgePlan))
		assert.Equal(f, "the commits that changed", len(done.Commits), 3)
		assert.Equal(f, "what still has it", fmt.Sprint(holders(f, f.openAt(f.backing), secret)), "[]")

		s := f.open()
		head := assert.Must(s.Resolve(ctx, "main"))(f)
		assert.Equal(f, "a commit that never held it", assert.Must(s.Resolve(ctx, "main~3"))(f), before)
		assert.Equal(f, "a mapped log", assert.Must(s.Resolve(ctx, "main@{1}"))(f), assert.Must(s.Resolve(ctx, "v1"))(f))
		assert.Equal(f, "a pin", assert.Must(s.Resolve(ctx, "v1"))(f).CA, done.Pins[during.CA])
		assert.Equal(f, "a snapshot with nothing else new", done.Pins[during.CA], before.CA)
		sameContent(f, "a file with the text", read(f, s, head, "app"), noise(1, 3<<20)+"***REMOVED***")
		assert.Equal(f, "its run", only(f, assert.Must(s.Runs(ctx, 0))(f)).Name, "night")
		assert.Refused(f, assert.ErrOf(s.WriteFile(ctx, "main", "again", strings.NewReader("KEY="+secret+"\n"), repo.PublishOptions{})), repo.ErrDenied)
		assert.Refused(f, assert.ErrOf(clone.Store().PushTo(ctx, "", "main", repo.PushOptions{Force: true})), repo.ErrDenied)
		assert.Equal(f, "after a stale push", fmt.Sprint(holders(f, f.openAt(f.backing), secret)), "[]")

		assert.Must(clone.Store().Fetch(ctx, ""))(f)
		assert.Equal(f, "the clone", fmt.Sprint(holders(f, clone.Store(), secret)), "[]")
		assert.Equal(f, "its working file", testenv.ReadFile(f, filepath.Join(root, ".env")), "KEY="+secret+"\n")
		assert.Refused(f, assert.ErrOf(clone.Commit(ctx, repo.CommitOptions{})), repo.ErrUnchanged)
		pushed := assert.Must(clone.Store().PushTo(ctx, "", "main", repo.PushOptions{}))(f)
		assert.Equal(f, "what it built on", pushed.From, head)
		assert.Equal(f, "its own work", read(f, s, pushed.To, "mine"), "my own work")
	})
}

func TestAPurgeThatIsCutShortIsFinishedByTheSameCall(t *testing.T) {
	errKilled := errors.New("killed")
	for _, point := range []string{"purge-recorded", "purge-states-mapped", "purge-logs-mapped", "purge-checkpoints-mapped", "gc-rescued", "purge-collected"} {
		t.Run(point, func(t *testing.T) {
			f := newFixture(t, t.TempDir())
			s := f.open()
			before, _, _ := leak(f, s)
			target := repo.PurgeOptions{Paths: []string{".env"}, Texts: []string{secret}}
			f.faults.During(func(_ disk.Op, name string) error {
				if name == point {
					panic(errKilled)
				}
				return nil
			}, func() {
				defer func() { assert.Equal(f, "how it ended", recover(), any(errKilled)) }()
				_, _ = s.Purge(ctx, target)
			})
			s = f.open()
			assert.Equal(f, "what fsck says", strings.Contains(only(f, assert.Must(s.Check(ctx, repo.CheckOptions{}))(f).Faults).Problem, "purge was cut short"), true)
			assert.Equal(f, "it resumes", assert.Must(s.PlanPurge(ctx, target))(f).Resumes, true)
			assert.Must(s.Purge(ctx, target))(f)
			assert.Equal(f, "what still has it", fmt.Sprint(holders(f, s, secret)), "[]")
			assert.Equal(f, "the history", assert.Must(s.Resolve(ctx, "main~3"))(f), before)
			f.requireSound()
		})
	}
}

func TestOldVersionsInABucket(t *testing.T) {
	b := testenv.Bucket(t)
	assert.NoError(t, b.KeepVersions())
	f := newFixture(t, reach(t, b))
	var warnings []string
	s := f.openWith(f.location, repo.Options{Warn: func(text string) { warnings = append(warnings, text) }})
	leak(f, s)
	old := func() int {
		at := assert.Must(bucket.Open(ctx, f.location, b.Config))(f)
		defer at.Close()
		return assert.Must(at.OldVersions(ctx))(f).Count
	}
	assert.Must(s.GC(ctx, repo.GCOptions{}))(f)
	assert.Equal(f, "gc says that they stay", strings.Contains(only(f, warnings), "has versioning"), true)
	assert.Equal(f, "they do", old() > 0, true)
	assert.Must(s.Purge(ctx, repo.PurgeOptions{Texts: []string{secret}}))(f)
	assert.Equal(f, "those that a purge leaves, which is only its own mark of being under way", old(), 1)
	write(f, s, "main", "more", "1")
	assert.Must(s.GC(ctx, repo.GCOptions{All: true, Retention: new(time.Duration)}))(f)
	assert.Equal(f, "those that a gc of everything leaves", old(), 0)
	f.requireSound()
}

func TestAPurgeReachesOldVersionsAfterVersioningIsSuspended(t *testing.T) {
	b := testenv.Bucket(t)
	assert.NoError(t, b.KeepVersions())
	f := newFixture(t, reach(t, b))
	leak(f, f.open())
	assert.NoError(t, b.SuspendVersions())
	write(f, f.open(), "main", "more", "1")

	assert.Must(f.open().Purge(ctx, repo.PurgeOptions{Texts: []string{secret}}))(f)
	at := assert.Must(bucket.Open(ctx, f.location, b.Config))(f)
	defer at.Close()
	assert.Equal(f, "the old versions", assert.Must(at.OldVersions(ctx))(f), bucket.OldVersions{})
	f.requireSound()
}
