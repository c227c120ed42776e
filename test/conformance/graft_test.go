package conformance

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/peer"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// shallowClone makes a git history of four commits to one file, and a clone of the last two.
func shallowClone(t *testing.T) (whole, shallow string) {
	whole, shallow = t.TempDir(), t.TempDir()
	testenv.Git(t, whole, "init", "-q", "-b", "main")
	for n := range 4 {
		testenv.GitCommit(t, whole, fmt.Sprint(n), map[string]string{"f": fmt.Sprint(n)})
	}
	testenv.Git(t, shallow, "clone", "-q", "--depth", "2", "file://"+whole, ".")
	return whole, shallow
}

func TestExplainSeesAHistoryThatWasJoinedLater(t *testing.T) {
	whole, shallow := shallowClone(t)
	everywhere(t, func(f fixture) {
		source := f.openAt(newFixture(f.T, f.TempDir()).location)
		// These stay open, and keep their indexes.
		readers := []*repo.Store{f.open(), f.openAt(f.backing)}
		push := func(git string, commits int) {
			assert.Must(source.ImportGit(ctx, git, repo.GitOptions{}))(f)
			assert.Must(source.PushTo(ctx, f.location, "main", repo.PushOptions{}))(f)
			for _, s := range readers {
				assert.Must(s.Resolve(ctx, fmt.Sprint("main~", commits-1)))(f)
				assert.Equal(f, "commits that wrote the file", len(assert.Must(s.Explain(ctx, "main", "f", 0))(f)), commits)
			}
		}
		push(shallow, 2)
		push(whole, 4)
	})
}

func TestABadGraftIsRefusedAtEveryDoor(t *testing.T) {
	_, shallow := shallowClone(t)
	graftLog := refs.Ref{Space: refs.System, Name: "grafts"}
	for name, spoil := range map[string]func(replacement *objects.Commit, head objects.ID){
		"a cycle":         func(replacement *objects.Commit, head objects.ID) { replacement.Parents = []objects.ID{head} },
		"another message": func(replacement *objects.Commit, _ objects.ID) { replacement.Message = "Forged" },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, t.TempDir())
			s := f.open()
			assert.Must(s.ImportGit(ctx, shallow, repo.GitOptions{}))(t)
			cut := assert.Must(s.ReadCommit(ctx, "main~1"))(t)

			packs := assert.Must(pack.Open(layout.Store{Path: f.location}))(t)
			defer packs.Close()
			b := assert.Must(packs.Begin(ctx))(t)
			defer b.Close()
			replacement := cut.Commit
			replacement.Shallow = false
			replacement.Generation = 0
			replacement.Parents = []objects.ID{write(t, s, "root", "f", "root").Commit}
			spoil(&replacement, assert.Must(s.Label(ctx, "main"))(t).Commit)
			target := refs.Target{Kind: objects.KindCommit, ID: assert.Must(objects.WriteCommit(b, replacement))(t), Snapshot: replacement.Snapshot}
			assert.NoError(t, b.Sync())
			graft := refs.Entry{Ref: graftLog, Seq: 2, At: time.Now(), Op: refs.Push, To: target, Message: cut.ID.String()}

			err := peerOf(s).Append(ctx, graft, peer.Claim{})
			assert.Equal(t, fmt.Sprintf("a server refuses it (%v)", err), errors.Is(err, repo.ErrInvalid), true)
			assert.Equal(t, "the history", len(assert.Must(s.Explain(ctx, "main", "f", 0))(t)), 2)

			assert.NoError(t, refs.NewFolder(disk.Disk{}, filepath.Join(f.location, "refs"), nil).Append(ctx, graft))
			other := newFixture(t, t.TempDir())
			clone := other.open()
			assert.Must(clone.AddRemote(ctx, "origin", f.location))(t)
			assert.Equal(t, "a fetch refuses it", errors.Is(assert.ErrOf(clone.Fetch(ctx, "")), repo.ErrDamaged), true)
			assert.Equal(t, "a push refuses it", errors.Is(assert.ErrOf(f.open().PushTo(ctx, other.location, "main", repo.PushOptions{})), repo.ErrDamaged), true)
			assert.Equal(t, "labels", len(assert.Must(clone.Labels(ctx))(t))+len(assert.Must(clone.TrackingLabels(ctx))(t)), 0)
		})
	}
}
