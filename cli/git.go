package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/gitbridge"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

func gitCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "git",
		Short: "Import from and export to git, keeping every git id",
		Example: `snap git import .            # inside a checkout
snap git export ../out.git`,
		Args: cobra.ArbitraryArgs, RunE: chooseCommand,
	}
	cmd.AddCommand(gitImportCommand(a), gitExportCommand(a), remoteHelperCommand(a))
	return cmd
}

func gitImportCommand(a *app) *cobra.Command {
	var o repo.GitOptions
	cmd := &cobra.Command{
		Use:   "import [SRC [BRANCH[:LABEL]...]]",
		Short: "Bring in a git repository's branches, tags and history",
		Long: "SRC is a path or URL, and by default the checkout that is this working directory.\n" +
			"No file changes. Run it again to bring in what is new. A label that has\n" +
			"diverged from its branch stays where it is, and the exit code is 3.",
		Example: `snap init && snap git import
snap git import https://example.com/project.git
snap git import ../project main:upstream`,
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := a.store()
			if err != nil {
				return err
			}
			source := a.cwd
			if len(args) > 0 {
				source, o.Refs = a.pathOrURL(args[0]), args[1:]
			} else if a.workdir != nil {
				source = a.workdir.Root()
			}
			o.Excludes = a.gitExcludes()
			t, err := s.ImportGit(a.ctx, source, o)
			err = a.reportGit("Imported", t, err)
			if a.workdir != nil && len(t.Refs) > 0 {
				a.hintAfterImport(t)
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&o.Force, "force", "f", false, "move labels and tags to git's, wherever they are")
	return cmd
}

func gitExportCommand(a *app) *cobra.Command {
	var o repo.GitOptions
	cmd := &cobra.Command{
		Use:   "export DEST [LABEL[:BRANCH]...]",
		Short: "Write labels, tags and history to a git repository",
		Long: "A new DEST is made bare. A branch that has diverged stays where it is, and the\n" +
			"exit code is 3. One that is checked out is never moved: give it another name.",
		Example: `snap git export ../out.git
snap git export . main:from-snap   # into this checkout, ready for git push`,
		Args: takes(1, many),
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := a.store()
			if err != nil {
				return err
			}
			o.Refs = args[1:]
			t, err := s.ExportGit(a.ctx, a.pathOrURL(args[0]), o)
			return a.reportGit("Exported", t, err)
		},
	}
	cmd.Flags().BoolVarP(&o.Force, "force", "f", false, "move branches and tags even if git's commits are lost by it")
	return cmd
}

func (a *app) pathOrURL(typed string) string {
	if _, err := os.Stat(a.abs(typed)); err != nil && gitbridge.IsURL(typed) {
		return typed
	}
	return a.abs(typed)
}

// gitExcludes reads the ignore file that the user has for all git repositories.
func (a *app) gitExcludes() []string {
	var file string
	a.readGitConfigs(func(_ string, c *gitconfig.Config, _ error) {
		file = cmp.Or(file, c.Section("core").Option("excludesfile"))
	})
	return gitbridge.ReadExcludes(cmp.Or(arg(a.hostPaths(a.cwd, []string{file}), 0), a.xdg("XDG_CONFIG_HOME", ".config", "git/ignore")))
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

// reportGit shows what a transfer did even if it failed for some names, and returns err.
func (a *app) reportGit(verb string, t repo.GitTransfer, err error) error {
	if _, rejected := errors.AsType[*repo.RejectedError](err); refused(err) && !rejected {
		return err
	}
	if a.json {
		a.out.json(struct {
			Commits int            `json:"commit_count"`
			Refs    []gitRefJSON   `json:"refs"`
			Omitted []omissionJSON `json:"omitted"`
		}{t.Commits, wire.List(t.Refs, func(r repo.GitRef) gitRefJSON {
			return gitRefJSON{wire.Text(r.Name), r.Tag, r.Git, wire.VersionOf(r.Revision), r.Outcome, wire.Text(r.Reason)}
		}), wire.List(t.Omitted, func(l repo.Omission) omissionJSON { return omissionJSON{l.Kind, wire.List(l.Names, wire.TextOf)} })})
		return err
	}
	var newTags, unchanged int
	for _, r := range t.Refs {
		look := green
		switch {
		case r.Outcome == repo.RefUnchanged:
			unchanged++
			continue
		case r.Outcome == repo.RefCreated && r.Tag:
			newTags++
			continue
		case r.Outcome == repo.RefDiverged, r.Outcome == repo.RefRefused:
			look = red
		}
		a.confirm(" %s %s %s", a.out.paint(look, pad(string(r.Outcome), len("diverged"))), a.out.paint(yellow, r.Git[:12]), r.Name)
	}
	summary := fmt.Sprintf("%s %s and %s", verb, words.Count(t.Commits, "commit"), words.Count(newTags, "new tag"))
	if unchanged > 0 {
		summary += "; " + words.Count(unchanged, "name") + " up to date"
	}
	a.confirm("%s", summary)
	_ = a.out.flush() // Only to keep the order.
	for _, l := range t.Omitted {
		if verb == "Imported" {
			a.warn(fmt.Sprintf("no snapshot can hold %s; an export puts it back", somePaths(l.Names)))
		} else {
			a.warn(fmt.Sprintf("git has no place for the %s %s", l.Kind, somePaths(l.Names)))
		}
	}
	return err
}

func (a *app) hintAfterImport(t repo.GitTransfer) {
	label, base, err := a.opened.Head(a.ctx)
	if err != nil {
		return
	}
	if t.Adopted {
		a.confirm("This directory is on %s, as in git", a.out.paint(green, cmp.Or(label, base.Short())))
		return
	}
	other := ""
	for _, r := range t.Refs {
		if !r.Tag && r.Name == label {
			if r.Revision != base && r.Outcome != repo.RefAhead && r.Outcome != repo.RefDiverged {
				a.hint("no file has changed; `snap pull` brings them up to %s", label)
			}
			return
		}
		if !r.Tag && (other == "" || r.Name == "master") {
			other = r.Name
		}
	}
	if base.IsZero() && other != "" {
		a.hint("no file has changed; `snap switch %s` writes them out", other)
	}
}
