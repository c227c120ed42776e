package repo_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/snap/snap/internal/layout"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
	"github.com/snap/snap/test/assert"
	"github.com/snap/snap/test/testenv"
)

// forge writes commits of any shape straight into a store, in one batch.
type forge struct {
	*repo.Store
	t     testing.TB
	batch *pack.Batch
}

func newForge(t testing.TB) forge {
	s := assert.Must(repo.Init(filepath.Join(t.TempDir(), "store"), repo.Options{}))(t)
	packs := assert.Must(pack.Open(layout.Store{Path: s.Path()}))(t)
	f := forge{Store: s, t: t, batch: assert.Must(packs.Begin(ctx))(t)}
	t.Cleanup(func() { f.batch.Close(); packs.Close(); assert.NoError(t, s.Close()) })
	return f
}

// commit writes c with files laid over the tree base, and returns its id and its tree.
func (f forge) commit(c objects.Commit, second int, base objects.ID, files tree) (id, root objects.ID) {
	t := f.t
	editor, snapshot := objects.NewEditor(f.batch, base), objects.EmptySnapshot()
	for path, text := range files {
		assert.Must(0, editor.Set(path, objects.FileEntry(assert.Must(objects.WriteBytes(f.batch, []byte(text)))(t), 0o644)))(t)
	}
	snapshot.Files = assert.Must(editor.Tree())(t)
	c.Snapshot = assert.Must(objects.WriteSnapshot(f.batch, snapshot))(t)
	c.Author = objects.Signature{Name: "Test", When: time.Unix(1700000000+int64(second), 0)}
	c.Committer = c.Author
	return assert.Must(objects.WriteCommit(f.batch, c))(t), snapshot.Files
}

// draft is a file whose lines are unique and sorted, so that any two versions have only one shortest diff.
type draft struct {
	path  string
	lines []string
}

type seededCommit struct {
	id        objects.ID
	parents   []int
	files     tree
	drafts    [3]draft
	ancestors map[int]bool // itself too
}

// seededHistory forks, edits and merges at random, with clocks that jump back and forth.
func seededHistory(t *testing.T, f forge, seed uint64, renames bool) (all []seededCommit) {
	random := rand.New(rand.NewPCG(seed, 0))
	for n := range 80 {
		c := seededCommit{files: tree{}, ancestors: map[int]bool{n: true}}
		commit := objects.Commit{Message: fmt.Sprint(n), Span: &objects.Span{
			ID: fmt.Sprint(n), Run: fmt.Sprint("run-", n%3), Name: "edit", Status: objects.SpanOK, Start: time.Unix(1, 0), End: time.Unix(2, 0),
		}}
		for len(c.parents) < min(n, 3) && (c.parents == nil || random.IntN(3) == 0) {
			if p := n - 1 - random.IntN(min(n, 7)); !slices.Contains(c.parents, p) {
				c.parents, commit.Parents = append(c.parents, p), append(commit.Parents, all[p].id)
				maps.Copy(c.ancestors, all[p].ancestors)
			}
		}
		for i := range c.drafts {
			d := draft{path: fmt.Sprint("dir/f", i)}
			for line := range 100 {
				d.lines = append(d.lines, fmt.Sprintf("%03d of file %d\n", line*10, i))
			}
			if n > 0 {
				d = all[c.parents[random.IntN(len(c.parents))]].drafts[i]
				d.lines = slices.Clone(d.lines)
				if random.IntN(2) == 0 {
					d.lines = append(d.lines, all[c.parents[0]].drafts[i].lines...)
				}
			}
			if random.IntN(3) == 0 {
				d.lines[random.IntN(len(d.lines))] = fmt.Sprintf("%03d by %d in %d\n", random.IntN(1000), n, i)
			}
			if renames && random.IntN(12) == 0 {
				d.path = fmt.Sprintf("dir/f%d-%d", i, n)
			}
			slices.Sort(d.lines)
			d.lines = slices.Compact(d.lines)
			c.drafts[i], c.files[d.path] = d, strings.Join(d.lines, "")
		}
		c.id, _ = f.commit(commit, n+random.IntN(20), objects.EmptyTree(), c.files)
		all = append(all, c)
	}
	assert.NoError(t, f.batch.Sync())
	return all
}

func TestExplainAgreesWithAWalkOfHistory(t *testing.T) {
	for seed := range uint64(3) {
		f := newForge(t)
		all := seededHistory(t, f, seed, false)
		// The order in which heads are asked about decides how the index cuts history into chains.
		for _, head := range rand.New(rand.NewPCG(seed, 1)).Perm(len(all))[:40] {
			var writers, inRun []string
			for n := range all[head].ancestors {
				if !slices.ContainsFunc(all[n].parents, func(p int) bool { return all[p].files["dir/f1"] == all[n].files["dir/f1"] }) {
					writers = append(writers, fmt.Sprint(n))
				}
				if n%3 == 0 {
					inRun = append(inRun, fmt.Sprint(n))
				}
			}
			same := func(what string, got []repo.Commit, want []string) {
				var names []string
				for i, c := range got {
					names = append(names, c.Message)
					for _, earlier := range got[:i] {
						if all[number(c)].ancestors[number(earlier)] {
							t.Errorf("%s: %s is listed before its descendant %s", what, earlier.Message, c.Message)
						}
					}
				}
				slices.Sort(names)
				slices.Sort(want)
				assert.Equal(t, fmt.Sprint(what, " of seed ", seed, " at ", head), fmt.Sprint(names), fmt.Sprint(want))
			}
			var explained []repo.Commit
			for _, w := range assert.Must(f.Explain(ctx, all[head].id.String(), "dir/f1", 0))(t) {
				explained = append(explained, w.Commit)
			}
			same("writers", explained, writers)
			same("run", assert.Must(repo.RunCommits(ctx, f.Store, "run-0", repo.Revision{Commit: all[head].id}))(t), inRun)
		}
	}
}

func number(c repo.Commit) int {
	n, _ := strconv.Atoi(strings.TrimSpace(c.Message)) // Any other message fails the comparison that follows.
	return n
}

func TestBlameAgreesWithGit(t *testing.T) {
	for seed := range uint64(3) {
		f, dir := newForge(t), t.TempDir()
		all := seededHistory(t, f, seed, true)
		var stream strings.Builder
		for n, c := range all {
			fmt.Fprintf(&stream, "commit refs/heads/c%d\nmark :%d\ncommitter T <t@example.com> %d +0000\ndata <<END\n%[1]d\nEND\n", n, n+1, 1700000000+n)
			for i, p := range c.parents {
				fmt.Fprintf(&stream, "%s :%d\n", [...]string{"from", "merge"}[min(i, 1)], p+1)
			}
			stream.WriteString("deleteall\n")
			for path, text := range c.files {
				fmt.Fprintf(&stream, "M 644 inline %s\ndata %d\n%s\n", path, len(text), text)
			}
		}
		testenv.Git(t, dir, "init", "-q", "--bare")
		load := testenv.GitCommand(t, dir, "fast-import", "--quiet")
		load.Stdin = strings.NewReader(stream.String())
		assert.NoError(t, load.Run())
		for head := len(all) - 4; head < len(all); head++ {
			for path := range all[head].files {
				var want, got []string
				var source, summary string
				for line := range strings.Lines(testenv.Git(t, dir, "blame", "--line-porcelain", fmt.Sprint("c", head), "--", path)) {
					switch words := strings.Fields(line); {
					case len(words[0]) == 40:
						source = words[1]
					case words[0] == "summary":
						summary = words[1]
					case words[0] == "filename":
						want = append(want, summary+" "+words[1]+":"+source)
					}
				}
				explained := map[objects.ID]bool{}
				for _, w := range assert.Must(f.Explain(ctx, all[head].id.String(), path, 0))(t) {
					explained[w.ID] = true
				}
				for _, l := range assert.Must(f.Blame(ctx, all[head].id.String(), path))(t) {
					got = append(got, fmt.Sprintf("%s %s:%d", l.Commit.Message, l.Path, l.Number))
					if !explained[l.Commit.ID] {
						t.Errorf("seed %d: explain of %s at %d lacks %s, which wrote %q", seed, path, head, l.Commit.Message, l.Text)
					}
				}
				assert.Equal(t, fmt.Sprint("blame of ", path, " with seed ", seed), strings.Join(got, ", "), strings.Join(want, ", "))
			}
		}
	}
}

// BenchmarkExplain compares 100,000 commits with 1,000, from opening the store to closing it.
// "rare" is every writer of a file that has ten, spread over all of history; "busy" is
// the last ten of a file that has thousands. One commit in ten merges a side branch.
func BenchmarkExplain(b *testing.B) {
	sizes := [...]int{1000, 100_000}
	var stores [len(sizes)]string
	var first [len(sizes)]time.Duration
	explain := func(store, path string, limit int) time.Duration {
		start := time.Now()
		s := assert.Must(repo.Open(store, repo.Options{}))(b)
		writes, err := s.Explain(ctx, "main", path, limit)
		assert.NoError(b, errors.Join(err, s.Close()))
		took := time.Since(start)
		assert.Equal(b, "writers", len(writes), 10)
		return took
	}
	for i, size := range sizes {
		f, root := newForge(b), objects.EmptyTree()
		var ids []objects.ID
		for n := range size {
			c, files := objects.Commit{Message: fmt.Sprint(n), Parents: ids[max(0, n-1):]}, tree{fmt.Sprintf("d%d/f%d", n%10, n%50): fmt.Sprint(n)}
			if n%10 == 9 {
				c.Parents, files = []objects.ID{ids[n-2], ids[n-1]}, nil
			} else if n%(size/10) == 8 {
				files["rare"] = fmt.Sprint(n)
			}
			var id objects.ID
			id, root = f.commit(c, n, root, files)
			ids = append(ids, id)
		}
		assert.NoError(b, f.batch.Sync())
		assert.Must(f.SetLabel(ctx, "main", ids[size-1].String(), repo.LabelOptions{}))(b)
		stores[i] = f.Path()
		first[i] = explain(stores[i], "rare", 0)
	}
	var rare, busy [len(sizes)]time.Duration
	for b.Loop() {
		for i, store := range stores {
			rare[i] += explain(store, "rare", 0)
			busy[i] += explain(store, "d1/f1", 10)
		}
	}
	b.ReportMetric(float64(rare[1])/float64(rare[0]), "rare-ratio")
	b.ReportMetric(float64(busy[1])/float64(busy[0]), "busy-ratio")
	for i, size := range sizes {
		b.ReportMetric(rare[i].Seconds()*1000/float64(b.N), fmt.Sprint("rare-ms@", size))
		b.ReportMetric(first[i].Seconds(), fmt.Sprint("catch-up-s@", size))
	}
	b.ReportMetric(float64(assert.Must(os.Stat(filepath.Join(stores[1], "cache", "history.db")))(b).Size()>>20), "index-MiB")
}
