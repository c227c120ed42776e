package logfilter

import (
	"bytes"
	"runtime"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/graph"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
)

// Pickaxe keeps the commits that change how often a file holds some text. A merge counts only in a walk of first parents.
func Pickaxe(g graph.Graph, r graph.Range, text string, commits Commits) Commits {
	const (
		remembered = 1 << 16
		maxAhead   = 256
	)
	counts, _ := lru.New[objects.ID, int](remembered) // It fails only for a size of 0.
	p := pickaxe{graph: g, Range: r, text: []byte(text), counts: counts}
	return func(yield func(graph.Commit, error) bool) {
		var batch []graph.Commit
		size := 2
		for c, err := range commits {
			if err != nil {
				if p.yieldAll(batch, yield) {
					yield(c, err)
				}
				return
			}
			if len(c.Parents) < 2 || r.FirstParent {
				batch = append(batch, c)
			}
			if len(batch) < size {
				continue
			}
			if !p.yieldAll(batch, yield) {
				return
			}
			batch = nil
			size = min(2*size, maxAhead)
		}
		p.yieldAll(batch, yield)
	}
}

type pickaxe struct {
	graph.Range
	graph  graph.Graph
	text   []byte
	counts *lru.Cache[objects.ID, int] // Most versions of a file are on one side of two commits.
}

// yieldAll looks at commits side by side, and reports whether to go on.
func (p pickaxe) yieldAll(commits []graph.Commit, yield func(graph.Commit, error) bool) bool {
	isKept := make([]bool, len(commits))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, c := range commits {
		group.Go(func() (err error) {
			isKept[i], err = p.changesCount(c)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		yield(graph.Commit{}, err)
		return false
	}
	for i, c := range commits {
		c.Follows = nil
		if isKept[i] && !yield(c, nil) {
			return false
		}
	}
	return true
}

func (p pickaxe) changesCount(c graph.Commit) (bool, error) {
	before, after, err := treesOf(p.graph, c)
	if err != nil {
		return false, err
	}
	r := p.graph.Objects()
	changes, err := objects.Diff(r, before, after, p.Paths...)
	if err != nil {
		return false, err
	}
	changes = slices.DeleteFunc(changes, func(c objects.Change) bool { return p.Match != nil && !p.Match(c.Path) })
	if differs, err := p.anyDiffers(changes); err != nil || !differs {
		return false, err
	}
	changes, err = merge.Renames(changes, merge.StoreOpener(r)) // Moving a file does not count.
	if err != nil {
		return false, err
	}
	return p.anyDiffers(changes)
}

func (p pickaxe) anyDiffers(changes []objects.Change) (bool, error) {
	for _, c := range changes {
		from, err := p.count(c.From)
		if err != nil {
			return false, err
		}
		to, err := p.count(c.To)
		if err != nil {
			return false, err
		}
		if from != to {
			return true, nil
		}
	}
	return false, nil
}

func (p pickaxe) count(e objects.Entry) (int, error) {
	if e.Type != objects.File && e.Type != objects.Symlink {
		return 0, nil
	}
	if n, isKnown := p.counts.Get(e.ID); isKnown {
		return n, nil
	}
	c := counter{text: p.text}
	if err := objects.CopyBlob(&c, p.graph.Objects(), e.Blob()); err != nil {
		return 0, err
	}
	p.counts.Add(e.ID, c.n)
	return c.n, nil
}

// counter counts the places, none overlapping, where a stream holds text.
type counter struct {
	text, tail []byte
	n          int
}

func (c *counter) Write(data []byte) (int, error) {
	rest := data
	if len(c.tail) > 0 {
		rest = slices.Concat(c.tail, data)
	}
	for {
		_, after, found := bytes.Cut(rest, c.text)
		if !found {
			break
		}
		c.n++
		rest = after
	}
	c.tail = slices.Clone(rest[max(0, len(rest)-len(c.text)+1):])
	return len(data), nil
}
