package cli

import (
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/snap/snap/internal/grep"
	"github.com/snap/snap/internal/revision"
	"github.com/snap/snap/repo"
)

// logFilters are the flags of log that hold patterns.
type logFilters struct {
	authors, committers, messages []string
	style                         grep.Style
}

func (f *logFilters) add(a *app, cmd *cobra.Command, o *repo.LogOptions) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.authors, "author", nil, "only commits whose author matches `PATTERN`")
	flags.StringArrayVar(&f.committers, "committer", nil, "only commits whose committer matches `PATTERN`")
	flags.StringArrayVar(&f.messages, "grep", nil, "only commits whose message matches `PATTERN`")
	addPatternStyle(cmd, &f.style, "regexp-ignore-case")
	timeInto := func(to *time.Time) func(string) error {
		return func(text string) (err error) {
			*to, err = revision.ParseTime(text, a.env.Now())
			return err
		}
	}
	flags.Func("since", "only commits from `DATE` on, such as 2026-01-31 or '2 weeks ago'", timeInto(&o.Since))
	flags.Func("until", "only commits up to `DATE`", timeInto(&o.Until))
	flags.Func("after", "", timeInto(&o.Since))
	flags.Func("before", "", timeInto(&o.Until))
	flags.Lookup("after").Hidden = true
	flags.Lookup("before").Hidden = true
	flags.StringVarP(&o.Text, "pickaxe", "S", "", "only commits that change how often a file holds `TEXT`")
	flags.StringVar(&o.Run, "run", "", "only the commits of the run `NAME`")
	flags.BoolVar(&o.FirstParent, "first-parent", false, "follow only the first parent of a merge")
	flags.BoolVar(&o.NoMerges, "no-merges", false, "leave out merges")
	flags.BoolVar(&o.OnlyMerges, "merges", false, "only merges")
	completeFlag(cmd, "run", a.complete.runs)
}

func (f *logFilters) compile(o *repo.LogOptions) (err error) {
	for to, patterns := range map[**regexp.Regexp][]string{&o.Author: f.authors, &o.Committer: f.committers, &o.Message: f.messages} {
		if len(patterns) == 0 {
			continue
		}
		*to, err = f.style.Compile(patterns...)
		if err != nil {
			return err
		}
	}
	return nil
}

// addPatternStyle adds the flags that say how patterns are read. git's log and grep have different long names for -i.
func addPatternStyle(cmd *cobra.Command, style *grep.Style, ignoreCase string) {
	use := func(syntax grep.Syntax) func(string) error {
		return func(string) error {
			style.Syntax = syntax
			return nil
		}
	}
	flags := cmd.Flags()
	flags.BoolVarP(&style.IgnoreCase, ignoreCase, "i", false, "match patterns in any letter case")
	flags.BoolFuncP("extended-regexp", "E", "read patterns as extended regular expressions", use(grep.Extended))
	flags.BoolFuncP("fixed-strings", "F", "read patterns as plain text", use(grep.Fixed))
	flags.BoolFuncP("perl-regexp", "P", "read patterns as Go does, which is much as Perl does", use(grep.Perl))
}
