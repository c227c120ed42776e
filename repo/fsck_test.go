package repo_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
)

func (w *work) fsck(o repo.CheckOptions) repo.Checked {
	return assert.Must(w.later(0).Check(ctx, o))(w.t)
}

// spoil edits a file of the store.
func (w *work) spoil(path string, edit func([]byte) []byte) {
	data := edit(assert.Must(os.ReadFile(path))(w.t))
	assert.NoError(w.t, os.Remove(path))
	assert.NoError(w.t, os.WriteFile(path, data, 0o644))
}

// flipContent damages a short text, which a pack holds as it is.
func (w *work) flipContent(text string) {
	for _, path := range w.packs() {
		w.spoil(path, func(data []byte) []byte { return bytes.Replace(data, []byte(text), []byte(strings.ToUpper(text)), 1) })
	}
}

func TestFsckNamesWhatIsAffectedAndAGoodCopyHeals(t *testing.T) {
	w := newWork(t)
	w.commit(tree{"other": "1"})
	first := w.commit(tree{"d/f": "precious", "twin": "precious", "beside": "neighbour"})
	second := w.commit(tree{"other": "2"})
	w.commit(tree{"d": gone, "twin": gone})
	w.flipContent("precious")
	assert.Equal(t, "a check of structure", w.fsck(repo.CheckOptions{}).OK(), true)

	r := w.fsck(repo.CheckOptions{Full: true})
	assert.Equal(t, "faults", len(r.Faults), 2)
	assert.Equal(t, "paths", fmt.Sprint(r.Faults[1].Paths), "[d/f twin]")
	assert.Equal(t, "commits", slices.Equal(r.Faults[1].Commits, []repo.Revision{second, first}), true)
	assert.Refused(t, assert.ErrOf(w.later(0).GC(ctx, repo.GCOptions{})), repo.ErrDamaged)

	r = w.fsck(repo.CheckOptions{Repair: true})
	assert.Equal(t, "faults after a repair", fmt.Sprint(len(r.Faults), r.Faults[0].Paths), "1 [d/f twin]")
	assert.Equal(t, "set aside", len(assert.Must(filepath.Glob(w.Store().Path()+"/damaged/*/*.pack"))(t)), 1)
	w = w.at(w.Root())
	w.commit(tree{"from a backup": "precious"})
	w.sound()
	assert.Equal(t, "healed", w.content(first, "d/f")+w.content(first, "beside"), "preciousneighbour")
}

func TestRepairMendsWhatCanBeMended(t *testing.T) {
	cutIndex := func(data []byte) []byte { return data[:len(data)-30] }
	for name, harm := range map[string]func(*work){
		"an index is cut": func(w *work) { w.spoil(w.packs()[0], cutIndex) },
		"a file's only copy is damaged, and it is still on disk": func(w *work) { w.flipContent("current") },
		"a directory's state is damaged": func(w *work) {
			w.spoil(assert.Must(filepath.Glob(w.Store().Path() + "/workspaces/*/state"))(t)[0], func(data []byte) []byte { data[len(data)-20]++; return data })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWork(t)
			w.commit(tree{"f": "old", "g": hexNoise(1, 300<<10)})
			head := w.commit(tree{"f": "current"})
			harm(w)
			assert.Equal(t, "before", w.fsck(repo.CheckOptions{Full: true}).OK(), false)
			if r := w.fsck(repo.CheckOptions{Repair: true}); !r.OK() || len(r.Repairs) == 0 {
				t.Fatalf("%+v", r)
			}
			w.sound()
			w.at(w.Root()).clean(head)
		})
	}
}

func TestRepairFindsTheCommitOfALostRecord(t *testing.T) {
	for _, harm := range []string{"flipped", "cut between records", "cut and then written to"} {
		t.Run(harm, func(t *testing.T) {
			w := newWork(t)
			first := w.commit(tree{"f": "1"})
			log := assert.Must(filepath.Glob(w.Store().Path() + "/refs/labels/*.log"))(t)[0]
			size := len(assert.Must(os.ReadFile(log))(t))
			staged := assert.Must(w.Store().Workspace(ctx, "main"))(t)
			assert.NoError(t, staged.WriteFile("g", strings.NewReader("2")))
			lost := assert.Must(staged.Publish(ctx, repo.PublishOptions{}))(t).To
			assert.NoError(t, staged.Close())
			w.spoil(log, func(data []byte) []byte {
				data[size+20]++
				if harm == "flipped" {
					return data
				}
				return data[:size]
			})
			if harm == "cut and then written to" {
				first = w.commit(tree{"f": "3"})
			}
			assert.Refused(t, assert.ErrOf(w.later(0).GC(ctx, repo.GCOptions{})), repo.ErrDamaged)
			assert.Equal(t, "repaired", w.fsck(repo.CheckOptions{Repair: true}).OK(), true)
			assert.Equal(t, "head", w.head("main"), first)
			assert.Equal(t, "recovered", assert.Must(w.Store().Results(ctx, 0))(t)[0].To, lost)
			w.gc(0)
			w.expectStored(lost, tree{"f": "1", "g": "2"})
		})
	}
}
