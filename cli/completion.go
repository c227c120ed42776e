package cli

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/revision"
)

func completionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a script that completes commands, labels, runs and paths",
		Example: `source <(snap completion bash)   # in ~/.bashrc
source <(snap completion zsh)    # in ~/.zshrc
snap completion fish | source    # in config.fish`,
		Args: takes(1, 1), ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var script strings.Builder
			switch root := cmd.Root(); args[0] {
			case "bash":
				err = root.GenBashCompletionV2(&script, true)
			case "zsh":
				err = root.GenZshCompletion(&script)
			case "fish":
				err = root.GenFishCompletion(&script, true)
			default:
				return misuse(cmd, "unknown shell %q", args[0])
			}
			if err != nil {
				return err
			}
			if a.json {
				return a.emit(struct {
					Script string `json:"script"`
				}{script.String()})
			}
			a.out.printf("%s", script.String())
			return nil
		},
	}
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // The flag's name is misspelt.
	}
}

// completeLabels offers labels for the first n arguments, or for many.
func (a *app) completeLabels(n int) cobra.CompletionFunc { return a.completeNames(n, false) }

// completeRevisions is completeLabels with tags too.
func (a *app) completeRevisions(n int) cobra.CompletionFunc { return a.completeNames(n, true) }

// completeRevisionsOrFiles leaves it to the shell to offer files when no name fits.
func (a *app) completeRevisionsOrFiles(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if rev, rest, found := revision.SplitPath(typed); found && rev != "" {
		return a.completeStored(rev, rest)
	}
	// cobra's own parsing hides from ArgsLenAtDash whether the user typed "--".
	if !slices.Contains(a.env.Args[:len(a.env.Args)-1], "--") {
		names, _ = a.completeRevisions(many)(cmd, args, typed)
	}
	return names, cobra.ShellCompDirectiveDefault
}

// completeStored offers what REV:PATH could go on to.
func (a *app) completeStored(rev, typed string) (names []string, directive cobra.ShellCompDirective) {
	directive = cobra.ShellCompDirectiveNoFileComp
	if a.applyFlags() != nil {
		return nil, directive
	}
	dir, start := path.Split(typed)
	at, err := a.locate(rev + ":" + dir)
	if err != nil {
		return nil, directive
	}
	entries, _ := at.snapshot.ReadDir(cmp.Or(at.path, "."))
	for _, e := range entries {
		// The shell is told of one name a line, with a tab before any description.
		if name := e.Name(); !strings.HasPrefix(name, start) || strings.ContainsFunc(name, unicode.IsControl) {
			continue
		}
		name := rev + ":" + dir + e.Name()
		if e.IsDir() {
			name, directive = name+"/", directive|cobra.ShellCompDirectiveNoSpace
		}
		names = append(names, name)
	}
	return names, directive
}

// completeNames offers nothing where there is no store to read.
func (a *app) completeNames(n int, withTags bool) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) (names []string, directive cobra.ShellCompDirective) {
		directive = cobra.ShellCompDirectiveNoFileComp
		if n != many && len(args) >= n || a.applyFlags() != nil {
			return nil, directive
		}
		s, err := a.store()
		if err != nil {
			return nil, directive
		}
		offer := func(name, kind string) {
			if strings.HasPrefix(name, typed) {
				names = append(names, cobra.CompletionWithDesc(name, kind))
			}
		}
		labels, _ := s.Labels(a.ctx)
		for _, label := range labels {
			offer(label.Name, "label")
		}
		if withTags {
			tracking, _ := s.TrackingLabels(a.ctx)
			for _, label := range tracking {
				offer(label.Name, "tracking label")
			}
			tags, _ := s.Tags(a.ctx)
			for _, tag := range tags {
				offer(tag.Name, "tag")
			}
		}
		return names, directive
	}
}
