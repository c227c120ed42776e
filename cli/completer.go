package cli

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/internal/words"
	"github.com/snap/snap/repo"
)

// completer offers arguments to the shell. It runs in place of a command, so it applies the global flags itself.
type completer struct {
	*app
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // The flag's name is misspelt.
	}
}

// labels offers labels for the first n arguments, or for many.
func (c *completer) labels(n int) cobra.CompletionFunc { return c.names(n, false) }

// revisions offers tags and tracking labels too.
func (c *completer) revisions(n int) cobra.CompletionFunc { return c.names(n, true) }

// revisionsOrFiles leaves it to the shell to offer files when no name fits.
func (c *completer) revisionsOrFiles(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if rev, rest, found := revision.SplitPath(typed); found && rev != "" {
		return c.stored(rev, rest)
	}
	// cobra's own parsing hides from ArgsLenAtDash whether the user typed "--".
	if !slices.Contains(c.env.Args[:len(c.env.Args)-1], "--") {
		names, _ = c.revisions(many)(cmd, args, typed)
	}
	return names, cobra.ShellCompDirectiveDefault
}

// stored offers what REV:PATH could go on to.
func (c *completer) stored(rev, typed string) (names []string, directive cobra.ShellCompDirective) {
	directive = cobra.ShellCompDirectiveNoFileComp
	if applyFlags(c.app) != nil {
		return nil, directive
	}
	dir, start := path.Split(typed)
	at, err := c.paths.locate(rev + ":" + dir)
	if err != nil {
		return nil, directive
	}
	entries, _ := at.files.(*repo.Snapshot).ReadDir(cmp.Or(at.path, "."))
	for _, e := range entries {
		// The shell is told of one name a line, with a tab before any description.
		if !strings.HasPrefix(e.Name(), start) || strings.ContainsFunc(e.Name(), unicode.IsControl) {
			continue
		}
		name := rev + ":" + dir + e.Name()
		if e.IsDir() {
			name += "/"
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		names = append(names, name)
	}
	return names, directive
}

// names offers nothing where there is no store to read.
func (c *completer) names(n int, withTags bool) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) (names []string, directive cobra.ShellCompDirective) {
		directive = cobra.ShellCompDirectiveNoFileComp
		if n != many && len(args) >= n || applyFlags(c.app) != nil {
			return nil, directive
		}
		s, err := c.repo.openStore()
		if err != nil {
			return nil, directive
		}
		offer := func(name, kind string) {
			if strings.HasPrefix(name, typed) {
				names = append(names, cobra.CompletionWithDesc(name, kind))
			}
		}
		labels, _ := s.Labels(c.ctx)
		for _, label := range labels {
			offer(label.Name, "label")
		}
		if withTags {
			tracking, _ := s.TrackingLabels(c.ctx)
			for _, label := range tracking {
				offer(label.Name, "tracking label")
			}
			tags, _ := s.Tags(c.ctx)
			for _, tag := range tags {
				offer(tag.Name, "tag")
			}
		}
		return names, directive
	}
}

func (c *completer) remotes(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 || applyFlags(c.app) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	remotes, _ := c.repo.remotes() // Completion has no way to report an error.
	return wire.List(remotes, func(r repo.Remote) string { return r.Name }), cobra.ShellCompDirectiveNoFileComp
}

// runs offers the names of runs, newest first.
func (c *completer) runs(_ *cobra.Command, _ []string, typed string) (names []string, directive cobra.ShellCompDirective) {
	directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	if applyFlags(c.app) != nil {
		return nil, directive
	}
	s, err := c.repo.openStore()
	if err != nil {
		return nil, directive
	}
	runs, _ := s.Runs(c.ctx, 0)
	for _, r := range runs {
		if strings.HasPrefix(r.Name, typed) {
			names = append(names, cobra.CompletionWithDesc(r.Name, string(r.Status)+", "+words.Count(r.FileCount, "file")))
		}
	}
	return names, directive
}

func (c *completer) pathThenRevision(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return c.revisions(2)(cmd, args, typed)
}
