package repo

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/snap/snap/internal/fault"
	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/internal/home"
	"github.com/snap/snap/internal/ledger"
	"github.com/snap/snap/internal/nextstep"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/objects"
	"github.com/snap/snap/refs"
)

// outgoing is a name on its way to git.
type outgoing struct {
	GitRef
	target gitbridge.Target
	// follows marks a tag that was not asked for. It goes along if its commit does.
	follows bool
}

// ExportGit writes labels and tags, with their history, to the git repository at
// dest, which is made bare if it is missing or empty. Equal histories give equal git
// ids everywhere. A branch moves only forwards unless forced; one that has diverged
// gives a [*RejectedError]. With named labels, the tags in their history go too.
func (s *Store) ExportGit(ctx context.Context, dest string, o GitOptions) (t GitTransfer, err error) {
	if err := s.requireGitTrust(ctx, o.Trust); err != nil {
		return GitTransfer{}, err
	}
	list, err := s.outgoing(ctx, o.Refs)
	if err != nil {
		return GitTransfer{}, err
	}
	git, err := s.openGitDest(ctx, dest, list)
	if err != nil {
		return GitTransfer{}, err
	}
	defer git.Close()
	ex := newExporter(ctx, s.ledger, "exporting")
	ex.Dest = git
	defer ex.IDs.Close()
	defer ex.Close()
	save := func() error {
		defer ex.IDs.Save()
		return ex.Flush()
	}
	ex.Done = savingRegularly(s.ledger, "exporting", &t.Commits, save)
	list, err = convertOutgoing(ctx, ex, list, !o.ObjectsOnly)
	if err == nil {
		err = save()
	} else if ctx.Err() != nil && ex.Whole() {
		_ = save() // It only spares the next attempt some work.
	}
	if err != nil || o.ObjectsOnly {
		return t, interrupted(ctx, err, t.Commits)
	}

	theirs, err := git.Refs()
	if err != nil {
		return t, err
	}
	for _, out := range list {
		if err := exportRef(git, theirs, &out.GitRef, o.Force); err != nil {
			return t, err
		}
		t.Refs = append(t.Refs, out.GitRef)
	}
	t.Omitted, err = omittedFromGit(ex, t.Refs)
	if err != nil {
		return t, err
	}
	return t, t.failure(func(GitRef) nextstep.Step { return nextstep.Do(nextstep.ImportGitSide, dest) })
}

func newExporter(ctx context.Context, l *ledger.Ledger, task string) *gitbridge.Exporter {
	return &gitbridge.Exporter{Store: l.Objects(ctx), History: l.Graph(ctx).Read, IDs: gitIDs(l), Progress: l.Report.Bytes(task)}
}

// GitRefs lists every label and tag with the id that it has, or would have, in git.
func (s *Store) GitRefs(ctx context.Context) ([]GitRef, error) {
	list, err := s.outgoing(ctx, nil)
	if err != nil {
		return nil, err
	}
	ex := newExporter(ctx, s.ledger, "converting")
	defer ex.IDs.Close()
	defer ex.IDs.Save()
	list, err = convertOutgoing(ctx, ex, list, false)
	if err != nil {
		return nil, err
	}
	var all []GitRef
	for _, out := range list {
		if out.target.Kind == objects.KindTag && !out.IsZero() {
			id, err := ex.Export(ctx, gitbridge.Target{Kind: objects.KindCommit, ID: out.Commit})
			if err != nil {
				return nil, err
			}
			out.Peeled = id.String()
		}
		all = append(all, out.GitRef)
	}
	return all, nil
}

// outgoing lists what specs name, and then every tag as one that may follow. With no specs it lists every label and tag.
func (s *Store) outgoing(ctx context.Context, specs []string) ([]outgoing, error) {
	ctx = s.ledger.Gate.AskOnce(ctx)
	var list []outgoing
	listed := map[refs.Ref]bool{}
	add := func(ref refs.Ref, to refs.Target, follows bool) (err error) {
		if listed[ref] {
			return nil
		}
		listed[ref] = true
		out := outgoing{target: gitbridge.Target{Kind: to.Kind, ID: to.ID}, follows: follows}
		out.GitRef = GitRef{Name: ref.Name, Tag: ref.Space == refs.Tags}
		_, out.Revision, err = gitTarget(s.ledger.Objects(ctx), out.target)
		list = append(list, out)
		return err
	}
	for _, spec := range specs {
		ref, to, err := s.readExportSpec(ctx, spec)
		if err != nil {
			return nil, err
		}
		if err := add(ref, to, false); err != nil {
			return nil, err
		}
	}
	spaces := []refs.Space{refs.Labels, refs.Tags}
	if len(specs) > 0 {
		spaces = []refs.Space{refs.Tags}
	}
	for _, space := range spaces {
		heads, err := s.ledger.Pullable(ctx, space)
		if err != nil {
			return nil, err
		}
		for _, e := range heads {
			if err := add(e.Ref, e.To, len(specs) > 0); err != nil {
				return nil, err
			}
		}
	}
	return list, nil
}

// readExportSpec reads LABEL, TAG or REV:NAME.
func (s *Store) readExportSpec(ctx context.Context, spec string) (refs.Ref, refs.Target, error) {
	from, as, renamed := revision.SplitPath(spec)
	head, err := revision.FindRef(ctx, s.ledger.Refs, from)
	if err != nil {
		return refs.Ref{}, refs.Target{}, err
	}
	to := head.To
	if !to.IsZero() {
		if err := s.ledger.Gate.MayPull(ctx, head.Ref.Name); err != nil {
			return refs.Ref{}, refs.Target{}, err
		}
	} else if !renamed {
		return refs.Ref{}, refs.Target{}, ledger.NoLabel(from)
	}
	r := GitRef{Name: head.Ref.Name, Tag: head.Ref.Space == refs.Tags}
	if renamed {
		r.Name, r.Tag = splitGitName(as, r.Tag)
	}
	if to.IsZero() || !r.Tag && to.Kind != objects.KindCommit {
		c, err := s.names.Commit(ctx, from)
		if err != nil {
			return refs.Ref{}, refs.Target{}, err
		}
		to = refs.TargetOf(c.Revision())
	}
	return r.ref(), to, ledger.CheckLabel(r.Name)
}

func (s *Store) openGitDest(ctx context.Context, dest string, list []outgoing) (*gitbridge.Repository, error) {
	if gitbridge.IsURL(dest) {
		return nil, fault.New(ErrInvalid, "%s is a URL, and an export writes to a folder", gitbridge.Redact(dest)).
			Advise("export to a local repository, and `git push` from there")
	}
	git, err := gitbridge.Open(dest)
	if err == nil {
		git.Disk = s.ledger.Folder.Disk
	}
	if !errors.Is(err, gitbridge.ErrNoRepository) {
		return git, err
	}
	if len(list) == 0 {
		return nil, fault.New(ErrNotFound, "there is nothing to export").Try(nextstep.CommitBeforeExport)
	}
	if err := home.RequireEmpty(dest, nextstep.Say("name a git repository, or a new or empty folder")); err != nil {
		return nil, err
	}
	current, _, err := s.Head(ctx)
	if err != nil {
		return nil, err
	}
	branch := list[0].Name
	for _, name := range [...]string{current, DefaultLabel, "master"} {
		if slices.ContainsFunc(list, func(out outgoing) bool { return out.Name == name && !out.Tag }) {
			branch = name
			break
		}
	}
	return gitbridge.CreateBare(s.ledger.Folder.Disk, dest, branch)
}

// convertOutgoing fills in the git ids, and drops the tags that are not to follow.
func convertOutgoing(ctx context.Context, ex *gitbridge.Exporter, list []outgoing, follow bool) (kept []outgoing, err error) {
	for _, out := range list {
		if out.follows {
			if !follow || out.IsZero() {
				continue
			}
			held, err := ex.Holds(ctx, out.Commit)
			if err != nil {
				return nil, err
			}
			if !held {
				continue
			}
		}
		id, err := ex.Export(ctx, out.target)
		if err != nil {
			return nil, err
		}
		out.Git = id.String()
		kept = append(kept, out)
	}
	return kept, nil
}

func exportRef(git *gitbridge.Repository, theirs map[string]gitbridge.Hash, r *GitRef, force bool) error {
	name := r.FullName()
	id := gitbridge.ParseHash(r.Git)
	outcome, err := ledger.OutcomeOf(theirs[name], id, r.Tag, force, git.IsAncestor)
	r.Outcome = RefOutcome(outcome)
	if err != nil || !outcome.Moves() {
		return err
	}
	for other := range theirs {
		if strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/") {
			r.refuse("git cannot hold it beside " + other)
			return nil
		}
	}
	if git.CheckedOut(name) {
		r.refuse("git has it checked out")
		return nil
	}
	if err := git.SetRef(name, theirs[name], id); err != nil {
		r.refuse(err.Error())
		return nil
	}
	theirs[name] = id
	return nil
}

// omittedFromGit lists what git cannot hold of the snapshots that refs were moved to.
func omittedFromGit(ex *gitbridge.Exporter, exported []GitRef) ([]Omission, error) {
	found := map[string][]string{}
	for _, r := range exported {
		if r.IsZero() || !ledger.Outcome(r.Outcome).Moves() {
			continue
		}
		snapshot, err := objects.SnapshotOf(ex.Store, r.Revision)
		if err != nil {
			return nil, err
		}
		l, err := gitbridge.LossesOf(ex.Store, ex.IDs, snapshot)
		if err != nil {
			return nil, err
		}
		for kind, names := range map[string][]string{"empty directory": l.EmptyDirs, "mode": l.Modes, "hard link": l.HardLinks, "key": l.Keys, "name": l.Names} {
			found[kind] = append(found[kind], names...)
		}
	}
	var all []Omission
	for _, kind := range slices.Sorted(maps.Keys(found)) {
		if names := found[kind]; len(names) > 0 {
			slices.Sort(names)
			all = append(all, Omission{Kind: kind, Names: slices.Compact(names)})
		}
	}
	return all, nil
}
