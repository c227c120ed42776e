// Package timeline lists what has happened in a working directory, newest first: the steps of runs, a
// person's commits and edits, git's changes, and undos. It reads only as far back as a page reaches.
package timeline

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/snap/snap/internal/checkpoint"
	"github.com/snap/snap/internal/kernel"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

// Kind says who is behind an event.
type Kind string

// The kinds of event.
const (
	Step   Kind = "step"
	Person Kind = "person"
	Git    Kind = "git"
	Undo   Kind = "undo"
)

// Event is one thing that happened.
type Event struct {
	Kind  Kind
	Title string
	At    time.Time // when it ended, or now if it has not
	Subject

	Span    *repo.Span // nil unless it is a step
	Author  string
	Prompt  repo.Prompt
	Branch  string
	Size    Size
	Private checkpoint.Summary
	Undone  bool
	Lanes   []Mark // what each lane shows beside it

	commits []repo.Commit
}

// Filter selects events. The zero Filter selects all.
type Filter struct {
	Path, Run, Text string
}

// Page is some events, and the place of the next ones.
type Page struct {
	Events []*Event
	Next   int // as for [Reader.Page]; 0 if there are no more
}

// Reader reads one working directory. It is not safe for concurrent use.
type Reader struct {
	dir   *repo.Dir
	parts kernel.Parts
	sizes *simplelru.LRU[repo.ID, Size]
}

// New returns the reader of a directory.
func New(d *repo.Dir) *Reader {
	sizes, _ := simplelru.NewLRU[repo.ID, Size](4096, nil) // Only a size below one is an error.
	return &Reader{dir: d, parts: kernel.Of(d.Store()), sizes: sizes}
}

// Stamp changes whenever the timeline may have. It is safe beside the other methods.
func (r *Reader) Stamp(ctx context.Context) string {
	label, head, _ := r.dir.Store().Head(ctx) // A page reports the failure.
	stamp := fmt.Sprint(label, head)
	main := r.parts.Ledger.Folder
	private := r.parts.Home.PrivateStore(main)
	for _, log := range []string{main.Spans(), main.Workspace(r.parts.Dir.ID()).State(), private.Actions(), private.Prompts()} {
		if info, err := os.Stat(log); err == nil {
			stamp += fmt.Sprint(" ", info.Size(), info.ModTime())
		}
	}
	return objects.Sum(objects.KindChunk, []byte(stamp)).Short()
}

// Page returns up to limit of the events that f selects, after passing over skip of them.
func (r *Reader) Page(ctx context.Context, f Filter, skip, limit int) (Page, error) {
	m, err := r.newMerger(ctx)
	if err != nil {
		return Page{}, err
	}
	defer m.close()
	selects, err := r.selector(ctx, m.private, f)
	if err != nil {
		return Page{}, err
	}
	var page Page
	for seen := 0; ; {
		e, err := m.next()
		if err != nil {
			return Page{}, err
		}
		if e == nil {
			break
		}
		if !selects(e) {
			continue
		}
		if seen == skip+limit {
			page.Next = seen
			break
		}
		seen++
		if seen > skip {
			page.Events = append(page.Events, e)
		}
	}
	for _, e := range page.Events {
		if e.Size, err = r.sizeOf(ctx, e.commits); err != nil {
			return Page{}, err
		}
	}
	assignLanes(page.Events)
	return page, nil
}

func (r *Reader) selector(ctx context.Context, private *repo.Private, f Filter) (func(*Event) bool, error) {
	f.Path = strings.Trim(path.Clean("/"+f.Path), "/")
	wrotePrivately := map[string]bool{}
	if f.Path != "" {
		writes, err := private.Explain(ctx, f.Path, 0)
		if err != nil {
			return nil, err
		}
		for _, w := range writes {
			wrotePrivately[w.ID] = true
		}
	}
	wrote := func(c repo.Commit) bool {
		d, err := r.dir.Store().Changes(ctx, c, f.Path)
		return err == nil && !d.Empty() // A path that no snapshot can have selects none.
	}
	return func(e *Event) bool {
		switch {
		case f.Run != "" && (e.Span == nil || !strings.HasPrefix(e.Span.Run, f.Run)):
			return false
		case !strings.Contains(strings.ToLower(e.Title+"\n"+e.Prompt.Text), strings.ToLower(f.Text)):
			return false
		}
		return f.Path == "" || wrotePrivately[e.Action] || slices.ContainsFunc(e.commits, wrote)
	}, nil
}
