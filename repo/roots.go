package repo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/stage"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/reflog"
	"github.com/snap/snap/refs"
)

// root is an object that the store must hold whole.
type root struct {
	objects.Part
	current bool // a label or workspace is at it
}

type roots []root

func (r *roots) add(kind objects.Kind, id ID, current bool) {
	if !id.IsZero() && !objects.Implicit(id) {
		*r = append(*r, root{objects.Part{Kind: kind, ID: id}, current})
	}
}

func (r *roots) addPosition(p *position, current bool) {
	if p == nil {
		return
	}
	r.add(objects.KindCommit, p.Base.Commit, current)
	if m := p.Merge; m != nil {
		r.add(objects.KindCommit, m.Theirs.Commit, false)
		r.add(objects.KindCommit, m.BeforeBase.Commit, false)
		r.add(objects.KindSnapshot, m.Staged, false)
		r.add(objects.KindSnapshot, m.Before, false)
		r.add(objects.KindSnapshot, m.Versions, false)
	}
}

// roots lists all that the logs and workspaces name, less what x would forget.
// Whatever adds to that does so with a batch open.
func (s *Store) roots(ctx context.Context, x refs.Expiry) (all roots, expired int, err error) {
	for _, space := range [...]refs.Space{refs.Labels, refs.Tags, refs.System, refs.Remotes} {
		heads, err := s.refs.List(ctx, space)
		if err != nil {
			return nil, 0, err
		}
		for _, head := range heads {
			disk.Point("root-listed")
			isHead := true
			for e, err := range s.refs.Log(ctx, head.Ref) {
				if err != nil {
					return nil, 0, err
				}
				if e, kept := x.Apply(e, isHead); kept {
					for _, t := range held(e) {
						all.add(t.Kind, t.ID, isHead && space == refs.Labels && t == e.To)
					}
				} else {
					expired++
				}
				isHead = false
			}
		}
	}
	_, err = s.spanLog().Since(reflog.Cursor{}, func(record []byte) error {
		r, err := decodeSpanRecord(record)
		if r.outlives(x) {
			all.add(objects.KindCommit, r.Commit, false)
		} else {
			expired++
		}
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	dirs, err := s.everyDir()
	for _, d := range dirs {
		err = errors.Join(err, d.addRoots(&all))
	}
	return all, expired, err
}

func (r SpanRecord) outlives(x refs.Expiry) bool { return x.Until.IsZero() || r.End.After(x.Until) }

// everyDir has a Dir for each workspace that the store knows. It knows neither its root nor how it is served.
func (s *Store) everyDir() (dirs []*Dir, err error) {
	entries, err := os.ReadDir(filepath.Join(s.path, "workspaces"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if own := *s; e.IsDir() {
			dirs = append(dirs, own.newDir("", e.Name()))
		}
	}
	return dirs, err
}

func (d *Dir) addRoots(all *roots) error {
	state, found, err := d.read()
	if err != nil || !found {
		return err
	}
	all.addPosition(&state.position, true)
	if p := state.Previous; p != nil && p.Label == "" { // Going back to a label goes to its head.
		all.addPosition(p, false)
	}
	if r := state.Restoring; r != nil {
		all.add(objects.KindSnapshot, r.From, false)
		all.add(objects.KindSnapshot, r.To, false)
		all.addPosition(&r.Next, false)
	}
	if state.Span != nil {
		all.add(objects.KindCommit, state.Span.Earlier.Commit, false)
	}
	staged, err := stage.Roots(d.file("stage"))
	for _, part := range staged {
		if !objects.Implicit(part.ID) {
			*all = append(*all, root{part, true})
		}
	}
	return err
}
