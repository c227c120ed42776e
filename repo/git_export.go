package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/snap/snap/internal/gitbridge"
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
	list, err := s.outgoing(ctx, o.Refs)
	if err != nil {
		return t, err
	}
	git, err := s.openGitDest(ctx, dest, list)
	if err != nil {
		return t, gitError(err)
	}
	defer git.Close()
	ex := &gitbridge.Exporter{Store: s.packs, History: s.readCommit, IDs: s.gitIDs(), Dest: git, Progress: s.bytesProgress("exporting")}
	defer ex.IDs.Close()
	defer ex.Close()
	save := func() error {
		defer ex.IDs.Save()
		return ex.Flush()
	}
	ex.Done = s.checkpoints("exporting", &t.Commits, save)
	list, err = convertOutgoing(ctx, ex, list, !o.ObjectsOnly)
	if err == nil || ctx.Err() != nil && ex.Whole() {
		err = cmp.Or(err, save())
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
	if t.Omitted, err = s.omittedFromGit(ex.IDs, t.Refs); err != nil {
		return t, err
	}
	return t, t.failure(func(GitRef) string {
		return fmt.Sprintf("`snap git import %s` fetches git's side for you to merge; or export with --force to replace it", dest)
	})
}

// GitRefs lists every label and tag with the id that it has, or would have, in git.
func (s *Store) GitRefs(ctx context.Context) (all []GitRef, err error) {
	list, err := s.outgoing(ctx, nil)
	if err != nil {
		return nil, err
	}
	ex := &gitbridge.Exporter{Store: s.packs, History: s.readCommit, IDs: s.gitIDs(), Progress: s.bytesProgress("converting")}
	defer ex.IDs.Close()
	defer ex.IDs.Save()
	list, err = convertOutgoing(ctx, ex, list, false)
	for _, out := range list {
		if out.target.Kind == objects.KindTag && !out.IsZero() {
			id, err := ex.Export(ctx, gitbridge.Target{Kind: objects.KindCommit, ID: out.Commit})
			out.Peeled = id.String()
			if err != nil {
				return nil, err
			}
		}
		all = append(all, out.GitRef)
	}
	return all, err
}

func (s *Store) outgoing(ctx context.Context, specs []string) (list []outgoing, err error) {
	ctx = s.askOnce(ctx)
	add := func(name string, isTag, follows bool, to refs.Target) error {
		out := outgoing{GitRef{Name: name, Tag: isTag}, gitbridge.Target{Kind: to.Kind, ID: to.ID}, follows}
		_, out.Revision, err = s.gitTarget(s.packs, out.target)
		if !slices.ContainsFunc(list[:min(len(list), len(specs))], func(o outgoing) bool { return o.FullName() == out.FullName() }) {
			list = append(list, out)
		}
		return err
	}
	for _, spec := range specs {
		name, isTag, to, err := s.readExportSpec(ctx, spec)
		if err == nil {
			err = add(name, isTag, false, to)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, space := range [...]refs.Space{refs.Labels, refs.Tags} {
		isTag := space == refs.Tags
		if !isTag && len(specs) > 0 {
			continue
		}
		heads, err := s.pullable(ctx, space)
		for _, e := range heads {
			if err == nil {
				err = add(e.Ref.Name, isTag, len(specs) > 0, e.To)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// readExportSpec reads LABEL, TAG or REV:NAME.
func (s *Store) readExportSpec(ctx context.Context, spec string) (name string, isTag bool, to refs.Target, err error) {
	from, as, renamed := revision.SplitPath(spec)
	for _, ref := range refsCalled(from) {
		head, err := s.refs.Head(ctx, ref)
		if err == nil && to.IsZero() && !head.To.IsZero() {
			err = s.mayPull(ctx, ref.Name)
		}
		if err != nil {
			return "", false, to, err
		}
		if to.IsZero() {
			name, isTag, to = ref.Name, ref.Space == refs.Tags, head.To
		}
	}
	if renamed {
		name, isTag = splitGitName(as, isTag && !to.IsZero())
	}
	switch {
	case to.IsZero() && !renamed:
		return "", false, to, errNoLabel(from)
	case to.IsZero(), !isTag && to.Kind != objects.KindCommit:
		c, err := s.ReadCommit(ctx, from)
		to = c.Revision().target()
		if err != nil {
			return "", false, to, err
		}
	}
	return name, isTag, to, request{ref: labelRef(name)}.check()
}

func (s *Store) openGitDest(ctx context.Context, dest string, list []outgoing) (*gitbridge.Repository, error) {
	if gitbridge.IsURL(dest) {
		return nil, refuse(ErrInvalid, "%s is a URL, and an export writes to a folder", gitbridge.Redact(dest)).try("export to a local repository, and `git push` from there")
	}
	git, err := gitbridge.Open(dest)
	if !errors.Is(err, gitbridge.ErrNoRepository) {
		return git, err
	}
	if len(list) == 0 {
		return nil, refuse(ErrNotFound, "there is nothing to export").try("`snap commit` makes the first commit")
	}
	if err := requireEmpty(dest, "name a git repository, or a new or empty folder"); err != nil {
		return nil, err
	}
	current, _, err := s.Head(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range [...]string{current, DefaultLabel, "master"} {
		if slices.ContainsFunc(list, func(out outgoing) bool { return out.Name == name && !out.Tag }) {
			return gitbridge.Create(dest, name)
		}
	}
	return gitbridge.Create(dest, list[0].Name)
}

// convertOutgoing fills in the git ids, and drops the tags that are not to follow.
func convertOutgoing(ctx context.Context, ex *gitbridge.Exporter, list []outgoing, follow bool) (kept []outgoing, err error) {
	for _, out := range list {
		if out.follows {
			if !follow || out.IsZero() {
				continue
			}
			if held, err := ex.Holds(ctx, out.Commit); err != nil {
				return nil, err
			} else if !held {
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

func exportRef(git *gitbridge.Repository, theirs map[string]gitbridge.Hash, r *GitRef, force bool) (err error) {
	name, id := r.FullName(), gitbridge.ParseHash(r.Git)
	if r.Outcome, err = advanceOutcome(theirs[name], id, r.Tag, force, git.IsAncestor); err != nil || !r.Outcome.moves() {
		return err
	}
	if git.CheckedOut(name) {
		r.Reason = "git has it checked out"
	}
	for other := range theirs {
		if strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/") {
			r.Reason = "git cannot hold it beside " + other
		}
	}
	if r.Reason == "" {
		if err := git.SetRef(name, theirs[name], id); err != nil {
			r.Reason = err.Error()
		}
	}
	if r.Reason != "" {
		r.Outcome = RefRefused
	} else {
		theirs[name] = id
	}
	return nil
}

func (s *Store) omittedFromGit(ids *gitbridge.IDMap, exported []GitRef) (all []Omission, err error) {
	found := map[string][]string{}
	for _, r := range exported {
		if r.IsZero() || !r.Outcome.moves() {
			continue
		}
		snapshot, err := r.snapshot(s.packs)
		if err != nil {
			return nil, err
		}
		l, err := gitbridge.LossesOf(s.packs, ids, snapshot)
		if err != nil {
			return nil, err
		}
		for kind, names := range map[string][]string{"empty directory": l.EmptyDirs, "mode": l.Modes, "hard link": l.HardLinks, "key": l.Keys, "name": l.Names} {
			found[kind] = append(found[kind], names...)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(found)) {
		slices.Sort(found[kind])
		if len(found[kind]) > 0 {
			all = append(all, Omission{kind, slices.Compact(found[kind])})
		}
	}
	return all, nil
}
