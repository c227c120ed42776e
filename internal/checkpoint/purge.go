package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/snap/snap/internal/attrtree"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/objects"
)

// Purger says what a purge takes out of checkpoints.
type Purger interface {
	// Removes reports whether a private file must go. Its path is from the directory's root, or "" in a git folder outside it.
	Removes(r objects.Reader, path string, content objects.Blob) (bool, error)
	// JSON changes the ids and the text in a record.
	JSON([]byte) []byte
}

// scrubber is one pass over the checkpoints' trees.
type scrubber struct {
	Purger
	ctx     context.Context
	objects objects.ReadWriter
	done    map[place]objects.ID
	removed map[objects.ID]bool
}

// place is a tree, and where it stands.
type place struct {
	path string
	tree objects.ID
}

// CountPurged counts the versions of private files that [Store.Purge] would remove.
func (s *Store) CountPurged(ctx context.Context, p Purger) (int, error) {
	if !s.Exists() {
		return 0, nil
	}
	if err := s.openPacks(); err != nil {
		return 0, err
	}
	pass, err := s.scrub(ctx, objects.NewOverlay(s.packs.Reader(ctx)), p)
	return len(pass.removed), err
}

func (s *Store) scrub(ctx context.Context, store objects.ReadWriter, p Purger) (*scrubber, error) {
	pass := &scrubber{Purger: p, ctx: ctx, objects: store, done: map[place]objects.ID{}, removed: map[objects.ID]bool{}}
	for a, err := range s.Actions("") {
		if err != nil {
			return pass, err
		}
		for _, c := range a.Checkpoints() {
			if _, err := pass.tree(place{tree: c.Tree}); err != nil {
				return pass, err
			}
		}
	}
	return pass, nil
}

// tree returns a tree in which each file that must go is known only by its size and time, so that no undo touches it.
func (p *scrubber) tree(at place) (objects.ID, error) {
	if id, isDone := p.done[at]; isDone {
		return id, nil
	}
	nodes, err := attrtree.Read(p.objects, at.tree)
	if err := errors.Join(err, p.ctx.Err()); err != nil {
		return objects.ID{}, err
	}
	before := slices.Clone(nodes)
	for i := range nodes {
		if err := p.node(objects.Join(at.path, nodes[i].Name), &nodes[i]); err != nil {
			return objects.ID{}, err
		}
	}
	id := at.tree
	if !slices.Equal(before, nodes) {
		id, err = attrtree.Write(p.objects, nodes)
	}
	p.done[at] = id
	return id, err
}

func (p *scrubber) node(path string, n *attrtree.Node) (err error) {
	if n.IsDir() {
		n.ID, err = p.tree(place{path: path, tree: n.ID})
		return err
	}
	if n.Class != attrtree.Private {
		return nil
	}
	inDir, isInDir := strings.CutPrefix(path, "files/")
	if !isInDir {
		inDir = ""
	}
	goes, err := p.Removes(p.objects, inDir, n.Entry().Blob())
	if goes {
		p.removed[n.ID] = true
		n.Class, n.ID, n.Reason = attrtree.Unsaved, objects.ID{}, "it was purged"
	}
	return err
}

// Purge takes content out of every checkpoint and every record, and deletes it. The caller must have no [Writer] open.
func (s *Store) Purge(ctx context.Context, p Purger) error {
	if !s.Exists() {
		return nil
	}
	if err := s.openPacks(); err != nil {
		return err
	}
	lock, err := s.packs.Upkeep(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := s.rewriteActions(ctx, p); err != nil {
		return err
	}
	err = s.promptLog().Rewrite(ctx, func(records [][]byte) ([][]byte, error) {
		for i, record := range records {
			records[i] = p.JSON(record)
		}
		return records, nil
	})
	if err != nil {
		return err
	}
	s.sweepLeftovers()
	if err := s.collect(ctx, collectOptions{repack: true, leaveNothing: true}); err != nil {
		return err
	}
	return errors.Join(s.dropCaches(), s.dropDigests())
}

// rewriteActions keeps only the latest record of each action.
func (s *Store) rewriteActions(ctx context.Context, p Purger) error {
	b, err := s.packs.Begin(ctx)
	if err != nil {
		return err
	}
	defer b.Close()
	pass, err := s.scrub(ctx, b, p)
	if err != nil {
		return err
	}
	return s.log.Rewrite(ctx, func(records [][]byte) (kept [][]byte, err error) {
		seen := map[string]bool{}
		for _, record := range slices.Backward(records) {
			a, err := decodeAction(p.JSON(record))
			if err != nil {
				return nil, err
			}
			if seen[a.ID] {
				continue
			}
			seen[a.ID] = true
			for _, c := range []*Checkpoint{&a.Before, &a.After} {
				if c.Tree, err = pass.tree(place{tree: c.Tree}); err != nil {
					return nil, err
				}
			}
			if record, err = json.Marshal(a); err != nil {
				return nil, err
			}
			kept = append(kept, record)
		}
		slices.Reverse(kept)
		return kept, b.Sync()
	})
}

func (s *Store) dropDigests() error {
	workspaces, err := s.Folder.Workspaces()
	for _, w := range workspaces {
		err = errors.Join(err, w.Disk.Remove(w.Digest()))
	}
	return err
}

// Packs is the checkpoints' packs, or nil if there are none. It is for a search of all that they hold.
func (s *Store) Packs() (*pack.Store, error) {
	if !s.Exists() {
		return nil, nil
	}
	err := s.openPacks()
	return s.packs, err
}
