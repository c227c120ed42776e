package cli

import (
	"bytes"
	"encoding/base64"
	"io"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/wire"
)

type catCommand struct {
	*app
	private bool
}

func (c *catCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "cat [REV:]PATH",
		SuggestFor: []string{"cat-file"},
		Short:      "Print a file as it was",
		Long: `A pipe or a file gets the exact bytes; on a terminal, control characters are
escaped. A symlink prints as its target. With --json the content is in base64.

` + checkpointHelp,
		Example: `snap cat main.go                       # as last committed
snap cat 'main@{2h}:go.mod' > go.mod.old
snap cat --private 'night-1^:.env'     # as it was before that run`,
		Args: takes(1, 1), ValidArgsFunction: c.complete.revisionsOrFiles,
		RunE: c.run,
	}
	addPrivate(cmd, &c.private)
	return cmd
}

func (c *catCommand) run(_ *cobra.Command, args []string) error {
	at, err := c.paths.locateIn(c.repo.files(c.private), args[0])
	if err != nil {
		return err
	}
	return printFile(c.app, at)
}

func printFile(a *app, at location) error {
	content, err := at.files.Content(at.path)
	if err != nil {
		return err
	}
	return a.ui.printContent(content, struct {
		*wire.Version
		Path wire.Text `json:"path"`
		*wire.Entry
	}{
		Version: wire.VersionOf(at.revision()),
		Path:    wire.Text(at.path),
		Entry:   wire.EntryOf(at.entry),
	})
}

// printContent streams stored bytes. With --json they are one more field of the struct about.
func (ui *console) printContent(content *io.SectionReader, about any) error {
	copyTo := func(w io.Writer) error {
		_, err := io.CopyBuffer(ui.out.UntilStopped(ui.ctx, w), content, make([]byte, max(1, min(content.Size(), 1<<20))))
		return err
	}
	o := ui.out
	switch {
	case ui.json:
		// The object is left open, so that the content can stream into it.
		o.Put(append(bytes.TrimSuffix(o.Encode(about), []byte("}")), `,"base64":"`...))
		encoder := base64.NewEncoder(base64.StdEncoding, o)
		if err := copyTo(encoder); err != nil {
			return err
		}
		if err := encoder.Close(); err != nil {
			return err
		}
		o.Printf("\"}\n")
		return nil
	case o.Terminal:
		lines := &term.LineWriter{Emit: func(line string) { o.Printf("%s", line) }}
		defer lines.Flush()
		return copyTo(lines)
	default:
		return copyTo(o)
	}
}
