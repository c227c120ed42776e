package transfer

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/ledgertest"
	"github.com/snap/snap/test/testenv"
)

type files = ledgertest.Files

func targets(commits ...objects.Revision) []refs.Target {
	var all []refs.Target
	for _, c := range commits {
		all = append(all, refs.TargetOf(c))
	}
	return all
}

// copyBeyond copies what tip adds to common into an empty store, so that nothing is skipped for being there already.
// It counts the objects that it read and those that it copied, chunks aside, and the bytes of the chunks.
//
// The copy is from a store that starts empty too, and is given each object only once the copy has missed it.
func copyBeyond(t *testing.T, full *ledgertest.Store, tip, common objects.Revision) (read, copied int, bytes int64) {
	from := ledgertest.New(t)
	to := ledgertest.New(t)
	supply := from.Batch()
	give := func(kind objects.Kind, id objects.ID) {
		data := assert.Must(full.Objects(t.Context()).Get(kind, id))(t)
		assert.Must(supply.Put(kind, data))(t)
		assert.NoError(t, supply.Sync())
		if kind == objects.KindChunk {
			bytes += int64(len(data))
		} else {
			read++
		}
	}
	give(objects.KindCommit, common.Commit)
	for range 100 {
		c := newCopier(t.Context(), from.Ledger, to.Ledger, to.Batch(), "")
		c.near = c.source
		commits, _, err := c.plan(targets(tip), targets(common))
		if err == nil {
			err = c.copyCommits(commits)
		}
		if err == nil {
			return read, len(c.copied), bytes
		}
		missing := assert.As[*objects.MissingError](t, err)
		give(missing.Kind, missing.ID)
	}
	t.Fatal("the copy has read a hundred objects, and wants more")
	return 0, 0, 0
}

func TestACopyReadsOnlyWhatDiffers(t *testing.T) {
	big := string(testenv.Noise("big", 24<<20))
	moved := string(testenv.Noise("moved", 300<<10))
	first := files{"big": big, "a/b/c": "c", "z/deep/moved": moved, "z/deep/more": "more"}
	for i := range 3000 {
		first[fmt.Sprint("wide/", i)] = fmt.Sprint(i)
	}
	s := ledgertest.New(t)
	clone := ledgertest.New(t)
	last := s.Commit("main", first)
	assert.Must(Copy(t.Context(), s.Ledger, clone.Ledger, clone.Batch(), "", targets(last), nil))(t)

	for _, step := range []struct {
		name    string
		changes files
		objects int
		bytes   int64
	}{
		{name: "one file", changes: files{"a/b/c": "new"}, objects: 5, bytes: 3},
		{name: "a split directory", changes: files{"wide/1500": "wider"}, objects: 6, bytes: 5},
		{name: "an inserted byte", changes: files{"big": big[:9<<20] + "x" + big[9<<20:]}, objects: 8, bytes: 512 << 10},
		{name: "a move out of a directory that goes", changes: files{"z": ledgertest.Deleted, "a/here/moved": moved, "a/here/more": "more"}, objects: 4},
	} {
		next := s.Commit("main", step.changes)
		read, copied, bytes := copyBeyond(t, s, next, last)
		// Each object is compared with its older version, and a few more are read to find a tree's height.
		if read > 3*step.objects || copied > step.objects || bytes > step.bytes {
			t.Errorf("%s: read %d objects, and copied %d and %d bytes of chunks; want about %d and %d", step.name, read, copied, bytes, step.objects, step.bytes)
		}
		commits := assert.Must(Copy(t.Context(), s.Ledger, clone.Ledger, clone.Batch(), "", targets(next), targets(last)))(t)
		assert.Equal(t, step.name+": commits", commits, 1)
		last = next
	}
	assert.Equal(t, "the clone has the same files", maps.Equal(clone.Files(last), s.Files(last)), true)
}

func TestCopiesOfRandomHistoriesAreWhole(t *testing.T) {
	for seed := range uint64(3) {
		rng := rand.New(rand.NewPCG(seed, 2))
		from := ledgertest.New(t)
		to := ledgertest.New(t)
		commits := []objects.Revision{from.Write(files{"first": "1"})}
		var common []refs.Target
		for range 20 {
			// A name is now a file and now a folder, and content comes back at other paths.
			name := fmt.Sprint("dir/", rng.IntN(3))
			changes := files{name: ledgertest.Deleted}
			changes[name+[]string{"", "/inside"}[rng.IntN(2)]] = string(testenv.Noise(fmt.Sprint(rng.IntN(3)), 1+rng.IntN(2)*300<<10))
			parents := []objects.Revision{commits[rng.IntN(len(commits))], commits[len(commits)-1]}
			tip := from.Write(changes, slices.Compact(parents[:1+rng.IntN(2)])...)
			commits = append(commits, tip)
			if rng.IntN(2) == 0 {
				assert.Must(Copy(t.Context(), from.Ledger, to.Ledger, to.Batch(), "", targets(tip), common))(t)
				assert.Equal(t, fmt.Sprintf("seed %d: the files agree", seed), maps.Equal(to.Files(tip), from.Files(tip)), true)
				common = append(common, refs.TargetOf(tip))
			}
		}
	}
}

func TestACopyDoesNotTakeAnObjectForProofOfItsParts(t *testing.T) {
	from := ledgertest.New(t)
	to := ledgertest.New(t)
	tip := from.Write(files{"dir/a": "1"})
	b := to.Batch()
	for kind, id := range map[objects.Kind]objects.ID{objects.KindCommit: tip.Commit, objects.KindSnapshot: tip.CA, objects.KindTree: from.Snapshot(tip).Files} {
		assert.Must(b.Put(kind, assert.Must(from.Objects(t.Context()).Get(kind, id))(t)))(t)
	}
	assert.NoError(t, b.Sync())

	other := ledgertest.New(t)
	_ = assert.As[*objects.MissingError](t, assert.ErrOf(Copy(t.Context(), to.Ledger, other.Ledger, other.Batch(), "", targets(tip), nil)))
	assert.Must(Copy(t.Context(), from.Ledger, to.Ledger, b, "", targets(tip), nil))(t)
	assert.Equal(t, "the files", to.Files(tip).String(), "dir/a=1")
}
