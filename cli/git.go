package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

type gitCommand struct {
	*app
}

func (c *gitCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "git",
		Short: "Import from git, export to it, or ship a run as a branch",
		Example: `snap git import .            # inside a checkout
snap git export ../out.git
snap git ship fix --run night`,
		Args: cobra.ArbitraryArgs, RunE: chooseCommand,
	}
	addCommands(cmd, &gitImportCommand{app: c.app}, &gitExportCommand{app: c.app}, &gitShipCommand{app: c.app}, &remoteHelperCommand{app: c.app})
	return cmd
}

func addTrustFlag(cmd *cobra.Command, trust *bool) {
	cmd.Flags().BoolVar(trust, "trust", false, "accept the hooks and settings of git's that a run changed")
}

type gitImportCommand struct {
	*app
	opts repo.GitOptions
}

func (c *gitImportCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import [SRC [BRANCH[:LABEL]...]]",
		Short: "Bring in a git repository's branches, tags and history",
		Long: "SRC is a path or URL, and by default the checkout that is this working directory.\n" +
			"No file changes. Run it again to bring in what is new. A label that has\n" +
			"diverged from its branch stays where it is, and the exit code is 3.",
		Example: `snap init && snap git import
snap git import https://example.com/project.git
snap git import ../project main:upstream`,
		RunE: c.run,
	}
	cmd.Flags().BoolVarP(&c.opts.Force, "force", "f", false, "move labels and tags to git's, wherever they are")
	addTrustFlag(cmd, &c.opts.Trust)
	return cmd
}

func (c *gitImportCommand) run(_ *cobra.Command, args []string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	source := c.env.cwd
	if len(args) > 0 {
		source = c.env.pathOrURL(args[0])
		c.opts.Refs = args[1:]
	} else if c.repo.dir != nil {
		source = c.repo.dir.Root()
	}
	t, err := s.ImportGit(c.ctx, source, c.opts)
	err = c.report.gitTransfer("Imported", t, err)
	if c.repo.dir != nil && len(t.Refs) > 0 {
		c.report.hintAfterImport(t)
	}
	return err
}

type gitExportCommand struct {
	*app
	opts repo.GitOptions
}

func (c *gitExportCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export DEST [LABEL[:BRANCH]...]",
		Short: "Write labels, tags and history to a git repository",
		Long: "DEST is a path or URL, and a new folder is made bare. git gets what git add would\n" +
			"have stored. A branch that has diverged stays where it is, and the exit code is 3.\n" +
			"One that is checked out is never moved: give it another name.",
		Example: `snap git export ../out.git
snap git export . main:from-snap   # into this checkout, ready for git push`,
		Args: takes(1, many),
		RunE: c.run,
	}
	cmd.Flags().BoolVarP(&c.opts.Force, "force", "f", false, "move branches and tags even if git's commits are lost by it")
	addTrustFlag(cmd, &c.opts.Trust)
	return cmd
}

func (c *gitExportCommand) run(_ *cobra.Command, args []string) error {
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	c.opts.Refs = args[1:]
	t, err := s.ExportGit(c.ctx, c.env.pathOrURL(args[0]), c.opts)
	return c.report.gitTransfer("Exported", t, err)
}

type gitRefJSON struct {
	Name wire.Text `json:"name"`
	Tag  bool      `json:"tag"`
	Git  string    `json:"git"`
	*wire.Version
	Outcome repo.RefOutcome `json:"status"`
	Reason  wire.Text       `json:"reason,omitempty"`
}

type omissionJSON struct {
	Kind  string      `json:"kind"`
	Names []wire.Text `json:"names"`
}

// gitTransfer shows what a transfer did even if it failed for some names, and returns err.
func (r *reporter) gitTransfer(verb string, t repo.GitTransfer, err error) error {
	if _, rejected := errors.AsType[*repo.RejectedError](err); hasNoOutcome(err) && !rejected {
		return err
	}
	if r.ui.json {
		r.out.JSON(struct {
			Commits int            `json:"commit_count"`
			Refs    []gitRefJSON   `json:"refs"`
			Omitted []omissionJSON `json:"omitted"`
		}{
			Commits: t.Commits,
			Refs: wire.List(t.Refs, func(ref repo.GitRef) gitRefJSON {
				return gitRefJSON{
					Name:    wire.Text(ref.Name),
					Tag:     ref.Tag,
					Git:     ref.Git,
					Version: wire.VersionOf(ref.Revision),
					Outcome: ref.Outcome,
					Reason:  wire.Text(ref.Reason),
				}
			}),
			Omitted: wire.List(t.Omitted, func(l repo.Omission) omissionJSON { return omissionJSON{l.Kind, wire.List(l.Names, wire.TextOf)} }),
		})
		return err
	}
	var newTags, unchanged int
	for _, ref := range t.Refs {
		style := term.Green
		switch {
		case ref.Outcome == repo.RefUnchanged:
			unchanged++
			continue
		case ref.Outcome == repo.RefCreated && ref.Tag:
			newTags++
			continue
		case ref.Outcome == repo.RefDiverged, ref.Outcome == repo.RefRefused:
			style = term.Red
		}
		r.ui.confirm(" %s %s %s", r.out.Paint(style, term.Pad(string(ref.Outcome), len("diverged"))), r.out.Paint(term.Yellow, ref.Git[:12]), ref.Name)
	}
	summary := fmt.Sprintf("%s %s and %s", verb, words.Count(t.Commits, "commit"), words.Count(newTags, "new tag"))
	if unchanged > 0 {
		summary += "; " + words.Count(unchanged, "name") + " up to date"
	}
	r.ui.confirm("%s", summary)
	_ = r.out.Flush() // Only to keep the order.
	for _, l := range t.Omitted {
		switch {
		case verb == "Imported":
			r.ui.warn(fmt.Sprintf("no snapshot can hold %s; an export puts it back", somePaths(l.Names)))
		case l.Kind == "ignored file":
			r.ui.warn(fmt.Sprintf("git ignores %s, so it was left out; to send it with later commits, list it in the setting share.allow", somePaths(l.Names)))
		default:
			r.ui.warn(fmt.Sprintf("git has no place for the %s %s", l.Kind, somePaths(l.Names)))
		}
	}
	return err
}

func (r *reporter) hintAfterImport(t repo.GitTransfer) {
	label, base, err := r.repo.store.Head(r.ctx)
	if err != nil {
		return
	}
	if t.Adopted {
		r.ui.confirm("This directory is on %s, as in git", r.out.Paint(term.Green, cmp.Or(label, base.Short())))
		return
	}
	other := ""
	for _, ref := range t.Refs {
		if !ref.Tag && ref.Name == label {
			isBehind := slices.Contains([]repo.RefOutcome{repo.RefCreated, repo.RefAdvanced, repo.RefForced, repo.RefUnchanged}, ref.Outcome)
			if isBehind && ref.Revision != base {
				r.ui.hint("no file has changed; `snap pull` brings them up to %s", label)
			}
			return
		}
		if !ref.Tag && (other == "" || ref.Name == "master") {
			other = ref.Name
		}
	}
	if base.IsZero() && other != "" {
		r.ui.hint("no file has changed; `snap switch %s` writes them out", other)
	}
}
