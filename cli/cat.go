package cli

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"io"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/wire"
)

func catCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:        "cat [REV:]PATH",
		SuggestFor: []string{"cat-file"},
		Short:      "Print a file as it was",
		Long: `A pipe or a file gets the exact bytes; on a terminal, control characters are
escaped. A symlink prints as its target. With --json the content is in base64.`,
		Example: `snap cat main.go                       # as last committed
snap cat 'main@{2h}:go.mod' > go.mod.old`,
		Args: takes(1, 1), ValidArgsFunction: a.completeRevisionsOrFiles,
		RunE: func(_ *cobra.Command, args []string) error {
			at, err := a.locate(args[0])
			if err != nil {
				return err
			}
			return a.cat(at)
		},
	}
}

func (a *app) cat(at location) error {
	content, err := at.snapshot.Content(at.path)
	if err != nil {
		return err
	}
	return a.printContent(content, struct {
		*wire.Version
		Path wire.Text `json:"path"`
		*wire.Entry
	}{wire.VersionOf(at.snapshot.Revision()), wire.Text(at.path), wire.EntryOf(at.entry)})
}

// printContent streams stored bytes. With --json they are one more field of the struct about.
func (a *app) printContent(content *io.SectionReader, about any) error {
	copyTo := func(w io.Writer) error {
		_, err := io.CopyBuffer(a.untilStopped(w), content, make([]byte, max(1, min(content.Size(), 1<<20))))
		return err
	}
	switch o := a.out; {
	case a.json:
		// The object is left open, so that the content can stream into it.
		o.put(append(bytes.TrimSuffix(o.encode(about), []byte("}")), `,"base64":"`...))
		encoder := base64.NewEncoder(base64.StdEncoding, o)
		if err := cmp.Or(copyTo(encoder), encoder.Close()); err != nil {
			return err
		}
		o.printf("\"}\n")
		return nil
	case o.terminal:
		lines := &lineWriter{emit: func(line string) { o.printf("%s", line) }}
		defer lines.flush()
		return copyTo(lines)
	default:
		return copyTo(o)
	}
}
