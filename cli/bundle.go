package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/snap/snap/internal/disk"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

func bundleCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bundle",
		Short: "Carry history, reflogs and provenance in one file",
		Example: `snap bundle create work.bundle
snap bundle import work.bundle`,
		Args: cobra.ArbitraryArgs, RunE: chooseCommand,
	}
	cmd.AddCommand(bundleCreateCommand(a), bundleImportCommand(a))
	return cmd
}

func bundleCreateCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "create FILE [LABEL...]",
		Short: "Write labels and tags, with their history, to a file",
		Long: "By default it takes every label, tag, unlabelled result and span.\n" +
			"FILE appears whole or not at all; - is standard output.",
		Example: `snap bundle create all.bundle
snap bundle create - main v1.0 | ssh host snap --store project bundle import -`,
		Args: takes(1, many),
		RunE: func(_ *cobra.Command, args []string) error {
			if args[0] == "-" && a.out.terminal {
				return usage("a bundle is not for a terminal").try("name a file, or send the output to a pipe")
			} else if args[0] == "-" && a.json {
				return usage("the bundle and the JSON cannot share standard output").try("name a file, or leave out --json")
			}
			s, err := a.store()
			if err != nil {
				return err
			}
			var about repo.Bundle
			create := func(w io.Writer) (err error) {
				about, err = s.CreateBundle(a.ctx, w, args[1:]...)
				return err
			}
			if args[0] == "-" {
				return create(a.env.Stdout)
			}
			if err := writeWhole(a.abs(args[0]), create); err != nil {
				return err
			}
			a.reportBundle("Bundled", about)
			return nil
		},
	}
}

// writeWhole replaces the file at path with what write streams, atomically and durably.
func writeWhole(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fail("%s is not a regular file", quotePath(path)).try("name a file, or - for standard output")
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	f, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".bundle-"+rand.Text()+disk.TempSuffix), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return fail("cannot write %s: %v", quotePath(path), e.Err).try("name a file in a folder that you can write to")
	}
	if err = write(f); err == nil {
		err = disk.Sync(f)
	}
	if err = cmp.Or(err, f.Close()); err == nil {
		err = disk.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, disk.Remove(f.Name()))
	}
	return disk.SyncDir(filepath.Dir(path))
}

func bundleImportCommand(a *app) *cobra.Command {
	var o repo.BundleOptions
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Check a bundle, and bring in what it holds",
		Long: "FILE may be -, for standard input. No working file changes, and a damaged bundle\n" +
			"changes nothing. A label that has diverged stays where it is, and the exit code is 3.",
		Example: `snap init && snap bundle import ../all.bundle && snap pull`,
		Args:    takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			in := a.env.Stdin
			if args[0] != "-" {
				f, err := os.Open(a.abs(args[0]))
				if err != nil {
					return fail("cannot read %s: %v", quotePath(args[0]), errors.Unwrap(err)).try("name a file that `snap bundle create` wrote")
				}
				defer f.Close()
				in = f
			}
			if f, ok := in.(*os.File); in == nil || ok && term.IsTerminal(int(f.Fd())) {
				return usage("a bundle cannot be typed in").try("name a file, or feed one through a pipe")
			}
			s, err := a.store()
			if err != nil {
				return err
			}
			about, err := s.ImportBundle(a.ctx, in, o)
			if err != nil && len(about.Refs) == 0 {
				return err
			}
			a.reportBundle("Read", about)
			if a.workdir != nil {
				a.hintAfterImport(repo.GitTransfer{Refs: wire.List(about.Refs, func(r repo.BundleRef) repo.GitRef {
					return repo.GitRef{Name: r.Name, Tag: r.Tag, Revision: r.Revision, Outcome: r.Outcome}
				})})
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&o.Force, "force", "f", false, "move labels and tags to the bundle's, wherever they are")
	return cmd
}

type bundleRefJSON struct {
	Name wire.Text `json:"name"`
	Tag  bool      `json:"tag"`
	*wire.Version
	Outcome repo.RefOutcome `json:"status,omitempty"`
}

func (a *app) reportBundle(verb string, b repo.Bundle) {
	if a.json {
		a.out.json(struct {
			Refs    []bundleRefJSON `json:"refs"`
			Commits int             `json:"commit_count"`
			Results int             `json:"result_count"`
			Spans   int             `json:"span_count"`
		}{wire.List(b.Refs, func(r repo.BundleRef) bundleRefJSON {
			return bundleRefJSON{wire.Text(r.Name), r.Tag, wire.VersionOf(r.Revision), r.Outcome}
		}), b.Commits, b.Results, b.Spans})
		return
	}
	tags := 0
	for _, r := range b.Refs {
		look := green
		if r.Outcome == repo.RefDiverged {
			look = red
		}
		if r.Tag {
			tags++
		}
		if r.Outcome != "" && (!r.Tag || r.Outcome != repo.RefCreated && r.Outcome != repo.RefUnchanged) {
			a.confirm(" %s %s %s", a.out.paint(look, pad(string(r.Outcome), len("unchanged"))), a.out.paint(yellow, r.Short()), r.Name)
		}
	}
	a.confirm("%s %s, %s, %s and %s", verb, words.Count(len(b.Refs)-tags, "label"), words.Count(tags, "tag"), words.Count(b.Commits, "commit"), words.Count(b.Spans, "span"))
}
