package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/mount"
	"github.com/snap/snap/repo"
)

type forkCommand struct {
	*app
	opts  repo.ForkOptions
	mount bool
}

func (c *forkCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fork [DIR]",
		Short: "Make a copy that runs, on a label of its own, or list the forks",
		Long: `A fork has all that this directory has now: uncommitted edits, and ignored files
such as .env and node_modules. git works there on a new branch, in a .git of its
own. Nothing that is written in a fork reaches the original.

` + "`snap merge LABEL`" + ` brings its work back, and ` + "`snap fork rm`" + ` removes it.`,
		Example: `snap fork ../login-fix
snap fork ../try --from main~3
snap fork ../big --mount     # at once, however large
snap fork                    # list them`,
		Args: takes(0, 1),
		RunE: c.run,
	}
	cmd.Flags().StringVar(&c.opts.From, "from", "", "take the tracked files from `REV`, or all the files from a step")
	cmd.Flags().StringVarP(&c.opts.Label, "label", "b", "", "call the label and the branch `NAME`, and not after the folder")
	cmd.Flags().BoolVar(&c.mount, "mount", false, "make it a mount, which copies nothing")
	completeFlag(cmd, "from", c.complete.revisions(many))
	addCommands(cmd, &forkListCommand{app: c.app}, &forkRemoveCommand{app: c.app})
	return cmd
}

// mounter implements [repo.Mounter].
type mounter struct{ *app }

func (m mounter) Serve(rev, dir string) error {
	_, _, err := spawnMount(m.app, rev, dir, repo.MountOptions{})
	return err
}

func (m mounter) Discard(dir string) error {
	_, err := mount.Unmount(context.WithoutCancel(m.ctx), dir, mount.UnmountOptions{Discard: true}, m.repo.options())
	return err
}

type tieJSON struct {
	Path wire.Text `json:"path"`
	Why  string    `json:"why"`
}

func (c *forkCommand) run(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		if c.mount || c.opts.From != "" || c.opts.Label != "" {
			return misuse(cmd, "the folder to fork into is missing")
		}
		return (&forkListCommand{app: c.app}).run(cmd, nil)
	}
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	if c.mount {
		c.opts.Mount = mounter{c.app}
	}
	f, err := d.Fork(c.ctx, c.env.abs(args[0]), c.opts)
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(struct {
			Dir   wire.Text `json:"dir"`
			Label wire.Text `json:"label"`
			*wire.Version
			Git     bool          `json:"git"`
			Ties    []tieJSON     `json:"ties"`
			Skipped []skippedJSON `json:"skipped"`
		}{
			Dir: wire.Text(f.Root), Label: wire.Text(f.Label), Version: wire.VersionOf(f.Start), Git: f.HasGit,
			Ties:    wire.List(f.Ties, func(t repo.Tie) tieJSON { return tieJSON{Path: wire.Text(t.Path), Why: t.Why} }),
			Skipped: wire.List(f.Skipped, skippedOf),
		})
	}
	on := "label"
	if f.HasGit {
		on = "label and git branch"
	}
	c.ui.confirm("Forked into %s, on %s %s", term.QuotePath(args[0]), on, c.out.Paint(term.Green, f.Label))
	warnOfTies(c.app, f)
	c.ui.hint("`snap merge %s` brings its work back, and `snap fork rm %[1]s` removes it", term.ShellWord(f.Label))
	return nil
}

func warnOfTies(a *app, f repo.Forked) {
	_ = a.out.Flush() // Only to keep the order: closeStreams reports a failure.
	for _, t := range f.Ties {
		a.ui.warn(fmt.Sprintf("%s ties the fork to the original: %s", term.QuotePath(t.Path), t.Why))
	}
	if len(f.Skipped) > 0 {
		paths := wire.List(f.Skipped, func(s repo.Skipped) string { return s.Path })
		a.ui.warn(fmt.Sprintf("the fork lacks %s (%s)", somePaths(paths), f.Skipped[0].Reason))
	}
}

type forkListCommand struct{ *app }

func (c *forkListCommand) build() *cobra.Command {
	return &cobra.Command{Use: "list", Short: "List the forks, with what each has changed", Example: "snap fork list", Args: takes(0, 0), RunE: c.run}
}

type forkJSON struct {
	Dir      wire.Text      `json:"dir"`
	Origin   wire.Text      `json:"origin"`
	Label    *wire.Text     `json:"label"`
	Mount    bool           `json:"mount"`
	State    repo.ForkState `json:"state"`
	Start    *wire.Version  `json:"start"`
	Commits  int            `json:"commits"`
	Unmerged int            `json:"unmerged"`
	Files    wire.Tally     `json:"files"`
	Clean    bool           `json:"clean"`
	Private  int            `json:"private_file_count"`
}

func forkOf(f repo.ForkInfo) forkJSON {
	return forkJSON{
		Dir: wire.Text(f.Root), Origin: wire.Text(f.Origin), Label: labelOf(f.Label), Mount: f.IsMount, State: f.State, Start: wire.VersionOf(f.Start),
		Commits: f.Commits, Unmerged: f.Unmerged, Files: wire.Tally(f.Tally), Clean: !f.IsDirty, Private: f.Private,
	}
}

func (c *forkListCommand) run(*cobra.Command, []string) error {
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	forks, err := d.Forks(c.ctx)
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(map[string][]forkJSON{"forks": wire.List(forks, forkOf)})
	}
	if len(forks) == 0 {
		c.ui.hint("there are no forks; `snap fork DIR` makes one")
	}
	t := term.NewTable(c.out)
	for _, f := range forks {
		path, err := filepath.Rel(c.env.cwd, f.Root)
		if err != nil || len(path) > len(f.Root) {
			path = f.Root
		}
		t.Add([]term.Cell{{Style: term.Green, Text: term.QuotePath(f.Label)}, {Style: term.Plain, Text: term.QuotePath(path)}, forkChanges(f)})
	}
	t.Flush()
	return nil
}

func forkChanges(f repo.ForkInfo) term.Cell {
	if f.State != repo.ForkReady {
		return term.Cell{Style: term.Red, Text: string(f.State)}
	}
	var parts []string
	if n := f.Tally.Total(); n > 0 {
		parts = append(parts, words.Count(n, "file")+" changed")
	}
	switch {
	case f.Unmerged > 0:
		parts = append(parts, words.Count(f.Unmerged, "commit")+" to merge")
	case f.Commits > 0:
		parts = append(parts, words.Count(f.Commits, "commit")+" merged")
	}
	if f.IsDirty {
		parts = append(parts, "uncommitted edits")
	}
	if f.Private > 0 {
		parts = append(parts, words.Count(f.Private, "private file")+" unlike the original's")
	}
	return term.Cell{Style: term.Plain, Text: cmp.Or(strings.Join(parts, ", "), "no changes")}
}

type forkRemoveCommand struct {
	*app
	discard bool
}

func (c *forkRemoveCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rm LABEL|DIR",
		Aliases: []string{"remove"},
		Short:   "Remove a fork, once all that only it holds is saved",
		Long: `Its edits are committed to its label, which stays until it is merged. Its new git
commits become branches here, and its changed private files go in a checkpoint.`,
		Example: "snap fork rm login-fix",
		Args:    takes(1, 1),
		RunE:    c.run,
	}
	cmd.Flags().BoolVar(&c.discard, "discard", false, "save only its tracked files, and drop its private files and git commits")
	return cmd
}

func (c *forkRemoveCommand) run(_ *cobra.Command, args []string) error {
	d, err := c.repo.openDir()
	if err != nil {
		return err
	}
	r, err := d.RemoveFork(c.ctx, repo.RemoveForkOptions{Path: c.env.abs(args[0]), Label: args[0], Discard: c.discard, Mounter: mounter{c.app}})
	if err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(struct {
			Dir       wire.Text       `json:"dir"`
			Label     *wire.Text      `json:"label"`
			Unmerged  int             `json:"unmerged"`
			Saved     []*wire.Version `json:"saved"`
			GitRefs   []wire.Text     `json:"git_refs"`
			Private   []wire.Text     `json:"private"`
			PrivateIn string          `json:"private_in,omitempty"`
		}{
			Dir: wire.Text(r.Root), Label: labelOf(r.Label), Unmerged: r.Unmerged, Saved: wire.List(r.Saved, wire.VersionOf),
			GitRefs: wire.List(r.GitRefs, wire.TextOf), Private: wire.List(r.Private, wire.TextOf), PrivateIn: r.PrivateIn,
		})
	}
	c.ui.confirm("Removed the fork %s", term.QuotePath(r.Root))
	if r.Unmerged > 0 {
		c.ui.hintAlways("its label keeps %s; `snap merge %s` brings them in", words.Count(r.Unmerged, "commit"), term.ShellWord(r.Label))
	}
	for _, saved := range r.Saved {
		c.ui.hintAlways("%q is saved as %s; `snap cherry-pick %[2]s` brings it in", c.report.subjectOf(saved), saved.Short())
	}
	if len(r.GitRefs) > 0 {
		c.ui.hintAlways("its new git commits are now in the original, as %s", somePaths(r.GitRefs))
	}
	if len(r.Private) > 0 {
		names := strings.Join(c.report.privateView(c.out).Names(r.Private), ", ")
		c.ui.hintAlways("its private files are saved (%s); `snap restore --private --from %s PATH` brings one here", names, r.PrivateIn)
	}
	return nil
}
