package cli

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type archiveCommand struct {
	*app
	opts   repo.ArchiveOptions
	output string
}

func (c *archiveCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "archive [REV[:DIR]] [PATH...]",
		Short: "Write a snapshot as a tar or zip file",
		Long: `The bytes depend on the CA id alone: every time is the same, nobody owns a file,
and nothing is compressed. It takes the whole snapshot, from any folder.`,
		Example: `snap archive v1 -o v1.zip
snap archive --prefix app-1.0/ v1 | gzip -n > app-1.0.tar.gz
snap archive main:docs | tar -x -C /srv/www`,
		ValidArgsFunction: c.complete.revisionsOrFiles,
		RunE:              c.run,
	}
	cmd.Flags().StringVar(&c.opts.Format, "format", "", "write a `FORMAT`: tar, or zip; the default goes by -o")
	cmd.Flags().StringVar(&c.opts.Prefix, "prefix", "", "put `DIR/` in front of each name")
	cmd.Flags().StringVarP(&c.output, "output", "o", "", "write to `FILE`, which appears whole or not at all")
	return cmd
}

func (c *archiveCommand) run(cmd *cobra.Command, args []string) error {
	if err := c.chooseFormat(); err != nil {
		return err
	}
	_, revisions, spec, err := c.paths.revisionsAndPaths(cmd, args)
	if err != nil {
		return err
	}
	if len(revisions) > 1 { // The rest are paths, though they are not on disk.
		spec, err = c.paths.spec(args[1:])
		if err != nil {
			return err
		}
	}
	files, err := c.paths.folderOf(arg(revisions, 0))
	if err != nil {
		return err
	}
	if len(args) > min(len(revisions), 1) {
		known, err := leavesOf(files)
		if err != nil {
			return err
		}
		if err := spec.RequireEach(known); err != nil {
			return err
		}
		c.opts.Match = spec.Match
	}

	write := func(w io.Writer) error { return files.Archive(c.ctx, w, c.opts) }
	if c.output == "" {
		return write(c.out)
	}
	if err := writeWhole(c.env.abs(c.output), 0o666, write); err != nil {
		return err
	}
	if c.ui.json {
		return c.ui.emit(struct {
			*wire.Version
			File wire.Text `json:"file"`
		}{Version: wire.VersionOf(files.Revision()), File: wire.Text(c.env.abs(c.output))})
	}
	c.ui.confirm("Wrote %s to %s", c.ui.id(files.Revision()), term.QuotePath(c.output))
	return nil
}

func (c *archiveCommand) chooseFormat() error {
	suffix := strings.ToLower(filepath.Ext(c.output))
	switch {
	case c.output == "" && (c.out.Terminal || c.ui.json):
		return usage("an archive is not for a terminal, nor JSON").Advise("name a file with -o, or send the output to a pipe")
	case slices.Contains([]string{".gz", ".tgz", ".xz", ".bz2", ".zst"}, suffix) || slices.Contains([]string{"tgz", "tar.gz"}, c.opts.Format):
		return usage("an archive is never compressed, so that its bytes stay the same").Advise("`snap archive | gzip -n > FILE` compresses one")
	case c.opts.Format == "" && suffix == ".zip":
		c.opts.Format = "zip"
	}
	c.opts.Format = cmp.Or(strings.ToLower(c.opts.Format), "tar")
	return c.opts.Check()
}
