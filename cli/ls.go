package cli

import (
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/objects"
)

type listing struct{ long, recursive bool }

func lsCommand(a *app) *cobra.Command {
	var how listing
	cmd := &cobra.Command{
		Use:        "ls [REV | REV:DIR | DIR]",
		SuggestFor: []string{"ls-files", "ls-tree"},
		Short:      "List the files of a snapshot",
		Long:       "It lists the current folder, as the last commit has it, unless told otherwise.",
		Example: `snap ls
snap ls -r v1          # all that is beneath, too
snap ls -l main:docs   # with modes, sizes and content ids`,
		Args: takes(0, 1), ValidArgsFunction: a.completeRevisionsOrFiles,
		RunE: func(_ *cobra.Command, args []string) error {
			if _, err := a.store(); err != nil {
				return err
			}
			spec := arg(args, 0)
			if _, _, found := revision.SplitPath(spec); !found && !a.isPath(spec) {
				spec += ":."
			}
			at, err := a.locate(spec)
			if err != nil {
				return err
			}
			return a.list(at, how)
		},
	}
	cmd.Flags().BoolVarP(&how.long, "long", "l", false, "show modes, sizes and content ids")
	cmd.Flags().BoolVarP(&how.recursive, "recursive", "r", false, "list every file and empty directory beneath")
	return cmd
}

func (a *app) list(at location, how listing) (err error) {
	list := jsonList{out: a.out, key: "entries"}
	visit := func(path string, e objects.Entry) error {
		switch {
		case how.recursive && e.Subtree() != objects.EmptyTree():
		case a.json:
			list.add(struct {
				Path wire.Text `json:"path"`
				*wire.Entry
			}{wire.Text(path), wire.EntryOf(e)})
		default:
			if err := a.printEntry(at, path, e, how.long); err != nil {
				return err
			}
		}
		if err := a.stopped(); err != nil || how.recursive || e.Type != objects.Dir {
			return err
		}
		return objects.Skip
	}
	if at.entry.Type == objects.Dir {
		err = at.snapshot.Walk(at.path, visit)
	} else {
		err = visit(at.path, at.entry)
	}
	if err == nil && a.json {
		list.end()
	}
	return err
}

func (a *app) printEntry(in location, path string, e objects.Entry, long bool) error {
	o, name := a.out, strings.TrimPrefix(path, in.path+"/")
	look, kind, size := plain, "-", strconv.FormatInt(e.Size, 10)
	switch e.Type {
	case objects.Dir:
		look, kind, size, name = blue, "d", "-", name+"/"
	case objects.Symlink:
		look, kind, e.Mode = cyan, "l", 0o777
	case objects.Gitlink:
		look, kind, size = magenta, "g", "-"
	}
	if long {
		o.printf("%s%s %10s %s ", kind, fs.FileMode(e.Mode).String()[1:], size, o.paint(yellow, e.ID.Short()))
	}
	o.printf("%s", o.paint(look, quotePath(name)))
	if long && e.Type == objects.Symlink {
		content, err := in.snapshot.Content(path)
		if err != nil {
			return err
		}
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		o.printf(" -> %s", quotePath(string(target)))
	}
	o.printf("\n")
	return nil
}
