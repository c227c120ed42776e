package conformance

import (
	"errors"
	"fmt"
	"os"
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
	"github.com/snap/snap/test/testenv"
)

// shallowClone makes a git history of four commits to one file, and a clone of the last two.
func shallowClone(t *testing.T) (whole, shallow string) {
	whole, shallow = t.TempDir(), t.TempDir()
	testenv.Git(t, whole, "init", "-q", "-b", "main")
	for n := range 4 {
		check(t, os.WriteFile(filepath.Join(whole, "f"), fmt.Append(nil, n), 0o644))
		testenv.Git(t, whole, "add", "f")
		testenv.Git(t, whole, "commit", "-qm", fmt.Sprint(n))
	}
	testenv.Git(t, shallow, "clone", "-q", "--depth", "2", "file://"+whole, ".")
	return whole, shallow
}

func TestExplainSeesAHistoryThatWasJoinedLater(t *testing.T) {
	whole, shallow := shallowClone(t)
	everywhere(t, func(h home) {
		source := newHome(h.T, h.TempDir()).open()
		// These stay open, and keep their indexes.
		readers := []*repo.Store{h.open(), h.openAt(h.keeper)}
		push := func(git string, commits int) {
			must(source.ImportGit(ctx, git, repo.GitOptions{}))
			must(source.PushTo(ctx, h.location, "main", repo.PushOptions{}))
			for _, s := range readers {
				must(s.Resolve(ctx, fmt.Sprint("main~", commits-1)))
				equal(h, "commits that wrote the file", len(must(s.Explain(ctx, "main", "f", 0))), commits)
			}
		}
		push(shallow, 2)
		push(whole, 4)
	})
}

func TestABadGraftIsRefusedAtEveryDoor(t *testing.T) {
	_, shallow := shallowClone(t)
	graftLog := refs.Ref{Space: refs.System, Name: "grafts"}
	for name, spoil := range map[string]func(twin *objects.Commit, head objects.ID){
		"a cycle":         func(twin *objects.Commit, head objects.ID) { twin.Parents = []objects.ID{head} },
		"another message": func(twin *objects.Commit, _ objects.ID) { twin.Message = "Forged" },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t, t.TempDir())
			s := h.open()
			must(s.ImportGit(ctx, shallow, repo.GitOptions{}))
			cut := must(s.ReadCommit(ctx, "main~1"))

			packs := must(pack.Open(layout.Store{Path: h.location}))
			defer packs.Close()
			b := must(packs.Begin(ctx))
			defer b.Close()
			twin := cut.Commit
			twin.Shallow, twin.Generation = false, 0
			twin.Parents = []objects.ID{write(s, "root", "f", "root").Commit}
			spoil(&twin, must(s.Label(ctx, "main")).Commit)
			target := refs.Target{Kind: objects.KindCommit, ID: must(objects.WriteCommit(b, twin)), Snapshot: twin.Snapshot}
			check(t, b.Sync())
			graft := refs.Entry{Ref: graftLog, Seq: 2, At: time.Now(), Op: refs.Push, To: target, Message: cut.ID.String()}

			err := s.Peer().Append(ctx, graft, peer.Claim{})
			equal(t, fmt.Sprintf("a server refuses it (%v)", err), errors.Is(err, repo.ErrInvalid), true)
			equal(t, "the history", len(must(s.Explain(ctx, "main", "f", 0))), 2)

			check(t, refs.NewFolder(disk.Disk{}, filepath.Join(h.location, "refs"), nil).Append(ctx, graft))
			other := newHome(t, t.TempDir())
			clone := other.open()
			must(clone.AddRemote(ctx, "origin", h.location))
			equal(t, "a fetch refuses it", errors.Is(errOf(clone.Fetch(ctx, "")), repo.ErrDamaged), true)
			equal(t, "a push refuses it", errors.Is(errOf(h.open().PushTo(ctx, other.location, "main", repo.PushOptions{})), repo.ErrDamaged), true)
			equal(t, "labels", len(must(clone.Labels(ctx)))+len(must(clone.TrackingLabels(ctx))), 0)
		})
	}
}
