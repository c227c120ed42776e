package gitsync

import (
	"context"
	"errors"
	"maps"
	"slices"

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
	Ref
	target gitbridge.Target
	// follows marks a tag that was not asked for. It goes along if its commit does.
	follows bool
}

// Export writes labels and tags to a git repository. repo's Export has the contract.
func (s Syncer) Export(ctx context.Context, dest string, o Options) (t Transfer, err error) {
	if err := s.RequireTrust(ctx, o.Trust); err != nil {
		return Transfer{}, err
	}
	list, err := s.outgoing(ctx, o.Refs)
	if err != nil {
		return Transfer{}, err
	}
	git, done, err := s.openGitDest(ctx, dest, list)
	if err != nil {
		return Transfer{}, err
	}
	defer done()
	git.Disk = s.Ledger.Folder.Disk
	ex, closeExporter, err := s.newExporter(ctx, "exporting", git)
	if err != nil {
		return Transfer{}, err
	}
	defer closeExporter()
	save := func() error {
		defer ex.IDs.Save()
		return ex.Flush()
	}
	ex.Done = savingRegularly(s.Ledger, "exporting", &t.Commits, save)
	list, err = writeOutgoing(ctx, ex, list, o, save)
	if err != nil {
		return t, interrupted(ctx, err, t.Commits)
	}
	url := dest
	if _, isLocal := gitbridge.LocalPath(dest); isLocal {
		url = ""
	}
	if err := ex.SendLargeFiles(url); err != nil || o.ObjectsOnly {
		return t, err
	}

	for _, out := range list {
		t.Refs = append(t.Refs, out.Ref)
	}
	if err := MoveRefs(git, url, t.Refs, o.Force, "snap: export"); err != nil {
		return Transfer{}, err
	}
	t.Omitted, err = omittedFromGit(ex, t.Refs)
	if err != nil {
		return t, err
	}
	return t, t.failure(func(Ref) nextstep.Step { return nextstep.Do(nextstep.ImportGitSide, gitbridge.Redact(dest)) })
}

// newExporter follows [Syncer.RequireTrust]. dest may be nil for a dry run.
func (s Syncer) newExporter(ctx context.Context, task string, dest *gitbridge.Repository) (_ *gitbridge.Exporter, done func(), _ error) {
	staging, err := s.Staging(ctx)
	if err != nil {
		return nil, nil, err
	}
	l := s.Ledger
	ex := &gitbridge.Exporter{
		Store:    l.Objects(ctx),
		History:  l.Graph(ctx).Read,
		IDs:      l.GitIDs().Open(),
		Staging:  staging,
		Dest:     dest,
		Progress: l.Report.Bytes(task),
	}
	done = func() {
		ex.Close()
		ex.IDs.Close()
		staging.Close()
	}
	return ex, done, nil
}

// writeOutgoing gives the destination all the objects of a list, and returns it as [convertOutgoing] does.
func writeOutgoing(ctx context.Context, ex *gitbridge.Exporter, list []outgoing, o Options, save func() error) ([]outgoing, error) {
	write := func() ([]outgoing, error) {
		written, err := convertOutgoing(ctx, ex, list, !o.ObjectsOnly)
		if err == nil {
			return written, save()
		}
		if ctx.Err() != nil && ex.Whole() {
			_ = save() // It only spares the next attempt some work.
		}
		return nil, err
	}
	if o.Unshallow {
		ex.DistrustAll()
	}
	written, err := write()
	if err != nil {
		return nil, err
	}
	if o.Unshallow {
		return written, ex.Unshallow()
	}
	var tips []gitbridge.Hash
	for _, out := range written {
		tips = append(tips, gitbridge.ParseHash(out.Git))
	}
	isComplete, err := ex.IsComplete(tips)
	if err != nil || isComplete {
		return written, err
	}
	if err := ex.Distrust(); err != nil {
		return nil, err
	}
	return write()
}

// Refs lists every label and tag with the id that it has, or would have, in the git repository at dest, which may be "".
func (s Syncer) Refs(ctx context.Context, dest string) ([]Ref, error) {
	if err := s.RequireTrust(ctx, false); err != nil {
		return nil, err
	}
	list, err := s.outgoing(ctx, nil)
	if err != nil {
		return nil, err
	}
	var git *gitbridge.Repository
	if dest != "" {
		git, _ = gitbridge.Open(ctx, dest) // A clone that has only just begun holds nothing.
	}
	if git != nil {
		defer git.Close()
	}
	ex, done, err := s.newExporter(ctx, "converting", git)
	if err != nil {
		return nil, err
	}
	defer done()
	defer ex.IDs.Save()
	ex.DryRun = true
	list, err = convertOutgoing(ctx, ex, list, false)
	if err != nil {
		return nil, err
	}
	var all []Ref
	for _, out := range list {
		if out.target.Kind == objects.KindTag && !out.IsZero() {
			id, err := ex.Export(ctx, gitbridge.Target{Kind: objects.KindCommit, ID: out.Commit})
			if err != nil {
				return nil, err
			}
			out.Peeled = id.String()
		}
		all = append(all, out.Ref)
	}
	return all, nil
}

// outgoing lists what specs name, and then every tag as one that may follow. With no specs it lists every label and tag.
func (s Syncer) outgoing(ctx context.Context, specs []string) ([]outgoing, error) {
	ctx = s.Ledger.Gate.AskOnce(ctx)
	var list []outgoing
	listed := map[refs.Ref]bool{}
	add := func(ref refs.Ref, to refs.Target, follows bool) (err error) {
		if listed[ref] {
			return nil
		}
		listed[ref] = true
		out := outgoing{target: gitbridge.Target{Kind: to.Kind, ID: to.ID}, follows: follows}
		out.Ref = Ref{Name: ref.Name, Tag: ref.Space == refs.Tags}
		_, out.Revision, err = gitTarget(s.Ledger.Objects(ctx), out.target)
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
		heads, err := s.Ledger.Pullable(ctx, space)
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
func (s Syncer) readExportSpec(ctx context.Context, spec string) (refs.Ref, refs.Target, error) {
	from, as, renamed := revision.SplitPath(spec)
	head, err := revision.FindRef(ctx, s.Ledger.Refs, from)
	if err != nil {
		return refs.Ref{}, refs.Target{}, err
	}
	to := head.To
	if !to.IsZero() {
		if err := s.Ledger.Gate.MayPull(ctx, head.Ref.Name); err != nil {
			return refs.Ref{}, refs.Target{}, err
		}
	} else if !renamed {
		return refs.Ref{}, refs.Target{}, ledger.NoLabel(from)
	}
	r := Ref{Name: head.Ref.Name, Tag: head.Ref.Space == refs.Tags}
	if renamed {
		r.Name, r.Tag = splitGitName(as, r.Tag)
	}
	if to.IsZero() || !r.Tag && to.Kind != objects.KindCommit {
		c, err := s.Names.Commit(ctx, from)
		if err != nil {
			return refs.Ref{}, refs.Target{}, err
		}
		to = refs.TargetOf(c.Revision())
	}
	return r.ref(), to, ledger.CheckLabel(r.Name)
}

// openGitDest opens the repository that receives the objects. For a URL, that is its mirror.
func (s Syncer) openGitDest(ctx context.Context, dest string, list []outgoing) (git *gitbridge.Repository, done func(), err error) {
	git, done, err = openGit(ctx, s.Ledger, dest)
	if !errors.Is(err, gitbridge.ErrNoRepository) {
		return git, done, err
	}
	path, _ := gitbridge.LocalPath(dest)
	git, err = s.createGitDest(ctx, path, list)
	if err != nil {
		return nil, nil, err
	}
	return git, git.Close, nil
}

func (s Syncer) createGitDest(ctx context.Context, dest string, list []outgoing) (*gitbridge.Repository, error) {
	if len(list) == 0 {
		return nil, fault.New(fault.ErrNotFound, "there is nothing to export").Try(nextstep.CommitBeforeExport)
	}
	if err := home.RequireEmpty(dest, nextstep.Say("name a git repository, or a new or empty folder")); err != nil {
		return nil, err
	}
	current, _, err := s.Names.Head(ctx)
	if err != nil {
		return nil, err
	}
	branch := list[0].Name
	for _, name := range [...]string{current, refs.DefaultLabel, "master"} {
		if slices.ContainsFunc(list, func(out outgoing) bool { return out.Name == name && !out.Tag }) {
			branch = name
			break
		}
	}
	return gitbridge.CreateBare(ctx, dest, branch)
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

// MoveRefs moves each name to its id where it may, and fills in the outcomes. url is where git is the mirror of, or "".
func MoveRefs(git *gitbridge.Repository, url string, list []Ref, force bool, message string) error {
	theirs, err := git.Refs()
	if err != nil {
		return err
	}
	var moves []*gitbridge.RefMove
	var moved []*Ref
	for i, r := range list {
		m := &gitbridge.RefMove{Name: r.FullName(), Old: theirs.IDs[r.FullName()], New: gitbridge.ParseHash(r.Git)}
		outcome, err := ledger.OutcomeOf(m.Old, m.New, r.Tag, force, git.IsAncestor)
		if err != nil {
			return err
		}
		list[i].Outcome = Outcome(outcome)
		if outcome.Moves() {
			m.Forced = outcome == ledger.Forced
			moves = append(moves, m)
			moved = append(moved, &list[i])
		}
	}
	if url == "" {
		err = git.MoveRefs(theirs, moves, message)
	} else {
		err = git.Push(url, moves)
	}
	for i, m := range moves {
		if m.Refusal != "" {
			moved[i].refuse(m.Refusal)
		}
	}
	return err
}

// omittedFromGit lists what git cannot hold of the snapshots that refs were moved to.
func omittedFromGit(ex *gitbridge.Exporter, exported []Ref) ([]Omission, error) {
	found := map[string][]string{"ignored file": ex.Ignored.Sorted()}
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
