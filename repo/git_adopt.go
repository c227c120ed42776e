package repo

import (
	"context"
	"slices"

	"github.com/snap/snap/internal/config"
	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/internal/workdir"
	"github.com/snap/snap/objects"
)

// isCheckout reports whether the store's working directory is git's too.
func (s *Store) isCheckout(git *gitbridge.Repository) bool {
	if s.dir == nil || git.WorkTree == "" {
		return false
	}
	root, err := realPath(git.WorkTree)
	return err == nil && root == s.dir.root
}

// warnGitExcludes tells the owner of a new working directory what git keeps out of it and snap would not.
func (d *Dir) warnGitExcludes() {
	git, err := gitbridge.Open(d.root)
	if err != nil {
		return
	}
	defer git.Close()
	if rules := git.Excludes(); len(rules) > 0 && len(d.store.settings.Ignore) == 0 {
		d.store.options.Warn("git also ignores " + some(rules) + ", and snap does not; list them in .snapignore, or begin with `snap git import .`")
	}
}

// adopt stages the files, as they are, on what git has checked out. It leaves
// alone a directory whose label has commits that git's HEAD lacks.
func (d *Dir) adopt(ctx context.Context, git *gitbridge.Repository, head position, excludes []string) (bool, error) {
	t, err := d.takeTurn(ctx)
	if err != nil {
		return false, err
	}
	defer t.end()
	if head.Label != "" {
		if at, err := d.store.labelHead(ctx, string(head.Label)); err != nil || at != head.Base {
			return false, err
		}
	}
	first := t.base.IsZero()
	if !first {
		base, err := d.store.readCommit(t.base.Commit)
		if err != nil || t.state.Merge != nil || t.label == string(head.Label) && t.base == head.Base {
			return false, err
		}
		if known, err := d.store.isAncestor(t.base, head.Base); err != nil || !known && base.Origin.Data == "" {
			return false, err
		}
	}
	if head.Label == "" {
		if _, err := d.store.keep(ctx, t.batch, request{message: "git's detached HEAD"}, head.Base); err != nil {
			return false, err
		}
	}
	if err := t.settle(ctx, head); err != nil || !first {
		return err == nil, err
	}
	for _, caveat := range git.Caveats() {
		d.store.options.Warn(caveat)
	}
	return true, t.seeAsGit(ctx, slices.Concat(excludes, git.Excludes()))
}

// seeAsGit changes the store's settings where snap would otherwise see changes that git does not.
func (t *turn) seeAsGit(ctx context.Context, rules []string) error {
	s := t.store
	if len(rules) > 0 && len(s.settings.Ignore) == 0 {
		if err := config.Set(ctx, config.InStore(s.path), "core.ignore", rules...); err != nil {
			return err
		}
		s.settings.Ignore = rules
		s.options.Warn("git also ignores " + some(rules) + ", so snap now does; `snap config --unset core.ignore` records those files")
	}
	base, err := t.base.snapshot(t.batch)
	if err != nil || s.settings.Modes == config.ModesExecutable {
		return err
	}
	hashed := objects.NewHasher(s.packs)
	now, err := t.dir.files("reading").Capture(ctx, hashed, workdir.Options{Base: base, Rules: s.settings.Ignore, HashOnly: true})
	if err != nil {
		return err
	}
	var differs string
	err = objects.Compare(hashed, base.Files, now.Snapshot.Files, func(c Change) error {
		if c.From.Type == c.To.Type && c.From.Mode != c.To.Mode && c.From.Mode == c.To.Mode.ExecutableOnly(c.To.Type) {
			differs = c.Path
		}
		return nil
	})
	if err != nil || differs == "" {
		return err
	}
	s.settings.Modes = config.ModesExecutable
	s.options.Warn("git does not see the permissions of " + differs + ", so snap now records only the executable bit; `snap config --unset core.modes` records them all")
	return config.Set(ctx, config.InStore(s.path), "core.modes", config.ModesExecutable)
}
