package cli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snap/snap/cli/internal/term"
	"github.com/snap/snap/internal/grep"
	"github.com/snap/snap/internal/wire"
	"github.com/snap/snap/repo"
)

type grepCommand struct {
	*app
	opts                                 repo.GrepOptions
	style                                grep.Style
	patterns                             []string
	context                              int
	numbers, namesOnly, counts, noBinary bool

	last    repo.GrepLine // The latest that was found.
	matches int           // In that file.
	found   bool
}

func (c *grepCommand) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "grep PATTERN [REV...] [-- PATH...]",
		Short: "Find lines in the files, or in any revision",
		Long: `It looks in the current folder and beneath, in every file that is not private.
Patterns are git's basic regular expressions. If nothing is found it exits 1.`,
		Example: `snap grep -n TODO
snap grep -i -E 'get|set' v1 -- '*.go'
snap grep -l parseFlags HEAD~10`,
		Annotations:       textArgs(),
		ValidArgsFunction: c.complete.revisionsOrFiles,
		RunE:              c.run,
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&c.patterns, "regexp", "e", nil, "look for `PATTERN`; repeat it for any of several")
	addPatternStyle(cmd, &c.style, "ignore-case")
	flags.BoolVarP(&c.style.WholeWords, "word-regexp", "w", false, "match only whole words")
	flags.BoolVarP(&c.opts.Invert, "invert-match", "v", false, "find the lines that do not match")
	flags.BoolVarP(&c.numbers, "line-number", "n", false, "number the lines")
	flags.BoolVarP(&c.namesOnly, "files-with-matches", "l", false, "list only the files")
	flags.BoolVarP(&c.counts, "count", "c", false, "count the lines in each file")
	flags.BoolVarP(&c.noBinary, "no-binary", "I", false, "pass over binary files")
	flags.IntVarP(&c.opts.After, "after-context", "A", 0, "show `N` lines after each")
	flags.IntVarP(&c.opts.Before, "before-context", "B", 0, "show `N` lines before each")
	flags.IntVar(&c.context, contextFlag, 0, "show `N` lines around each; here -C N says the same")
	return cmd
}

const contextFlag = "context"

// expandContext reads -C with a number, after the word grep, as git does. Elsewhere -C names a folder.
func expandContext(args []string) []string {
	args = slices.Clone(args)
	flags := beforeDashes(args)
	for i := slices.Index(flags, "grep") + 1; i < len(flags); i++ {
		joined, isFlag := strings.CutPrefix(flags[i], "-C")
		if _, err := strconv.Atoi(cmp.Or(joined, arg(flags, i+1))); isFlag && err == nil {
			args[i] = strings.TrimSuffix("--"+contextFlag+"="+joined, "=")
		}
	}
	return args
}

func (c *grepCommand) run(cmd *cobra.Command, args []string) error {
	dash := cmd.ArgsLenAtDash()
	if len(c.patterns) == 0 {
		if len(args) == 0 {
			return misuse(cmd, "the pattern is missing")
		}
		c.patterns = args[:1]
		args = args[1:]
		dash--
	}
	if slices.Contains(args, "") || min(c.context, c.opts.After, c.opts.Before) < 0 {
		return misuse(cmd, "an argument is empty, or a number is negative")
	}
	s, revisions, spec, err := c.paths.splitAt(dash, args, c.paths.isPath)
	if err != nil {
		return err
	}
	c.opts.Pattern, err = c.style.Compile(c.patterns...)
	if err != nil {
		return err
	}
	spec = spec.Within(c.paths.here())
	c.opts.Paths = spec.Roots()
	c.opts.Match = spec.Matcher()
	c.opts.FirstOnly = c.namesOnly || c.ui.quiet
	c.opts.Before = cmp.Or(c.opts.Before, c.context)
	c.opts.After = cmp.Or(c.opts.After, c.context)
	if len(revisions) == 0 {
		revisions = []string{""}
	}

	c.ui.page()
	list := term.NewJSONList(c.out, "lines")
	for _, c.opts.Revision = range revisions {
		if err := s.Grep(c.ctx, c.opts, func(l repo.GrepLine) error { return c.show(list, l) }); err != nil {
			return err
		}
		c.endFile()
	}
	if c.ui.json {
		list.End()
	}
	if !c.found {
		return exitFailed
	}
	return nil
}

func (c *grepCommand) show(list *term.JSONList, l repo.GrepLine) error {
	if l.IsBinary && c.noBinary {
		return nil
	}
	if l.Path != c.last.Path {
		c.endFile()
	}
	if !l.IsContext {
		c.matches++
	}
	switch {
	case c.ui.json:
		list.Add(struct {
			Revision  wire.Text `json:"revision,omitempty"`
			Path      wire.Text `json:"path"`
			Line      int       `json:"line"`
			Text      wire.Text `json:"text"`
			IsContext bool      `json:"context"`
		}{Revision: wire.Text(c.opts.Revision), Path: wire.Text(l.Path), Line: l.Number, Text: wire.Text(l.Text), IsContext: l.IsContext})
	case !c.ui.quiet && !c.namesOnly && !c.counts && !l.IsBinary:
		c.printLine(l)
	}
	c.last = l
	c.found = true
	return c.out.Stopped(c.ctx)
}

func (c *grepCommand) nameOf(path string) term.Painted {
	name := c.paths.shown(path)
	if c.opts.Revision != "" {
		name = c.opts.Revision + ":" + name
	}
	return c.out.Paint(term.Magenta, name)
}

func (c *grepCommand) printLine(l repo.GrepLine) {
	o := c.out
	isAdjacent := l.Path == c.last.Path && l.Number == c.last.Number+1
	if c.opts.Before+c.opts.After > 0 && c.found && !isAdjacent {
		o.Printf("%s\n", o.Paint(term.Cyan, "--"))
	}
	mark := o.Paint(term.Cyan, ":")
	if l.IsContext {
		mark = o.Paint(term.Cyan, "-")
	}
	o.Printf("%s%s", c.nameOf(l.Path), mark)
	if c.numbers {
		o.Printf("%s%s", o.Paint(term.Green, strconv.Itoa(l.Number)), mark)
	}
	at := 0
	if o.HasColor() {
		for _, hit := range c.opts.Pattern.FindAllStringIndex(l.Text, -1) {
			o.Printf("%s%s", l.Text[at:hit[0]], o.Paint(term.Red, l.Text[hit[0]:hit[1]]))
			at = hit[1]
		}
	}
	o.Printf("%s", l.Text[at:]+"\n")
}

// endFile prints what is said once of each file.
func (c *grepCommand) endFile() {
	switch {
	case c.matches == 0, c.ui.json, c.ui.quiet:
	case c.namesOnly:
		c.out.Printf("%s\n", c.nameOf(c.last.Path))
	case c.counts:
		c.out.Printf("%s:%d\n", c.nameOf(c.last.Path), c.matches)
	case c.last.IsBinary:
		c.out.Printf("Binary file %s matches\n", c.nameOf(c.last.Path))
	}
	c.matches = 0
	c.last = repo.GrepLine{}
}
