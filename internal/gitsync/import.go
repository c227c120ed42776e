package gitsync

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/snap/snap/internal/dirstate"
	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/pack"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/internal/worktree"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// Import brings in a git repository's branches and tags. repo's Import has the contract.
func (s Syncer) Import(ctx context.Context, source string, o Options) (t Transfer, err error) {
	if err := s.RequireTrust(ctx, o.Trust); err != nil {
		return Transfer{}, err
	}
	git, done, err := openGit(ctx, s.Ledger, source)
	if err != nil {
		return Transfer{}, err
	}
	defer done()
	theirs, err := git.Refs()
	if err != nil {
		return Transfer{}, err
	}
	t.Refs, err = chooseGitRefs(theirs.IDs, o.Refs)
	if err != nil {
		return Transfer{}, err
	}
	staging, err := s.Staging(ctx)
	if err != nil {
		return Transfer{}, err
	}
	defer staging.Close()
	in := gitImport{Options: o, ledger: s.Ledger, git: git, staging: staging, source: gitbridge.Redact(source), refs: t.Refs, current: theirs.Current}
	in.isFollowed = len(o.Refs) == 0 && isCheckout(s.Tree, git) && s.Tree.Settings.FollowGit
	denials, err := in.refuseDenied(ctx)
	if err != nil {
		return t, interrupted(ctx, err, 0)
	}

	b, err := s.Ledger.Begin(ctx)
	if err != nil {
		return t, err
	}
	defer b.Close()
	im := in.newImporter(ctx, b, "importing")
	defer im.IDs.Close()
	save := func() error {
		if err := b.Sync(); err != nil {
			return err
		}
		im.IDs.Save()
		return nil
	}
	im.Done = savingRegularly(s.Ledger, "importing", &t.Commits, save)
	im.Graft = func(cut, replacement objects.ID) error { return s.Ledger.Graft(ctx, b, cut, replacement) }
	adopts := len(o.Refs) == 0 && len(denials) == 0 && isCheckout(s.Tree, git)
	targets, head, err := in.convert(ctx, im, adopts)
	saveErr := save() // What was converted is kept even after a failure.
	if err == nil {
		err = saveErr
	}
	if err != nil {
		return t, interrupted(ctx, err, t.Commits)
	}
	if len(im.Dropped) > 0 {
		t.Omitted = []Omission{{Kind: "name", Names: im.Dropped}}
	}

	if err := in.moveRefs(ctx, b, targets); err != nil {
		return t, err
	}
	if len(denials) > 0 {
		return t, denials[0]
	}
	if adopts {
		t.Adopted, err = in.adopt(ctx, s.Tree, head)
		if err != nil {
			return t, err
		}
	}
	return t, t.failure(func(r Ref) nextstep.Step { return nextstep.Do(nextstep.MergeGitSide, r.Short()) })
}

// chooseGitRefs reads each spec's FROM as a branch, a tag or a full git id.
func chooseGitRefs(all map[string]gitbridge.Hash, specs []string) (chosen []Ref, err error) {
	if len(specs) == 0 {
		specs = slices.Sorted(maps.Keys(all))
	}
	for _, spec := range specs {
		from, to, renamed := strings.Cut(spec, ":")
		r := Ref{Git: from}
		for _, name := range [...]string{gitbridge.TagPrefix + from, gitbridge.BranchPrefix + from, from} {
			if id, ok := all[name]; ok {
				r.Git = id.String()
				r.Name, r.Tag = splitGitName(name, false)
			}
		}
		if r.Name == "" && (!renamed || !gitbridge.IsHash(from)) {
			return nil, fault.New(fault.ErrNotFound, "git has no branch or tag %q", from).Advise("`git branch` and `git tag` list them")
		}
		if renamed {
			r.Name, r.Tag = splitGitName(to, r.Tag)
		}
		chosen = append(chosen, r)
	}
	return chosen, nil
}

// gitImport is one import. Its steps fill in its refs.
type gitImport struct {
	Options
	ledger *ledger.Ledger
	git    *gitbridge.Repository
	source string // Without credentials.
	refs   []Ref

	staging    gitbridge.Staging
	current    string // The full name of the branch that git is on, if that has a commit.
	isFollowed bool   // The source is the working directory, whose labels follow its branches.
}

// gitHead is where git's HEAD is, in both systems.
type gitHead struct {
	dirstate.Position
	git string
}

// adopt brings the working directory, which is the source, to git's HEAD.
func (in gitImport) adopt(ctx context.Context, tree *worktree.Dir, head gitHead) (bool, error) {
	for i, r := range in.refs {
		if r.Outcome == Kept && r.FullName() == in.current {
			return false, joinCheckedOut(ctx, tree, &in.refs[i])
		}
	}
	return adoptGitHead(ctx, tree, head)
}

// newImporter returns an importer into b that neither saves nor grafts. The caller must close its IDs.
func (in gitImport) newImporter(ctx context.Context, b *pack.Batch, task string) *gitbridge.Importer {
	return &gitbridge.Importer{
		Source:   in.git,
		Store:    b,
		IDs:      in.ledger.GitIDs().Open(),
		Staging:  in.staging,
		History:  in.ledger.Graph(ctx).Over(b).Read,
		Progress: in.ledger.Report.Bytes(task),
		Done:     func() error { return nil },
		Graft:    func(_, _ objects.ID) error { return nil },
	}
}

// request is the move that importing r makes.
func (in gitImport) request(r Ref) ledger.Request {
	request := ledger.Request{Ref: r.ref(), Message: words.Title("Import from " + in.source), Force: in.Force || !in.Lease.IsZero()}
	if r.Tag {
		request.Access = ledger.Label
	}
	return request
}

// refuseDenied marks the refs that the policy denies, so that nothing of them is stored. The policy
// is told each CA id, which only converting can give, so this converts into a batch that it discards.
func (in gitImport) refuseDenied(ctx context.Context) (denials []error, err error) {
	l := in.ledger
	if !l.Gate.HasPolicy() {
		return nil, nil
	}
	b, err := l.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	im := in.newImporter(ctx, b, "checking")
	defer im.IDs.Close()
	targets, _, err := in.convert(ctx, im, false)
	if err != nil {
		return nil, err
	}
	for i, r := range in.refs {
		request := in.request(r)
		if request.Check() != nil {
			continue // The import gives the reason.
		}
		head, err := l.Refs.Head(ctx, request.Ref)
		if err != nil {
			return nil, err
		}
		if head.To == targets[i] {
			continue
		}
		err = l.Gate.MayMove(ctx, request, targets[i].Snapshot)
		if errors.Is(err, fault.ErrDenied) {
			in.refs[i].refuse(err.Error())
			denials = append(denials, err)
		} else if err != nil {
			return nil, err
		}
	}
	return denials, nil
}

// convert imports what each ref names. With withHead, it also finds the position that git's HEAD is at.
func (in gitImport) convert(ctx context.Context, im *gitbridge.Importer, withHead bool) ([]refs.Target, gitHead, error) {
	grafts, err := in.ledger.Grafts.Replacements(ctx)
	if err != nil {
		return nil, gitHead{}, err
	}
	im.Cut = grafts.Cuts()
	// Joining comes first, so that a history beneath a cut is not imported above it.
	if err := im.Join(ctx); err != nil {
		return nil, gitHead{}, err
	}
	targets := make([]refs.Target, len(in.refs))
	for i := range in.refs {
		if in.refs[i].Outcome != Refused {
			targets[i], err = in.convertRef(ctx, im, &in.refs[i])
			if err != nil {
				return nil, gitHead{}, err
			}
		}
	}
	var head gitHead
	if withHead {
		head, err = in.convertHead(ctx, im)
		if err != nil {
			return nil, gitHead{}, err
		}
	}
	return targets, head, im.Join(ctx)
}

func convertObject(ctx context.Context, im *gitbridge.Importer, id gitbridge.Hash) (refs.Target, objects.Revision, error) {
	converted, err := im.Import(ctx, id)
	if err != nil {
		return refs.Target{}, objects.Revision{}, err
	}
	return gitTarget(im.Store, converted)
}

func (in gitImport) convertRef(ctx context.Context, im *gitbridge.Importer, r *Ref) (target refs.Target, err error) {
	id := gitbridge.ParseHash(r.Git)
	var head refs.Entry
	if r.Tag && in.request(*r).Check() == nil { // Otherwise moving it gives the reason.
		head, err = in.ledger.Refs.Head(ctx, r.ref())
		if err != nil {
			return refs.Target{}, err
		}
	}
	own := gitbridge.Target{Kind: head.To.Kind, ID: head.To.ID}
	if im.IsImportedTag(own, id) {
		r.Outcome = Unchanged
		target, r.Revision, err = gitTarget(im.Store, own)
		return target, err
	}
	target, r.Revision, err = convertObject(ctx, im, id)
	// git's tags have no room for a header that leads back to one that was made here.
	if err == nil && target.Kind == objects.KindTag && own.Kind == objects.KindTag && head.To != target && im.ExportsAs(ctx, own, id) {
		return head.To, nil
	}
	return target, err
}

func (in gitImport) convertHead(ctx context.Context, im *gitbridge.Importer) (gitHead, error) {
	if i := slices.IndexFunc(in.refs, func(r Ref) bool { return r.FullName() == in.current }); i >= 0 {
		r := in.refs[i]
		return gitHead{Position: dirstate.At(r.Name, r.Revision), git: r.Git}, nil
	}
	unborn, detached, err := in.git.Head()
	if err != nil || detached.IsZero() {
		name, _ := splitGitName(unborn, false)
		return gitHead{Position: dirstate.At(name, objects.Revision{})}, err
	}
	_, base, err := convertObject(ctx, im, detached)
	return gitHead{Position: dirstate.At("", base), git: detached.String()}, err
}

func (in gitImport) moveRefs(ctx context.Context, b *pack.Batch, targets []refs.Target) error {
	var group errgroup.Group
	group.SetLimit(ledger.ParallelMoves)
	for i := range in.refs {
		if in.refs[i].Outcome != Refused && in.refs[i].Outcome != Unchanged {
			group.Go(func() error { return in.moveRef(ctx, b, &in.refs[i], targets[i]) })
		}
	}
	return group.Wait()
}

func (in gitImport) moveRef(ctx context.Context, b *pack.Batch, r *Ref, target refs.Target) error {
	l := in.ledger
	request := in.request(*r)
	if err := request.Check(); err != nil {
		r.refuse(err.Error())
		return nil
	}
	if !r.Tag && target.Kind != objects.KindCommit {
		r.refuse("only a commit can be a label's head")
		return nil
	}
	head, err := l.Refs.Head(ctx, request.Ref)
	if err != nil || head.To == target {
		r.Outcome = Unchanged
		return err
	}
	outcome, err := l.Advance(ctx, b, request, target, func(head objects.ID) bool { return in.Force || head == in.Lease })
	r.Outcome = Outcome(outcome)
	if errors.Is(err, fault.ErrDenied) {
		r.refuse(err.Error())
	}
	if err != nil || outcome != ledger.Diverged || r.IsZero() {
		return err
	}
	if in.isFollowed && !r.Tag {
		isRepeat, err := addsOnlyGits(l.Graph(ctx), head.To.ID, target.ID)
		if err != nil {
			return err
		}
		if isRepeat {
			return in.replaceLabel(ctx, b, r, head.To.ID, target)
		}
		r.Outcome = Kept
	}
	return l.Keep(ctx, b, words.Title("git's "+r.Name+" in "+in.source), r.Revision)
}

// replaceLabel moves a label whose head only repeats what git did to git's own commits.
func (in gitImport) replaceLabel(ctx context.Context, b *pack.Batch, r *Ref, head objects.ID, target refs.Target) error {
	outcome, err := in.ledger.Advance(ctx, b, in.request(*r), target, func(found objects.ID) bool { return found == head })
	if outcome.Moves() {
		r.Outcome = Advanced
	}
	return err
}
