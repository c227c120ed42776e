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
)

func (w *work) fsck(o repo.CheckOptions) repo.Checked { return must(w.later(0).Check(ctx, o)) }

// spoil edits a file of the store.
func (w *work) spoil(path string, edit func([]byte) []byte) {
	data := edit(must(os.ReadFile(path)))
	check(w.t, os.Remove(path))
	check(w.t, os.WriteFile(path, data, 0o644))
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
	equal(t, "a check of structure", w.fsck(repo.CheckOptions{}).OK(), true)

	r := w.fsck(repo.CheckOptions{Full: true})
	equal(t, "faults", len(r.Faults), 2)
	equal(t, "paths", fmt.Sprint(r.Faults[1].Paths), "[d/f twin]")
	equal(t, "commits", slices.Equal(r.Faults[1].Commits, []repo.Revision{second, first}), true)
	refused(t, errOf(w.later(0).GC(ctx, repo.GCOptions{})), repo.ErrDamaged)

	r = w.fsck(repo.CheckOptions{Repair: true})
	equal(t, "faults after a repair", fmt.Sprint(len(r.Faults), r.Faults[0].Paths), "1 [d/f twin]")
	equal(t, "set aside", len(must(filepath.Glob(w.Store().Path()+"/damaged/*/*.pack"))), 1)
	w = w.at(w.Root())
	w.commit(tree{"from a backup": "precious"})
	w.sound()
	equal(t, "healed", w.content(first, "d/f")+w.content(first, "beside"), "preciousneighbour")
}

func TestRepairMendsWhatCanBeMended(t *testing.T) {
	cutIndex := func(data []byte) []byte { return data[:len(data)-30] }
	for name, harm := range map[string]func(*work){
		"an index is cut": func(w *work) { w.spoil(w.packs()[0], cutIndex) },
		"a file's only copy is damaged, and it is still on disk": func(w *work) { w.flipContent("current") },
		"a directory's state is damaged": func(w *work) {
			w.spoil(must(filepath.Glob(w.Store().Path() + "/workspaces/*/state"))[0], func(data []byte) []byte { data[len(data)-20]++; return data })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWork(t)
			w.commit(tree{"f": "old", "g": hexNoise(1, 300<<10)})
			head := w.commit(tree{"f": "current"})
			harm(w)
			equal(t, "before", w.fsck(repo.CheckOptions{Full: true}).OK(), false)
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
			log := must(filepath.Glob(w.Store().Path() + "/refs/labels/*.log"))[0]
			size := len(must(os.ReadFile(log)))
			staged := must(w.Store().Workspace(ctx, "main"))
			check(t, staged.WriteFile("g", strings.NewReader("2")))
			lost := must(staged.Publish(ctx, repo.PublishOptions{})).To
			check(t, staged.Close())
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
			refused(t, errOf(w.later(0).GC(ctx, repo.GCOptions{})), repo.ErrDamaged)
			equal(t, "repaired", w.fsck(repo.CheckOptions{Repair: true}).OK(), true)
			equal(t, "head", w.head("main"), first)
			equal(t, "recovered", must(w.Store().Results(ctx, 0))[0].To, lost)
			w.gc(0)
			w.expectStored(lost, tree{"f": "1", "g": "2"})
		})
	}
}
