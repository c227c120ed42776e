package cli

import (
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/objects"
)

type listing struct {
	long, recursive bool
	match           func(path string) bool // If set, it picks the files.
}

type lsCommand struct {
	*app
	how     listing
	private bool
}

func (c *lsCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "ls [REV | REV:DIR | DIR] [-- PATH...]",
		SuggestFor: []string{"ls-files", "ls-tree"},
		Short:      "List the files of a snapshot",
		Long:       "It lists the current folder, as the last commit has it, unless told otherwise.\n\n" + checkpointHelp,
		Example: `snap ls
snap ls -r v1          # all that is beneath, too
snap ls v1 -- '*.go'   # the files that match, at any depth
snap ls -l main:docs   # with modes, sizes and content ids
snap ls --private 'night-1^'   # with ignored files, as before that run`,
		ValidArgsFunction: c.complete.revisionsOrFiles,
		RunE:              c.run,
	}
	cmd.Flags().BoolVarP(&c.how.long, "long", "l", false, "show modes, sizes and content ids")
	cmd.Flags().BoolVarP(&c.how.recursive, "recursive", "r", false, "list every file and empty directory beneath")
	addPrivate(cmd, &c.private)
	return cmd
}

func (c *lsCommand) run(cmd *cobra.Command, args []string) error {
	_, revisions, paths, err := c.paths.splitArgs(cmd, args, func(typed string) bool { return c.paths.isPathIn(c.private, typed) })
	if err != nil {
		return err
	}
	if len(revisions) > 1 {
		return misuse(cmd, "unexpected argument %q", revisions[1])
	}
	spec := arg(args, 0)
	if len(args) > 1 || !paths.IsPlain() {
		spec = arg(revisions, 0)
		c.how.recursive = true
		c.how.match = paths.Match
	}
	if _, _, found := revision.SplitPath(spec); !found && !c.paths.isPathIn(c.private, spec) {
		spec += ":."
	}
	at, err := c.paths.locateIn(c.repo.files(c.private), spec)
	if err != nil {
		return err
	}
	return listEntries(c.app, at, c.how)
}

func listEntries(a *app, at location, how listing) (err error) {
	list := term.NewJSONList(a.out, "entries")
	visit := func(path string, e objects.Entry) error {
		switch {
		case how.recursive && e.Subtree() != objects.EmptyTree():
		case how.match != nil && !how.match(path):
		case a.ui.json:
			list.Add(struct {
				Path wire.Text `json:"path"`
				*wire.Entry
			}{wire.Text(path), wire.EntryOf(e)})
		default:
			if err := printEntry(a, at, path, e, how.long); err != nil {
				return err
			}
		}
		if err := a.out.Stopped(a.ctx); err != nil || how.recursive || e.Type != objects.Dir {
			return err
		}
		return objects.Skip
	}
	if at.entry.Type == objects.Dir {
		err = at.files.Walk(at.path, visit)
	} else {
		err = visit(at.path, at.entry)
	}
	if err == nil && a.ui.json {
		list.End()
	}
	return err
}

func printEntry(a *app, in location, path string, e objects.Entry, long bool) error {
	o := a.out
	name := strings.TrimPrefix(path, in.path+"/")
	style, kind, size := term.Plain, "-", strconv.FormatInt(e.Size, 10)
	switch e.Type {
	case objects.Dir:
		style = term.Blue
		kind = "d"
		size = "-"
		name += "/"
	case objects.Symlink:
		style = term.Cyan
		kind = "l"
		e.Mode = 0o777
	case objects.Gitlink:
		style, kind, size = term.Magenta, "g", "-"
	}
	if long {
		o.Printf("%s%s %10s %s ", kind, fs.FileMode(e.Mode).String()[1:], size, o.Paint(term.Yellow, e.ID.Short()))
	}
	o.Printf("%s", o.Paint(style, term.QuotePath(name)))
	if long && e.Type == objects.Symlink {
		content, err := in.files.Content(path)
		if err != nil {
			return err
		}
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		o.Printf(" -> %s", term.QuotePath(string(target)))
	}
	o.Printf("\n")
	return nil
}
