package repo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/purge"
	"github.com/snap/snap/internal/trees"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/refs"
)

// PurgeOptions says what to take out of all history.
type PurgeOptions struct {
	// Paths names files and folders. Every version that they have had goes, at any other path too.
	Paths []string
	// Match, if set, selects among the files in Paths, or in the whole tree if there are none.
	Match func(path string) bool
	// Texts are strings of 8 bytes or more. Each becomes "***REMOVED***", in files, keys, messages and commands.
	Texts []string
}

// ReadPurgeTexts reads [PurgeOptions.Texts], one from each line that is not blank.
func ReadPurgeTexts(r io.Reader) ([]string, error) { return purge.ReadTexts(r) }

// PurgePlan is what a purge changes.
type PurgePlan struct {
	Files           []string // where the content stands
	Versions        int      // of files, in history
	PrivateVersions int      // in this machine's checkpoints
	Commits         []Replaced
	Pins            map[ID]ID // The CA ids that stop working, and those that take their places.
	Labels, Tags    []string  // that move
	Resumes         bool      // An earlier purge was cut short, and is finished too.
}

// Replaced is a revision, and the one that takes its place.
type Replaced struct{ Old, New Revision }

// Purged is the outcome of [Store.Purge].
type Purged struct {
	PurgePlan
	Kept     []string // The absolute paths of the working files that still hold the content, and are now private.
	Searched int      // objects, none of which holds it
}

func planOf(p purge.Plan) PurgePlan {
	plan := PurgePlan{Files: p.Files, Versions: p.Versions, PrivateVersions: p.Private, Pins: p.Pins, Resumes: p.Resumes}
	plan.Commits = convertAll(p.Commits, func(c purge.Change) Replaced { return Replaced(c) })
	for _, ref := range p.Refs {
		if ref.Space == refs.Tags {
			plan.Tags = append(plan.Tags, ref.Name)
		} else {
			plan.Labels = append(plan.Labels, ref.Name)
		}
	}
	return plan
}

func keptPaths(kept []worktree.Kept) []string {
	return convertAll(kept, func(k worktree.Kept) string { return filepath.Join(k.Dir, k.Path) })
}

// purger returns the store as a purge sees it. The caller must close its keeper's checkpoints.
func (s *Store) purger() purge.Store {
	return purge.Store{Env: s.env, Keeper: s.keeper(), Upgrade: s.Upgrade, DropCopies: s.dropCopies}
}

func (s *Store) dropCopies(ctx context.Context) error {
	if err := s.storage.ClearCache(s.options.storage()); err != nil {
		return err
	}
	b := s.storage.Bucket
	if b == nil || !b.IsVersioned() {
		return nil
	}
	if err := b.RemoveOldVersions(ctx); err != nil {
		return fault.New(ErrIncomplete, "history has been rewritten, but the bucket's old versions still hold the content: %v", err).
			Advise("run this again with s3:ListBucketVersions and s3:DeleteObjectVersion; under Object Lock, they stay until it ends")
	}
	return nil
}

func (s *Store) purgeTarget(o PurgeOptions) (purge.Target, error) {
	if err := errors.Join(s.storage.RequireOwnUpkeep("purge"), trees.CheckPaths(o.Paths...)); err != nil {
		return purge.Target{}, err
	}
	t := purge.Target{Match: o.Match, Roots: o.Paths, Texts: o.Texts}
	switch {
	case s.IsLazy():
		return t, fault.New(ErrInvalid, "a lazy clone does not hold all of its history").Advise("purge its remote, and then pull")
	case o.Match == nil && slices.Contains(o.Paths, ""):
		return t, fault.New(ErrInvalid, "that would purge every file").Advise("name the files or folders that hold the secret")
	case o.Match == nil && len(o.Paths) > 0:
		t.Match = trees.SetOf(o.Paths...).Holds
	case o.Match == nil && len(o.Texts) == 0:
		return t, fault.New(ErrInvalid, "there is nothing to purge").Advise("name a path or a string")
	}
	return t, nil
}

// PlanPurge says what [Store.Purge] would change, and changes nothing.
func (s *Store) PlanPurge(ctx context.Context, o PurgeOptions) (PurgePlan, error) {
	t, err := s.purgeTarget(o)
	if err != nil {
		return PurgePlan{}, err
	}
	p := s.purger()
	defer p.Keeper.Checkpoints.Close()
	plan, err := p.Plan(ctx, t)
	return planOf(plan), err
}

// Purge takes content out of all history, for good, and then searches the store to prove it. The commits
// that held it, and those after them, get new ids. The store refuses the old ones from then on, and a
// clone follows at its next fetch. No working file changes. If it is cut short, the same call finishes it.
func (s *Store) Purge(ctx context.Context, o PurgeOptions) (Purged, error) {
	t, err := s.purgeTarget(o)
	if err != nil {
		return Purged{}, err
	}
	p := s.purger()
	defer p.Keeper.Checkpoints.Close()
	done, err := p.Purge(ctx, t)
	return Purged{PurgePlan: planOf(done.Plan), Kept: keptPaths(done.Kept), Searched: done.Searched}, err
}

// followPurges does here what the purges of a remote did there, before anything new is fetched from it.
func (s *Store) followPurges(ctx context.Context, r Remote, from *Store) error {
	if s.storage.Served || !from.storage.MayHavePurges() {
		return nil
	}
	names, err := purge.Pending(ctx, s.ledger.Shelf, from.ledger.Shelf)
	if err != nil || len(names) == 0 {
		return err
	}
	p := s.purger()
	defer p.Keeper.Checkpoints.Close()
	f, err := p.Follow(ctx, from.ledger.Shelf, names)
	if err != nil {
		return fmt.Errorf("cannot follow a purge of %s: %w", r.Name, err)
	}
	if f.Commits > 0 {
		s.ledger.Report.Notef("%s has purged content from its history, so snap has rewritten %s here, and deleted what was purged", r.Name, words.Count(f.Commits, "commit"))
	}
	if len(f.Kept) > 0 {
		s.ledger.Report.Notef("still on disk, and now private: %s", words.SomeQuoted(keptPaths(f.Kept)))
	}
	return nil
}
