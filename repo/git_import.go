package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/merge"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// ImportGit brings in the branches and tags of the git repository at source, a path
// or URL, with their history. A label moves only forwards unless forced. If one has
// diverged, git's side is logged as a result, and the error is a [*RejectedError].
//
// It changes no file. If source is the working directory, that is put on git's HEAD.
func (s *Store) ImportGit(ctx context.Context, source string, o GitOptions) (t GitTransfer, err error) {
	git, done, err := s.openGitSource(ctx, source)
	if err != nil {
		return t, gitError(err)
	}
	defer done()
	if t.Refs, err = chooseGitRefs(git, o.Refs); err != nil {
		return t, err
	}
	denials, err := s.refuseDenied(ctx, git, t.Refs, o)
	if err != nil {
		return t, interrupted(ctx, err, 0)
	}
	b, err := s.beginWrite(ctx)
	if err != nil {
		return t, err
	}
	defer b.Close()
	ids := s.gitIDs()
	defer ids.Close()
	save := func() error {
		err := b.Sync()
		if err == nil {
			ids.Save()
		}
		return err
	}
	im := &gitbridge.Importer{
		Source: git, Store: b, IDs: ids, Done: s.checkpoints("importing", &t.Commits, save), Progress: s.bytesProgress("importing"),
		History: func(id ID) (objects.Commit, error) { return s.commitIn(b, id) },
		Graft:   func(cut, twin ID) error { return s.graft(ctx, b, cut, twin) },
	}
	targets, head, err := s.convertGit(ctx, im, t.Refs, len(o.Refs) == 0 && len(denials) == 0 && s.isCheckout(git))
	if err := cmp.Or(err, save()); err != nil {
		return t, interrupted(ctx, err, t.Commits)
	}
	if len(im.Dropped) > 0 {
		t.Omitted = []Omission{{"name", im.Dropped}}
	}
	// Each name has a log of its own to sync, and syncs that overlap share a disk flush.
	group := new(errgroup.Group)
	group.SetLimit(16)
	for i := range t.Refs {
		if t.Refs[i].Outcome == RefRefused {
			continue
		}
		group.Go(func() error { return s.importRef(ctx, b, &t.Refs[i], targets[i], gitbridge.Redact(source), o) })
	}
	if err := group.Wait(); err != nil {
		return t, err
	}
	if len(denials) > 0 {
		return t, denials[0]
	}
	if head != nil {
		t.Adopted, err = s.dir.adopt(ctx, git, *head, o.Excludes)
	}
	return t, cmp.Or(err, t.failure(func(r GitRef) string {
		return fmt.Sprintf("git's side is kept: on that label, `snap merge %s` joins the two; or import with --force to take git's", r.Short())
	}))
}

// openGitSource keeps a mirror of a URL, so that the next import fetches only what is new.
func (s *Store) openGitSource(ctx context.Context, source string) (*gitbridge.Repository, func(), error) {
	if !gitbridge.IsURL(source) {
		git, err := gitbridge.Open(source)
		return git, git.Close, err
	}
	if path, ok := gitbridge.FilePath(source); ok {
		git, err := gitbridge.Open(path)
		return git, git.Close, err
	}
	dir := filepath.Join(s.path, "cache", "git", objects.Sum(objects.KindChunk, []byte(gitbridge.Redact(source))).String()[:32])
	lock, err := disk.WaitExclusive(ctx, dir+".lock", "another import from the same URL")
	if err != nil {
		return nil, nil, err
	}
	s.options.Progress(Progress{Task: "fetching"})
	git, err := gitbridge.Mirror(ctx, source, dir)
	if err != nil {
		lock.Release()
		return nil, nil, refuse(err, "cannot fetch %s: %v", gitbridge.Redact(source), err).
			try("check the address; snap does not use git's credential helpers, so `git clone --bare` a private repository and import that")
	}
	return git, func() { git.Close(); lock.Release() }, nil
}

// chooseGitRefs reads each spec's FROM as a branch, a tag or a full git id.
func chooseGitRefs(git *gitbridge.Repository, specs []string) (chosen []GitRef, err error) {
	all, err := git.Refs()
	if err != nil {
		return nil, err
	}
	if len(specs) == 0 {
		specs = slices.Sorted(maps.Keys(all))
	}
	for _, spec := range specs {
		from, to, renamed := strings.Cut(spec, ":")
		r := GitRef{Git: from}
		for _, name := range [...]string{gitbridge.TagPrefix + from, gitbridge.BranchPrefix + from, from} {
			if id, ok := all[name]; ok {
				r.Git = id.String()
				r.Name, r.Tag = splitGitName(name, false)
			}
		}
		if r.Name == "" && (!renamed || !gitbridge.IsHash(from)) {
			return nil, refuse(ErrNotFound, "git has no branch or tag %q", from).try("`git branch` and `git tag` list them")
		}
		if renamed {
			r.Name, r.Tag = splitGitName(to, r.Tag)
		}
		chosen = append(chosen, r)
	}
	return chosen, nil
}

// convertGit imports what each ref names, and with head, also the commit that git's HEAD is at.
func (s *Store) convertGit(ctx context.Context, im *gitbridge.Importer, list []GitRef, withHead bool) (targets []refs.Target, head *position, err error) {
	twins, err := s.twins()
	im.Cut = slices.SortedFunc(maps.Keys(twins), ID.Compare)
	convert := func(id gitbridge.Hash) (refs.Target, Revision, error) {
		converted, err := im.Import(ctx, id)
		if err != nil {
			return refs.Target{}, Revision{}, err
		}
		return s.gitTarget(im.Store, converted)
	}
	// Joining comes first, so that a history beneath a cut is not imported above it.
	if err = cmp.Or(err, im.Join(ctx)); err != nil {
		return nil, nil, err
	}
	targets = make([]refs.Target, len(list))
	branch, detached := im.Source.Head()
	for i := range list {
		if list[i].Outcome == RefRefused {
			continue
		}
		if targets[i], list[i].Revision, err = convert(gitbridge.ParseHash(list[i].Git)); err != nil {
			return nil, nil, err
		}
		if targets[i].Kind == objects.KindTag {
			// git's tags have no room for a header that leads back to one that was made here.
			own, err := s.refs.Head(ctx, list[i].ref())
			if err == nil && own.To.Kind == objects.KindTag && own.To != targets[i] &&
				im.ExportsAs(ctx, gitbridge.Target{Kind: own.To.Kind, ID: own.To.ID}, gitbridge.ParseHash(list[i].Git)) {
				targets[i] = own.To
			}
		}
		if withHead && list[i].FullName() == branch {
			head = &position{Label: rawString(list[i].Name), Base: list[i].Revision}
		}
	}
	if name, _ := splitGitName(branch, false); withHead && head == nil {
		head = (&position{Label: rawString(name)})
		if !detached.IsZero() {
			_, head.Base, err = convert(detached)
		}
	}
	return targets, head, cmp.Or(err, im.Join(ctx))
}

func (s *Store) importRef(ctx context.Context, b *pack.Batch, r *GitRef, target refs.Target, source string, o GitOptions) error {
	req := importRequest(*r, o)
	req.message = subject("Import from " + source)
	err := req.check()
	if err == nil && !r.Tag && target.Kind != objects.KindCommit {
		err = refuse(ErrInvalid, "only a commit can be a label's head")
	}
	if err != nil {
		r.Outcome, r.Reason = RefRefused, err.Error()
		return nil
	}
	if head, err := s.refs.Head(ctx, req.ref); err != nil || head.To == target {
		r.Outcome = RefUnchanged
		return err
	}
	_, err = s.move(ctx, b, req, func(head refs.Target) (_ refs.Target, _ Op, err error) {
		r.Outcome, err = advanceOutcome(head.ID, target.ID, r.Tag, o.Force || head.ID == o.Lease, func(a, of ID) (bool, error) {
			return merge.IsAncestor(s.readCommit, a, of)
		})
		switch {
		case r.Outcome == RefForced:
			return target, refs.Force, err
		case r.Outcome.moves():
			return target, refs.Push, err
		}
		return head, refs.Push, err
	})
	if errors.Is(err, ErrDenied) {
		r.Outcome, r.Reason = RefRefused, err.Error()
	}
	if err == nil && r.Outcome == RefDiverged && !r.IsZero() {
		_, err = s.keep(ctx, b, request{message: subject("git's " + r.Name + " in " + source)}, r.Revision)
	}
	return err
}
