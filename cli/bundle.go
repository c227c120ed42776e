package cli

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

type bundleCommand struct {
	*app
}

func (c *bundleCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bundle",
		Short: "Carry history, reflogs and provenance in one file",
		Example: `snap bundle create work.bundle
snap bundle import work.bundle`,
		Args: cobra.ArbitraryArgs, RunE: chooseCommand,
	}
	addCommands(cmd, &bundleCreateCommand{app: c.app}, &bundleImportCommand{app: c.app})
	return cmd
}

type bundleCreateCommand struct {
	*app
}

func (c *bundleCreateCommand) build() *cobra.Command {
	return &cobra.Command{
		Use:   "create FILE [LABEL...]",
		Short: "Write labels and tags, with their history, to a file",
		Long: "By default it takes every label, tag, unlabelled result and span.\n" +
			"FILE appears whole or not at all; - is standard output.",
		Example: `snap bundle create all.bundle
snap bundle create - main v1.0 | ssh host snap --store project bundle import -`,
		Args: takes(1, many),
		RunE: c.run,
	}
}

func (c *bundleCreateCommand) run(_ *cobra.Command, args []string) error {
	if args[0] == "-" && c.out.Terminal {
		return usage("a bundle is not for a terminal").Advise("name a file, or send the output to a pipe")
	}
	if args[0] == "-" && c.ui.json {
		return usage("the bundle and the JSON cannot share standard output").Advise("name a file, or leave out --json")
	}
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	var about repo.Bundle
	create := func(w io.Writer) (err error) {
		about, err = s.CreateBundle(c.ctx, w, args[1:]...)
		return err
	}
	if args[0] == "-" {
		return create(c.env.Stdout)
	}
	if err := writeWhole(c.env.abs(args[0]), 0o600, create); err != nil {
		return err
	}
	c.report.bundle("Bundled", about)
	return nil
}

type bundleImportCommand struct {
	*app
	opts repo.BundleOptions
}

func (c *bundleImportCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Check a bundle, and bring in what it holds",
		Long: "FILE may be -, for standard input. No working file changes, and a damaged bundle\n" +
			"changes nothing. A label that has diverged stays where it is, and the exit code is 3.",
		Example: `snap init && snap bundle import ../all.bundle && snap pull`,
		Args:    takes(1, 1),
		RunE:    c.run,
	}
	cmd.Flags().BoolVarP(&c.opts.Force, "force", "f", false, "move labels and tags to the bundle's, wherever they are")
	return cmd
}

func (c *bundleImportCommand) run(_ *cobra.Command, args []string) error {
	in := c.env.Stdin
	if args[0] != "-" {
		f, err := os.Open(c.env.abs(args[0]))
		if err != nil {
			return fail("cannot read %s: %v", term.QuotePath(args[0]), errors.Unwrap(err)).Advise("name a file that `snap bundle create` wrote")
		}
		defer f.Close()
		in = f
	}
	if in == nil || term.IsTerminal(in) {
		return usage("a bundle cannot be typed in").Advise("name a file, or feed one through a pipe")
	}
	s, err := c.repo.openStore()
	if err != nil {
		return err
	}
	about, err := s.ImportBundle(c.ctx, in, c.opts)
	if err != nil && len(about.Refs) == 0 {
		return err
	}
	c.report.bundle("Read", about)
	if c.repo.dir != nil {
		c.report.hintAfterImport(repo.GitTransfer{Refs: wire.List(about.Refs, func(r repo.BundleRef) repo.GitRef {
			return repo.GitRef{Name: r.Name, Tag: r.Tag, Revision: r.Revision, Outcome: r.Outcome}
		})})
	}
	return err
}

type bundleRefJSON struct {
	Name wire.Text `json:"name"`
	Tag  bool      `json:"tag"`
	*wire.Version
	Outcome repo.RefOutcome `json:"status,omitempty"`
}

func (r *reporter) bundle(verb string, b repo.Bundle) {
	if r.ui.json {
		r.out.JSON(struct {
			Refs    []bundleRefJSON `json:"refs"`
			Commits int             `json:"commit_count"`
			Results int             `json:"result_count"`
			Spans   int             `json:"span_count"`
		}{
			Refs: wire.List(b.Refs, func(ref repo.BundleRef) bundleRefJSON {
				return bundleRefJSON{
					Name:    wire.Text(ref.Name),
					Tag:     ref.Tag,
					Version: wire.VersionOf(ref.Revision),
					Outcome: ref.Outcome,
				}
			}),
			Commits: b.Commits,
			Results: b.Results,
			Spans:   b.Spans,
		})
		return
	}
	tags := 0
	for _, ref := range b.Refs {
		style := term.Green
		if ref.Outcome == repo.RefDiverged {
			style = term.Red
		}
		if ref.Tag {
			tags++
		}
		if ref.Outcome != "" && (!ref.Tag || ref.Outcome != repo.RefCreated && ref.Outcome != repo.RefUnchanged) {
			r.ui.confirm(" %s %s %s", r.out.Paint(style, term.Pad(string(ref.Outcome), len("unchanged"))), r.out.Paint(term.Yellow, ref.Short()), ref.Name)
		}
	}
	r.ui.confirm("%s %s, %s, %s and %s", verb, words.Count(len(b.Refs)-tags, "label"), words.Count(tags, "tag"), words.Count(b.Commits, "commit"), words.Count(b.Spans, "span"))
}
